"""`double-promotion` against the FP64 instructions in nvcc's PTX."""

import random
import re

import pytest

from tests.support import check_text

COUNT = 400
FLOATS = ["x", "y", "z", "w"]
CONSTANTS = [
    "0.5",
    "2.0",
    "1.5",
    "3.0",
    "255.0",
    "1e3",
    "0.1",
    "1e-3",
    "3.14",
    "M_PI",
    "(1.0 / 3.0)",
    "(1.0 / 4.0)",
    "0.3f",
    "2.5f",
    "0.7f",
    "3",
    "5",
]


def expression(rng, depth):
    """Every part holds a float, so that no part is constant and no call has only integers."""
    if depth == 0:
        return rng.choice(FLOATS)
    inner, other = expression(rng, rng.randrange(depth)), expression(rng, rng.randrange(depth))
    constant, operator = rng.choice(CONSTANTS), rng.choice("+-*/")
    return rng.choice([
        f"({inner} {operator} {constant})",
        f"({constant} {operator} {inner})",
        f"({inner} {operator} {constant})",
        f"({inner} {operator} {other})",
        f"(({inner} {operator} {constant}) {rng.choice('+*')} {other})",
        f"({inner} + i {operator} {constant})",
        f"{rng.choice(['sqrt', 'exp', 'log', 'floor', 'sqrtf', 'expf', 'fabsf'])}({inner})",
        f"{rng.choice(['pow', 'powf'])}({inner}, {constant})",
        f"(float)({inner} {operator} {constant})",
        f"({inner} > {constant} ? {other} : w)",
        f"(i ? {inner} : {constant})",
    ])  # fmt: skip


@pytest.mark.parametrize(
    ("flags", "nvcc_flags"),
    [
        ("--arch sm_86", ["-arch=sm_86"]),
        ("--arch sm_120", ["-arch=sm_120"]),
        ("--arch sm_86 --fast-math 1", ["-arch=sm_86", "--use_fast_math"]),
    ],
)
def test_agreement_with_ptx(tmp_path, nvcc, flags, nvcc_flags):
    rng = random.Random(2)
    expressions = [expression(rng, rng.randint(1, 3)) for _ in range(COUNT)]
    head = 'extern "C" __global__ void k{}(float *p, float x, float y, float z, float w, int i)'
    text = "".join(f"{head.format(n)} {{ *p = {each}; }}\n" for n, each in enumerate(expressions))
    assert nvcc(text, "-ptx", *nvcc_flags).returncode == 0
    entries = re.findall(
        r"(?ms)^\.visible \.entry k(\d+)\(.*?^\{(.*?)^\}", (tmp_path / "probe.ptx").read_text()
    )
    costly = {int(n) for n, code in entries if ".f64" in code}
    report = check_text(tmp_path, text, flags)[1]
    found = {
        report.sources[report.path].line_of(each.span.start)
        for each in report.findings
        if each.rule == "double-promotion"
    }
    wrong = [f"{'missed' if n in costly else 'false'}: {expressions[n]}" for n in sorted(costly ^ found)]
    print(f"{flags}: {COUNT - len(wrong)} of {COUNT} agree, {len(costly)} use FP64", *wrong, sep="\n")
    assert len(entries) == COUNT and COUNT / 4 < len(costly) < COUNT * 3 / 4
    assert len(wrong) <= COUNT * 0.02
