"""Python's builtins and standard library, as far as sources and sizes pass through them."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from cuda_ls.embedded import templates
from cuda_ls.embedded.calls import Call
from cuda_ls.embedded.mapped import MAX_TEXT, Text, generated, hole, separated
from cuda_ls.embedded.numbers import rounded, term_of
from cuda_ls.embedded.values import Address, Array, Scalar, Term, Value, constant, elements, string_of

_CUDA_SUFFIXES = (".cu", ".cuh")


class Path(NamedTuple):
    """Also an open file. It is relative to the host's folder, where scripts are run as a rule."""

    name: str


class Template(NamedTuple):
    text: Text
    fill: Callable[[Text, templates.Names], Text]


def path_of(*parts: Value) -> Path | None:
    names = [part.name if isinstance(part, Path) else string_of(part) for part in parts]
    known = [name for name in names if name is not None]
    return Path(os.path.join(*known)) if known and len(known) == len(names) else None


def parent(path: Path | None) -> Path | None:
    return path and Path(os.path.normpath(os.path.join(path.name, os.pardir)))


def _integer(call: Call) -> Value:
    value = call.value(0)
    if isinstance(value, Array | Address):  # PyCUDA's allocations turn into their addresses.
        return Term(int)
    return rounded(term_of(value), is_up=False)


def _real(call: Call) -> Value:
    term = term_of(call.value(0))
    return Term(float, None if term.value is None else float(term.value), ("+", term, constant(0)))


def _numpy_rounded(call: Call, is_up: bool) -> Value:
    """It is NumPy's float, or an array."""
    term = rounded(term_of(call.value(0)), is_up)
    return Term(None, term.value, term.operation)


def _length(call: Call) -> Value:
    value = call.value(0)
    if isinstance(value, Array):
        value.uses -= 1
        return value.shape[0] if value.shape and value.shape[0].type else Term(int)
    return term_of(value).part(len, int) if (listed := elements(value)) is None else constant(len(listed))


def _extreme(call: Call, choose: Callable[[list[float]], float]) -> Value:
    terms = [value if isinstance(value, Term) else Term() for value in call.values]
    values = [term.value for term in terms if term.value is not None]
    if len(terms) < 2 or call.keywords or not call.is_complete or len(values) < len(terms):
        return None
    return terms[values.index(choose(values))]


def _string(call: Call) -> Value:
    value = call.value(0)
    if isinstance(value, Text | Path):
        return value
    return templates.filled(value, "", call.place) if isinstance(value, Term | Scalar) else None


def _on_text(work: Callable[[Text], Value]) -> Callable[[Call], Value]:
    return lambda call: work(text) if (text := call.text(0)) and not text.is_included else None


def _first_path(call: Call) -> Value:
    return path_of(call.value(0))


FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "int": _integer,
    "float": _real,
    "len": _length,
    "str": _string,
    "min": lambda call: _extreme(call, min),
    "max": lambda call: _extreme(call, max),
    "dict": lambda call: call.names if call.is_complete and not call.arguments else None,
    "math.ceil": lambda call: rounded(term_of(call.value(0)), is_up=True),
    "math.floor": lambda call: rounded(term_of(call.value(0)), is_up=False),
    "numpy.ceil": lambda call: _numpy_rounded(call, is_up=True),
    "numpy.floor": lambda call: _numpy_rounded(call, is_up=False),
    "textwrap.dedent": _on_text(templates.dedented),
    "inspect.cleandoc": _on_text(templates.dedented),
    "string.Template": _on_text(lambda text: Template(text, templates.dollars)),
    "mako.template.Template": _on_text(lambda text: Template(text, templates.dollars)),
    "jinja2.Template": _on_text(lambda text: Template(text, templates.jinja)),
    "os.path.dirname": lambda call: parent(path_of(call.value(0))),
    **dict.fromkeys(("tuple", "list"), lambda call: elements(call.value(0))),
    **dict.fromkeys(("str.encode", "bytes"), lambda call: call.text(0)),
    **dict.fromkeys(("os.path.join", "pathlib.Path"), lambda call: path_of(*call.values)),
    **dict.fromkeys(("open", "os.path.abspath", "os.path.realpath"), _first_path),
}


def path_method(path: Path, name: str, call: Call) -> Value:
    if name in ("read", "read_text", "read_bytes") and path.name.endswith(_CUDA_SUFFIXES):
        header = os.path.normpath(path.name).replace(os.sep, "/")
        return replace(generated(f'\n#include "{header}"\n'), is_included=True)
    if name == "with_name":
        return path_of(parent(path), call.value(0))
    if name == "joinpath":
        return path_of(path, *call.values)
    return path if name in ("open", "resolve", "absolute") else None


def template_method(template: Template, name: str, call: Call) -> Value:
    if name not in ("substitute", "safe_substitute", "render"):
        return None
    return template.fill(template.text, names_of(call.value(0)) | call.names)


def names_of(value: Value) -> dict[str, Value]:
    return value if isinstance(value, dict) else {}


def text_method(text: Text, name: str, call: Call) -> Value:
    if name in ("encode", "decode"):
        return text
    if text.is_included:
        return None
    if name in ("format", "format_map"):
        return templates.braces(text, call.values, names_of(call.value(0)) | call.names)
    if name == "replace" and len(call.arguments) == 2 and (old := string_of(call.value(0))):
        return templates.replaced(text, old, call.value(1))
    if name in ("strip", "lstrip", "rstrip") and not call.arguments:
        start = 0 if name == "rstrip" else len(text.text) - len(text.text.lstrip())
        return text.cut(start, None if name == "lstrip" else len(text.text.rstrip()))
    if name == "join" and (listed := elements(call.value(0))) is not None:
        parts = [each.value if isinstance(each.value, Text) else hole("", each.place) for each in listed]
        if sum(len(text.text) + len(part.text) for part in parts) <= MAX_TEXT:
            return separated(parts, text.text)
    return None
