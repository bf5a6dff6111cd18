"""PyTorch's own checks. They raise a Python exception, where one that exits would end the interpreter."""

import re

from cuda_ls.analysis import Site
from cuda_ls.analysis.errors.checkers import may_throw
from cuda_ls.analysis.errors.visibility import Visibility
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Enclosure
from cuda_ls.rules.errors.check_macro import include
from cuda_ls.text.edits import Edit

CHECK, LAUNCH_CHECK = "C10_CUDA_CHECK", "C10_CUDA_KERNEL_LAUNCH_CHECK"

_HEADER = "c10/cuda/CUDAException.h"
_DEFINING = {_HEADER, "ATen/cuda/Exceptions.h", "ATen/cuda/CUDAContext.h"}
# An extension on the stable ABI must not link to c10.
_TORCH = re.compile(r"(?:ATen|c10|THC)/|torch/(?!headeronly/|csrc/stable/|csrc/inductor/aoti_torch/)")


def torch_includes(site: Site, context: Enclosure) -> list[Edit] | None:
    """What must be included for PyTorch's checks to work at a site. None if they do not suit it."""
    headers = _headers_before(site)
    if not may_throw(context) or not any(map(_TORCH.match, headers)):
        return None
    return [] if headers & _DEFINING else [include(site, _HEADER)]


def is_torch_habit(program: Program, site: Site) -> bool:
    """The file has used one of them by then, so every build has their header and links to their library."""
    visibility = program.result(Visibility)
    return any(visibility.is_used_before(name, site) for name in (CHECK, LAUNCH_CHECK, "AT_CUDA_CHECK"))


def _headers_before(site: Site) -> set[str]:
    """Those that the site's own file includes in every build, directly or not."""
    found, pending = set(), [(site.item.file, site.item.start)]
    while pending:
        file, end = pending.pop()
        for directive, header in file.includes:
            if directive.start < end and not any(low <= directive.start < high for low, high in file.maybe):
                found.add(directive.argument[1:-1].replace("\\", "/"))
                pending += [(header, len(header.source.text))] if header else []
    return found
