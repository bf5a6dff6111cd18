"""However an editor saves a file, it gives the findings of the clean one, and a fix changes nothing else."""

import os
import re
import tomllib

import pytest

from cuda_ls.project.config import read_config, write_key
from cuda_ls.project.retargeting import Retargeting
from cuda_ls.text.edits import apply_edits
from cuda_ls.text.source import Source
from cuda_ls.workspace.fixing import fix_all
from tests.project.helpers import CMAKE, RULE, TORCH, Tree
from tests.support import CHECK, check_text

SOURCE = f"""#include "real.h"
{CHECK}#define N \\
    8
// NOTE
__global__ void halve(float *p) {{
#if __CUDA_ARCH__ >= 860 /* NOTE */ && WIDE == 2
    *p *= 0.1;
#endif
}}

void run(real *p, float *q) {{
    CHECK(cudaMemset(p, 0, N * sizeof(float)));
    cudaDeviceSynchronize(); // NOTE
    halve<<<1, 1>>>(q); // NOTE
    cudaSetDevice(0); // cuda-ls: ignore[unchecked-call]
}}
"""
HEADER = "#ifndef REAL_H // NOTE\n#define REAL_H\ntypedef double real;\n#endif\n"
BUILDS = {
    "cuda-ls.toml": '# NOTE\narch = [\n    "sm_86",\n]\ndefine = "WIDE=2"\n',
    "pyproject.toml": '[tool.cuda-ls]\n# NOTE\narch = "sm_86"\ndefine = [\n    "WIDE=2",\n]\n',
    "Makefile": f"# NOTE\nFLAGS = -DWIDE=2 \\\n    -arch=sm_86\n{RULE}",
    "CMakeLists.txt": f"# NOTE\nset(CMAKE_CUDA_ARCHITECTURES\n    86)\n{CMAKE}add_library(k k.cu)\nadd_compile_definitions(WIDE=2)\n",
    "setup.py": f"{TORCH}# NOTE\nif 1:\n    F = ['-arch=sm_86', '-DWIDE=2']\nCUDAExtension('m', ['k.cu'], extra_compile_args={{'nvcc': F}})\n",
    "p.vcxproj": '<Project>\n    <!-- NOTE -->\n    <ItemGroup><CudaCompile Include="k.cu">\n    <CodeGeneration>compute_86,sm_86</CodeGeneration>\n    <Defines>WIDE=2</Defines></CudaCompile></ItemGroup>\n</Project>\n',
    "compile_commands.json": '[{\n    "directory": ".", "output": "NOTE", "file": "k.cu",\n    "command": "nvcc -arch=sm_86 -DWIDE=2 k.cu"\n}]\n',
}  # fmt: skip
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "Latin-1": lambda text: text.replace("NOTE", "café\x85").encode("latin-1"),
    "GBK": lambda text: text.replace("NOTE", "注释").encode("gbk"),
    "emoji and U+2028": lambda text: text.replace("NOTE", "😀\u2028é").encode(),
    "tabs": lambda text: text.replace("\n    ", "\n\t").encode(),
    "form feeds": lambda text: text.replace("NOTE", "\fNOTE").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}
ONLY_SOURCES = {
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "form feeds in code": lambda text: text.replace("\n\nvoid", "\n\f\nvoid").encode(),
}
RULES = "--select double-promotion,sizeof-mismatch,unchecked-call,unchecked-launch,syntax-error"
EXPECTED = [
    ("double-promotion", 8),
    ("sizeof-mismatch", 13),
    ("unchecked-call", 14),
    ("unchecked-launch", 15),
]


def checked(folder, source=SOURCE, header=HEADER, build=("Makefile", BUILDS["Makefile"])):
    (folder / ".git").mkdir(parents=True)
    workspace, report = check_text(folder, source, RULES, {"real.h": header, build[0]: build[1]}, "k.cu")
    text = report.sources[report.path]
    assert [(each.rule, text.line_of(each.span.start) + 1) for each in report.findings] == EXPECTED
    assert report.notices == []
    return workspace, report.path


@pytest.mark.parametrize("name", SAVED | ONLY_SOURCES)
def test_sources_and_their_fixes(tmp_path, name):
    save = (SAVED | ONLY_SOURCES)[name]
    clean, saved = (
        fix_all(workspace, path).sources[path]
        for workspace, path in (checked(tmp_path / "a"), checked(tmp_path / "b", save(SOURCE), save(HEADER)))
    )
    assert saved.encode() == save(clean.text)


@pytest.mark.parametrize("comment", ["乗", "注释乗"])  # The second ends in bytes that are UTF-8 too.
def test_a_gbk_character_that_ends_in_the_byte_of_a_backslash_continues_no_comment(tmp_path, comment):
    checked(tmp_path, SOURCE.replace("NOTE", comment).encode("gbk"))


# TOML, JSON and XML forbid a form feed.
@pytest.mark.parametrize(
    ("build", "name"),
    [
        (build, name)
        for build in BUILDS
        for name in SAVED
        if name != "form feeds" or not build.endswith(("toml", "json", "vcxproj"))
    ],
)
def test_builds_and_their_edits(tmp_path, build, name):
    workspace, path = checked(tmp_path, build=(build, SAVED[name](BUILDS[build])))
    change = Retargeting(workspace.project).change_arch(
        path, workspace.settings(path).target.archs[0]._replace(minor=9)
    )
    if build != "compile_commands.json":
        (edited,) = workspace.edited(change.edits).values()
        expected = SAVED[name](BUILDS[build].replace("86", "89"))
        # A list of one is written as its value.
        assert edited.encode() == expected or edited.encode() == re.sub(
            rb'\[\s*("sm_89"),\s*\]', rb"\1", expected
        )


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
@pytest.mark.parametrize("build", BUILDS)
def test_utf_16_is_read_or_named(tmp_path, build, encoding):
    project = Tree(tmp_path, {})
    (tmp_path / build).write_text(BUILDS[build], encoding, newline="\r\n")
    messages = project.settings().errors + project.settings().notices
    if build == "compile_commands.json" or encoding == "utf-16":
        assert "86" in project.built() and not messages
    else:
        assert [build in each and "UTF-16" in each for each in messages] == [True]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="makes a link and a named pipe")
@pytest.mark.parametrize("is_link", [True, False])
def test_a_database_that_is_no_file_is_named(tmp_path, is_link):
    project, path = Tree(tmp_path, {}, toolkit="12.4"), tmp_path / "compile_commands.json"
    path.symlink_to("build/gone.json") if is_link else os.mkfifo(path)
    assert project.settings().notices == (f"{path}:1: it is a broken link, or no regular file",)
    assert project.target().archs == ()


@pytest.mark.parametrize("command", ["", ', "command": null', ', "arguments": []'])
def test_an_entry_without_a_command_does_not_mean_the_default_arch(tmp_path, command):
    database = f'[{{"directory": ".", "file": "k.cu"{command}}}]'
    target = Tree(tmp_path, {"compile_commands.json": database}, toolkit="12.4").target()
    assert target.archs == () and "compile_commands.json" in target.unknown_reason


@pytest.mark.parametrize(
    "folder", ["my project", "größe é 日本", "a [old] (2)", "50% #1 & it's", "$(x) ${y}", "a;b,c=d"]
)
@pytest.mark.parametrize("build", BUILDS)
def test_odd_folders(tmp_path, build, folder):
    checked(tmp_path / folder, build=(build, BUILDS[build]))


def test_a_header_is_found_in_another_letter_case_and_names_may_have_accents(tmp_path):
    checked(tmp_path, SOURCE.replace("real.h", "REAL.H").replace("run(", "größe("))


@pytest.mark.parametrize("card", ['RTX 4090"\nignore = "all', "RTX 4090 # \\", "'RTX 4090' ]", "RTX\t4090 é"])
@pytest.mark.parametrize("config", [None, "arch = 86\n"])
def test_text_that_is_written_into_a_configuration_stays_one_value(tmp_path, config, card):
    existing = read_config(Source(str(tmp_path / "cuda-ls.toml"), config), ()) if config else None
    edit = write_key(existing, str(tmp_path), "gpu", [card])
    written = apply_edits(Source(edit.span.path, config or ""), [edit]).text
    assert tomllib.loads(written) == {**tomllib.loads(config or ""), "gpu": card}
