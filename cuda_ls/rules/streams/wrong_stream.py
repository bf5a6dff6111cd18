"""Work goes to the default stream in a function that was given a stream, or in a PyTorch op.

Nothing orders it with the work on a non-blocking stream, such as PyTorch's side streams, so it reads data
that is not there yet. While a graph is captured, it is left out or ends the capture. Thrust's default policy
counts too.

Bad:
    __global__ void twice(float *x) { x[threadIdx.x] *= 2.0f; }
    cudaError_t run(float *x, cudaStream_t stream) {
        twice<<<1, 64>>>(x);
        return cudaGetLastError();
    }
Good:
    __global__ void twice(float *x) { x[threadIdx.x] *= 2.0f; }
    cudaError_t run(float *x, cudaStream_t stream) {
        twice<<<1, 64, 0, stream>>>(x);
        return cudaGetLastError();
    }

All such work of one function makes one finding, and so do the functions that share one macro for it.

Not reported: a blocking copy with nothing in flight before it, CUB's query for the size of its storage, a
branch that tests the stream, and work that the function orders by hand, with an event or by waiting before
and after it.

Fix: passes the stream to each. Unsafe, because other code may rely on the default stream's order.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis import Site
from cuda_ls.analysis.cursor import cursor_at
from cuda_ls.analysis.memory.waits import stream_of
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.streams.default_stream import Stray, blocks_host, strays
from cuda_ls.cuda.host_library import DEFAULT_POLICY
from cuda_ls.flow.events import Action, ActionKind, Launch, Transfer
from cuda_ls.flow.values import Operand
from cuda_ls.lint.finding import Finding, Fix, Related, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import Edits, add_argument_after, add_argument_before, combined, replace
from cuda_ls.rules.streams.torch_edits import include
from cuda_ls.rules.wording import callers, one_for_each_cause
from cuda_ls.text.source import Span

_CURRENT = "at::cuda::getCurrentCUDAStream()"


@rule("wrong-stream", Severity.WARNING)
def wrong_stream(program: Program) -> Iterator[Finding]:
    return one_for_each_cause(_findings(program))


def _findings(program: Program) -> Iterator[tuple[Span, Finding]]:
    """One finding for each function, with its cause.

    The cause is the place where the first call is written, since one macro may make many functions.
    """
    functions: dict[Site, dict[Span, Stray]] = {}
    for stray in sorted(strays(program), key=lambda stray: len(stray.event.via)):
        site = _place(stray)
        context = stray.summary.context_at(site)
        function = context.function.site if context and context.function else None
        functions.setdefault(function or site, {}).setdefault(site.span, stray)
    for found in functions.values():
        (span, stray), *others = found.items()
        event, stream = stray.event, stray.stream
        owner = (
            f"`{stray.summary.function.name}` was given `{stream.name}`"
            if stream
            else "PyTorch works on its current stream"
        )
        name = (
            f"thrust::{event.name}"
            if isinstance(event, Action) and event.kind is ActionKind.THRUST
            else event.name
        )
        message = (
            f"`{name}` goes to the default stream, but {owner}: nothing orders the two, and graph capture "
            "misses it. "
            f"Pass `{stream.name if stream else _CURRENT}`."
        )
        related = (Related(stream.site.span, "the stream"),) if stream else ()
        also = [Related(other, "this goes to the default stream too") for other, _ in others]
        fixes = partial(_fixes, program, list(found.values()))
        call = event.via[-1] if event.via and span == event.via[-1].span else event.site
        written = call._replace(start=call.end - 1).written
        yield written or span, Finding(span, message, (*related, *callers(event), *also), fixes)


def _place(stray: Stray) -> Site:
    event = stray.event
    if isinstance(event, Action):
        return event.site
    given = stream_of(event)
    # A helper that takes a stream is right; the caller that leaves it out is not.
    argument = given and cursor_at(given.site)
    if event.via and argument and argument.identifier not in (None, "NULL"):
        return event.via[-1]
    return event.name_site


def _fixes(program: Program, found: list[Stray]) -> Iterator[Fix | None]:
    """Moving only a part of the work would take away the order that the default stream gives it."""
    first = found[0]
    stream = first.stream.name if first.stream else _CURRENT
    edits = [] if first.stream else include(program, first.event.site, "ATen/cuda/CUDAContext.h")
    for stray in found:
        own = None if stray.event.via and stray.stream else _edits(stray.event, stream)
        if own is None:
            return
        edits += own
    yield offer(f"Use {stream}", edits, is_sure=True)


def _edits(event: Launch | Transfer | Action, stream: str) -> Edits:
    if isinstance(event, Action):
        return _set_policy(event.operands[0], stream) if event.kind is ActionKind.THRUST else None
    if given := stream_of(event):
        return replace(given.site, stream)
    if isinstance(event, Launch):
        shared_bytes = "0, " * (3 - len(event.configuration))
        return add_argument_after(event.configuration[-1].site, f"{shared_bytes}{stream}")
    call = cursor_at(event.site)
    # The host would no longer wait for a blocking copy, and a copy to or from a symbol may leave out
    # arguments that come before the stream.
    if call is None or not call.arguments or blocks_host(event) or "Symbol" in event.name:
        return None
    return combined(
        replace(event.name_site, f"{event.name.removesuffix('Async')}Async"),
        add_argument_after(call.arguments[-1], stream),
    )


def _set_policy(first: Operand, stream: str) -> Edits:
    policy = f"thrust::cuda::par.on({stream})"
    is_policy = first.value.unseen_name == DEFAULT_POLICY
    return replace(first.site, policy) if is_policy else add_argument_before(first.site, policy)
