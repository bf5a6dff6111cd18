import pytest

from cuda_ls.cuda.archs import CAPABILITIES, Arch
from cuda_ls.cuda.occupancy import occupancy


@pytest.mark.parametrize(
    ("arch", "launch", "blocks", "share", "limited_by"),
    [
        (Arch(8, 6), (256, 0), 6, 1, ("warps",)),
        (Arch(8, 6), (1024, 0), 1, 2 / 3, ("warps",)),
        (Arch(8, 6), (32, 0), 16, 1 / 3, ("blocks",)),
        (Arch(8, 6), (96, 0), 16, 1, ("warps", "blocks")),
        (Arch(8, 6), (256, 32768), 3, 1 / 2, ("shared memory",)),
        (Arch(8, 6), (256, 16384, 16384), 3, 1 / 2, ("shared memory",)),
        (Arch(9, 0, "a"), (256, 0, 0, 64), 4, 1 / 2, ("registers",)),
        (Arch(9, 0), (1024, 0, 0, 65), 0, 0, ("registers",)),
        (Arch(9, 0), (2048, 0), 0, 0, ("warps",)),
        (Arch(7, 5), (64, 0, 65537), 0, 0, ("shared memory",)),
        (Arch(2, 0), (256, 0, 0, 32), 4, 2 / 3, ("registers",)),
        (Arch(1, 3), (1024, 0), 0, 0, ("warps",)),
        (Arch(1, 1), (256, 0, 0, 10), 3, 1, ("warps", "registers")),
        (Arch(1, 1), (256, 0, 0, 11), 2, 2 / 3, ("registers",)),
    ],
)
def test_blocks_share_and_limit(arch, launch, blocks, share, limited_by):
    result = occupancy(arch, *launch)
    assert (result.blocks, result.share, result.limited_by) == (blocks, pytest.approx(share), limited_by)


@pytest.mark.parametrize("launch", [(0, 0), (-32, 0), (32, -1), (32, 0, -1), (32, 0, 0, -1)])
def test_numbers_that_describe_no_block(launch):
    assert occupancy(Arch(8, 6), *launch) is None


def test_an_unknown_arch():
    assert occupancy(Arch(4, 0), 256, 0) is None


@pytest.mark.parametrize("arch", CAPABILITIES, ids=str)
def test_one_block_can_have_all_the_shared_memory_that_the_arch_allows(arch):
    assert occupancy(arch, 32, 0, arch.max_shared).blocks >= 1
    assert occupancy(arch, 32, 0, arch.max_shared + 1).blocks == 0
