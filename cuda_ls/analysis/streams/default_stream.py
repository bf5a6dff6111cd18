"""Work that goes to the default stream in a function that has a stream of its own."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.extents import symbols
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.waits import stream_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, is_action, timeline
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.host_library import DEFAULT_POLICY, STREAM_TYPES
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.summary import Local, Summary
from cuda_ls.flow.symbolic import NOWHERE
from cuda_ls.flow.values import Value
from cuda_ls.sema.entities import CONVERSION_FUNCTIONS
from cuda_ls.sema.types import PROXY, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.preprocess import Inclusion

_TORCH_NAMESPACES = ("at", "torch")


class Stray(NamedTuple):
    """A launch, a copy or a library call that goes to the default stream."""

    summary: Summary
    event: Launch | Transfer | Action
    stream: Local | None
    """The parameter that it should have gone to. None in a PyTorch op."""


def _parameters(summary: Summary) -> list[Local]:
    return summary.locals[: len(summary.function.node.parameters)]


def given_stream(summary: Summary) -> Local | None:
    return next(
        (
            parameter
            for parameter in _parameters(summary)
            if parameter.type.name in STREAM_TYPES and parameter.name
        ),
        None,
    )


def takes_tensors(summary: Summary) -> bool:
    return any(
        parameter.type.name == "Tensor"
        and parameter.type.kind is TypeKind.OPAQUE
        and not parameter.type.arguments
        and _is_torchs(summary, parameter)
        for parameter in _parameters(summary)
    )


def _is_torchs(summary: Summary, tensor: Local) -> bool:
    """Other libraries have a `Tensor` too."""
    function, name = summary.function, tensor.type.spelled and cursor_at(tensor.type.spelled)
    if name and isinstance(name.node, tree.Name) and name.node.scope:
        return name.node.qualified.partition("::")[0] in _TORCH_NAMESPACES
    return any(map(function.scope.uses_unseen, _TORCH_NAMESPACES)) or any(
        header.startswith(("ATen/", "torch/")) for header in included_headers(function.item.file)
    )


def included_headers(file: Inclusion) -> set[str]:
    """The names in the `#include`s of a file, in any branch of an `#if`."""
    directives = file.scan.directives
    return {directive.argument[1:-1] for directive in directives if directive.kind == "include"}


@for_each(host_functions)
def strays(program: Program, summary: Summary) -> Iterator[Stray]:
    stream = given_stream(summary)
    if summary.function.runs_on_device or not (stream or takes_tensors(summary)):
        return
    events = timeline(summary)
    own = {symbol for symbol in summary.inputs if stream and symbol.name == stream.name}
    for index, event in enumerate(events):
        if (
            isinstance(event, (Launch, Transfer, Action))
            and can_run(event)
            and _is_on_default_stream(event, events[:index], stream is not None)
            and not any(symbols(guard) & own for guard in event.guards)
            and not _is_ordered_by_hand(events[:index], events[index:])
        ):
            yield Stray(summary, event, stream)


def _is_ordered_by_hand(earlier: list[Event], later: list[Event]) -> bool:
    """A stream is made to wait for it, or the host waits both before and after it."""
    return any(is_action(event, ActionKind.ORDERS) for event in later) or all(
        any(isinstance(event, Action) and event.name.endswith("Synchronize") for event in part)
        for part in (earlier, later)
    )


def _is_default(stream: Value | None) -> bool:
    return (
        stream is None
        or stream.constant == 0
        or stream.unseen_name in ("cudaStreamDefault", "cudaStreamLegacy")
    )


def _is_on_default_stream(event: Launch | Transfer | Action, earlier: list[Event], is_given: bool) -> bool:
    if isinstance(event, Action):
        return _library_call_has_no_stream(event)
    if not _has_default_stream(event):
        return False
    if isinstance(event, Launch):
        return not event.context.on_device
    if not event.name.startswith(("cudaMemset", "cudaMemcpy")):
        return False
    # A copy for which the host waits is in order, unless something is in flight on the stream.
    return not blocks_host(event) or (is_given and not event.via and _has_work_in_flight(earlier))


def _has_default_stream(event: Launch | Transfer) -> bool:
    stream = stream_of(event)
    return _is_default(stream.value if stream else None)


def blocks_host(transfer: Transfer) -> bool:
    """The host waits for it. It does not for a fill, nor for a copy within the device."""
    direction = transfer.direction and transfer.direction.value.unseen_name
    return not (
        transfer.name.endswith("Async")
        or transfer.effect is Effect.SETS
        or direction == "cudaMemcpyDeviceToDevice"
    )


def _has_work_in_flight(earlier: list[Event]) -> bool:
    """The last launch went to a stream of its own, and nothing can have waited for it since."""
    for event in reversed(earlier):
        if isinstance(event, Launch):
            return not _has_default_stream(event)
        if is_action(event, ActionKind.WAITS, ActionKind.UNSEEN):
            return False
    return False


def _library_call_has_no_stream(call: Action) -> bool:
    if call.kind is ActionKind.THRUST:
        first = call.operands[0].value
        return first.unseen_name == DEFAULT_POLICY or first.type.name == PROXY
    arguments = [operand.value for operand in call.operands[1:]]
    # Without storage, CUB only computes how much it needs.
    if call.kind is not ActionKind.CUB or len(arguments) <= 2 or _is_null(arguments[0]):
        return False
    # The stream comes last, or before the flag `debug_synchronous` of older versions.
    last = arguments[-2] if arguments[-1].type.kind is TypeKind.BOOL else arguments[-1]
    return not _may_be_stream(last.type) and not any(value.type.name in STREAM_TYPES for value in arguments)


def _is_null(value: Value) -> bool:
    """A null pointer that came through a parameter is known only by its target."""
    return value.constant == 0 or (value.pointer is not None and value.pointer.target.root.name == NOWHERE)


def _may_be_stream(type: Type) -> bool:
    """We cannot see the type, or it is a class that converts to something else."""
    scope = type.record and type.record.scope
    return type.is_unseen or bool(scope and scope.member(CONVERSION_FUNCTIONS))
