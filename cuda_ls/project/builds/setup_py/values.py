"""The values of an interpreted `setup.py`. An unknown value is a string that holds one hole."""

import ast
from collections.abc import Callable
from typing import Any, NamedTuple

from cuda_ls.project.builds.doubts import Doubts, Fork, is_known
from cuda_ls.project.builds.traced import TooComplex, join
from cuda_ls.text.source import Source

_MAX_ITEMS = 20_000

Value = Any
Heap = list[list[Value] | dict[Value, Value]]


class Scope(dict[str, Value]):
    """Variables, or the attributes of a module or a namespace."""


class External(NamedTuple):
    """Something imported, by its dotted name."""

    name: str


class Frame(NamedTuple):
    source: Source
    scopes: tuple[Scope, ...]
    """Innermost first."""


class Function(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    frame: Frame


class Builtin(NamedTuple):
    """A function or method of ours, standing in for the library's."""

    run: Callable[..., Value]


class Number(int):
    """An integer that knows where it is written, as in `for arch in (70, 80)`."""

    text: str


def is_unknown(value: Value) -> bool:
    return isinstance(value, str) and len(value) == 1 and not is_known(value)


def as_text(value: Value) -> str:
    if isinstance(value, Number):
        return value.text
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, int | float):
        return str(value)
    raise TypeError(type(value))


def flattened(value: Value, depth: int = 4) -> str:
    """The strings anywhere in a value."""
    if isinstance(value, dict) and not isinstance(value, Scope):
        value = list(value.values())
    if type(value) in (list, tuple) and depth:
        return join(" ", [flattened(item, depth - 1) for item in value])
    return value if isinstance(value, str) else ""


class Memory:
    """Every mutable value. Each is restored and merged in place: a function may change its argument."""

    def __init__(self, doubts: Doubts) -> None:
        self.doubts = doubts
        self._heap: dict[int, Value] = {}

    def keep(self, value: Value) -> Value:
        if isinstance(value, list | dict):
            self._heap[id(value)] = value
            if max(len(value), len(self._heap)) > _MAX_ITEMS:
                raise TooComplex
        return value

    def snapshot(self) -> Heap:
        return [value.copy() for value in self._heap.values()]

    def restore(self, snapshot: Heap) -> None:
        for value, old in zip(self._heap.values(), snapshot, strict=False):
            _fill(value, old)

    def merge(self, fork: Fork, side: bool, snapshot: Heap) -> None:
        pairs = list(zip(self._heap.values(), snapshot, strict=False))
        changed = [(value, old) for value, old in pairs if not _same(value, old)]
        # Merging two different lists must see each as it was on its own side.
        theirs = {id(value): old for value, old in changed}
        merged = [self._merged(fork, side, old, value, theirs) for value, old in changed]
        for (value, _), contents in zip(changed, merged, strict=True):
            _fill(value, contents)

    def either(self, fork: Fork, taken: Value, other: Value) -> Value:
        return self._merged(fork, True, taken, other, {})

    def _merged(self, fork: Fork, side: bool, old: Value, new: Value, theirs: dict[int, Value]) -> Value:
        if old is new:
            return new
        old = theirs.get(id(old), old)
        order = 1 if side else -1
        if isinstance(old, dict) and isinstance(new, dict):
            # A variable that is set on only one side is used on only that side.
            is_scope = isinstance(new, Scope)
            pairs = {key: (old.get(key, ""), new.get(key, "")) for key in old | new}
            return self.keep(
                {
                    key: (old | new)[key]
                    if is_scope and not (key in old and key in new)
                    else self._merged(fork, side, *pair, theirs)
                    for key, pair in pairs.items()
                }
            )
        if isinstance(old, list) and isinstance(new, list):
            shared = next(
                (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if not _same(a, b)),
                min(len(old), len(new)),
            )
            rests = [flattened(old[shared:]), flattened(new[shared:])][::order]
            return self.keep(
                new[:shared] + ([] if _same(old, new) else [self.doubts.either_side(fork, *rests)])
            )
        if _same(old, new):
            return new
        if isinstance(old, str) and isinstance(new, str):
            return self.doubts.either_side(fork, *(old, new)[::order])
        return self.doubts.anything(fork.reason)


def _same(first: Value, second: Value) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(first[key] is second[key] for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(
            a is b or (isinstance(a, str) and a == b) for a, b in zip(first, second, strict=True)
        )
    return first is second or (isinstance(first, str | int | float) and first == second)


def _fill(container: Value, contents: Value) -> None:
    container.clear()
    (container.update if isinstance(container, dict) else container.extend)(contents)
