"""Checks files, as they are in the editor or on disk, and builds the fixes of their findings."""

import sys
import traceback
from collections import Counter
from dataclasses import dataclass, field

import cuda_ls.rules  # noqa: F401  Registers them.
from cuda_ls.lint.finding import ChangeArch, Finding, Fix
from cuda_ls.lint.registry import RULES
from cuda_ls.lint.suppressions import suppressions
from cuda_ls.model.passes.launch_checks import CallTable, call_table
from cuda_ls.model.program import Program
from cuda_ls.project.settings import Project, Settings
from cuda_ls.text.edits import Edit, apply_edits, merged, overlap
from cuda_ls.text.errors import InputError
from cuda_ls.text.files import Files
from cuda_ls.text.source import Source
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.listing import has_cuda_suffix, is_header
from cuda_ls.workspace.units import Compilation, Compiler

# The walk recurses once for each level of nesting and of calls, and both have their own limits.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 12_000))


@dataclass(slots=True)
class Report:
    path: str
    findings: list[Finding] = field(default_factory=list)
    """Sorted. Those in the headers that the file uses are among them."""
    errors: list[str] = field(default_factory=list)
    """Why the check is incomplete."""
    notices: list[str] = field(default_factory=list)
    sources: dict[str, Source] = field(default_factory=dict)
    settings: Settings | None = None
    damaged: int = 0
    """Top-level declarations that did not parse."""
    vetted: dict[tuple[Edit, ...], bool] = field(default_factory=dict)
    """Many findings share one fix, and its trial is a whole check."""
    arch_changes: dict[ChangeArch, Fix | None] = field(default_factory=dict)


class Workspace:
    def __init__(self, files: Files | None = None) -> None:
        self.files = files or Files()
        self.project = Project(
            self.files, tuple(sorted(RULES)), frozenset(name for name in RULES if RULES[name].opt_in)
        )
        self.compiler = Compiler()
        self._indexes: dict[str, Index] = {}
        self._compilations: dict[str, Compilation] = {}
        self._call_tables: dict[str, tuple[dict[str, Source], CallTable]] = {}

    def refresh(self) -> None:
        """Files were created, deleted or saved."""
        self._indexes.clear()
        self.project.refresh()

    def forget(self, path: str) -> None:
        self._compilations.pop(path, None)

    def check(self, path: str, keep: bool = False) -> Report:
        """With `keep`, the next check redoes only what changed, and outdates this report's fixes."""
        report = Report(path)
        try:
            source = self.files.read(path)
            if source is None:
                raise InputError(f"{path}: no such file")
            report.sources = {path: source}
            if "\0" in source.text:
                raise InputError(
                    f"{path} has NUL characters, so it is binary or was read in the wrong encoding"
                )
            if has_cuda_suffix(path) or self.compiler.scan(source).holds_cuda:
                self._check(source, report, keep)
        except InputError as error:
            report.errors.append(str(error))
        except Exception as error:
            report.errors.append(_crash("the analysis", path, error))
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
            Program(compilation.host, unit, archs, settings.target, self)
            for unit, archs in compilation.devices
        ]
        for item in compilation.host.items:
            if compilation.host.is_own(item):
                report.damaged += item.parsed.has_error
                if item.parsed.limit:
                    report.errors.append(
                        f"{path}:{source.line_of(item.start) + 1}: not checked, because {item.parsed.limit}"
                    )
        for program in programs:
            program.variants = programs
            _ = program.code  # A crash in the model is not any rule's.
        found: dict[object, Finding] = {}
        for name in sorted(settings.rules & RULES.keys()):
            rule = RULES[name]
            try:
                findings = [
                    each
                    for program in (programs if rule.per_arch else programs[:1])
                    for each in rule.check(program)
                ]
            except Exception as error:
                report.errors.append(_crash(f"the rule {name}", path, error))
                continue
            for finding in findings:
                finding.rule, finding.severity = name, finding.severity or rule.severity
                found.setdefault(finding.key, finding)
        report.findings = sorted(
            self._unsuppressed(list(found.values()), report.sources), key=lambda each: each.key
        )
        if keep:
            self._compilations[path] = compilation

    def _unsuppressed(self, findings: list[Finding], sources: dict[str, Source]) -> list[Finding]:
        paths = {finding.span.path for finding in findings} & sources.keys()
        comments = {path: suppressions(sources[path], self.compiler.scan(sources[path])) for path in paths}
        return [
            finding
            for finding in findings
            if not any(each.covers(finding) for each in comments.get(finding.span.path, ()))
        ]

    def settings(self, path: str) -> Settings:
        return self.project.settings(path, self._includer(path))

    def built_as(self, path: str) -> str:
        """The source whose flags this file gets: an edit to the build goes there."""
        return (is_header(path) and self.settings(path).built_like) or path

    def _includer(self, path: str) -> str | None:
        return self._index(self.project.root(path)).includer(path) if is_header(path) else None

    def _index(self, root: str) -> Index:
        if root not in self._indexes:
            self._indexes[root] = Index(self.files, root)
        return self._indexes[root]

    def mentioning(self, name: str, path: str) -> list[str]:
        return self._index(self.project.root(path)).mentioning(name, path)

    def call_table(self, path: str) -> CallTable:
        settings = self.project.settings(path)
        index = self._index(settings.root)
        sources, table = self._call_tables.get(path, ({}, {}))
        if not sources or any(index.read(each) is not source for each, source in sources.items()):
            source = index.read(path)
            if source is None:
                return {}
            compilation = self.compiler.compile(source, settings, index, None, host_only=True)
            table = call_table(Program(compilation.host, compilation.host, (), settings.target, self))
            self._call_tables[path] = compilation.sources, table
        return table

    def fixes(self, finding: Finding, report: Report) -> list[Fix]:
        """The best first. A crash costs only this finding's fixes, and is added to the report's errors."""
        try:
            offers = [
                self._change_arch(each, report) if isinstance(each, ChangeArch) else each
                for each in finding.fixes()
            ]
            fixes = [
                fix._replace(edits=merged(fix.edits)) for fix in offers if fix and not overlap(fix.edits)
            ]
            return [fix for fix in fixes if not fix.needs_vetting or self._does_no_harm(fix, finding, report)]
        except Exception as error:
            report.errors.append(_crash(f"a fix of {finding.rule}", report.path, error))
            return []

    def _change_arch(self, request: ChangeArch, report: Report) -> Fix | None:
        """Each edit is verified by reading the build again, so findings that ask for the same share it."""
        if request not in report.arch_changes:
            report.arch_changes[request] = self._edit_build(request, self.built_as(report.path))
        return report.arch_changes[request]

    def _edit_build(self, request: ChangeArch, path: str) -> Fix | None:
        if request.action == "drop":
            change = self.project.drop_arch(path, request.arch)
        elif request.action == "choose":
            change = self.project.choose_arch(path, request.arch)
        else:
            change = self.project.change_arch(path, request.arch, keep=request.action == "add")
        if change:
            return Fix(change.title, change.edits, safe=False, is_choice=request.is_choice)
        # This one leaves a step to the user, so it is never applied unasked.
        change = self.project.state_arch(path, request.arch) if request.action != "drop" else None
        return Fix(change.title, change.edits, safe=False, is_choice=True) if change else None

    def edited(self, edits: list[Edit]) -> dict[str, Source]:
        paths = dict.fromkeys(edit.span.path for edit in edits)
        return {path: apply_edits(self.files.read(path) or Source(path, ""), edits) for path in paths}

    def check_with(self, path: str, sources: dict[str, Source]) -> Report:
        """As if these were the files' texts."""
        buffers = self.files.buffers
        self.files.buffers = buffers | sources
        try:
            return self.check(path)
        finally:
            self.files.buffers = buffers

    def _does_no_harm(self, fix: Fix, finding: Finding, before: Report) -> bool:
        key = tuple(fix.edits)
        if key not in before.vetted:
            after = self.check_with(before.path, self.edited(fix.edits))
            counts = Counter(each.rule for each in after.findings)
            counts.subtract(each.rule for each in before.findings)
            before.vetted[key] = (
                after.damaged <= before.damaged and counts[finding.rule] < 0 and max(counts.values()) <= 0
            )
        return before.vetted[key]


def _crash(what: str, path: str, error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error: {what} failed on {path}: {error!r} in {frame.name}, line {frame.lineno}"
