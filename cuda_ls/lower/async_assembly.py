"""The PTX of a pipelined kernel: `cp.async` with its waits, `ldmatrix`, and `griddepcontrol`."""

from cuda_ls.cuda.ptx import Instruction
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import BOOL, INT64, POINTER, UINT32
from cuda_ls.lower import code
from cuda_ls.lower.operands import Operand, load, rvalue
from cuda_ls.syntax.items import Site

COPIES = ("cp.async.ca", "cp.async.cg")
_ROW_BYTES, _MATRIX_ROWS = 16, 8


def follow(
    listed: list[Instruction],
    outputs: list[Operand],
    inputs: list[Operand],
    lane: ir.Expression,
    setup: list[ir.Node],
    site: Site | None,
) -> list[Instruction]:
    """Adds to `setup` what these instructions do, and gives those that are left to be opaque."""
    reader = _Reader(len(outputs), inputs, setup, site)
    left = []
    for instruction in listed:
        if instruction.opcode.startswith("ldmatrix"):
            reader.load_matrices(instruction, lane)
        if not reader.follow(instruction):
            left.append(instruction)
    return left


class _Reader:
    def __init__(self, first: int, inputs: list[Operand], setup: list[ir.Node], site: Site | None) -> None:
        self.inputs, self.setup, self.site = inputs, setup, site
        self.positions = {f"%{first + position}": position for position in range(len(inputs))}

    def follow(self, instruction: Instruction) -> bool:
        opcode, operands, is_predicated = instruction
        if opcode.startswith(COPIES):
            return not is_predicated and self._copy(operands[: -1 if "cache_hint" in opcode else None])
        if opcode == "cp.async.commit_group":
            self._add(Primitive.COMMIT_COPIES)
        elif opcode == "cp.async.wait_all":
            self._add(Primitive.COMMIT_COPIES)
            self._add(Primitive.AWAIT_COPIES, code.size(0))
        elif opcode == "cp.async.wait_group":
            left = self._number(operands[0]) if operands else None
            self._add(Primitive.AWAIT_COPIES, left or code.unknown(INT64, [], self.site))
        elif opcode == "griddepcontrol.wait":
            self._add(Primitive.AWAIT_GRID)
        else:
            return opcode == "griddepcontrol.launch_dependents"
        return True

    def load_matrices(self, instruction: Instruction, lane: ir.Expression) -> None:
        """Eight lanes give the rows of each matrix. What is loaded stays unknown."""
        opcode, operands, is_predicated = instruction
        if is_predicated or len(operands) != 2 or ".m8n8" not in opcode or ".shared" not in opcode:
            return
        if row := self._shared(operands[1]):
            givers = ir.Constant(UINT32, _MATRIX_ROWS * len(operands[0]))
            use = ir.Intrinsic(None, Primitive.USE, [row, code.size(_ROW_BYTES)], site=self.site)
            self.setup.append(ir.If(ir.Binary(BOOL, ir.Operator.LESS, lane, givers), use))

    def _copy(self, operands: list[list[str]]) -> bool:
        if len(operands) not in (3, 4):
            return False
        target = self._shared(operands[0])
        source, size, read = (self._number(operands[position]) for position in (1, 2, -1))
        if target and source and size and read:
            self._add(Primitive.COPY_ASYNC, target, code.cast(source, POINTER), size, read)
        return bool(target and source and size and read)

    def _add(self, primitive: Primitive, *arguments: ir.Expression) -> None:
        self.setup.append(ir.Intrinsic(None, primitive, list(arguments), site=self.site))

    def _shared(self, tokens: list[str]) -> ir.Expression | None:
        offset = self._number(tokens)
        return offset and ir.Intrinsic(POINTER, Primitive.SHARED_ADDRESS, [offset], site=self.site)

    def _number(self, tokens: list[str]) -> ir.Expression | None:
        """A literal, an input, or the sum of two."""
        if len(tokens) == 3 and tokens[1] == "+":
            left, right = self._number(tokens[:1]), self._number(tokens[2:])
            return left and right and ir.Binary(INT64, ir.Operator.ADD, left, right)
        if len(tokens) != 1:
            return None
        if tokens[0].isdecimal():
            return code.constant(INT64, int(tokens[0]))
        position = self.positions.get(tokens[0])
        if (
            position is None
            or not (operand := self.inputs[position]).type.decayed.size
            or operand.type.record
        ):
            return None
        value = code.reusable(load(operand), self.setup)
        self.inputs[position] = rvalue(operand.type.decayed, value, operand.site)  # It is evaluated once.
        return code.cast(value, INT64)
