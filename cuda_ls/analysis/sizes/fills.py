"""What a `memset` leaves in its elements."""

import math
import struct

from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.sizes.faults import Fault, FaultKind, Memory
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.values import Operand
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax import tree

_BYTE_PATTERNS = {63, 127, 128, 255}
"""By custom these fill integers with a very large, a very small or an all-ones value."""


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
    return Fault(FaultKind.SWAPPED_FILL, transfer) if is_size else None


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
    if not wanted or math.isnan(wanted):
        return None
    scalar = element.leaves[0] if element.leaves and len(element.leaves) == 1 else None
    if scalar is None or (scalar.size == 1 and -128 <= wanted <= 255):
        return None
    if value.type.kind is not TypeKind.REAL and _is_meant_as_byte(
        transfer.value, int(wanted), bool(transfer.via)
    ):
        return None
    got = filled_value(scalar, int(wanted) if abs(wanted) < 2**63 else 0)
    if got is None or (scalar.is_integer and (got - wanted) % 2 ** (8 * (scalar.size or 1)) == 0):
        return None
    return Fault(FaultKind.FILL_VALUE, transfer, Memory(known[0].operand, known[0].pointer, scalar))


def _is_meant_as_byte(fill: Operand, wanted: int, is_from_caller: bool) -> bool:
    """Whoever writes `0x7f`, `'x'`, `~0` or `0x3f3f3f3f` knows that every byte is set."""
    digits, type = f"{wanted:x}", fill.value.type
    is_repeated = len(digits) % 2 == 0 and digits == digits[:2] * (len(digits) // 2)
    if wanted in _BYTE_PATTERNS or (is_repeated and len(digits) > 2):
        return True
    cursor = cursor_at(fill.site)
    if is_from_caller and 1 < wanted <= 255 and not (cursor and isinstance(cursor.node, tree.Literal)):
        return True  # We no longer know how the caller wrote it.
    is_byte_typed = type.size == 1 and type.kind is not TypeKind.BOOL
    return -1 <= wanted <= 255 and (is_byte_typed or bool(cursor and any(map(_spells_bits, cursor.walk()))))


def _spells_bits(part: Cursor) -> bool:
    is_literal = isinstance(part.node, tree.Literal)
    return part.operator == "~" or (
        is_literal and part.site.expanded.lstrip("+-").startswith(("0x", "0X", "'"))
    )
