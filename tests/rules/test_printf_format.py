import pytest

from cuda_ls.text.source import Source
from tests.support import Case, check_text, verify

PARAMETERS = "int n, size_t size, float x, half h, float3 v, const char *s, cudaError_t e"


def host(statements, before="", **expected):
    return Case(f"{before}\nvoid f({PARAMETERS}) {{ {statements} }}\n", **expected)


def kernel(statements, before="", **expected):
    return Case(f"{before}\n__global__ void k({PARAMETERS}) {{ {statements} }}\n", **expected)


def template(statement, *types):
    calls = "".join(f"show(({type})1);" for type in types)
    return Case(
        f"template <class T> void show(T v) {{ {statement} }}\n__global__ void k(); void f() {{ {calls} }}"
    )


@pytest.mark.parametrize("each", [
    kernel('printf("%5d\\n", «x»);', says="`%5d` takes an integer", fixed='"%5f\\n"'),
    kernel('printf("100%% " "%f", «n»);', fixed='"%d"'),
    kernel('printf("%d", «size»);', says="a 32-bit integer", fixed="%llu"),
    kernel('printf("%llx", «n»);', says="a 64-bit integer", fixed='"%x"'),
    kernel('printf("%f", «h»);', fixed="__half2float(h)"),
    kernel('printf("%f", «v»);', fixed=None),
    kernel('«printf»("%d %*d", n, n);', says="takes 3 values, and `printf` gets 2: it prints garbage"),
    host('«fprintf»(stderr, "done", n);', says="the rest is not printed"),
    host('char b[9]; snprintf(b, 9, "%s", «e»);', says="crashes", fixed="cudaGetErrorString(e)"),
    host('std::string t; std::printf("%s", «t»);', fixed="t.c_str()"),
    host('printf("%d", «s»);', fixed='"%s"'),
    host("SHOW(«x»);", '#define SHOW(v) printf("%d", v)', fixed=None),
    template('printf("%d", «v»);', "float", "double"),
    kernel('printf("%d %u %c %lu %zu %.*f %s %p %p %%", n, n, true, size, size, n, x, s, &x, 0);'),
    host('printf("%d %lld %m", size, n); printf(s, n); printf("%2$d %1$f", x, n);'),
    host('printf("%" PRIu64 " %d", size); printf("%d %d", BOTH); printf("%f", unseen());'),
    host('my::printf("%d", x);'),
    template('printf("%d", v);', "float", "int"),
    template('if (typeid(T) == typeid(int)) printf("%d", v);', "float"),
    Case('template <class... A> __device__ void say(A... a) { printf("%d %d", a...); } __global__ void k() { say(1, 2); }'),
])  # fmt: skip
def test_printf_format(tmp_path, each):
    verify(tmp_path, "printf-format", each)


def test_the_host_compiler_checks_its_own_files(tmp_path):
    code = "#include <cuda_runtime.h>\n" + host('cudaFree(0); printf("%d", x);').code
    assert check_text(tmp_path, code, "--select printf-format", name="a.cpp")[1].findings == []


def test_an_edit_within_the_format_is_seen(tmp_path):
    workspace, report = check_text(tmp_path, kernel('printf("%f", x);').code)
    for letter, rules in [("f", []), ("d", ["printf-format"]), ("g", [])]:
        workspace.files.buffers[report.path] = Source(report.path, kernel(f'printf("%{letter}", x);').code)
        assert [finding.rule for finding in workspace.check(report.path, keep=True).findings] == rules
