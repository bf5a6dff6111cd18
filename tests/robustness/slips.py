"""Changes to a program after which it still parses, though it may not compile."""

import random
import re

_TOKEN = re.compile(r"<<<|>>>|\w+(?:\.\d*f?)?|<<=?|>>=?|&&|\|\||\+\+|--|->|[-+*/%&|^<>=!]=?")
_NUMBERS = ["0", "1", "2", "3", "31", "33", "-1", "1024", "65536", "2147483647", "(1ull << 40)", "~0ull", "0.5f", "1e300", "nullptr", "rand()", "threadIdx.x"]  # fmt: skip
_FAMILIES = [
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&&", "||"],
    ["=", "+=", "-=", "*=", "/=", "%=", "&=", "^=", "<<=", ">>="],
    ["++", "--"],
    ["x", "y", "z"],
    ["threadIdx", "blockIdx", "blockDim", "gridDim"],
    ["bool", "char", "short", "int", "unsigned", "size_t", "float", "double", "float4", "half", "void", "auto"],
    ["__shared__", "__constant__", "__device__", "__global__", "static", "const", "volatile", "extern"],
    ["if", "while", "switch"],
    ["break", "continue", "return"],
    ["atomicAdd", "atomicMax", "atomicExch", "atomicInc", "min"],
    ["__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"],
    ["cudaMalloc", "cudaMallocHost", "cudaMallocManaged"],
]  # fmt: skip
_STATEMENT = re.compile(r"(?m)^ +[^{}\n]*;$")


def slipped(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 3)):
        text = (_move_statement if rng.random() < 0.25 else _swap_token)(text, rng)
    return text


def _swap_token(text: str, rng: random.Random) -> str:
    tokens = list(_TOKEN.finditer(text))
    if not tokens:
        return text
    at = rng.randrange(len(tokens))
    old = tokens[at][0]
    near = [each[0] for each in tokens[max(at - 40, 0) : at + 1] if each[0].isidentifier()]
    others = _NUMBERS if old[0].isdigit() else [*near, "0"] if old.isidentifier() else [old]
    new = rng.choice(next((family for family in _FAMILIES if old in family), others))
    return text[: tokens[at].start()] + new + text[tokens[at].end() :]


def _move_statement(text: str, rng: random.Random) -> str:
    statements = list(_STATEMENT.finditer(text))
    if not statements:
        return text
    old, other = rng.choice(statements), rng.choice(statements)[0]
    forms = ["", f"{other}\n{old[0]}", f" if (rand()) {old[0]}", f" for (;;) {old[0]}", f" return;\n{old[0]}"]
    return text[: old.start()] + rng.choice(forms) + text[old.end() :]
