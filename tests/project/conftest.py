import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from tests.project.helpers import CMAKE, Tree, installed_toolkit, run


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in (
        "CUDAARCHS",
        "TORCH_CUDA_ARCH_LIST",
        "NVCC_APPEND_FLAGS",
        "NVCC_PREPEND_FLAGS",
        "MAKEFLAGS",
        "CUDAFLAGS",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def tree(tmp_path: Path) -> Callable[..., Tree]:
    (tmp_path / "p").mkdir()
    return partial(Tree, tmp_path / "p")


@pytest.fixture(scope="session")
def cmake_seed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A build folder that knows the compiler, and still sets the default arch as a first run would."""
    folder = tmp_path_factory.mktemp("seed")
    (folder / "CMakeLists.txt").write_text(CMAKE.replace("CUDA", "CXX CUDA"))
    run("cmake -S . -B first", folder)
    seed = folder / "seed"
    (known,) = (folder / "first/CMakeFiles").glob("[0-9]*")
    copy = shutil.copytree(
        known, seed / "CMakeFiles" / known.name, ignore=shutil.ignore_patterns("CompilerId*")
    )
    (seed / "CMakeCache.txt").write_text("CMAKE_PLATFORM_INFO_INITIALIZED:INTERNAL=1\n")
    with open(copy / "CMakeCUDACompiler.cmake", "a") as file:
        file.write(
            "cmake_policy(GET CMP0104 _policy)\n"
            'if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "" AND _policy STREQUAL "NEW")\n'
            f'  set(CMAKE_CUDA_ARCHITECTURES {installed_toolkit().default_arch.digits} CACHE STRING "")\n'
            "endif()\n"
        )
    return seed
