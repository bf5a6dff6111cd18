import pytest
import tomlkit
from tomlkit.exceptions import ParseError

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.project.retargeting import Retargeting
from cuda_ls.text.errors import InputError
from tests.project.helpers import RULE

BUILD = {
    "Makefile": "FLAGS = -gencode arch=compute_75,code=sm_75 -arch=sm_80 -DA=1 -DB -Iinc --use_fast_math\n"
    + RULE
}


@pytest.mark.parametrize(("text", "built"), [
    *((f"arch = {value}\n", "86 / 86") for value in ('"sm_86"', '"SM_86"', "86", "8.6", '"8.6+PTX"', '["sm86"]')),
    ('\ufeff# é\r\nARCH = "sm_86"\r\n', "86 / 86"),
    ('arch = ["75-real", "compute_86", "90-virtual"]', "75 / 86 90"),
    ('arch = "75, 86;90a"', "75 86 90a / 75 86 90a"),
    ('arch = "sm_21"', "21 / 20"),
    ("arch = []\ntoolkit = 12.4", "52 / 52"),
    ('arch = " "\ngpu = ""', "/"),
])  # fmt: skip
def test_arch(tree, text, built):
    project = tree({"cuda-ls.toml": text})
    assert (project.built(), project.settings().errors) == (built, ())


@pytest.mark.parametrize(("text", "says"), [
    ("archs = 86", "unknown key `archs`; the nearest is `arch`"),
    ("\narch = sm_86", "line 2"),
    ("arch = 88.8", "unknown architecture"),
    ("arch = true", "takes a value"),
    ('arch = "native"', "set `gpu`"),
    ('gpu = "RTX 4091"', "the nearest is `RTX 4090`"),
    ("toolkit = [12, 13]", "one version"),
    ('toolkit = "latest"', "unknown toolkit"),
    ('fast_math = "yes"', "`true` or `false`"),
    ('ignore = "unchecked"', "`unchecked-call`"),
    ('per-file-ignores = "tests"', "takes a table, such as"),
    ('[per-file-ignores]\n"a.cu" = "unchecked"', "`unchecked-call`"),
    ('[per-file-ignores]\na.cu = "unchecked-call"', "in quotes"),
    ('severity = { unchecked-call = "fatal" }', "`error`, `warning` or `hint`"),
    ('severity = { unchecked = "error" }', "`unchecked-call`"),
    ('exclude = "../other"', "names nothing under"),
    ('baseline = ["a", "b"]', "one file"),
    ('check-macros = "CHECK(x"', "not a macro's name"),
    ('qualifier-macros = { "a b" = "" }', "not a macro's name"),
    ("arch = 52\nARCH = 50", "`arch` and `ARCH` are the same key"),
    ('gpu = ["native", "H100"]', "not both"),
    ("[tool.cuda-ls]\narch = 86", "the keys stand at the top"),
    pytest.param("\n" + "a." * 100 + "a = 1", "line 2 has more than 100 parts", id="a long key"),
    ("arch = “sm_86”", "U+201C"),
    ("# é\r\narch =\xa086", "U+00A0"),
])  # fmt: skip
def test_a_bad_value_is_an_error_and_the_build_still_counts(tree, text, says):
    project = tree(BUILD | {"cuda-ls.toml": text})
    (error,) = project.settings().errors
    assert error.startswith(project.path("cuda-ls.toml"))
    assert says in error
    assert project.built() == "75 80 / 80"
    assert project.change("raise 90") is None


def test_the_nearest_file_wins_and_a_pyproject_needs_the_table(tree):
    files = {
        "cuda-ls.toml": "arch = 70",
        "a/pyproject.toml": "[tool.cuda-ls]\narch = 80",
        "a/b/pyproject.toml": "# tool.cuda-ls",
    }
    project = tree(files | {"a/b/k.cu": "", "c/.cuda-ls.toml": "arch = 90"})
    assert [project.built(name) for name in ("x.cu", "a/b/k.cu", "c/x.cu")] == [
        "70 / 70",
        "80 / 80",
        "90 / 90",
    ]
    assert project.project.sources_of(project.path("a/pyproject.toml")) == [project.path()]
    assert project.project.sources_of(project.path("cuda-ls.toml")) == []


@pytest.mark.parametrize("text", [
    '[ tool . "cuda-ls" ]\n«arch = 52»\n',
    "['tool'.CUDA_LS]\n«Arch = [52]»\n",
    "[tool.a]\narch = 75\n[tool.cuda-ls]\n# arch = [70\n«arch = 'sm_52'» # arch = 80\n",
    "tool.cuda-ls.«arch = 5.2»\n",
    "[tool]\ncuda-ls.«arch = 52»\n[tool.a]\narch = 1\n",
    '[tool]\ncuda-ls = { «arch = "52"», toolkit = 12 }\n',
    'tool = { cuda-ls = { «"arch" = """52"""» } }',
])  # fmt: skip
def test_a_pyproject_s_table_in_any_spelling(tree, text):
    clean = text.replace("«", "").replace("»", "")
    project = tree({"pyproject.toml": clean})
    assert project.built() == "52 / 52"
    _, start, end = project.target().arch_origin.span
    assert f"{clean[:start]}«{clean[start:end]}»{clean[end:]}" == text
    project.apply(project.change("raise 86"))
    assert (project.built(), project.settings().errors) == ("86 / 86", ())


@pytest.mark.parametrize(("text", "says"), [
    ("[tool.cuda-ls-extra]\narch = 52\n", None),
    ('dependencies = [\n"cuda-ls"]\nbroken', None),
    ('tool = 3\nreadme = """\n[tool.cuda-ls]\n"""', None),
    ("[[tool]]\n[tool.cuda-ls]\n", None),
    ("[project]\r[tool.cuda-ls]\rarch = 52\r", "broken TOML"),
    ("[tool.cuda-ls]\n[tool.cuda_ls]\n", "the same key"),
    ("[tool]\ncuda-ls = 52\n", "must be a table"),
])  # fmt: skip
def test_a_pyproject_without_a_usable_table_is_passed_over_or_refused(tree, text, says):
    project = tree({"cuda-ls.toml": "arch = 70", "a/pyproject.toml": text, "a/k.cu": ""})
    assert [says in error for error in project.settings().errors] == [True] * bool(says)
    assert says or project.built() == "70 / 70"


def test_the_project_s_own_names(tree):
    text = (
        '[tool.cuda-ls]\npinned-types = ["Pinned", "pool::Buffer<float, 4>"]\nCheck_Macros = "GO, DONE()"\n'
    )
    settings = tree(
        {"pyproject.toml": text + '[tool.cuda-ls.qualifier-macros]\nHD = "__host__ __device__"\nAPI = ""'}
    ).settings()
    assert (settings.pinned_types, settings.check_macros) == (
        ("Pinned", "pool::Buffer<float, 4>"),
        ("GO", "DONE()"),
    )
    assert settings.defines == ("HD=__host__ __device__", "API=")


def test_precedence(tree):
    text = 'gpu = ["GTX 260", "H100"]\ntoolkit = 11\nfast-math = false\ndefine = "A=2"\ninclude = "mine"\nignore = "double-slow"'
    project = tree(BUILD | {"cuda-ls.toml": text}, toolkit="12.4")
    settings = project.settings()
    assert (settings.target.gpus, settings.target.toolkit) == ((Arch(1, 3), Arch(9, 0)), Toolkit(12, 4))
    assert (settings.defines, settings.include_dirs) == (
        ("B", "A=2"),
        (project.path("mine"), project.path("inc")),
    )
    assert (settings.target.fast_math, settings.rules) == (False, {"unchecked-call"})


@pytest.mark.parametrize(
    ("arch", "is_contradicted"), [("[75, 80]", False), ("80", False), ("86", True), ("[80, 86]", True)]
)
def test_contradiction(tree, arch, is_contradicted):
    found = tree(BUILD | {"cuda-ls.toml": f"arch = {arch}"}).target().contradiction
    assert (found and (found.build, found.origin.label)) == (
        ((Arch(7, 5), Arch(8, 0)), "Makefile:1") if is_contradicted else None
    )


def test_editor_settings_can_be_contradicted_but_not_a_flag(tree):
    project = tree(BUILD, arch="sm_86")
    assert project.target().contradiction is None
    project.project.overrides_label = "the editor's settings"
    assert project.target().contradiction.build == (Arch(7, 5), Arch(8, 0))


def test_each_arch_has_its_place(tree):
    text = 'arch = [\n  "sm_75", # not 52]\n  8.6,\n]\ntoolkit = 12.0\n'
    flags = tree({"cuda-ls.toml": text}).target().flags
    assert [(str(arch), text[span.start : span.end]) for arch, span in flags] == [
        ("sm_75", "sm_75"),
        ("sm_86", "8.6"),
    ]


@pytest.mark.parametrize(("name", "old", "action", "new"), [
    ("cuda-ls.toml", None, "raise 13", 'arch = "sm_13"\n'),
    ("cuda-ls.toml", "\ufeff# é\r\nArch = 10 # old\r\n", "raise 13", '\ufeff# é\r\nArch = "sm_13" # old\r\n'),
    ("cuda-ls.toml", "# a\r\n# b\narch = 10\r\n# c\n", "raise 13", '# a\r\n# b\narch = "sm_13"\r\n# c\n'),
    ("cuda-ls.toml", "gpu = 86\r\n[severity]\r\n", "raise 86", 'gpu = 86\r\narch = "sm_86"\r\n\r\n[severity]\r\n'),
    ("cuda-ls.toml", "toolkit = 12.4\n", "add 86", 'toolkit = 12.4\narch = ["sm_52", "sm_86"]\n'),
    ("cuda-ls.toml", 'arch = ["35", "80-real", "compute_90"]\n', "drop 35", 'arch = ["80-real", "compute_90"]\n'),
    ("cuda-ls.toml", "arch = [75, 90]\n", "choose 80", 'arch = "sm_80"\n'),
    ("pyproject.toml", "[tool.cuda-ls]\ngpu = 86\n\n[tool.x]\narch = 1\n", "raise 86", '[tool.cuda-ls]\ngpu = 86\narch = "sm_86"\n\n[tool.x]\narch = 1\n'),
])  # fmt: skip
def test_writing_the_arch(tree, name, old, action, new):
    project = tree({name: old} if old else {})
    project.apply(project.change(action))
    assert project.read(name) == new


def test_a_file_that_cannot_be_edited_gets_no_edit(tree, monkeypatch):
    def refuse(_):
        raise ParseError(1, 1)

    monkeypatch.setattr(tomlkit, "parse", refuse)
    project = tree({"cuda-ls.toml": "arch = 52"})
    assert (project.change("raise 86"), Retargeting(project.project).choose_gpu(project.path(), "H100")) == (
        None,
        None,
    )


def test_choosing_a_gpu(tree):
    project = tree(BUILD)
    project.apply(Retargeting(project.project).choose_gpu(project.path(), "RTX 4090"))
    assert (project.read("cuda-ls.toml"), project.target().gpus) == ('gpu = "RTX 4090"\n', (Arch(8, 9),))
    with pytest.raises(InputError, match="unknown gpu"):
        Retargeting(project.project).choose_gpu(project.path(), '"\n[x]')
