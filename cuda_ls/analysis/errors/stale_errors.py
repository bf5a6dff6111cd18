"""Failures that stay behind as the last error, and checks that ask for the last error twice."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor
from cuda_ls.analysis.errors.failure_paths import ANY_ERROR, Touch, fate_of, touch_of
from cuda_ls.analysis.errors.reactions import Reaction, Reactions
from cuda_ls.analysis.errors.statuses import is_read
from cuda_ls.analysis.function_trees import FunctionTree, function_trees, storage_name
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_main
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.statuses import FAMILY_OF_DESCRIBER, RUNTIME
from cuda_ls.flow.events import FlowNode, Launch
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_RECOVERABLE = frozenset(
    f"cudaError{name}"
    for name in """MemoryAllocation InvalidValue InvalidDevice InvalidDevicePointer InvalidDeviceFunction
    NotSupported UnsupportedLimit SetOnActiveProcess PeerAccessAlreadyEnabled PeerAccessNotEnabled
    PeerAccessUnsupported TooManyPeers HostMemoryAlreadyRegistered HostMemoryNotRegistered
    GraphExecUpdateFailure CooperativeLaunchTooLarge""".split()  # noqa: SIM905
)
"""The runtime works as before after these. Others spoil the context, or, like "not ready", are no failure."""
_MAX_CALLS = 40
"""Of one function. Each is followed to the function's end."""


class Tolerated(NamedTuple):
    call: CallSite
    error: str
    variable: str | None
    blamed: CallSite | None
    summary: Summary


class Reread(NamedTuple):
    site: Site
    """Of the second call."""
    macro: str | None
    """The one that passes its result on."""


def stale_errors(program: Program) -> Iterator[Tolerated]:
    for tolerated in _tolerated(program):
        if blamed := tolerated.blamed or _blamed_after(program, tolerated.summary, set()):
            yield tolerated._replace(blamed=blamed)


@for_each(host_functions)
def _tolerated(program: Program, summary: Summary) -> Iterator[Tolerated]:
    calls = [call for call in summary.calls if is_read(summary, call) and _sets_last_error(summary, call)]
    allocations = sum(transfer.effect is Effect.ALLOCATES for transfer in summary.transfers)
    function = summary.function
    text = Site(function.item, function.node.start, function.node.end).expanded
    if not calls or not (allocations or "cudaError" in text):
        return
    body, reactions = program.result(function_trees)(summary), program.result(Reactions)
    for call in calls[:_MAX_CALLS]:
        cursor = body.cursor_of(call)
        variable = cursor and _receiver(cursor)
        errors = _expected_errors(body, cursor, variable) if cursor else []
        allocates = call.api is not None and call.api.effect is Effect.ALLOCATES
        if not errors and allocates and reactions.to(summary, call) < Reaction.THROWS:
            errors = [ANY_ERROR]
        for error in errors:
            fate = fate_of(body, reactions, call, error)
            if fate.blamed or fate.outlives_function:
                yield Tolerated(call, error, variable, fate.blamed, summary)
                break


def _sets_last_error(summary: Summary, call: CallSite) -> bool:
    if call.family is not RUNTIME or touch_of(summary, call) is not Touch.NONE:
        return False
    if call.callee:
        return any(isinstance(source, CallSite) and source.api for source in call.callee.statuses.returned)
    return call.name.startswith("cuda")


def _receiver(call: Cursor) -> str | None:
    match call.parent and call.parent.node:
        case tree.VariableDecl(name=name):
            return name
        case tree.Assign(operator="", target=target):
            return storage_name(target)
    return None


def _expected_errors(body: FunctionTree, call: Cursor, variable: str | None) -> list[str]:
    """Those that its status is compared with, before the variable gets another."""
    holders = [call, *([call.parent] if variable and call.parent else [])]
    for use in body.uses_from(variable, call.node.end):
        if use.parent and isinstance(use.parent.node, tree.Assign) and use.parent.node.target is use.node:
            break
        holders.append(use)
    comparisons = [each.parent for each in holders if each.parent and each.parent.operator in ("==", "!=")]
    names = [side.identifier for comparison in comparisons for side in comparison.children()]
    return [name for name in dict.fromkeys(names) if name and name in _RECOVERABLE]


def _blamed_after(program: Program, function: Summary, seen: set[Summary]) -> CallSite | None:
    """The check that gets an error which this function leaves behind."""
    if function in seen or is_main(function.function):
        return None
    seen.add(function)
    calls = [(each, call) for each in program.host_code for call in each.calls if call.callee is function]
    for caller, call in calls:
        blamed, goes_on = _next_check(caller, call)
        if blamed := blamed or (_blamed_after(program, caller, seen) if goes_on else None):
            return blamed
    # Whoever calls into this file may launch any of its kernels next.
    others = (_next_check(each, each.entry)[0] for each in program.host_code if each.launches and not calls)
    return next(filter(None, others), None)


def _next_check(summary: Summary, start: FlowNode) -> tuple[CallSite | None, bool]:
    """Of a launch, and whether the function may end before any. Neither if the error may be cleared."""
    pending, blamed, goes_on = [(step, False) for step in start.following], None, False
    for step, has_launched in pending:
        call = step if isinstance(step, CallSite) else None
        has_launched |= isinstance(step, Launch) or bool(call and call.callee and call.callee.launches)
        touch = touch_of(summary, call) if call else Touch.NONE
        if touch is Touch.CHECKS and has_launched:
            blamed = blamed or call
        elif touch is not Touch.NONE:
            return None, False
        else:
            goes_on |= step is summary.exit
            pending += [pair for each in step.following if (pair := (each, has_launched)) not in pending]
    return blamed, goes_on


@for_each(host_functions)
def rereads(program: Program, summary: Summary) -> Iterator[Reread]:
    calls = [call for call in summary.calls if call.api and call.name == "cudaGetLastError"]
    for call in calls[:_MAX_CALLS]:
        if is_read(summary, call) and any(step in calls for step in call.following):
            body = program.result(function_trees)(summary)
            fate = fate_of(body, program.result(Reactions), call, ANY_ERROR)
            for second in fate.rereads:
                user = next(each for each in second.ancestors() if not isinstance(each.node, tree.Cast))
                if _passes_on(body, user):
                    yield Reread(second.site, user.site.macro)


def _passes_on(body: FunctionTree, user: Cursor) -> bool:
    """As the result, the exit code, or what is thrown."""
    if not isinstance(user.node, tree.Call):
        return isinstance(user.node, tree.Jump | tree.Assign)
    call, outer = body.call_of(user), user.parent and user.parent.node
    is_thrown = isinstance(outer, tree.Jump) and outer.kind is tree.JumpKind.THROW
    if call and call.name in FAMILY_OF_DESCRIBER:
        return False
    return is_thrown or bool(call and call.api and call.api.effect is Effect.EXITS)
