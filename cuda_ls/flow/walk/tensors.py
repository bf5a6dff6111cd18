"""PyTorch: tensors and their memory, device guards, and the current stream."""

from cuda_ls.cuda import host_library
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import SHAPE, Buffer, BufferKind, Place, Pointer, Symbol, SymInt, of, pointer_into
from cuda_ls.flow.values import Operand, Value, integer, unknown_value
from cuda_ls.flow.walk.accesses import hand_over
from cuda_ls.flow.walk.core import Walk
from cuda_ls.sema import types
from cuda_ls.sema.types import BUILTIN, UNKNOWN, VOID, Argument, Type
from cuda_ls.syntax import tree

TENSOR = types.opaque("Tensor")
SIZES = types.opaque("the sizes of a tensor")
_DENSE = "whether it is contiguous"
_STREAM = types.opaque("CUDAStream")


def call_torch(walk: Walk, call: CallSite, name: tree.Name) -> Value | None:
    """A free function. None for one that is not known here."""
    if call.name in host_library.ASKS_CURRENT_DEVICE:
        walk.act(
            ActionKind.ASKS_DEVICE if not call.arguments else ActionKind.ASKS_STREAM, call.name, call.site
        )
        return unknown_value(_STREAM if call.name.endswith("Stream") else UNKNOWN)
    if host_library.DEVICE_GUARD.fullmatch(call.name):
        walk.act(
            ActionKind.UNNAMED_GUARD if _is_whole_statement(walk, call) else ActionKind.GUARDS_DEVICE,
            call.name,
            call.site,
        )
        return unknown_value(UNKNOWN)
    if host_library.SETS_DEVICE.fullmatch(call.name):
        walk.act(ActionKind.SETS_DEVICE, call.name, call.site)
    if name.scope and name.scope.name in ("at", "torch") and call.name in host_library.NEW_TENSORS:
        return _new_tensor(walk, call)
    return None


def _is_whole_statement(walk: Walk, call: CallSite) -> bool:
    statement = walk.statement
    return (
        isinstance(statement, tree.Expression)
        and (statement.value.start, statement.value.end) == call.site[1:]
    )


def _new_tensor(walk: Walk, call: CallSite) -> Value:
    data = Value(
        types.pointer_to(VOID),
        pointer=pointer_into(Buffer(None, MemorySpace.UNKNOWN, call.site, BufferKind.TENSOR)),
    )
    return Value(TENSOR, identity=Symbol(), fields={"data": data})


def extent(tensor: Value, axis: SymInt | str | None) -> Value:
    """A tensor's size along an axis. It is the same symbol each time it is asked for."""
    key = axis.constant if isinstance(axis, SymInt) else axis
    symbol = (tensor.identity if tensor.identity and key is not None else Symbol()).child(f"{SHAPE} {key}")
    symbol.type = BUILTIN["long"]
    return Value(symbol.type, of(symbol))


def call_tensor(walk: Walk, owner: Operand, call: CallSite, given: tuple[Argument, ...]) -> Value | None:
    tensor, name = owner.value, call.name
    if tensor.type.name == "CUDAStream" and name == "stream":
        return unknown_value(types.opaque("cudaStream_t"), tensor.identity)
    is_tensor = tensor.type.name == "Tensor" or (name == "contiguous" and tensor.type is UNKNOWN)
    if not is_tensor or tensor.type.record:
        return None
    if name in host_library.DATA_POINTERS:
        element = given[0] if given and isinstance(given[0], Type) else None
        pointer = tensor.field("data", types.pointer_to(VOID)).pointer or Pointer(Place(Symbol()))
        return Value(types.pointer_to(element or VOID), pointer=pointer._replace(element=element))
    if name == "size" and call.arguments:
        return extent(tensor, call.arguments[0].value.integer)
    if name == "numel":
        return extent(tensor, name)
    if name == "sizes":
        return Value(SIZES, identity=tensor.identity)
    if name in host_library.NEW_TENSORS:
        return _new_tensor(walk, call)
    if name in ("resize_", "resize_as_", "is_contiguous") and tensor.place:
        # Resizing makes a tensor contiguous, and code that asks about that goes on only if it is.
        walk.state.write(tensor.place.then(_DENSE), integer(1))
    if name in ("resize_", "resize_as_"):
        hand_over(walk, tensor, AccessMode.ESCAPED, owner.site)
        return tensor
    if name in host_library.TENSOR_COPIES:
        return _copy(walk, owner, call)
    return unknown_value(UNKNOWN) if host_library.TENSOR_QUERIES.fullmatch(name) else None


def _copy(walk: Walk, owner: Operand, call: CallSite) -> Value:
    if _is_whole_statement(walk, call) and call.name == "contiguous":
        walk.act(ActionKind.DROPS_COPY, call.name, call.site, [owner])
    data = owner.value.field("data", types.pointer_to(VOID))
    storage = data.pointer.target.root.storage if data.pointer else None
    is_dense = storage or owner.value.field(_DENSE, UNKNOWN).constant
    if call.name == "contiguous" and owner.value.place and is_dense:
        return Value(TENSOR, identity=owner.value.identity, fields={"data": data})  # It is dense already.
    copy = Value(
        data.type, pointer=pointer_into(Buffer(None, MemorySpace.UNKNOWN, call.site, BufferKind.TEMPORARY))
    )
    return Value(TENSOR, identity=owner.value.identity, fields={"data": copy})


def note_kept(walk: Walk, value: Value, source: Operand) -> None:
    """A variable or the caller takes a value. If that points into a temporary tensor, it outlives it."""
    storage = value.pointer.target.root.storage if value.pointer else None
    if storage and storage.kind is BufferKind.TEMPORARY and source.site.contains(storage.site):
        walk.act(ActionKind.KEEPS_TEMPORARY, "", storage.site)
