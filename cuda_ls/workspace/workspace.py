"""Checks files, as they are in the editor or on disk."""

import gc
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import groupby

import cuda_ls.rules  # noqa: F401  Registers them.
from cuda_ls.analysis.errors.checkers import DeclaredChecks
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.python.arguments import PythonLaunches
from cuda_ls.cuda.archs import parse_arch
from cuda_ls.embedded.detection import is_python
from cuda_ls.lint.finding import ArchAction, ChangeArch, Finding, Fix
from cuda_ls.lint.registry import RULES
from cuda_ls.lint.suppressions import UNUSED, suppressions, unsuppressed
from cuda_ls.project.settings import Project, Settings
from cuda_ls.rules.comments.unused_suppression import MAX_INCLUDERS, conclusive_rules, unused
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.edits import Edit, apply_edits
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source
from cuda_ls.workspace.enums import speed_up_members
from cuda_ls.workspace.failures import crash, is_fault, is_lack_of_memory, reporting_failure
from cuda_ls.workspace.host_files import HostFiles
from cuda_ls.workspace.host_places import host_scan
from cuda_ls.workspace.host_reports import HostChecks, HostReport
from cuda_ls.workspace.host_settings import embedded_settings
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.inputs import Recorder
from cuda_ls.workspace.listing import has_cuda_suffix, is_header
from cuda_ls.workspace.neighbours import Neighbours
from cuda_ls.workspace.report import Report
from cuda_ls.workspace.running import due_run, simulated_rules, with_run
from cuda_ls.workspace.selection import Selection
from cuda_ls.workspace.stack import in_one_chunk, make_room
from cuda_ls.workspace.units import Compilation, Compiler
from cuda_ls.workspace.unread import note_deep_calls, note_unread

__all__ = ["Report", "Workspace"]

make_room()
speed_up_members()


class _RecordedIndex(Index):
    """A search for a header depends on every file's name, so what it finds is recorded in their place."""

    def __init__(self, files: Files, root: str, search: Callable[[str, str, str], Source | None]) -> None:
        super().__init__(files, root)
        self._search = search

    def header(self, name: str, includer: str) -> Source | None:
        return self._search(name, includer, self.root)


class Workspace:
    def __init__(self) -> None:
        self.files = HostFiles()
        self.project = Project(
            self.files, tuple(sorted(RULES)), frozenset(name for name in RULES if RULES[name].opt_in)
        )
        self.poll: Callable[[], None] = lambda: None
        """Called often during a run. To cancel that, it raises a `BaseException` which is no `Exception`."""
        self.compiler = Compiler()
        self.selection = Selection(self.project, self._scan)
        self._indexes: dict[str, Index] = {}
        self._compilations: dict[str, Compilation] = {}
        self.recorder = Recorder(self.files)
        question = self.recorder.question
        self.settings = question("settings", self._settings)
        self._root = question("root", self._root_of)
        self._is_excluded = question(
            "excluded", lambda path: self.project.is_excluded(self.files.outermost(path))
        )
        self._baseline = question(
            "baseline", lambda path: self.selection.baseline_path(path, self.settings(path))
        )
        self._search_header = question(
            "header", lambda name, includer, root: Index.header(self._index(root), name, includer)
        )
        self._arch_fix = question("arch fix", self._edit_build)
        self.neighbours = Neighbours(
            self.recorder, self.compiler, self.settings, lambda path: self._index(self._root(path))
        )
        self._hosts = HostChecks(self.files, self.recorder, self.check_without_run, self.run)

    def _settings(self, path: str) -> Settings:
        if embedded := self.files.embedded(path):
            return embedded_settings(self.project, embedded.host.path, embedded.embedding)
        return self.project.settings(path, self.includer(path))

    def _root_of(self, path: str) -> str:
        """An embedded source is linked with nothing, so it has no neighbours."""
        return os.path.dirname(path) if self.files.embedded(path) else self.project.root(path)

    def _scan(self, source: Source) -> Scan:
        is_host = is_python(source.path) or self.files.host(source)
        return host_scan(self.files, source) if is_host else self.compiler.scan(source)

    def refresh(self) -> None:
        """Files were created, deleted or saved."""
        self.files.refresh()
        self._indexes.clear()
        self.project.refresh()

    def forget(self, path: str) -> None:
        for each in (path, *self._hosts.forget(path)):
            self.compiler.reader.forget(each)
            self._compilations.pop(each, None)

    def check(self, path: str, keep: bool = False) -> Report:
        """With `keep`, the next check redoes only what changed, and outdates this report's fixes."""
        with self.recorder.moment():
            return self.run(self.check_without_run(path, keep))

    def check_without_run(self, path: str, keep: bool = False) -> Report:
        """The quick half of `check`."""

        def work() -> Report:
            return (
                Report(path)
                if self._is_excluded(path)
                else self._hosts.check(self._analyse(path, keep), keep)
            )

        return self._reported(path, work)

    def run(self, first: Report) -> Report:
        """The other half, on the model that the first has built. That must still be current."""
        if first.due_run is None:
            return first

        def work() -> Report:
            self.recorder.use(first.inputs)
            if isinstance(first, HostReport):
                return self._hosts.run(first, with_run(first.own, self.poll))
            return with_run(first, self.poll)

        return self._reported(first.path, work)

    def _reported(self, path: str, work: Callable[[], Report]) -> Report:
        report = Report(path)
        with self.recorder.recording() as inputs:
            with reporting_failure(report):
                report = in_one_chunk(work)
            if settings := report.settings:
                with reporting_failure(report):
                    self._select(report, settings)
        if any(map(is_fault, report.errors)):
            inputs.revoke()
        if any(map(is_lack_of_memory, report.errors)):
            gc.collect()  # The next file needs what this one took.
        report.inputs = inputs
        return report

    def is_current(self, report: Report) -> bool:
        """Whether a new check would give the same."""
        return self.recorder.holds(report.inputs)

    def _select(self, report: Report, settings: Settings) -> None:
        if UNUSED in settings.rules and not is_python(report.path):
            report.findings += self._unused_suppressions(report, settings)
        if self.files.embedded(report.path):  # Patterns and the baseline are about its host.
            report.findings = self._unsuppressed(report)
            return
        # The selection asks the project directly, so its questions are put on record here.
        self._baseline(report.path)
        for path in {finding.span.path for finding in report.findings}:
            self._is_excluded(path)
            with suppress(InputError):
                self.files.read(path)  # A finding on a flag stands in a build file.
        self.selection.apply(report, settings)

    def _unsuppressed(self, report: Report) -> list[Finding]:
        kept = []
        for path, group in groupby(
            sorted(report.findings, key=lambda each: each.key), lambda each: each.span.path
        ):
            source = report.sources.get(path)
            kept += unsuppressed(
                list(group), suppressions(source, self.compiler.scan(source)) if source else []
            )
        return kept

    def _analyse(self, path: str, keep: bool = False) -> Report:
        """All that the rules find, before comments, patterns and the baseline have their say."""
        report = Report(path)
        with reporting_failure(report):
            source = self.files.read(path)
            if source is None:
                raise InputError(f"{path}: no such file")
            report.sources = {path: source}
            if "\0" in source.text:
                raise InputError(
                    f"{path} has NUL characters, so it is binary or was read in the wrong encoding"
                )
            if has_cuda_suffix(path) or (not is_python(path) and self.compiler.scan(source).holds_cuda):
                self._check(source, report, keep)
        return report

    def _check(self, source: Source, report: Report, keep: bool) -> None:
        path = source.path
        settings = report.settings = self.settings(path)
        report.errors += settings.errors
        report.notices += settings.notices
        earlier = self._compilations.pop(path, None) if keep else None
        compilation = self.compiler.compile(source, settings, self._index(settings.root), earlier)
        report.sources = compilation.sources
        programs = [
            Program(compilation.host, unit, archs, settings.target, self.neighbours)
            for unit, archs in compilation.devices
        ]
        note_unread(report, compilation)
        for program in programs:
            program.variants, program.pinned_types = programs, settings.pinned_types
            program.result(DeclaredChecks).declare(settings.check_macros)
            if embedded := self.files.embedded(path):
                program.result(PythonLaunches).declare(embedded.host.path, embedded.embedding.launches)
            _ = program.code  # A crash in the model is not any rule's.
        note_deep_calls(report, programs[0])
        found: dict[object, Finding] = {}
        for name in sorted(settings.rules & RULES.keys()):
            rule = RULES[name]
            if rule.check is None:
                continue
            try:
                findings = [
                    each
                    for program in (programs if rule.per_arch else programs[:1])
                    for each in rule.check(program)
                ]
            except MemoryError:
                raise
            except Exception as error:
                report.errors.append(crash(f"the rule {name}", path, error))
                continue
            for finding in findings:
                finding.rule, finding.severity = name, finding.severity or rule.severity
                # Of those at one place, the one that needs the fewest callers to explain it.
                if finding.key not in found or len(finding.related) < len(found[finding.key].related):
                    found[finding.key] = finding
        report.findings = list(found.values())
        report.due_run = due_run(report, programs, settings)
        if keep:
            self._compilations[path] = compilation
        else:
            report.programs = list(programs)

    def _unused_suppressions(self, report: Report, settings: Settings) -> list[Finding]:
        """A comment in a header is in use if any file that includes the header needs it."""
        source = report.sources[report.path]
        comments = suppressions(source, self.compiler.scan(source))
        includers = [report.path] if comments else []
        for path in includers:
            if len(includers) <= MAX_INCLUDERS + 1:
                naming = self.neighbours.mentioning(os.path.basename(path), report.path)
                includers += [each for each in naming if each not in includers]
        is_complete = len(includers) <= MAX_INCLUDERS + 1
        others = (self._analyse(path) for path in includers[1:] if is_complete)
        reports = [report, *(each if report.due_run else with_run(each, self.poll) for each in others)]
        is_complete &= not any(each.errors for each in reports)
        found = [finding for each in reports for finding in each.findings if finding.span.path == report.path]
        conclusive = conclusive_rules(settings.rules, settings.target) if is_complete else set()
        if report.due_run:
            conclusive -= {rule.name for rule in simulated_rules(settings)}
        return list(unused(source, comments, found, report.unparsed + report.left_out, conclusive))

    def built_as(self, path: str) -> str:
        """The source whose flags this file gets: an edit to the build goes there."""
        return (is_header(path) and self.settings(path).built_like) or path

    def includer(self, path: str) -> str | None:
        return self._index(self.project.root(path)).includer(path) if is_header(path) else None

    def _index(self, root: str) -> Index:
        if root not in self._indexes:
            self._indexes[root] = _RecordedIndex(self.files, root, self._search_header)
        return self._indexes[root]

    def arch_fix(self, request: ChangeArch, path: str) -> Fix | None:
        """The edit to the build or the configuration that gives a file another arch."""
        choice = "choice" if request.is_choice else ""
        return self._arch_fix(self.built_as(path), str(request.arch), request.action, choice)

    def _edit_build(self, path: str, arch: str, action: ArchAction, choice: str) -> Fix | None:
        from cuda_ls.workspace.arch_fixes import edit_build  # Most checks change no arch.

        return edit_build(self.project, ChangeArch(parse_arch(arch), action, bool(choice)), path)

    def edited(self, edits: list[Edit]) -> dict[str, Source]:
        paths = dict.fromkeys(edit.span.path for edit in edits)
        return {path: apply_edits(self.files.read(path) or Source(path, ""), edits) for path in paths}

    def assuming(self, sources: dict[str, Source]) -> AbstractContextManager[None]:
        """As if these were the files' texts."""
        return self.recorder.assuming(sources)

    def check_with(self, path: str, sources: dict[str, Source], runs: bool = True) -> Report:
        with self.assuming(sources):
            return self.check(path) if runs else self.check_without_run(path)
