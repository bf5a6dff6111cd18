"""Whether a file that holds a function's name can mean that function. No function is walked to tell."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from cuda_ls.syntax.scan import Scan
from cuda_ls.text.source import Source
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.inputs import Recorder
from cuda_ls.workspace.listing import is_header

_FUNCTION_KINDS = ("function", "method", "kernel")
_LOOK_BACK = 80
_QUALIFIER = re.compile(r"(?:(?P<member>\.|->)|(?P<scope>\w+|>)::)\s*(?:template\s+)?\Z")
_EXTERN = re.compile(r"\bextern\b[^;{}()]*\Z")


class Referring:
    """In doubt a file can refer to the function: a caller that is overlooked may be the one that checks."""

    def __init__(
        self, recorder: Recorder, scan: Callable[[Source], Scan], index: Callable[[str], Index]
    ) -> None:
        self._recorder = recorder
        self._scan = scan
        self._index = index

    def can_refer(self, other: str, name: str, scope: str, path: str) -> bool:
        """To the function that `path` declares. `scope` is the name of its class or namespace, if any."""
        index = self._index(path)
        uses = [before for before in self._uses(other, name) if _may_name(before, scope)]
        if not uses:
            return False
        if any(_EXTERN.search(before) for before in uses):  # Perhaps in a block, where outlines do not look.
            return True
        mentioning = set(index.mentioning(name, ""))
        ours, theirs = (index.with_included(start) & mentioning for start in (path, other))
        if path in theirs:
            return True
        if is_header(other) and ours.isdisjoint(theirs) and set(index.includers(other)) <= {other}:
            return False  # Nothing compiles it, alone or after a declaration of ours.
        has_namesake = False
        for file in sorted(theirs, key=lambda file: (file not in ours, file == other, file)):
            scopes = self._declarations(file).get(name, [])
            # A class that both see may be the base of ours.
            if scope in scopes or (scope and scopes and file in ours):
                return True
            has_namesake |= bool(scopes)
        # If it has no function of that name, ours may be declared by a macro, or in a header that we miss.
        return not has_namesake

    def _uses(self, path: str, name: str) -> Iterator[str]:
        """What stands before the name, wherever that is in the file's code or macros."""
        if source := self._index(path).read(path):
            scanned = self._scan(source)
            word = re.compile(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})")
            macros = (directive.argument for directive in scanned.directives if directive.kind == "define")
            for text in (scanned.code, *macros):
                for use in word.finditer(text):
                    yield text[max(use.start() - _LOOK_BACK, 0) : use.start()]

    def _declarations(self, path: str) -> dict[str, list[str]]:
        """For each name, the scopes in which the file declares a function of that name."""

        def read() -> dict[str, list[str]]:
            from cuda_ls.workspace.symbols import outline_alone

            source, scopes = self._index(path).read(path), defaultdict(set)
            for symbol in outline_alone(source).symbols if source else ():
                if symbol.kind in _FUNCTION_KINDS:
                    scopes[symbol.name].add(symbol.container[-1] if symbol.container else "")
            return {name: sorted(found) for name, found in scopes.items()}

        return self._recorder.fact(("declarations", path), read)


def _may_name(before: str, scope: str) -> bool:
    """`std::sort` is not ours, and neither is `list.sort` if ours is a global function."""
    qualifier = _QUALIFIER.search(before)
    return qualifier is None or (bool(scope) and qualifier["scope"] != "std")
