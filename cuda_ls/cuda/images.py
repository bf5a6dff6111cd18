"""The code that a build embeds, and the cards that can load it."""

from collections.abc import Iterable
from typing import NamedTuple

from cuda_ls.cuda.archs import Arch

# Toolkits 12.8 and 12.9 call 11.0 by the name 10.1.
_THOR = {Arch(10, 1), Arch(11, 0)}


class Images(NamedTuple):
    cubin: tuple[Arch, ...] = ()
    ptx: tuple[Arch, ...] = ()
    virtual: tuple[Arch, ...] = ()
    """What the source is compiled for, where that is stated: `arch=compute_80,code=sm_86` gives 8.0."""

    @classmethod
    def of(cls, arch: Arch) -> "Images":
        return cls((arch,), (arch.virtual,), (arch.virtual,))

    @classmethod
    def union(cls, parts: Iterable["Images"]) -> "Images":
        rows = [(part.cubin, part.ptx, part.archs) for part in parts]
        return cls(*(tuple(sorted(set().union(*column))) for column in zip(*rows, strict=True)))

    @property
    def archs(self) -> tuple[Arch, ...]:
        """The values of `__CUDA_ARCH__`."""
        return self.virtual or tuple(sorted({arch.virtual for arch in self.cubin + self.ptx}))

    @property
    def named(self) -> set[Arch]:
        return {*self.cubin, *self.ptx, *self.virtual}

    def runs_on(self, gpu: Arch) -> bool | None:
        """Whether any one image loads. None without images, and where NVIDIA promises nothing."""
        answers = {_cubin_loads(arch, gpu) for arch in self.cubin} | {_ptx_loads(a, gpu) for a in self.ptx}
        if True in answers:
            return True
        return False if answers == {False} else None


def _cubin_loads(arch: Arch, gpu: Arch) -> bool | None:
    if arch.plain == gpu:
        return True
    if {arch.plain, gpu} == _THOR:
        return None
    if arch.major != gpu.major or arch.suffix == "a":
        return False
    return None if arch.is_tegra or gpu.is_tegra else arch.minor <= gpu.minor


def _ptx_loads(arch: Arch, gpu: Arch) -> bool | None:
    if arch.suffix:
        return _cubin_loads(arch, gpu)
    return None if arch > gpu and {arch, gpu} == _THOR else arch <= gpu
