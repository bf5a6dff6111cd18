"""Where a function leaves its result."""

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import POINTER
from cuda_ls.lower import code
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.layouts import is_object
from cuda_ls.lower.operands import Operand, in_memory, new_variable
from cuda_ls.sema.deduction import deduce_auto
from cuda_ls.sema.types import Type, TypeKind, pointer_to, reference_to


def prepare_result(frame: Frame, type: Type) -> None:
    frame.returns = type
    if is_object(type):
        frame.result = in_memory(type.unqualified, code.read(code.new_register(POINTER)), None)
    elif type.kind is not TypeKind.VOID:
        is_reference = type.kind is TypeKind.REFERENCE
        frame.result = new_variable(pointer_to(type.value_type) if is_reference else type, "", None)[1]


def deduce_result(frame: Frame, returned: Operand) -> Type:
    """From the first `return`."""
    written, item = frame.written_result, frame.context.item
    assert written
    is_decltype = item.parsed.expansion.text.startswith("decltype", written.start)
    if is_decltype and returned.is_lvalue and not returned.variable:
        type = reference_to(returned.type)
    else:
        type = deduce_auto(frame.context, written, returned.typed)
    prepare_result(frame, type)
    return type


def result_variables(frame: Frame) -> tuple[list[ir.Variable], ir.Variable | None]:
    """The parameter that holds the address of a struct, and the register that holds a scalar."""
    result = frame.result
    if result and isinstance(result.address, ir.Read):
        return [result.address.variable], None
    return [], result.variable if result else None
