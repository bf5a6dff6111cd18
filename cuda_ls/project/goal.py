"""A change to a set of architectures, apart from where they are written."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.images import Images


class Goal(NamedTuple):
    rename: Callable[[Arch], Arch | None]
    """What becomes of each arch that is there. None drops it."""
    add: Arch | None
    action: str
    """The start of a title, such as `Add sm_89`."""

    def applied_to(self, archs: Iterable[Arch]) -> set[Arch]:
        return set(filter(None, [*map(self.rename, archs), self.add]))

    def applied_to_images(self, images: Images) -> Images:
        new = self.renamed(images)
        if self.add and self.add not in new.cubin + new.ptx:
            return Images.union([new, Images.of(self.add)])
        return new

    def renamed(self, images: Images) -> Images:
        cubin, ptx = ({*filter(None, map(self.rename, archs))} for archs in (images.cubin, images.ptx))
        return Images(tuple(sorted(cubin)), tuple(sorted({arch.virtual for arch in ptx})))


def raising(arch: Arch) -> Goal:
    return Goal(lambda old: max(old, arch), arch, f"Set arch to {arch}")


def adding(arch: Arch) -> Goal:
    return Goal(lambda old: old, arch, f"Add {arch}")


def dropping(arch: Arch) -> Goal:
    return Goal(lambda old: None if old == arch else old, None, f"Drop {arch}")


def choosing(arch: Arch) -> Goal:
    return Goal(lambda _: arch, arch, f"Set arch to {arch}")
