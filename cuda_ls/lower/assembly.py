"""Inline PTX, which is opaque only as far as its instructions and operands say."""

from cuda_ls.cuda.ptx import asm_text, opcodes
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import INT32, POINTER, UINT32
from cuda_ls.lower import code, operands, unseen
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import scalar_of
from cuda_ls.lower.operands import Operand, effects_of, load, store, void
from cuda_ls.sema.types import VOID
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.scan import FROM_STAND_INS

_ON_REGISTERS = frozenset(
    """abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2 lop3
    mad mad24 madc max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin
    slct sqrt sub subc szext tanh testp vabsdiff vabsdiff2 vabsdiff4 vadd vmad vmax vmin vset vshl vshr vsub
    xor""".split()  # noqa: SIM905
) | {""}
"""The empty one is a directive, such as `.reg`."""
_WRITE_NOTHING = frozenset(
    """activemask createpolicy elect isspacep ld ldmatrix ldu match mma movmatrix nanosleep prefetch prefetchu
    redux setmaxnreg shfl tex vote""".split()  # noqa: SIM905
)
_WRITE_MEMORY = frozenset({"st", "stmatrix", "atom", "red", "cvta", "discard"})
_SILENT = ("cp.async.commit_group", "cp.async.wait_group", "cp.async.wait_all")
_COPIES = ("cp.async.ca", "cp.async.cg")
_JUMPS = frozenset({"exit", "ret", "trap"})


def assembly(frame: Frame, node: tree.Asm) -> Operand:
    site, text = frame.site(node), asm_text(node.text.translate(FROM_STAND_INS))
    setup: list[ir.Node] = []
    outputs = [operands.reusable(frame.expression(output), setup) for output in node.outputs]
    inputs = [frame.expression(each) for each in node.inputs]
    inputs += [output for output, kind in zip(outputs, node.constraints, strict=False) if "+" in kind]
    found = [opcode for opcode in opcodes(text) if not opcode.startswith(_SILENT)]
    families = {opcode.partition(".")[0] for opcode in found}
    if not frame.on_device and text:
        families.add("host")
    if families <= _ON_REGISTERS and not _reads_special_register(text):
        values = [code.reusable(load(each), setup) for each in inputs]
        results = [code.unknown(scalar_of(output.type), values, site) for output in outputs]
    elif text.replace(",", " ").replace(";", " ").replace("%%", "%").split()[1:] == ["%0", "%laneid"]:
        results = [code.cast(_lane(site), scalar_of(output.type) or UINT32) for output in outputs]
    else:
        reason = f"the PTX `{found[0]}` is not followed" if found else "the PTX is not followed"
        setup += _operation(reason, found, families, inputs, site)
        # Each thread may get another value.
        results = [
            ir.Opaque(scalar_of(output.type), reason, [_lane(site)], [], site=site) for output in outputs
        ]
    stores = [store(output, result, site) for output, result in zip(outputs, results, strict=True)]
    return void([*setup, *stores], site)


def _reads_special_register(text: str) -> bool:
    return any(piece[:1].isalpha() for piece in text.split("%")[1:])


def _lane(site: Site | None) -> ir.Expression:
    def axis(primitive: Primitive, index: int) -> ir.Expression:
        return ir.Intrinsic(UINT32, primitive, [ir.Constant(INT32, index)], site=site)

    rank = axis(Primitive.THREAD_INDEX, 2)
    for index in (1, 0):
        rank = ir.Binary(UINT32, ir.Operator.MULTIPLY, rank, axis(Primitive.BLOCK_SIZE, index), site=site)
        rank = ir.Binary(UINT32, ir.Operator.ADD, rank, axis(Primitive.THREAD_INDEX, index), site=site)
    return ir.Binary(UINT32, ir.Operator.AND, rank, ir.Constant(UINT32, 31), site=site)


def _operation(
    reason: str, found: list[str], families: set[str], inputs: list[Operand], site: Site | None
) -> list[ir.Node]:
    copies = all(opcode.startswith(_COPIES) for opcode in found if opcode.startswith("cp."))
    others = families - _ON_REGISTERS - _WRITE_NOTHING
    effects = ir.Effect.ESCAPED if others else ir.Effect.NONE
    if others - _WRITE_MEMORY - ({"cp"} if copies else set()) or any(".acquire" in each for each in found):
        effects |= ir.Effect.BARRIER
    if families & _JUMPS:
        effects |= ir.Effect.JUMP
    operation = unseen.Unseen(reason, site, effects)
    for operand in inputs:
        value = operand.value
        if others and isinstance(value, ir.Convert) and value.operand.type == POINTER:
            operation.writes(value.operand)
        elif others:
            operation.takes(operand, by_reference=False)
        else:
            operation.reads(operand)
    return effects_of(operation.result(VOID))
