"""What the last run adds to a hover: an access's cost, an index's values, and a branch's active lanes."""

from base64 import b64encode
from collections.abc import Sequence

from cuda_ls.analysis.simulation.counts import Branch, Counted, Index, Traffic
from cuda_ls.analysis.simulation.kernel_runs import KernelRun, best_counts
from cuda_ls.ide.display import traffic as words
from cuda_ls.ide.display.hover import Hover
from cuda_ls.ide.display.markdown import code, paragraphs
from cuda_ls.ide.display.spelling import shortened
from cuda_ls.ide.display.warp_pictures import as_svg, as_text, picture_of


def with_run(
    ordinary: Hover | None, runs: Sequence[KernelRun], path: str, offset: int, shows_images: bool
) -> Hover | None:
    """The innermost thing under the cursor is described. It comes first, since the rest may be long."""
    near = [
        (thing, counts)
        for counts in best_counts(runs)
        for things in (counts.profile.traffic, counts.profile.indices, counts.profile.branches)
        for thing in things
        if thing.span.start <= offset < thing.span.end and thing.span.path == path
    ]
    if not near:
        return ordinary
    thing, counts = min(near, key=lambda pair: (pair[0].span.end - pair[0].span.start, *_rank(*pair)))
    if isinstance(thing, Traffic):
        text = _access(thing, counts, shows_images)
    elif isinstance(thing, Index):
        text = f"{code(shortened(thing.text))} {words.index_range(thing)} {_basis(counts)}"
    else:
        text = f"**{'Loop' if thing.is_loop else 'Branch'}:** {words.active_lanes(thing)} {_basis(counts)}"
    return Hover(
        ordinary.span if ordinary else thing.span,
        paragraphs(text, ordinary and f"---\n\n{ordinary.markdown}"),
    )


def _rank(thing: Traffic | Index | Branch, counts: Counted) -> tuple[bool, bool, float]:
    """A macro's accesses share one place, and a function's are made for several kernels."""
    is_access = isinstance(thing, Traffic)
    return not is_access, counts.is_block_assumed, -thing.excess if isinstance(thing, Traffic) else 0


def _basis(counts: Counted) -> str:
    return f"Simulated with {code(counts.basis)}."


def _access(traffic: Traffic, counts: Counted, shows_images: bool) -> str:
    alike = [
        other
        for other in counts.profile.traffic
        if (other.span, other.text, other.cost) == (traffic.span, traffic.text, traffic.cost)
    ]
    picture = picture_of(traffic)
    if shows_images:
        drawn = f"![One warp](data:image/svg+xml;base64,{b64encode(as_svg(picture).encode()).decode()})"
    else:
        drawn = f"```text\n{as_text(picture)}\n```"
    return paragraphs(
        f"**{words.heading(alike)}:** {words.cost(traffic)}",
        drawn,
        f"{words.volume(traffic, counts)} {_basis(counts)}",
    )
