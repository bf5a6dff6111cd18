import pytest

from cuda_ls.cuda.archs import Arch
from cuda_ls.cuda.cards import CARDS, find_card, parse_gpus
from cuda_ls.text.errors import InputError


def test_no_name_hides_another():
    assert {name: find_card(name) for name in CARDS} == CARDS


@pytest.mark.parametrize(("name", "digits"), [
    ("gtx260", "13"), ("GeForce GTX 260", "13"), ("Quadro NVS 290", "11"), ("C1060", "13"), ("Tesla K40c", "35"),
    ("Tesla V100-PCIE-16GB", "70"), ("NVIDIA A100-SXM4-80GB", "80"), ("NVIDIA H100 80GB HBM3", "90"), ("rtx_3080ti", "86"),
    ("NVIDIA GeForce RTX 4070 Ti SUPER", "89"), ("NVIDIA RTX 6000 Ada Generation", "89"), ("Quadro RTX 6000", "75"),
    ("NVIDIA GeForce RTX 3060 Laptop GPU", "86"),
])  # fmt: skip
def test_names_as_people_and_drivers_write_them(name, digits):
    assert find_card(name).digits == digits


def test_names_and_capabilities_mix():
    assert parse_gpus(["RTX 4090, sm_90a", "7.5 86"]) == (Arch(7, 5), Arch(8, 6), Arch(8, 9), Arch(9, 0))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("GeForce GT 730", "more than one capability"),
        ("GT 731", "A capability such as"),
        ("sm_85", "`sm_86`"),
        ("RTX 6000", "unknown gpu"),
    ],
)
def test_an_unknown_or_ambiguous_card_is_an_error(text, says):
    with pytest.raises(InputError, match=says):
        parse_gpus([text])
