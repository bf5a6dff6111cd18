"""What nvcc accepts is compared with nvcc itself in `tests/project/test_real_tools.py`."""

import subprocess

import pytest

from cuda_ls.cuda.arch_lists import Host, UnknownArch, read_torch_list
from cuda_ls.cuda.flags import compiler_of, read_options, read_preprocessor, read_requests
from tests.project.helpers import needs

REJECTED = [
    "-code=sm_80",
    "-arch=sm_80 -code=sm_80",
    "-gencode arch=sm_86,code=sm_86",
    "-gencode arch=compute_86",
    "-gencode arch=compute_86,code=sm_86,compute_86",
    "-gencode arch=compute_86,code=sm_80",
    "-gencode arch=compute_80,code=compute_86",
    "-gencode arch=compute_90a,code=sm_90",
    *(f"-arch={name}" for name in ("86", "sm86", "SM_86", "sm_80,sm_90", "sm_90f")),
]


@pytest.mark.parametrize("flags", REJECTED)
def test_a_flag_that_nvcc_rejects_sets_nothing(flags):
    with pytest.raises(UnknownArch):
        read_requests(list(read_options(flags.split())), "nvcc", Host())


@needs("nvcc")
@pytest.mark.parametrize("flags", REJECTED)
def test_nvcc_does_reject_it(flags, tmp_path):
    (tmp_path / "k.cu").touch()
    done = subprocess.run(
        ["nvcc", "--dryrun", "-c", "k.cu", *flags.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert "fatal" in done.stderr


def test_defines_and_folders():
    options = list(
        read_options(
            [
                "-DA=1,B",
                "-UB",
                "-Ia",
                "--include-path",
                "b,c",
                "-isystem",
                "s",
                "-Xcompiler",
                "-O2 -DH",
                "-o",
                "-DX",
            ]
        )
    )
    assert read_preprocessor(options, "nvcc") == (["H", "A=1"], ["a", "b", "c"])
    assert read_preprocessor(list(read_options(["-DF(a,b)=a"])), "clang") == (["F(a,b)=a"], [])


def test_compilers():
    words = ["nvcc", r"C:\bin\NVCC.EXE", "/usr/bin/clang++-17", "g++", "nvcc.log", "clang-format"]
    assert list(map(compiler_of, words)) == ["nvcc", "nvcc", "clang", None, None, None]


def test_pytorch_wants_the_dot():
    with pytest.raises(UnknownArch, match="`86`"):
        read_torch_list("86", Host())
