"""Names that are used on the wrong side, in the compilation for the side that uses them."""

import re
from collections.abc import Iterator

from cuda_ls.cuda import maths, reference
from cuda_ls.model.effects import Crossing
from cuda_ls.model.program import Program
from cuda_ls.model.scopes import Function
from cuda_ls.syntax.masking import MACRO_NAME

_IN_DEVICE_CODE = ("host function", "host variable", "host library")
_UNSEEN_QUALIFIER = re.compile(
    rf"\b{MACRO_NAME}\s+\w|\b__(?!(?:global|device|host|forceinline|noinline|inline|launch_bounds)__)\w+__\b"
)


def crossings(program: Program) -> Iterator[Crossing]:
    for summaries, on_device in ((program.host_code, False), (program.device_code, True)):
        for summary in [each for each in summaries if each.crossings]:
            if summary.is_damaged or (
                summary.instance and summary.instance.is_generic and summary.function.owner
            ):
                continue
            for crossing in summary.crossings:
                is_its_side = on_device or crossing.kind not in _IN_DEVICE_CODE
                if (
                    is_its_side
                    and not (on_device and crossing.kind.startswith("device"))
                    and not _may_be_another(crossing)
                    and not (crossing.function and _has_unseen_qualifier(crossing.function))
                ):
                    yield crossing


def _has_unseen_qualifier(function: Function) -> bool:
    """The grammar takes some macros for the result's type, as in `MACRO auto f()`."""
    head = function.item.parsed.expansion.text[function.node.start : function.node.name.start]
    return _UNSEEN_QUALIFIER.search(head) is not None


def _may_be_another(crossing: Crossing) -> bool:
    """CUDA's headers, which we do not read, have overloads of their own."""
    name, function = crossing.name, crossing.function
    if function is None or not crossing.kind.endswith("function"):
        return False
    if name.startswith("operator"):
        head = function.item.parsed.expansion.text[function.node.start : function.node.body_start]
        return re.search(r"half|bfloat|new|delete", head) is not None
    return name in maths.KEEP_INTEGERS or reference.lookup(name) is not None
