"""Small projects on disk, and what the real tools make of them."""

import json
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from cuda_ls.cuda.archs import parse_arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.target import Target
from cuda_ls.cuda.toolkits import Toolkit
from cuda_ls.project.options import parse_options
from cuda_ls.project.retargeting import ArchChange, Retargeting
from cuda_ls.project.settings import Project, Settings
from cuda_ls.text.edits import apply_edits, overlap
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source

RULES = ("unchecked-call", "double-slow")
CMAKE = "cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\n"
RULE = "k.o: k.cu\n\tnvcc $(FLAGS) -c $< -o $@\n"
TORCH = "import os\nfrom setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension\n"


class Tree:
    """A repository with one source, `k.cu`, unless the files name another `k.cu`."""

    def __init__(self, root: Path, files: dict[str, str], **options: object) -> None:
        self.root = root
        self.source = next((name for name in files if name.endswith("k.cu")), "k.cu")
        (root / ".git").mkdir(exist_ok=True)
        for name, text in ({self.source: ""} | files).items():
            self.write(name, text)
        self.project = Project(Files(), RULES)
        self.project.overrides = parse_options(options, str(root), RULES)

    def path(self, name: str | None = None) -> str:
        return str(self.root / (name or self.source))

    def write(self, name: str, text: str) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.replace("@ROOT@", self.root.as_posix()).encode("utf-8", "surrogateescape"))

    def read(self, name: str) -> str:
        return (self.root / name).read_bytes().decode("utf-8", "surrogateescape")

    def type_into(self, name: str, text: str) -> None:
        self.project.files.buffers[self.path(name)] = Source(self.path(name), text)

    def settings(self, name: str | None = None) -> Settings:
        return self.project.settings(self.path(name))

    def target(self, name: str | None = None) -> Target:
        return self.settings(name).target

    def built(self, name: str | None = None) -> str:
        return shown(self.target(name).images)

    def change(self, action: str) -> ArchChange | None:
        """Such as `raise 86`."""
        verb, number = action.split()
        path, arch = self.path(), parse_arch(number)
        if verb in ("raise", "add"):
            return Retargeting(self.project).change_arch(path, arch, keep=verb == "add")
        return {"drop": Retargeting(self.project).drop_arch, "choose": Retargeting(self.project).choose_arch}[
            verb
        ](path, arch)

    def apply(self, change: ArchChange | None) -> None:
        assert change
        assert not overlap(change.edits)
        for path in {edit.span.path for edit in change.edits}:
            source = Files().read(path) or Source(path, "")
            Path(path).write_bytes(apply_edits(source, change.edits).encode())
        # A new project, because a file may change twice within one tick of the clock.
        overrides, self.project = self.project.overrides, Project(Files(), RULES)
        self.project.overrides = overrides


def shown(images: Images) -> str:
    """`75 86 / 86` is two cubins and one PTX."""
    return " / ".join(" ".join(arch.digits for arch in archs) for archs in images[:2]).strip()


def needs(*programs: str) -> pytest.MarkDecorator:
    missing = [program for program in programs if not shutil.which(program)]
    if not missing and "nvcc" in programs and installed_toolkit() < (12, 0):
        missing = ["nvcc 12 or later"]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def run(command: str | list[str], folder: Path | str) -> str:
    done = subprocess.run(
        command, cwd=folder, shell=isinstance(command, str), capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@cache
def installed_toolkit() -> Toolkit:
    release = re.search(r"release (\d+)\.(\d+)", run("nvcc --version", "."))
    assert release
    return Toolkit(int(release[1]), int(release[2]))


def dry_run(command: str, folder: Path | str) -> tuple[Images, set[int], set[str]]:
    """The images, the values of `__CUDA_ARCH__` and the defines of an nvcc command."""
    output = run(f"{command} --dryrun", folder)
    found = (re.findall(rf"kind={kind},sm=(\w+)", output) for kind in ("elf", "ptx"))
    images = Images(*(tuple(sorted(set(map(parse_arch, names)))) for names in found))
    return (
        images,
        set(map(int, re.findall(r"__CUDA_ARCH__=(\d+)", output))),
        set(re.findall(r'-D "([^"]*)"', output)),
    )


def make_command(tree: Tree) -> tuple[str, Path]:
    lines = run(["make", "-n", "--no-print-directory"], tree.root).replace("\\\n", " ").splitlines()
    return next(line for line in lines if "nvcc" in line and "k.cu" in line), tree.root


def cmake_command(tree: Tree, seed: Path | None = None, *arguments: str) -> tuple[str, Path]:
    """A `seed` holds CMake's findings about the compiler, which take seconds to make."""
    build = tree.root.parent / f"{tree.root.name}-configured"
    shutil.rmtree(build, ignore_errors=True)
    if seed:
        shutil.copytree(seed, build)
    run(
        ["cmake", "-S", str(tree.root), "-B", str(build), "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *arguments],
        tree.root,
    )
    entries = json.loads((build / "compile_commands.json").read_text())
    return next(
        (entry["command"], Path(entry["directory"])) for entry in entries if entry["file"] == tree.path()
    )


def assert_agrees(tree: Tree, command: str, folder: Path) -> None:
    images, macro_values, defines = dry_run(command, folder)
    settings = tree.settings()
    assert tree.built() == shown(images), settings.target.unknown_reason
    assert {arch.macro_value for arch in settings.target.archs} == macro_values
    assert set(settings.defines) == defines
    assert settings.target.fast_math == ("use_fast_math" in command)
    assert settings.target.relaxed_constexpr == ("relaxed-constexpr" in command)


def vcxproj(debug: str, release: str) -> str:
    groups = "".join(
        f"""  <ItemDefinitionGroup Condition="'$(Configuration)|$(Platform)'=='{name}|x64'">\n"""
        f"    <CudaCompile>{settings}</CudaCompile>\n  </ItemDefinitionGroup>\n"
        for name, settings in (("Debug", debug), ("Release", release))
    )
    return (
        '\ufeff<?xml version="1.0" encoding="utf-8"?>\n<Project> <!-- é -->\n'
        """  <Import Project="more.props" Condition="Exists('more.props')" />\n"""
        f'  <Import Project="$(VCTargetsPath)\\BuildCustomizations\\CUDA 12.4.props" />\n{groups}'
        '  <ItemGroup>\n    <CudaCompile Include="k.cu" />\n  </ItemGroup>\n</Project>\n'
    ).replace("\n", "\r\n")


def vcproj(attributes: str) -> str:
    return (
        '<?xml version="1.0" encoding="Windows-1252"?>\n<VisualStudioProject Name="caf\udce9">\n'
        f'<Configuration Name="Debug|Win32"><Tool Name="CUDA Build Rule"{attributes and " "}{attributes}/></Configuration>\n'
        '<Files><File RelativePath=".\\k.cu"/></Files>\n</VisualStudioProject>\n'
    )
