"""Headers, caches, slow work, the machine and `cuda-ls target`."""

import json
import os
import subprocess
import sys
from threading import Thread

import pytest

from cuda_ls.cli import target as command
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.platforms import NATIVE_PLATFORM
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.project import machine
from cuda_ls.project.settings import is_build_file
from cuda_ls.text.errors import InputError
from tests.project.helpers import CMAKE, RULE, Tree

TWO_TARGETS = {
    "CMakeLists.txt": CMAKE + "add_subdirectory(a)\nadd_subdirectory(b)\n",
    "a/CMakeLists.txt": "set(CMAKE_CUDA_ARCHITECTURES 75)\nadd_library(a k.cu)\n",
    "b/CMakeLists.txt": "set(CMAKE_CUDA_ARCHITECTURES 90)\nfile(GLOB S *.cu)\nadd_library(b ${S})\n",
    "a/k.cu": "",
    "b/m.cu": "",
}


def makefile(number):
    return f"FLAGS = -arch=sm_{number}\n" + RULE


def test_a_header_is_built_like_its_includer_or_its_neighbours(tree):
    project = tree(TWO_TARGETS)
    assert project.project.settings(project.path("a/x.cuh"), project.path("b/m.cu")).target.archs == (
        Arch(9, 0),
    )
    assert (project.built("a/x.cuh"), project.settings("a/x.cuh").built_like) == ("75 / 75", project.path())
    assert project.built("a/included/part.cu") == "75 / 75"
    assert "different architectures" in project.target("include/x.cuh").unknown_reason
    assert "finds nothing" in project.target("scratch/x.cu").unknown_reason


def test_a_target_with_unknown_sources_does_not_speak_for_headers(tree):
    more = "execute_process(COMMAND x OUTPUT_VARIABLE S)\nadd_library(a ${S})\nadd_library(b b.c ${S})\nadd_subdirectory(a)\n"
    project = tree(TWO_TARGETS | {"CMakeLists.txt": CMAKE + more}, toolkit="12.4")
    assert project.built("x.h") == "75 / 75"


def test_a_source_of_two_targets_must_hold_for_both(tree):
    text = (
        CMAKE
        + "foreach(n 75 90)\nadd_library(k${n} k.cu)\nset_property(TARGET k${n} PROPERTY CUDA_ARCHITECTURES ${n})\ntarget_compile_definitions(k${n} PRIVATE BOTH N=${n})\nendforeach()\n"
    )
    project = tree({"CMakeLists.txt": text})
    assert (project.built(), project.settings().defines) == ("75 90 / 75 90", ("BOTH",))


def test_of_two_builds_the_one_that_sets_an_arch_counts_until_the_other_is_configured(tree):
    project = tree(
        {"CMakeLists.txt": CMAKE + "add_library(k k.cu)\n", "Makefile": makefile(86)}, toolkit="12.4"
    )
    assert project.built() == "86 / 86"
    project.write("build/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL=@ROOT@\n")
    project.project.refresh()
    assert project.built() == "52 / 52"


def test_a_makefile_in_the_home_folder_has_no_say_below_it(tree, monkeypatch):
    project = tree({"Makefile": makefile(86), "other/k.cu": ""}, toolkit="12.4")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.root))
    assert (project.built(), project.built("k.cu")) == ("52 / 52", "86 / 86")


def test_a_build_without_cuda_leaves_the_default(tree):
    assert tree({"Makefile": "html:\n\tsphinx-build . out\n"}, toolkit="12.4").target().arch_is_default


def test_a_build_above_a_lone_folder_is_the_root(tree):
    project = tree({"Makefile": makefile(86).replace("k.cu", "src/k.cu"), "src/k.cu": ""})
    (project.root / ".git").rmdir()
    assert (project.settings().root, project.target().arch_origin.label) == (str(project.root), "Makefile:1")


def test_odd_characters_in_the_path(tmp_path):
    (root := tmp_path / "my café [old]").mkdir()
    assert Tree(root, TWO_TARGETS).project.settings(str(root / "b/m.cu")).built_like is None
    assert Tree(root, TWO_TARGETS).built("b/m.cu") == "90 / 90"


def test_sources_of(tree):
    project = tree(TWO_TARGETS)
    governed = [
        project.project.sources_of(project.path(name)) for name in ("CMakeLists.txt", "b/CMakeLists.txt")
    ]
    assert governed == [[project.path(), project.path("b/m.cu")], [project.path("b/m.cu")]]


def test_is_build_file():
    assert all(
        map(
            is_build_file,
            ["/a/Makefile", "/a/x.mk", "/a/p.vcxproj", "/cuda-ls.toml", "/b/compile_commands.json"],
        )
    )
    assert not any(map(is_build_file, ["/a/k.cu", "/a/my_setup.py", "/Makefile/notes.txt"]))


def test_settings_follow_buffers_and_the_disk(tree):
    project = tree({})
    assert project.built() == "/"
    project.type_into("Makefile", "include sm.mk\n" + RULE)
    project.type_into("sm.mk", "FLAGS = -arch=sm_80")
    assert project.built() == "80 / 80"
    assert project.settings() is project.settings()
    del project.project.files.buffers[project.path("sm.mk")]
    project.write("sm.mk", "FLAGS = -arch=sm_86")
    assert project.built() == "86 / 86"
    project.write("sm.mk", "FLAGS = -arch=sm_100")
    assert project.built() == "100 / 100"


def test_refresh_finds_a_new_source(tree):
    project = tree(TWO_TARGETS)
    assert project.settings("b/new.cu").built_like == project.path("b/m.cu")
    project.write("b/new.cu", "")
    project.project.refresh()
    assert project.settings("b/new.cu").built_like is None


def test_a_large_database_is_left_to_a_job(tree):
    def database(number):
        return json.dumps(
            [
                {
                    "directory": "@ROOT@",
                    "file": "k.cu",
                    "command": f"nvcc -arch=sm_{number}",
                    "output": "x" * 2**20,
                }
            ]
        )

    project = tree({"compile_commands.json": database(86)})
    project.project.background = True
    assert "still being read" in project.target().unknown_reason
    thread = Thread(target=project.project.pending())
    assert (project.built(), project.project.pending()) == ("/", None)
    thread.start()
    thread.join()
    assert project.built() == "86 / 86"
    project.write("compile_commands.json", database(100))
    assert project.built() == "86 / 86"
    project.project.pending()()
    assert project.built() == "100 / 100"


LONG_BUILDS = {
    "CMakeLists.txt": f"set(CMAKE_CUDA_ARCHITECTURES 86)\n{CMAKE}{'set(a b) ' * 1000}\nadd_library(k k.cu)\n",
    "Makefile": "A = b\n" * 1000 + f"FLAGS = -arch=sm_86\n{RULE}",
}


@pytest.mark.parametrize("asked", ["k.cu", "k.cuh"])
@pytest.mark.parametrize("name", LONG_BUILDS)
def test_an_editor_does_not_wait_for_the_first_reading_of_a_long_build(tree, name, asked):
    project = tree({name: LONG_BUILDS[name], "k.cuh": ""}, toolkit="12.4")
    project.project.background = True
    assert project.target(asked).unknown_reason == f"{name} is still being read"
    assert project.change("raise 90") is None
    thread = Thread(target=project.project.pending())
    project.project.refresh()
    assert (project.built(asked), project.project.pending()) == ("/", None)
    thread.start()
    thread.join()
    assert project.built(asked) == "86 / 86"
    project.type_into(name, LONG_BUILDS[name].replace("86", "75"))
    assert (project.built(asked), project.project.pending()) == ("75 / 75", None)


def test_an_editor_reads_a_short_build_at_once(tree):
    project = tree({"Makefile": f"FLAGS = -arch=sm_86\n{RULE}"})
    project.project.background = True
    assert (project.built(), project.project.pending()) == ("86 / 86", None)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a script on an otherwise empty PATH."""
    if os.name == "nt":
        pytest.skip("the stand-ins for nvcc and nvidia-smi are shell scripts")
    monkeypatch.setattr(machine, "USUAL_TOOLKIT_FOLDERS", ())
    for name in ("CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(tmp_path / "p/tools"), "tools", str(tmp_path / "programs")])
    )

    def write(name, script, folder="programs"):
        path = tmp_path / folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    return write


@pytest.mark.posix
def test_the_machine_is_asked_once_and_only_when_wanted(tree, install, tmp_path):
    install("nvidia-smi", f"echo asked >> {tmp_path}/log; echo 8.9; echo 7.5")
    install("nvcc", "echo 'Cuda compilation tools, release 12.4, V12.4.131'")
    project = tree({"Makefile": "FLAGS = -arch=native\n" + RULE})
    assert (project.target().gpus, project.target().toolkit) == ((), None)
    project.project.use_machine = project.project.background = True
    assert project.target().gpus == ()
    assert not (tmp_path / "log").exists()
    project.project.pending()()
    assert (project.target().gpus, project.target().toolkit) == ((Arch(7, 5), Arch(8, 9)), Toolkit(12, 4))
    assert project.built() == "75 89 /"
    assert (tmp_path / "log").read_text() == "asked\n"


@pytest.mark.posix
def test_an_old_driver_tells_only_the_name(tree, install):
    install("nvidia-smi", 'case "$1" in *name) echo "Tesla K80";; *) exit 2;; esac')
    assert tree({}, gpu="native").target().gpus == (Arch(3, 7),)


@pytest.mark.posix
def test_the_builds_toolkit_beats_the_machines_unless_that_is_asked_for(tree, install):
    install("nvcc", "echo release 12.4")
    files = {"Makefile": RULE.replace("nvcc", "/opt/cuda-10.2/bin/nvcc")}
    project = tree(files)
    project.project.use_machine = True
    assert (project.target().toolkit, project.built()) == (Toolkit(10, 2), "30 / 30")
    assert tree(files, toolkit="native").built() == "52 / 52"


@pytest.mark.posix
def test_a_program_inside_the_workspace_is_never_run(tree, install, tmp_path, monkeypatch):
    project = tree({}, toolkit="native")
    ours = install("nvcc", "echo release 12.4", "p/tools")
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs/nvcc").symlink_to(ours)
    monkeypatch.chdir(project.root)
    assert project.target().toolkit is None
    assert "no nvcc outside the project" in project.settings().notices[0]


@pytest.mark.posix
def test_a_program_that_hangs_is_given_up(tree, install, monkeypatch):
    monkeypatch.setattr(machine, "TIME_LIMIT_SECONDS", 0.05)
    install("nvidia-smi", "while :; do :; done")
    assert "names no card" in tree({}, gpu="native").settings().notices[0]


def test_a_lone_file_loads_no_reader(tree):
    project = tree({})
    script = "import sys; from cuda_ls.project.settings import *; from cuda_ls.text.files import Files; Project(Files(), ()).settings(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script, project.path()], capture_output=True, text=True, check=True
    ).stdout
    assert not {"cuda_ls.project.discovery", "tree_sitter_cmake", "tomlkit", "subprocess"} & set(
        loaded.split()
    )


def test_target_as_json(tree, capsys):
    project = tree({"Makefile": "\n" + makefile(86)}, gpu="RTX 4090", toolkit="12.4", platform="linux")
    assert command.run(project.project, project.path(), True) == 0
    assert json.loads(capsys.readouterr().out) == {
        "cubin": ["sm_86"], "ptx": ["compute_86"], "gpu": ["sm_89"], "toolkit": "12.4", "platform": "linux", "source": "Makefile:2", "reason": None,
    }  # fmt: skip


def test_target_as_text_for_a_folder(tree, capsys):
    project = tree({"Makefile": makefile("86 -DN=2")}, gpu="T4")
    command.run(project.project, str(project.root), False)
    assert capsys.readouterr().out.splitlines() == [
        "cubin    sm_86",
        "ptx      compute_86",
        "source   Makefile:1",
        "as for   k.cu",
        "gpu      sm_75 (cannot load this build)",
        "toolkit  unknown",
        f"platform {NATIVE_PLATFORM} (default)",
        "define   N=2",
    ]


def test_target_says_why_it_does_not_know(tree, capsys):
    project = tree({"Makefile": "ifdef A\n"})
    assert command.run(project.project, project.path(), False) == 0
    output = capsys.readouterr()
    assert output.out.startswith("arch     unknown: Makefile:1 cannot be read")
    assert "no `endif`" in output.err
    with pytest.raises(InputError, match="no such file"):
        command.run(project.project, project.path("absent.cu"), False)
