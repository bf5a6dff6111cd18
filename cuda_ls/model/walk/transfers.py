"""Calls in the API table: gives each argument its role, and records what the call does to memory."""

from cuda_ls.cuda.api import Api
from cuda_ls.model import types
from cuda_ls.model.effects import Call, Operand, OptIn, Transfer
from cuda_ls.model.sizes import ONE, PITCH, POINTEE, ZERO, Size, Symbol
from cuda_ls.model.types import SIZE_T, UNKNOWN, VOID, Type
from cuda_ls.model.values import Buffer, Place, Pointer, Value, unknown_value
from cuda_ls.model.walk.binding import typed_by_address
from cuda_ls.model.walk.core import Walk
from cuda_ls.model.walk.memory import forget_pointee, pointer_at
from cuda_ls.syntax.items import Site

_VOID_POINTER = types.pointer_to(VOID)
_SHARED_ATTRIBUTE = "cudaFuncAttributeMaxDynamicSharedMemorySize"
_SIZED_EFFECTS = {"allocates", "copies", "sets", "counts", "covers"}


def apply_api(walk: Walk, api: Api, call: Call) -> Value | None:
    """Gives the call's value, if that is no status."""
    roles = dict(zip(api.roles, call.arguments, strict=False))
    if api.effect == "sets_attribute" and "value" in roles:
        if roles["attribute"].value.meaning == _SHARED_ATTRIBUTE or not isinstance(
            roles["attribute"].value.meaning, str
        ):
            walk.summary.opt_ins.append(
                OptIn(roles["kernel"].value, roles["value"].value.size, call.site, call.guards)
            )
        return None
    if api.effect not in _SIZED_EFFECTS:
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
    transfer.pitches = tuple(
        size for name, each in roles.items() if name.endswith("_pitch") and (size := each.value.size)
    )
    transfer.counts_elements = count is roles.get("count")
    if api.name == "calloc" and (first := roles["count"].value.size) and first.sizeofs:
        transfer.count = roles["count"]  # Its arguments commute.
    elif "element_size" in roles and count.value.size and count.value.size.sizeofs:
        for name in ("count", "columns"):
            if name in roles and (size := roles[name].value.size) and size.sizeofs:
                transfer.count, transfer.counts_elements = roles[name], True
    walk.summary.transfers.append(transfer)
    if api.effect == "allocates":
        return _allocate(walk, api, transfer, roles)
    transfer.memory = [
        _memory(roles, name) for name in ("dst", "dst_symbol", "src", "src_symbol") if name in roles
    ]
    if "dst" in roles and (written := roles["dst"].value.pointer):
        forget_pointee(walk, written)
    _tie(walk, transfer)
    return None


def _unpack(roles: dict[str, Operand]) -> None:
    """Bring the structs of the 3D calls to the roles of the 2D ones."""

    def field(operand: Operand, *path: str, type: Type = UNKNOWN) -> Operand:
        value = operand.value
        for name in path:
            value = value.field(name, type if name == path[-1] else UNKNOWN)
        return Operand(value, operand.site)

    if params := roles.get("params"):
        has_array = any(name in (params.value.fields or {}) for name in ("srcArray", "dstArray"))
        roles["element_extent" if has_array else "extent"] = field(params, "extent")
        for role in ("src", "dst"):
            if f"{role}Ptr" in (params.value.fields or {}):
                roles[f"{role}_pitched"] = field(params, f"{role}Ptr")
        if not params.value.fields or not (has_array or {"src_pitched", "dst_pitched"} <= roles.keys()):
            del roles["extent"]
    for role in ("src", "dst"):
        if pitched := roles.get(f"{role}_pitched"):
            roles[role] = field(pitched, "ptr", type=_VOID_POINTER)
    if extent := roles.get("extent"):
        roles["width"] = field(extent, "width", type=SIZE_T)
    if extent := roles.get("element_extent"):
        roles["count"] = field(extent, "width", type=SIZE_T)


def _total(roles: dict[str, Operand]) -> Size | None:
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
        size = roles[name].value.size
        total = size if total is ONE else total * size if total and size else None
    return total


def _memory(roles: dict[str, Operand], name: str) -> Operand:
    value, site = roles[name]
    if not name.endswith("symbol"):
        return Operand(value, site)
    variable = value.meaning if isinstance(value.meaning, Buffer) else None
    if value.type.kind != "array":
        value = pointer_at(value, variable) if value.place and variable else unknown_value(UNKNOWN)
    if value.pointer and "offset" in roles:
        offset = roles["offset"].value.size
        value = Value(value.type, pointer=value.pointer._replace(offset=offset and offset.plain))
    return Operand(value, site)


def _allocate(walk: Walk, api: Api, transfer: Transfer, roles: dict[str, Operand]) -> Value | None:
    buffer = Buffer(None if transfer.is_row else transfer.total, api.home or "unknown", transfer.site)
    address = roles.get("out")
    fresh = Operand(
        Value(_VOID_POINTER, pointer=Pointer(Place(Symbol().child(POINTEE)), ZERO, buffer)),
        address.site if address else transfer.site,
    )
    if address:
        fresh, transfer.value = typed_by_address(fresh, address.value), address
    transfer.memory = [fresh] if address or api.family is None else []
    _tie(walk, transfer)
    for name in ("out", "pitch", "pitched"):
        if name in roles and (pointer := roles[name].value.pointer) and (place := pointer.pointee):
            walk.write(place, fresh.value if name == "out" else unknown_value(UNKNOWN))
            if name == "pitch":
                walk.write(place, Value(SIZE_T, Size({(Symbol(PITCH),): 1})))
    return fresh.value if api.family is None and not address else None


def _tie(walk: Walk, transfer: Transfer) -> None:
    elements = [
        each.value.pointer.element
        for each in transfer.memory
        if each.value.pointer and each.value.pointer.element
    ]
    for other in elements[1:]:
        walk.tie(elements[0], other)
    if transfer.effect == "counts" and elements:  # Such a library function has its precision in its name.
        walk.tie(elements[0], None)


def allocate_elements(walk: Walk, name: str, element: Type, count: Operand, site: Site) -> Value:
    """`new T[n]`, and the containers."""
    size = count.value.size
    buffer = Buffer(size.plain * element.bytes if size else None, "host", site)
    fresh = Value(
        types.pointer_to(element), pointer=Pointer(Place(Symbol().child(POINTEE)), ZERO, buffer, element)
    )
    walk.summary.transfers.append(
        Transfer(
            name,
            "allocates",
            site._replace(end=site.start + len(name)) if name == "new" else site,
            site,
            walk.state.guards,
            [Operand(fresh, site)],
            count,
            buffer.bytes,
            counts_elements=True,
        )
    )
    return fresh
