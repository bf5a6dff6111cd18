"""The kinds of build that have no tool here to compare with."""

import json

import pytest

from cuda_ls.cuda.toolkits import Toolkit
from tests.project.helpers import CMAKE, RULE, TORCH, vcproj, vcxproj


def database(**entry):
    return json.dumps([{"directory": "@ROOT@/build", "file": "../k.cu"} | entry])


@pytest.mark.parametrize(("entry", "built"), [
    ({"arguments": ["ccache", "/opt/nvcc", "-arch", "sm_86", "-c", "../k.cu"]}, "86 / 86"),
    ({"command": "clang++-17 --offload-arch=sm_80,sm_86 --cuda-gpu-arch=sm_90 --no-offload-arch=sm_80 ../k.cu"}, "86 90 / 86 90"),
    ({"command": "nvcc @flags.rsp"}, "89 / 89"),
    ({"command": "nvcc -arch=sm_80 --options-file CMakeFiles/k.dir/includes_CUDA.rsp"}, "80 / 80"),
    ({"command": "nvcc -arch=sm_80 -optf absent.rsp"}, "/"),
    ({"command": "nvcc @loop.rsp"}, "/"),
    ({"command": "my-wrapper -c ../k.cu"}, "/"),
    ({"directory": "/in/a/container/build", "file": "/in/a/container/k.cu", "command": "nvcc @flags.rsp"}, "89 / 89"),
])  # fmt: skip
def test_compile_database(tree, entry, built):
    files = {"build/flags.rsp": "-arch=sm_89", "build/loop.rsp": "@loop.rsp @loop.rsp"}
    assert (
        tree(files | {"build/compile_commands.json": "\ufeff" + database(**entry)}, toolkit="12.4").built()
        == built
    )


def test_a_database_from_windows(tree):
    command = r'"C:\Program Files\CUDA\v12.4\bin\nvcc.exe" -I"C:\my p\inc" -DS=\"a\" "--generate-code=arch=compute_86,code=[sm_86]" -c "C:\my p\src\k.cu"'
    text = database(directory="C:/my p/out/build/x64-Debug", file=r"C:\my p\src\k.cu", command=command)
    project = tree({"out/build/x64-Debug/compile_commands.json": text, "src/k.cu": ""})
    settings = project.settings()
    assert project.built() == "86 /"
    assert settings.target.toolkit == Toolkit(12, 4)
    assert settings.target.arch_origin.label == "out/build/x64-Debug/compile_commands.json"
    assert (settings.defines, settings.include_dirs) == (('S="a"',), (project.path("inc"),))


def test_a_cache_alone(tree):
    cache = "CMAKE_CUDA_COMPILER:FILEPATH=/opt/cuda-11.8/bin/nvcc\r\nCMAKE_CUDA_ARCHITECTURES:STRING=70;80-real\r\n"
    project = tree({"build/CMakeCache.txt": cache})
    target = project.target()
    assert (project.built(), target.toolkit, target.flags) == ("70 80 / 70", Toolkit(11, 8), ())
    assert target.arch_origin.label == "build/CMakeCache.txt:2"


def test_the_environment_sets_cmakes_first_value(tree, monkeypatch):
    monkeypatch.setenv("CUDAARCHS", "80;86")
    assert tree({"CMakeLists.txt": CMAKE + "add_library(k k.cu)\n"}).built() == "80 86 / 80 86"


@pytest.mark.parametrize("top", [
    "export SM = 86\nall:\n\tfor d in src; do $(MAKE) -C $$d; done\n",
    "all:\n\tcd src && $(MAKE) SM=86\n",
])  # fmt: skip
def test_a_makefile_inherits_from_the_one_that_runs_it(tree, top):
    project = tree(
        {"Makefile": top, "src/Makefile": "SM ?= 52\nFLAGS = -arch=sm_$(SM)\n" + RULE, "src/k.cu": ""}
    )
    assert project.built() == "86 / 86"
    assert project.target().arch_origin.label.startswith("Makefile:")


@pytest.mark.parametrize(("body", "built"), [
    ("F = ['-gencode', 'arch=compute_80,code=sm_80', '-gencode=arch=compute_86,code=compute_86']", "80 / 86"),
    ("F = [f'-gencode=arch=compute_{a},code=sm_{a}' for a in (70, 80, 86) if a > 75]", "80 86 /"),
    ("F = []\nfor a in os.getenv('ARCHS', '8.0;9.0').split(';'):\n    n = a.replace('.', '')\n    F += ['-gencode', 'arch=compute_%s,code=sm_{}'.format(n) % n]", "80 90 /"),
    ("os.environ['TORCH_CUDA_ARCH_LIST'] = '7.5 8.6+PTX'\nF = ['-O2']", "75 86 / 86"),
    ("os.environ.setdefault('TORCH_CUDA_ARCH_LIST', 'Ampere')\nF = []", "80 86 / 86"),
    ("os.environ['TORCH_CUDA_ARCH_LIST'] = '7.5'\nF = ['-arch=sm_90']", "90 / 90"),
    ("from flags import nvcc\nF = nvcc(sm=89)", "89 / 89"),
    ("import subprocess\nfrom packaging.version import Version\nv = subprocess.check_output(['nvcc', '-V']).split('release ')[1].split(',')[0]\nF = ['-arch=sm_90' if Version(v) >= Version('11.8') else '-arch=sm_80']", "90 / 90"),
])  # fmt: skip
def test_setup_py(tree, body, built):
    call = "\nif __name__ == '__main__':\n    setup(ext_modules=[CUDAExtension('m', sources=glob('src/*.cu'), extra_compile_args={'cxx': ['-march=native'], 'nvcc': F})])\n"
    helper = "def nvcc(sm=52):\n    return ['-arch=sm_' + str(sm)]\n"
    files = {"setup.py": TORCH + "from glob import glob\n" + body + call, "flags.py": helper, "src/k.cu": ""}
    project = tree(files, toolkit="12.4")
    assert project.built() == built, project.target().unknown_reason


def test_setup_py_gives_the_rest_too(tree, monkeypatch):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", "8.9")
    text = "from pathlib import Path\nhere = Path(__file__).parent\nCUDAExtension('m', [str(here / 'k.cu')], include_dirs=[here / 'inc'], define_macros=[('N', 2), ('A', None)], extra_compile_args=['--use_fast_math'])\n"
    project = tree({"setup.py": TORCH + text})
    settings = project.settings()
    assert project.built() == "89 /"
    assert (settings.defines[-2:], settings.include_dirs) == (("N=2", "A"), (project.path("inc"),))
    assert settings.target.fast_math
    assert settings.target.relaxed_constexpr


def test_vcxproj(tree):
    debug = "<CodeGeneration>compute_52,sm_52;$(More);</CodeGeneration><Defines>A=1;%(Defines)</Defines><FastMath>true</FastMath>"
    sheet = "<Project><PropertyGroup><More>compute_80,sm_86</More></PropertyGroup></Project>"
    project = tree({"p.vcxproj": vcxproj(debug, debug), "more.props": sheet})
    settings = project.settings()
    assert project.built() == "52 86 / 52 80"
    assert [arch.digits for arch in settings.target.archs] == ["52", "80"]
    assert (settings.target.toolkit, settings.defines, settings.target.fast_math) == (
        Toolkit(12, 4),
        ("A=1",),
        True,
    )


def test_vcxproj_without_an_arch_has_its_toolkits_default(tree):
    files = {"msvc/p.vcxproj": vcxproj("", "").replace("k.cu", r"..\k.cu")}
    target = tree(files).target()
    assert (str(target.archs[0]), target.arch_is_default) == ("sm_52", True)


@pytest.mark.parametrize(("attributes", "built"), [
    ('Arch="13"', "13 / 13"),
    ("", "10 / 10"),
    ('Arch1="13"', "13 20 / 13 20"),
    ('Arch1="11" Arch2="0"', "11 / 11"),
    ('ExtraNvccOptions="-arch sm_12"', "12 / 12"),
    ('CommandLine="&quot;$(CUDA_BIN_PATH)\\nvcc.exe&quot; -arch=sm_13 -c k.cu"', "13 / 13"),
])  # fmt: skip
def test_vcproj(tree, attributes, built):
    assert tree({"p.vcproj": vcproj(attributes)}).built() == built
