"""A build file that loops or grows gives an unknown target and a reason, not an error."""

import json

import pytest

from cuda_ls.cuda.archs import Arch
from cuda_ls.project import allowance
from tests.project.helpers import CMAKE, RULE, TORCH, Tree, vcxproj

LISTS = f"{CMAKE}add_library(k k.cu)\n"
EXTENSION = f"{TORCH}CUDAExtension('m', ['k.cu'])\n"
PROJECT = '<Project><ItemGroup><CudaCompile Include="k.cu"/></ItemGroup>{}</Project>'
ENDLESS = LISTS + "foreach(i RANGE 999)\n" * 4 + "set(a b)\n" + "endforeach()\n" * 4
ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize("files", [
    {"Makefile": "FLAGS = a b\n" + "FLAGS := $(FLAGS) $(FLAGS)\n" * 40 + RULE},
    {"Makefile": "E = $(eval $(value E))\n$(E)\nE = $(call E)\n$(E)\n" + RULE},
    {"CMakeLists.txt": LISTS + "set(a x)\n" + 'set(a "${a}${a}")\n' * 40},
    {"CMakeLists.txt": LISTS + "function(f)\nf()\nf()\nendfunction()\nf()\n"},
    {"CMakeLists.txt": LISTS + "if(1)\n" * 10_000 + "endif()\n" * 10_000},
    {"CMakeLists.txt": ENDLESS},
    {"CMakeLists.txt": LISTS, "CMakePresets.json": "[" * 200_000},
    {"CMakePresets.json": "9" * 5000, "CMakeLists.txt": LISTS},
    {"setup.py": "a = [1]\n" + "a += a\n" * 50 + EXTENSION},
    {"setup.py": "a = " + "(" * 10_000 + ")" * 10_000 + "\n" + EXTENSION},
    {"p.vcxproj": f'<!DOCTYPE a [<!ENTITY a0 "aaaaaaaaaa">{ENTITIES}]>' + PROJECT.format("<a>&a12;</a>")},
    {"p.vcxproj": PROJECT.format("<PropertyGroup><A>x</A>" + "<A>$(A)$(A)</A>" * 40 + "</PropertyGroup>")},
    {"compile_commands.json": "[" * 200_000},
    {"compile_commands.json": '[{"directory": ".", "file": "k.cu", "command": "nvcc @r k.cu"}]', "r": "@r " * 50},
], ids=lambda files: [*files][-1])  # fmt: skip
def test_the_target_is_unknown_for_a_reason(tmp_path, monkeypatch, files):
    monkeypatch.setattr(allowance, "MAX_SECONDS", 0.3 if ENDLESS in files.values() else 60)
    settings = Tree(tmp_path, files, toolkit="12.4").settings()
    assert (settings.target.archs, settings.errors) == ((), ())
    assert next(iter(files)) in settings.target.unknown_reason


LONG = 10**6
BUILT = f"set(CMAKE_CUDA_ARCHITECTURES 86)\n{LISTS}"


# At this length, a search that takes quadratic time does not end.
@pytest.mark.parametrize("files", [
    {"CMakeLists.txt": f"{BUILT}if({'A_' * (LONG // 4)})\nendif()\n"},
    {"CMakeLists.txt": BUILT, "CMakeCache.txt": f"CUDA_VERSION:STRING={'9' * 5000}.1\n"},
    {"p.vcxproj": vcxproj(*[f"<{'a' * LONG}/><CodeGeneration>compute_86,sm_86</CodeGeneration>"] * 2)},
    {"compile_commands.json": json.dumps([{"file": "k.cu", "command": "C:\\nvcc -arch=sm_86 " + "\\" * LONG}])},
], ids=lambda files: [*files][-1])  # fmt: skip
def test_a_very_long_word_changes_nothing(tmp_path, files):
    assert Tree(tmp_path, files).target().archs == (Arch(8, 6),)
