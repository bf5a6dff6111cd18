import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.robustness.targets import ANY_FILE, TARGETS


@st.composite
def damaged(draw, target):
    """A seed that is cut short, spliced with another, and has odd pieces put in."""
    text = draw(st.sampled_from(target.seeds))
    pieces = st.sampled_from(["", *target.words, *ANY_FILE]) | st.sampled_from(target.seeds).map(
        lambda seed: seed[-40:]
    )
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.sampled_from([0, 0, 1, 6, len(text)])) :]
    return text


@pytest.mark.parametrize("name", TARGETS)
def test_any_text(tmp_path, name):
    @settings(max_examples=40)
    @given(damaged(TARGETS[name]))
    def holds(text):
        TARGETS[name].check(tmp_path, text)

    holds()
