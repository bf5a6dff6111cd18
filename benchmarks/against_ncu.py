"""Sectors and wavefronts per request must agree with the counters of Nsight Compute.

    python -m benchmarks.against_ncu record > ncu.csv    # needs nvcc, ncu and a GPU
    python -m benchmarks.against_ncu compare ncu.csv     # needs none of them

With `--projects FOLDER`, both also take the steps of SGEMM_CUDA and the transposes and reductions of
cuda-samples, from checkouts in that folder. `record` uses only Python's own library.
"""

import argparse
import csv
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.access_patterns import generated, series

_TOLERANCE = 0.1
_SERIES = ("pattern", "sgemm", "reduce")
METRICS = {
    "global_read_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_read_cost": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_write_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_write_cost": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared_read_requests": "smsp__inst_executed_op_shared_ld_pred_on_any.sum",
    "shared_read_cost": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared_write_requests": "smsp__inst_executed_op_shared_st_pred_on_any.sum",
    "shared_write_cost": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
}


def record(programs: list[str], includes: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:

        def built(number: int) -> str:
            path = Path(folder, f"p{number}.cu")
            path.write_text(programs[number])
            flags = ["-arch=native", "-w", *(f"-I{include}" for include in includes)]
            subprocess.run(["nvcc", *flags, path, "-o", path.with_suffix("")], check=True)
            return str(path.with_suffix(""))

        # One run of the profiler follows all the programs, since it is slow to start.
        script = " && ".join(pool.map(built, range(len(programs))))
        options = "--csv --page raw --print-units base --print-kernel-base function --clock-control none"
        log = Path(folder, "log")
        command = ["ncu", *options.split(), "--metrics", ",".join(METRICS.values()), "--log-file", log]
        subprocess.run([*command, "--target-processes", "all", "sh", "-c", script], check=True)
        _, *rows = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
    print("kernel", *METRICS, sep=",")
    for row in rows:
        print(row["Kernel Name"], *(row[metric].replace(",", "") for metric in METRICS.values()), sep=",")


def traffic_of(program: str, includes: list[str]) -> dict[str, tuple]:
    """Our counts of each kernel's accesses."""
    from cuda_ls.project.options import parse_options
    from cuda_ls.workspace.workspace import Workspace

    with tempfile.TemporaryDirectory() as folder:
        path, workspace = Path(folder, "main.cu"), Workspace()
        path.write_text(program)
        options = {"arch": "sm_90", "include": includes, "select": "bank-conflict"}
        workspace.project.overrides = parse_options(options, folder, workspace.project.rule_names)
        report = workspace.check(str(path))
    return {
        report.sources[path].text[start:end]: counted.profile.traffic if counted else ()
        for (path, start, end), counted in ((run.span, run.counted) for run in report.runs or ())
    }


def summed(accesses: tuple, merging: bool) -> Counter[str]:
    """By the names of `METRICS`."""
    counts: Counter[str] = Counter()
    for access in accesses:
        requests, cost = access.requests, access.cost
        if merging and access.merged:
            requests *= access.width / access.merged.width
            cost = requests * access.merged.cost
        name = f"{'shared' if access.is_shared else 'global'}_{access.verb}"
        counts.update({f"{name}_requests": requests, f"{name}_cost": cost})
    return counts


def differences(ours: Counter[str], theirs: dict[str, str]) -> Iterator[str]:
    for kind in ("global_read", "global_write", "shared_read", "shared_write"):
        own, real = (
            float(side[f"{kind}_cost"]) / max(float(side[f"{kind}_requests"]), 1) for side in (ours, theirs)
        )
        if abs(own - real) > _TOLERANCE * real:
            yield f"{kind}: {own:.2f} per request, and {real:.2f} on the GPU"


def read_record(record: Path) -> dict[str, dict[str, str]]:
    return {row["kernel"]: row for row in csv.DictReader(record.read_text().splitlines())}


def compare(record: Path, programs: list[str], includes: list[str]) -> None:
    recorded = read_record(record)
    verdicts: dict[str, list[list[bool]]] = {}
    for program in programs:
        for kernel, accesses in traffic_of(program, includes).items():
            if kernel in recorded:
                found = [list(differences(summed(accesses, way), recorded[kernel])) for way in (False, True)]
                group = next((name for name in _SERIES if kernel.startswith(name)), "transpose")
                verdicts.setdefault(group, []).append([not own for own in found])
                for way, own in zip(("as written", "merged"), found, strict=True):
                    print(*(f"{kernel}, {way}, {difference}\n" for difference in own), sep="", end="")
    print(
        "\n| series | kernels | within 10% as written | with the merges that we expect |\n|---|---|---|---|"
    )
    for group, rows in verdicts.items():
        print(f"| {group} | {len(rows)} |", *(f"{sum(column)} |" for column in zip(*rows, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.against_ncu",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--first", type=int, default=0, metavar="SEED")
    common.add_argument("--count", type=int, default=160)
    common.add_argument("--projects", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("record", parents=[common])
    commands.add_parser("compare", parents=[common]).add_argument("record", type=Path)
    arguments = parser.parse_args()
    programs, includes = generated(range(arguments.first, arguments.first + arguments.count)), []
    if arguments.projects:
        programs += series(arguments.projects)
        includes.append(str(arguments.projects / "cuda-samples/Common"))
    if arguments.command == "record":
        record(programs, includes)
    else:
        compare(arguments.record, programs, includes)


if __name__ == "__main__":
    main()
