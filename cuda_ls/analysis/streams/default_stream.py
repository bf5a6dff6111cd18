"""Work that goes to the default stream in a function that has a stream of its own."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.kernels.scenes import symbols
from cuda_ls.analysis.memo import for_each, host_functions
from cuda_ls.analysis.memory.waits import stream_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import can_run, is_action, timeline
from cuda_ls.cuda.api import Effect
from cuda_ls.cuda.host_library import DEFAULT_POLICY, STREAM_TYPES
from cuda_ls.flow.events import Action, ActionKind, Event, Launch, Transfer
from cuda_ls.flow.summary import Local, Summary
from cuda_ls.flow.values import Value
from cuda_ls.sema.types import PROXY, TypeKind


class Stray(NamedTuple):
    summary: Summary
    event: Launch | Transfer | Action
    stream: Local | None
    """The parameter. None in a PyTorch op."""


def _parameters(summary: Summary) -> list[Local]:
    return summary.locals[: len(summary.function.node.parameters)]


def given_stream(summary: Summary) -> Local | None:
    return next((each for each in _parameters(summary) if each.type.name in STREAM_TYPES and each.name), None)


def takes_tensors(summary: Summary) -> bool:
    return any(
        each.type.name == "Tensor"
        and each.type.kind is TypeKind.OPAQUE
        and not each.type.arguments
        and _is_torchs(summary, each)
        for each in _parameters(summary)
    )


def _is_torchs(summary: Summary, tensor: Local) -> bool:
    """Other libraries have a `Tensor` too."""
    spelled, scope = tensor.type.spelled, summary.function.scope
    code = summary.function.item.file.source.text
    if spelled and "::" in spelled.expanded:
        return spelled.expanded.lstrip(": ").startswith(("at", "torch"))
    return scope.uses_unseen("at") or scope.uses_unseen("torch") or "ATen/" in code or "torch/" in code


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
    return any(is_action(each, ActionKind.ORDERS) for each in later) or all(
        any(isinstance(each, Action) and each.name.endswith("Synchronize") for each in part)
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
        if event.kind is ActionKind.THRUST:
            first = event.operands[0].value
            return first.unseen_name == DEFAULT_POLICY or first.type.name == PROXY
        values = [each.value for each in event.operands[1:]]
        # Without storage, CUB only computes how much it needs.
        return (
            event.kind is ActionKind.CUB
            and len(values) > 2
            and values[0].constant != 0
            and values[-1].type.kind is not TypeKind.UNKNOWN
            and "stream" not in event.site.expanded.lower()
            and not any(each.type.name in STREAM_TYPES for each in values)
        )
    stream = stream_of(event)
    if not _is_default(stream.value if stream else None):
        return False
    if isinstance(event, Launch):
        return not event.context.on_device
    if not event.name.startswith(("cudaMemset", "cudaMemcpy")):
        return False
    if event.name.endswith("Async") or event.effect is Effect.SETS:
        return True
    if event.direction and event.direction.value.unseen_name == "cudaMemcpyDeviceToDevice":
        return True
    # A blocking copy is in order if nothing is in flight on the stream.
    last = next(
        (
            each
            for each in reversed(earlier)
            if isinstance(each, Launch) or is_action(each, ActionKind.WAITS, ActionKind.UNSEEN)
        ),
        None,
    )
    return (
        is_given
        and not event.via
        and isinstance(last, Launch)
        and not _is_default(next((each.value for each in last.configuration[3:]), None))
    )
