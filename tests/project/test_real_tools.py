"""Each set-up is given to the real tool too, and its nvcc command to `nvcc --dryrun`."""

import json

import pytest

from tests.project.helpers import (
    CMAKE,
    RULE,
    assert_agrees,
    cmake_command,
    installed_toolkit,
    make_command,
    needs,
    run,
)

LIBRARY = "add_library(k k.cu)\n"
OLD_CMAKE = "cmake_minimum_required(VERSION 3.10)\nproject(p CUDA)\n"

COMMANDS = [
    "",
    "-arch=sm_86",
    "-arch sm_86 --use_fast_math",
    "--gpu-architecture=compute_86 --expt-relaxed-constexpr",
    "-gencode code=sm_86,arch=compute_86",
    "-gencode arch=compute_80,code=[sm_80,sm_86,compute_80]",
    r"--generate-code=arch=compute_86,code=\"sm_86,compute_86\"",
    "-arch=compute_80 -code=sm_80,sm_86 -code sm_89",
    "-arch=sm_80 -gencode arch=compute_90,code=sm_90",
    "-arch=sm_90 -arch=sm_80",
    "-arch=sm_90a",
    "-arch=compute_90a",
    "-gencode arch=compute_90,code=sm_90a",
    "-arch=all",
    "-arch=all-major",
    "-DA=1,B -D C -Xcompiler -march=native -Xptxas -v",
    "--options-file flags.rsp",
]

MAKEFILES = {
    "plain": "FLAGS = -arch=sm_86 -DN=4\n" + RULE,
    "no flag": RULE,
    "commented out": "FLAGS = -O2 # -arch=sm_86\n#FLAGS += -arch=sm_89\n" + RULE,
    "list that never reaches nvcc": "SM_VERSIONS := sm_80 sm_86\nFLAGS = -O2\n" + RULE,
    "late binding": "FLAGS = -arch=sm_$(SM)\nSM = 80\n" + RULE + "SM = 89\n",
    "early binding": "SM = 80\nFLAGS := -arch=sm_${SM}\nSM = 89\n" + RULE,
    "defaults and override": "SM ?= 86\nSM ?= 80\noverride FLAGS += -arch=sm_$(SM)\nFLAGS = -arch=sm_90\n" + RULE,
    "continued": "FLAGS = -gencode arch=compute_80,code=sm_80 \\\n\t-gencode arch=compute_86,code=[sm_86,compute_86]\n" + RULE,
    "foreach": "SMS = 80 86\nFLAGS = $(foreach s,$(SMS),-gencode arch=compute_$s,code=sm_$(s))\n" + RULE,
    "eval in foreach": "SMS ?= 86 75 80\nifeq ($(FLAGS),)\n$(foreach sm,$(SMS),$(eval FLAGS += -gencode arch=compute_$(sm),code=sm_$(sm)))\nTOP := $(lastword $(sort $(SMS)))\nFLAGS += -gencode arch=compute_$(TOP),code=compute_$(TOP)\nendif\n" + RULE,
    "call": "gen = -gencode arch=compute_$(1),code=sm_$(1)\nFLAGS = $(call gen,80) $(call gen,$(subst .,,8.9))\n" + RULE,
    "else if": "CARD = ada\nifeq ($(CARD),hopper)\n  SM = 90\nelse ifeq \"$(CARD)\" \"ada\"\n  SM = 89\nelse\n  SM = 80\nendif\nifndef DEBUG\n\tFLAGS = -arch=sm_$(SM) -use_fast_math\nendif\n" + RULE,
    "include": {"Makefile": "include conf/cuda.mk\n-include local.mk\n" + RULE, "conf/cuda.mk": "FLAGS = -arch=sm_89\n"},
    "pattern rule": {"Makefile": "NVCC = nvcc\nOBJS = $(patsubst src/%.cu,obj/%.o,$(wildcard src/*.cu))\napp: $(OBJS)\n\t$(NVCC) -arch=sm_90 $^\nobj/%.o: src/%.cu | obj\n\t@$(NVCC) -arch=sm_80 -c $< -o $@\nobj:\n\tmkdir obj\n", "src/k.cu": ""},
    "suffix rule": ".SUFFIXES: .cu .o\nall: k.o\n.cu.o:\n\tnvcc -arch=sm_86 -c $<\n",
    "static pattern": "SRC = k.cu\n$(SRC:.cu=.o): %.o: %.cu ; nvcc -arch=sm_86 -c $*.cu\n",
    "vpath": {"Makefile": "vpath %.cu src\nall: k.o\n%.o: %.cu\n\tnvcc -arch=sm_86 -c $<\n", "src/k.cu": ""},
    "target variable": "FLAGS = -DA\nall: k.o\nall: FLAGS += -arch=sm_89\nk.o: FLAGS += -DB\n" + RULE,
    "default goal": ".DEFAULT_GOAL := new\nold:\n\tnvcc -arch=sm_75 -c k.cu\nnew:\n\tnvcc -arch=sm_90 -c k.cu\n",
    "canned recipe": "define compile\n@echo compiling\nnvcc -arch=sm_$1 -c $<\nendef\nk.o: k.cu\n\t$(call compile,86)\n",
    "rule from eval": "define rule\nk_$(1).o: k.cu\n\tnvcc -arch=sm_$(1) -c $$< -o $$@\nendef\nall: k_86.o\n$(foreach s,80 86,$(eval $(call rule,$(s))))\n",
    "filter": "ALL = -arch=sm_75 -O2 -DX\nFLAGS = $(filter-out -arch=%,$(ALL)) $(addprefix -arch=sm_,$(word 2,80 86)) $(if $(DEBUG),-DD,-DR)\n" + RULE,
    "computed name": "CARD = b\nARCH_a = 80\nARCH_b = 86\nFLAGS = -arch=sm_$(ARCH_$(CARD))\n" + RULE,
    "shell elsewhere": "NVCC := $(shell which nvcc)\nifeq ($(shell uname),Darwin)\nFLAGS += -m64\nendif\nFLAGS += -arch=sm_86 -I$(shell pwd)/inc\n" + RULE.replace("nvcc", "$(NVCC)"),
    "flag for the host": "CFLAGS = -arch x86_64\nall: k.o m.o\nm.o:\n\tcc $(CFLAGS) -c m.c\n" + RULE,
    "windows line ends": ("\ufeff# café\nFLAGS = -O2 \\\n  -arch=sm_86\n" + RULE).replace("\n", "\r\n"),
}  # fmt: skip

CMAKE_LISTS = {
    "default": CMAKE + LIBRARY,
    "old default": OLD_CMAKE + LIBRARY,
    "list": CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 80 86-real 89-virtual)\n" + LIBRARY,
    "quoted, upper case": CMAKE + 'SET(CMAKE_CUDA_ARCHITECTURES "80;90a")\nADD_LIBRARY(k k.cu)\n',
    "too late": CMAKE + LIBRARY + "set(CMAKE_CUDA_ARCHITECTURES 89)\n",
    "guard after project": CMAKE + "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n set(CMAKE_CUDA_ARCHITECTURES 89)\nendif()\n" + LIBRARY,
    "guard before project": CMAKE.replace("project", "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n set(CMAKE_CUDA_ARCHITECTURES 89)\nendif()\nproject") + LIBRARY,
    "cache after project": CMAKE + 'set(CMAKE_CUDA_ARCHITECTURES 89 CACHE STRING "")\n' + LIBRARY,
    "forced cache": CMAKE + 'set(CMAKE_CUDA_ARCHITECTURES 89 CACHE STRING "" FORCE)\n' + LIBRARY,
    "property": CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 80)\n" + LIBRARY + 'set_target_properties(k PROPERTIES FOLDER x CUDA_ARCHITECTURES "86;89")\n',
    "appended property": CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 80)\n" + LIBRARY + "set_property(TARGET k APPEND PROPERTY CUDA_ARCHITECTURES 90)\n",
    "all-major": CMAKE + "set(CMAKE_CUDA_ARCHITECTURES all-major)\n" + LIBRARY,
    "flags, set late": OLD_CMAKE + LIBRARY + 'set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -arch=sm_86 --use_fast_math")\n',
    "flags beside the default": CMAKE + 'string(APPEND CMAKE_CUDA_FLAGS " -gencode arch=compute_89,code=sm_89")\n' + LIBRARY,
    "off": CMAKE + "set(CMAKE_CUDA_ARCHITECTURES OFF)\n" + LIBRARY + "target_compile_options(k PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-arch=sm_89 --expt-relaxed-constexpr> $<$<COMPILE_LANGUAGE:CXX>:-ffast-math>)\n",
    "shell groups": OLD_CMAKE + LIBRARY + 'target_compile_options(k PRIVATE "SHELL:-gencode arch=compute_80,code=sm_80" "SHELL:-gencode arch=compute_86,code=sm_86")\n',
    "foreach": OLD_CMAKE + 'set(SMS 8.0 8.6)\nforeach(s IN LISTS SMS)\n string(REPLACE "." "" s ${s})\n string(APPEND CMAKE_CUDA_FLAGS " -gencode=arch=compute_${s},code=sm_${s}")\nendforeach()\n' + LIBRARY,
    "function and macro": CMAKE + "function(pick out)\n set(${out} ${ARGN} PARENT_SCOPE)\n set(CMAKE_CUDA_ARCHITECTURES 90)\nendfunction()\nmacro(lib name)\n cmake_parse_arguments(A \"\" \"\" \"SOURCES;ARCHS\" ${ARGN})\n add_library(${name} ${A_SOURCES})\n set_property(TARGET ${name} PROPERTY CUDA_ARCHITECTURES ${A_ARCHS})\nendmacro()\npick(MINE 80 86)\nlib(k SOURCES k.cu ARCHS ${MINE})\n",
    "by toolkit": CMAKE + 'if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11.8 OR (UNIX AND NOT UNIX))\n set(A 70)\nelse()\n set(A 90 80 80)\nendif()\nlist(REMOVE_DUPLICATES A)\nlist(SORT A)\nlist(POP_BACK A TOP)\nlist(TRANSFORM A APPEND -real)\nset(CMAKE_CUDA_ARCHITECTURES ${A} ${TOP})\n' + LIBRARY,
    "options": CMAKE + 'option(NEW "" ON)\noption(FAST "" OFF)\nif(NEW)\n set(CMAKE_CUDA_ARCHITECTURES 89)\nendif()\nif(FAST)\n add_compile_options(--use_fast_math)\nendif()\n' + LIBRARY,
    "subdirectory": {"CMakeLists.txt": CMAKE + "set(CMAKE_CUDA_ARCHITECTURES 86)\nadd_subdirectory(other)\nadd_compile_definitions(TOP)\nadd_subdirectory(src)\n", "other/CMakeLists.txt": "set(CMAKE_CUDA_ARCHITECTURES 90)\n", "src/CMakeLists.txt": "file(GLOB_RECURSE S CONFIGURE_DEPENDS *.cu)\nadd_library(k ${S})\n", "src/deep/k.cu": ""},
    "module": {"CMakeLists.txt": CMAKE + "list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)\ninclude(Gpu)\n" + LIBRARY, "cmake/Gpu.cmake": "set(CMAKE_CUDA_ARCHITECTURES 89)\nreturn()\nset(CMAKE_CUDA_ARCHITECTURES 80)\n"},
    "usage requirements": OLD_CMAKE + 'add_library(flags INTERFACE)\nadd_library(p::flags ALIAS flags)\ntarget_compile_options(flags INTERFACE -arch=sm_86)\ntarget_compile_definitions(flags INTERFACE REAL=double)\n' + LIBRARY + "target_link_libraries(k PRIVATE p::flags)\ntarget_compile_definitions(k PUBLIC -DN=2 INTERFACE NOT_OURS)\n",
    "source property": OLD_CMAKE + LIBRARY + 'set_source_files_properties(k.cu PROPERTIES COMPILE_FLAGS "-arch=sm_89")\n',
    "build type": OLD_CMAKE + 'set(CMAKE_BUILD_TYPE Release)\nset(CMAKE_CUDA_FLAGS_DEBUG -arch=sm_80)\nstring(APPEND CMAKE_CUDA_FLAGS_RELEASE " -arch=sm_86")\n' + LIBRARY + "target_compile_definitions(k PRIVATE $<IF:$<CONFIG:Debug>,SLOW,QUICK>)\n",
    "comments, line ends": ("\ufeff" + CMAKE + "#[[ é\nset(CMAKE_CUDA_ARCHITECTURES 80)\n]]\nset(CMAKE_CUDA_ARCHITECTURES\n\t86 # Ampère\n\t# 89\n)\n" + LIBRARY).replace("\n", "\r\n"),
}  # fmt: skip


def files_of(setup, name):
    return setup if isinstance(setup, dict) else {name: setup}


@needs("nvcc")
@pytest.mark.parametrize("flags", COMMANDS)
def test_compile_database(tree, flags):
    command = f"nvcc {flags} -c k.cu"
    database = json.dumps([{"directory": "@ROOT@", "file": "k.cu", "command": command}])
    files = {"compile_commands.json": database, "flags.rsp": '-arch=sm_89\n"-DA=1"\n'}
    project = tree(files, toolkit=str(installed_toolkit()))
    assert_agrees(project, command, project.root)


@needs("nvcc", "make")
@pytest.mark.parametrize("name", MAKEFILES)
def test_make(tree, name):
    project = tree(files_of(MAKEFILES[name], "Makefile"), toolkit=str(installed_toolkit()))
    assert_agrees(project, *make_command(project))


@needs("nvcc", "cmake", "make")
@pytest.mark.parametrize("name", CMAKE_LISTS)
def test_cmake(tree, cmake_seed, name):
    project = tree(files_of(CMAKE_LISTS[name], "CMakeLists.txt"), toolkit=str(installed_toolkit()))
    assert_agrees(project, *cmake_command(project, cmake_seed))


@needs("nvcc", "cmake", "make")
def test_cmake_preset(tree, cmake_seed):
    presets = [
        {"name": "base", "hidden": True, "cacheVariables": {"CMAKE_CUDA_ARCHITECTURES": "80;86-real"}},
        {
            "name": "dev",
            "inherits": "base",
            "cacheVariables": {"CMAKE_BUILD_TYPE": {"type": "STRING", "value": "Release"}},
        },
    ]
    document = json.dumps({"version": 3, "configurePresets": presets})
    project = tree({"CMakeLists.txt": CMAKE + LIBRARY, "CMakePresets.json": document})
    assert_agrees(project, *cmake_command(project, cmake_seed, "--preset", "dev"))


@needs("nvcc", "cmake", "make")
def test_a_folder_that_cmake_configured_from_nothing(tree):
    guard = "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\n set(CMAKE_CUDA_ARCHITECTURES 89)\nendif()\n"
    project = tree(
        {
            "CMakeLists.txt": CMAKE + guard + LIBRARY + "target_include_directories(k PRIVATE inc)\n",
            "inc/a.h": "",
        }
    )
    run("cmake -S . -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", project.root)
    (entry,) = json.loads(project.read("build/compile_commands.json"))
    for _ in ("with the database", "with only the cache"):
        assert_agrees(project, entry["command"], entry["directory"])
        assert project.target().toolkit == installed_toolkit()
        assert project.target().arch_is_default
        assert project.settings().include_dirs == (project.path("inc"),)
        (project.root / "build/compile_commands.json").unlink(missing_ok=True)
        project.project.refresh()

    run("cmake -S . -B build", project.root)
    project.apply(project.change("raise 86"))
    assert project.built() == "86 / 86"
    run("cmake -S . -B build", project.root)
    (entry,) = json.loads(project.read("build/compile_commands.json"))
    assert_agrees(project, entry["command"], entry["directory"])
    assert project.built() == "86 / 86"


ACTIONS = {"raise 89": "89", "add 87": "87", "choose 80": "80"}
UNCHANGEABLE = {"rule from eval"}


def check_action(project, action, command):
    before = {arch.digits for arch in project.target().archs}
    change = project.change(action)
    if change is None:
        assert ACTIONS[action] in before
        assert action != "raise 89" or min(project.target().archs).digits == "89"
        return
    project.apply(change)
    assert_agrees(project, *command(project))
    assert ACTIONS[action] in {arch.digits for arch in project.target().archs}


@needs("nvcc", "make")
@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("name", [name for name in MAKEFILES if name not in UNCHANGEABLE])
def test_make_passes_the_new_flag(tree, name, action):
    project = tree(files_of(MAKEFILES[name], "Makefile"), toolkit=str(installed_toolkit()))
    check_action(project, action, make_command)


@needs("nvcc", "cmake", "make")
@pytest.mark.parametrize(
    ("name", "action"), [(name, list(ACTIONS)[index % 3]) for index, name in enumerate(CMAKE_LISTS)]
)
def test_cmake_passes_the_new_flag(tree, cmake_seed, name, action):
    project = tree(files_of(CMAKE_LISTS[name], "CMakeLists.txt"), toolkit=str(installed_toolkit()))
    check_action(project, action, lambda edited: cmake_command(edited, cmake_seed))
