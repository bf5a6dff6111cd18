"""In each text, `«old»new»` marks what the action changes. Everything else must stay, byte for byte."""

import re

import pytest

from cuda_ls.cuda.archs import Arch
from cuda_ls.project.retargeting import Retargeting
from tests.project.helpers import CMAKE, RULE, TORCH, vcproj, vcxproj

LIBRARY = "add_library(k k.cu)\n"
EXTENSION = "CUDAExtension('m', ['k.cu'], extra_compile_args={'nvcc': F})\n"


def gen(number):
    return f"-gencode arch=compute_{number},code=sm_{number}"


def pair(number):
    return f"compute_{number},sm_{number}"


MAKE = [
    ("raise 13", "FLAGS = -arch sm_«10»13» # old\n"),
    ("raise 21", "FLAGS = -gencode arch=compute_«13»20»,code=sm_«13»21»\n"),
    ("raise 86", "SM ?= «52»86»\nFLAGS = -gencode arch=compute_$(SM),code=sm_$(SM)\n"),
    ("raise 60", f"FLAGS = «{gen(35)} \\\n\t{gen(52)}»{gen(60)}» \\\n\t{gen(80)}\n"),
    ("raise 80", "FLAGS = -arch=compute_«52»80» -code=«sm_52,sm_60»sm_80»,sm_86\n"),
    ("raise 75", "SMS = «35 52»75» 80\nFLAGS = $(foreach s,$(SMS),-gencode arch=compute_$s,code=sm_$s)\n"),
    ("add 89", f"FLAGS = {gen(75)} \\\n        {gen(80)}«» \\\n        {gen(89)}»\n"),
    ("add 89", f"FLAGS += {gen(80)}\n«»FLAGS += {gen(89)}\n»"),
    ("add 89", "FLAGS = -arch=sm_80«» -gencode=arch=compute_89,code=sm_89 -gencode=arch=compute_89,code=compute_89» -O2\n"),
    ("add 86", "SMS = 80«» 86» 90\nFLAGS = $(foreach s,$(SMS),-gencode arch=compute_$s,code=sm_$s)\n"),
    ("drop 30", f"FLAGS = «{gen(30)} \\\n        »»{gen(80)}\n"),
    ("drop 90", f"FLAGS = {gen(80)}« \\\n        {gen(90)}»»\n"),
    ("drop 30", f"FLAGS = -O2 \\\n«  {gen(30)} \\\n»»  {gen(80)}\n"),
    ("drop 30", f"«FLAGS += {gen(30)}\n»»FLAGS += {gen(80)}\n"),
    ("drop 30", f'FLAGS = «-gencode arch=compute_30,code=\\"sm_30,compute_30\\" »»{gen(80)}\n'),
    ("drop 70", "FLAGS = -gencode arch=compute_«70»80»,code=[«sm_70,»»sm_80]\n"),
    ("choose 80", f"FLAGS = «{gen(75)} {gen(90)}»{gen(80)}»\n"),
    ("raise 86", "NVCCFLAGS := -O2«» -arch=sm_86» # quick\nFLAGS = $(NVCCFLAGS)\n"),
    ("raise 90", "FLAGS = «-arch=all-major»-gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=compute_90»\n"),
]  # fmt: skip

OTHERS = [
    ("Makefile", "raise 86", "CUDA_FLAGS = -Iinc\nk: m.o\n\t@nvcc«» -arch=sm_86» $(CUDA_FLAGS) k.cu\nm.o:\n\tcc $(CUDA_FLAGS) m.c\n"),
    ("Makefile", "raise 86", "N = nvcc\nk: k.o\n\t$(N)«» -arch=sm_86» k.o\nk.o:\n\t$(N)«» -arch=sm_86» -dc k.cu\n"),
    ("CMakeLists.txt", "raise 75", CMAKE + 'set(CMAKE_CUDA_ARCHITECTURES "«52-real;61»75»;80") # é\n' + LIBRARY),
    ("CMakeLists.txt", "add 89", CMAKE + 'set(CMAKE_CUDA_ARCHITECTURES "80-real«»;89-real»")\n' + LIBRARY),
    ("CMakeLists.txt", "add 89", CMAKE + "set(CMAKE_CUDA_ARCHITECTURES\n  75\n  80«»\n  89»\n)\n" + LIBRARY),
    ("CMakeLists.txt", "add 86", CMAKE + "set(CMAKE_CUDA_ARCHITECTURES «all-major»50 60 70 80 86 90»)\n" + LIBRARY),
    ("CMakeLists.txt", "drop 52", CMAKE + "set(CMAKE_CUDA_ARCHITECTURES\n  «52 »»# Maxwell\n  80\n)\n" + LIBRARY),
    ("CMakeLists.txt", "drop 90", CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 80« 90-virtual»»)\n" + LIBRARY),
    ("CMakeLists.txt", "raise 86", CMAKE.replace("project", "«»set(CMAKE_CUDA_ARCHITECTURES 86)\n»project") + LIBRARY),
    ("CMakeLists.txt", "raise 86", "find_package(CUDA)\nif(CUDA_FOUND)\n\t«»list(APPEND CUDA_NVCC_FLAGS -arch=sm_86)\n\t»cuda_add_library(k k.cu)\nendif()\n"),
    ("CMakeLists.txt", "add 86", CMAKE.replace("3.18", "3.10") + LIBRARY + f"target_compile_options(k PRIVATE {gen(80)}«» -gencode=arch=compute_86,code=sm_86 -gencode=arch=compute_86,code=compute_86»)\n"),
    ("setup.py", "raise 86", TORCH + "os.environ['TORCH_CUDA_ARCH_LIST'] = '«7.0;7.5»8.6»+PTX'\nF = []\n" + EXTENSION),
    ("setup.py", "add 89", TORCH + "os.environ['TORCH_CUDA_ARCH_LIST'] = '7.5 8.6«» 8.9»'\nF = []\n" + EXTENSION),
    ("setup.py", "add 89", TORCH + "F = ['-gencode', 'arch=compute_80,code=sm_80'«», '-gencode', 'arch=compute_89,code=sm_89'»]\n" + EXTENSION),
    ("setup.py", "add 89", TORCH + "F = [f'-gencode=arch=compute_{a},code=sm_{a}' for a in [80«», 89»]]\n" + EXTENSION),
    ("setup.py", "drop 70", TORCH + "F = [\n«    '-gencode', 'arch=compute_70,code=sm_70',\n»»    '-arch=sm_80',  # é\n]\n" + EXTENSION),
    ("setup.py", "drop 70", TORCH + "F = ['-arch=sm_80']\nif os:\n    «F.append('-gencode')\n    F.append('arch=compute_70,code=sm_70')»pass»\n".replace("if os", "if 1") + EXTENSION),
    ("setup.py", "raise 86", TORCH + "F = [«»'-arch=sm_86', »'-O2']\nExtension('m', ['k.cu'], extra_compile_args={'gcc': [], 'nvcc': F})\n"),
    ("setup.py", "raise 86", TORCH + '«»\nos.environ.setdefault("TORCH_CUDA_ARCH_LIST", "8.6+PTX")\n»F = []\n' + EXTENSION),
    ("p.vcxproj", "raise 75", vcxproj(*[f"<CodeGeneration>«{pair(52)}»{pair(75)}»</CodeGeneration>"] * 2)),
    ("p.vcxproj", "add 86", vcxproj(*[f"<CodeGeneration>{pair(52)}«»;{pair(86)}»</CodeGeneration>"] * 2)),
    ("p.vcxproj", "drop 35", vcxproj(*[f"<CodeGeneration>«{pair(35)};»»{pair(52)};</CodeGeneration>"] * 2)),
    ("p.vcxproj", "raise 86", vcxproj("", "").replace("  <ItemGroup>", f"«»  <ItemDefinitionGroup>\r\n    <CudaCompile>\r\n      <CodeGeneration>{pair(86)}</CodeGeneration>\r\n    </CudaCompile>\r\n  </ItemDefinitionGroup>\r\n»  <ItemGroup>")),
    ("p.vcproj", "raise 13", vcproj('Arch="«10»13»"')),
    ("p.vcproj", "raise 13", vcproj('Emulation="false"«» Arch="13"»')),
    ("p.vcproj", "drop 10", vcproj('Arch1="«10»13»" Arch2="«13»0»"')),
]  # fmt: skip


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "action", "marked"), [("Makefile", action, text + RULE) for action, text in MAKE] + OTHERS
)
def test_edit(tree, name, action, marked, newline):
    marked = re.sub(r"\r?\n", newline, marked)
    old, new = (re.sub("(?s)«(.*?)»(.*?)»", side, marked) for side in (r"\1", r"\2"))
    project = tree({name: old}, toolkit="12.4")
    change = project.change(action)
    project.apply(change)
    assert project.read(name) == new
    assert f" in {name}" in change.title


def test_a_raised_arch_gets_ptx_if_the_gpu_needs_it(tree):
    project = tree(
        {"CMakeLists.txt": CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 52-real)\n" + LIBRARY}, gpu="RTX 4090"
    )
    project.apply(project.change("raise 75"))
    assert project.built() == "75 / 75"


def test_a_preset_is_edited(tree):
    text = '{"configurePresets": [{"name": "a", "cacheVariables": {"CMAKE_CUDA_ARCHITECTURES": "52"}}]}'
    project = tree({"CMakeLists.txt": CMAKE + LIBRARY, "CMakePresets.json": text})
    project.apply(project.change("add 86"))
    assert project.read("CMakePresets.json") == text.replace("52", "52;86")


DATABASE = '[{"directory": "@ROOT@", "file": "k.cu", "command": "nvcc -arch=sm_52 k.cu"}]'


@pytest.mark.parametrize("files", [
    {"compile_commands.json": DATABASE},
    {"build/CMakeCache.txt": "CMAKE_CUDA_ARCHITECTURES:STRING=52\n"},
    {"Makefile": "# Automatically-generated file. Do not edit!\nFLAGS = -arch=sm_52\n" + RULE},
    {"Makefile": "FLAGS = -arch=sm_52\n" + RULE, "Makefile.in": ""},
])  # fmt: skip
def test_a_generated_file_is_never_edited(tree, files):
    project = tree(files)
    assert (project.built(), project.target().flags) == ("52 / 52", ())
    assert project.change("raise 86") is None


def test_the_source_of_a_database_is_edited_and_then_counts(tree):
    project = tree({"compile_commands.json": DATABASE, "Makefile": "FLAGS = -arch=sm_52\n" + RULE})
    assert [flag.span for flag in project.target().flags] == [(project.path("Makefile"), 14, 19)]
    assert [edit.span.path for edit in project.change("raise 86").edits] == [project.path("Makefile")]
    project.type_into("Makefile", "FLAGS = -arch=sm_86\n" + RULE)
    assert project.built() == "86 / 86"


def test_the_only_arch_is_not_dropped_and_a_present_one_not_added(tree):
    project = tree({"Makefile": "FLAGS = -arch=sm_52\n" + RULE})
    assert (project.change("drop 52"), project.change("add 52"), project.change("drop 60")) == (
        None,
        None,
        None,
    )


def test_the_configuration_changes_with_the_build(tree):
    project = tree({"Makefile": "FLAGS = -arch=sm_10\n" + RULE, "cuda-ls.toml": 'arch = "sm_10" # ours\n'})
    change = project.change("raise 13")
    assert change.title == "Set arch to sm_13 in Makefile and cuda-ls.toml"
    project.apply(change)
    assert project.read("cuda-ls.toml") == 'arch = "sm_13" # ours\n'
    assert (project.built(), project.target().contradiction) == ("13 / 13", None)


@pytest.mark.parametrize("action", ["raise 13", "choose 10", "add 20"])
def test_no_action_leaves_a_contradiction(tree, action):
    project = tree({"Makefile": "FLAGS = -arch=sm_10\n" + RULE, "cuda-ls.toml": "arch = 13\n"})
    assert project.target().contradiction.build == (Arch(1, 0),)
    project.apply(project.change(action))
    assert project.target().contradiction is None


def test_an_arch_that_needs_a_shell_is_stated_in_the_configuration(tree):
    project = tree({"Makefile": "FLAGS = -arch=sm_$(shell ./sm)\n" + RULE})
    change = project.change("raise 86")
    assert change.title == "Set arch to sm_86 in cuda-ls.toml (build with nvcc -arch=sm_86)"
    project.apply(change)
    assert project.built() == "86 / 86"


def test_with_an_override_only_the_build_can_be_edited(tree):
    project = tree({}, arch="sm_10")
    assert project.change("raise 13") is None
    project.write("Makefile", RULE)
    project.project.refresh()
    assert project.change("raise 13").title == "Set arch to sm_13 in Makefile"


def test_a_header_is_changed_through_the_source_that_it_is_built_like(tree):
    project = tree({"Makefile": "FLAGS = -arch=sm_52\n" + RULE, "inc/a.cuh": ""})
    project.apply(Retargeting(project.project).change_arch(project.path("inc/a.cuh"), Arch(8, 6)))
    assert project.built() == "86 / 86"
