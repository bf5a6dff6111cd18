"""The ways in which builds ask for architectures, and the lists of CMake, PyTorch and Visual Studio.

Readers only ever slice their input. A `str` subclass that knows where it is written keeps that knowledge.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from cuda_ls.cuda.archs import Arch, find_arch
from cuda_ls.cuda.images import Images
from cuda_ls.cuda.platforms import NATIVE_PLATFORM, Platform
from cuda_ls.cuda.toolkits import Toolkit


class UnknownArch(Exception):
    """The message says why, and completes "the arch is unknown: ..."."""


class Host(NamedTuple):
    """What is known of the machine that builds."""

    chosen_toolkit: Toolkit | None = None
    installed_toolkit: Toolkit | None = None
    cards: tuple[Arch, ...] = ()
    platform: Platform = NATIVE_PLATFORM

    @property
    def toolkit(self) -> Toolkit | None:
        return self.chosen_toolkit or self.installed_toolkit

    def using(self, toolkit: Toolkit | None) -> "Host":
        """A toolkit that the build names beats the one on the PATH, but not the user's choice."""
        return self._replace(installed_toolkit=toolkit) if toolkit else self


class Style(Enum):
    NVCC = auto()
    CLANG = auto()
    CMAKE = auto()
    TORCH = auto()
    VISUAL_STUDIO = auto()

    def spell(self, arch: Arch) -> list[str]:
        """Words that add cubin and PTX of an arch to those already asked for."""
        virtual = f"compute_{arch.virtual.digits}"
        return {
            Style.NVCC: [f"-gencode=arch={virtual},code={code}" for code in (arch, virtual)],
            Style.CLANG: [f"--cuda-gpu-arch={arch}"],
            Style.CMAKE: [arch.digits],
            Style.TORCH: [f"{arch.dotted}+PTX"],
            Style.VISUAL_STUDIO: [f"{virtual},{arch}"],
        }[self]


class Mention(NamedTuple):
    arch: Arch
    text: str
    """As written: `sm_86`, `compute_86`, `86` or `8.6`."""


class Request(NamedTuple):
    """One flag or list element."""

    style: Style
    images: Images
    words: tuple[str, ...]
    codes: tuple[Mention, ...] = ()
    """Empty for a name such as `all` or `Ampere`."""
    virtual: Mention | None = None
    """Where the virtual arch is written apart from the codes."""

    @property
    def mentions(self) -> tuple[Mention, ...]:
        return (self.virtual, *self.codes) if self.virtual else self.codes


KEYWORDS = ("native", "all", "all-major")
_NUMBER = r"\d{2,3}[af]?"
_TORCH_NAMES = {
    "Kepler": "3.5+PTX",
    "Kepler+Tesla": "3.7",
    "Maxwell": "5.0 5.2+PTX",
    "Maxwell+Tegra": "5.3",
    "Pascal": "6.0 6.1+PTX",
    "Volta": "7.0+PTX",
    "Volta+Tegra": "7.2",
    "Turing": "7.5+PTX",
    "Ampere": "8.0 8.6+PTX",
    "Ampere+Tegra": "8.7",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell": "10.0 10.3 12.0 12.1+PTX",
    "Blackwell+Tegra": "11.0",
    "Rubin": "10.7+PTX",
}


def pieces(text: str, pattern: str) -> list[str]:
    return [text[match.start() : match.end()] for match in re.finditer(pattern, text)]


def mention(text: str, prefixes: str) -> Mention:
    """Compilers are strict where our own flags are not: they reject `SM_86`, `sm86` and `8.6`."""
    arch = find_arch(text.removeprefix("lto_"))
    if arch is None:
        raise UnknownArch(f"`{text}` is no architecture that cuda-ls knows")
    if not re.fullmatch(f"(?:{prefixes}){_NUMBER}", text):
        raise UnknownArch(f"the compiler rejects `{text}`; write `{prefixes.split('|')[0]}{arch.digits}`")
    return Mention(arch, text)


def keyword_images(keyword: str, host: Host) -> Images:
    if keyword == "native":
        if not host.cards:
            raise UnknownArch("`native` means the cards of the machine that builds")
        return Images(host.cards)
    if host.toolkit is None:
        raise UnknownArch(f"`{keyword}` depends on the toolkit's version")
    known = host.toolkit.archs
    majors = [arch for arch in known if arch.minor == 0 or arch == known[0]]
    return Images(tuple(known if keyword == "all" else majors), (majors[-1],))


def read_cmake_list(value: str, host: Host) -> list[Request]:
    """The value of `CUDA_ARCHITECTURES`, which is not `OFF`."""
    if value in KEYWORDS:
        return [Request(Style.CMAKE, keyword_images(value, host), (value,))]
    requests = []
    for item in pieces(value, "[^;]+"):
        kind = next((kind for kind in ("-real", "-virtual") if item.endswith(kind)), "")
        if " " in item:
            raise UnknownArch(f"`{item}` is one element to CMake; separate the architectures with `;`")
        code = mention(item[: len(item) - len(kind)], "")
        archs = (code.arch,)
        images = Images(() if kind == "-virtual" else archs, () if kind == "-real" else archs)
        requests.append(Request(Style.CMAKE, images, (item,), (code,)))
    return requests


def read_torch_list(value: str, host: Host) -> list[Request]:
    """The value of `TORCH_CUDA_ARCH_LIST`."""
    if value.strip() in ("", "native"):
        if not host.cards:
            raise UnknownArch("without TORCH_CUDA_ARCH_LIST, PyTorch builds for the cards that it sees")
        return [Request(Style.TORCH, Images(host.cards, host.cards[-1:]), ())]
    requests = []
    for item in pieces(value, r"[^; ]+"):
        if item in _TORCH_NAMES:
            images = Images.union(part.images for part in read_torch_list(_TORCH_NAMES[item], host))
            requests.append(Request(Style.TORCH, images, (item,)))
            continue
        number = item[:-4] if item.endswith("+PTX") else item
        arch = find_arch(number)
        if arch is None or number != arch.dotted:
            raise UnknownArch(
                f"`{item}` in TORCH_CUDA_ARCH_LIST is not a capability such as `8.6` or `8.6+PTX`"
            )
        images = Images((arch,), () if number == item else (arch,))
        requests.append(Request(Style.TORCH, images, (item,), (Mention(arch, number),)))
    return requests


def read_code_generation(value: str) -> list[Request]:
    """Visual Studio's `compute_52,sm_52;compute_75,sm_75`. Each pair gives PTX too."""
    requests = []
    for item in pieces(value, r"[^;\s](?:[^;]*[^;\s])?"):
        pair = pieces(item, r"[^,\s]+")
        if len(pair) != 2:
            raise UnknownArch(f"`{item}` is not a pair such as `compute_86,sm_86`")
        virtual, code = mention(pair[0], "compute_"), mention(pair[1], "sm_|compute_")
        images = Images((code.arch,) if code.text.startswith("sm") else (), (virtual.arch,), (virtual.arch,))
        requests.append(Request(Style.VISUAL_STUDIO, images, (item,), (code,), virtual))
    return requests
