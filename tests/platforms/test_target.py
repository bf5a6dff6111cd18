"""Which platform a file is checked for, and what follows from it."""

import json

import pytest

from cuda_ls.cuda.platforms import NATIVE_PLATFORM
from cuda_ls.text.errors import InputError
from tests.project.helpers import CMAKE, TORCH
from tests.support import check_text

VCXPROJ = """<Project><ItemDefinitionGroup><CudaCompile><CodeGeneration>compute_75,sm_75</CodeGeneration>
<Defines>OF_PROJECT</Defines></CudaCompile></ItemDefinitionGroup><ItemGroup><CudaCompile Include="{}"/></ItemGroup></Project>"""
PROJECT = {"p.vcxproj": VCXPROJ.format("k.cu")}
MAKEFILE = {"Makefile": "k.o: k.cu\n\tnvcc -DOF_MAKEFILE -c k.cu\n"}
LISTS = (
    CMAKE
    + "add_library(k k.cu)\nif(WIN32)\nadd_definitions(-DWINDOWS)\nelseif(UNIX)\nadd_definitions(-DLINUX)\nendif()\n"
)


def cached(line):
    return {"CMakeLists.txt": LISTS, "build/CMakeCache.txt": line + "\n"}


def database(folder, name="compile_commands.json"):
    return {name: json.dumps([{"directory": folder, "file": "k.cu", "command": "nvcc -arch=sm_86 -c k.cu"}])}


TWO_DATABASES = database("C:\\p", "build-a/compile_commands.json") | database(
    "/p", "build-b/compile_commands.json"
)
BY_MAKE = {"Makefile": "ifeq ($(OS),Windows_NT)\nD = WINDOWS\nendif\nk.o: k.cu\n\tnvcc -D$(D)_ -c k.cu\n"}
BY_PYTHON = {"setup.py": TORCH + "import sys, platform\nCUDAExtension('k', ['k.cu'], extra_compile_args={'nvcc': [f'-D{os.name}_{sys.platform}_{platform.system()}']})\n"}  # fmt: skip


@pytest.mark.parametrize(("files", "setting", "platform", "source", "define"), [
    ({}, None, NATIVE_PLATFORM, None, None),
    ({}, "Windows", "windows", "the command line", None),
    ({"cuda-ls.toml": 'platform = "windows"'}, None, "windows", "cuda-ls.toml", None),
    (PROJECT, "linux", "windows", "p.vcxproj", "OF_PROJECT"),
    ({"p.vcxproj": VCXPROJ.format("SRC\\K.CU"), "src/k.cu": ""}, "linux", "windows", "p.vcxproj", "OF_PROJECT"),
    ({"p.vcxproj": VCXPROJ.format("far/other.cu")}, "linux", "windows", "p.vcxproj", None),
    (PROJECT | MAKEFILE, "linux", "linux", "the command line", "OF_MAKEFILE"),
    (PROJECT | {"Makefile": MAKEFILE["Makefile"].replace("-c", "-arch=sm_86 -c")}, "windows", "windows", "p.vcxproj", "OF_PROJECT"),
    (cached("CMAKE_CUDA_COMPILER:FILEPATH=C:/CUDA/bin/nvcc.exe"), "linux", "windows", "build/CMakeCache.txt", "WINDOWS"),
    (cached("CMAKE_GENERATOR:INTERNAL=Visual Studio 17 2022"), "linux", "windows", "build/CMakeCache.txt", "WINDOWS"),
    (cached("CMAKE_CXX_COMPILER:FILEPATH=/usr/bin/c++"), "windows", "linux", "build/CMakeCache.txt", "LINUX"),
    ({"CMakeLists.txt": LISTS}, "windows", "windows", "the command line", "WINDOWS"),
    ({"CMakeLists.txt": LISTS}, "linux", "linux", "the command line", "LINUX"),
    (database("C:\\p"), "linux", "windows", "compile_commands.json", None),
    (database("/p"), "windows", "linux", "compile_commands.json", None),
    (TWO_DATABASES, "windows", "windows", "build-a/compile_commands.json", None),
    (TWO_DATABASES, "linux", "linux", "build-b/compile_commands.json", None),
    (BY_MAKE, "windows", "windows", "the command line", "WINDOWS_"),
    (BY_MAKE, "linux", "linux", "the command line", "_"),
    (BY_PYTHON, "windows", "windows", "the command line", "nt_win32_Windows"),
    (BY_PYTHON, "linux", "linux", "the command line", "posix_linux_Linux"),
])  # fmt: skip
def test_the_build_then_the_setting_then_the_machine(tree, files, setting, platform, source, define):
    settings = tree(files, platform=setting).settings()
    assert (settings.target.platform, settings.target.platform_source) == (platform, source)
    assert settings.defines[-1:] == ((define,) if define else ())


def test_a_header_has_the_platform_of_its_neighbours(tree):
    assert tree(PROJECT | {"a.cuh": ""}, platform="linux").target("a.cuh").platform == "windows"


def test_a_misspelt_platform(tree):
    with pytest.raises(InputError, match="windows"):
        tree({}, platform="window")


def value_in_a_run(folder, platform, expression, before=""):
    """Read off the index that a kernel overruns an array with."""
    code = f"{before}\n__global__ void k() {{ __shared__ char a[1]; a[1000 + ({expression})] = 0; }}\nint main() {{ k<<<1, 1>>>(); }}\n"
    _, report = check_text(folder, code, f"--platform {platform} --select out-of-bounds")
    assert report.damaged == 0
    return next((int(each.message.split("`a[")[1].split("]")[0]) - 1000 for each in report.findings), None)


@pytest.mark.parametrize(("expression", "before", "linux", "windows"), [
    ("sizeof(long) + sizeof(unsigned long int) + sizeof(1L) + sizeof(1UL + 1)", "", 32, 16),
    ("sizeof(size_t) + sizeof(int64_t) + sizeof(long long) + sizeof(ptrdiff_t) + sizeof(5000000000)", "", 40, 40),
    ("sizeof(wchar_t) + sizeof(long2)", "", 20, 10),
    ("sizeof(S)", "struct S { char c; long l; long double d; };", 32, 16),
    ("sizeof(S)", "struct S { char c; int b : 4; };", 4, None),
    ("sizeof(S)", "struct S { int a : 3, b : 4, c; };", 8, 8),
    ("(unsigned long)-1 % 1000", "", 615, 295),
    ("-1L < 1U", "", 1, 0),
    ("std::is_same<size_t, unsigned long long>::value + 2 * std::is_same<long, int>::value", "", 0, 1),
    ("f(sizeof(int))", "constexpr int f(unsigned long) { return 1; } constexpr int f(unsigned long long) { return 2; }", 1, 2),
    ("LONG_MAX % 1000 + RAND_MAX % 100", "", 854, 714),
    ("N", "#include <missing.h>\n#if defined(_WIN32) && defined(_MSC_VER)\n#define N 2\n#else\n#define N 1\n#endif", 1, 2),
    ("N", "#include <missing.h>\n#if defined(__linux__) || defined(__GNUC__)\n#define N 1\n#else\n#define N 2\n#endif", 1, 2),
    ("sizeof(unsigned __int64) + sizeof(__int16) + sizeof(__int64)", "", 18, 18),
    ("sizeof(DWORD)", "", None, 4),
])  # fmt: skip
def test_sizes_and_macros(tmp_path, expression, before, linux, windows):
    assert [value_in_a_run(tmp_path, name, expression, before) for name in ("linux", "windows")] == [
        linux,
        windows,
    ]


def test_sizes_in_the_walk(tmp_path):
    code = "cudaError_t f(long *d, size_t *s, int n) {{ return cudaMemset({}, 0, n * sizeof({})); }}"

    def messages(platform, *names):
        return [
            each.message
            for each in check_text(tmp_path, code.format(*names), f"--platform {platform}")[1].findings
        ]

    assert messages("linux", "d", "int") and not messages("windows", "d", "int")
    assert not messages("linux", "s", "unsigned long")
    assert "`unsigned long long` (8 bytes)" in messages("windows", "s", "unsigned long")[0]


@pytest.mark.parametrize("code", [
    "__declspec(dllexport) int __cdecl f(unsigned __int64 n) { STATEMENT }",
    "static __forceinline void __fastcall f(int __unaligned *p, void (__stdcall *g)(int)) { STATEMENT }",
    "static __inline int __vectorcall f(_In_ const int *p, _Out_writes_(n) int *q, _In_opt_ int n) { STATEMENT }",
    "int WINAPI WinMain(HINSTANCE a, HINSTANCE b, LPSTR c, int d) { STATEMENT }",
    "struct __declspec(align(16)) S { int x; }; LRESULT CALLBACK f(HWND w) { STATEMENT }",
    "void f(int n) { __pragma(warning(push)) __assume(n > 0); unsigned __int32 m = __alignof(int) + 1i64; STATEMENT }",
    "#include <windows.h>\nvoid f() { __try { STATEMENT } __except (EXCEPTION_EXECUTE_HANDLER) { Sleep(1); } }",
])  # fmt: skip
def test_the_keywords_of_msvc(tmp_path, code):
    _, report = check_text(tmp_path, code.replace("STATEMENT", "cudaSetDevice(0);"), "--platform windows")
    assert (report.damaged, report.errors, [each.rule for each in report.findings]) == (
        0,
        [],
        ["unchecked-call"],
    )


@pytest.mark.parametrize("call", ["_strdup(b)", "_isnan(1.0)", "localtime_s(0, 0)"])
def test_the_c_library_of_msvc(tmp_path, call):
    code = f"#include <stdlib.h>\nint main(int n, char **a) {{ char *b = a[0]; {call}; return cudaSetDevice(0); }}\n"
    assert check_text(tmp_path, code, "--platform windows")[1].findings == []
