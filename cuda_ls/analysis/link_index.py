"""Which other files of the project define a name, and which refer to one."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, takewhile

from cuda_ls.analysis.program import Program
from cuda_ls.sema.entities import Function
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.text.paths import shared_folder

_MAX_FILES = 4


def definers(program: Program, name: str) -> list[str]:
    """The files that may define it. Only their declarations can tell overloads and classes apart."""
    word = IDENTIFIER.findall(name)[0]  # Of `~Array` or `operator+` too.
    paths = [path for path in program.sources.defining(word, program.path) if path not in program.files]
    return _nearest(program, iter(paths))


def referrers(program: Program, name: str) -> Iterator[Program]:
    """The files whose code can mean one of this file's functions by its name. Its includers are left out."""
    sources, scopes = program.sources, sorted(program.result(_scopes).get(name, {""}))
    paths = (
        path
        for path in sources.using(name, program.path)
        if path not in program.files
        and any(sources.can_refer(path, name, scope, program.path) for scope in scopes)
    )
    for path in _nearest(program, paths):
        if (other := sources.program(path)) and program.path not in other.files:
            yield other


def _nearest(program: Program, paths: Iterator[str]) -> list[str]:
    """A repository of many programs has the same name in each: only the nearest are this one's."""
    first = next(paths, None)
    if first is None:
        return []
    folder = shared_folder(program.path, first)
    as_near = takewhile(lambda path: shared_folder(program.path, path) == folder, paths)
    return [first, *islice(as_near, _MAX_FILES - 1)]


def scope_of(function: Function) -> str:
    """The name of its class, or else of its innermost namespace. Empty for a global function."""
    written = function.node.name.scope
    if written and written.name:
        return written.name
    if function.owner:
        return function.owner.name.partition("<")[0].rpartition("::")[2]
    return function.item.namespace[-1] if function.item.namespace else ""


def _scopes(program: Program) -> dict[str, set[str]]:
    scopes = defaultdict(set)
    for instance in program.host.roots():
        scopes[instance.function.name].add(scope_of(instance.function))
    return scopes
