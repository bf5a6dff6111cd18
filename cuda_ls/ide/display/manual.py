"""CUDA's own names, explained against the target."""

from typing import Literal

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.catalog import Symbol
from cuda_ls.cuda.reference import Entry, lookup
from cuda_ls.cuda.removals import REMOVALS, UNSYNCED_WARP_FUNCTIONS
from cuda_ls.cuda.target import Target
from cuda_ls.ide.display.markdown import block, paragraphs

_SIGNATURES_SHOWN = 6


def archs_lacking(entry: Entry, target: Target) -> list[Arch]:
    return [arch for arch in target.archs if entry.lowest_arch and arch < entry.lowest_arch]


def standing(name: str, target: Target) -> Literal["current", "deprecated", "removed"]:
    """If the toolkit is unknown, what some toolkit has removed counts only as deprecated."""
    toolkit, removal = target.toolkit, REMOVALS.get(name)
    if name in UNSYNCED_WARP_FUNCTIONS:
        if target.archs and min(target.archs).major >= 7:
            return "removed"
        return "current" if toolkit and toolkit.major < 9 else "deprecated"
    if removal is None or removal.arguments:  # Only one form of the call was removed.
        return "current"
    if toolkit is None:
        return "current" if removal.is_minor else "deprecated"
    if removal.removed and toolkit >= removal.removed:
        return "removed"
    return "deprecated" if removal.deprecated and toolkit >= removal.deprecated else "current"


def page(entry: Entry, target: Target) -> str:
    return paragraphs(_declarations(entry), explanation(entry, target))


def is_in_reference(symbol: Symbol) -> bool:
    """Then the reference says more of it, also where `std` only borrows the name."""
    return lookup(symbol.type.removeprefix("::") if symbol.type.startswith("::") else symbol.name) is not None


def library_page(symbol: Symbol) -> str:
    scope = symbol.name.rpartition("::")[0]
    return paragraphs(_declarations(symbol, f"// In {scope}\n" * bool(scope)), symbol.documentation)


def _declarations(named: Entry | Symbol, heading: str = "") -> str:
    labels = [signature.label for signature in named.signatures] or [named.name]
    more = [f"// and {len(labels) - _SIGNATURES_SHOWN} more"] * (len(labels) > _SIGNATURES_SHOWN)
    return block(heading + "\n".join(labels[:_SIGNATURES_SHOWN] + more))


def explanation(entry: Entry, target: Target) -> str:
    return paragraphs(
        entry.summary,
        entry.pitfall and f"**Pitfall:** {entry.pitfall}",
        _availability(entry, target),
        f"[NVIDIA's documentation]({entry.url})",
    )


def _availability(entry: Entry, target: Target) -> str | None:
    if entry.lowest_arch is None:
        return None
    needs = f"Needs `{entry.lowest_arch}` or later"
    if lacking := archs_lacking(entry, target):
        return f"**{needs}, but the target has {', '.join(f'`{arch}`' for arch in lacking)}.**"
    return f"{needs}; the target's lowest is `{min(target.archs)}`." if target.archs else f"{needs}."
