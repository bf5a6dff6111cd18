"""Times `cuda-ls check` on one core, beside a bare tree-sitter parse and walk of the same files.

Usage: python benchmarks/check_speed.py FOLDER...
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import tree_sitter_cuda
from tree_sitter import Language, Parser

from cuda_ls.workspace.listing import may_hold_cuda, sources_under

ROUNDS = 3


def parse_and_walk(texts: list[bytes]) -> float:
    parser = Parser(Language(tree_sitter_cuda.language()))
    start = time.process_time()
    for text in texts:
        pending = [parser.parse(text).root_node]
        while pending:
            node = pending.pop()
            _ = node.type
            pending += node.children
    return time.process_time() - start


def check(folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "cuda_ls", "check", "--jobs", "1", "--exit-zero", str(folder)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    print("| project | lines | CPU seconds | lines a second | times a bare parse and walk |")
    print("|---|---|---|---|---|")
    for folder in (Path(name).resolve() for name in sys.argv[1:]):
        texts = [Path(path).read_bytes() for path in sources_under(str(folder)) if may_hold_cuda(path)]
        lines = sum(text.count(b"\n") for text in texts)
        ours = min(check(folder) for _ in range(ROUNDS))
        peer = min(parse_and_walk(texts) for _ in range(ROUNDS))
        print(f"| {folder.name} | {lines:,} | {ours:.1f} | {lines / ours:,.0f} | {ours / peer:.1f} |")


if __name__ == "__main__":
    main()
