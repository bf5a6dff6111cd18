"""Inline PTX, which is opaque only as far as its instructions and operands say."""

from cuda_ls.cuda.ptx import asm_text, instructions
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import INT32, POINTER, UINT32
from cuda_ls.lower import code, operands, unseen
from cuda_ls.lower.async_assembly import COPIES, follow
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import scalar_of
from cuda_ls.lower.operands import Operand, effects_of, load, store, void
from cuda_ls.lower.spelling import literals_at
from cuda_ls.sema.types import VOID
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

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
_ORDER_NO_THREADS = ("wgmma.fence", "wgmma.commit_group", "wgmma.wait_group")
_LANE_REGISTERS = ("%laneid", "%lanemask_lt", "%lanemask_le")
_UNREAD = "unread"
_JUMPS = frozenset({"exit", "ret", "trap"})


def assembly(frame: Frame, node: tree.Asm) -> Operand:
    site = frame.site(node)
    written = Site(frame.context.item, node.text_start, node.text_start + len(node.text))
    literals = literals_at(written, frame.side.sources)
    text = asm_text(literals) if literals else _UNREAD
    setup: list[ir.Node] = []
    outputs = [operands.reusable(frame.expression(output), setup) for output in node.outputs]
    inputs = [frame.expression(each) for each in node.inputs]
    listed = instructions(text)
    if frame.on_device:
        listed = follow(listed, outputs, inputs, _lane(site), setup, site)
    inputs += [output for output, kind in zip(outputs, node.constraints, strict=False) if "+" in kind]
    found = [opcode for opcode, _, _ in listed if not opcode.startswith(_ORDER_NO_THREADS)]
    families = {opcode.partition(".")[0] for opcode in found} if frame.on_device or not text else {_UNREAD}
    results: list[ir.Expression]
    if families <= _ON_REGISTERS:
        value = _special_register(text, site)
        values = [code.reusable(load(each), setup) for each in inputs] + _hidden_inputs(text, site)
        types = [scalar_of(output.type) or UINT32 for output in outputs]
        # The position tells an instruction's results apart, and those of other instructions.
        results = [
            code.cast(value, type)
            if value
            else code.unknown(type, [*values, code.size(node.start + at)], site)
            for at, type in enumerate(types)
        ]
    else:
        first = next((each for each in found if each.partition(".")[0] not in _ON_REGISTERS), _UNREAD)
        reason = "the assembly is not followed" if first == _UNREAD else f"the PTX `{first}` is not followed"
        setup += _operation(reason, found, families, inputs, site)
        # Each thread may get another value.
        results = [ir.Opaque(scalar_of(each.type), reason, [_lane(site)], [], site=site) for each in outputs]
    stores = [store(output, result, site) for output, result in zip(outputs, results, strict=True)]
    return void([*setup, *stores], site)


def _special_register(text: str, site: Site | None) -> ir.Expression | None:
    """The value of a single `mov` from one that tells the lane."""
    words = text.replace(",", " ").replace(";", " ").replace("%%", "%").split()
    if len(words) != 3 or not words[0].startswith("mov.") or words[2] not in _LANE_REGISTERS:
        return None
    if words[2] == "%laneid":
        return _lane(site)
    first = ir.Constant(UINT32, 1 if words[2] == "%lanemask_lt" else 2)
    bit = ir.Binary(UINT32, ir.Operator.SHIFT_LEFT, first, _lane(site), site=site)
    return ir.Binary(UINT32, ir.Operator.SUBTRACT, bit, ir.Constant(UINT32, 1), site=site)


def _hidden_inputs(text: str, site: Site | None) -> list[ir.Expression]:
    """A register that is named, such as the clock, may differ for each thread and at each time."""
    names_register = any(piece[:1].isalpha() for piece in text.split("%")[1:])
    return [_lane(site), code.unknown(UINT32, [], site)] if names_register else []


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
    copies = all(opcode.startswith(COPIES) for opcode in found if opcode.startswith("cp."))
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
