"""Make's variables and functions."""

import os
import re
from collections.abc import Callable, Iterable

from cuda_ls.cuda.flags import compiler_of
from cuda_ls.project.builds.doubts import Doubts, Fork, is_known
from cuda_ls.project.builds.flow import Flow
from cuda_ls.project.builds.make.syntax import closing, split_arguments
from cuda_ls.project.builds.traced import TooComplex, concat, group, join, replace, start_of, strip
from cuda_ls.project.view import View
from cuda_ls.text.paths import absolute, is_within, relative

_MAX_DEPTH = 60
_CALL = re.compile(r"([a-z-]+)[ \t]+")
_NO_ARCH_FROM = re.compile(
    r"\s*(?:\S*[-_]config|pkgconf|uname|date|git|hostname|find|ls|dirname|realpath|readlink|which|mpi\w+|nproc)\b"
    r"|.*(?:--includes|get_include|get_paths?)\b"
)


def words(text: str) -> list[str]:
    return [group(word) for word in re.finditer(r"\S+", text)]


def stem(pattern: str, word: str) -> str | None:
    """What `%` stands for, if the word matches."""
    before, percent, after = pattern.partition("%")
    if not percent:
        return "" if pattern == word else None
    fits = len(word) >= len(before + after) and word.startswith(before) and word.endswith(after)
    return word[len(before) : len(word) - len(after)] if fits else None


def filled(pattern: str, part: str) -> str:
    at = pattern.find("%")
    return pattern if at < 0 else concat([pattern[:at], part, pattern[at + 1 :]])


def _patsubst(pattern: str, new: str, word: str) -> str:
    part = stem(pattern, word)
    return word if part is None else filled(new, part) if "%" in pattern else new


def _matches(patterns: str, word: str) -> bool:
    return any(stem(pattern, word) is not None for pattern in patterns.split())


def _without_suffix(word: str) -> str:
    return word[: word.rfind(".")] if word.rfind(".") > word.rfind("/") else word


# By the number of arguments that come before the list. A word that is in doubt passes through.
_FOR_EACH_WORD: dict[str, tuple[int, Callable[..., str]]] = {
    "strip": (0, lambda word: word),
    "patsubst": (2, lambda pattern, new, word: _patsubst(strip(pattern), new, word)),
    "addprefix": (1, lambda prefix, word: concat([prefix, word])),
    "addsuffix": (1, lambda suffix, word: concat([word, suffix])),
    "filter": (1, lambda patterns, word: word if _matches(patterns, word) else ""),
    "filter-out": (1, lambda patterns, word: "" if _matches(patterns, word) else word),
    "dir": (0, lambda word: word[: word.rfind("/") + 1] or "./"),
    "notdir": (0, lambda word: word[word.rfind("/") + 1 :]),
    "basename": (0, _without_suffix),
    "suffix": (0, lambda word: word[len(_without_suffix(word)) :]),
}
# By the number of arguments. These have no answer if any is in doubt.
_OF_KNOWN_TEXT: dict[str, tuple[int, Callable[..., Iterable[str]]]] = {
    "findstring": (2, lambda part, text: [part] if part in text else []),
    "sort": (1, lambda text: sorted(set(words(text)))),
    "word": (2, lambda index, text: words(text)[int(index) - 1 :][:1]),
    "wordlist": (3, lambda first, last, text: words(text)[int(first) - 1 : int(last)]),
    "words": (1, lambda text: [str(len(text.split()))]),
    "firstword": (1, lambda text: words(text)[:1]),
    "lastword": (1, lambda text: words(text)[-1:]),
    "join": (2, lambda first, second: map(concat, zip(words(first), words(second), strict=False))),
}
_OTHER_FUNCTIONS = (
    *(
        "subst",
        "if",
        "or",
        "and",
        "foreach",
        "call",
        "eval",
        "value",
        "origin",
        "shell",
        "wildcard",
        "abspath",
    ),
    *("realpath", "info", "warning", "error", "file", "flavor", "let", "intcmp", "guile"),
)


class Expander:
    """Every variable holds unexpanded text: that of a `:=` variable has its `$` doubled."""

    def __init__(self, view: View, folder: str, doubts: Doubts, evaluate: Callable[[str], None]) -> None:
        self.view = view
        self.folder = folder
        self.doubts = doubts
        self.variables: dict[str, str] = {}
        self.locals: dict[str, str] = {}
        """Of a loop, a call or a recipe. Already expanded."""
        self.used: dict[str, None] = {}
        self.unseen_file: str | None = None
        """Why a variable that is set nowhere may have a value after all."""
        self.flow = Flow(self, view)
        self._evaluate = evaluate
        self._open: list[str] = []

    def snapshot(self) -> dict[str, str]:
        return self.variables.copy()

    def restore(self, snapshot: dict[str, str]) -> None:
        self.variables = snapshot

    def merge(self, fork: Fork, side: bool, snapshot: dict[str, str]) -> None:
        self.variables = self.doubts.merge_tables(fork, *(snapshot, self.variables)[:: 1 if side else -1])

    def expand(self, text: str) -> str:
        self.flow.step()
        parts, done = [], 0
        while 0 <= (at := text.find("$", done)) < len(text) - 1:
            parts.append(self.doubts.transform(text[done:at], self.expand))
            if text[at + 1] in "({":
                done = closing(text, at + 1) + 1
                parts.append(self._reference(text[at + 2 : done - 1]))
            else:
                done = at + 2
                parts.append("$" if text[at + 1] == "$" else self.value(text[at + 1]))
        return concat([*parts, self.doubts.transform(text[done:] if done else text, self.expand)])

    def value(self, name: str) -> str:
        if name in self.locals:
            return self.locals[name]
        if not is_known(name):
            names = self.doubts.values(name)
            return (
                self.doubts.one_of(self.doubts.why(name) or "", *map(self.value, names))
                if names
                else self._unknown(name)
            )
        self.used[name] = None
        if name not in self.variables:
            return self.doubts.anything(self.unseen_file) if self.unseen_file and len(name) > 1 else ""
        if name in self._open:
            return self.doubts.anything(f"the variable `{name}` refers to itself")
        return self._expand_as(name, self.variables[name])

    def shell(self, command: str) -> str:
        last = "".join(re.sub(r"\d?>.*", "", command).split()[-1:])
        if re.match(r"\s*(?:which|where|command -v|type -[pP])\s", command) and compiler_of(last):
            # Whoever builds a CUDA source has the compiler.
            return last
        if command.strip() == "pwd":
            return self.folder
        place = start_of(command)
        shown = " ".join(command.split()[:1]) if is_known("".join(command.split()[:1])) else ""
        reason = f"the output of `{shown}` is known only to a shell" + (
            f" ({self.view.where(place)})" if place else ""
        )
        hole = self.doubts.anything(reason, harmless=bool(_NO_ARCH_FROM.match(command)))
        return hole + ".cu" if re.match(r"\s*(?:find|ls|git ls-files)\b.*\*\.cu\b", command) else hole

    def _unknown(self, *texts: str) -> str:
        return self.doubts.anything(
            self.doubts.why("".join(texts)) or "a function is given the wrong arguments"
        )

    def _expand_as(self, name: str, text: str, more_locals: dict[str, str] | None = None) -> str:
        if len(self._open) > _MAX_DEPTH:
            raise TooComplex
        outer = self.locals
        self.locals = outer | more_locals if more_locals else outer
        self._open.append(name)
        try:
            return self.expand(text)
        finally:
            self._open.pop()
            self.locals = outer

    def _reference(self, text: str) -> str:
        if (call := _CALL.match(text)) and call[1] in (*_FOR_EACH_WORD, *_OF_KNOWN_TEXT, *_OTHER_FUNCTIONS):
            return self._function(call[1], text[call.end() :])
        name = self.expand(text)
        if change := re.fullmatch(r"([^:]*):([^=]*)=(.*)", name):
            pattern, new = group(change, 2), group(change, 3)
            pattern, new = (pattern, new) if "%" in pattern else ("%" + pattern, "%" + new)
            return self._each_word(lambda word: _patsubst(pattern, new, word), self.value(change[1]))
        return self.value(name)

    def _each_word(self, change: Callable[[str], str], text: str) -> str:
        def changed(word: str) -> str:
            if len(word) > 1 or is_known(word):
                return change(word)
            if any(doubt.options for doubt in self.doubts.within(word)):
                return self.doubts.transform(word, lambda option: self._each_word(change, option))
            return change(word) or word

        return join(" ", filter(None, map(changed, words(text))))

    def _function(self, name: str, text: str) -> str:
        if name in ("if", "or", "and"):
            return self._choose(name, split_arguments(text, 3 if name == "if" else 0))
        if name == "foreach":
            variable, items, body = [*split_arguments(text, 3), "", ""][:3]
            variable = self.expand(variable).strip()
            return join(
                " ", [self._expand_as("", body, {variable: item}) for item in words(self.expand(items))]
            )
        if name == "call":
            macro, *values = map(self.expand, split_arguments(text))
            numbered = {str(n): value for n, value in enumerate([macro, *values, *[""] * (9 - len(values))])}
            self.used[macro.strip()] = None
            return self._expand_as("", self.variables.get(macro.strip(), ""), numbered)
        if name in ("info", "warning", "error"):
            self.flow.has_failed |= name == "error"
            return ""
        count = 3 if name == "subst" else _FOR_EACH_WORD[name][0] + 1 if name in _FOR_EACH_WORD else 1
        count = _OF_KNOWN_TEXT[name][0] if name in _OF_KNOWN_TEXT else count
        arguments = list(map(self.expand, split_arguments(text, count)))
        try:
            return self._apply(name, arguments)
        except (TypeError, ValueError):
            return self._unknown(*arguments)

    def _apply(self, name: str, arguments: list[str]) -> str:
        *before, text = arguments
        if not is_known("".join(before)) and name not in ("addprefix", "addsuffix", "patsubst"):
            return self._unknown(*arguments) if name != "filter-out" else self.doubts.derived(*arguments)
        if name in _FOR_EACH_WORD:
            return self._each_word(lambda word: _FOR_EACH_WORD[name][1](*before, word), text)
        if name == "subst":
            changed = replace(text, *before)
            return self.doubts.transform(changed, lambda option: self._apply(name, [*before, option]))
        if name == "shell":
            return self.shell(text)
        if name == "eval":
            self._evaluate(text)
            return ""
        if name in ("abspath", "realpath"):
            return " ".join(absolute(self.folder, word) if is_known(word) else word for word in text.split())
        if name == "wildcard":
            return " ".join(path for word in text.split() for path in self._wildcard(word))
        if not is_known(text):
            return text if name == "sort" else self.doubts.derived(*arguments)
        if name in _OF_KNOWN_TEXT:
            return join(" ", _OF_KNOWN_TEXT[name][1](*arguments))
        if name == "value":
            return self.variables.get(text.strip(), "")
        if name == "origin":
            if text.strip() in ("CC", "CXX") and not start_of(self.variables[text.strip()]):
                return "default"
            return "file" if text.strip() in self.variables else "undefined"
        return self.doubts.anything(f"cuda-ls does not follow `$({name} …)`")

    def _wildcard(self, pattern: str) -> list[str]:
        path = absolute(self.folder, pattern)
        if not is_known(pattern) or not is_within(path, self.view.root):
            if compiler_of(pattern):
                return [pattern]
            reason = self.doubts.why(pattern) or f"`{pattern}` may or may not be on the machine that builds"
            return [self.doubts.one_of(reason, pattern, "")]
        start = "./" if pattern.startswith("./") else ""
        found = self.view.glob(path.replace("**", "*"))
        return found if os.path.isabs(pattern) else [start + relative(path, self.folder) for path in found]

    def _choose(self, name: str, arguments: list[str]) -> str:
        test, *rest = arguments
        value = self.expand(strip(test))
        if not rest and name != "if":
            return value
        truth = self.doubts.decide(lambda text: bool(text.strip()), value)

        def outcome(is_true: bool) -> str:
            if name == "if":
                return self.expand([*rest, "", ""][0 if is_true else 1])
            return self._choose(name, rest) if is_true == (name == "and") else value if is_true else ""

        if truth is not None:
            return outcome(truth)
        had_failed = self.flow.has_failed
        outcomes = outcome(True), outcome(False)
        self.flow.has_failed = had_failed
        return self.doubts.merge(self.doubts.fork(self.doubts.why(value) or ""), *outcomes)
