"""A macro from a missing header may stand for a function's side and its result together."""

import pytest

from tests.support import check_text, marked

PRELUDE = "#include <lib/core.h>\n__device__ int lane() { return 1; }\n__device__ int total;\n"
LAUNCH = "\nvoid f(int *x) { k<<<1, 1>>>(x); }"


@pytest.mark.parametrize("code", [
    "LIB_KERNEL k(int *x) { *x = lane(); }" + LAUNCH,
    "template <class T> LIB_KERNEL k(T *x) { *x = 1; }" + LAUNCH,
    "LIB_KERNEL(256) k(int *x) { *x = lane(); }" + LAUNCH,
    "static LIB_KERNEL k(int *x);" + LAUNCH,
    "lib_kernel k(int *x) { *x = 1; }" + LAUNCH,
    "LIB_KERNEL k(int *x) { total = 0; }\n__global__ void add() { total += 1; }" + LAUNCH,
    "DEVICE_INT one() { return 1; }\n__global__ void k(int *x) { *x = one(); }",
    "typedef void VOID;\nVOID k(int *x) {}\nvoid f(int *x) { «k»<<<1, 1>>>(x); }",
    "__device__ LIB_VOID k(int *x) {}\nvoid f(int *x) { «k»<<<1, 1>>>(x); }",
    "size_t k(int *x) { return 1; }\nvoid f(int *x) { «k»<<<1, 1>>>(x); }",
    "template <class REAL> REAL one() { return 1; }\n__global__ void k(int *x) { *x = «one<int>»(); }",
])  # fmt: skip
def test_an_unseen_result_may_name_the_side(tmp_path, code):
    report = check_text(
        tmp_path, PRELUDE + code.replace("«", "").replace("»", ""), "--ignore unchecked-launch"
    )[1]
    assert marked(report) == PRELUDE + code
