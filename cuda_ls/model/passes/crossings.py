"""Names that are used on the wrong side, in the compilation for the side that uses them."""

import re
from collections.abc import Iterator

from cuda_ls.cuda import maths, reference
from cuda_ls.model.effects import Crossing
from cuda_ls.model.program import Program

_IN_DEVICE_CODE = ("host function", "host variable", "host library")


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
                ):
                    yield crossing


def _may_be_another(crossing: Crossing) -> bool:
    """CUDA's headers, which we do not read, have overloads of their own."""
    name, function = crossing.name, crossing.function
    if function is None or not crossing.kind.endswith("function"):
        return False
    if name.startswith("operator"):
        head = function.item.parsed.expansion.text[function.node.start : function.node.body_start]
        return re.search(r"half|bfloat|new|delete", head) is not None
    return name in maths.KEEP_INTEGERS or reference.lookup(name) is not None
