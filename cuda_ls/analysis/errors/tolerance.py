"""Whether a correct program may live with a failure, so that a new check of it would change what it does."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.errors.outputs import Fate, Outputs
from cuda_ls.analysis.errors.reactions import Reaction, Reactions
from cuda_ls.analysis.errors.statuses import clears_last_error, is_read, owners, steps_leading_to
from cuda_ls.analysis.function_trees import function_trees, storage_name
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.statuses import RUNTIME, may_fail_harmlessly
from cuda_ls.flow.events import FlowNode, Launch
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.symbolic import Symbol, SymInt, number
from cuda_ls.flow.walk.unseen import follows_a_failure
from cuda_ls.sema.types import UNSIGNED
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site

_LAST_ERROR = ("cudaGetLastError", "cudaPeekAtLastError")
_ELAPSED_TIME = ("cudaEventElapsedTime", "cuEventElapsedTime")
_ORDINARY_SIZE = 1024


class Tolerance:
    """Each question is about one new check, and `check` is how that reacts to a failure."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._reactions = program.result(Reactions)
        self._owners = program.result(owners)
        self._outputs = program.result(Outputs)
        self._tree_of = program.result(function_trees)
        self._handled = cache(self._find_handled)
        self._handled_by_callers = cache(self._ask_callers)
        self._pending = cache(self._find_pending)
        self._before_releases = cache(self._find_steps_before_releases)

    def of_call(self, call: CallSite, check: Reaction) -> bool:
        summary = self._owners[call]
        if may_fail_harmlessly(call.api.name if call.api else "") or self._outputs.fate(summary, call):
            return True
        if _may_be_too_early(summary, call):
            return True
        names = [storage_name(target.node) for target in self._outputs.targets(summary, call) if target]
        stored_in = call.stored_in and cursor_at(call.stored_in)
        names += [_variable_name(stored_in.node)] if stored_in else []
        return self._of_step(summary, call, check) or _is_read_in_other_builds(summary, call.site, names)

    def of_launch(self, launch: Launch, check: Reaction) -> bool:
        """A launch's check also reports any earlier failure that was tolerated and never cleared."""
        summary = self._owners[launch]
        return (
            self._of_step(summary, launch, check)
            or self.of_earlier_failure(launch, check)
            or self._may_be_empty(summary, launch)
            or _is_read_in_other_builds(summary, launch.site, [])
        )

    def of_earlier_failure(self, step: CallSite | Launch, check: Reaction) -> bool:
        """At this step, the last error may still hold an earlier failure that the program tolerated."""
        summary = self._owners[step]
        return any(owner is not summary or not has_left for owner, has_left in self._pending(check))

    def of_assertion(self, call: CallSite) -> bool:
        """An `assert` tolerates nothing. But in teardown, a release build went on without the call."""
        return self._is_cleaning_up(self._owners[call], call)

    def _of_step(self, summary: Summary, step: CallSite | Launch, check: Reaction) -> bool:
        return (
            self._is_cleaning_up(summary, step)
            or step in self._handled(summary, check, False)
            or self._handled_by_callers(summary, check)
        )

    def _find_handled(self, summary: Summary, check: Reaction, only_last_error: bool) -> set[FlowNode]:
        """The steps whose failure may reach a later test, which reacts differently from the check."""
        handlers = [
            call
            for call in summary.calls
            if self._reactions.as_reader(summary, call) not in (check, Reaction.EXITS)
            or (not only_last_error and self._survives(summary, call) not in (None, check))
        ]
        return steps_leading_to(summary, handlers)

    def _survives(self, summary: Summary, call: CallSite) -> Reaction | None:
        """How the program goes on, if it notices that this call failed and does not end."""
        if call.family is None or (
            call.api and call.api.effect in (Effect.RELEASES, Effect.READS_LAST_ERROR)
        ):
            return None
        if not is_read(summary, call):
            return Reaction.CONTINUES if self._outputs.fate(summary, call) is Fate.TESTED else None
        reaction = self._reactions.to(summary, call)
        return None if reaction is Reaction.EXITS else reaction

    @cached_property
    def _callers(self) -> dict[Summary, list[tuple[Summary, CallSite]]]:
        callers = defaultdict(list)
        for summary in self._program.code:
            for call in summary.calls:
                if call.callee:
                    callers[call.callee].append((summary, call))
        return callers

    def _ask_callers(self, start: Summary, check: Reaction) -> bool:
        pending, seen = [start], {start}
        for summary in pending:
            if self._may_be_handled_in_other_files(summary):
                return True
            for caller, call in self._callers.get(summary, ()):
                if call in self._handled(caller, check, True) or self._is_in_failure_path(caller, call):
                    return True
                if caller not in seen:
                    seen.add(caller)
                    pending.append(caller)
        return False

    def _may_be_handled_in_other_files(self, summary: Summary) -> bool:
        function, program = summary.function, self._program
        is_private = "static" in function.attributes and not function.owner and program.path.endswith(".cu")
        if function.name == "main" or (is_private and program.host.is_own(function.item)):
            return False
        return not self._readers.isdisjoint(program.sources.mentioning(function.name, program.path))

    @cached_property
    def _readers(self) -> set[str]:
        """The project's other files that ask for the last error."""
        program = self._program
        paths = {path for name in _LAST_ERROR for path in program.sources.mentioning(name, program.path)}
        return paths - program.files.keys()

    def _find_pending(self, check: Reaction) -> set[tuple[Summary, bool]]:
        """The functions that may leave a last error behind, and whether they end at once when they do."""
        found = set()
        for summary in self._program.host_code:
            clears = [call for call in summary.calls if clears_last_error(summary, call)]
            cleared = steps_leading_to(summary, clears)
            for call in summary.calls:
                if call.family is not RUNTIME or call in cleared or call in summary.statuses.returned:
                    continue
                reaction = self._survives(summary, call)
                if call.api and not is_read(summary, call) and may_fail_harmlessly(call.api.name):
                    reaction = Reaction.CONTINUES
                if reaction is Reaction.CONTINUES or reaction not in (None, check):
                    found.add((summary, reaction is not Reaction.CONTINUES))
        return found

    def _is_cleaning_up(self, summary: Summary, step: CallSite | Launch) -> bool:
        """In teardown and error handling the device may be gone, so calls are expected to fail."""
        if summary in self._teardown or self._is_in_failure_path(summary, step):
            return True
        return step in self._before_releases(summary)

    def _find_steps_before_releases(self, summary: Summary) -> set[FlowNode]:
        """The steps that lead to a release, in a function that starts no work and so only cleans up."""
        if summary.launches or summary.transfers or summary.function.name == "main":
            return set()
        releases = [call for call in summary.calls if call.api and call.api.effect is Effect.RELEASES]
        return steps_leading_to(summary, releases)

    def _is_in_failure_path(self, summary: Summary, step: CallSite | Launch) -> bool:
        cursor = self._tree_of(summary).cursor_of(step)
        in_handler = cursor is not None and any(
            isinstance(outer, tree.Try) and inner is not outer.body for inner, outer in cursor.steps_out()
        )
        return in_handler or follows_a_failure(step.guards)

    @cached_property
    def _teardown(self) -> set[Summary]:
        """Destructors, what `atexit` may be given, and all that they call."""
        code = self._program.code
        pending = [summary for summary in code if summary.function.name.startswith("~")]
        for summary in code:
            if any(call.name in ("atexit", "at_quick_exit", "signal") for call in summary.calls):
                pending += filter(None, map(self._program.host.cache.summaries.get, summary.referenced))
        seen = set(pending)
        for summary in pending:
            pending += [callee for callee in summary.callees if callee not in seen]
            seen.update(summary.callees)
        return seen

    def _may_be_empty(self, summary: Summary, launch: Launch) -> bool:
        """A launch of no blocks is refused, which is just right when there is no work."""
        if not _has_empty_grid(launch):
            return False
        bound = self._bound_launches.get(launch.site, [])
        return not bound or any(map(_has_empty_grid, bound))

    @cached_property
    def _bound_launches(self) -> dict[Site, list[Launch]]:
        """Each launch with the arguments that it gets from `main`."""
        found = defaultdict(list)
        for summary in self._program.host_code:
            for launch in summary.launches if summary.function.name == "main" else ():
                found[launch.site].append(launch)
        return found


def _may_be_too_early(summary: Summary, call: CallSite) -> bool:
    """It asks for the time of an event that nothing has waited for, and may be told "not ready"."""

    def has(step: FlowNode, effect: Effect) -> bool:
        return isinstance(step, CallSite) and step.api is not None and step.api.effect is effect

    if call.api is None or call.api.name not in _ELAPSED_TIME:
        return False
    before = steps_leading_to(summary, [call], lambda step: has(step, Effect.WAITS))
    return any(has(step, Effect.RECORDS) for step in before)


def _variable_name(node: tree.Node) -> str | None:
    return node.name if isinstance(node, tree.VariableDecl) else storage_name(node)


def _has_empty_grid(launch: Launch) -> bool:
    """The grid is empty when one of its unknowns is 0, and the guards of the launch allow that."""
    for axis in "xyz" if launch.configuration else "":
        extent = launch.configuration[0].value.field(axis, UNSIGNED).integer
        if extent is None or not _with_zero(extent, None).constant:
            return True
        for symbol in extent.symbols:
            blocks = _with_zero(extent, symbol).constant
            guards = [guard for guard in launch.guards if symbol in guard.symbols]
            is_excluded = any(_with_zero(guard, symbol).constant == 0 for guard in guards)
            if blocks is not None and blocks <= 0 and not is_excluded:
                return True
    return False


def _with_zero(size: SymInt, zero: Symbol | None) -> SymInt:
    """The size with one unknown set to 0, and the others to an ordinary value."""
    return size.mapped(
        lambda atom: number(0 if atom is zero else _ORDINARY_SIZE) if isinstance(atom, Symbol) else None
    )


def _is_read_in_other_builds(summary: Summary, site: Site, names: Iterable[str | None]) -> bool:
    """Later in the function, code that this build leaves out has one of these names or the last error.

    That code is not parsed, so only its words can be asked for.
    """
    function, file = summary.function, site.item.file
    end = Site(function.item, function.node.start, function.node.end).span.end
    wanted = {*_LAST_ERROR, *(name.partition("[")[0] for name in names if name)}
    return any(
        not wanted.isdisjoint(IDENTIFIER.findall(file.scan.code, low, high))
        for low, high in file.skipped
        if site.span.end <= low < end
    )
