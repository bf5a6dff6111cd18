"""The settings of one source file, from every place that has a say."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cuda_ls.cuda.arch_lists import Host
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.platforms import NATIVE_PLATFORM
from cuda_ls.cuda.predefined import Preamble
from cuda_ls.cuda.target import ArchFlag, Contradiction, Origin, Target
from cuda_ls.project.config import CONFIG_NAMES, Config, find_config, read_config
from cuda_ls.project.layout import BUILD_FILE_GLOBS, Layout, Layouts, is_build_file
from cuda_ls.project.options import NATIVE, Options
from cuda_ls.project.patterns import Patterns
from cuda_ls.project.slow import SlowWork
from cuda_ls.project.view import View
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files

if TYPE_CHECKING:
    from cuda_ls.project.discovery import Discovery
    from cuda_ls.project.survey import Found, Survey

__all__ = ["BUILD_FILE_GLOBS", "Project", "Settings", "is_build_file"]

COMMAND_LINE = "the command line"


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
    built_like: str | None = None
    """For a file that no build names: the source whose settings it has."""
    per_file_ignores: tuple[tuple[Patterns, tuple[str, ...]], ...] = ()
    severities: tuple[tuple[str, str], ...] = ()
    """Rules, each with the severity that replaces its own."""
    baseline: str | None = None
    """The file that the user named."""
    check_macros: tuple[str, ...] = ()
    """Names that count as checks whatever they do. `NAME()` is one that checks the last error."""
    pinned_types: tuple[str, ...] = ()
    """C++ types whose storage is pinned host memory."""
    preamble: Preamble = Preamble()


class Resolved(NamedTuple):
    inputs: tuple[object, ...]
    view: View
    settings: Settings
    config: Config | None
    found: "Found | None"


class Project:
    """Flags or editor settings (`overrides`) beat the configuration file, which beats the build."""

    def __init__(
        self, files: Files, rule_names: tuple[str, ...], opt_in: frozenset[str] = frozenset()
    ) -> None:
        self.files = files
        self.rule_names = rule_names
        self._default_rules = frozenset(rule_names) - opt_in
        self.overrides = Options()
        self.overrides_label = COMMAND_LINE
        self.folders: list[str] = []
        """The editor's workspace folders, or the folders named on the command line."""
        self.background = False
        """Never wait for a large compile database or for the machine: leave them to `pending`."""
        self.use_machine = False
        """Take the gpu and the toolkit from this machine where nothing else gives them."""
        self._layouts = Layouts(files)
        self._slow = SlowWork()
        self._discovery: Discovery | None = None
        self._configs: dict[str, Config] = {}
        self._resolved: dict[tuple[str, str | None], Resolved] = {}

    def settings(self, path: str, includer: str | None = None) -> Settings:
        """`includer` is a source that includes this file, which counts if no build names the file itself."""
        return self.resolve(path, includer).settings

    def root(self, path: str) -> str:
        """The repository, else the outermost open or configured folder, else the file's own folder."""
        return self._layout(path).root

    def is_excluded(self, path: str) -> bool:
        """Every configuration above the file has a say: code that is vendored may bring one of its own."""
        configs = [self._config([each])[0] for each in self._layout(path).configs]
        excludes = (self.overrides.exclude, *(config.options.exclude for config in configs if config))
        return any(patterns.match(path) for patterns in excludes if patterns)

    def refresh(self) -> None:
        """Notice files that were created, deleted or changed anywhere in a build."""
        self._layouts.clear()
        if self._discovery:
            self._discovery.refresh()

    def pending(self) -> Callable[[], None] | None:
        """The slow work that `settings` has put off. Settings may differ once it has run, in any thread."""
        return self._slow.pending()

    def sources_of(self, build_file: str) -> list[str]:
        """The CUDA sources that a build or configuration file governs."""
        folder = os.path.dirname(build_file)
        if os.path.basename(build_file) in CONFIG_NAMES:
            below = View(self.files, folder).glob(os.path.join(folder, "**", "*.cu"))
            configs = ((path, self._config(self._layout(path).configs)[0]) for path in below)
            return [path for path, config in configs if config and config.source.path == build_file]
        layout = self._layout(build_file)
        host = self._host(self._options(self._config(layout.configs)[0]), layout)[0]
        return list(
            self._discover().sources_of(
                build_file, self._discover().survey(folder, layout, host, not self.background)
            )
        )

    def resolve(self, path: str, includer: str | None = None) -> Resolved:
        layout = self._layout(path)
        config, errors = self._config(layout.configs)
        options = self._options(config)
        host, notices = self._host(options, layout)
        surveys = [self._survey(path, layout, host)]
        if includer:
            surveys.append(self._survey(includer, self._layout(includer), host))
        inputs = layout, config, errors, self.overrides, self.overrides_label, host, notices, surveys
        old = self._resolved.get((path, includer))
        if old and old.inputs == inputs and old.view.same_files():
            return old

        view = View(self.files, layout.root)
        found = _find(surveys, path, includer, view)
        built, defines, include_dirs, preamble = (
            found.summary if found else (_without_build(host), (), (), Preamble())
        )
        stated = (*(options.qualifier_macros or ()), *(options.define or ()))
        own = {define.partition("=")[0] for define in stated}
        settings = Settings(
            found.root if found else layout.root,
            self._target(built, options, config, host, has_build=bool(found)),
            (*(define for define in defines if define.partition("=")[0] not in own), *stated),
            tuple(dict.fromkeys([*(options.include or ()), *filter(_is_not_toolkit, include_dirs)])),
            self._rules(options, config),
            errors,
            tuple(
                dict.fromkeys(
                    [*notices, *view.notices, *(text for one in surveys if one for text in one.notices)]
                )
            ),
            found.source if found and found.source != path else None,
            options.per_file_ignores or (),
            options.severity or (),
            options.baseline,
            options.check_macros or (),
            options.pinned_types or (),
            preamble,
        )
        resolved = self._resolved[path, includer] = Resolved(inputs, view, settings, config, found)
        return resolved

    def _rules(self, options: Options, config: Config | None) -> frozenset[str]:
        """`extend-select` adds up over its sources, but a `select` from outside the file starts afresh."""
        of_file = config.options.extend_select if config and not self.overrides.select else None
        chosen = {
            *(options.select or self._default_rules),
            *(of_file or ()),
            *(self.overrides.extend_select or ()),
        }
        ignored = set(options.ignore or ())
        if config and self.overrides_label != COMMAND_LINE:  # An editor adds to what the project ignores.
            ignored.update(config.options.ignore or ())
        return frozenset(chosen - ignored)

    def _discover(self) -> "Discovery":
        """Loaded only once a build is met, so that a lone file starts fast."""
        if self._discovery is None:
            from cuda_ls.project.discovery import Discovery

            self._discovery = Discovery(self.files, self._slow)
        return self._discovery

    def _survey(self, path: str, layout: Layout, host: Host) -> "Survey | None":
        if not (layout.builds or layout.databases or layout.caches or layout.unread):
            return None
        return self._discover().survey(os.path.dirname(path), layout, host, not self.background)

    def _layout(self, path: str) -> Layout:
        return self._layouts.around(os.path.dirname(path), self.folders)

    def _options(self, config: Config | None) -> Options:
        return self.overrides.over(config.options) if config else self.overrides

    def _config(self, candidates: list[str]) -> tuple[Config | None, tuple[str, ...]]:
        try:
            source = find_config(self.files, candidates)
            if source and (
                source.path not in self._configs or self._configs[source.path].source is not source
            ):
                self._configs[source.path] = read_config(source, self.rule_names)
        except InputError as error:
            return None, (str(error),)
        return self._configs[source.path] if source else None, ()

    def _host(self, options: Options, layout: Layout) -> tuple[Host, tuple[str, ...]]:
        chosen = None if options.toolkit == NATIVE else options.toolkit
        host = Host(chosen, platform=options.platform or NATIVE_PLATFORM)
        if not (self.use_machine or NATIVE in (options.gpu, options.toolkit)):
            return host, ()
        from cuda_ls.project import machine

        workspace = [layout.root, *self.folders, *map(os.path.dirname, layout.builds)]
        notices = []
        if self.use_machine or options.gpu == NATIVE:
            cards = self._slow.get("cards", None, partial(machine.ask_cards, workspace), not self.background)
            host = host._replace(cards=cards or ())
            if cards == () and options.gpu == NATIVE:
                notices.append("`gpu` is `native`, but nvidia-smi is not installed or names no card")
        if host.chosen_toolkit is None and (self.use_machine or options.toolkit == NATIVE):
            answer = self._slow.get(
                "toolkit", None, lambda: [machine.ask_toolkit(workspace)], not self.background
            )
            toolkit = answer[0] if answer else None
            host = host._replace(chosen_toolkit=toolkit) if options.toolkit else host.using(toolkit)
            if answer == [None] and options.toolkit == NATIVE:
                notices.append("`toolkit` is `native`, but no nvcc outside the project tells its version")
        return host, tuple(notices)

    def _target(
        self, built: Target, options: Options, config: Config | None, host: Host, has_build: bool
    ) -> Target:
        target = built._replace(
            gpus=options.gpu if isinstance(options.gpu, tuple) else host.cards,
            fast_math=built.fast_math if options.fast_math is None else options.fast_math,
        )
        if not built.platform_source:
            of_file = config and config.options.platform and os.path.basename(config.source.path)
            source = self.overrides_label if self.overrides.platform else of_file
            target = target._replace(platform=host.platform, platform_source=source)
        if not options.arch:
            return target
        is_from_config = config and self.overrides.arch is None
        origin = Origin(self.overrides_label)
        flags: tuple[ArchFlag, ...] = ()
        if config and is_from_config:
            origin, flags = Origin(os.path.basename(config.source.path), config.arch_span), config.arch_flags
        contradiction = None
        # A flag on the command line asks "what if?", so the build does not contradict it.
        if has_build and built.arch_origin and (is_from_config or self.overrides_label != COMMAND_LINE):
            is_wrong = contradicts(options.arch, built)
            contradiction = Contradiction(built.archs, built.arch_origin) if is_wrong else None
        return target._replace(
            cubin=options.arch.cubin,
            ptx=options.arch.ptx,
            virtual=(),
            arch_origin=origin,
            arch_is_default=False,
            arch_is_assumed=False,
            arch_is_borrowed=False,
            flags=(*flags, *(flag for flag in built.flags if flag.arch in options.arch.named)),
            unknown_reason=None,
            contradiction=contradiction,
        )


def _find(surveys: "list[Survey | None]", path: str, includer: str | None, view: View) -> "Found | None":
    own, of_includer = surveys[0], surveys[-1]
    found = own.find(path, view) if own else None
    if not found and includer and of_includer:
        found = of_includer.find(includer, view)
    if not found and own:
        # A source may be named in the very file that cannot be read. A header never is.
        found = own.unreadable(path) if path.endswith(".cu") else None
        found = found or own.like_neighbours(path) or own.unreadable(path) or own.unexplained()
    return found


def _without_build(host: Host) -> Target:
    if host.toolkit is None:
        return Target(unknown_reason="no build file or configuration sets it, and the toolkit is unknown")
    default = (host.toolkit.default_arch,)
    origin = Origin(f"the default of toolkit {host.toolkit}")
    return Target(
        default, default, toolkit=host.toolkit, arch_origin=origin, arch_is_default=True, arch_is_assumed=True
    )


def contradicts(stated: Images, built: Target) -> bool:
    """Naming only some of the build's architectures is a choice of what to check, not a contradiction."""
    return not built.unknown_reason and not {a.virtual for a in stated.named} <= {
        a.virtual for a in built.images.named
    }


def _is_not_toolkit(folder: str) -> bool:
    """The toolkit's headers are never read."""
    return not os.path.exists(os.path.join(folder, "cuda_runtime_api.h"))
