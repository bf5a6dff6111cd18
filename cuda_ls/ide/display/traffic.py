"""What a run counted, in words."""

import math

from cuda_ls.analysis.simulation.counts import Branch, Counted, Index, Traffic
from cuda_ls.analysis.simulation.kernel_runs import shape
from cuda_ls.ide.display.spelling import byte_count, counted

_VERBS = {"read": "read", "write": "write", "atomic": "atomic update"}
_PREFIXES = ("", "k", "M", "G", "T", "P")
_FIRST_LANES = 8


def _number(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _several(value: float, noun: str) -> str:
    return f"{_number(value)} {noun}{'s' * (_number(value) != '1')}"


def _ways(traffic: Traffic) -> str:
    ways = math.ceil(traffic.worst)
    return f"{'up to ' * (_number(traffic.excess) != str(ways))}{ways}-way"


def waste_label(traffic: Traffic, counts: Counted) -> str:
    """`8x sectors`, or `32-way`"""
    text = _ways(traffic) if traffic.is_shared else f"{traffic.excess:.0f}x sectors"
    return text + f" (block of {shape(counts.block)} assumed)" * counts.is_block_assumed


def heading(accesses: list[Traffic]) -> str:
    """`Global read and write`"""
    verbs = " and ".join(dict.fromkeys(_VERBS[each.verb] for each in accesses))
    return f"{'Shared' if accesses[0].is_shared else 'Global'} {verbs}"


def cost(traffic: Traffic) -> str:
    each, least = traffic.cost / traffic.requests, traffic.least / traffic.requests
    unit = "wavefront" if traffic.is_shared else "sector"
    text = f"{_several(each, unit)} per request, "
    if _number(each) == _number(least):
        text += "the least possible."
    elif traffic.is_shared:
        text += f"where {_number(least)} would do: the bank conflict is {_ways(traffic)}."
    else:
        text += f"where {_number(least)} would do: {1 - 1 / traffic.excess:.0%} of them could be saved."
    if traffic.merged and traffic.excess > 1:
        times = f"{_number(traffic.merged.excess)} times ".removeprefix("1 times ")
        text += (
            f" The compiler may merge it with its neighbours into {traffic.merged.width}-byte accesses, "
            f"which take {times}the least."
        )
    if traffic.verb == "atomic":
        text += " Lanes that update one address also take turns, which is not counted."
    return text


def volume(traffic: Traffic, counts: Counted) -> str:
    lanes = traffic.bytes / traffic.width / traffic.requests
    text = (
        f"{_qualified(counted(round(traffic.requests), 'request'), counts)}, "
        f"of {_several(lanes, 'lane')} x {counted(traffic.width, 'byte')}"
    )
    condition = "" if traffic.is_certain else ", if every thread that may take this branch on data does"
    return f"{text[0].upper()}{text[1:]}{condition}."


def _qualified(total: str, counts: Counted) -> str:
    before = "at least " if counts.profile.is_partial else "about " * counts.profile.is_scaled
    return f"{before}{total}{' a block' * (counts.grid is None)}"


def index_range(index: Index) -> str:
    lanes = [(lane, value) for lane, value in enumerate(index.first) if value is not None][:_FIRST_LANES]
    where = "over the launch" if index.is_complete else "in the blocks and rounds that were sampled"
    values = [f"{value}" for _, value in lanes]
    first, last = lanes[0][0], lanes[-1][0]
    if len(lanes) == 1:
        start = f"lane {first} has {values[0]}"
    elif last - first + 1 == len(lanes):
        start = f"lanes {first} to {last} have {', '.join(values)}"
    else:
        start = f"lanes {', '.join(str(lane) for lane, _ in lanes)} have {', '.join(values)}"
    return f"runs from {index.low:,} to {index.high:,} {where}. In the first warp to get here, {start}."


def active_lanes(branch: Branch) -> str:
    share, *others = branch.shares
    if share is None:
        text = "no thread that ran takes it."
    else:
        deed = "run a round" if branch.is_loop else "take it"
        text = f"{share:.0%} of the lanes are active in the warps that {deed}."
    return text + "".join(f" In the other arm, {other:.0%}." for other in others if other is not None)


def global_bytes(counts: Counted, *verbs: str) -> int:
    accesses = (each for each in counts.profile.traffic if each.is_certain and not each.is_shared)
    return round(sum(each.bytes for each in accesses if each.verb in verbs))


def _operations(count: float) -> str:
    power = min((len(str(round(count))) - 1) // 3, len(_PREFIXES) - 1)
    return f"{_number(count / 1000**power)} {_PREFIXES[power]}FLOP"


def work(counts: Counted) -> str:
    """`about 8 MiB read, 4 MiB written, 2.1 GFLOP`. It is empty if nothing was counted."""
    read, written = global_bytes(counts, "read"), global_bytes(counts, "write", "atomic")
    operations = counts.profile.operations
    parts = [
        f"{byte_count(read)} read" if read else "",
        f"{byte_count(written)} written" if written else "",
        _operations(operations) if operations else "",
    ]
    text = ", ".join(filter(None, parts))
    return text and _qualified(text, counts)


def method(counts: Counted) -> str:
    parts = [
        f"Counted with {counts.basis}. The bytes are those that the threads ask of global memory, before any "
        "cache. The operations are floating-point additions, subtractions, multiplications and divisions, "
        "outside branches on data."
    ]
    if counts.profile.is_scaled:
        parts.append("Both are scaled up from the blocks and rounds that ran.")
    if counts.profile.is_partial:
        parts.append("Left out is what depends on data, lies in a library, or was not reached.")
    return " ".join(parts)
