"""The reference against the installed toolkit's headers."""

import re
import shutil
from collections import defaultdict

import pytest

from benchmarks.api_coverage import declarations, preprocess
from cuda_ls.cuda import reference
from cuda_ls.cuda.removals import CHANGED_ARGUMENTS, REMOVALS, UNSYNCED_WARP_FUNCTIONS

# The C++ library's headers declare these, and nvcc makes them callable on the device.
FROM_THE_SYSTEM = {"isnan", "isinf", "isfinite", "signbit"}
GONE = {name for name, removal in REMOVALS.items() if removal.removed and not removal.arguments}


@pytest.fixture(scope="module")
def headers():
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    text = preprocess()[0]
    if "make_double4_16a" not in text:
        pytest.skip("the reference follows CUDA 13")
    return text


@pytest.fixture(scope="module")
def functions(headers):
    """Each function's entry, with the headers' declarations of it."""
    declared = defaultdict(list)
    for head, name, parameters in declarations(headers):
        declared[name].append((head.split(), parameters))
    absent = GONE | UNSYNCED_WARP_FUNCTIONS | FROM_THE_SYSTEM
    if "cudaGraphicsGLRegisterBuffer" not in declared:  # Its header needs OpenGL's.
        absent |= {entry.name for entry in reference.entries() if "OPENGL" in entry.url}
    entries = [entry for entry in reference.entries() if entry.kind == "function"]
    return [(entry, declared[entry.name]) for entry in entries if entry.name not in absent]


def test_every_signature_has_a_declaration_with_as_many_parameters(functions):
    wrong = []
    for entry, declared in functions:
        counts = {len(parameters) for _, parameters in declared}
        changed = entry.name in CHANGED_ARGUMENTS or (
            entry.name in REMOVALS and REMOVALS[entry.name].arguments
        )
        current = entry.signatures[:1] if changed else entry.signatures
        wrong += [signature.label for signature in current if len(signature.parameters) not in counts]
    assert len(functions) > 1000
    assert wrong == []


def test_the_side_is_that_of_the_declarations(functions):
    wrong = []
    for entry, declared in functions:
        on_host = any("host" in head or "device" not in head for head, _ in declared)
        on_device = any("device" in head for head, _ in declared)
        # A few of the runtime's calls also exist for dynamic parallelism, which a kernel must opt in to.
        if on_host and "cuda" in entry.name:
            on_device = False
        if (on_host, on_device) != (entry.side != "device", entry.side != "host"):
            wrong.append(entry.name)
    assert wrong == []


def test_types_constants_and_their_values_compile(nvcc, headers):
    lines = ["#include <cuda_fp8.h>"]
    for entry in reference.entries():
        label = entry.signatures[0].label
        if entry.kind == "type":
            lines.append(f"static_assert(sizeof({entry.name}));")
            if members := re.search(r"\{.*\}", label):
                lines += [
                    f"static_assert(sizeof({entry.name}::{m}));" for m in re.findall(r"(\w+)[,;]", members[0])
                ]
            for value in reference.enum_values(entry.name):
                lines.append(f"static_assert(std::is_same_v<decltype({value}), {entry.name}>);")
        elif entry.kind in ("constant", "error", "builtin"):
            number = label.partition(" = ")[2]
            lines.append(
                f"static_assert({f'{entry.name} == {number}' if number else f'sizeof({entry.name})'});"
            )
    result = nvcc("#include <type_traits>\n" + "\n".join(lines), "-ptx", "-std=c++17", "-w")
    assert result.returncode == 0, result.stderr
