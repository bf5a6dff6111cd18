"""Random conditions and macros, compared with GCC's preprocessor."""

import random
import re
import subprocess

from cuda_ls.syntax.conditions import evaluate
from cuda_ls.syntax.expansion import expand
from tests.project.helpers import needs
from tests.syntax.test_preprocessing import table

pytestmark = needs("cpp")

CASES = 1000
OPERANDS = ["0", "1", "7", "1u", "0x10", "010", "1'000", "0xFFFFFFFF", "true", "V", "W", "defined W", "F(2)"]
OPERATORS = [*"+-*/%<>&|^", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "and", "or"]


def preprocessed(cases):
    """What each text becomes, without white space. None where it is an error. All have as many lines."""
    source = "".join(f"@\n{case}\n" for case in cases)
    done = subprocess.run(
        ["cpp", "-xc++", "-std=gnu++2a", "-P"], input=source, text=True, capture_output=True
    )
    lines = cases[0].count("\n") + 2
    refused = {
        (int(line) - 1) // lines for line in re.findall(r"<stdin>:(\d+):\d+: (?:error|note)", done.stderr)
    }
    results = "".join(done.stdout.split()).split("@")[1:]
    return [None if number in refused else result for number, result in enumerate(results)]


def condition(rng, depth):
    if depth == 0:
        return rng.choice(OPERANDS)
    a, b = (condition(rng, rng.randrange(depth)) for _ in range(2))
    binary = f"{a} {rng.choice(OPERATORS)} {b}"
    return rng.choice(
        [binary, binary, f"({binary})", f"{rng.choice(['-', '!', '~', 'not'])} {a}", f"{a} ? {b} : 2"]
    )


def test_a_condition_that_is_decided_is_decided_rightly():
    rng, macros = random.Random(1), table("V 3", "F(x) x + 1")
    conditions = [condition(rng, 5) for _ in range(CASES)]
    results = preprocessed(
        [f"#define V 3\n#define F(x) x + 1\n#if {each}\ntrue\n#endif" for each in conditions]
    )
    pairs = [(text, evaluate(text, macros), result) for text, result in zip(conditions, results, strict=True)]
    decided = [(text, ours, result == "true") for text, ours, result in pairs if None not in (ours, result)]
    assert len(decided) > CASES / 2
    assert [text for text, ours, theirs in decided if ours != theirs] == []


def tokens(rng, own, length):
    words = []
    for word in rng.choices([*"ABFGV1+q", *own, *own], k=rng.randint(0, length)):
        count = {"F": 1, "G": 2, "V": rng.randint(1, 3)}.get(word, 0) * (rng.random() < 0.8)
        words.append(
            f"{word}({','.join(tokens(rng, own, length - 1) for _ in range(count))})" if count else word
        )
    return " ".join(words)


def test_macros_expand_alike():
    rng = random.Random(2)
    heads = {
        "A": [],
        "B": [],
        "F(x)": ["x", "q##x"],
        "G(x,y)": ["x", "y", "x##y"],
        "V(x,...)": ["x", "__VA_ARGS__"],
    }
    cases = [
        ([f"{head} {tokens(rng, own, 3)}" for head, own in heads.items()], tokens(rng, [], 3))
        for _ in range(CASES)
    ]
    results = preprocessed(
        [
            "".join(f"#undef {each[0]}\n#define {each}\n" for each in definitions) + f"{use};"
            for definitions, use in cases
        ]
    )
    compared = 0
    for (definitions, use), result in zip(cases, results, strict=True):
        if result is not None:
            macros, compared = table(*definitions), compared + 1
            ours = expand(f"{use};", lambda name, _, macros=macros: macros.current(name), set(macros.history))
            assert "".join(ours.text.split()) == result, (definitions, use)
    assert compared > CASES / 2
