"""What must hold for any text. Hypothesis drives these in the tests, and atheris in benchmarks/fuzz.py."""

import contextlib
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cuda_ls.cuda import flags
from cuda_ls.cuda.arch_lists import Host, UnknownArch
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.printer import show
from cuda_ls.lower.program import Lowering
from cuda_ls.lower.unseen import FAULT
from cuda_ls.project.builds.shell import split_posix, split_windows
from cuda_ls.project.options import KEYS
from cuda_ls.project.retargeting import Retargeting
from cuda_ls.project.settings import Project
from cuda_ls.syntax.conditions import evaluate
from cuda_ls.syntax.expansion import expand
from cuda_ls.syntax.guesses import mask_guesses
from cuda_ls.syntax.limits import FEW_TOKENS, TooLarge
from cuda_ls.syntax.macros import MacroTable, parse_definition
from cuda_ls.syntax.masking import mask
from cuda_ls.syntax.scan import rescan, scan_whole
from cuda_ls.text.differences import difference
from cuda_ls.text.edits import apply_edits, overlap
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source
from cuda_ls.workspace.baseline import Baseline, baseline_text, read_entries
from cuda_ls.workspace.offers import fixes_of
from tests.lower.helpers import nodes_of
from tests.project.helpers import CMAKE, RULE, RULES, TORCH, vcproj, vcxproj
from tests.project.test_edits import OTHERS
from tests.project.test_real_tools import CMAKE_LISTS, COMMANDS, MAKEFILES
from tests.robustness.programs import RUNNABLE
from tests.sema.helpers import unit_of
from tests.support import CHECK, workspace_for


class Target(NamedTuple):
    check: Callable[[Path, str], None]
    """Given a scratch folder and a text."""
    seeds: list[str]
    words: list[str]
    """Pieces that are worth putting in anywhere."""
    needs_valid_code: bool = False
    """Damaged code seldom gets as far, so it is also given slips that still parse."""


def masking(_folder, text):
    scan = scan_whole(text)
    masked = mask_guesses(mask(scan.code)).text
    assert len(scan.code) == len(masked) == len(text) and masked.isascii()
    assert all(not scan.code[start:end].strip() for start, end in scan.comments)
    shorter = text[: len(text) // 2] + text[len(text) // 2 + 2 :]
    assert rescan(text, difference(shorter, text), scan_whole(shorter)) == scan


def _macros_and_rest(text):
    scan, table = scan_whole(text), MacroTable()
    for parsed in (parse_definition(each.argument) for each in scan.directives if each.kind == "define"):
        if parsed:
            table.define(parsed[0])
    return table, scan.code


def macros(_folder, text):
    table, code = _macros_and_rest(text)
    with contextlib.suppress(TooLarge):
        expansion = expand(code, lambda name, _: table.current(name), set(table.history), FEW_TOKENS)
        for start, end, origin, macro, _ in expansion.segments:
            spelling = table.current(macro).body if macro else code
            assert origin < 0 or expansion.text[start:end] == spelling[origin : origin + end - start]
            low, high, _ = expansion.locate(start, end)
            assert 0 <= low <= high <= len(code)


def conditions(_folder, text):
    """What is decided while a header is missing holds when it turns out to define nothing."""
    table, code = _macros_and_rest(text)
    known = evaluate(code, table)
    table.complete = False
    assert evaluate(code, table) in (known, None)


def source(folder, text):
    """No crash, every range and fix lies in the text, and an edit gives what a cold run does."""
    path, warm, cold = str(folder / "a.cu"), *(workspace_for(folder, "--arch sm_86") for _ in range(2))
    warm.files.buffers[path] = Source(path, text[: len(text) // 2] + text[len(text) // 2 + 1 :])
    warm.check(path, keep=True)
    checked = warm.files.buffers[path] = cold.files.buffers[path] = Source(path, text)
    report, again = cold.check(path), warm.check(path, keep=True)
    assert [(each.key, each.message) for each in report.findings] == [
        (each.key, each.message) for each in again.findings
    ]
    edits = [edit for each in report.findings for fix in fixes_of(cold, each, report) for edit in fix.edits]
    for span in (each.span for each in (*report.findings, *edits) if each.span.path == path):
        assert 0 <= span.start <= span.end <= len(checked.text)
    assert [error for error in report.errors + again.errors if "internal error" in error] == []


def lowering(_folder, text):
    """Lowering turns its own failures into opaque nodes, so a check would not show them."""
    with contextlib.suppress(TooLarge):
        unit = unit_of(text)
        lower = Lowering(unit, unit)
        for instance in (each for each in unit.definitions_in(lambda _: True) if not each.is_generic):
            on_device = instance.function.runs_on_device
            function = (lower.device_function if on_device else lower.host_function)(instance)
            reasons = [node.reason for node in nodes_of(function) if isinstance(node, ir.Opaque)]
            failures = [reason for reason in reasons if reason.startswith(FAULT)]
            assert not failures, failures
            assert show(function)


def machine(folder, text):
    """A run ends with no crash, and its findings and their fixes lie in the text."""
    path, workspace = str(folder / "a.cu"), workspace_for(folder, "--arch sm_90")
    workspace.files.buffers[path] = Source(path, text)
    report = workspace.check(path)
    edits = [
        edit for each in report.findings for fix in fixes_of(workspace, each, report) for edit in fix.edits
    ]
    for span in (each.span for each in (*report.findings, *edits) if each.span.path == path):
        assert 0 <= span.start <= span.end <= len(text)
    assert not any("internal error" in error for error in report.errors), report.errors


def compiler_flags(_folder, text):
    for words in (split_posix(text), split_windows(text)):
        options = list(flags.read_options(words))
        assert [word for option in options for word in option.words][: len(words)] == words
        for compiler in ("nvcc", "clang"):
            flags.read_preprocessor(options, compiler)
            with contextlib.suppress(UnknownArch):
                requests = flags.read_requests(options, compiler, Host(Toolkit(12, 4)))
                assert all(code.text in "".join(words) for each in requests for code in each.codes)


def _project(folder, texts):
    (folder / ".git").mkdir(exist_ok=True)
    (folder / "k.cu").touch()
    files = Files()
    for name, text in texts.items():
        files.buffers[str(folder / name)] = Source(str(folder / name), text)
    return Project(files, RULES), str(folder / "k.cu")


def _apply(files, change):
    assert not overlap(change.edits)
    for where, start, end in (edit.span for edit in change.edits):
        assert 0 <= start <= end <= len((files.read(where) or Source(where, "")).text)
    for where in {edit.span.path for edit in change.edits}:
        files.buffers[where] = apply_edits(files.read(where) or Source(where, ""), change.edits)
        files.buffers[where].encode()


def build_file(name, others, folder, text):
    """There is an answer or a reason, and an edit lies in the text and has its effect."""
    project, path = _project(folder, {name: text, **others})
    settings = project.settings(path)
    assert settings.target.archs or settings.target.unknown_reason
    for _, (where, start, end) in settings.target.flags:
        assert 0 <= start <= end <= len(project.files.read(where).text)
    assert all(map(os.path.isfile, project.sources_of(str(folder / name))))
    if change := Retargeting(project).change_arch(path, Arch(9, 0)):
        _apply(project.files, change)
        after = project.settings(path)
        assert not after.errors and Arch(9, 0) in after.target.images.named


def configuration(name, folder, text):
    """As for a build file. An error names the file, and setting one key changes no other."""
    build_file(name, {}, folder, text)
    project, path = _project(folder, {name: text})
    before = project.settings(path)
    assert all(name in error for error in before.errors)
    assert not (project.is_excluded(path) and before.errors)
    if change := Retargeting(project).choose_gpu(path, "H100"):
        _apply(project.files, change)
        after = project.settings(path)
        assert after.target.gpus == (Arch(9, 0),) and after.target.images == before.target.images
        assert after._replace(target=None, notices=()) == before._replace(target=None, notices=())


def baseline(folder, text):
    """It is refused by name, or accepts its own entries and keeps them when it is written again."""
    path = str(folder / "cuda-ls-baseline.json")
    try:
        entries = read_entries(Source(path, text))
    except InputError as error:
        assert path in str(error)
        return
    assert all(Baseline(entries).accepts(entries))
    again = read_entries(Source.decode(path, baseline_text(path, entries).encode()))
    # As JSON, in which two stray halves of a surrogate pair are one character.
    assert sorted(json.dumps(each[:3]) for each in again) == sorted(json.dumps(each[:3]) for each in entries)


ANY_FILE = [*"()[]{}<>\"'\\#$%,;:=@*-. \t\n\r\f", "\r\n", "\\\n", "é", "😀", "²", "٣", "\udce9", "\ufeff", "\u2028", "9" * 5000]  # fmt: skip
_CUDA_WORDS = ["/*", "*/", "//", 'R"(', ')"', "\n#define A ", "\n#if ", "\n#else\n", "\n#endif\n", "\n#include ", "<<<", ">>>", "__align__", "namespace ", "template <", "struct ", "AB", "1'0", "##", "...", "__VA_ARGS__", "defined ", "0x", "?"]  # fmt: skip
_FLAG_WORDS = [" -arch=", " -gencode ", "arch=compute_", ",code=", " -code ", "sm_", "90a", "native", "all", " -D", " -I", " -Xcompiler ", " --offload-arch="]  # fmt: skip
_PROGRAMS = [
    *(path.read_text() for path in sorted((Path(__file__).parents[2] / "examples").glob("*.cu"))),
    f"{CHECK}#define N 4 // size\nnamespace n {{\ntemplate <class T> struct __align__(8) A {{ T *p; ~A() {{ cudaFree(p); }} }};\n"
    "__global__ void k(float *p) {\n    __shared__ float s[N];\n#if __CUDA_ARCH__ > 700\n    s[threadIdx.x] = *p * 0.1;\n#endif\n}\n}\n"
    'void f(n::A<float> a) {\n    CHECK(cudaMalloc(&a.p, N));\n    n::k<<<1, N>>>(a.p);\n    puts(R"(")" "\'");\n}\n',
]
_MACROS = ["#define F(a, ...) a ## x #a __VA_ARGS__\n#define G F\n#define X G(X, 1) + 2\nF(X, G)(1) X", "#define A B(1)\n#define B(x) A x ## x\nB(A) B"]  # fmt: skip
_CONDITIONS = ["#define V 3\n#define F(x) (x << 1)\nF(V) >= 6 && defined(V) || !W ? 0x10u % 3 : -1 / ~0", "__has_include(<a.h>) || 'a' == 97"]  # fmt: skip
_SETUPS = [text.replace("«", "").replace("»", "") for name, _, text in OTHERS if name == "setup.py"]
_SETUPS.append(
    f"{TORCH}import glob, sys\nfrom pathlib import Path\ndef flags(*archs, n=2):\n    try:\n"
    "        return ['-arch=sm_%d' % a for a in sorted(archs)[:n] if a > 50] + '-O{} -g'.format(3).split()\n    except Exception:\n        raise\n"
    "setup(ext_modules=[CUDAExtension('m', glob.glob(str(Path(__file__).parent / '*.cu')), extra_compile_args={'nvcc': flags(75, 86)})])\n"
)
_DATABASE = [{"directory": ".", "file": "k.cu", "command": "nvcc -arch=sm_86 -c k.cu"}, {"directory": "C:\\p", "file": "k.cu", "arguments": ["clang", "@a.rsp"]}]  # fmt: skip
_PRESETS = {"version": 3, "include": [], "configurePresets": [{"name": "a", "hidden": True, "cacheVariables": {"CMAKE_CUDA_ARCHITECTURES": {"value": "86"}}}, {"name": "b", "inherits": ["a"], "environment": {"CUDAARCHS": "${presetName}"}}]}  # fmt: skip
_CONFIG = 'arch = ["sm_75", 86] # both\ngpu = "RTX 4090"\ntoolkit = 12.4\nfast-math = true\ndefine = ["N=1"]\ninclude = "inc"\nignore = ["double-slow"]\nexclude = ["vendor/**"]\n'  # fmt: skip
_MOVED = [{"directory": "/else/where/build", "file": "../k.cu", "arguments": ["ccache", "/cuda-12.4/bin/nvcc", "-gencode=arch=compute_75,code=[sm_75,compute_75]", "-I/else/where/inc", "--options-file", "a.rsp"]}, {"directory": ".", "file": "m.cpp", "command": "clang++ -x cuda --cuda-path=/cuda-11.8 --offload-arch=sm_70 '-DA=1' m.cpp"}]  # fmt: skip
_PROJECT_KEYS = 'select = "all"\nextend_select = ["unchecked-call"]\nbaseline = "old.json"\ncheck-macros = ["A", "B()"]\npinned-types = "P"\nexclude = ["./[a-c]*.cu", "!k.cu"]\nseverity.double-slow = "hint"\nqualifier-macros = { "HD(x)" = "__host__" }\n'  # fmt: skip
_CONFIGS = [
    _CONFIG,
    _PROJECT_KEYS,
    """'ARCH' = '8.6+PTX, 90a-real'\n[per-file-ignores]\n"t/**" = ["all"]\n""",
]
_PYPROJECTS = [
    f"[project]\nname = 'p'\n[tool.cuda-ls]\n{_CONFIG}",
    f"[tool.cuda-ls]\n{_PROJECT_KEYS}[tool.other]\narch = 1\n[tool.cuda-ls.per-file-ignores]\na = 'all'\n",
    "tool.cuda-ls.arch = 86\ntool.other = { a = 1 }\n",
    "[tool]\ncuda-ls = { arch = 86 }\n",
]
_BASELINE = {"version": 1, "findings": {"src/k.cu": {"unchecked-call": ["0123abcd 4567ef01 cudaFree(p)", "0123abcd 4567ef01"]}, "../é.cu": {}}}  # fmt: skip
_VALUES = ["null", "[]", "{}", "true", "1e999", '""', '"a"', "\\u0000", "\\ud800", "\\n", "\\\\", "../"]
_TOML_WORDS = [*_VALUES, *KEYS, "nan", "1979-05-27", '"""', "[[", "]]", "tool", "cuda-ls", "sm_", "-virtual", "**/", "!"]  # fmt: skip
_LISTS = {"CMakeLists.txt": f"{CMAKE}add_library(k k.cu)\n"}


def _build(name, seeds, words=(), others=None):
    texts = [seed for seed in seeds if isinstance(seed, str)]
    return Target(partial(build_file, name, others or {}), texts, [*words, *_FLAG_WORDS])


TARGETS = {
    "masking": Target(masking, _PROGRAMS, _CUDA_WORDS),
    "macros": Target(macros, _MACROS, _CUDA_WORDS),
    "conditions": Target(conditions, _CONDITIONS, _CUDA_WORDS),
    "source": Target(source, _PROGRAMS, _CUDA_WORDS),
    "lowering": Target(lowering, RUNNABLE, _CUDA_WORDS, needs_valid_code=True),
    "machine": Target(machine, RUNNABLE, _CUDA_WORDS, needs_valid_code=True),
    "flags": Target(compiler_flags, COMMANDS, _FLAG_WORDS),
    "make": _build("Makefile", [RULE, *MAKEFILES.values()], ["$(", "$(eval ", "$(call ", "\nifeq ", "\nendif\n", "\ndefine ", "\ninclude "]),
    "cmake": _build("CMakeLists.txt", CMAKE_LISTS.values(), ["${", "$<", "\nif(", "\nendif()\n", "\nlist(", "\nstring(", "\nmath(EXPR ", " RANGE "]),
    "presets": _build("CMakePresets.json", [json.dumps(_PRESETS)], _VALUES, _LISTS),
    "cache": _build("CMakeCache.txt", ["CMAKE_CUDA_ARCHITECTURES:STRING=86\nCMAKE_CUDA_COMPILER:FILEPATH=/cuda-12.4/bin/nvcc\nCMAKE_HOME_DIRECTORY:INTERNAL=.\n", "CUDA_VERSION:STRING=12.4\n"], (), _LISTS),
    "setup": _build("setup.py", _SETUPS, ["None", "lambda: ", " for a in ", " if ", "**", ".join(", "[::0]"]),
    "vcxproj": _build("p.vcxproj", [vcxproj("<CodeGeneration>compute_52,sm_52</CodeGeneration>", "")], ["&amp;", "$(", "%(", "<!--"]),
    "vcproj": _build("p.vcproj", [vcproj('Arch1="13"')], ["&amp;"]),
    "database": _build("compile_commands.json", [json.dumps(_DATABASE), json.dumps(_MOVED)], _VALUES),
    "config": Target(partial(configuration, "cuda-ls.toml"), _CONFIGS, _TOML_WORDS),
    "pyproject": Target(partial(configuration, "pyproject.toml"), _PYPROJECTS, _TOML_WORDS),
    "baseline": Target(baseline, [json.dumps(_BASELINE)], _VALUES),
}  # fmt: skip
