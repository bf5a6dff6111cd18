"""What reading cannot work out is unknown, with a reason. What does not matter leaves the answer alone."""

import pytest

from tests.project.helpers import CMAKE, RULE, TORCH

LIBRARY = "add_library(k k.cu)\n"
SET_86 = "set(CMAKE_CUDA_ARCHITECTURES 86)\n"
PROBE = "execute_process(COMMAND ./probe OUTPUT_VARIABLE X)\n"


def extension(flags):
    return f"setup(ext_modules=[CUDAExtension('m', ['k.cu'], extra_compile_args={{'nvcc': {flags}}})])\n"


@pytest.mark.parametrize(("name", "text", "says"), [
    ("Makefile", "FLAGS = -arch=sm_$(shell nvidia-smi | head -1)\n" + RULE, "`nvidia-smi` is known only to a shell (Makefile:1)"),
    ("Makefile", "FLAGS != ./flags.sh\n" + RULE, "`./flags.sh`"),
    ("Makefile", "FLAGS = -arch=sm_80 `./flags.sh`\n" + RULE, "`./flags.sh`"),
    ("Makefile", "ifeq ($(shell hostname),a)\nFLAGS = -arch=sm_80\nelse\nFLAGS = -arch=sm_86\nendif\n" + RULE, "condition at Makefile:1"),
    ("Makefile", "FLAGS = -arch=sm_80\nifneq ($(wildcard /opt/new),)\nFLAGS += -arch=sm_90\nendif\n" + RULE, "/opt/new"),
    ("Makefile", "ifneq ($(shell ./x),)\nk:\n\tnvcc -arch=sm_80 k.cu\nelse\nk:\n\tnvcc -arch=sm_86 k.cu\nendif\n", "condition"),
    ("Makefile", "help:\n\techo\nold:\n\tnvcc -arch=sm_80 k.cu\nnew:\n\tnvcc -arch=sm_86 k.cu\n", "target that you give to `make`"),
    ("Makefile", "include ../absent.mk\n" + RULE, "included at Makefile:1 is not there"),
    ("Makefile", "k:\n\tfor a in 80 86; do nvcc -arch=sm_$$a k.cu; done\n", "`$a`"),
    ("Makefile", "FLAGS = -arch=native\n" + RULE, "`native`"),
    ("Makefile", "FLAGS = -arch=$(ARCH)\n" + RULE, "`-arch` has no value"),
    ("Makefile", "FLAGS = -arch=SM_86\n" + RULE, "write `sm_86` (Makefile:1)"),
    ("Makefile", "FLAGS = -arch=sm_99\n" + RULE, "`sm_99`"),
    ("Makefile", "FLAGS = $(FLAGS) -arch=sm_86\n" + RULE, "refers to itself"),
    ("Makefile", "NVCCFLAGS = -arch=sm_86\n", "nothing in Makefile"),
    ("Makefile", "k:\n\tclang++ k.cu\n", "clang's default"),
    ("CMakeLists.txt", CMAKE + PROBE + "set(CMAKE_CUDA_ARCHITECTURES ${X})\n" + LIBRARY, "`execute_process` (CMakeLists.txt:3)"),
    ("CMakeLists.txt", CMAKE + PROBE + "if(X)\n" + SET_86 + "endif()\n" + LIBRARY, "condition at CMakeLists.txt:4"),
    ("CMakeLists.txt", CMAKE + PROBE + "function(f)\nif(X)\n set(A 80 PARENT_SCOPE)\n return()\nendif()\nset(A 86 PARENT_SCOPE)\nendfunction()\nf()\nset(CMAKE_CUDA_ARCHITECTURES ${A})\n" + LIBRARY, "condition"),
    ("CMakeLists.txt", CMAKE + PROBE + SET_86 + LIBRARY + "target_compile_options(k PRIVATE ${X})\n", "`execute_process`"),
    ("CMakeLists.txt", CMAKE + "set(CMAKE_CUDA_ARCHITECTURES native)\n" + LIBRARY, "`native`"),
    ("CMakeLists.txt", CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 8.6)\n" + LIBRARY, "write `86`"),
    ("CMakeLists.txt", CMAKE + 'set(CMAKE_CUDA_ARCHITECTURES "80 86")\n' + LIBRARY, "separate"),
    ("CMakeLists.txt", CMAKE + "some_package_init_architectures(p)\n" + LIBRARY, "`some_package_init_architectures`"),
    ("CMakeLists.txt", CMAKE + "include(submodule/setup.cmake)\n" + LIBRARY, "is not there"),
    ("CMakeLists.txt", CMAKE + "find_package(Torch REQUIRED)\n" + LIBRARY, "TORCH_CUDA_ARCH_LIST"),
    ("CMakeLists.txt", CMAKE + LIBRARY + "target_compile_options(k PRIVATE -gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86)\n", "no `-gencode` before it"),
    ("CMakeLists.txt", "find_package(CUDA)\ncuda_select_nvcc_arch_flags(F Auto)\nlist(APPEND CUDA_NVCC_FLAGS ${F})\ncuda_add_library(k k.cu)\n", "cuda_select"),
    ("setup.py", TORCH + extension("['-O2']"), "cards that it sees"),
    ("setup.py", TORCH + "import torch\na, b = torch.cuda.get_device_capability()\n" + extension("[f'-arch=sm_{a}{b}']"), "get_device_capability"),
    ("setup.py", TORCH + "import x\nf = ['-arch=sm_80']\ndef more(f):\n    if x.new():\n        f += ['-arch=sm_90']\n        return\n    f.append('-O2')\nmore(f)\n" + extension("f"), "condition at setup.py:7"),
    ("setup.py", TORCH + "import x\nif x.y:\n    os.environ['TORCH_CUDA_ARCH_LIST'] = '8.6'\n" + extension("[]"), "condition"),
    ("setup.py", TORCH + "from elsewhere import FLAGS\n" + extension("['-arch=sm_80'] + FLAGS"), "is unknown"),
    ("setup.py", TORCH + "class B:\n    more = ['-gencode']\n" + extension("['-arch=sm_80']"), "setup.py:4 changes the flags"),
    ("meson.build", "project('p', 'cuda')\n", "does not read meson.build"),
])  # fmt: skip
def test_unknown_even_with_a_toolkit(tree, name, text, says):
    target = tree({name: text}, toolkit="12.4").target()
    assert not target.archs
    assert says in target.unknown_reason


@pytest.mark.parametrize(("name", "text"), [
    ("Makefile", "FLAGS = -arch=sm_86 $(shell pkg-config --cflags x) `wx-config --cflags` -DV=$(shell ./v) -Xcompiler $(shell ./w)\n" + RULE),
    ("Makefile", "FLAGS = -arch=sm_86\nifeq ($(shell ./x),1)\nFLAGS += -G\nelse\nFLAGS := -O2 $(FLAGS)\nendif\n" + RULE),
    ("Makefile", "ifeq ($(shell ./x),1)\n$(error no)\nelse\nFLAGS = -arch=sm_86\nendif\n" + RULE),
    ("Makefile", "ifeq ($(shell ./x),1)\nFLAGS = -arch=sm_86\n" + RULE + "endif\n"),
    ("Makefile", "GPU = 0\nifeq ($(GPU),1)\nFLAGS = -arch=sm_86\nall: k.o\nendif\n%.o: %.cu\n\tnvcc $(FLAGS) -c $<\n"),
    ("Makefile", "S := $(shell find . -name '*.cu')\napp: $(S:.cu=.o)\n%.o: %.cu\n\tccache nvcc -arch=sm_86 -c $<\n"),
    ("Makefile", "ifeq ($(shell uname),Darwin)\nN = /a/nvcc\nelse\nN = /b/nvcc\nendif\nk:\n\t$(N) -arch=sm_86 *.cu\n"),
    ("Makefile", "k:\n\tclang++ --cuda-gpu-arch=sm_86 k.cu\n"),
    ("CMakeLists.txt", CMAKE + PROBE + SET_86 + 'if(X)\nstring(APPEND CMAKE_CUDA_FLAGS " -G")\nendif()\n' + LIBRARY),
    ("CMakeLists.txt", CMAKE + "find_package(GL)\nif(NOT GL_FOUND)\nreturn()\nendif()\n" + LIBRARY + "set_property(TARGET k PROPERTY CUDA_ARCHITECTURES 86)\n"),
    ("CMakeLists.txt", CMAKE + "find_package(OpenMP)\n" + SET_86 + LIBRARY + "target_compile_options(k PRIVATE ${OpenMP_CXX_FLAGS})\n"),
    ("CMakeLists.txt", CMAKE + 'option(P_USE_CUDA "" OFF)\noption(P_CUDA_OLD "" OFF)\nif(P_USE_CUDA)\n' + SET_86 + "if(P_CUDA_OLD)\nset(CMAKE_CUDA_ARCHITECTURES 52)\nendif()\n" + LIBRARY + "endif()\n"),
    ("CMakeLists.txt", CMAKE + SET_86 + "if(BUILD_TESTS)\n" + LIBRARY + "endif()\n"),
    ("CMakeLists.txt", CMAKE + "if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.18)\n" + SET_86 + "endif()\npybind11_add_module(k k.cu)\n"),
    ("CMakeLists.txt", CMAKE + SET_86),
    ("CMakeLists.txt", CMAKE + 'set(TORCH_CUDA_ARCH_LIST "8.6+PTX")\nfind_package(Torch REQUIRED)\n' + LIBRARY),
    ("CMakeLists.txt", 'find_package(CUDA)\nset(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS} -O2 -arch sm_86")\ncuda_add_executable(k k.cu)\n'),
    ("CMakeLists.txt", "find_package(CUDA)\ncuda_select_nvcc_arch_flags(F 8.6+PTX)\ncuda_add_library(k k.cu OPTIONS ${F})\n"),
    ("CMakeLists.txt", CMAKE + "add_custom_command(OUTPUT k.o COMMAND ${CMAKE_CUDA_COMPILER} -arch=sm_86 -c ${CMAKE_CURRENT_SOURCE_DIR}/k.cu DEPENDS k.cu)\n"),
    ("setup.py", TORCH + "import sys\nif '--gpu' in sys.argv or os.getenv('KERNELS') == 'yes':\n    " + extension("['-arch=sm_86']")),
    ("setup.py", TORCH + "import x\nf = ['-arch=sm_86', '--threads', str(os.cpu_count())]\nif x.debug:\n    f.append('-G')\n" + extension("f")),
])  # fmt: skip
def test_known_despite_doubts(tree, name, text):
    project = tree({name: text})
    assert project.built() == "86 / 86", project.target().unknown_reason
    assert project.target().arch_origin.label.startswith(f"{name}:")


def test_the_default_needs_the_toolkit(tree):
    target = tree({"Makefile": RULE}).target()
    assert (target.archs, target.arch_is_default) == ((), False)
    assert "Makefile:2 sets no arch" in target.unknown_reason


def test_a_flag_beside_cmakes_unknown_default_is_only_part_of_the_answer(tree):
    project = tree({"CMakeLists.txt": CMAKE + "set(CMAKE_CUDA_FLAGS -arch=sm_86)\n" + LIBRARY}, gpu="sm_80")
    target = project.target()
    assert project.built() == "86 / 86"
    assert "default as well" in target.unknown_reason
    assert target.runs_on(target.gpus[0]) is None


def test_presets_that_differ_are_the_users_choice(tree):
    presets = ",".join(
        f'{{"name": "p{n}", "cacheVariables": {{"CMAKE_CUDA_ARCHITECTURES": "{n}"}}}}' for n in (80, 86)
    )
    project = tree(
        {"CMakeLists.txt": CMAKE + LIBRARY, "CMakePresets.json": f'{{"configurePresets": [{presets}]}}'}
    )
    assert "preset that you choose" in project.target().unknown_reason


@pytest.mark.parametrize(("name", "text", "line"), [
    ("CMakeLists.txt", CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 86\n" + LIBRARY, 3),
    ("CMakeLists.txt", CMAKE + "if(A)\n" + LIBRARY, 3),
    ("Makefile", "FLAGS = -arch=sm_86\nk.o: k.cu\n    nvcc $(FLAGS) k.cu\n", 3),
    ("Makefile", "\nifdef A\n" + RULE, 2),
    ("Makefile", RULE + "FLAGS = $(ARCH\n", 3),
    ("setup.py", TORCH + "setup(\n", 4),
    ("p.vcxproj", "<Project>\n<ItemGroup>\n</Project>\n", 3),
    ("compile_commands.json", '[\n{"file": }', 2),
])  # fmt: skip
def test_a_half_typed_file_is_named_with_its_line(tree, name, text, line):
    project = tree({name: text}, toolkit="12.4")
    settings = project.settings()
    assert [notice.split(": ")[0] for notice in settings.notices] == [f"{project.path(name)}:{line}"]
    assert not settings.errors
    assert not settings.target.archs
    assert name in settings.target.unknown_reason
    assert name.endswith(".json") or project.change("raise 86") is None


@pytest.mark.parametrize(("own", "built"), [("", "/"), ("set(CMAKE_CUDA_ARCHITECTURES 86)\n", "86 / 86")])
def test_broken_presets_may_hold_the_arch_unless_the_project_sets_it(tree, own, built):
    project = tree({"CMakeLists.txt": own + CMAKE + LIBRARY, "CMakePresets.json": "{\n,"}, toolkit="12.4")
    assert project.built() == built and "CMakePresets.json:2" in project.settings().notices[0]
    assert own or "CMakePresets.json:2" in project.target().unknown_reason


def test_other_sources_still_count_beside_a_broken_one(tree):
    project = tree(
        {"compile_commands.json": "[", "CMakeLists.txt": "set(", "Makefile": "FLAGS = -arch=sm_86\n" + RULE}
    )
    assert project.built() == "86 / 86"
    assert len(project.settings().notices) == 2


def test_utf_16_is_named_as_the_cause(tree):
    project = tree({})
    (project.root / "CMakeLists.txt").write_text(CMAKE, encoding="utf-16-le")
    assert "UTF-16" in project.settings().notices[0]


@pytest.mark.parametrize(("name", "text"), [
    ("Makefile", "A := xx\n" + "A := $(A)$(A)\n" * 40 + RULE),
    ("Makefile", "f = $(call f)$(call f)\nFLAGS := $(call f)\n" + RULE),
    ("Makefile", "f = $(eval $(value f))\n$(f)\n" + RULE),
    ("CMakeLists.txt", "function(f)\nf()\nendfunction()\nf()\n"),
    ("CMakeLists.txt", "while(1)\nendwhile()\n"),
    ("CMakeLists.txt", "set(A xx)\n" + "set(A ${A}${A})\n" * 40),
    ("setup.py", "def f():\n    f()\nf()\n"),
    ("setup.py", "a = [1]\n" + "a += a\n" * 40),
])  # fmt: skip
def test_blow_ups_are_bounded(tree, name, text):
    assert "loops or grows" in tree({name: text}).settings().notices[0]


@pytest.mark.parametrize("files", [
    {"Makefile": "include a.mk\n" + RULE, "a.mk": "include Makefile\nFLAGS = -arch=sm_86\n"},
    {"CMakeLists.txt": CMAKE + "include(a.cmake)\nadd_subdirectory(.)\n" + LIBRARY, "a.cmake": "include(a.cmake)\n" + SET_86},
    {"Makefile": "FLAGS = -arch=sm_86\nk.o: other\nother: k.o\n" + RULE},
])  # fmt: skip
def test_cycles_end(tree, files):
    assert tree(files).built() == "86 / 86"


def test_nothing_of_the_project_is_run(tree):
    touch = "touch @ROOT@/ran"
    project = tree({
        "Makefile": f"A := $(shell {touch})\nB != {touch}\n$(file >ran,x)\n",
        "CMakeLists.txt": f"execute_process(COMMAND {touch})\nfile(WRITE ran x)\n",
        "setup.py": f"import os, pathlib\nos.system('{touch}')\nopen('@ROOT@/ran', 'w')\npathlib.Path('@ROOT@/ran').touch()\n",
    })  # fmt: skip
    assert not project.target().archs
    assert not (project.root / "ran").exists()
