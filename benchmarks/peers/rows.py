"""The measurements. Each gives rows of the table, with both sides taken in one run."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import psutil

from benchmarks.peers import programs, tools
from benchmarks.peers.editor import Editor
from cuda_ls.workspace.listing import may_hold_cuda, sources_under

_PROJECT_LINES = 20_000
_UNTIL_INDEXING_SECONDS = 3
_MOST_BYTES = 150 * 10**6
_NOISE = 1.25
"""Two medians of the same keystrokes differ by up to this much."""


class Row(NamedTuple):
    measure: str
    ours: float
    peer: str
    theirs: float
    at_least: float | None = None
    """The aim, as the peer's figure over ours."""
    unit: str = "s"


class Bench:
    def __init__(self, scratch: Path, toolkit: Path, projects: list[Path], most_lines: int) -> None:
        self.scratch, self.toolkit, self.projects, self.most_lines = scratch, toolkit, projects, most_lines

    @cached_property
    def clang(self) -> tools.Clang:
        return tools.Clang(self.toolkit, self.scratch)

    def file(self, lines: int, thrust: bool = False) -> Path:
        text = programs.program(lines, programs.THRUST * thrust + programs.COMMON)
        return self.alone(f"file-{lines}-{thrust}", text)

    def alone(self, project: str, text: str) -> Path:
        folder = self.scratch / project
        (folder / ".git").mkdir(parents=True, exist_ok=True)
        (folder / "cuda-ls.toml").write_text('arch = "sm_86"\n')
        (folder / "main.cu").write_text(text)
        return folder / "main.cu"

    def session(
        self, lines: int, keystrokes: Callable[[str], Iterable[programs.Keystroke]], count: int
    ) -> tuple[list[float], list[float], int, int]:
        """The times of cuda-ls and of clangd, then the memory of each. They take turns at every keystroke."""
        path = self.file(lines)
        with tools.cuda_ls_server(path.parent, path) as ours, self.clang.server(path.parent, path) as theirs:
            times = [(_type(ours, each), theirs.type(each)) for each in islice(keystrokes(ours.text), count)]
            return [one for one, _ in times], [other for _, other in times], ours.memory(), theirs.memory()


def _type(editor: Editor, keystroke: programs.Keystroke) -> float:
    before = len(editor.shown)
    seconds = editor.type(keystroke)
    if len(editor.shown) == before:
        raise SystemExit(f"the edit {keystroke} changed no finding")
    return seconds


def keystroke(bench: Bench) -> Iterator[Row]:
    ours, theirs, our_memory, their_memory = bench.session(2000, programs.in_functions, 40)
    for place, half in (("a kernel", slice(0, None, 2)), ("host code", slice(1, None, 2))):
        yield Row(
            f"keystroke in {place}, 2,000 lines", median(ours[half]), "clangd", median(theirs[half]), 10
        )
    slow = [quantiles(times, n=20, method="inclusive")[-1] for times in (ours, theirs)]
    yield Row("the 95th percentile of both", slow[0], "clangd", slow[1], 5)
    yield Row("memory after those keystrokes", our_memory, "clangd", their_memory, 3, "B")
    yield Row("the same", our_memory, "the limit", _MOST_BYTES, 1, "B")


def run(bench: Bench) -> Iterator[Row]:
    for name, text in programs.WHOLE_PROGRAMS.items():
        path = bench.alone(name, text)
        with (
            tools.cuda_ls_server(path.parent, path) as ours,
            bench.clang.server(path.parent, path) as usual,
            bench.clang.server(path.parent, path) as eager,
        ):
            times = [
                (ours.type_and_await_run(each), usual.type(each, debounces=True), eager.type(each))
                for each in islice(programs.in_index(text), 30)
            ]
            memory = ours.memory()
        until_run, debounced, at_once = map(median, zip(*times, strict=True))
        yield Row(f"keystroke to the run's finding, {name}", until_run, "clangd", debounced, 1)
        yield Row("the same", until_run, "clangd without its debounce", at_once)
        yield Row("memory after those runs", memory, "the limit", _MOST_BYTES, 1, "B")


def large(bench: Bench) -> Iterator[Row]:
    ours, theirs, _, _ = bench.session(20_000, programs.in_functions, 6)
    yield Row("keystroke in a function, 20,000 lines", median(ours), "clangd", median(theirs), 30)


def macro(bench: Bench) -> Iterator[Row]:
    ours, theirs, _, _ = bench.session(2000, programs.in_macro, 10)
    yield Row("keystroke in a macro of every kernel, 2,000 lines", median(ours), "clangd", median(theirs), 1)


def start(bench: Bench) -> Iterator[Row]:
    def seconds(server: Callable[[Path, Path], Editor], path: Path) -> float:
        with server(path.parent, path) as editor:
            return editor.start_seconds

    for lines, thrust, rounds in ((100, False, 3), (2000, False, 3), (20_000, False, 1), (100, True, 2)):
        path = bench.file(lines, thrust)
        times = [
            (seconds(tools.cuda_ls_server, path), seconds(bench.clang.server, path)) for _ in range(rounds)
        ]
        ours, theirs = map(min, zip(*times, strict=True))
        measure = f"start to first diagnostics, {lines:,} lines{' with Thrust' * thrust}"
        yield Row(measure, ours, "clangd", theirs, 5 if thrust else 1)


def headers(bench: Bench) -> Iterator[Row]:
    path = bench.file(2000, thrust=True)
    with tools.cuda_ls_server(path.parent, path) as ours:
        keystrokes = programs.in_functions(ours.text)
        indexer = _header_indexer(ours)
        during, paused = [], []
        while len(during) < 30 and indexer.is_running():
            during.append(_type(ours, next(keystrokes)))
            with suppress(psutil.NoSuchProcess):
                indexer.suspend()
                paused.append(_type(ours, next(keystrokes)))
                indexer.resume()
    measure = f"keystroke while Thrust's headers are indexed, median of {len(during)}"
    yield Row(measure, median(during), "with that paused", median(paused), 1 / _NOISE)

    path = bench.file(100, thrust=True)
    with tools.cuda_ls_server(path.parent, path) as ours, bench.clang.server(path.parent, path) as theirs:
        _header_indexer(ours).wait()
        for typed, name in (("thrust::stable_so", "stable_sort"), ("values.shr", "shrink_to_fit")):
            times = [(_complete(ours, typed, name, n), _complete(theirs, typed, name, n)) for n in range(9)]
            our_time, their_time = map(median, zip(*times, strict=True))
            yield Row(f"completion of `{typed}`", our_time, "clangd", their_time, 1)
        yield Row("memory with those headers", ours.memory(), "clangd", theirs.memory(), unit="B")


def _header_indexer(editor: Editor) -> psutil.Process:
    """A request starts it. The workspace's own index is let finish first."""
    time.sleep(_UNTIL_INDEXING_SECONDS)
    while editor.is_indexing():
        time.sleep(0.1)
    editor.request("textDocument/semanticTokens/full", {"textDocument": {"uri": editor.uri}})
    deadline = time.monotonic() + _UNTIL_INDEXING_SECONDS
    while not editor.is_indexing():
        if time.monotonic() > deadline:
            raise SystemExit("the headers are not indexed")
        time.sleep(0.01)
    return psutil.Process(editor.process.pid).children()[0]


def _complete(editor: Editor, typed: str, name: str, number: int) -> float:
    """From the edit to the answer. No edit returns to an earlier text."""
    at, text = editor.text.index("    thrust::sort("), f"    int n{number}; {typed}"
    began = time.perf_counter()
    editor.replace(editor.uri, at, at, f"{text}\n")
    items = editor.request("textDocument/completion", editor.at(editor.uri, at + len(text)))["items"]
    seconds = time.perf_counter() - began
    if not any(name in item["label"] for item in items):
        raise SystemExit(f"{name} is not offered after {typed}")
    editor.type((at + len(text) - len(typed), at + len(text), ""))
    return seconds


def small(bench: Bench) -> Iterator[Row]:
    path = bench.file(100)
    times = [(tools.check(path).seconds, tools.run(tools.BARE_PYTHON).seconds) for _ in range(7)]
    ours, bare = map(min, zip(*times, strict=True))
    yield Row("`check`, 100 lines", ours, "importing tree-sitter", bare, 1 / 6)
    yield Row("`check`, 100 lines", ours, "clang-tidy", min(bench.clang.tidy(path).seconds for _ in range(2)))


def project(bench: Bench) -> Iterator[Row]:
    for folder in bench.projects or [programs.write_project(bench.scratch / "generated", _PROJECT_LINES)]:
        texts = [Path(path).read_bytes() for path in sources_under(str(folder)) if may_hold_cuda(path)]
        lines = sum(text.count(b"\n") for text in texts)
        runs = [(tools.check(folder), tools.check(folder, 2), tools.parse_and_walk(texts)) for _ in range(5)]
        one, two, bare = zip(*runs, strict=True)
        measure = f"`check`, {folder.name} ({lines:,} lines)"
        cpu = min(each.cpu_seconds for each in one)
        yield Row(
            f"{measure}, one core: {lines / cpu:,.0f} lines a CPU second",
            cpu,
            "a bare parse and walk",
            min(bare),
            1 / 10,
        )
        yield Row(f"{measure}, two cores", min(two).seconds, "one core", min(one).seconds, 1.5)


def scale(bench: Bench) -> Iterator[Row]:
    tenth = tools.check(programs.write_project(bench.scratch / "tenth", bench.most_lines // 10), 2)
    root = programs.write_project(bench.scratch / "whole", bench.most_lines)
    whole = tools.check(root, 2)
    measure = f"`check`, {bench.most_lines:,} lines, two cores"
    yield Row(measure, whole.seconds, "a tenth of the lines", tenth.seconds, 1 / 11)
    yield Row("its peak memory, all processes", whole.peak_bytes, "the limit", 10**9, 1, "B")

    alone, inside = bench.file(2000), root / "main.cu"
    inside.write_text(alone.read_text())
    (root / "cuda-ls.toml").write_text('arch = "sm_86"\n')
    with tools.cuda_ls_server(alone.parent, alone) as small, tools.cuda_ls_server(root, inside) as large:
        time.sleep(_UNTIL_INDEXING_SECONDS)
        keystrokes = islice(programs.in_functions(small.text), 40)
        ours, theirs = zip(*[(_type(large, each), _type(small, each)) for each in keystrokes], strict=True)
        if not large.is_indexing():
            raise SystemExit("the project was indexed before the typing ended; give more --lines")
        began, peak = time.perf_counter(), 0
        while large.is_indexing():
            peak = max(peak, large.memory())
            time.sleep(0.2)
        seconds = time.perf_counter() - began
    yield Row("keystroke while that is indexed", median(ours), "the file alone", median(theirs), 1 / _NOISE)
    yield Row(f"memory in the {seconds:.0f} s that this takes", peak, "the limit", 10**9, 1, "B")


ROWS = {each.__name__: each for each in (keystroke, run, large, macro, start, headers, small, project, scale)}
