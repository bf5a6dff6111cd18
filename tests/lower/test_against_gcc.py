"""Generated programs must give g++'s results, on the host and in several threads of a kernel."""

import os
import random
import subprocess

from tests.lower.helpers import reported
from tests.lower.programs import Program
from tests.project.helpers import needs

pytestmark = needs("g++")

SEED = int(os.environ.get("CUDA_LS_TEST_SEED", "1"))
PROGRAMS = int(os.environ.get("CUDA_LS_TEST_PROGRAMS", "16"))
THREADS = 4


def by_gcc(folder, programs):
    calls = "".join(
        f'for (int t = 0; t < {THREADS}; t++) printf("%lld ", p{number}::run(37 * t - 40));'
        for number in range(len(programs))
    )
    text = f"#include <cstdio>\n#define BOTH\n{''.join(programs)}int main() {{ {calls} }}"
    command = ["g++", "-std=c++17", "-fwrapv", "-w", "-xc++", "-", "-o", str(folder / "oracle")]
    built = subprocess.run(command, input=text, text=True, capture_output=True)
    assert built.returncode == 0, built.stderr
    printed = subprocess.run([folder / "oracle"], text=True, capture_output=True, check=True).stdout.split()
    return [[int(text) for text in printed[at : at + THREADS]] for at in range(0, len(printed), THREADS)]


def by_machine(program, number):
    """The first thread's result on the host, and then every thread's on the device."""
    return reported(f"""
        #define BOTH __host__ __device__
        {program}
        __global__ void all(long long *results) {{ results[threadIdx.x] = p{number}::run(37 * threadIdx.x - 40); }}
        int main() {{
            REPORT(p{number}::run(-40));
            long long *results;
            cudaMallocManaged(&results, {THREADS} * sizeof(long long));
            all<<<1, {THREADS}>>>(results);
            {"".join(f"REPORT(results[{thread}]);" for thread in range(THREADS))}
        }}""")


def test_integer_programs(tmp_path):
    rng = random.Random(SEED)
    programs = [Program(rng, number).text for number in range(PROGRAMS)]
    unknown = 0
    for number, (program, results) in enumerate(zip(programs, by_gcc(tmp_path, programs), strict=True)):
        on_host, *on_device = by_machine(program, number)
        assert on_host in (results[0], None) and on_device == results, program
        unknown += on_host is None  # The host's loops may be cut short.
    assert unknown <= PROGRAMS // 4
