"""One warp's request as a picture: its lanes above, and the sectors or banks that they reach below."""

from collections import defaultdict
from typing import NamedTuple

from cuda_ls.analysis.simulation.counts import BANK_BYTES, BANKS, SECTOR_BYTES, Traffic
from cuda_ls.cuda.archs import WARP_SIZE

_LANES_IN_A_LINE = 16
# Each colour can be read on a light and on a dark background, so one image serves every theme.
_GOOD, _BAD, _NEUTRAL = "#2f81f7", "#e5534b", "#848484"
_LEFT, _PITCH, _BOX = 44, 14, 14
_LANES_TOP, _CELLS_TOP, HEIGHT = 14, 66, 112
WIDTH = _LEFT + WARP_SIZE * _PITCH
_WIDEST_CELL = 4 * _PITCH


class Cell(NamedTuple):
    load: int
    """A sector's bytes that are used, or the words that a bank has to serve."""
    is_bad: bool


class Picture(NamedTuple):
    is_shared: bool
    cells: list[Cell]
    places: dict[int, float]
    """For each lane that is drawn, its cell, and as a fraction where in that its bytes lie."""
    others: frozenset[int] = frozenset()
    """Active lanes that are served in another pass."""
    gaps: frozenset[int] = frozenset()
    """The sectors that do not follow the one before."""


def picture_of(traffic: Traffic) -> Picture:
    offsets = {lane: offset for lane, offset in enumerate(traffic.example) if offset is not None}
    return _banks(traffic, offsets) if traffic.is_shared else _sectors(traffic, offsets)


def _sectors(traffic: Traffic, offsets: dict[int, int]) -> Picture:
    used: dict[int, int] = defaultdict(int)
    for offset in sorted(set(offsets.values())):
        used[offset // SECTOR_BYTES] += traffic.width
    numbers = list(used)
    places = {
        lane: numbers.index(offset // SECTOR_BYTES)
        + (offset % SECTOR_BYTES + traffic.width / 2) / SECTOR_BYTES
        for lane, offset in offsets.items()
    }
    cells = [Cell(load, traffic.worst > 1 and load < SECTOR_BYTES) for load in used.values()]
    gaps = frozenset(at for at, number in enumerate(numbers) if at and number - 1 not in used)
    return Picture(False, cells, places, gaps=gaps)


def _banks(traffic: Traffic, offsets: dict[int, int]) -> Picture:
    """Of a wide access, the pass with the deepest conflict."""

    def drawn(first: int) -> Picture:
        lanes = {lane: offset for lane, offset in offsets.items() if first <= lane < first + traffic.phase}
        words = {
            (at + part) // BANK_BYTES for at in lanes.values() for part in range(0, traffic.width, BANK_BYTES)
        }
        loads = [sum(word % BANKS == bank for word in words) for bank in range(BANKS)]
        places = {lane: offset // BANK_BYTES % BANKS + 0.5 for lane, offset in lanes.items()}
        return Picture(
            True, [Cell(load, load > 1) for load in loads], places, frozenset(offsets.keys() - lanes)
        )

    return max(map(drawn, range(0, WARP_SIZE, traffic.phase)), key=lambda picture: max(picture.cells))


def as_text(picture: Picture) -> str:
    """A `!` marks a conflict, or a sector that is partly wasted."""
    labels = ("lane", "bank", "ways") if picture.is_shared else ("lane", "sector", "bytes")
    blocks = []
    for first in range(0, WARP_SIZE, _LANES_IN_A_LINE):
        lanes = range(first, first + _LANES_IN_A_LINE)
        if any(lane in picture.places for lane in lanes):
            rows = zip(labels, *(_column(picture, lane) for lane in lanes), strict=True)
            blocks.append("\n".join(f"{label:<6}{''.join(row)}".rstrip() for label, *row in rows))
    return "\n\n".join(blocks)


def _column(picture: Picture, lane: int) -> tuple[str, str, str]:
    if lane not in picture.places:
        return f"{lane:>3} ", "  . ", "    "
    cell = int(picture.places[lane])
    load, is_bad = picture.cells[cell]
    return f"{lane:>3} ", f"{cell:>3} ", f"{load:>3}{'!' if is_bad else ' '}"


def as_svg(picture: Picture) -> str:
    """It holds only numbers and words of our own."""
    pitch = min(WARP_SIZE * _PITCH / len(picture.cells), _WIDEST_CELL)
    left = (_LEFT + WIDTH - pitch * len(picture.cells)) / 2
    parts = [
        _label(0, _LANES_TOP + 11, "lanes", "start"),
        _label(0, _CELLS_TOP + 11, "banks" if picture.is_shared else "sectors", "start"),
        *(_lane(picture, lane, left, pitch) for lane in range(WARP_SIZE)),
        *(_cell(picture, at, left + at * pitch, pitch) for at in range(len(picture.cells))),
        _label(_LEFT, HEIGHT - 4, _legend(picture), "start"),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="10">{"".join(parts)}</svg>'
    )


def _legend(picture: Picture) -> str:
    if picture.is_shared:
        return "A bank serves its words one at a time." + " Grey lanes have their own pass." * bool(
            picture.others
        )
    return "Blue bytes are used, and red ones wasted." + " Dots are gaps in memory." * bool(picture.gaps)


def _label(x: float, y: float, text: object, anchor: str = "middle", colour: str = _NEUTRAL) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" fill="{colour}">{text}</text>'


def _box(x: float, y: float, width: float, colour: str | None) -> str:
    paint = f'fill="{colour}"' if colour else f'fill="none" stroke="{_NEUTRAL}" stroke-opacity=".6"'
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{_BOX}" {paint}/>'


def _lane(picture: Picture, lane: int, left: float, pitch: float) -> str:
    x = _LEFT + lane * _PITCH
    number = _label(x + _PITCH / 2, _LANES_TOP - 4, lane) if lane % 4 == 0 else ""
    if lane not in picture.places:
        return number + _box(x + 1, _LANES_TOP, _PITCH - 2, _NEUTRAL if lane in picture.others else None)
    place = picture.places[lane]
    colour = _BAD if picture.cells[int(place)].is_bad else _GOOD
    line = f"M{x + _PITCH / 2:g} {_LANES_TOP + _BOX}L{left + place * pitch:.1f} {_CELLS_TOP}"
    box = _box(x + 1, _LANES_TOP, _PITCH - 2, colour if picture.is_shared else _GOOD)
    return f'{number}{box}<path d="{line}" stroke="{colour}" stroke-opacity=".7"/>'


def _cell(picture: Picture, at: int, x: float, pitch: float) -> str:
    (load, is_bad), middle, below = picture.cells[at], x + pitch / 2, _CELLS_TOP + _BOX + 11
    if picture.is_shared:
        box = _box(x + 1, _CELLS_TOP, pitch - 2, _BAD if is_bad else _GOOD if load else None)
        depth = _label(middle, _CELLS_TOP + 11, load, colour="#fff") if is_bad else ""
        return box + depth + (_label(middle, below, at) if at % 4 == 0 else "")
    whole = _box(x + 1, _CELLS_TOP, pitch - 2, _BAD if is_bad else None)
    used = _box(x + 1, _CELLS_TOP, (pitch - 2) * load / SECTOR_BYTES, _GOOD)
    return whole + used + (_label(x, below - 5, "…") if at in picture.gaps else "")
