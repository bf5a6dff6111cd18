"""One compilation of a translation unit: for the host, or for the archs that see the same text."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from cuda_ls.flow.observer import Observer
from cuda_ls.flow.stored import WalkCache
from cuda_ls.flow.summary import Summary
from cuda_ls.flow.walk.functions import summarize
from cuda_ls.sema.entities import Function, Instance
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.templates import instantiate
from cuda_ls.sema.translation_unit import TranslationUnit
from cuda_ls.sema.types import Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.macros import MacroTable
from cuda_ls.syntax.preprocess import PACKED
from cuda_ls.syntax.reader import Reader


class Unit(TranslationUnit):
    def __init__(
        self,
        path: str,
        items: list[Item],
        macros: MacroTable,
        reader: Reader,
        observers: tuple[Observer, ...],
    ) -> None:
        super().__init__(items)
        self.path = path
        self.macros = macros
        self.reader = reader
        self.cache = WalkCache(observers)

    def is_own(self, item: Item) -> bool:
        return item.file.source.path == self.path

    def reach(self, starts: Iterable[Instance], reached: dict[Instance, Summary]) -> None:
        """Add the summaries of these, and of all that they call or take the address of.

        Launches are not followed.
        """
        pending = list(starts)[::-1]
        while pending:
            instance = pending.pop()
            if instance not in reached and (summary := summarize(instance, self.cache)):
                reached[instance] = summary
                if summary.callees:
                    pending += [each.instance for each in reversed(summary.callees) if each.instance]
                if summary.referenced:
                    pending += [each for each in summary.referenced if not each.function.is_kernel]

    @cached_property
    def _roots(self) -> list[Instance]:
        """The file's own definitions. Templates come last, and only matter if nothing instantiates them."""
        return self.definitions_in(self.is_own)

    def roots(self) -> list[Instance]:
        return self._roots

    def probe(self, text: str, near: Site) -> Summary | None:
        """Walk a made-up function as if it stood at a site."""
        item = self.reader.fragment(text, near.item)
        node = next(iter(item.parsed.declarations), None)
        if item.parsed.has_error or not isinstance(node, tree.FunctionDecl):
            return None
        return summarize(
            instantiate(Function(node, item, self.scope.namespace(item.namespace)), ()), self.cache
        )

    def type_named(self, text: str, near: Site) -> Type | None:
        """What a name means outside any function, before a site."""
        item = self.reader.fragment(f"using probed = {text};", near.item)
        node = next(iter(item.parsed.declarations), None)
        if not isinstance(node, tree.Alias):
            return None
        return self.resolver(item).type_of(node.type)

    def first_constant(self, arguments: str, instance: Instance) -> int | None:
        """Of an attribute's arguments, with their parentheses, in a function's head."""
        item = self.reader.fragment(f"auto probed = attribute{arguments};", instance.function.item)
        node = next(iter(item.parsed.declarations), None)
        call = node.initial if isinstance(node, tree.VariableDecl) else None
        if not isinstance(call, tree.Call) or not call.arguments:
            return None
        return Resolver(item, instance.scope).integer(call.arguments[0])

    def release(self) -> None:
        """Breaks most of its cycles, after which it must not be used."""
        for summary in self.cache.summaries.values():
            summary.release()
        for function in self.functions:
            function.instances.clear()
        for scope in {self.scope, *(function.scope for function in self.functions)}:
            scope.names.clear()

    def update(self, items: list[Item], macros: MacroTable) -> bool:
        """Take over an edit within functions' bodies, and keep every summary that it cannot affect.

        False for any other edit: the unit must then be built anew.
        """
        if len(items) != len(self.items) or macros.platform is not self.macros.platform:
            return False
        pairs = list(zip(self.items, items, strict=True))
        if any(
            (old.namespace, old.uncertain, old.file.source.path)
            != (new.namespace, new.uncertain, new.file.source.path)
            for old, new in pairs
        ):
            return False
        changed = [(old, new) for old, new in pairs if old.parsed is not new.parsed]
        if _packing(macros) != _packing(self.macros) or not self._replace_bodies(changed):
            return False
        for old, new in pairs:
            old.parsed, old.file, old.start, old.end, old.macros = (
                new.parsed,
                new.file,
                new.start,
                new.end,
                macros,
            )
        self.macros = macros
        return True

    def _replace_bodies(self, changed: list[tuple[Item, Item]]) -> bool:
        functions = {each.item: each for each in self.functions} if changed else {}
        edits = [(functions.get(old), _body_edit(functions.get(old), old, new)) for old, new in changed]
        if not all(node for _, node in edits):
            return False
        stale: list[Instance] = []
        for function, node in edits:
            assert function and node
            function.node = node
            stale += function.instances.values()
        users: dict[Instance | None, list[Instance]] = defaultdict(list)
        for instance, summary in self.cache.summaries.items() if stale else ():
            for used in (*[callee.instance for callee in summary.callees], *summary.referenced):
                users[used].append(instance)
        for instance in stale:
            self.cache.summaries.pop(instance, None)
            stale += users.pop(instance, ())
        return True


def _body_edit(function: Function | None, old: Item, new: Item) -> tree.FunctionDecl | None:
    """The new definition, if only the body differs and nothing that is cached can rest on that."""
    node = next(iter(new.parsed.declarations), None)
    if function is None or not isinstance(node, tree.FunctionDecl) or not (node.body and function.node.body):
        return None
    heads = {
        item.parsed.expansion.text[: each.body_start] for item, each in ((old, function.node), (new, node))
    }
    # Constants and types may have been computed by calling it.
    feeds_constants = "constexpr" in function.attributes or (
        isinstance(node.returns, tree.Builtin) and node.returns.name == "auto"
    )
    is_alone = len(old.parsed.declarations) == len(new.parsed.declarations) == 1
    return node if len(heads) == 1 and is_alone and not feeds_constants else None


def _packing(macros: MacroTable) -> object:
    """The one directive that changes a meaning without changing any item's text."""
    return [(each.clock, each.macro) for each in macros.history.get(PACKED, ())]
