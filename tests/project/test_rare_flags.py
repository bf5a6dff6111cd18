"""Valid spellings that few builds use. The order of the defines is that of `nvcc --dryrun`."""

import json

import pytest

from cuda_ls.cuda.archs import Arch
from tests.project.helpers import CMAKE, RULE, TORCH

LIBRARY = CMAKE + "add_library(k k.cu)\n"


def flags(text, before=""):
    return {"Makefile": f"{before}FLAGS = {text}\n{RULE}"}


def torch(archs):
    return {
        "setup.py": f"{TORCH}os.environ['TORCH_CUDA_ARCH_LIST'] = '{archs}'\nCUDAExtension('k', ['k.cu'])\n"
    }


def preset(environment):
    variables = {"CMAKE_CUDA_ARCHITECTURES": "$env{SM}"}
    presets = [{"name": "base", "hidden": True, "environment": environment}, {"name": "default", "inherits": "base", "cacheVariables": variables}]  # fmt: skip
    return {"CMakeLists.txt": LIBRARY, "CMakePresets.json": json.dumps({"configurePresets": presets})}


@pytest.mark.parametrize(("files", "built"), [
    (torch("Blackwell"), "100 103 120 121 / 121"),
    (torch("Rubin"), "107 / 107"),
    (preset({"SM": "86"}), "86 / 86"),
    (preset({"SM": "$env{LOW};90", "LOW": "75"}), "75 90 / 75 90"),
    (preset({"SM": "$env{SM}"}), "/"),
    (preset({}), "/"),
    (flags("""-gencode 'arch=compute_80,"code=sm_80,compute_80"'"""), "80 / 80"),
    ({"Makefile": ".RECIPEPREFIX = >\nk.o: k.cu\n> nvcc -arch=sm_86 -c k.cu\n"}, "86 / 86"),
    ({"Makefile": ".RECIPEPREFIX := >\ninclude k.mk\n", "k.mk": "k.o: k.cu\n>nvcc -arch=sm_86 -c k.cu\n"}, "86 / 86"),
    ({"Makefile": f".RECIPEPREFIX = >\n.RECIPEPREFIX =\nFLAGS = -arch=sm_86\n{RULE}"}, "86 / 86"),
    (flags("-arch=sm_75", "export NVCC_APPEND_FLAGS = -arch=sm_86\n"), "86 / 86"),
    (flags("-arch=sm_75", "export NVCC_PREPEND_FLAGS = -arch=sm_86\n"), "75 / 75"),
    (flags("", "export NVCC_PREPEND_FLAGS = -arch=sm_86\n"), "86 / 86"),
    (flags("-arch=sm_75", "NVCC_APPEND_FLAGS = -arch=sm_86\n"), "75 / 75"),
    ({"Makefile": "k.o: k.cu\n\tNVCC_APPEND_FLAGS='-O2 -arch=sm_86' nvcc -c k.cu\n"}, "86 / 86"),
])  # fmt: skip
def test_archs(tree, files, built):
    assert tree(files).built() == built


def test_link_time_optimisation_leaves_only_the_final_code_open(tree):
    target = tree(flags("-dc -gencode arch=compute_86,code=lto_86")).target()
    assert (target.archs, target.runs_on(Arch(8, 9))) == ((Arch(8, 6),), None)


def test_archs_that_are_always_built_are_known_beside_the_doubtful(tree):
    script = (
        f"{TORCH}import subprocess\nflags = ['-gencode', 'arch=compute_75,code=sm_75']\n"
        "if subprocess.check_output(['nvcc', '-V']) > '12':\n    flags += ['-gencode', 'arch=compute_90,code=sm_90']\n"
        "CUDAExtension('k', ['k.cu'], extra_compile_args={'nvcc': flags})\n"
    )
    project = tree({"setup.py": script})
    assert (project.built(), project.target().runs_on(Arch(9, 0))) == ("75 /", None)
    assert "condition at setup.py" in project.target().unknown_reason


def test_a_doubtful_flag_may_replace_an_arch(tree):
    assert tree(flags("-arch=sm_75 $(shell ./flags)")).built() == "/"


@pytest.mark.parametrize(("files", "defines"), [
    (flags("-DA=1 -Xcompiler -DA=2"), ["A=1"]),
    (flags("-DA=1 -Xcompiler -UA"), ["A=1"]),
    (flags("""-Xcompiler '"-Wp,-DA=2,-DB"' -DA=1"""), ["A=2", "B"]),
    (flags(r"-Xcompiler '-Wp\,-DA'"), ["A"]),
    (flags("-forward-unknown-to-host-compiler -Wp,-DA"), ["A"]),
    (flags("-Xcompiler '/EHsc /DA'"), ["A"]),
    ({"CMakeLists.txt": f"{LIBRARY}add_definitions(-DA -DB)\nadd_compile_definitions(C=1)\nremove_definitions(-DA -DC=1)\n"}, ["B"]),
])  # fmt: skip
def test_defines(tree, files, defines):
    assert sorted(tree(files).settings().defines) == defines


@pytest.mark.parametrize(("command", "is_fast"), [
    ("nvcc -forward-unknown-to-host-compiler -ffast-math", False),
    ("clang++ --cuda-gpu-arch=sm_86 -ffast-math", True),
])  # fmt: skip
def test_fast_math(tree, command, is_fast):
    assert tree({"Makefile": f"k.o: k.cu\n\t{command} -c k.cu\n"}).target().fast_math is is_fast
