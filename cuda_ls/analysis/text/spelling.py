"""Which names are one slip of the hand apart."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache

from cuda_ls.cuda.declared_names import sections

_PREFIX = re.compile("[a-z]*")
_NUMBER = re.compile(r"\d+")
_END = 3
_LONG = 8
"""From this length on, a name may have a slip besides letters in the wrong case."""


def is_near(word: str, name: str) -> bool:
    """A letter is missing, added, changed or swapped with the next, or letters are in the wrong case."""
    if abs(len(word) - len(name)) > 1 or word == name:
        return False
    if len(name) >= _LONG or word.lower() == name.lower():
        word, name = word.lower(), name.lower()
    start = next((at for at, own in enumerate(word) if name[at : at + 1] != own), len(word))
    word, name = word[start:], name[start:]
    is_swap = word[:2] == name[1::-1] and word[2:] == name[2:]
    return is_swap or word[1:] in (name, name[1:]) or word == name[1:]


def near_misses(word: str, names: Iterable[str]) -> list[str]:
    return sorted({name for name in names if is_near(word, name)})


@lru_cache(maxsize=1 << 12)
def listed_near_misses(word: str, section: str) -> tuple[str, ...]:
    table = _by_ends(section)
    return tuple(near_misses(word, (name for end in _ends(word) for name in table.get(end, ()))))


@cache
def _by_ends(section: str) -> dict[str, list[str]]:
    table = defaultdict(list)
    for name in sections()[section]:
        for end in _ends(name):
            table[end].append(name)
    return table


def _ends(name: str) -> list[str]:
    """One slip leaves the start or the end as it is, unless the name is short."""
    lower = name.lower()
    return [f"{lower[:_END]}<", f">{lower[-_END:]}", *["short"] * (len(name) <= 2 * _END + 1)]


def may_be_variant(word: str, name: str) -> bool:
    """Libraries and projects make new names from old ones: `atomicMaxf`, `AtomicAdd`, `cudlaGetLastError`."""
    if word.lower() == name.lower():
        return word[0] != name[0]
    is_end_changed = len(word) >= len(name) and word.startswith(name[:-1]) and word != name + name[-1]
    prefixes = [sorted(_PREFIX.findall(each)[0]) for each in (word, name)]
    is_of_other_library = name.startswith("cu") and prefixes[0] != prefixes[1]
    return has_other_number(word, name) or is_end_changed or is_of_other_library or word[0] != name[0]


def has_other_number(word: str, name: str) -> bool:
    return _NUMBER.findall(word) != _NUMBER.findall(name)
