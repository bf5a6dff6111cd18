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

Not reported: `sizeof`, `__managed__` variables, the calls that take a symbol, and a variable that goes to
code that we cannot see. Only the first use in a function is reported.

Fix: drops the `&`, or turns `cudaMemcpy` into `cudaMemcpyToSymbol` or `cudaMemcpyFromSymbol`. Safe. For other
uses of a `__device__` variable it offers `__managed__`, which is unsafe.
"""

import re
from collections.abc import Iterator
from functools import partial

from cuda_ls.lint.finding import Finding, Fix, Severity, offer
from cuda_ls.lint.registry import rule
from cuda_ls.lint.statements import replace
from cuda_ls.model import Site
from cuda_ls.model.effects import Access, Launch, Transfer
from cuda_ls.model.passes.faults import pointer_name
from cuda_ls.model.passes.placement import Misuse, device_memory_on_host
from cuda_ls.model.program import Program
from cuda_ls.rules.wording import origin
from cuda_ls.text.edits import Edit, insert
from cuda_ls.text.source import Span


@rule("device-symbol-on-host", Severity.ERROR)
def device_symbol_on_host(program: Program) -> Iterator[Finding]:
    seen = set()
    for misuse in sorted(device_memory_on_host(program), key=lambda each: len(each.event.via)):
        event, variable = misuse.event, misuse.home.buffer
        if not misuse.home.is_symbol:
            continue
        place = _naming(variable.site.expanded, [misuse.site, *event.via])
        context = misuse.summary.context_at(place)
        key = context and context.function, variable
        if key in seen:
            continue
        seen.add(key)
        name = f"`{variable.site.expanded}` is a `__{misuse.home.name}__` variable"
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
        yield Finding(place.span, message, origin(variable), partial(_fixes, misuse))


def _naming(name: str, uses: list[Site]) -> Site:
    """The use itself, or the last place before it that names the variable, as when its address is kept."""
    for use in uses:
        named = [*re.finditer(rf"\b{re.escape(name)}\b", use.item.parsed.expansion.text[: use.end])]
        if named:
            return (
                use
                if use is uses[0] and named[-1].start() >= use.start
                else Site(use.item, *named[-1].span())
            )
    return uses[0]


def _fixes(misuse: Misuse) -> Iterator[Fix | None]:
    event, declared = misuse.event, misuse.home.buffer.site
    name = declared.expanded
    if isinstance(event, Transfer) and re.fullmatch(
        rf"{re.escape(name)}|&{re.escape(name)}\[0\]", pointer_name(misuse.site)
    ):
        bare = replace(misuse.site, name)
        if "Symbol" in event.name:
            yield offer(f"Pass `{name}` itself", bare, safe=True, is_sure=True)
        elif event.name in ("cudaMemcpy", "cudaMemcpyAsync") and event.direction and bare:
            call = event.name.replace("Memcpy", f"Memcpy{'To' if misuse.writes else 'From'}Symbol")
            renamed, kind = replace(event.name_site, call), event.direction.site.spelled
            if renamed and kind:
                yield offer(
                    f"Use {call}",
                    [*renamed, *bare, insert(kind.path, kind.start, "0, ")],
                    safe=True,
                    is_sure=True,
                )
    elif isinstance(event, Access | Launch) and (span := declared.spelled):
        start = declared.source.text.rfind("__device__", declared.item.start, span.start)
        if start >= 0:
            keyword = Span(span.path, start, start + len("__device__"))
            yield offer(f"Make `{name}` __managed__", [Edit(keyword, "__managed__")])
