"""Variables with their storage, and what the walks of one unit share."""

from dataclasses import field

from cuda_ls.flow.observer import Observer
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.symbolic import Buffer, Place, Symbol
from cuda_ls.flow.values import Value
from cuda_ls.sema.entities import Instance, Variable
from cuda_ls.syntax import tree
from cuda_ls.text.structs import struct


@struct
class StoredVariable(Variable):
    place: Place = field(kw_only=True)
    constant: Value | None = None
    """Unlike `value`, it knows which `sizeof`s went into it."""
    buffer: Buffer | None = None
    owns_storage: bool = True
    """False for a reference."""


@struct
class Trace:
    """What a walk met, for an editor to show. Code that cannot run is not in it."""

    values: dict[tree.Node, Value] = field(default_factory=dict)
    """What each expression gave when it was first walked."""
    variables: dict[tree.VariableDecl, StoredVariable] = field(default_factory=dict)


@struct
class WalkCache:
    observers: tuple[Observer, ...]
    summaries: dict[Instance, Summary] = field(default_factory=dict)
    being_walked: set[Instance] = field(default_factory=set)
    globals: dict[Variable, StoredVariable] = field(default_factory=dict)
    unseen_constants: dict[str, Symbol] = field(default_factory=dict)
    """A constant from a header that we cannot see is the same number wherever it is used."""
