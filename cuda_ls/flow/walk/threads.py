"""Cooperative groups, CUB's collectives, and `printf` on the device."""

from cuda_ls.cuda import cooperation
from cuda_ls.cuda.archs import WARP_SIZE
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import THREAD_SYMBOLS, Symbol, SymInt, number, operate, thread_size
from cuda_ls.flow.values import Operand, Value, unknown_value
from cuda_ls.flow.walk.core import NOTHING, Walk
from cuda_ls.sema import types
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.types import UNKNOWN, UNSIGNED, Argument, Constant, Type, TypeKind


def _flat(index: str, extent: str) -> tuple[SymInt, SymInt]:
    """A rank over all three axes, and how many there are."""
    x, y, z = (thread_size(index, axis) for axis in "xyz")
    width, height, depth = (thread_size(extent, axis) for axis in "xyz")
    return x + width * (y + height * z), width * height * depth


_THREAD_RANK, _THREADS = _flat("threadIdx", "blockDim")
_BLOCK_RANK, _BLOCKS = _flat("blockIdx", "gridDim")
_BLOCK_SHAPES = {
    "thread_index": "threadIdx",
    "group_index": "blockIdx",
    "group_dim": "blockDim",
    "dim_threads": "blockDim",
}
_GROUP_OF = {"this_thread_block": "thread_block", "this_grid": "grid_group"}


def call_intrinsic(walk: Walk, call: CallSite, given: tuple[Argument, ...]) -> Value | None:
    """Gives its value only for cooperative groups."""
    name, arguments = call.name, call.arguments
    if name == "printf":
        walk.act(ActionKind.PRINTS, name, call.name_site)
    elif name in _GROUP_OF:
        return unknown_value(types.opaque(_GROUP_OF[name]))
    elif name == "tiled_partition":
        return unknown_value(types.opaque("thread_block_tile", given[:1]))
    elif name == "sync" and len(arguments) == 1:
        return call_group(walk, arguments[0].value.type, call)
    elif (
        name in cooperation.GROUP_ALGORITHMS
        and len(arguments) > 1
        and _is_within_warp(arguments[0].value.type)
    ):
        return unknown_value(arguments[1].value.type)
    return None


def _is_within_warp(group: Type) -> bool:
    width = group.arguments[0] if group.name == "thread_block_tile" and group.arguments else None
    return isinstance(width, Constant) and 0 < (width.integer or 0) <= WARP_SIZE


def call_group(walk: Walk, group: Type, call: CallSite) -> Value | None:
    """A method of a cooperative group."""
    name = call.name
    if group.name == "thread_block":
        sizes = {"thread_rank": _THREAD_RANK, "size": _THREADS, "num_threads": _THREADS}
        if name in _BLOCK_SHAPES:
            return Value(library_type("dim3") or UNKNOWN, identity=THREAD_SYMBOLS[_BLOCK_SHAPES[name]])
    elif group.name == "grid_group":
        total = _BLOCKS * _THREADS
        sizes = {"thread_rank": _BLOCK_RANK * _THREADS + _THREAD_RANK, "size": total, "num_threads": total}
    elif group.name == "thread_block_tile" and group.arguments and isinstance(group.arguments[0], Constant):
        width = number(group.arguments[0].integer or 0)
        if name == "sync" and not _is_within_warp(group):
            return None
        sizes = {
            "thread_rank": operate("%", _THREAD_RANK, width),
            "meta_group_rank": operate("/", _THREAD_RANK, width),
            "meta_group_size": operate("/", _THREADS + width - number(1), width),
            "size": width,
            "num_threads": width,
        }
    else:
        return None
    if name in sizes:
        return Value(types.SIZE_T if group.name == "grid_group" else UNSIGNED, sizes[name])
    if group.name == "thread_block_tile":
        shuffled = call.arguments[0].value.type if name.startswith("shfl") and call.arguments else UNKNOWN
        return unknown_value(shuffled)
    return NOTHING if name == "sync" else None


def construct_collective(type: Type, arguments: list[Operand]) -> Value | None:
    """`BlockReduce(storage)`."""
    if type.name not in cooperation.COLLECTIVES or len(arguments) != 1 or not arguments[0].value.place:
        return None
    return Value(type, identity=Symbol())


def call_collective(walk: Walk, owner: Operand, call: CallSite) -> Value | None:
    if owner.value.type.name not in cooperation.COLLECTIVES:
        return None
    for observer in walk.observers:
        observer.on_unseen_call(walk, call)
    for value, _ in call.arguments:
        if value.place and value.type.kind is TypeKind.REAL:
            walk.write_real(value.place, Value(value.type))
        elif value.place:
            walk.state.forget(value.place)
    return unknown_value(UNKNOWN)
