import os
import shutil
import subprocess
import time

import pytest

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.predefined import Preamble
from cuda_ls.cuda.target import Target
from cuda_ls.ide.display import compiler
from cuda_ls.ide.display.compiler import compile_report
from cuda_ls.project.machine import find_program
from cuda_ls.project.settings import Settings

SM_80, SM_90 = Arch(8, 0), Arch(9, 0)
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses a shell script")


@pytest.fixture
def report(tmp_path):
    """Writes the files, and compiles the first."""
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")

    def run(files, archs=(SM_80,), defines=(), includes=(), gpus=(), pre_includes=()):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        before = set(tmp_path.rglob("*"))
        folders = tuple(str(tmp_path / folder) for folder in includes)
        settings = Settings(str(tmp_path), Target(cubin=archs, gpus=gpus), defines, folders, frozenset())
        settings = settings._replace(preamble=Preamble(headers=pre_includes))
        result = compile_report(find_program("nvcc"), str(tmp_path / next(iter(files))), settings)
        assert set(tmp_path.rglob("*")) == before
        return result

    return run


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def places(result, folder):
    return [(os.path.relpath(m.path, folder), m.line, m.severity) for m in result.messages]


def test_the_builds_pre_included_headers_come_first(report, tmp_path):
    files = {
        "a.cu": "__global__ void k(real *x) { *x = ONE; }",
        "my inc/a.h": "typedef float real;",
        "inc/b.h": "#define ONE 1",
    }
    result = report(files, includes=["inc"], pre_includes=(str(tmp_path / "my inc/a.h"), "b.h"))
    assert (places(result, tmp_path), len(result.kernels)) == ([], 1)


def test_each_kernel_has_its_plain_name_and_its_resources_on_each_arch(report):
    source = """
        namespace outer { namespace { __global__ void nested(int *p) { *p = 1; } } }
        struct P { int x; };
        static __global__ void local(P p, int *q) { *q = p.x; }
        extern "C" __global__ void plain_c() {}
        template <int N> __global__ void tiled(float *p) {
            __shared__ float tile[N];
            tile[threadIdx.x] = p[threadIdx.x]; __syncthreads(); p[threadIdx.x] = tile[N - 1 - threadIdx.x];
        }
        __global__ void __launch_bounds__(1024, 2) crowded(float *p) {
            float v[48];
            #pragma unroll
            for (int i = 0; i < 48; i++) v[i] = p[i * 99 + threadIdx.x];
            __syncthreads();
            #pragma unroll
            for (int i = 0; i < 48; i++) p[i + threadIdx.x] = v[i];
        }
        void use() { outer::nested<<<1, 1>>>(0); local<<<1, 1>>>({}, 0); tiled<64><<<1, 1>>>(0); tiled<256><<<1, 1>>>(0); }
    """
    result = report({"a.cu": source}, archs=(SM_80, SM_90))
    assert result.messages == ()
    shared = [("crowded", 0), ("local", 0), ("nested", 0), ("plain_c", 0), ("tiled", 256), ("tiled", 1024)]
    for arch in (SM_80, SM_90):
        assert sorted((k.name, k.shared) for k in result.kernels if k.arch == arch) == shared
    for kernel in result.kernels:
        assert (kernel.spill_stores > 0) == (kernel.spill_loads > 0) == (kernel.name == "crowded")
        assert kernel.registers == 32 if kernel.name == "crowded" else 0 < kernel.registers < 32


def test_of_many_archs_it_takes_the_lowest_and_what_the_card_runs(report):
    archs = (SM_80, Arch(8, 6), SM_90)
    result = report({"a.cu": "__global__ void k() {}"}, archs=archs, gpus=(Arch(8, 9),))
    assert sorted(kernel.arch for kernel in result.kernels) == [SM_80, Arch(8, 6)]


def test_errors_and_warnings_stand_on_their_lines(report, tmp_path):
    source = (
        '\ufeff#include "b.cuh"\r\n__global__ void k() {\r\n  int unused;\r\n}\r\nvoid f() { missing(); }\r\n'
    )
    result = report({"a.cu": source, "b.cuh": "\n__global__ int wrong();\n"})
    assert places(result, tmp_path) == [("b.cuh", 2, "error"), ("a.cu", 3, "warning"), ("a.cu", 5, "error")]
    assert result.messages[-1].text == 'identifier "missing" is undefined'
    assert result.kernels == ()


def test_a_missing_header_has_a_column(report):
    (message,) = report({"a.cu": '\n#include "absent.h"\n'}).messages
    assert (message.line, message.column, message.severity) == (2, 10, "error")
    assert "absent.h" in message.text


def test_an_error_of_ptxas_names_the_kernel(report, tmp_path):
    result = report(
        {"a.cu": "__global__ void big(int *p) { __shared__ int s[20000]; s[*p] = 1; *p = s[p[1]]; }"}
    )
    assert places(result, tmp_path) == [("a.cu", 1, "error")]
    assert "'big' uses too much shared data" in result.messages[0].text


def test_an_error_in_a_librarys_template_stands_where_it_is_used(report, tmp_path):
    result = report({"a.cu": "#include <utility>\n\nstd::pair<void, int> pair;\n"})
    assert set(places(result, tmp_path)) == {("a.cu", 3, "error")}


@pytest.mark.parametrize(
    "source",
    [
        "extern __device__ int elsewhere(); __global__ void k(int *p) { *p = elsewhere(); }",
        "template <class T> concept Any = true; __global__ void k() {}",
    ],
)
def test_flags_that_the_settings_do_not_hold_cause_no_errors(report, source):
    result = report({"a.cu": source})
    assert ([kernel.name for kernel in result.kernels], result.messages) == (["k"], ())


def test_an_arch_that_nvcc_lacks_is_named(report):
    (message,) = report({"a.cu": ""}, archs=(Arch(1, 3),)).messages
    assert (message.severity, message.text) == ("warning", "Not compiled: this nvcc does not know sm_13.")


@posix_only
def test_odd_paths_and_defines_stay_text(report, tmp_path, monkeypatch):
    monkeypatch.setenv("MARK", str(tmp_path / "ran"))
    odd = "-é a,b 'c' \"d\" $(touch $MARK) `touch $MARK`"
    name = f"{odd}/src/-ccbin=$(touch $MARK).cu"
    source = '#include "near.h"\n#include "../up.h"\n#include <far.h>\nstatic_assert(SUM(N, 2) == 5 && sizeof(TEXT) == 15);\n__global__ void k() { int unused; }'
    files = {name: source, f"{odd}/src/near.h": "", f"{odd}/up.h": "", f"{odd}/inc/far.h": ""}
    defines = ("N=3", "SUM(a,b)=((a)+(b))", 'TEXT="$(touch $MARK)"', "X=`touch $MARK`", "Y=1 -ccbin x")
    result = report(files, defines=defines, includes=(f"{odd}/inc",))
    assert places(result, tmp_path) == [(name, 5, "warning")]
    assert [kernel.name for kernel in result.kernels] == ["k"]


@pytest.mark.posix
@posix_only
def test_the_projects_programs_are_never_run(report, tmp_path, monkeypatch):
    own = script(tmp_path / "bin/nvcc", f"touch {tmp_path}/ran")
    script(tmp_path / "bin/gcc", f"touch {tmp_path}/ran")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    assert find_program("nvcc", [str(tmp_path)]) != own
    assert "lies in the project" in report({"a.cu": ""}).messages[0].text
    os.remove(own)
    assert len(report({"a.cu": "__global__ void k() {}"}).kernels) == 1


@pytest.mark.posix
@posix_only
def test_a_compile_that_takes_too_long_is_ended_with_its_children(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "TIME_LIMIT_SECONDS", 1)
    nvcc = script(tmp_path / "tools/nvcc", f"sleep 60 & echo $! > {tmp_path}/pid; wait")
    settings = Settings(str(tmp_path / "project"), Target(), (), (), frozenset())
    (message,) = compile_report(nvcc, str(tmp_path / "project/a.cu"), settings).messages
    assert message.text == "Not compiled: nvcc took more than 1 s."
    time.sleep(0.2)
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", (tmp_path / "pid").read_text().strip()],
        capture_output=True,
        text=True,
        check=False,
    )
    assert state.stdout.strip()[:1] in ("", "Z")


def test_a_missing_nvcc_is_a_warning(tmp_path):
    settings = Settings(str(tmp_path / "project"), Target(), (), (), frozenset())
    (message,) = compile_report(str(tmp_path / "nvcc"), str(tmp_path / "project/a.cu"), settings).messages
    assert (message.severity, message.text[:13]) == ("warning", "Not compiled:")
