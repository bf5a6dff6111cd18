"""The kind of dataclass that the tree and the model are made of."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def struct(cls: _Class) -> _Class:
    """With slots, and compared by identity. It has no `repr`, which would print the whole model."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Making one up is a third of a dataclass's cost at import.
    return dataclass(slots=True, eq=False, repr=False)(cls)  # type: ignore[return-value]
