"""What a `memset` leaves in its elements."""

import struct

from cuda_ls.analysis.faults import Fault, Memory
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.sema.types import Type, TypeKind

_BYTE_PATTERNS = {63, 127, 128, 255}


def filled_value(element: Type, byte: int) -> float | None:
    """What a scalar holds once each of its bytes is `byte`."""
    data = bytes([byte % 256]) * (element.size or 1)
    if element.is_integer:
        return int.from_bytes(data, signed=element.kind is not TypeKind.UNSIGNED)
    code = {"float": "f", "double": "d", "__half": "e"}.get(element.key)
    return struct.unpack(code, data)[0] if code else None


def swapped(transfer: Transfer) -> Fault | None:
    if transfer.effect is not Effect.SETS or transfer.value is None or transfer.is_row:
        return None
    value, count = transfer.value.value, transfer.count.value
    if (
        count.integer is None
        or count.integer.sizeofs
        or count.constant is None
        or not -1 <= count.constant <= 255
    ):
        return None
    is_size = bool(value.integer and value.integer.sizeofs) or (
        count.fixed
        and count.constant == 0
        and not transfer.via
        and (value.constant is None or value.constant > 255)
    )
    return Fault("swapped", transfer) if is_size else None


def unreachable_value(transfer: Transfer, known: list[Memory]) -> Fault | None:
    if (
        transfer.effect is not Effect.SETS
        or transfer.value is None
        or not known
        or transfer.count.value.constant == 1
    ):
        return None
    value, element = transfer.value.value, known[0].element
    wanted = value.constant or value.number  # An integer stays exact.
    if not wanted or wanted != wanted or (element.size == 1 and -128 <= wanted <= 255):
        return None
    scalar = element.leaves[0] if element.leaves and len(element.leaves) == 1 else None
    if scalar is None or scalar.kind is TypeKind.POINTER or (scalar.size == 1 and -128 <= wanted <= 255):
        return None
    text = transfer.value.site.expanded.strip("() ").lower()
    if value.type.kind is not TypeKind.REAL:
        digits = f"{int(wanted):x}"
        is_repeated = len(digits) % 2 == 0 and digits == digits[:2] * (len(digits) // 2)
        names_a_byte = (
            "0x" in text
            or "'" in text
            or "~" in text
            or (value.type.size == 1 and value.type.kind is not TypeKind.BOOL)
        )
        if (
            wanted in _BYTE_PATTERNS
            or (names_a_byte and (-1 <= wanted <= 255 or is_repeated))
            or (is_repeated and len(digits) > 2)
        ):
            return None
        if transfer.via and not text[:1].isdigit() and 1 < wanted <= 255:
            return None  # We no longer know how the caller spelled it.
    got = filled_value(scalar, int(wanted) if abs(wanted) < 2**63 else 0)
    if got is None or (scalar.is_integer and (got - wanted) % 2 ** (8 * (scalar.size or 1)) == 0):
        return None
    return Fault("value", transfer, Memory(known[0].operand, known[0].pointer, scalar))
