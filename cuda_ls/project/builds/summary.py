"""What the compilations of one source add up to."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from cuda_ls.cuda.arch_lists import Host, Mention, Request
from cuda_ls.cuda.archs import find_arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.predefined import Preamble, shared_preamble
from cuda_ls.cuda.target import ArchFlag, Origin, Target
from cuda_ls.project.builds.compilation import Compilation
from cuda_ls.project.builds.preambles import name_of
from cuda_ls.project.builds.traced import span_of, start_of
from cuda_ls.project.layout import CACHE, DATABASE
from cuda_ls.project.view import View
from cuda_ls.text.source import Source, Span

_GENERATED = re.compile(r"(?i)do not edit|(?:auto-?|automatically[- ])generated|generated (?:by|from|file)")


class Summary(NamedTuple):
    target: Target
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    preamble: Preamble = Preamble()


def is_generated(source: Source) -> bool:
    """By its name, its opening comment, or the template that lies beside it."""
    comments = " ".join(re.findall(r"(?m)^\s*(?:#|<!--).*", source.text[:400]))
    return (
        os.path.basename(source.path) in (CACHE, DATABASE)
        or f"{os.sep}CMakeFiles{os.sep}" in source.path
        or bool(_GENERATED.search(comments))
        or os.path.exists(source.path + ".in")
    )


def number_span(mention: Mention, view: View) -> Span | None:
    """Where the number is written by hand, even if `8.6` became `sm_86` on its way to the compiler."""
    number = mention.text[mention.text.find("_") + 1 :]
    first, last = start_of(number[:1]), start_of(number[-1:])
    source = view.sources.get(first.path) if first else None
    if not (first and last and source) or last.path != first.path or is_generated(source):
        return None
    span = Span(first.path, first.start, last.end)
    return span if find_arch(source.text[span.start : span.end]) == mention.arch else None


def summarize(compilations: Sequence[Compilation], view: View, host: Host) -> Summary:
    """A source that is compiled several times, as for two targets, must hold for all that it is built for."""
    toolkit = host.using(compilations[0].toolkit).toolkit
    parts = [
        Summary(
            Target(toolkit=toolkit, fast_math=one.fast_math, relaxed_constexpr=one.relaxed_constexpr),
            one.defines,
            one.include_dirs,
            one.preamble,
        )
        for one in compilations
    ]
    summary = shared_by(parts)
    return summary._replace(target=_with_archs(summary.target, compilations, view))


def shared_by(parts: Sequence[Summary]) -> Summary:
    """The first, with only the switches and defines that all have, and with the folders of all."""
    relaxed = {part.target.relaxed_constexpr for part in parts}
    defines = tuple(define for define in parts[0].defines if all(define in part.defines for part in parts))
    preambles = [
        part.preamble._replace(
            opaque=(*part.preamble.opaque, *(name_of(text) for text in part.defines if text not in defines))
        )
        for part in parts
    ]
    return Summary(
        parts[0].target._replace(
            fast_math=all(part.target.fast_math for part in parts),
            relaxed_constexpr=relaxed.pop() if len(relaxed) == 1 else None,
        ),
        defines,
        tuple(dict.fromkeys(folder for part in parts for folder in part.include_dirs)),
        shared_preamble(preambles),
    )


def _with_archs(target: Target, compilations: Sequence[Compilation], view: View) -> Target:
    if reason := next((one.unknown for one in compilations if one.unknown and not one.requests), None):
        return target._replace(unknown_reason=reason)
    forks = {side for one in compilations for side in one.sides} - frozenset.intersection(
        *(one.sides for one in compilations)
    )
    if forks and len({(one.images, one.adds_default) for one in compilations}) > 1:
        return target._replace(unknown_reason=min(forks)[0].reason)
    requests = [request for one in compilations for request in one.requests]
    parts = [request.images for request in requests]
    reason = next((one.unknown for one in compilations if one.unknown), None)
    if defaulted := next((one for one in compilations if one.adds_default), None):
        if target.toolkit:
            parts.append(Images.of(target.toolkit.default_arch))
        else:
            subject = (
                "is built for the toolkit's default as well"
                if requests
                else "sets no arch, so the toolkit's default counts"
            )
            reason = f"{view.where(defaulted.place)} {subject}, and the toolkit is unknown"
    if not parts:
        return target._replace(unknown_reason=reason)
    images = Images.union(parts)
    flags = tuple(dict.fromkeys(flag for request in requests for flag in _flags(request, view)))
    if requests:
        texts = [
            text
            for request in requests
            for text in (*(code.text[-1:] for code in request.codes), *request.words[::-1])
        ]
        span = flags[0].span if flags else next(filter(None, map(start_of, texts)), compilations[0].place)
        origin = Origin(view.where(span), span if span.path in view.sources else None)
    else:
        place = compilations[0].place
        origin = Origin(
            f"the default of toolkit {target.toolkit}", place if place.path in view.sources else None
        )
    return target._replace(
        cubin=images.cubin,
        ptx=images.ptx,
        virtual=images.virtual,
        arch_origin=origin,
        arch_is_default=not requests,
        flags=flags,
        unknown_reason=reason,
    )


def _flags(request: Request, view: View) -> list[ArchFlag]:
    """One for each arch that a flag names, however often it does."""
    flags = {}
    for mention in reversed((*request.codes, *request.mentions)):
        if number := number_span(mention, view):
            flags[mention.arch] = ArchFlag(mention.arch, span_of(mention.text) or number)
    return sorted(flags.values(), key=lambda flag: flag.span)
