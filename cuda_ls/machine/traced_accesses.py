"""The host's loads and stores in a run from an entry point, where memory may hold open inputs."""

from cuda_ls.ir.nodes import Operator
from cuda_ls.ir.types import UINT64, Kind, Scalar
from cuda_ls.machine.accesses import Address, Reference
from cuda_ls.machine.allocations import Allocation, Buffer
from cuda_ls.machine.arithmetic import reinterpret
from cuda_ls.machine.inputs.terms import Chosen, Open, computed, lacking
from cuda_ls.machine.inputs.trace import Name, OpenBuffer, Trace, is_unexplained
from cuda_ls.machine.state import Access, Machine
from cuda_ls.machine.traced_branches import require
from cuda_ls.machine.values import Unknown, Value, join


class TracedReference(Reference):
    def __init__(self, machine: Machine, trace: Trace, access: Access, address: Address) -> None:
        _, access.root, access.subscripts = address
        for index, length in access.subscripts if not machine.region else ():
            if isinstance(index, Chosen):  # Such as a device's number, which is no size.
                require(trace, computed(Operator.LESS, index, length, UINT64))
        super().__init__(machine, access, address[0])
        self.trace = trace

    def _place(self, at: int) -> tuple[Allocation, int] | None:
        allocation, offset = self.access.allocation, self.access.offsets
        return (
            (allocation, offset + at) if self.is_located and allocation and isinstance(offset, int) else None
        )

    def read(self, type: Scalar, at: int = 0) -> Value:
        trace, name, place = self.trace, self.access.place.site, self._place(at)
        if place is None:
            value = super().read(type, at)
            if isinstance(value, Unknown) and (inputs := lacking([self.address])):
                return Open(value, inputs)
            return trace.opened(value, (self.access.place, at), name, type)
        allocation, offset = place
        if isinstance(allocation, OpenBuffer):
            return self._field(allocation, offset, name, type)
        value = super().read(type, at)
        stored = trace.stored.get(allocation.address + offset)
        if stored is not None and _may_be(value, stored) and not allocation.is_forgotten:
            return stored
        return trace.opened(value, (allocation.name, allocation.place, offset), name, type)

    def _field(self, buffer: OpenBuffer, offset: int, name: Name, type: Scalar) -> Value:
        kind, value = buffer.fields.get(offset, (type, Unknown(0)))
        if kind.size == type.size and not is_unexplained(value):
            return reinterpret(value, kind, type) if Kind.FLOAT in (kind.kind, type.kind) else value
        input = self.trace.input((buffer.pointer, offset), name, type)
        input.parent = buffer.pointer
        return self.trace.value(input)

    def write(self, type: Scalar, value: Value, at: int = 0) -> None:
        machine, place = self.machine, self._place(at)
        if place and isinstance(buffer := place[0], OpenBuffer) and machine.mask is not False:
            if machine.region:
                old = self._field(buffer, place[1], "a field", type)
                value = self.trace.joined(old, value, join(old, value))
            buffer.fields[place[1]] = type, value
            return
        super().write(type, value, at)
        if place and isinstance(place[0], Buffer):
            self.trace.stored.pop(place[0].address + place[1], None)
            if isinstance(value, Open | Chosen):
                self.trace.stored[place[0].address + place[1]] = value


def _may_be(loaded: Value, stored: Value) -> bool:
    """A copy or a fill may have replaced what was stored."""
    if isinstance(loaded, Unknown) or isinstance(stored, Unknown):
        return isinstance(loaded, Unknown) and isinstance(stored, Unknown)
    return bool(loaded == stored)
