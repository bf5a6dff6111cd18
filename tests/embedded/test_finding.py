"""Which CUDA is found in a host, and with which options."""

import pytest

from cuda_ls.embedded.hosts import read_host
from cuda_ls.text.source import Source
from cuda_ls.workspace.offers import fixes_of
from tests.embedded.wrapping import CUPY, PYCUDA, notebook
from tests.support import check_text, marked

K = "__global__ void k() {}"
RACE = "__global__ void k(float *x) { __shared__ float s[256]; s[threadIdx.x] = x[threadIdx.x]; x[threadIdx.x] = s[255 - threadIdx.x]; }"


def sources(python):
    return [each.module.source.text for each in read_host(Source("/k.py", python)).embeddings]


def rules(tmp_path, text, flags="", name="k.py", files=None):
    return [finding.rule for finding in check_text(tmp_path, text, flags, files, name)[1].findings]


@pytest.mark.parametrize(("expression", "source"), [
    (r"'a\tb\x41\101\u00e9\N{EM DASH}\q'", "a\tbAAé—\\q"),
    (r"""r'a\n\'' "b"  """, "a\\n\\'b"),
    ("('a'  # 'no'\n 'b\\\nc')", "abc"),
    ("f'{N} {N * 2:04d} {T} {{ {F:.2f}f }}'", "16 0032 float { 0.50f }"),
    ("f'{unknown} {table[\"a}\"]} {N!r}'", "_UNKNOWN_ _TABLE_A_ _N_R_"),
    ("'%d %% %s' % (N, other)", "16 % _VALUE_"),
    ("'%(N)s %(M)s' % locals()", "16 _M_"),
    ("'%(a)s' % dict(a=T)", "float"),
    ("'{} {t} {0} {{}}'.format(N, **{'t': T})", "16 float 16 {}"),
    ("string.Template('$a ${b} $$').substitute(a=N)", "16 _B_ $"),
    ("jinja2.Template('{{ a }} { }').render(a=T)", "float { }"),
    ("'REAL x[SIZE]'.replace('REAL', T).replace('SIZE', str(N))", "float x[16]"),
    ("'\\n'.join(['a;', other, T])", "a;\n_VALUE_;\n\nfloat"),
    ("prefix() + ' a '.strip()", "_PREFIX_;\na"),
    ("'a' if N > 8 else 'b'", "a"),
    ("wrap('a')", "a;"),
    ("textwrap.dedent('  a\\n   b\\n  ')", "a\n b\n"),
    ("textwrap.dedent('a\\n')", "a\n"),
    ("open(os.path.join(os.path.dirname(__file__), 'src', 'a.cu')).read()", '\n#include "src/a.cu"\n'),
    ("(pathlib.Path(__file__).resolve().parent / 'a.cu').read_text()", '\n#include "a.cu"\n'),
])  # fmt: skip
def test_how_a_source_is_made(expression, source):
    before = "import string, textwrap, jinja2, os, pathlib\nN, T, F = 16, 'float', 0.5\ndef wrap(code): return code + ';'\n"
    assert sources(f"{CUPY}{before}cp.RawModule(code={expression})") == [source]


@pytest.mark.parametrize("python", [
    "if wide: n = 2\nelse: n = 1\nSourceModule(f'{n}')",
    "n = 1\nfor _ in rounds:\n    SourceModule(f'{n}')\n    n += 1",
    "n = 1\ndef build(): SourceModule(f'{n}')\nn = 2",
    "n = 1\ndef grow():\n    global n\n    n = 2\nSourceModule(f'{n}')",
    "def build(n=1): SourceModule(f'{n}')",
    "n = 1\nn = !nproc\nSourceModule(f'{n}')",
    "n = 1\n[SourceModule(f'{n}') for n in sizes]",
    "n = 9 ** 9 ** 9\nSourceModule(f'{n}')",
    "class A:\n    def __init__(self): self.n = 1\n    def grow(self): self.n = 2\n    def build(self): n = self.n; SourceModule(f'{n}')",
])  # fmt: skip
def test_a_value_that_may_vary_is_unknown(python):
    assert sources(PYCUDA + python) == ["_N_"]


@pytest.mark.parametrize(("python", "found"), [
    (f"def f():\n    '''{K}'''", []),
    ("text = 'Declare it `__global__` (see below) {1}'", []),
    (f"with pytest.raises(Error): SourceModule('{K}')", []),
    (f"helper('{K}')", [K]),
    (f"if False:\n    s = '{K}'", [K]),
    ("s = '__global__ void k(${T} *x) {}'", ["__global__ void k(_T_ *x) {}"]),
    ("s = '__global__ void k({t} *x) {{}}'", ["__global__ void k(_T_ *x) {}"]),
    ("s = '__global__ void k(%(t)s *x) {}'", ["__global__ void k(_T_ *x) {}"]),
    (f"print 'Python 2'\nSourceModule('{K}')", [K]),
    (f"x = f(1,\nSourceModule('{K}')", [K]),
    (f"s = '{K}'\nRawKernel(s, 'a'); RawKernel(s, 'b')", [K]),
])  # fmt: skip
def test_what_counts_as_a_source(python, found):
    assert sources(python) == found


def test_text_cannot_grow_without_bound():
    assert sources(f"s = '{K}'\n" + "s = s + s\n" * 14 + "s = s.replace('k', s)\n" * 3)
    assert sources("s = 'a'\n" + "s = s.join([s, s])\n" * 4 + f"t = '{K}'") == [K]


def test_the_users_code_is_never_run(tmp_path):
    python = (
        f"{CUPY}open({str(tmp_path / 'ran')!r}, 'w').write('x')\nimport beside\ncp.RawModule(code='{RACE}')"
    )
    assert rules(tmp_path, python, files={"beside.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}) == [
        "missing-barrier"
    ]
    assert not (tmp_path / "ran").exists()


def test_a_hole_raises_no_alarm_and_hides_no_other(tmp_path):
    template = "__global__ void k(float *x) {{ __shared__ float s[256]; s[threadIdx.x] = x[threadIdx.x] * {scale}; %s x[threadIdx.x] = s[255 - threadIdx.x]; }}"
    assert rules(tmp_path, f"{CUPY}cp.RawModule(code=f'{template % ''}')") == ["missing-barrier"]
    assert rules(tmp_path, f"{CUPY}cp.RawModule(code=f'{template % '{barrier}'}')") == []
    assert rules(tmp_path, f"{CUPY}cp.RawModule(code=f'__global__ void k() {{{{ {{rest}}')") == []


def test_a_kernel_after_unknown_text_is_read(tmp_path):
    assert rules(tmp_path, f"{CUPY}cp.RawModule(code=helpers + '{RACE}')") == ["missing-barrier"]


def test_a_cell_of_plain_cuda(tmp_path):
    assert rules(tmp_path, notebook(f"// It's CUDA.\n{RACE}"), name="k.ipynb") == ["missing-barrier"]


def test_a_forgotten_r_breaks_the_string_as_it_does_for_the_compiler(tmp_path):
    code = '"""__global__ void k() { printf("a\\n"); }"""'
    assert "syntax-error" in rules(tmp_path, f"{CUPY}cp.RawModule(code={code})")
    assert rules(tmp_path, f"{CUPY}cp.RawModule(code=r{code})") == []


@pytest.mark.parametrize(("call", "found"), [
    ("cp.RawModule(code=s)", []),
    ("cp.RawModule(code=s, options=('-DRACE',))", ["missing-barrier"]),
    ("cp.RawModule(code=s, options=('-DRACE',), backend='nvcc')", []),
    ("Program(s, 'c++', ProgramOptions(define_macro='RACE'))", ["missing-barrier"]),
    ("Program(s, 'c++', ProgramOptions(define_macro=[('RACE', '1')]))", ["missing-barrier"]),
])  # fmt: skip
def test_options_and_the_compilers_own_macros(tmp_path, call, found):
    source = f"s = '''#if defined(RACE) && defined(__CUDACC_RTC__)\n{RACE}\n#endif'''"
    assert rules(tmp_path, f"{CUPY}from cuda.core import Program, ProgramOptions\n{source}\n{call}") == found


@pytest.mark.parametrize(("cells", "flags", "found"), [
    (["%%writefile a.cu\n@", "!nvcc -arch=sm_52 a.cu -o a"], "", ["arch-feature"]),
    (["%%writefile a.cu\n@", "!nvcc -arch=sm_52 b.cu; nvcc \\\n -arch=sm_75 a.cu"], "", []),
    (["%%writefile a.cu\n@", "%%shell\ncd x && /usr/local/cuda/bin/nvcc -arch sm_52 ./a.cu"], "", ["arch-feature"]),
    (["%%writefile a.cu\n@", "!nvcc a.cu"], "--toolkit 12.4", ["arch-feature"]),
    (["%%writefile a.cu\n@", "!nvcc $FLAGS a.cu"], "--toolkit 12.4", []),
    (["%%writefile a.cu\n@", "!nvcc -arch=sm_52 a.cu"], "--arch sm_75", []),
    (['%%cuda -c "--gpu-architecture sm_52"\n@'], "", ["arch-feature"]),
    (["%%cuda\n@"], "--toolkit 12.4", []),
    (["%%cuda\n@"], "--gpu sm_52", ["arch-feature"]),
    (["%%writefile a.txt\n@", "!nvcc -arch=sm_52 a.txt"], "", []),
])  # fmt: skip
def test_the_arch_of_a_cell(tmp_path, cells, flags, found):
    kernel = "__global__ void k(double *x) { atomicAdd(x, 1.0); }"
    text = notebook(*(cell.replace("@", kernel) for cell in cells))
    assert rules(tmp_path, text, f"{flags} --select arch-feature", "k.ipynb") == found


def test_cells_include_and_extend_each_other(tmp_path):
    cells = [
        "%%writefile size.h\n#define N 2048",
        '%%writefile a.cu\n#include "size.h"\n__global__ void k() {}\n',
    ]
    text = notebook(*cells, "%%writefile -a a.cu\nvoid f() { k<<<1, N>>>(); }")
    _, report = check_text(tmp_path, text, "--select launch-limits", name="k.ipynb")
    assert "{ «k»<<<1, N>>>" in marked(report)


def test_a_file_that_python_reads_is_checked_with_its_launch(tmp_path):
    python = f"{CUPY}with open('k.cu') as file:\n    k = cp.RawKernel(file.read(), 'k')\nk((1,), (64,), (cp.zeros(63, 'f'),))"
    _, report = check_text(
        tmp_path, python, files={"k.cu": "__global__ void k(float *x) { x[threadIdx.x] = 1; }"}
    )
    assert [finding.span.path for finding in report.findings] == [str(tmp_path / "k.cu")]
    assert report.path in {place.span.path for place in report.findings[0].related}


def test_strings_of_cpp(tmp_path):
    calls = (
        'void f() { nvrtcCreateProgram(&p, s.c_str(), "k", 0, 0, 0); nvrtcCompileProgram(p, 1, options); }'
    )
    cpp = f'std::string s = "#ifdef RACE\\n"\n "{RACE} \\n\\\n#endif";\nconst char *options[] = {{"-D@"}};\n{calls}'
    assert rules(tmp_path, cpp.replace("@", "RACE"), "--select missing-barrier", "k.cpp") == [
        "missing-barrier"
    ]
    assert rules(tmp_path, cpp.replace("@", "OTHER"), "--select missing-barrier", "k.cpp") == []


@pytest.mark.parametrize(("python", "found"), [
    (f"cp.RawModule(code='''{RACE}  // cuda-ls: ignore[missing-barrier]''')", []),
    (f"cp.RawModule(code='''{K}  // cuda-ls: ignore[unchecked-call]''')", ["unused-suppression"]),
    (f"# cuda-ls: ignore[missing-barrier]\ns = '''{K}\n{RACE.replace(' k(', ' j(')}'''\ncp.RawModule(code=s)", []),
    (f"# cuda-ls: ignore[missing-barrier]\nx = 1\ncp.RawModule(code='''{RACE}''')", ["missing-barrier"]),
    (f"cp.RawModule(code='''{RACE}''')\n# cuda-ls: ignore-file", []),
    (f"x = '# cuda-ls: ignore-file'\ncp.RawModule(code='''{RACE}''')", ["missing-barrier"]),
])  # fmt: skip
def test_suppressions_in_either_language(tmp_path, python, found):
    assert rules(tmp_path, CUPY + python, "--extend-select unused-suppression") == found


@pytest.mark.parametrize(("python", "is_safe"), [
    ("SourceModule(s)", True),
    ("SourceModule(s); SourceModule('#define float double\\n' + s)", False),
    ("SourceModule(unknown + '\\n' + s)", False),
    ("helper(s)", False),
])  # fmt: skip
def test_a_fix_is_safe_only_in_a_string_with_one_meaning(tmp_path, python, is_safe):
    code = "void f() { cudaSetDevice(0); }\\n"
    check = "#define CHECK(call) do { if ((call) != cudaSuccess) exit(1); } while (0)\\n"
    workspace, report = check_text(tmp_path, f"{PYCUDA}s = '{check}{K}\\n{code}'\n{python}", name="k.py")
    assert [fix.safe for fix in fixes_of(workspace, report.findings[0], report)] == [is_safe]


def test_no_fix_is_offered_that_the_string_cannot_spell(tmp_path):
    python = PYCUDA + "SourceModule(%s'void f() { cudaSetDevice(0); }')"
    counts = []
    for prefix in ("", "r"):
        workspace, report = check_text(tmp_path, python % prefix, name="k.py")
        counts.append(len(fixes_of(workspace, report.findings[0], report)))
    assert counts == [1, 0]
