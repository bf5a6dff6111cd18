"""Doubles in a build that has code both for cards with them and for cards without."""

import pytest

from tests.support import check_text

KERNEL = "__global__ void k(double *x) { *x *= *x; }\n"
PLAIN = "void f(double *x) { k<<<1, 1>>>(x); }"
GUARDED = (
    "void f(double *x) { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);"
    " if (p.major > 1 || p.minor >= 3) k<<<1, 1>>>(x); }"
)
BY_ATTRIBUTE = (
    "void f(double *x) { int major; cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);"
    " if (major > 1) k<<<1, 1>>>(x); }"
)
BY_DRIVER = "void f(double *x) { int a, b; cuDeviceComputeCapability(&a, &b, 0); if (a > 1) k<<<1, 1>>>(x); }"


@pytest.mark.parametrize(("host", "flags", "severity"), [
    (GUARDED, "--arch sm_10 --arch sm_13", None),
    (GUARDED, "--arch sm_10 --arch sm_13 --gpu sm_11", None),
    (BY_ATTRIBUTE, "--arch sm_10 --arch sm_20", None),
    (BY_DRIVER, "--arch sm_10 --arch sm_20", None),
    (GUARDED.replace("p.major > 1 || p.minor >= 3", "p.warpSize"), "--arch sm_10 --arch sm_13", "warning"),
    (GUARDED, "--arch sm_10", "error"),
    (GUARDED, "--arch sm_10 --arch sm_20 --gpu sm_13", "error"),
    (PLAIN, "--arch sm_10 --arch sm_13", "warning"),
    (PLAIN, "--arch sm_10 --arch sm_13 --gpu sm_11", "error"),
    (PLAIN, "--arch sm_10 --arch sm_13 --gpu sm_13", None),
    (PLAIN, "--arch sm_10 --arch sm_13 --gpu sm_20", None),
])  # fmt: skip
def test_an_error_needs_a_card_that_runs_the_demoted_code(tmp_path, host, flags, severity):
    report = check_text(tmp_path, KERNEL + host, f"--toolkit 4.2 --select double-unsupported {flags}")[1]
    assert {finding.severity for finding in report.findings} == {severity} - {None}
