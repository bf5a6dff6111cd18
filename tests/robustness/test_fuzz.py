import json
import random
import tomllib

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.lower.helpers import outcome_of
from tests.robustness.programs import RUNNABLE
from tests.robustness.slips import slipped
from tests.robustness.targets import ANY_FILE, TARGETS

EXAMPLES = 40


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
    @settings(max_examples=EXAMPLES)
    @given(damaged(TARGETS[name]))
    def holds(text):
        TARGETS[name].check(tmp_path, text)

    holds()


@pytest.mark.parametrize("name", TARGETS)
def test_text_that_is_cut_short_or_not_ascii(tmp_path, name):
    """So few random examples may well hold neither."""
    target = TARGETS[name]
    seed, odd = target.seeds[-1], "".join(each for each in ANY_FILE if not each.isascii())
    for at in range(0, len(seed), len(seed) // 6 + 1):
        target.check(tmp_path, seed[:at])
        target.check(tmp_path, seed[:at] + odd + seed[at:])


@pytest.mark.parametrize("name", [name for name, target in TARGETS.items() if target.needs_valid_code])
def test_slips(tmp_path, name):
    target, rng = TARGETS[name], random.Random(1)
    for _ in range(EXAMPLES):
        target.check(tmp_path, slipped(rng.choice(target.seeds), rng))


@pytest.mark.parametrize("text", RUNNABLE, ids=range(len(RUNNABLE)))
def test_the_seeds_of_the_machine_are_correct_and_run(text):
    """A run ends at its first fault, and the slips after it would test nothing."""
    outcome = outcome_of(text)
    assert outcome.witnesses == []
    assert {(bool(each.blocks_run), each.obstacle) for each in outcome.launches} == {(True, "")}


@st.composite
def reshaped(draw, target, value):
    """Damage seldom leaves JSON or TOML valid, so this replaces one part of the parsed value."""
    words = st.lists(
        st.sampled_from([*target.words, *(each for each in ANY_FILE if each != "\udce9")]), max_size=3
    ).map("".join)
    if value and isinstance(value, list | dict) and draw(st.integers(0, 7)):
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        changed = value.copy()
        is_added = isinstance(value, dict) and not draw(st.integers(0, 4))
        changed[draw(words | st.just(key.upper())) if is_added else key] = draw(reshaped(target, value[key]))
        return changed
    leaves = words | st.just(value) | st.booleans() | st.integers() | st.floats()
    if isinstance(value, str):
        leaves |= damaged(target._replace(seeds=[value])).filter(lambda text: "\udce9" not in text)
    return draw(leaves | st.lists(leaves, max_size=2) | st.dictionaries(words, leaves, max_size=2))


FORMATS = {
    **dict.fromkeys(["config", "pyproject"], (tomllib.loads, tomlkit.dumps)),
    **dict.fromkeys(["database", "presets", "baseline"], (json.loads, json.dumps)),
}


@pytest.mark.parametrize("name", FORMATS)
def test_any_value(tmp_path, name):
    target, (load, dump) = TARGETS[name], FORMATS[name]
    values = st.sampled_from(target.seeds).flatmap(lambda seed: reshaped(target, load(seed)))

    @settings(max_examples=EXAMPLES)
    @given(values.filter(lambda value: dump is json.dumps or isinstance(value, dict)))
    def holds(value):
        target.check(tmp_path, dump(value))

    holds()
