"""The wording that the rules about the machine's witnesses share."""

from collections.abc import Iterator

from cuda_ls.analysis import Site
from cuda_ls.analysis.simulation import faults
from cuda_ls.analysis.simulation.faults import AccessKind, Touch, Witness, site_of
from cuda_ls.analysis.simulation.kernel_runs import geometry, sizes
from cuda_ls.lint.finding import Finding, Fix, Fixes, Related, offer
from cuda_ls.lint.rewrite import wrap
from cuda_ls.rules.kernels.claims import causes_of
from cuda_ls.text.edits import Edit

_OTHER_WAY = {"<=": "<", ">": ">=", ">=": ">", "<": "<="}
_MAX_OTHERS = 6
_VERBS = {AccessKind.READ: "reads", AccessKind.WRITE: "writes"}


def finding(
    witness: Witness, message: str, *related: Related, fixes: Fixes = tuple, at: Site | None = None
) -> Finding:
    """On the access, unless `at` says otherwise. It leads to the calls and the launch."""
    calls = [Related(site.span, "called from here") for site in reversed(witness.place.calls)]
    record = witness.launch
    if record and record.place.site:
        calls.append(Related(record.place.site.span, f"launched here, with {geometry(record)}"))
    span = (at or site_of(witness.place.site)).span
    return Finding(span, message, (*related, *calls), fixes, causes=tuple(causes_of(witness)))


def at_launch(witness: Witness, message: str, note: str, *related: Related, fixes: Fixes = tuple) -> Finding:
    """On the kernel's name in its launch, with a note at the access. With no launch, on the access."""
    launch = witness.launch.place if witness.launch else None
    if launch is None or launch.site is None:
        return finding(witness, message, *related, fixes=fixes)
    notes = [*related, Related(site_of(witness.place.site).span, note)]
    notes += [Related(site.span, "with the arguments of this call") for site in reversed(launch.calls)]
    return Finding(
        faults.callee_name(launch.site).span, message, tuple(notes), fixes, causes=tuple(causes_of(witness))
    )


def who(thread: faults.Thread | None, witness: Witness, with_block: bool = True) -> str:
    """`thread (0, 6) of block (0, 4)`"""
    record = witness.launch
    if thread is None or record is None:
        return "the host"
    text = f"thread {_coordinates(thread.within_block, record.block)}"
    is_alone = (
        record.grid == (1, 1, 1) or (record.is_explored and not _spans_blocks(witness)) or not with_block
    )
    return text if is_alone else f"{text} of block {_coordinates(thread.block, record.grid)}"


def _spans_blocks(witness: Witness) -> bool:
    return isinstance(witness, faults.Race) and witness.scope is faults.Scope.GRID


def _coordinates(index: tuple[int, int, int], extents: tuple[int, int, int]) -> str:
    axes = max((axis + 1 for axis in range(3) if extents[axis] > 1), default=1)
    return str(index[0]) if axes == 1 else f"({', '.join(map(str, index[:axes]))})"


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def verb(touch: Touch) -> str:
    return _VERBS.get(touch.kind, "updates")


def element(touch: Touch) -> str:
    """`C[3150]`, counted in what the access moves."""
    storage = touch.storage
    if storage is None or (storage.size == touch.size and touch.offset == 0 and storage.name):
        return f"`{touch.name}`"
    if not touch.name:
        return f"byte {touch.offset:,} of an array"
    if touch.offset % touch.size:
        return f"byte {touch.offset:,} of `{touch.name}`"
    if not touch.is_from_start:
        return f"element {touch.offset // touch.size:,} of the array that `{touch.name}` points into"
    return f"`{touch.name}[{touch.offset // touch.size}]`"


def given(witness: Witness) -> str:
    """` (M = 70, N = 45)`"""
    record = witness.launch
    parts = [sizes(record, witness.chosen)]
    if record and record.is_block_assumed:
        parts.append("for any plausible block")
    text = "; ".join(filter(None, parts))
    return f" ({text})" if text else ""


def allocated(touch: Touch) -> tuple[Related, ...]:
    storage = touch.storage
    if storage is None or storage.place.site is None:
        return ()
    note = "declared here" if storage.name else f"{storage.size or 0:,} bytes are allocated here"
    callers = [Related(site.span, "allocated through this call") for site in storage.place.calls[-1:]]
    return Related(storage.place.site.span, note), *(() if storage.name else callers)


def started_from_zero(read: faults.UnwrittenRead) -> Iterator[Fix | None]:
    if read.variable and read.variable.site:
        yield offer(f"Start `{read.variable.name}` from 0", wrap(site_of(read.variable.site), "", " = 0"))


def missing_values(gap: faults.Uncovered) -> str:
    assert gap.launch
    first, last = gap.guard.left, gap.last_missing
    values = f"= {first:,}" if first == last else f"from {first:,} to {last:,}"
    return (
        f"With {geometry(gap.launch)}, no thread has `{gap.index_text}` {values}, though "
        f"`{site_of(gap.place.site).text}` allows it{given(gap)}"
    )


def overrun(witness: faults.OutOfBounds, advice: str) -> Finding:
    """The advice gives way to better, where a guard is off by one."""
    touch, guard = witness.touch, witness.guard
    related = allocated(touch)
    cause, fix = f". {advice}", None
    if guard and guard.node.site:
        cause = f": `{guard.node.site.text}` lets {guard.left:,} through."
        if edit := stricter(site_of(guard.node.site)):
            cause, fix = f"{cause} Use `{edit.text}`.", offer(f"Use `{edit.text}`", [edit])
        related = (Related(guard.node.site.span, "this lets one value too many through"), *related)
    message = sentence(_overrun_text(witness)) + given(witness) + cause
    return finding(witness, message, *related, fixes=lambda: [fix])


def _overrun_text(witness: faults.OutOfBounds) -> str:
    touch = witness.touch
    subject, size = f"{who(touch.thread, witness)} {verb(touch)}", (touch.storage and touch.storage.size) or 0
    if witness.dimension:
        index, length = witness.dimension
        return (
            f"{subject} `{site_of(touch.place.site).text}` with index {index:,} in a dimension of {length:,}"
        )
    if touch.is_copy:
        subject = subject if touch.thread else f"this {verb(touch)}"
        return f"{subject} bytes {touch.offset:,} to {touch.offset + touch.size - 1:,} of {size:,}"
    if touch.offset < 0:
        return f"{subject} {element(touch)}, before the start"
    number, unit = (size, "byte") if size % touch.size else (size // touch.size, "element")
    count = f"{number:,} {unit}{'' if number == 1 else 's'}"
    return f"{subject} {element(touch)}, {'just ' * (touch.offset == size)}past the end of its {count}"


def stricter(comparison: Site) -> Edit | None:
    """Makes a comparison go the other way where its two sides are equal."""
    operator = faults.operator_span(comparison)
    return Edit(operator[0], _OTHER_WAY[operator[1]]) if operator and operator[1] in _OTHER_WAY else None


def rivals(race: faults.Race) -> tuple[str, str]:
    """The threads of the first access and of the second."""
    return who(race.first.thread, race, _spans_blocks(race)), who(
        race.second.thread, race, _spans_blocks(race)
    )


def other_accesses(race: faults.Race) -> list[Related]:
    first = race.first
    related = [
        Related(place.site.span, "this read races too") for place in race.others[:_MAX_OTHERS] if place.site
    ]
    if first.place.site is not None and first.place.site != race.second.place.site:
        related.insert(0, Related(first.place.site.span, f"{rivals(race)[0]} {verb(first)} it here"))
    return related
