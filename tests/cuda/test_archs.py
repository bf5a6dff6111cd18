import pytest

from cuda_ls.cuda.archs import Arch, parse_arch
from cuda_ls.text.errors import InputError


@pytest.mark.parametrize("text", ["sm_86", "SM_86", "sm86", "compute_86", "86", "8.6", " 8_6 "])
def test_spellings(text):
    assert parse_arch(text) == Arch(8, 6)


def test_three_digits_are_a_later_major():
    assert (
        parse_arch("sm_10") == Arch(1, 0) < parse_arch("sm_90a") < parse_arch("sm_100") == parse_arch("10.0")
    )
    assert (parse_arch("120f").macro_value, parse_arch("120f").dotted) == (1200, "12.0f")


@pytest.mark.parametrize(
    ("text", "nearest"), [("sm_85", "sm_86"), ("sm_90f", "sm_90"), ("86a", "sm_86"), ("", "sm_86")]
)
def test_an_unknown_arch_names_the_nearest(text, nearest):
    with pytest.raises(InputError, match=f"the nearest is `{nearest}`"):
        parse_arch(text)


def test_only_an_a_target_has_more_static_shared_memory():
    assert [parse_arch(text).max_static_shared for text in ("13", "90", "90a", "100f")] == [
        16384,
        49152,
        232448,
        49152,
    ]
