"""A call of a library's function, and what the models of the libraries may ask about its surroundings."""

from typing import NamedTuple, Protocol

from cuda_ls.embedded.mapped import Place, Text
from cuda_ls.embedded.values import Given, Module, Term, Value


class Surroundings(Protocol):
    host: str
    region: object
    """The same for code that runs as often."""

    def alias_of(self, library: str) -> str | None:
        """The name under which it is imported."""

    def compiled(self, module: Module) -> Module:
        """Notes it. Returns an equal one that was noted before, if there is one."""


class Call(NamedTuple):
    around: Surroundings
    place: Place
    function: Place
    arguments: tuple[Given, ...]
    keywords: dict[str, Given]
    is_complete: bool
    """No `*` or `**` hides some of the arguments."""

    def given(self, position: int | None, keyword: str = "") -> Given | None:
        """None if it is surely left out."""
        if position is not None and position < len(self.arguments):
            return self.arguments[position]
        return self.keywords.get(keyword) or (None if self.is_complete else Given(Term(), self.place))

    def value(self, position: int | None, keyword: str = "") -> Value:
        given = self.given(position, keyword)
        return given.value if given else None

    def text(self, position: int | None, keyword: str = "") -> Text | None:
        value = self.value(position, keyword)
        return value if isinstance(value, Text) else None

    @property
    def values(self) -> list[Value]:
        return [given.value for given in self.arguments]

    @property
    def names(self) -> dict[str, Value]:
        return {name: given.value for name, given in self.keywords.items()}
