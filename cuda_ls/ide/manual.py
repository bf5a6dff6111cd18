"""CUDA's own names, explained against the target."""

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.reference import Entry
from cuda_ls.cuda.target import Target
from cuda_ls.ide.markdown import block, paragraphs

_SIGNATURES_SHOWN = 6


def archs_lacking(entry: Entry, target: Target) -> list[Arch]:
    return [arch for arch in target.archs if entry.lowest_arch and arch < entry.lowest_arch]


def page(entry: Entry, target: Target) -> str:
    labels = [each.label for each in entry.signatures] or [entry.name]
    more = [f"// and {len(labels) - _SIGNATURES_SHOWN} more"] * (len(labels) > _SIGNATURES_SHOWN)
    return paragraphs(block("\n".join(labels[:_SIGNATURES_SHOWN] + more)), explanation(entry, target))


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
