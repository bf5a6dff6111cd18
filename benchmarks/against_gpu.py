"""Generated kernels must give the same integers on the machine as on a GPU.

    python -m benchmarks.against_gpu record --count 600 > gpu.txt    # needs nvcc and a GPU of sm_80 or later
    python -m benchmarks.against_gpu compare gpu.txt                 # needs neither
    python -m benchmarks.against_gpu show SEED

`record` uses only Python's own library. It prints a line for each kernel: its seed, a checksum of its text,
and a checksum of each part's results. It builds each kernel with and without optimisation, and writes `-`
for a part on which the two differ.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.gpu_kernels import HEADER, Kernel, generate

SAME, WRONG, UNKNOWN, UNSTABLE = "same", "wrong", "unknown", "unstable"
_KERNELS_PER_BUILD = 20
_STEPS = 1_000_000


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def on_gpu(kernels: list[Kernel], *flags: str) -> list[list[str]]:
    runs = "".join(f"k{each.seed}::launch(); dump(k{each.seed}::results);\n" for each in kernels)
    text = f"""{HEADER}{"".join(each.text for each in kernels)}
        #include <cstdio>
        #include <cstdlib>
        template <class T> void dump(T &results) {{
            static T copy;
            if (cudaGetLastError() || cudaMemcpyFromSymbol(copy, results, sizeof copy)) exit(1);
            fwrite(copy, sizeof copy, 1, stdout);
        }}
        int main() {{ {runs} }}"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.cu").write_text(text)
        subprocess.run(["nvcc", "-arch=native", "-std=c++17", "-w", *flags, "a.cu"], cwd=folder, check=True)
        with subprocess.Popen([Path(folder, "a.out")], stdout=subprocess.PIPE) as run:
            rows = [[checksum(run.stdout.read(8 * each.threads)) for _ in each.parts] for each in kernels]
    if run.returncode:
        sys.exit(f"the kernels from seed {kernels[0].seed} on did not run")
    return rows


def recorded(seeds: range) -> Iterator[str]:
    kernels = [generate(seed) for seed in seeds]
    for kernel, fast, plain in zip(kernels, on_gpu(kernels), on_gpu(kernels, "-G"), strict=True):
        sums = (one if one == other else "-" for one, other in zip(fast, plain, strict=True))
        yield " ".join([str(kernel.seed), checksum(kernel.text.encode()), *sums])


def program(kernel: Kernel) -> str:
    return f"{HEADER}{kernel.text}int main() {{ k{kernel.seed}::launch(); }}\n"


def on_machine(kernel: Kernel) -> tuple[list[str | None], list[str]]:
    """Each part's checksum, or None if it is not known in every thread; and the faults that the run saw."""
    import numpy as np

    from cuda_ls.machine import simulation  # noqa: F401  Registers what runs each node.
    from cuda_ls.machine.host import run_main
    from cuda_ls.machine.process import Linker, Scenario, Session
    from cuda_ls.machine.values import KNOWN
    from tests.lower.helpers import lowered

    with np.errstate(all="ignore"):
        main = lowered(program(kernel))
        process = run_main(Session(_STEPS, _STEPS, lambda: None, (), Linker(main.path)), main, Scenario())
    faults = [type(witness).__name__ for witness in process.outcome.witnesses]
    results = next((buffer for buffer in process.globals.values() if buffer.name == "results"), None)
    if results is None or results.data is None:
        return [None] * len(kernel.parts), faults
    rows = [slice(8 * kernel.threads * at, 8 * kernel.threads * (at + 1)) for at in range(len(kernel.parts))]
    sums = [
        checksum(results.data[row].tobytes()) if results.states[row].max() == KNOWN else None for row in rows
    ]
    return sums, faults


def verdicts(line: str) -> list[tuple[str, str, str]]:
    """The verdict, kind and code of each part of a recorded kernel. A fault is wrong, since there is none."""
    seed, text_sum, *expected = line.split()
    kernel = generate(int(seed))
    if checksum(kernel.text.encode()) != text_sum:
        raise ValueError(f"kernel {seed} has changed since it was recorded; record it again")
    sums, faults = on_machine(kernel)
    found = [(WRONG, "fault", fault) for fault in faults]
    for part, ours, theirs in zip(kernel.parts, sums, expected, strict=True):
        verdict = (
            UNSTABLE if theirs == "-" else UNKNOWN if ours is None else SAME if ours == theirs else WRONG
        )
        found.append((verdict, *part))
    return found


def compare(record: Path, shown: list[str]) -> int:
    counts: Counter[tuple[str, str]] = Counter()
    for line in record.read_text().splitlines():
        for verdict, kind, code in verdicts(line):
            counts[kind, verdict] += 1
            if verdict in shown:
                print(f"// seed {line.split()[0]}, {kind}: {verdict}\n{code}\n")
    columns = (SAME, WRONG, UNKNOWN, UNSTABLE)
    print(f"| part | {' | '.join(columns)} |\n|---|---|---|---|---|")
    for kind in dict.fromkeys(kind for kind, _ in counts):
        print(f"| {kind} | {' | '.join(str(counts[kind, verdict]) for verdict in columns)} |")
    return int(any(verdict == WRONG for _, verdict in counts))


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.against_gpu",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    recording, comparing, showing = (commands.add_parser(name) for name in ("record", "compare", "show"))
    recording.add_argument("--first", type=int, default=0, metavar="SEED")
    recording.add_argument("--count", type=int, default=100)
    comparing.add_argument("record", type=Path)
    comparing.add_argument("--unknown", action="store_true", help="also print the parts that are not known")
    showing.add_argument("seed", type=int)
    arguments = parser.parse_args()
    if arguments.command == "compare":
        return compare(arguments.record, [WRONG, UNKNOWN] if arguments.unknown else [WRONG])
    if arguments.command == "show":
        print(program(generate(arguments.seed)), end="")
        return 0
    seeds = range(arguments.first, arguments.first + arguments.count)
    batches = [seeds[at : at + _KERNELS_PER_BUILD] for at in range(0, len(seeds), _KERNELS_PER_BUILD)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for lines in pool.map(lambda batch: list(recorded(batch)), batches):
            print(*lines, sep="\n", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
