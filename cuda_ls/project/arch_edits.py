"""Changing the architectures in a hand-written build file.

The text around a flag says too little about how it reaches the compiler. So edits are proposed, the
tidiest first, and one is accepted only if reading the edited build gives exactly the wanted result.
"""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import KEYWORDS, Mention, Request, Style
from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.target import Target
from cuda_ls.project.builds.build import Build
from cuda_ls.project.builds.compilation import Addition, Compilation
from cuda_ls.project.builds.summary import is_generated, number_span
from cuda_ls.project.builds.traced import start_of
from cuda_ls.project.goal import Goal
from cuda_ls.project.list_edits import added_after, removals
from cuda_ls.project.survey import Written, as_written
from cuda_ls.text.edits import Edit, apply_edits, insert, merged, overlap
from cuda_ls.text.source import Span

_MAX_TRIALS = 24


class Outcome(NamedTuple):
    edits: list[Edit]
    target: Target
    lost_keywords: tuple[str, ...] = ()
    """Those such as `native` that give way to a fixed list."""


def edit_build(written: Written, source: str, goal: Goal, gpus: Sequence[Arch]) -> Outcome | None:
    """None if no edit has the wanted effect. No edits if the build is right already."""
    view, before = written.build.view, written.summary()
    wanted = goal.applied_to(_named(written))
    if not wanted or written.build.key.path not in view.sources:
        return None

    def is_reached(after: Written) -> bool:
        summary = after.summary()
        target = summary.target
        return (
            {arch.virtual for arch in _named(after)} == {arch.virtual for arch in wanted}
            and all(arch in _named(after) for arch in wanted if arch != Arch(2, 0))
            and (goal.add is None or goal.add in target.cubin or goal.add in target.ptx)
            and not (goal.add and any(goal.add <= gpu and target.runs_on(gpu) is False for gpu in gpus))
            and target.unknown_reason in (None, before.target.unknown_reason if before.target.archs else None)
            and (summary[1:], target.fast_math) == (before[1:], before.target.fast_math)
        )

    if is_reached(written) and not before.target.arch_is_default:
        return Outcome([], before.target)
    proposals = (tuple(merged(edits)) for edits in _Proposals(written, goal, sorted(wanted)))
    for edits in islice(_distinct(proposals), _MAX_TRIALS):
        edited = [view.sources[path] for path in {edit.span.path for edit in edits}]
        if overlap(edits) or any(map(is_generated, edited)):
            continue
        files = copy.copy(view.files)
        files.buffers = files.buffers | {old.path: apply_edits(old, edits) for old in edited}
        if (after := as_written(Build(files, written.build.key), source)) and is_reached(after):
            lost = tuple(sorted(_keywords(written) - _keywords(after)))
            return Outcome(list(edits), after.summary().target, lost)
    return None


def _keywords(written: Written) -> set[str]:
    requests = (request for one in written.compilations for request in one.requests)
    return set(filter(None, map(_keyword, requests)))


def _keyword(request: Request) -> str | None:
    value = request.words[-1].rpartition("=")[2] if request.words else None
    return value if value in KEYWORDS else None


def _distinct(proposals: Iterable[tuple[Edit, ...]]) -> Iterator[tuple[Edit, ...]]:
    seen: set[tuple[Edit, ...]] = {()}
    for edits in proposals:
        if edits not in seen:
            seen.add(edits)
            yield edits


def _named(written: Written) -> set[Arch]:
    """The architectures that are asked for, without the plain PTX that `-arch=sm_90a` implies."""
    requests = (request for one in written.compilations for request in one.requests)
    named = {
        arch for one in requests for arch in [mention.arch for mention in one.mentions] or one.images.named
    }
    toolkit = written.summary().target.toolkit
    has_default = toolkit and any(one.adds_default for one in written.compilations)
    return named | {toolkit.default_arch} if toolkit and has_default else named


class _Proposals:
    def __init__(self, written: Written, goal: Goal, wanted: list[Arch]) -> None:
        self.compilations, self.view = written.compilations, written.build.view
        self.goal, self.wanted = goal, wanted

    def __iter__(self) -> Iterator[list[Edit]]:
        rewrites = [self._rewrite(), self._rewrite(spell_out=True), self._rewrite(may_repeat=True)]
        yield from rewrites
        if self.goal.add:
            yield from self._in_each(rewrites[0], self._additions)
        yield from self._in_each(rewrites[0], self._openings)
        yield from self._in_each([], self._openings)

    def _in_each(
        self, base: list[Edit], ways: Callable[[Compilation], Iterable[list[Edit]]]
    ) -> Iterator[list[Edit]]:
        """The same way in every compilation, such as Debug and Release."""
        columns = [found for one in self.compilations if (found := list(ways(one)))]
        for row in range(max(map(len, columns), default=0)):
            yield base + [edit for column in columns for edit in column[min(row, len(column) - 1)]]

    def _openings(self, compilation: Compilation) -> Iterator[list[Edit]]:
        style = Style.NVCC if compilation.compiler == "nvcc" else Style.CLANG

        def addition(archs: list[Arch]) -> Addition:
            """Of several `-arch`, only the last counts, so it is written only where it will be alone."""
            if style is Style.NVCC and len(archs) == 1 and not compilation.requests:
                return Addition(archs, [f"-arch={archs[0]}"])
            return Addition(archs, [word for arch in archs for word in style.spell(arch)])

        for opening in compilation.openings:
            if self.goal.add and compilation.requests:
                yield opening(addition([self.goal.add]))
            yield opening(addition(self.wanted))

    def _rewrite(self, spell_out: bool = False, may_repeat: bool = False) -> list[Edit]:
        """Change the numbers where they stand, or with `spell_out`, write those flags afresh with PTX.

        A flag that then adds nothing is removed, unless it `may_repeat` another.
        """
        changes: dict[Span, str] = {}
        unwanted: set[Span] = set()
        for compilation in self.compilations:
            changed = [
                one for one in compilation.requests if any(self.goal.rename(a) != a for a in one.images.named)
            ]
            present = Images.union(one.images for one in compilation.requests if one not in changed)
            for request in sorted(changed, key=lambda one: max(one.images.named), reverse=True):
                images = self.goal.renamed(request.images)
                with_it = Images.union([present, images])
                extent = self._extent(request)
                if with_it[:2] == present[:2] and not (may_repeat and images.named):
                    unwanted.update([extent] if extent else self._tokens(request.codes))
                elif extent and (spell_out or not request.codes):
                    words = [
                        word
                        for arch in sorted({*images.cubin, *images.ptx})
                        for word in request.style.spell(arch)
                    ]
                    changes[extent] = self._separators(request.style, extent)[0].join(words)
                    with_it = Images.union([with_it, *map(Images.of, images.named)])
                else:
                    self._renumber(request, images, changes, unwanted)
                present = with_it
        # One number may feed several flags, as in a loop. If any of them needs it, it stays.
        doomed = [span for span in unwanted if not any(span.contains(other) for other in changes)]
        return [Edit(*change) for change in changes.items()] + removals(self.view.sources, doomed)

    def _renumber(
        self, request: Request, images: Images, changes: dict[Span, str], unwanted: set[Span]
    ) -> None:
        seen = {
            (code.text[:2], code.arch) for code in request.codes if self.goal.rename(code.arch) == code.arch
        }
        for mention in request.mentions[::-1]:
            new = self.goal.rename(mention.arch)
            if mention is request.virtual:
                new = new or min(images.named)
            elif new != mention.arch and (new is None or (mention.text[:2], new) in seen):
                unwanted.update(self._tokens([mention]))
                continue
            if new and new != mention.arch:
                seen.add((mention.text[:2], new))
                changes.update(self._number(mention, new))

    def _number(self, mention: Mention, arch: Arch) -> list[Edit]:
        span = number_span(mention, self.view)
        arch = arch.virtual if mention.text.startswith("compute") else arch
        return [Edit(span, arch.dotted if "." in self._text(span) else arch.digits)] if span else []

    def _additions(self, compilation: Compilation) -> Iterator[list[Edit]]:
        """Beside the flag for the next lower arch: a copy of it if that works, else one in our own words."""
        arch = self.goal.add
        if not arch or not compilation.requests:
            return

        def nearness(request: Request) -> tuple[bool, bool, int]:
            highest = max(request.images.named)
            return bool(request.images.cubin), highest <= arch, -abs(highest.macro_value - arch.macro_value)

        model = max(reversed(compilation.requests), key=nearness)
        extent = self._extent(model)
        if extent and _keyword(model):  # A keyword cannot stand in a list, so it is spelled out where it is.
            words = [
                word for listed in sorted({*model.images.named, arch}) for word in model.style.spell(listed)
            ]
            yield [Edit(extent, self._separators(model.style, extent)[0].join(words))]
        place = extent or next(iter(self._tokens(model.codes[-1:])), None)
        others = [
            self._extent(one) or next(iter(self._tokens(one.codes)), None) for one in compilation.requests
        ]
        if place:
            source = self.view.sources[place.path]
            neighbours = [other for other in others if other and other != place and other.path == place.path]
            numbers = [
                edit
                for mention in model.mentions
                for edit in self._number(mention, arch)
                if place.contains(edit.span)
            ]
            separators = self._separators(model.style, place)
            if numbers and len({code.arch for code in model.codes}) == 1:
                yield from added_after(source, place, numbers, neighbours, separators)
            if extent:
                ours = Edit(extent, separators[0].join(model.style.spell(arch)))
                yield from added_after(source, place, [ours], neighbours, separators)
        if model.words and (start := start_of(model.words[0][:1])):
            for separator in self._separators(model.style, start):
                yield [
                    insert(
                        start.path, start.start, "".join(word + separator for word in model.style.spell(arch))
                    )
                ]

    def _separators(self, style: Style, place: Span) -> list[str]:
        """What may stand between two words, inside whatever quotes are open there."""
        source = self.view.sources[place.path]
        before = source.text[source.line_start(place.start) : place.start]
        is_list = style not in (Style.NVCC, Style.CLANG)
        if place.path.endswith(".py") and not is_list and before.endswith(("'", '"')):
            return [f"{before[-1]}, {before[-1]}", " "]
        is_quoted = before.count('"') % 2 or before.count("'") % 2 or style is Style.VISUAL_STUDIO
        return [";", " "] if (is_list and is_quoted) or before.endswith(";") else [" ", ";"]

    def _text(self, span: Span) -> str:
        return self.view.sources[span.path].text[span.start : span.end]

    def _tokens(self, mentions: Iterable[Mention]) -> list[Span]:
        """The list elements in which the numbers are written."""
        tokens = []
        for span in filter(None, (number_span(mention, self.view) for mention in mentions)):
            text = self.view.sources[span.path].text
            prefix = re.findall(r"(?:sm_|compute_|lto_)?$", text[max(span.start - 8, 0) : span.start])[0]
            suffix = re.findall(r"^(?:-real|-virtual|\+PTX)?", text[span.end : span.end + 8])[0]
            tokens.append(Span(span.path, span.start - len(prefix), span.end + len(suffix)))
        return tokens

    def _extent(self, request: Request) -> Span | None:
        """Where the whole flag is written, if it is not put together from variables."""
        spans = []
        for word in request.words:
            first, last = start_of(word[:1]), start_of(word[-1:])
            if not first or not last or first.path != last.path or first.path not in self.view.sources:
                return None
            spans.append(Span(first.path, first.start, last.end))
            if _unquoted(self._text(spans[-1])) != _unquoted(word):
                return None
        for one, other in pairwise(spans):
            gap = Span(one.path, one.end, other.start)
            if one.path != other.path or gap.start > gap.end or not _BETWEEN_WORDS.fullmatch(self._text(gap)):
                return None
        if not spans:
            return None
        extent = spans[0]._replace(end=spans[-1].end)
        following = self._text(extent._replace(start=extent.end, end=extent.end + 2))
        # `code="sm_52,compute_52"` ends with a quote that the shell has taken off.
        quote = re.match(r"""\\?["']""", following)
        return (
            extent._replace(end=extent.end + quote.end())
            if quote and self._text(spans[-1]).count(quote[0]) % 2
            else extent
        )


# Also the gap between two calls of `append`.
_BETWEEN_WORDS = re.compile(r"""[\s\\,;"']*(?:\)\s+[\w.]+\.append\(["'])?""")


def _unquoted(text: str) -> str:
    return re.sub(r"""["'\\]""", "", text)
