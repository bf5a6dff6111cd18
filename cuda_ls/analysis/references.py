"""What the names in a function mean. The binder runs only for the functions that a pass asks about."""

from cuda_ls.analysis.cursor import Cursor, cursor_around
from cuda_ls.analysis.program import Program
from cuda_ls.flow.events import Action, ActionKind, Event
from cuda_ls.sema.binder import Reference, bind_function
from cuda_ls.sema.entities import Function, Instance, Variable
from cuda_ls.sema.resolver import Resolver
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Item, Site

_SCOPES = (tree.FunctionDecl, tree.Lambda, tree.Record, tree.If, tree.Loop, tree.Switch)


class _Index:
    def __init__(self, program: Program) -> None:
        self.functions: dict[Item, list[Instance]] = {}
        self.references: dict[Instance, list[Reference]] = {}
        for summary in (*program.host_code, *program.device_code):
            if instance := summary.instance:
                self.functions.setdefault(instance.function.item, []).append(instance)


def references_around(program: Program, site: Site) -> list[Reference]:
    """Each name in the function that holds a site. Of a template, they are those of its first instance."""
    index = program.result(_Index)
    for instance in index.functions.get(site.item, ()):
        if instance.function.node.start <= site.start < instance.function.node.end:
            if instance not in index.references:
                bindings = bind_function(Resolver(site.item, instance.scope), instance)
                index.references[instance] = bindings.references
            return index.references[instance]
    return []


def _reference_at(program: Program, name: Site) -> Reference | None:
    references = references_around(program, name)
    return next((found for found in references if (found.node.start, found.node.end) == name[1:]), None)


def is_declared(program: Program, name: Site) -> bool:
    """The project declares this name. It is then no library's, and no macro that we cannot see."""
    reference = _reference_at(program, name)
    return reference is not None and reference.entity is not None


def calls_library(program: Program, event: Event, *words: str) -> bool:
    """It calls a function with one of these words in its name, and that is not the project's own."""
    return (
        isinstance(event, Action)
        and any(word in event.name for word in words)
        and not (event.kind is ActionKind.UNSEEN and is_declared(program, event.site))
    )


def local_variable(program: Program, name: Cursor | None) -> Variable | None:
    """The local variable or the parameter that an expression names."""
    reference = _reference_at(program, name.site) if name and name.identifier else None
    entity = reference.entity if reference else None
    return entity if isinstance(entity, Variable) and entity.is_local else None


def is_main(function: Function) -> bool:
    """A method or a namespace's function may have the same name."""
    return function.name == "main" and function.owner is None and function.scope.parent is None


def is_in_scope(earlier: Site, here: Site) -> bool:
    """What is declared or named at an earlier site can be named here, because its scope is still open."""
    cursor = cursor_around(earlier) if earlier.item is here.item and earlier.start < here.start else None
    scope = next((outer for outer in cursor.ancestors() if _is_scope(outer.node)), None) if cursor else None
    return cursor is not None and (scope is None or here.start < scope.node.end)


def _is_scope(node: tree.Node) -> bool:
    return isinstance(node, _SCOPES) or (isinstance(node, tree.Block) and node.is_scope)


def mentions_in(site: Site, name: str) -> int:
    """How often a site's own text has an identifier, which may be a macro's."""
    return IDENTIFIER.findall(site.text).count(name)
