"""Indices that are computed in 32 bits although they can need more."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import cursor_at, roots
from cuda_ls.analysis.extents import launch_binding, launch_extents, symbols
from cuda_ls.analysis.kernels.dependence import BLOCK, DATA, THREAD, UNKNOWN
from cuda_ls.analysis.kernels.device_programs import DeviceProgram, device_programs
from cuda_ls.analysis.memo import for_each
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.simulation.faults import WrappedIndex, site_of
from cuda_ls.analysis.timeline import can_run
from cuda_ls.flow.events import Action, ActionKind, Launch
from cuda_ls.flow.marks import Product
from cuda_ls.flow.regions import Counter, Region
from cuda_ls.flow.symbolic import (
    LENGTH,
    POINTEE,
    SHAPE,
    Atom,
    Operation,
    SizeOf,
    Symbol,
    SymInt,
    is_builtin,
    thread_size,
)
from cuda_ls.sema.types import UNKNOWN as UNKNOWN_TYPE
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site

_LIMITS = {"threadIdx": 1023, "blockDim": 1024}
_GRID_INDEX = thread_size("blockIdx", "x") * thread_size("blockDim", "x") + thread_size("threadIdx", "x")
_LARGE = 2**40
_LONGEST_EXTENT = 2**31 - 1
"""Of a CUDA array or of pitched memory: the largest pitch."""
_HASH_FACTOR = 2**24
"""An odd number this large mixes bits, and is meant to wrap."""


class Overflow(NamedTuple):
    event: Action
    product: Product | None = None
    loop: Region | None = None
    counter: Counter | None = None
    is_plain_index: bool = False
    """It is the thread's index in the grid, and starts a 64-bit variable: nothing needs it to wrap."""


@for_each(device_programs)
def overflows(program: Program, device: DeviceProgram) -> Iterator[Overflow]:
    for event in device.events:
        if (
            isinstance(event, Action)
            and event.kind in (ActionKind.WIDENS, ActionKind.COMPARES)
            and can_run(event)
        ):
            found = _widened(device, event) if event.kind is ActionKind.WIDENS else _compared(device, event)
            if found:
                yield found


def _widened(device: DeviceProgram, event: Action) -> Overflow | None:
    product = event.operands[0].value.meaning
    if not isinstance(product, Product) or not device.summary.function.is_kernel:
        return None
    if any(factor % 2 and factor >= _HASH_FACTOR for factor in product.size.terms.values()):
        return None
    sources = device.dependence.of(product.size)
    counts_blocks = all(each.startswith(("blockIdx", "gridDim")) for each in sources) and len(sources) > 1
    if not sources & BLOCK or sources & {DATA, UNKNOWN} or counts_blocks:
        return None
    has_unseen_constant = any(
        each.is_input and each.root not in device.summary.inputs for each in product.size.symbols
    )
    if has_unseen_constant or _may_be_bounded(device, event, product):
        return None
    launches = _launches(device)
    if all(map(is_builtin, symbols(product.size))):
        if "threadIdx.y" in device.sources or _has_narrow_bound(device, event.operands[0].value.integer):
            return None
        launches = [launch for launch in launches if _may_have_huge_grid(device, launch, product)]
    if not _can_reach(device, launches, product.size, product.is_signed):
        return None
    is_plain_index = any(
        local.initial == event.operands[0].value.integer == _GRID_INDEX
        and local.type.size == 8
        and local.statement
        and local.statement.contains(product.site)
        for local in device.summary.locals
    )
    return Overflow(event, product, is_plain_index=is_plain_index)


def _launches(device: DeviceProgram) -> list[Launch | None]:
    return [*device.launches] or [None]


def _may_have_huge_grid(device: DeviceProgram, launch: Launch | None, product: Product) -> bool:
    """Only if a number says so, or one thread does each element of a 64-bit count."""
    if launch:
        grid = launch_extents(launch, 0)[0]
        if grid and grid.constant:
            return True
        counts = [symbol.type or UNKNOWN_TYPE for symbol in symbols(grid)]
    elif _uses_grid_size(device.summary.function.item) or _uses_grid_size(product.site.item):
        return False
    else:
        counts = [local.type for local in device.summary.locals if local.is_parameter]
    return any(count.is_integer and count.size == 8 for count in counts)


def _uses_grid_size(item: Item) -> bool:
    return any(cursor.identifier == "gridDim" for root in roots(item) for cursor in root.walk())


def _has_narrow_bound(device: DeviceProgram, index: SymInt | None) -> bool:
    """The kernel tests it only against 32-bit arguments, so the grid is no larger than those need."""
    tests = {guard.atom for event in device.events for guard in event.guards if guard.bounded == index}
    bounds = [test.right.atom for test in tests if type(test) is Operation and index]
    return bool(bounds) and all(
        type(each) is Symbol and _is_argument(device, each) and each.type and each.type.size == 4
        for each in bounds
    )


def _may_be_bounded(device: DeviceProgram, event: Action, product: Product) -> bool:
    """By a test against a number, or as a difference."""
    growing = {each for each in symbols(product.size) if device.dependence.of_symbol(each) & BLOCK}
    tests = [each.atom for each in event.guards]
    return any(factor < 0 and term for term, factor in product.size.terms.items()) or any(
        type(test) is Operation
        and test.name == "<"
        and test.right.constant is not None
        and symbols(test.left) & growing
        for test in tests
    )


def _can_reach(device: DeviceProgram, launches: list[Launch | None], size: SymInt, is_signed: bool) -> bool:
    return any(_Bounds(device, launch).of(size) >= (2**31 if is_signed else 2**32) for launch in launches)


def _compared(device: DeviceProgram, event: Action) -> Overflow | None:
    narrow, wide = (each.value for each in event.operands)
    spelled = narrow.type.spelled
    if wide.integer is None or narrow.integer is None or (spelled and _is_chosen_by_caller(spelled)):
        return None
    if not symbols(wide.integer) and (wide.constant or 0) < 2**31:
        return None
    is_signed = narrow.type.kind is TypeKind.SIGNED
    if not all(_is_argument(device, each) for each in symbols(wide.integer)) or not _can_reach(
        device, _launches(device), wide.integer, is_signed
    ):
        return None
    atom = narrow.integer.atom
    if type(atom) is Symbol and atom in device.dependence.counters:
        counter, loop = device.dependence.counters[atom]
        grids = [each and each.constant for launch in device.launches for each in launch_extents(launch, 0)]
        is_over_grid = bool(device.dependence.of(counter.first) & BLOCK) or set(grids) == {1}
        is_shared_out = bool(device.dependence.of(counter.first) & (THREAD | BLOCK))
        if (
            is_shared_out
            and loop.site
            and loop.site.contains(event.site)
            and (is_over_grid or _is_total(device, wide.integer))
        ):
            return Overflow(event, loop=loop, counter=counter)
    product = narrow.meaning
    if not isinstance(product, Product) or "blockIdx.x" not in device.dependence.of(product.size):
        return None
    is_one_axis = "threadIdx.y" in device.sources  # Of an image or a volume, and so short.
    return (
        Overflow(event, product)
        if not is_one_axis and _can_reach(device, _launches(device), product.size, is_signed)
        else None
    )


def _is_argument(device: DeviceProgram, symbol: Symbol) -> bool:
    """Or a field of one, but not loaded from memory."""
    while symbol.parent and symbol.step != POINTEE:
        symbol = symbol.parent
    return symbol in device.summary.inputs


def _is_total(device: DeviceProgram, bound: SymInt) -> bool:
    """A count of all elements. One axis of a tensor is short, however wide its type."""
    given = [_Bounds(device, launch).given(bound) for launch in device.launches]
    return any(
        len(monomial) != 1
        or any(type(atom) is Symbol and atom.step in (f"{SHAPE} numel", LENGTH) for atom in monomial)
        for each in given
        for monomial in each.terms
    )


def is_meant_to_fit(wrapped: WrappedIndex) -> bool:
    """It wraps for a count that was chosen, and the code shows that its callers keep the count small."""
    if wrapped.launch is None or not wrapped.launch.chosen:
        return False
    sizes = {size for _, size in wrapped.launch.arguments}
    is_also_passed_narrow = any(size >= 2**32 and size % 2**32 in sizes for size in sizes)
    product = cursor_at(site_of(wrapped.place.site))
    return is_also_passed_narrow or any(
        _is_chosen_by_caller(outer.child(outer.node.type).site)
        for outer in (product.ancestors() if product else ())
        if isinstance(outer.node, tree.VariableDecl)
    )


def _is_chosen_by_caller(type: Site) -> bool:
    """A template's index type: the caller picks the narrow one where it fits."""
    name = cursor_at(type)
    return name is not None and any(
        parameter.name == name.identifier
        for outer in name.ancestors()
        if isinstance(outer.node, tree.FunctionDecl | tree.Record)
        for parameter in outer.node.template or ()
    )


class _Bounds:
    """The most that sizes can be under one launch."""

    def __init__(self, device: DeviceProgram, launch: Launch | None) -> None:
        self.launch = launch
        self.binding = launch_binding(launch, device.summary) if launch else None
        self.inputs = device.summary.inputs

    def given(self, size: SymInt) -> SymInt:
        return self.binding.size(size) if self.binding else size

    def of(self, size: SymInt) -> int:
        most, atom = self._most(self.given(size)), size.atom
        position = self.inputs.get(atom, -1) if type(atom) is Symbol else -1
        if self.launch and 0 <= position < len(self.launch.given_types):
            # A count that the host kept in 32 bits is no larger, wherever it came from.
            passed = self.launch.given_types[position]
            if passed.is_integer and passed.size == 4:
                return min(most, 2**31 - 1 if passed.kind is TypeKind.SIGNED else 2**32 - 1)
        return most

    def _most(self, size: SymInt) -> int:
        if size.constant is not None:
            return size.constant
        total = 0
        for monomial, factor in size.terms.items():
            for atom in monomial if factor > 0 else ():
                factor *= self._atom(atom)
            total += max(factor, 0)
        # What the host computes in 32 bits cannot be more than those hold.
        return min(total, 2**31 - 1) if self._is_narrow(size) else total

    def _is_narrow(self, size: SymInt) -> bool:
        return self.launch is not None and all(
            not is_builtin(each) and (each.type is None or each.type.size != 8) for each in symbols(size)
        )

    def _atom(self, atom: Atom) -> int:
        if type(atom) is Operation:
            left, right = self._most(atom.left), self._most(atom.right)
            if atom.name == "/":
                return left // (atom.right.constant or 256)
            if atom.name == ">>":
                return left >> (atom.right.constant or 0)
            return {"min": min(left, right), "max": max(left, right), "%": right, "&": min(left, right)}.get(
                atom.name, 1
            )
        if type(atom) is not Symbol:
            return (atom.type.size if type(atom) is SizeOf else None) or 4
        if atom.parent and atom.parent.type and atom.parent.type.name == "cudaExtent":
            return _LONGEST_EXTENT
        if not is_builtin(atom):
            return _LARGE if atom.type and atom.type.size == 8 and atom.type.is_integer else 2**31 - 1
        position, is_block = "xyz".index(str(atom.step)), atom.name in _LIMITS
        size = launch_extents(self.launch, is_block)[position] if self.launch else None
        usual = _LIMITS[atom.name] if is_block else 65_535 if position else 2**31 - 1
        if size is None:
            return usual
        if is_block:
            return size.constant or 256
        # A grid of unknown origin is likely a few blocks for each multiprocessor.
        is_traced = all(each.is_input or (each.type and each.type.size == 8) for each in symbols(size))
        return min(self._most(size), usual if is_traced else 65_535)
