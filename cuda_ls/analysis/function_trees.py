"""A function's tree with each node's parent, for questions about how a value is used."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import CallSite, Summary
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site


class FunctionTree:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.parents: dict[tree.Node, tree.Node] = {}
        self.variables: dict[str, list[tree.VariableDecl]] = defaultdict(list)
        """Without the parameters."""
        self.uses: dict[str, list[tree.Node]] = defaultdict(list)
        """By `storage_name`, in the order of the text."""
        self.jumps: list[tree.Jump] = []
        self._nodes: dict[tuple[int, int], tree.Call] = {}
        self._calls = {(call.site.start, call.site.end): call for call in summary.calls}
        body = summary.function.node.body
        pending = [body().block] if body else []
        while pending:
            node = pending.pop()
            self._note(node)
            for child in reversed(tree.children(node)):
                self.parents[child] = node
                pending.append(child)

    def _note(self, node: tree.Node) -> None:
        if isinstance(node, tree.VariableDecl):
            self.variables[node.name].append(node)
        elif isinstance(node, tree.Call):
            self._nodes[node.start, node.end] = node
        elif isinstance(node, tree.Jump):
            self.jumps.append(node)
        elif not isinstance(node, tree.Cast) and (name := storage_name(node)):
            self.uses[name].append(node)

    def node_at(self, site: Site) -> tree.Call | None:
        return self._nodes.get((site.start, site.end)) if site.item is self.summary.function.item else None

    def call_of(self, node: tree.Call) -> CallSite | None:
        """None for what the walk does not record, such as `printf` or a launch."""
        return self._calls.get((node.start, node.end))

    def ancestors(self, node: tree.Node) -> Iterator[tree.Node]:
        while node in self.parents:
            node = self.parents[node]
            yield node


def function_trees(program: Program) -> Callable[[Summary], FunctionTree]:
    return cache(FunctionTree)


def storage_name(node: tree.Node) -> str | None:
    """`p` for `p` and `a.p`, and `p[]` for `*p` and `p[i]`. Equal names may be the same storage."""
    match node:
        case tree.Name():
            return node.name
        case tree.Member():
            return node.name.name
        case tree.Cast():
            return storage_name(node.operand)
        case tree.Index(base=base) | tree.Unary(operator="*", operand=base):
            return (name := storage_name(base)) and f"{name}[]"
    return None
