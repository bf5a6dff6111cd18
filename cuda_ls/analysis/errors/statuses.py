"""Which calls have their status read, and which check the last error."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memo import for_each, functions
from cuda_ls.analysis.program import Program
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.statuses import RUNTIME
from cuda_ls.flow.events import FlowNode, Launch
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.flow.walk.unseen import CHECK_LIKE
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.text.structs import struct


@struct
class _LastErrorFacts:
    is_checked: bool | None = None
    """Whether the function or a callee checks the last error. None until that is first asked."""


@for_each(functions)
def unread_calls(program: Program, summary: Summary) -> Iterator[CallSite]:
    """Calls that can fail, and whose failure nothing notices."""
    unread = [
        call
        for call in summary.calls
        if call.family
        and call.statement
        and not is_read(summary, call)
        and not (call.api and call.api.may_go_unchecked)
    ]
    checks = {call for call in summary.calls if _reports_last_error(summary, call)} if unread else set()
    for call in unread:
        if call.family is not RUNTIME or not (
            _is_dismissed(summary, call) or (checks and _is_followed_by(summary, call, checks))
        ):
            yield call


def _is_dismissed(summary: Summary, call: CallSite) -> bool:
    """The very next thing is to clear the last error, so the author expects that this call may fail."""
    return bool(call.following) and all(
        isinstance(step, CallSite)
        and step.statement
        and not step.stored_in
        and clears_last_error(summary, step)
        for step in call.following
    )


def is_read(summary: Summary, call: CallSite) -> bool:
    """A status that is returned is the caller's to read."""
    return call in summary.statuses.read or call in summary.statuses.returned


def is_all_of(call: Site, statement: Site) -> bool:
    """The statement does nothing but make this call, perhaps within braces."""
    cursor = cursor_at(call)
    for outer in cursor.ancestors() if cursor else ():
        if not isinstance(outer.node, tree.Expression | tree.Block) or len(outer.children()) > 1:
            break
        if outer.site.contains(statement):
            return True
    return False


def owners(program: Program) -> dict[FlowNode, Summary]:
    """The function in which each call and launch stands."""
    return {step: summary for summary in program.code for step in (*summary.calls, *summary.launches)}


def steps_of(summary: Summary) -> list[FlowNode]:
    """The nodes of a function's control-flow graph: calls, launches, loops' heads and damaged text."""
    steps = [summary.entry, *summary.calls, *(launch for launch in summary.launches if not launch.via)]
    seen = set(steps)
    for step in steps:
        steps += [following for following in dict.fromkeys(step.following) if following not in seen]
        seen.update(step.following)
    return steps


def steps_leading_to(
    summary: Summary, targets: Iterable[FlowNode], stops: Callable[[FlowNode], bool] = lambda _: False
) -> set[FlowNode]:
    """The steps from which a path reaches a target. It may start at a step that `stops`, but not pass one."""
    ends = list(targets)
    earlier: dict[FlowNode, list[FlowNode]] = defaultdict(list)
    for step in steps_of(summary) if ends else ():
        for following in step.following:
            earlier[following].append(step)
    before: set[FlowNode] = set()
    while ends:
        for step in earlier[ends.pop()]:
            if step not in before:
                before.add(step)
                ends += [] if stops(step) else [step]
    return before


def clears_last_error(summary: Summary, step: FlowNode) -> bool:
    """The step is a bare `cudaGetLastError();`."""
    return isinstance(step, CallSite) and step.name == "cudaGetLastError" and not is_read(summary, step)


def checks_last_error(summary: Summary, call: CallSite) -> bool:
    if call.api:
        return call.api.effect is Effect.READS_LAST_ERROR and is_read(summary, call)
    if call.callee is None:
        return call.may_check
    callee = call.callee
    facts = callee.facts(_LastErrorFacts)
    if facts.is_checked is None:
        facts.is_checked = callee.is_damaged or any(
            checks_last_error(callee, inner) for inner in callee.calls
        )
    # A wrapper that only returns the last error has checked nothing if its result is dropped.
    only_returns_it = any(
        isinstance(source, CallSite) and source.api and source not in callee.statuses.read
        for source in callee.statuses.returned
    )
    is_dropped = not call.family and call.statement and not is_read(summary, call)
    return facts.is_checked and not (only_returns_it and is_dropped)


def _reports_last_error(summary: Summary, call: CallSite) -> bool:
    """The call is like `checkErrors("after the copy")`: it is there to check the calls before it."""
    if any(argument.value.statuses for argument in call.arguments) or not checks_last_error(summary, call):
        return False
    if call.callee:
        return _only_checks(call.callee)
    takes_only_text = not call.arguments or call.arguments[0].value.type.key == "char*"
    # We cannot see what this does, so its name is all that there is to go by.
    return bool(call.api) or (takes_only_text and bool(CHECK_LIKE.search(call.name)))


def _only_checks(summary: Summary) -> bool:
    """The function asks for the last error, and asks nothing else of the device than to wait for it."""
    if summary.launches or summary.transfers:
        return False
    functions = [summary]
    for function in functions:
        functions += [callee for callee in function.callees if callee not in functions]
    used = [call.api for function in functions for call in function.calls if call.api and call.api.family]
    others = [api for api in used if api.effect not in (Effect.READS_LAST_ERROR, Effect.RELEASES)]
    return any(api.effect is Effect.READS_LAST_ERROR for api in used) and all(
        api.name.endswith("Synchronize") or api.name == "cudaGetDevice" for api in others
    )


def _is_timing(call: CallSite) -> bool:
    return call.api is not None and call.api.effect in (Effect.RECORDS, Effect.WAITS)


def _is_followed_by(summary: Summary, start: CallSite, checks: set[CallSite]) -> bool:
    """The runtime keeps a failure as its last error. A check of that covers the run of calls before it."""
    seen: set[tuple[FlowNode, bool]] = set()
    # A kernel would run on what a failed allocation or copy left, but takes nothing from an event or a wait.
    only_timing = _is_timing(start)
    pending = [(step, only_timing) for step in start.following]
    while pending:
        step, only_timing = pending.pop()
        if step in checks:
            return True
        call = step if isinstance(step, CallSite) else None
        launches = isinstance(step, Launch) or (call and call.callee and call.callee.launches)
        ends_run = (launches and not only_timing) or (call and call.family and is_read(summary, call))
        if (step, only_timing) not in seen and not ends_run:
            seen.add((step, only_timing))
            only_timing &= call is None or call.family is None or _is_timing(call)
            pending += [(following, only_timing) for following in step.following]
    return False


@for_each(functions)
def calls_in_asserts(program: Program, summary: Summary) -> Iterator[CallSite]:
    for call in summary.calls:
        if call.assertion and (_has_effect(call) if call.family or call.callee else False):
            yield call


def _has_effect(call: CallSite) -> bool:
    if call.api:
        return call.api.family is not None and call.api.has_effect
    callee = call.callee
    if callee is None:
        return call.family is not None
    # A predicate that only queries the device may vanish with the assert.
    return (
        bool(call.family)
        or any(
            transfer.effect is not Effect.COUNTS and transfer.name.startswith("cu")
            for transfer in callee.transfers
        )
        or bool(callee.launches)
    )
