"""Imports lsprotocol so that each of its classes gets its methods when it is first used.

attrs compiles methods for some 550 classes at import, which would be over half of the time to the first
diagnostics. A session uses a fraction of them.
"""

import sys
from threading import RLock
from typing import Any, cast, get_type_hints

import attrs

_define = attrs.define
_finishing = RLock()


class _Fields:
    """Stands where attrs keeps a class's fields, which is where cattrs looks first."""

    def __get__(self, _: object, owner: type) -> object:
        _finish(owner)
        return attrs.fields(owner)


def _initialise(self: Any, *args: object, **kwargs: object) -> None:
    _finish(type(self))
    self.__init__(*args, **kwargs)


def _define_later(cls: Any = None, **options: Any) -> Any:
    if options or cls is None or cls.__module__ != "lsprotocol.types" or cls.__bases__ != (object,):
        return _define(cls, **options)
    cls.__attrs_attrs__, cls.__init__ = _Fields(), _initialise
    return cls


def _finish(cls: Any) -> None:
    with _finishing:
        if isinstance(vars(cls).get("__attrs_attrs__"), _Fields):
            cls.__annotations__ = get_type_hints(cls, sys.modules[cls.__module__].ALL_TYPES_MAP, {})
            _define(cls, slots=False, init=True)  # Without slots, attrs changes the class in place.


def import_lsprotocol() -> None:
    attrs.define = cast(Any, _define_later)
    try:
        from lsprotocol import _hooks, types
    finally:
        attrs.define = _define
    # Or it would resolve every class's annotations at once, and so finish them all.
    _hooks._resolved_forward_references = isinstance(vars(types.Range).get("__attrs_attrs__"), _Fields)
