"""Host code uses a `__device__` or `__constant__` variable as if it were its own.

On the host the name stands for a placeholder. Reading it gives zero or the initial value, writing it changes
nothing on the device, and its address is not a device address. `cudaMemcpyToSymbol(&v, ...)` fails with
"invalid device symbol".

Bad:
    __constant__ float gain;
    void set(float value) { gain = value; }
Good:
    __constant__ float gain;
    cudaError_t set(float value) { return cudaMemcpyToSymbol(gain, &value, sizeof(gain)); }

`cudaMalloc(&p, ...)` of such a pointer is reported at the allocation alone. It is a warning where no device
code uses the variable, and so is a read of a variable that has an initial value.

Not reported: `sizeof`, `__managed__` variables, the calls that take a symbol, a variable that goes to code
that we cannot see, reading a constant's initial value, and a variable that is copied onto itself, as in
`cudaMemcpyToSymbol(v, &v, ...)`. Only the first use in a function is reported.

Fix: drops the `&`, or turns `cudaMemcpy` into `cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`. That is safe,
except in templates and helpers. For other uses it offers `__managed__`, or drops `__device__` from a pointer
that only the host uses. Both are unsafe.
"""

from collections.abc import Iterator
from functools import partial

from cuda_ls.analysis.certainty import Certainty
from cuda_ls.analysis.memory.host_accesses import Misuse
from cuda_ls.analysis.memory.symbols import (
    Allocation,
    allocations_into_symbols,
    place_that_names,
    symbols_on_host,
)
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.timeline import own_site
from cuda_ls.analysis.value_uses import is_variable_or_its_start
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.accesses import Access
from cuda_ls.flow.events import Launch, Transfer
from cuda_ls.flow.symbolic import Buffer
from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.rewrite import add_argument_before, combined, replace
from cuda_ls.rules.safety import has_one_meaning, is_shadowed
from cuda_ls.rules.wording import origin, severity_of
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span


@rule("device-symbol-on-host", Severity.ERROR)
def device_symbol_on_host(program: Program) -> Iterator[Finding]:
    yield from map(_at_allocation, program.result(allocations_into_symbols))
    seen = set()
    for misuse in sorted(symbols_on_host(program), key=lambda misuse: len(misuse.event.via)):
        event, variable = misuse.event, misuse.home.buffer
        place = place_that_names(program, misuse)
        context = misuse.summary.context_at(place)
        key = context and context.function, variable
        if key in seen:
            continue
        seen.add(key)
        name = f"`{variable.site.expanded}` is a `__{misuse.home.space}__` variable"
        if isinstance(event, Access):
            effect = (
                "the device never sees this write"
                if misuse.writes
                else "this does not read the device's value"
            )
            message = f"{name}: {effect}. Use `cudaMemcpy{'To' if misuse.writes else 'From'}Symbol`."
        elif isinstance(event, Transfer) and "Symbol" in event.name:
            message = (
                f'{name}, and `{event.name}` takes it without `&`: this fails with "invalid device symbol".'
            )
        else:
            message = (
                f"{name}, so its address on the host is not a device address. "
                "Use the calls that take a symbol, or get the address with `cudaGetSymbolAddress`."
            )
        fixes = partial(_fixes, program, misuse)
        yield Finding(place.span, message, origin(variable), fixes, severity_of(misuse.certainty))


def _at_allocation(allocation: Allocation) -> Finding:
    transfer, variable = allocation.transfer, allocation.variable
    name, qualifier = variable.site.expanded, f"__{variable.home}__"
    message = f"`{name}` is a `{qualifier}` variable, and `{transfer.name}` sets only the host's placeholder"
    span, related = own_site(transfer).span if transfer.via else transfer.name_site.span, origin(variable)
    if allocation.is_used_on_device:
        message += (
            f": on the device `{name}` stays unset. Allocate into a host pointer, and copy that with "
            "`cudaMemcpyToSymbol`."
        )
        return Finding(span, message, related)
    message += f". No device code here uses `{name}`, so drop `{qualifier}`."
    return Finding(span, message, related, partial(_drop_qualifier, variable), Severity.WARNING)


def _drop_qualifier(variable: Buffer) -> Iterator[Fix | None]:
    if keyword := _qualifier(variable):
        text = variable.site.source.text
        end = keyword.end + (text[keyword.end] == " ")
        yield offer(f"Drop __{variable.home}__", [Edit(keyword._replace(end=end), "")])


def _qualifier(variable: Buffer) -> Span | None:
    """The parser never sees CUDA's keywords, so this is the last one before the variable's name."""
    declared, keyword = variable.site, f"__{variable.home}__"
    span = declared.spelled
    start = declared.item.file.scan.code.rfind(keyword, declared.item.start, span.start) if span else -1
    return Span(span.path, start, start + len(keyword)) if span and start >= 0 else None


def _fixes(program: Program, misuse: Misuse) -> Iterator[Fix | None]:
    event, declared = misuse.event, misuse.home.buffer.site
    name = declared.expanded
    if isinstance(event, Transfer) and is_variable_or_its_start(misuse.site, name):
        yield from _pass_as_symbol(program, misuse, event, name)
    elif isinstance(event, Access | Launch) and misuse.home.space is MemorySpace.DEVICE:
        keyword = _qualifier(misuse.home.buffer)
        yield offer(f"Make `{name}` __managed__", keyword and [Edit(keyword, "__managed__")])


def _pass_as_symbol(program: Program, misuse: Misuse, copy: Transfer, name: str) -> Iterator[Fix | None]:
    bare = replace(misuse.site, name)
    is_safe = (
        misuse.certainty is Certainty.CERTAIN
        and not copy.via
        and has_one_meaning(copy.site)
        and not is_shadowed(program, name, copy.site)
    )
    if "Symbol" in copy.name:
        yield offer(f"Pass `{name}` itself", bare, safe=is_safe, is_sure=True)
    elif copy.name in ("cudaMemcpy", "cudaMemcpyAsync") and copy.direction:
        call = copy.name.replace("Memcpy", f"Memcpy{'To' if misuse.writes else 'From'}Symbol")
        edits = combined(replace(copy.name_site, call), bare, add_argument_before(copy.direction.site, "0"))
        yield offer(f"Use {call}", edits, safe=is_safe and _suits_symbol(copy, misuse.writes), is_sure=True)


def _suits_symbol(copy: Transfer, is_destination: bool) -> bool:
    """The kind puts the variable's end on the device, and the other end on the host."""
    kind = copy.direction.value.unseen_name if copy.direction else None
    return kind == ("cudaMemcpyHostToDevice" if is_destination else "cudaMemcpyDeviceToHost")
