"""How a text's brackets pair up and nest, without a step in Python for each."""

from itertools import accumulate

from cuda_ls.syntax.limits import MAX_NESTED_BRACKETS, TooLarge

OPENER_OF = {")": "(", "]": "[", "}": "{"}

_NOT_BRACKETS = bytes(set(range(256)) - set(b"()[]{}"))
_STEPS = bytes.maketrans(b"([{)]}", b"\x01\x01\x01\xff\xff\xff")
_QUICK_ROUNDS = 8


def residue(text: str) -> str:
    """The brackets that are left once every pair is taken out."""
    brackets = _brackets(text)
    for _ in range(_QUICK_ROUNDS):
        if not brackets:
            return ""
        brackets = brackets.replace(b"()", b"").replace(b"[]", b"").replace(b"{}", b"")
    left = [""]
    for bracket in brackets.decode():
        if left[-1] == OPENER_OF.get(bracket):
            left.pop()
        else:
            left.append(bracket)
    return "".join(left)


def check_nesting(text: str) -> None:
    """Raises `TooLarge`."""
    if len(text) > MAX_NESTED_BRACKETS and len(brackets := _brackets(text)) > MAX_NESTED_BRACKETS:
        if max(accumulate(memoryview(brackets.translate(_STEPS)).cast("b"))) > MAX_NESTED_BRACKETS:
            raise TooLarge(f"its brackets nest more than {MAX_NESTED_BRACKETS} deep")
        if len(residue(text)) > MAX_NESTED_BRACKETS:
            raise TooLarge(f"more than {MAX_NESTED_BRACKETS} of its brackets have no partner")


def _brackets(text: str) -> bytes:
    return text.encode("ascii", "ignore").translate(None, _NOT_BRACKETS)
