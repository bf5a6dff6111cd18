"""`python -m benchmarks.peers` prints the table of docs/performance.md."""

import argparse
import compileall
import os
import tempfile
from pathlib import Path

import cuda_ls
from benchmarks.peers.rows import ROWS, Bench, Row


def figure(value: float, unit: str) -> str:
    if unit == "B":
        return f"{value / 10**6:,.0f} MB"
    return f"{value:.1f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def markdown(row: Row) -> str:
    """The ratio is put the way round in which its aim is 1 or more."""
    gain, aim = row.theirs / row.ours, row.at_least
    if aim is not None and aim < 1:
        ratio, wanted = f"{1 / gain:.2f} times as much", f"at most {1 / aim:.3g}"
    else:
        ratio, wanted = f"{gain:.2f} times {'less' if row.unit == 'B' else 'as fast'}", f"at least {aim}"
    verdict = "" if aim is None else f"{wanted}: {'met' if gain >= aim else '**missed**'}"
    cells = (
        row.measure,
        figure(row.ours, row.unit),
        f"{row.peer}: {figure(row.theirs, row.unit)}",
        ratio,
        verdict,
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="(default: all)")
    parser.add_argument("--project", nargs="+", type=Path, default=[], help="folders for the rows `project`")
    parser.add_argument("--lines", type=int, default=10**6, help="of the larger project in the rows `scale`")
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    parser.add_argument("--toolkit", type=Path, default=toolkit, help="CUDA's folder, which the peers need")
    arguments = parser.parse_args()
    compileall.compile_dir(Path(cuda_ls.__file__).parent, quiet=1)  # As an installation does.
    print("| measure | cuda-ls | beside | ratio | aim |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            Path(scratch),
            arguments.toolkit,
            [folder.resolve() for folder in arguments.project],
            arguments.lines,
        )
        for name in arguments.rows:
            for row in ROWS[name](bench):
                print(markdown(row), flush=True)


if __name__ == "__main__":
    main()
