import pytest

from cuda_ls.cuda.archs import Arch, parse_arch
from cuda_ls.cuda.target import Target
from cuda_ls.cuda.toolkits import Toolkit


def archs(text):
    return tuple(map(parse_arch, text.split()))


@pytest.mark.parametrize(("cubin", "ptx", "gpu", "runs"), [
    ("80", "", "89", True), ("86", "", "80", False), ("75", "", "86", False), ("75 90", "", "90", True),
    ("", "52", "120", True), ("", "86", "75", False),
    ("90a", "90a", "100", False), ("90a", "90 90a", "100", True), ("100a", "", "103", False),
    ("100f", "", "103", True), ("", "103f", "100", False), ("", "100f", "120", False),
    ("86", "", "87", None), ("87", "", "89", None), ("87", "", "87", True), ("72", "", "87", False), ("101", "", "110", None),
    ("", "", "86", None),
])  # fmt: skip
def test_runs_on(cubin, ptx, gpu, runs):
    assert Target(archs(cubin), archs(ptx)).runs_on(parse_arch(gpu)) is runs


def test_the_virtual_arch_is_what_the_source_sees():
    assert Target(archs("86"), virtual=archs("80")).archs == (Arch(8, 0),)
    assert Target(archs("21")).archs == (Arch(2, 0),)


def test_usable_archs():
    assert Target(gpus=archs("89 90"), toolkit=Toolkit(13, 0)).usable_archs() == list(archs("75 80 86 88 89"))
    assert Target(gpus=archs("12"), toolkit=Toolkit(2, 3)).usable_archs() == list(archs("10 11 12"))
    assert Target(gpus=archs("61"), toolkit=Toolkit(13, 0)).usable_archs() == []
