"""Cards by name."""

import re
from collections.abc import Iterable
from functools import cache

from cuda_ls.cuda.archs import Arch, find_arch, parse_arch
from cuda_ls.text.errors import InputError

_NAMES = {
    (1, 0): "8800 GTX, 8800 Ultra, Tesla C870, Tesla D870, Tesla S870, Quadro FX 4600, Quadro FX 5600",
    (1, 1): "NVS 290, NVS 295, 8600 GT, 8600 GTS, 8800 GT, 9400 GT, 9500 GT, 9600 GT, 9800 GT, "
    "9800 GTX, GTS 250, Quadro FX 1700, Quadro FX 3700",
    (1, 2): "GeForce 210, GT 220, GT 240, NVS 300",
    (1, 3): "Tesla C1060, Tesla M1060, Tesla S1070, GTX 260, GTX 275, GTX 280, GTX 285, GTX 295, "
    "Quadro FX 4800, Quadro FX 5800",
    (2, 0): "GTX 465, GTX 470, GTX 480, GTX 570, GTX 580, GTX 590, Tesla C2050, Tesla C2070, Tesla C2075, "
    "Tesla M2050, Tesla M2070, Tesla M2090",
    (2, 1): "GTS 450, GTX 460, GTX 550 Ti, GTX 560, GTX 560 Ti, GT 610, NVS 310",
    (3, 0): "GTX 650, GTX 660, GTX 670, GTX 680, GTX 690, GTX 760, GTX 770, Tesla K10, GRID K520",
    (3, 2): "Jetson TK1",
    (3, 5): "Tesla K20, Tesla K20X, Tesla K40, GTX 780, GTX 780 Ti, GTX Titan, GTX Titan Black, GT 710",
    (3, 7): "Tesla K80",
    (5, 0): "GTX 750, GTX 750 Ti, GTX 950M, GTX 960M, Quadro K620, Quadro K2200, Tesla M10",
    (5, 2): "GTX 950, GTX 960, GTX 970, GTX 980, GTX 980 Ti, GTX Titan X, Tesla M40, Tesla M60",
    (5, 3): "Jetson TX1, Jetson Nano",
    (6, 0): "P100, Quadro GP100",
    (6, 1): "GT 1030, GTX 1050, GTX 1050 Ti, GTX 1060, GTX 1070, GTX 1070 Ti, GTX 1080, GTX 1080 Ti, "
    "Titan Xp, P4, P40, Quadro P1000, Quadro P2000, Quadro P4000, Quadro P5000, Quadro P6000",
    (6, 2): "Jetson TX2",
    (7, 0): "V100, Titan V, Quadro GV100",
    (7, 2): "Jetson AGX Xavier, Jetson Xavier NX",
    (7, 5): "GTX 1650, GTX 1660, GTX 1660 Ti, RTX 2060, RTX 2070, RTX 2080, RTX 2080 Ti, Titan RTX, T4, "
    "Quadro RTX 4000, Quadro RTX 5000, Quadro RTX 6000, Quadro RTX 8000",
    (8, 0): "A100, A800, A30",
    (8, 6): "RTX 3050, RTX 3060, RTX 3060 Ti, RTX 3070, RTX 3070 Ti, RTX 3080, RTX 3080 Ti, RTX 3090, "
    "RTX 3090 Ti, RTX A2000, RTX A4000, RTX A5000, RTX A6000, A2, A10, A10G, A16, A40",
    (8, 7): "Jetson AGX Orin, Jetson Orin NX, Jetson Orin Nano",
    (8, 9): "RTX 4050, RTX 4060, RTX 4060 Ti, RTX 4070, RTX 4070 Ti, RTX 4080, RTX 4090, RTX 4000 Ada, "
    "RTX 5000 Ada, RTX 6000 Ada, L4, L20, L40, L40S",
    (9, 0): "H100, H200, H800, H20, GH200",
    (10, 0): "B100, B200, GB200",
    (10, 3): "B300, GB300",
    (11, 0): "Jetson Thor",
    (12, 0): "RTX 5050, RTX 5060, RTX 5060 Ti, RTX 5070, RTX 5070 Ti, RTX 5080, RTX 5090, RTX PRO 6000",
    (12, 1): "DGX Spark, GB10",
}
_SOLD_WITH_TWO = ("GT 630", "GT 730", "GTX 860M")
CARDS = {name: Arch(*version) for version, names in _NAMES.items() for name in names.split(", ")}

# Brands, memory sizes and form factors, none of which changes the capability.
_NOISE = re.compile(
    r"\b(?:nvidia|geforce|tesla|jetson|super|ti|laptop|gpu|generation|max-q|with|design|pcie|nvl|sxm\d?"
    r"|hbm\d\w?|\d+ ?gb|blackwell|workstation|server|edition)\b|(?<=k[24]0)[cm]\b|(?<=\d)(?:ti|super)\b"
)


def find_card(name: str) -> Arch | None:
    """Read `RTX 4090`, `rtx4090` or what nvidia-smi prints, such as `NVIDIA A100-SXM4-80GB`."""
    return _by_key().get(_key(name))


def parse_gpus(values: Iterable[str]) -> tuple[Arch, ...]:
    """Card names or capabilities. Commas separate both; spaces separate only capabilities."""
    gpus = set()
    for text in (part.strip() for value in values for part in re.split("[,;]", value)):
        if card := find_card(text):
            gpus.add(card)
        elif all(find_arch(word) or re.match(r"(?i)sm|compute|\d+\.", word) for word in text.split()):
            gpus.update(parse_arch(word).plain for word in text.split())
        else:
            raise _unknown_card(text)
    return tuple(sorted(gpus))


def _unknown_card(text: str) -> InputError:
    from difflib import get_close_matches

    if _key(text) in map(_key, _SOLD_WITH_TWO):
        return InputError(f"`{text}` was sold with more than one capability; give yours, such as `3.5`")

    names = {_key(name): name for name in reversed(CARDS)}
    nearest = names[get_close_matches(_key(text), names, n=1, cutoff=0)[0]]
    return InputError(
        f"unknown gpu `{text}`; the nearest is `{nearest}`. A capability such as `8.6` works too"
    )


def _key(name: str) -> str:
    return re.sub(
        r"[^a-z0-9]|^\s*quadro(?=\s+(?:nvs|fx))", "", _NOISE.sub("", name.lower().replace("_", " "))
    )


@cache
def _by_key() -> dict[str, Arch]:
    return {_key(name): arch for name, arch in CARDS.items()}
