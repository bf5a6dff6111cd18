"""The link index: which files define a name, and which use it. Nothing is parsed to tell."""

from collections.abc import Callable, Iterator

from cuda_ls.syntax.chunks import split
from cuda_ls.syntax.expansion import words_of
from cuda_ls.syntax.scan import Scan
from cuda_ls.text.source import Source
from cuda_ls.workspace.index import Index
from cuda_ls.workspace.inputs import Recorder


class Definitions:
    """Its answers are nearest to the asking file first."""

    def __init__(
        self, recorder: Recorder, scan: Callable[[Source], Scan], index: Callable[[str], Index]
    ) -> None:
        self._recorder = recorder
        self._scan = scan
        self._index = index

    def defining(self, name: str, path: str) -> list[str]:
        return [other for other in self._index(path).mentioning(name, path) if name in self._defined(other)]

    def using(self, name: str, path: str) -> list[str]:
        return [
            other
            for other in self._index(path).mentioning(name, path)
            if any(name in body for _, body in self._declarations(other))
        ]

    def _defined(self, path: str) -> list[str]:
        def read() -> list[str]:
            heads = (head for head, body in self._declarations(path) if body or _is_variable(head))
            return sorted({word for head in heads for word in words_of(head)})

        return self._recorder.fact(("defined", path), read)

    def _declarations(self, path: str) -> Iterator[tuple[str, str]]:
        """Each one's head, and its body if it has one."""
        source = self._index(path).read(path)
        code = self._scan(source).code if source else ""
        for start, end, _ in split(code, code.count("{") == code.count("}")).chunks:
            head, _, body = code[start:end].partition("{")
            yield head, body


def _is_variable(head: str) -> bool:
    """It defines one, and is no prototype."""
    declarator, equals, _ = head.partition("=")
    return "(" not in declarator and (bool(equals) or "extern" not in words_of(head))
