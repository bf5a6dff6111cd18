"""The kernels as one HTML page, which loads nothing and runs no script."""

import html
from collections.abc import Iterator

from cuda_ls.analysis.simulation.counts import Counted, Traffic
from cuda_ls.cli.kernels.rows import Row, cells, headings, summary
from cuda_ls.ide.display import traffic as words
from cuda_ls.ide.display.warp_pictures import HEIGHT, WIDTH, as_svg, picture_of
from cuda_ls.text.source import Span, readable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Kernels</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 86rem; margin: 2rem auto; padding: 0 1rem }
code, pre { font: 13px/1.5 ui-monospace, monospace }
table { border-collapse: collapse; font-size: 13px }
th, td { padding: .25rem .6rem; text-align: left; border-bottom: 1px solid #8884 }
td:nth-child(2), td:last-child { overflow-wrap: anywhere }
td:nth-child(3) { white-space: nowrap }
section { margin-top: 3rem }
h2 small, .note { color: #848484; font-weight: normal }
.sides { display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: flex-start }
pre { flex: 1 1 32rem; min-width: 0; overflow-x: auto; margin: 0; padding: .6rem; background: #8881 }
pre i { display: inline-block; width: 3rem; color: #848484; font-style: normal; user-select: none }
mark { color: inherit; background: #e5534b44 }
.accesses { flex: 0 1 32rem; min-width: 0 }
details { margin-bottom: .4rem; overflow-wrap: anywhere }
details p { margin: .4rem 0 }
summary { cursor: pointer }
summary b { color: #e5534b }
svg { max-width: 100% }
</style>
<h1>Kernels</h1>"""


_Pictures = dict[str, int]
"""Most accesses look like many others, so the page holds each picture once, under a number."""


def _text(text: str) -> str:
    return html.escape(readable(text))


def page(rows: list[Row], is_compiled: bool) -> str:
    parts = [_HEAD, f"<p>{_text(summary(rows))}</p>", "<table>"]
    parts.append(f"<tr>{''.join(f'<th>{name}</th>' for name in headings(is_compiled))}</tr>")
    for number, row in enumerate(rows):
        name, *others = map(_text, cells(row, is_compiled))
        parts.append(f'<tr><td><a href="#k{number}">{name}</a></td><td>{"</td><td>".join(others)}</td></tr>')
    parts.append("</table>")
    pictures: _Pictures = {}
    for number, row in enumerate(rows):
        parts += [f'<section id="k{number}">', *_section(row, pictures), "</section>"]
    drawn = (f'<g id="p{number}">{svg}</g>' for svg, number in pictures.items())
    return "\n".join([*parts, '<svg width="0" height="0"><defs>', *drawn, "</defs></svg></html>"])


def _section(row: Row, pictures: _Pictures) -> Iterator[str]:
    kernel, counts = row.kernel, row.counts
    yield f"<h2>{_text(kernel.name)} <small>{_text(row.place(kernel.run.span))}</small></h2>"
    yield f"<p>{_text(kernel.run.summary)}.</p>"
    if counts and (work := words.work(counts)):
        yield f'<p>Work: {work}. <span class="note">{_text(words.method(counts))}</span></p>'
    wasteful = counts.wasteful() if counts else []
    yield f'<div class="sides"><pre>{"".join(_listing(row, wasteful))}</pre><div class="accesses">'
    if counts:
        others = sorted(
            (each for each in counts.profile.traffic if each not in wasteful), key=lambda each: each.span
        )
        yield from (_access(row, each, counts, each in wasteful, pictures) for each in wasteful + others)
    yield "</div></div>"


def _listing(row: Row, wasteful: list[Traffic]) -> Iterator[str]:
    """The kernel, and the lines of its file on which the functions that it calls are wasteful."""
    path, start, end = row.kernel.whole
    source, spans = row.source(path), sorted(each.span for each in wasteful if each.span.path == path)
    own = range(source.line_of(start), source.line_of(end) + 1)
    for line in sorted({*own, *(source.line_of(span.start) for span in spans)}):
        at = source.offset(line, 0)
        last = at + len(source.line_text(line))
        yield f"<i>{row.located(Span(path, at, last))['line']}</i>"
        for span in spans:
            first, after = max(span.start, at), min(span.end, last)
            if first < after:
                yield f"{_text(source.text[at:first])}<mark>{_text(source.text[first:after])}</mark>"
                at = after
        yield _text(source.text[at:last]) + "\n"


def _access(row: Row, traffic: Traffic, counts: Counted, is_wasteful: bool, pictures: _Pictures) -> str:
    is_own = traffic.span.path == row.kernel.whole.path
    place = f"line {row.located(traffic.span)['line']}" if is_own else row.place(traffic.span)
    picture = pictures.setdefault(as_svg(picture_of(traffic)), len(pictures))
    label = f"<b>{words.waste_label(traffic, counts)}</b> " * is_wasteful
    return (
        f"<details{' open' * is_wasteful}><summary>{label}<code>{_text(traffic.text)}</code> "
        f'<span class="note">{traffic.verb}, {_text(place)}</span></summary>'
        f"<p>{words.heading([traffic])}: {words.cost(traffic)}</p>"
        f'<svg width="{WIDTH}" viewBox="0 0 {WIDTH} {HEIGHT}"><use href="#p{picture}"/></svg>'
        f'<p class="note">{words.volume(traffic, counts)}</p></details>'
    )
