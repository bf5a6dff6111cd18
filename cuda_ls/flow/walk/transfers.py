"""Calls in the API table: gives each argument its role, and records what the call does to memory."""

import re

from cuda_ls.cuda.api import NCCL_TYPE_BYTES, Api, Effect, MemorySpace
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind, OptIn, Transfer
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import ONE, PITCH, POINTEE, Buffer, Symbol, SymInt, bytes_of, pointer_into
from cuda_ls.flow.values import Operand, UnseenConstant, Value, unknown_value
from cuda_ls.flow.walk.accesses import hand_over, pointers_in, touch
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.walk.inheritance import typed_by_address
from cuda_ls.flow.walk.memory import dereference, forget_pointee, pointer_at
from cuda_ls.flow.walk.streams import apply_to_streams
from cuda_ls.sema import types
from cuda_ls.sema.types import SIZE_T, UNKNOWN, VOID, Type, TypeKind
from cuda_ls.syntax.items import Site

_VOID_POINTER = types.pointer_to(VOID)
_SHARED_ATTRIBUTE = "cudaFuncAttributeMaxDynamicSharedMemorySize"
_C_FUNCTIONS = frozenset({"malloc", "calloc", "realloc", "free", "memcpy", "memmove", "memset"})
POOL = "cudaMallocFromPoolAsync"
"""The allocator of memory from a given pool, which may be one of host memory."""
_SIZED_EFFECTS = {Effect.ALLOCATES, Effect.COPIES, Effect.SETS, Effect.COUNTS, Effect.COVERS}


def apply_api(walk: Walk, api: Api, call: CallSite) -> Value | None:
    """Gives the call's value, if that is no status."""
    if api.name in _C_FUNCTIONS and len(call.arguments) != len(api.roles):  # An overload of the project's.
        for value, site in call.arguments:
            hand_over(walk, value, AccessMode.ESCAPED, site)
        walk.act(ActionKind.UNSEEN, call.name, call.name_site)
        return None
    roles = dict(zip(api.roles, call.arguments, strict=False))
    if _takes_pool(api, call):
        roles["stream"] = call.arguments[3]
    if api.effect is Effect.SETS_ATTRIBUTE and "value" in roles:
        if roles["attribute"].value.unseen_name == _SHARED_ATTRIBUTE or not isinstance(
            roles["attribute"].value.meaning, UnseenConstant
        ):
            walk.summary.opt_ins.append(
                OptIn(roles["kernel"].value, roles["value"].value.integer, call.site, call.guards)
            )
        return None
    if api.effect not in _SIZED_EFFECTS:
        apply_to_streams(walk, api, call, roles)
        return None
    _unpack(roles)
    count = next((roles[name] for name in ("bytes", "width", "element_size", "count") if name in roles), None)
    if count is None:
        return None
    total = _total(roles)
    transfer = Transfer(
        api.name,
        api.effect,
        call.name_site,
        call.site,
        call.guards,
        [],
        count,
        total,
        value=roles.get("value"),
    )
    transfer.is_row, transfer.is_one_element = "width" in roles, "element_size" in roles
    transfer.pitches = tuple(each for name, each in roles.items() if name.endswith("_pitch"))
    transfer.counts_elements = count is roles.get("count")
    if "datatype" in roles:
        _count_in_datatype(transfer, roles["datatype"].value)
    elif api.name == "calloc" and (first := roles["count"].value.integer) and first.sizeofs:
        transfer.count = roles["count"]  # Its arguments commute.
    elif "element_size" in roles and count.value.integer and count.value.integer.sizeofs:
        for name in ("count", "columns"):
            if name in roles and (size := roles[name].value.integer) and size.sizeofs:
                transfer.count, transfer.counts_elements = roles[name], True
    transfer.region, transfer.has_destination = walk.region, "dst" in roles or "dst_symbol" in roles
    transfer.direction, transfer.stream = roles.get("kind"), roles.get("stream")
    transfer.array = roles["array"].site if "array" in roles else None
    walk.summary.transfers.append(transfer)
    walk.summary.events.append(transfer)
    walk.summary.registers |= api.effect is Effect.COVERS
    if api.effect is Effect.ALLOCATES:
        return _allocate(walk, api, transfer, roles, POOL if _takes_pool(api, call) else api.name)
    transfer.memory = [
        _memory(roles, name) for name in ("dst", "dst_symbol", "src", "src_symbol") if name in roles
    ]
    if named := roles.get("dst_symbol") or roles.get("src_symbol"):
        # The C++ overload takes `&variable` for a symbol of its own, unless it is cast to `const void *`.
        text = named.site.expanded
        is_cast = re.search(r"const\s+void|void\s+const", text) or (
            named.value.type.spelled and named.site.contains(named.value.type.spelled)
        )
        transfer.symbol = named.site if "&" not in text or is_cast else None
    if "dst" in roles and (written := roles["dst"].value.pointer):
        forget_pointee(walk, written)
    if "src" in roles:
        _copy_pointers(walk, transfer, roles["src"])
    _tie(walk, transfer)
    return None


def _takes_pool(api: Api, call: CallSite) -> bool:
    """`cudaMallocAsync` has an overload for that."""
    return api.effect is Effect.ALLOCATES and "stream" in api.roles and len(call.arguments) == 4


def _count_in_datatype(transfer: Transfer, datatype: Value) -> None:
    """A count of `ncclChar` is one of bytes. In a datatype that we do not know, a count tells nothing."""
    unit = NCCL_TYPE_BYTES.get(datatype.unseen_name or "")
    count = transfer.count.value.integer
    if unit == 1:
        transfer.counts_elements = False
    elif unit is None or (count and any(sizeof.type.element.size != unit for sizeof in count.sizeofs)):
        transfer.count = Operand(unknown_value(SIZE_T), transfer.count.site)


def _copy_pointers(walk: Walk, transfer: Transfer, source: Operand) -> None:
    """The pointers within copied memory now stand in the destination too."""
    for pointer in list(pointers_in(walk, source.value))[1:]:
        walk.keep(Value(pointer=pointer))
    destination, element = (
        transfer.memory[0].value.pointer,
        source.value.pointer and source.value.pointer.element,
    )
    is_one = element and element.record and transfer.total and transfer.total.plain == bytes_of(element)
    if is_one and transfer.has_destination and destination and (place := destination.pointee):
        copied = dereference(walk, Value(types.pointer_to(element or UNKNOWN), pointer=source.value.pointer))
        if any(each.pointer for each in (copied.fields or {}).values()):
            walk.state.write(place, copied)


def _unpack(roles: dict[str, Operand]) -> None:
    """Bring the structs of the 3D calls to the roles of the 2D ones."""

    def field(operand: Operand, *path: str, type: Type = UNKNOWN) -> Operand:
        value = operand.value
        for name in path:
            value = value.field(name, type if name == path[-1] else UNKNOWN)
        return Operand(value, operand.site)

    if params := roles.get("params"):
        given = params.value.fields or {}
        arrays = [name for name in ("src", "dst") if _is_set(given.get(f"{name}Array"))]
        # Where an end has both an array and a pointer, one is null, and we cannot tell which.
        has_array = any(not _is_set(given.get(f"{name}Ptr")) for name in arrays)
        roles["element_extent" if has_array else "extent"] = field(params, "extent")
        for role in ("src", "dst"):
            if f"{role}Ptr" in (params.value.fields or {}):
                roles[f"{role}_pitched"] = field(params, f"{role}Ptr")
        if not params.value.fields or not (
            has_array or (not arrays and {"src_pitched", "dst_pitched"} <= roles.keys())
        ):
            del roles["extent"]
    for role in ("src", "dst"):
        if pitched := roles.get(f"{role}_pitched"):
            roles[role] = field(pitched, "ptr", type=_VOID_POINTER)
    if extent := roles.get("extent"):
        roles["width"] = field(extent, "width", type=SIZE_T)
    if extent := roles.get("element_extent"):
        roles["count"] = field(extent, "width", type=SIZE_T)


def _is_set(field: Value | None) -> bool:
    return field is not None and field.constant != 0


def _total(roles: dict[str, Operand]) -> SymInt | None:
    """For rows, the bytes that they need even when packed."""
    if "bytes" in roles:
        names = ["bytes"]
    elif "width" in roles:
        names = [name for name in ("width", "height") if name in roles]
    else:
        names = (
            [name for name in ("count", "columns", "element_size") if name in roles]
            if "element_size" in roles
            else []
        )
    total = ONE if names else None
    for name in names:
        size = roles[name].value.integer
        total = size if total is ONE else total * size if total and size else None
    return total


def _memory(roles: dict[str, Operand], name: str) -> Operand:
    value, site = roles[name]
    if not name.endswith("symbol"):
        return Operand(value, site)
    variable = value.meaning if isinstance(value.meaning, Buffer) else None
    if "&" in site.expanded and value.pointer:
        return Operand(value, site)
    if value.type.kind is not TypeKind.ARRAY:
        value = pointer_at(value, variable) if value.place and variable else unknown_value(UNKNOWN)
    if value.pointer and "offset" in roles:
        offset = roles["offset"].value.integer
        value = Value(value.type, pointer=value.pointer._replace(offset=offset and offset.plain))
    return Operand(value, site)


def _allocate(
    walk: Walk, api: Api, transfer: Transfer, roles: dict[str, Operand], allocator: str
) -> Value | None:
    home = api.home if api.home and not walk.on_device else MemorySpace.UNKNOWN
    buffer = Buffer(None if transfer.is_row else transfer.total, home, transfer.site, allocator=allocator)
    address = roles.get("out")
    fresh = Operand(
        Value(_VOID_POINTER, pointer=pointer_into(buffer)), address.site if address else transfer.site
    )
    if address:
        fresh, transfer.value = typed_by_address(fresh, address.value), address
    transfer.memory = [fresh] if address or api.family is None else []
    _tie(walk, transfer)
    for name in ("out", "pitch", "pitched"):
        if name in roles and (pointer := roles[name].value.pointer) and (place := pointer.pointee):
            if name == "out" and place.root.step == POINTEE:
                touch(walk, place, AccessMode.WRITE, roles[name].site)
            walk.write(place, fresh.value if name == "out" else unknown_value(UNKNOWN))
            if name == "pitch":
                walk.write(place, Value(SIZE_T, SymInt({(Symbol(PITCH),): 1})))
    return fresh.value if api.family is None and not address else None


def _tie(walk: Walk, transfer: Transfer) -> None:
    elements = [
        each.value.pointer.element
        for each in transfer.memory
        if each.value.pointer and each.value.pointer.element
    ]
    for other in elements[1:]:
        walk.tie(elements[0], other)
    if (
        transfer.effect is Effect.COUNTS and elements
    ):  # Such a library function has its precision in its name.
        walk.tie(elements[0], None)


def allocate_elements(
    walk: Walk, name: str, element: Type, count: Operand, site: Site, home: MemorySpace
) -> Value:
    """`new T[n]`, and the containers."""
    size = count.value.integer
    buffer = Buffer(size.plain * bytes_of(element) if size else None, home, site, allocator=f"{name}[]")
    fresh = Value(types.pointer_to(element), pointer=pointer_into(buffer)._replace(element=element))
    name_site = site._replace(end=site.start + len(name)) if name == "new" else site
    memory = [Operand(fresh, site)]
    walk.summary.transfers.append(
        Transfer(
            name,
            Effect.ALLOCATES,
            name_site,
            site,
            walk.state.guards,
            memory,
            count,
            buffer.bytes,
            counts_elements=True,
        )
    )
    return fresh
