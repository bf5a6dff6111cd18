"""Each name of one top-level declaration, with what it stands for and its value there."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cuda_ls.flow.events import Enclosure
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.values import Value
from cuda_ls.ide.index.declarations import Declaration
from cuda_ls.sema.scopes import Entity, Scope
from cuda_ls.sema.types import UNKNOWN, Type
from cuda_ls.syntax.items import Parsed, Site
from cuda_ls.text.structs import struct

CURSOR = "__cuda_ls_cursor"
"""A made-up function: where a call of it is met, the scope and its arguments' values are kept."""


@struct
class Mention:
    name: str
    site: Site
    declarations: tuple[Declaration, ...] = ()
    """Empty if the project does not declare it. Several if we cannot choose among overloads."""
    entity: Entity | None = None
    value: Value | None = None
    owner: Type | None = None
    """For a name after `.` or `->`."""
    is_dependent: bool = False
    """That type is a template's parameter, or an instance that we cannot choose."""
    declares: bool = False
    writes: bool = False
    is_call: bool = False
    """A function is called here, or a kernel is named, which it may be to launch it through a pointer."""
    is_guess: bool = False
    """It stands in text that has no tree, and was looked up as a plain name."""


class Seen(NamedTuple):
    """An expression, as if it stood at the cursor."""

    type: Type
    entity: Entity | None = None
    """If it is a name."""
    value: Value | None = None
    pointee: Type = UNKNOWN
    """The type whose members `->` would lead to."""


OUTSIDE_FUNCTIONS = Enclosure(None, UNKNOWN, False, True)


@dataclass(slots=True)
class Sight:
    """What can be seen from one place in a function."""

    scope: Scope
    context: Enclosure = OUTSIDE_FUNCTIONS
    operands: list[Seen] = field(default_factory=list)


@struct
class Observation:
    parsed: Parsed
    mentions: list[Mention] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)
    sight: Sight | None = None
    colours: list[tuple[Site, str, tuple[str, ...]]] | None = None
    """Filled in when semantic tokens are first asked for."""

    @property
    def callees(self) -> list[Summary]:
        return [call.callee for summary in self.summaries for call in summary.calls if call.callee]
