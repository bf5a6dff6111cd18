import re

import pytest

from cuda_ls.cuda.archs import parse_arch
from cuda_ls.cuda.toolkits import Toolkit, parse_toolkit, toolkit_in
from cuda_ls.text.errors import InputError
from tests.project.helpers import installed_toolkit, needs, run


@pytest.mark.parametrize(("toolkit", "default", "known", "unknown"), [
    ("2.3", "10", "10 13", "20"),
    ("6.5", "20", "11 52", "10 53"),
    ("11.8", "52", "35 90", "30 90a"),
    ("12.8", "52", "50 90a 101 120a", "37 100f 110"),
    ("13.0", "75", "75 110 121f", "70 101 107"),
])  # fmt: skip
def test_what_a_toolkit_knows(toolkit, default, known, unknown):
    version = parse_toolkit(toolkit)
    assert version.default_arch.digits == default
    assert [text for text in f"{known} {unknown}".split() if version.knows(parse_arch(text))] == known.split()


@needs("nvcc")
def test_the_table_agrees_with_the_installed_nvcc():
    listed = re.findall(r"sm_\d+", run("nvcc --list-gpu-code", "."))
    assert installed_toolkit().archs == sorted(set(map(parse_arch, listed)))


def test_spellings():
    assert {parse_toolkit(text) for text in ("12.4", "v12.4.131", "CUDA 12.4", "cuda-12.4")} == {
        Toolkit(12, 4)
    }
    with pytest.raises(InputError, match="unknown toolkit `124`"):
        parse_toolkit("124")


def test_a_version_in_a_path():
    paths = [
        "/usr/local/cuda-12.4/bin/nvcc",
        r"C:\GPU\CUDA\v12.4\bin\nvcc.exe",
        r"x\CUDA 12.4.props",
        "/apps/cuda/12.4.1/bin",
    ]
    assert set(map(toolkit_in, paths)) == {Toolkit(12, 4)}
    assert set(map(toolkit_in, ["/usr/local/cuda/bin/nvcc", "/mycuda-1.2/nvcc", "/cuda-0.9/nvcc"])) == {None}
