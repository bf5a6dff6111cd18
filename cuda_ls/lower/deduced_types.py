"""What only its initialiser tells of a variable's type."""

from cuda_ls.lower.copies import constructors_of
from cuda_ls.lower.frame import Frame
from cuda_ls.lower.initialization import sole
from cuda_ls.lower.layouts import is_object, scalars_of
from cuda_ls.lower.operands import Braced, Operand, Text
from cuda_ls.sema.deduction import deduce_auto
from cuda_ls.sema.entities import Variable
from cuda_ls.sema.types import Type, TypeKind, array_of
from cuda_ls.syntax import tree


def lacks_length(type: Type) -> bool:
    return type.kind is TypeKind.ARRAY and type.length is None and type.bound is None


def completed(frame: Frame, variable: Variable, source: Operand) -> Type:
    """With the type behind `auto`, or an array's length."""
    node, type = variable.node, variable.type
    if node and tree.has_auto(node.type):
        deduced = deduce_auto(frame.context, node.type, sole(source).typed)
        return deduced.qualified(tree.CONST) if "constexpr" in node.attributes else deduced
    return array_of(type.inner, _length(type.inner, source)) if type.inner and lacks_length(type) else type


def _length(element: Type, source: Operand) -> int | None:
    if isinstance(source, Text):
        return len(source.content) if source.content else None
    if not isinstance(source, Braced) or not source.elements or source.designators:
        return None
    count = len(source.elements)
    if not is_object(element) or constructors_of(element) or element.name == "dim3":
        return count
    are_whole = [isinstance(each, (Braced, Text)) or is_object(each.type) for each in source.elements]
    if any(are_whole):
        return count if all(are_whole) else None
    scalars = scalars_of(element)  # The inner braces are left out.
    return -(-count // len(scalars)) if scalars else None
