"""Calls in the API table: gives each argument its role, and records what the call does to memory."""

from cuda_ls.cuda.api import NCCL_TYPE_BYTES, SYMBOL_ROLES, Api, ApiRole, Effect, MemorySpace
from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind, OptIn, Transfer
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import PITCH, POINTEE, Buffer, Symbol, SymInt, bytes_of, pointer_into
from cuda_ls.flow.values import Operand, Value, unknown_value
from cuda_ls.flow.walk.accesses import hand_over, pointers_in, touch
from cuda_ls.flow.walk.core import Walk
from cuda_ls.flow.walk.inheritance import typed_by_address
from cuda_ls.flow.walk.memory import dereference, forget_pointee, pointer_at
from cuda_ls.flow.walk.streams import apply_to_streams
from cuda_ls.flow.walk.trees import takes_address
from cuda_ls.sema import types
from cuda_ls.sema.types import SIZE_T, UNKNOWN, VOID, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_VOID_POINTER = types.pointer_to(VOID)
_SHARED_ATTRIBUTE = "cudaFuncAttributeMaxDynamicSharedMemorySize"
_C_FUNCTIONS = frozenset({"malloc", "calloc", "realloc", "free", "memcpy", "memmove", "memset"})
POOL = "cudaMallocFromPoolAsync"
"""The allocator of memory from a given pool, which may be one of host memory."""
_SIZE_ROLES = (ApiRole.BYTES, ApiRole.WIDTH, ApiRole.ELEMENT_SIZE, ApiRole.COUNT)
_SIZED_EFFECTS = {Effect.ALLOCATES, Effect.COPIES, Effect.SETS, Effect.COUNTS, Effect.COVERS}


def apply_api(walk: Walk, api: Api, call: CallSite, node: tree.Call) -> Value | None:
    """Gives the call's value, if that is no status."""
    if api.name in _C_FUNCTIONS and len(call.arguments) != len(api.roles):  # The project overloads it.
        for value, site in call.arguments:
            hand_over(walk, value, AccessMode.ESCAPED, site)
        walk.act(ActionKind.UNSEEN, call.name, call.name_site)
        return None
    roles = dict(zip(api.roles, call.arguments, strict=False))
    if _takes_pool(api, call):
        roles[ApiRole.STREAM] = call.arguments[3]
    _unpack(roles)
    if api.effect is Effect.SETS_ATTRIBUTE and ApiRole.VALUE in roles:
        _set_attribute(walk, call, roles)
    elif api.effect not in _SIZED_EFFECTS:
        apply_to_streams(walk, api, call, roles)
    elif transfer := _record_transfer(walk, api, call, roles):
        if api.effect is Effect.ALLOCATES:
            return _allocate(walk, api, transfer, roles, POOL if _takes_pool(api, call) else api.name)
        _add_memory(walk, transfer, roles, dict(zip(api.roles, node.arguments, strict=False)))
    return None


def _set_attribute(walk: Walk, call: CallSite, roles: dict[ApiRole, Operand]) -> None:
    """An attribute that we cannot name may be the one for shared memory."""
    if roles[ApiRole.ATTRIBUTE].value.unseen_name in (_SHARED_ATTRIBUTE, None):
        kernel, size = roles[ApiRole.KERNEL].value, roles[ApiRole.VALUE].value.integer
        walk.summary.opt_ins.append(OptIn(kernel, size, call.site, call.guards))


def _record_transfer(walk: Walk, api: Api, call: CallSite, roles: dict[ApiRole, Operand]) -> Transfer | None:
    """The transfer gets its size here, and its memory later. None if the call gives no size."""
    count = next((roles[role] for role in _SIZE_ROLES if role in roles), None)
    if count is None:
        return None
    transfer = Transfer(
        api.name,
        api.effect,
        call.name_site,
        call.site,
        call.guards,
        [],
        count,
        _total(roles),
        counts_elements=count is roles.get(ApiRole.COUNT),
        is_row=ApiRole.WIDTH in roles,
        pitches=tuple(roles[role] for role in (ApiRole.DST_PITCH, ApiRole.SRC_PITCH) if role in roles),
        is_one_element=ApiRole.ELEMENT_SIZE in roles,
        value=roles.get(ApiRole.VALUE),
        region=walk.region,
        has_destination=ApiRole.DST in roles or ApiRole.DST_SYMBOL in roles,
        direction=roles.get(ApiRole.KIND),
        stream=roles.get(ApiRole.STREAM),
        array=roles[ApiRole.ARRAY].site if ApiRole.ARRAY in roles else None,
    )
    _choose_count(transfer, roles)
    walk.summary.transfers.append(transfer)
    walk.summary.events.append(transfer)
    walk.summary.registers |= api.effect is Effect.COVERS
    return transfer


def _choose_count(transfer: Transfer, roles: dict[ApiRole, Operand]) -> None:
    """Where the size is a product of arguments, pick the one in which a `sizeof` matters."""

    def has_sizeof(role: ApiRole) -> bool:
        size = roles[role].value.integer if role in roles else None
        return bool(size and size.sizeofs)

    if ApiRole.DATATYPE in roles:
        _count_in_datatype(transfer, roles[ApiRole.DATATYPE].value)
    elif transfer.name == "calloc" and has_sizeof(ApiRole.COUNT):
        transfer.count = roles[ApiRole.COUNT]  # Its two arguments may come in either order.
    elif has_sizeof(ApiRole.ELEMENT_SIZE):
        for role in filter(has_sizeof, (ApiRole.COUNT, ApiRole.COLUMNS)):
            transfer.count, transfer.counts_elements = roles[role], True


def _add_memory(
    walk: Walk, transfer: Transfer, roles: dict[ApiRole, Operand], nodes: dict[ApiRole, tree.Node]
) -> None:
    """Give a copy or a fill its operands, and carry out what it does to them."""
    for role in (ApiRole.DST, ApiRole.DST_SYMBOL, ApiRole.SRC, ApiRole.SRC_SYMBOL):
        if role in roles and role in SYMBOL_ROLES:
            _add_symbol(transfer, roles[role], nodes[role], roles.get(ApiRole.OFFSET))
        elif role in roles:
            transfer.memory.append(roles[role])
    if ApiRole.DST in roles and (written := roles[ApiRole.DST].value.pointer):
        forget_pointee(walk, written)
    if ApiRole.SRC in roles:
        _copy_pointers(walk, transfer, roles[ApiRole.SRC])
    _tie(walk, transfer)


def _takes_pool(api: Api, call: CallSite) -> bool:
    """`cudaMallocAsync` has an overload for that."""
    return api.effect is Effect.ALLOCATES and ApiRole.STREAM in api.roles and len(call.arguments) == 4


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
        if any(field.pointer for field in (copied.fields or {}).values()):
            walk.state.write(place, copied)


def _unpack(roles: dict[ApiRole, Operand]) -> None:
    """Add the fields of the 3D calls' structs, under the roles that the 2D calls have for them."""
    if params := roles.get(ApiRole.PARAMS):
        _unpack_params(params, roles)
    for role, struct in ((ApiRole.SRC, ApiRole.SRC_PITCHED), (ApiRole.DST, ApiRole.DST_PITCHED)):
        if struct in roles:
            roles[role] = _field(roles[struct], "ptr", _VOID_POINTER)
    for role, struct in ((ApiRole.WIDTH, ApiRole.EXTENT), (ApiRole.COUNT, ApiRole.ELEMENT_EXTENT)):
        if struct in roles:
            roles[role] = _field(roles[struct], "width", SIZE_T)


def _unpack_params(params: Operand, roles: dict[ApiRole, Operand]) -> None:
    given = params.value.fields or {}
    for role, name in ((ApiRole.SRC_PITCHED, "srcPtr"), (ApiRole.DST_PITCHED, "dstPtr")):
        if name in given:
            roles[role] = _field(params, name)
    arrays = [end for end in ("src", "dst") if _is_set(given.get(f"{end}Array"))]
    # Where an end has both an array and a pointer, one is null, and we cannot tell which.
    if any(not _is_set(given.get(f"{end}Ptr")) for end in arrays):
        roles[ApiRole.ELEMENT_EXTENT] = _field(params, "extent")
    elif not arrays and "srcPtr" in given and "dstPtr" in given:
        roles[ApiRole.EXTENT] = _field(params, "extent")


def _field(struct: Operand, name: str, type: Type = UNKNOWN) -> Operand:
    return Operand(struct.value.field(name, type), struct.site)


def _is_set(field: Value | None) -> bool:
    return field is not None and field.constant != 0


def _total(roles: dict[ApiRole, Operand]) -> SymInt | None:
    """The size in bytes. For rows, it is what they need even when they are packed."""
    if ApiRole.BYTES in roles:
        return roles[ApiRole.BYTES].value.integer
    if ApiRole.WIDTH in roles:
        factors = [ApiRole.WIDTH, ApiRole.HEIGHT]
    elif ApiRole.ELEMENT_SIZE in roles:
        factors = [ApiRole.COUNT, ApiRole.COLUMNS, ApiRole.ELEMENT_SIZE]
    else:
        return None
    total, *sizes = [roles[role].value.integer for role in factors if role in roles]
    for size in sizes:
        total = total * size if total and size else None
    return total


def _add_symbol(transfer: Transfer, symbol: Operand, node: tree.Node, offset: Operand | None) -> None:
    value, site = symbol
    is_address = takes_address(node)
    # The C++ overload takes `&variable` for a symbol of its own, unless it is cast to `const void *`.
    pointee = value.type.inner
    is_cast = value.type.is_unseen or (
        pointee is not None and pointee.kind is TypeKind.VOID and pointee.is_const
    )
    transfer.symbol = site if is_cast or not is_address else None
    if is_address and value.pointer:
        transfer.memory.append(symbol)
        return
    variable = value.meaning if isinstance(value.meaning, Buffer) else None
    if value.type.kind is not TypeKind.ARRAY:
        value = pointer_at(value, variable) if value.place and variable else unknown_value(UNKNOWN)
    if value.pointer and offset:
        skipped = offset.value.integer
        value = Value(value.type, pointer=value.pointer._replace(offset=skipped and skipped.plain))
    transfer.memory.append(Operand(value, site))


def _allocate(
    walk: Walk, api: Api, transfer: Transfer, roles: dict[ApiRole, Operand], allocator: str
) -> Value | None:
    home = api.home if api.home and not walk.on_device else MemorySpace.UNKNOWN
    buffer = Buffer(None if transfer.is_row else transfer.total, home, transfer.site, allocator=allocator)
    address = roles.get(ApiRole.OUT)
    fresh = Operand(
        Value(_VOID_POINTER, pointer=pointer_into(buffer)), address.site if address else transfer.site
    )
    if address:
        fresh, transfer.value = typed_by_address(fresh, address.value), address
    transfer.memory = [fresh] if address or api.family is None else []
    _tie(walk, transfer)
    for role in (ApiRole.OUT, ApiRole.PITCH, ApiRole.PITCHED):
        if role in roles and (pointer := roles[role].value.pointer) and (place := pointer.pointee):
            if role is ApiRole.OUT and place.root.step == POINTEE:
                touch(walk, place, AccessMode.WRITE, roles[role].site)
            walk.write(place, fresh.value if role is ApiRole.OUT else unknown_value(UNKNOWN))
            if role is ApiRole.PITCH:
                walk.write(place, Value(SIZE_T, SymInt({(Symbol(PITCH),): 1})))
    return fresh.value if api.family is None and not address else None


def _tie(walk: Walk, transfer: Transfer) -> None:
    pointers = [operand.value.pointer for operand in transfer.memory]
    elements = [pointer.element for pointer in pointers if pointer and pointer.element]
    for other in elements[1:]:
        walk.tie(elements[0], other)
    # A function such as `cublasDaxpy` has its precision in its name.
    if transfer.effect is Effect.COUNTS and elements:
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
