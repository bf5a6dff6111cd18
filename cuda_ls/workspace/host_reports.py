"""A host's report, which joins those of the sources within it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from cuda_ls.lint.finding import ChangeArch, Finding, Fix, Related
from cuda_ls.lint.registry import RULES
from cuda_ls.text.notebooks import where
from cuda_ls.text.structs import struct
from cuda_ls.workspace.host_files import HostFiles
from cuda_ls.workspace.host_places import host_fix, host_message, in_host, is_shared
from cuda_ls.workspace.inputs import Recorder
from cuda_ls.workspace.report import Report

if TYPE_CHECKING:
    from cuda_ls.embedded.hosts import Embedding, Host

_ABOUT_LAUNCHES = ("architecture.", "kernels.", "precision.", "speed.", "sizes.shared_size")
"""The rules, by their modules, that can fault a launch from Python."""
_ABOUT_CPP = ("call-arguments", "execution-space", "index-overflow", "unknown-name")
"""Like those of the other families, these would fault only the C++ that stands for it."""


@struct
class Part:
    embedding: "Embedding"
    first: Report
    """Before the run."""
    is_kept: bool
    whole: Report | None = None


@dataclass(slots=True)
class HostReport(Report):
    """Its findings stand in the host. Its runs stay in the embedded sources."""

    own: Report = field(default_factory=partial(Report, ""))
    """Of a C++ host's own code."""
    parts: list[Part] = field(default_factory=list)
    fresh: list[Report] = field(default_factory=list)
    """Those of the parts that were made for this report."""
    broken: int = 0
    """The statements of Python that do not parse."""

    def release(self) -> None:
        for report in (self.own, *self.fresh):
            report.release()


class HostChecks:
    """A keystroke or the trial of a fix changes one source, so the reports of the others are used again."""

    def __init__(
        self,
        files: HostFiles,
        recorder: Recorder,
        check: Callable[[str, bool], Report],
        run: Callable[[Report], Report],
    ) -> None:
        self._files, self._recorder, self._check, self._run = files, recorder, check, run
        self._parts: dict[str, Part] = {}

    def forget(self, host: str) -> list[str]:
        """Returns the paths of its sources."""
        paths = [path for path in self._parts if path.startswith(host)]
        for path in paths:
            del self._parts[path]
        return paths

    def check(self, own: Report, keep: bool) -> Report:
        source = own.sources.get(own.path)
        host = self._files.host(source) if source else None
        if host is None:
            return own
        self._parts = {
            path: part for path, part in self._parts.items() if part.is_kept or part.first.programs
        }
        earlier = list(self._parts.values())
        parts = [self._part(embedding, keep) for embedding in host.embeddings]
        report = self._joined(_with_broken(own, host), parts, [part.first for part in parts])
        report.fresh, report.broken = [part.first for part in parts if part not in earlier], len(host.broken)
        report.damaged += report.broken
        return report

    def run(self, first: HostReport, own: Report) -> Report:
        for part in first.parts:
            part.whole = part.whole or self._run(part.first)
            self._recorder.use(part.whole.inputs)
        report = self._joined(own, first.parts, [part.whole or part.first for part in first.parts])
        report.fresh, report.broken, report.damaged = first.fresh, first.broken, first.damaged
        report.before_run = replace(first, due_run=None)
        return report

    def _part(self, embedding: "Embedding", keep: bool) -> Part:
        known, is_trial = self._parts.get(embedding.path), self._recorder.is_assuming
        if (
            known
            and ((keep and known.is_kept) or is_trial)
            and not (embedding.launches or known.embedding.launches)  # Those hold places in the host.
            and self._recorder.holds((known.whole or known.first).inputs)
        ):
            self._recorder.use(known.first.inputs)
            return known
        part = Part(embedding, self._check(embedding.path, keep), keep)
        if not is_trial:
            self._parts[embedding.path] = part
        return part

    def _joined(self, own: Report, parts: list[Part], reports: list[Report]) -> HostReport:
        files, host, every = self._files, own.sources[own.path], [own, *reports]
        report = HostReport(
            own.path, own=own, parts=parts, errors=list(own.errors), notices=list(own.notices)
        )
        report.unread, report.left_out = own.unread, own.left_out
        report.settings = next((each.settings for each in every if each.settings), None)
        report.due_run = next((each.due_run for each in every if each.due_run), None)
        report.sources = {path: source for each in every for path, source in each.sources.items()}
        report.damaged = sum(each.damaged for each in every)
        report.damaged_in_headers = sum(each.damaged_in_headers for each in every)
        report.programs = [program for each in every for program in each.programs]
        report.unparsed = [span for each in every for span in each.unparsed]
        report.unparsed_in_headers = [span for each in every for span in each.unparsed_in_headers]
        if any(each.runs is not None for each in every):
            report.runs = [run for each in every for run in each.runs or ()]
        found = {finding.key: finding for finding in own.findings}
        for part, inner in zip(parts, reports, strict=True):
            say = partial(host_message, files, host)
            # Where a hole or an unseen template is to blame, the user has nothing to mend.
            unread = [] if part.embedding.is_exact else inner.unread
            report.errors += [say(error) for error in inner.errors if error not in unread]
            report.unread = report.unread + [say(error) for error in inner.unread if error not in unread]
            report.notices += map(say, inner.notices + (unread if part.embedding.module.library else []))
            for finding in self._moved(inner):
                found.setdefault(finding.key, finding)
        report.findings = list(found.values())
        return report

    def _moved(self, inner: Report) -> Iterator[Finding]:
        files = self._files
        for finding in inner.findings:
            embedded, span = files.embedded(finding.span.path), in_host(files, finding.span)
            is_ours = embedded and finding.span.start >= len(embedded.embedding.module.source.text) > 0
            if span is None or (is_ours and not _is_about_launch(finding)):
                continue
            if finding.rule == "unused-suppression" and is_shared(files, span):
                continue
            yield replace(
                finding,
                span=span,
                message=finding.message.replace(" / ", " // ") if is_ours else finding.message,
                related=tuple(
                    Related(at, text) for old, text in finding.related if (at := in_host(files, old))
                ),
                fixes=partial(_moved_fixes, files, finding),
            )


def _is_about_launch(finding: Finding) -> bool:
    module = RULES[finding.rule].module.removeprefix("cuda_ls.rules.")
    return module.startswith(_ABOUT_LAUNCHES) and finding.rule not in _ABOUT_CPP


def _with_broken(own: Report, host: "Host") -> Report:
    if not host.broken:
        return own
    source = own.sources[own.path]
    place = f"{own.path}:{where(source, host.broken[0])}"
    if host.embeddings:
        return replace(own, notices=[*own.notices, f"{place}: this is not valid Python, so it is left out"])
    is_lost = "__global__" in source.text
    return replace(
        own, errors=own.errors + [f"{place}: not checked, because this is not valid Python"] * is_lost
    )


def _moved_fixes(files: HostFiles, finding: Finding) -> Iterator[Fix | ChangeArch | None]:
    """The arch is not a build's to change."""
    return (host_fix(files, offer) for offer in finding.fixes() if isinstance(offer, Fix))
