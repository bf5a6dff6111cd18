"""The translation units that lowering reads: a file's own items, with the prelude behind them."""

from cuda_ls.lower.prelude import Library
from cuda_ls.sema.entities import Declared, Overloads
from cuda_ls.sema.library_names import THREAD_VARIABLES
from cuda_ls.sema.scopes import AMBIGUOUS, LibraryScope, Scope
from cuda_ls.sema.translation_unit import TranslationUnit
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item


def with_prelude(items: list[Item], library: Library) -> TranslationUnit:
    scope = LibraryScope()
    scope.used = (library,)
    unit = TranslationUnit(items, scope)
    for name, entity in scope.names.items():
        # The project adds to a library's namespace.
        if isinstance(entity, Scope) and isinstance(original := library.names.get(name), Scope):
            entity.used += (original,)
    _drop_stand_ins(scope, library)
    _settle_typedefs(unit)
    return unit


def _drop_stand_ins(scope: Scope, library: Library) -> None:
    """A project may declare `threadIdx` or `__syncthreads` for an editor or the CPU. nvcc has its own."""
    for name in THREAD_VARIABLES:
        scope.names.pop(name, None)
    for name, entity in list(scope.names.items()):
        is_doubtful = isinstance(entity, Overloads) and all(each.item.uncertain for each in entity.functions)
        is_host_only = isinstance(entity, Overloads) and not any(
            each.runs_on_device for each in entity.functions
        )
        if is_doubtful and is_host_only and isinstance(library.names.get(name), Overloads):
            del scope.names[name]


def _settle_typedefs(unit: TranslationUnit) -> None:
    """Where branches that may each be compiled choose a type such as `real`, the last one is taken.

    That is a build which the program allows. Only one `#if` is settled, since two may depend on each other.
    """
    settled = None
    for item in reversed([item for item in unit.items if item.uncertain]):
        scope = unit.scope.namespace(item.namespace)
        for node in item.parsed.declarations:
            if isinstance(node, tree.Alias) and scope.names.get(node.name) is AMBIGUOUS:
                around = [(start, end) for start, end in item.file.maybe if start <= item.start < end]
                branch = item.file, max(around, default=None)
                settled = settled or branch
                if branch == settled:
                    scope.names[node.name] = Declared(node, item, scope)
