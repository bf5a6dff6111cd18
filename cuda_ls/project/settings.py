"""The settings of one source file, from every place that has a say."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.target import Origin, Target
from cuda_ls.project.config import CONFIG_NAMES, Config, find_config, read_config, write_key
from cuda_ls.project.options import NATIVE, Options
from cuda_ls.text.edits import Edit
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files

BUILD_FILE_GLOBS = tuple(f"**/{name}" for name in CONFIG_NAMES)


def is_build_file(path: str) -> bool:
    return os.path.basename(path) in CONFIG_NAMES


class Settings(NamedTuple):
    root: str
    """The project's top folder: where headers and callers are looked for."""
    target: Target
    defines: tuple[str, ...]
    """As after `-D`: `NAME` or `NAME=VALUE`."""
    include_dirs: tuple[str, ...]
    rules: frozenset[str]
    errors: tuple[str, ...] = ()
    """Why some settings could not be read. The others still hold."""
    notices: tuple[str, ...] = ()
    """Build files that could not be read, each with its path and line. Not fatal."""


class ArchChange(NamedTuple):
    title: str
    edits: list[Edit]


class Project:
    """Flags or editor settings (`overrides`) beat the configuration file."""

    def __init__(self, files: Files, rule_names: tuple[str, ...]) -> None:
        self.files = files
        self.rule_names = rule_names
        self.overrides = Options()
        self.overrides_label = "the command line"
        self.folders: list[str] = []
        """The editor's workspace folders, or the folders named on the command line."""
        self.background = False
        self.use_machine = False
        self._configs: dict[str, Config] = {}

    def refresh(self) -> None:
        self._configs.clear()

    def pending(self) -> Callable[[], None] | None:
        return None

    def sources_of(self, build_file: str) -> list[str]:
        return sorted(map(str, Path(build_file).parent.rglob("*.cu")))

    def settings(self, path: str, includer: str | None = None) -> Settings:
        config, errors = None, []
        try:
            config = self._config(path)
        except InputError as error:
            errors.append(str(error))
        options = self.overrides.over(config.options) if config else self.overrides
        return Settings(
            self.root(path),
            self._target(options, config),
            options.define or (),
            options.include or (),
            frozenset(options.select or self.rule_names) - frozenset(options.ignore or ()),
            tuple(errors),
        )

    def root(self, path: str) -> str:
        """The repository, else the outermost open or configured folder, else the file's own folder."""
        root = os.path.dirname(path)
        for folder in map(str, Path(path).parents):
            if os.path.exists(os.path.join(folder, ".git")):
                return folder
            if folder in self.folders or os.path.exists(os.path.join(folder, CONFIG_NAMES[0])):
                root = folder
        return root

    def change_arch(self, path: str, arch: Arch, *, keep: bool = False) -> ArchChange | None:
        """Build `path` for `arch`, in place of every lower one. None if no edit would have that effect."""
        kept = [other for other in self.settings(path).target.archs if keep or other > arch]
        return self._write(path, sorted({arch, *kept}), arch)

    def drop_arch(self, path: str, arch: Arch) -> ArchChange | None:
        kept = [other for other in self.settings(path).target.archs if other != arch]
        return self._write(path, kept, kept[0]) if kept else None

    def choose_arch(self, path: str, arch: Arch) -> ArchChange | None:
        return self._write(path, [arch], arch)

    def choose_gpu(self, path: str, card: str) -> ArchChange | None:
        edit = write_key(self._config(path), self.root(path), "gpu", [card])
        return ArchChange(f"Set gpu to {card} in {os.path.basename(edit.span.path)}", [edit])

    def _write(self, path: str, archs: list[Arch], arch: Arch) -> ArchChange | None:
        if self.overrides.arch is not None:
            return None
        try:
            config = self._config(path)
        except InputError:
            return None
        edit = write_key(config, self.root(path), "arch", list(map(str, archs)))
        name = os.path.basename(edit.span.path)
        return ArchChange(f"Set arch to {arch} in {name} (build with nvcc -arch={arch})", [edit])

    def _config(self, path: str) -> Config | None:
        source = find_config(self.files, path)
        if source is None:
            return None
        cached = self._configs.get(source.path)
        if cached is None or cached.source is not source:
            cached = self._configs[source.path] = read_config(source, self.rule_names)
        return cached

    def _target(self, options: Options, config: Config | None) -> Target:
        gpus = None if options.gpu == NATIVE else options.gpu
        toolkit = None if options.toolkit == NATIVE else options.toolkit
        target = Target(gpus=gpus or (), toolkit=toolkit, fast_math=bool(options.fast_math))
        if options.arch:
            origin = Origin(self.overrides_label)
            if config and self.overrides.arch is None:
                origin = Origin(os.path.basename(config.source.path), config.arch_span)
            return target._replace(cubin=options.arch.cubin, ptx=options.arch.ptx, arch_origin=origin)
        if toolkit:
            default = (toolkit.default_arch,)
            origin = Origin(f"the default of toolkit {toolkit}")
            return target._replace(cubin=default, ptx=default, arch_origin=origin, arch_is_default=True)
        return target
