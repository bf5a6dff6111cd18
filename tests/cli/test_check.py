import json
import subprocess
import sys
from pathlib import Path

import pytest

from cuda_ls.lint.registry import RULES
from tests.cli.helpers import DOUBLES, FIXED, UNCHECKED, found, process


def test_json(run):
    code, out, _ = run("check", "--format", "json", "a.cu", files={"a.cu": UNCHECKED})
    (finding,) = json.loads(out)
    place = {"path": "a.cu", "line": 2, "column": 21, "end_line": 2, "end_column": 34}
    assert (
        code == 1
        and finding.items()
        >= (place | {"rule": "unchecked-call", "severity": "warning", "related": []}).items()
    )
    edits = [
        place | {"end_column": 21, "text": "CHECK("},
        place | {"column": 37, "end_column": 37, "text": ")"},
    ]
    assert finding["fixes"] == [{"title": "Wrap in CHECK", "safe": True, "edits": edits}]


def test_text_shows_the_line_the_underline_and_the_fix(run):
    out = run("check", files={"a.cu": UNCHECKED})[1].split("\n")
    assert out[0].startswith("a.cu:2:21: warning[unchecked-call]: The status of `cudaSetDevice`")
    assert out[1:4] == [
        " 2 | void f() { /* é😀 */ cudaSetDevice(0); }",
        f"   | {' ' * 21}{'^' * 13}",
        "   fix: Wrap in CHECK",
    ]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--arch", "sm_86"], 0),
        (["--arch", "SM_10"], 1),
        (["--arch", "1.0", "--exit-zero"], 0),
        (["--arch", "10", "--ignore", "double-unsupported"], 0),
    ],
)
def test_hints_do_not_fail_the_run(run, flags, code):
    assert run("check", *flags, files={"a.cu": DOUBLES})[0] == code


def test_folders_obey_gitignore_and_a_header_is_reported_once(run):
    user = '#include "h.cuh"\nvoid g() { f(); }\n'
    files = {
        ".gitignore": "out/\n*.gen.cu\n",
        "src/.gitignore": "!keep.gen.cu\n",
        "src/h.cuh": UNCHECKED,
        "src/a.cu": user,
        "src/b.cu": user,
    }
    files |= dict.fromkeys(
        ["out/a.cu", "x.gen.cu", "src/keep.gen.cu", ".hidden/a.cu", "host.CPP", "notes.txt"], UNCHECKED
    ) | {"other.h": "x".encode("utf-16")}
    code, out, _ = run("check", "--format", "json", files=files)
    assert (code, [Path(each["path"]).as_posix() for each in json.loads(out)]) == (
        1,
        ["host.CPP", "src/h.cuh", "src/keep.gen.cu"],
    )


@pytest.mark.posix
def test_a_header_under_two_names_is_reported_once(run):
    Path("link").symlink_to("inc")
    files = {"inc/h.cuh": UNCHECKED, "a.cu": '#include "link/h.cuh"\nvoid g() { f(); }\n'}
    assert found(run, files=files) == [("inc/h.cuh", 2)]
    run("check", "--write-baseline")
    assert found(run) == []


def test_a_caller_in_a_header_is_read_with_its_includer_s_flags(run):
    files = {
        ".git/HEAD": "",
        "Makefile": "all:\n\tnvcc -DCAREFUL main.cu\n\tnvcc k.cu\n",
        "k.cu": "__global__ void k();\nvoid start() { k<<<1, 1>>>(); }",
        "run.h": "int run() {\n  start();\n#ifdef CAREFUL\n  return cudaGetLastError();\n#endif\n}",
        "main.cu": '#include "run.h"',
    }
    assert found(run, "k.cu", files=files) == []
    assert found(run, "k.cu", files={"Makefile": files["Makefile"].replace("-DCAREFUL", "")}) == [("k.cu", 2)]


def test_several_processes_give_what_one_does(tmp_path):
    for n in range(6):
        (tmp_path / f"{n}.cu").write_text(UNCHECKED + "// padding\n" * 3000, "utf-8")
    one, two = (process("check", "-j", jobs, cwd=tmp_path, FORCE_COLOR="1").stdout for jobs in "12")
    assert one == two and b"6 warnings in 6 files" in one and b"\x1b[1;33m" in one


def test_standard_input(tmp_path):
    assert (
        b"k.cu:2:21"
        in process("check", "-", "--stdin-filename", "k.cu", stdin=UNCHECKED.encode(), cwd=tmp_path).stdout
    )
    assert process("check", "-", "--fix", stdin=UNCHECKED.encode(), cwd=tmp_path).stdout == FIXED.encode()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.posix
def test_fix_keeps_every_other_byte_the_mode_and_links(run):
    def saved(text):
        return b"\xef\xbb\xbf// caf\xe9\r\n" + text.replace("\n", "\r\n").encode()

    Path("real.txt").write_bytes(saved(UNCHECKED))
    Path("real.txt").chmod(0o750)
    Path("a.cu").symlink_to("real.txt")
    code, out, _ = run("check", "--diff", "a.cu")
    assert code == 1 and "+void f() { /* é😀 */ CHECK(" in out
    assert run("check", "--fix", "a.cu")[:2] == (0, "Applied 1 fix. No findings in 1 file.\n")
    assert (
        Path("real.txt").read_bytes(),
        Path("a.cu").is_symlink(),
        Path("real.txt").stat().st_mode & 0o777,
    ) == (saved(FIXED), True, 0o750)
    assert run("check", "--diff", "a.cu")[:2] == (0, "")


def test_unsafe_fixes_wait_to_be_asked_for(run):
    flags = "check", "--fix", "--toolkit", "4.2", "--gpu", "GTX 260"
    assert run(*flags, files={"a.cu": DOUBLES})[0] == 1
    assert run(*flags, "--unsafe-fixes")[0] == 0
    assert (Path("a.cu").read_text(), Path("cuda-ls.toml").read_text()) == (DOUBLES, 'arch = "sm_13"\n')


def test_an_arch_from_a_flag_is_left_for_the_user_to_change(run):
    flags = "check", "--arch", "sm_10", "--gpu", "sm_13"
    first = json.loads(run(*flags, "--format", "json", files={"a.cu": DOUBLES})[1])[0]["fixes"][0]
    assert "-arch=sm_13" in first["title"] and first["edits"][0]["text"] == 'arch = "sm_13"\n'
    assert run(*flags, "--diff", "--unsafe-fixes")[:2] == (0, "")


def test_a_header_takes_the_target_of_a_file_that_includes_it(run):
    files = {
        "old.cu": '#include "inc/outer.h"\n',
        "new.cu": "",
        "inc/outer.h": '#include "k.cuh"\n',
        "inc/k.cuh": DOUBLES,
    }
    files[".git/HEAD"] = ""
    files["Makefile"] = "all:\n\tnvcc -arch=sm_10 old.cu\n\tnvcc -arch=sm_80 new.cu\n"
    assert json.loads(run("target", "--format", "json", "inc/k.cuh", files=files)[1])["cubin"] == ["sm_10"]
    assert run("check", "--fix", "--unsafe-fixes", "inc/k.cuh")[0] == 0
    assert Path("Makefile").read_text() == files["Makefile"].replace("sm_10", "sm_13")


@pytest.mark.parametrize("folder", ["build", "their_build_tools"])
def test_another_project_s_cache_has_no_say(run, folder):
    cache = f"CMAKE_HOME_DIRECTORY:INTERNAL={Path('theirs').resolve()}\nCMAKE_CUDA_ARCHITECTURES:STRING=52\n"
    files = {f"{folder}/CMakeCache.txt": cache, "theirs/CMakeLists.txt": "", "mine/a.cu": ""}
    assert json.loads(run("target", "--format", "json", "mine/a.cu", files=files)[1])["cubin"] == []


@pytest.mark.parametrize(("arguments", "files", "says"), [
    (["check", "--arch", "sm_85"], {}, "the nearest is `sm_86`"),
    (["check", "--select", "sizeof-mismach"], {}, "the nearest is `sizeof-mismatch`"),
    (["rule", "unchecked"], {}, "the nearest is `unchecked-call`"),
    (["check", "mian.cu"], {"main.cu": ""}, "no such file or folder; the nearest is `main.cu`"),
    (["check"], {"a.cu": "", "b.cu": "", "cuda-ls.toml": "archs = 86"}, "unknown key `archs`; the nearest is `arch`"),
    (["check", "--fix"], {"a.cu": "", "cuda-ls.toml": "arch = "}, "broken TOML"),
    (["check"], {"a.cu": "int x;".encode("utf-16-le")}, "UTF-16 without a byte order mark"),
    (["check"], {"a.cpp": "void f() { cudaFree(0); }".encode("utf-16")[:-1]}, "ends within a character"),
    (["check", "--statistics", "--format", "sarif"], {}, "`--statistics` goes with"),
    (["check", "--write-baseline", "--fix"], {}, "does not go with"),
    (["check", "--baseline", "gone.json"], {"a.cu": "", "b.cu": ""}, "no such baseline"),
    (["check"], {"a.cu": b"\x7fELF\0"}, "binary"),
])  # fmt: skip
def test_bad_input_gets_one_clear_message(run, arguments, files, says):
    code, _, err = run(*arguments, files=files)
    assert code == 2 and says in err and err.count("\n") == 1


def recursing(program):
    return recursing(program)


@pytest.mark.parametrize("check", [lambda _: 1 / 0, recursing])
def test_a_crash_costs_only_its_rule(run, monkeypatch, check):
    monkeypatch.setitem(RULES, "size-overrun", RULES["size-overrun"]._replace(check=check))
    code, out, err = run("check", files={"a.cu": UNCHECKED})
    assert code == 2 and "unchecked-call" in out
    assert "the rule size-overrun failed on" in err and "a.cu" in err


@pytest.mark.parametrize(("text", "lines"), [
    ("void f() {\n@ // cuda-ls: ignore[unchecked-call] why\n@\n}", [3]),
    ("void f() {\n// cuda-ls: ignore[size-overrun, Unchecked_Call]\nif (rand())\n@\nelse {\n@\n}\n@\n}", [8]),
    ("/* cuda-ls: ignore */\nvoid f() {\n@\n@\n}\nvoid g() { @ }", [6]),
    ('void f() {\n@ // cuda-ls: ignore[size-overrun]\nputs("// cuda-ls: ignore"); @\n}', [2, 3]),
    ("void f() {\n@\n}\n// cuda-ls: ignore-file[unchecked-call] old code\nvoid g() { @ }", []),
    ("/* CUDA_LS: ignore_file */\r\nvoid f() { @ }\r\nvoid g() { @ }", []),
    ("void f() { @ } // cuda-ls: ignore-file[size-overrun]", [1]),
    ("void f() {\n@ // NOLINT(bugprone-x, unchecked-call)\n// NOLINTNEXTLINE(unchecked-call)\n@\n@ // NOLINT\n@ // NOLINT(other)\n}", [5, 6]),
])  # fmt: skip
def test_suppressions(run, text, lines):
    out = run("check", "--format", "json", files={"a.cu": text.replace("@", "cudaSetDevice(0);")})[1]
    assert [each["line"] for each in json.loads(out)] == lines


def test_rule_and_target(run):
    assert run("rule", "Double_Slow")[1].startswith("# double-slow\n")
    assert len(run("rule")[1].splitlines()) == len(RULES)
    assert json.loads(run("target", "--format", "json", "--toolkit", "4.2", "a.cu", files={"a.cu": ""})[1])[
        "cubin"
    ] == ["sm_10"]


def test_the_examples_show_each_kind_of_mistake(run):
    examples = str(Path(__file__).parents[2] / "examples")
    assert {rule for (rule,) in found(run, examples, fields=["rule"])} == {
        "argument-type",
        "double-promotion",
        "double-slow",
        "missing-barrier",
        "out-of-bounds",
        "sizeof-mismatch",
        "unchecked-call",
        "unchecked-launch",
    }


def test_a_lone_file_loads_nothing_that_it_does_not_need(tmp_path):
    (tmp_path / "a.cu").write_text(UNCHECKED + DOUBLES, "utf-8")
    loaded = process(
        "check", "a.cu", "--arch", "sm_86", cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1"
    ).stderr.decode()
    names = {line.rpartition("|")[2].strip() for line in loaded.splitlines()}
    assert "tree_sitter" in names
    heavy = {
        "pygls",
        "tomlkit",
        "tomllib",
        "tqdm",
        "pathspec",
        "multiprocessing",
        "cuda_ls.project.discovery",
    }
    assert names & heavy == set()


def test_a_malformed_gitignore_pattern_costs_only_itself(run):
    files = {".gitignore": "[z-a]\n!\nb\\\nb.cu\n", "a.cu": UNCHECKED, "b.cu": UNCHECKED}
    code, out, _ = run("check", "--format", "json", files=files)
    assert (code, [each["path"] for each in json.loads(out)]) == (1, ["a.cu"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("redirection", "says"), [(">/dev/full", "No space left"), (">&-", "output is closed")]
)
def test_output_that_cannot_be_written_is_an_error(tmp_path, redirection, says):
    (tmp_path / "a.cu").write_text(UNCHECKED)
    command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "cuda_ls", "check", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and says in done.stderr and "Traceback" not in done.stderr
