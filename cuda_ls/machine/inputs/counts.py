"""The counts that a grid was rounded up from, which tell its spare threads where no array's end does."""

from cuda_ls.machine.inputs.choices import Choice
from cuda_ls.machine.inputs.terms import Chosen, evaluate, inputs_in, parts
from cuda_ls.machine.values import Value
from cuda_ls.machine.witnesses import Dim3


def rounded_counts(choice: Choice, grid: list[Value], block: Dim3) -> dict[int, int]:
    counts = {axis: _count(choice, extent, block[axis]) for axis, extent in enumerate(grid)}
    return {axis: count for axis, count in counts.items() if count}


def _count(choice: Choice, extent: Value, width: int) -> int | None:
    """The largest part of the extent's term that the grid covers, and that gets a block for each `width`."""
    if not isinstance(extent, Chosen) or not isinstance(extent, int):
        return None
    if any(each.may_be_rounded for each in inputs_in(extent.term)):
        return None
    term, threads, found = extent.term, extent * width, []
    for part in parts(term):
        count = evaluate(part, choice.value)
        if isinstance(count, int) and threads - width <= count <= threads:
            tried = (count + width, threads, threads + 1)
            further, full, beyond = (evaluate(term, choice.value, {part: own}) for own in tried)
            # A grid that always has a thread for index `n` may well be meant to use it.
            found += [count + (full != extent)] if further == beyond == extent + 1 else []
    return max(found) if found and max(found) < threads else None
