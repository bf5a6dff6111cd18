"""The functions from which runs start: the outermost callers of a file's launches, in it and beyond it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cuda_ls.analysis.link_index import referrers
from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Summary
from cuda_ls.sema.entities import Function, Instance
from cuda_ls.sema.templates import parameter_types
from cuda_ls.sema.types import TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Span

_MAX_HOPS = 2
"""From file to file. A launcher, its PyTorch op and a dispatcher make three files."""
_MAX_CALLERS = 3
"""Of one function, in one other file."""


class Caller(NamedTuple):
    program: Program
    instance: Instance
    targets: frozenset[Span]
    """The launches that it may lead to, and the names of their kernels."""
    through: frozenset[str] = frozenset()
    """The functions on the way there."""


def own_callers(program: Program) -> list[Caller]:
    """Outermost first. An inner one has its turn if the outer ones do not get to its launches."""
    hosts = {summary.instance: summary for summary in program.host_code if summary.instance}
    callees = {
        instance: list(dict.fromkeys(_instances(summary.callees, hosts)))
        for instance, summary in hosts.items()
    }
    called = {callee for own in callees.values() for callee in own}
    callers = []
    turns: Counter[object] = Counter()
    for instance in _reached([each for each in hosts if each not in called], callees):
        reached = [hosts[each] for each in _reached([instance], callees)]
        launches = [launch for summary in reached for launch in summary.launches]
        kernels = [launch.kernel for launch in launches] + [
            own for each in reached for own in each.referenced
        ]
        names = {
            each.function.site.span
            for each in kernels
            if each and each.function.is_kernel and each.function.node.body
        }
        # Most instances of a template differ in nothing that matters to a launch.
        has_turn = turns[instance.function.node] < (1 if instance in called else 2)
        if (launches or names) and not instance.is_generic and has_turn:
            turns[instance.function.node] += 1
            callers.append(
                Caller(program, instance, frozenset(launch.site.span for launch in launches) | names)
            )
    return callers


def _instances(summaries: Iterable[Summary], hosts: dict[Instance, Summary]) -> Iterator[Instance]:
    return (each.instance for each in summaries if each.instance and each.instance in hosts)


def _reached(roots: list[Instance], callees: dict[Instance, list[Instance]]) -> list[Instance]:
    reached, seen = list(roots), set(roots)
    for instance in reached:
        reached += [callee for callee in callees[instance] if callee not in seen]
        seen.update(callees[instance])
    return reached


def outer_callers(inner: Caller, hops: int = _MAX_HOPS) -> Iterator[Caller]:
    """In other files, outermost first. They are read only if they would tell the sizes of arrays."""
    function = inner.instance.function
    if not hops or not _can_be_called_elsewhere(inner.program, function) or not _takes_arrays(inner):
        return
    for other in referrers(inner.program, function.name):
        definitions = other.host.definitions_in(other.host.is_own)
        found = [inner._replace(through=inner.through | {function.name})]
        for callee in found:
            known = [each.instance for each in found]
            direct = _callers_of(callee.instance.function.name, definitions)
            found += [
                Caller(other, each, inner.targets, callee.through | {each.function.name})
                for each in direct[:_MAX_CALLERS]
                if each not in known
            ]
        for caller in reversed(found[1 : 1 + _MAX_CALLERS]):
            yield from outer_callers(caller, hops - 1)
            yield caller


def _can_be_called_elsewhere(program: Program, function: Function) -> bool:
    """What a header defines is run with each file that includes it."""
    is_own = function.owner is None and ("static" in function.attributes or "" in function.item.namespace)
    return not is_own and program.host.is_own(function.item) and not function.site.source.path.endswith("h")


def _takes_arrays(caller: Caller) -> bool:
    function = caller.instance.function
    types = parameter_types(caller.program.host.resolver(function.item), caller.instance)
    pointees = [type.inner for type in types if type.kind is TypeKind.POINTER and type.inner]
    return function.is_kernel or any(each.members is None and each.key != "char" for each in pointees)


def _callers_of(name: str, definitions: list[Instance]) -> list[Instance]:
    return [
        instance
        for instance in definitions
        if not instance.is_generic and instance.function.runs_on_host and _calls(instance.function, name)
    ]


def _calls(function: Function, name: str) -> bool:
    node = function.node
    if node.body is None or name not in Site(function.item, node.start, node.end).expanded:
        return False
    pending: list[tree.Node] = [node.body().block]
    for inner in pending:
        callee = inner.callee if isinstance(inner, tree.Call) else None
        callee = callee.name if isinstance(callee, tree.Member) else callee
        if isinstance(callee, tree.Name) and callee.name == name:
            return True
        pending += tree.children(inner)
    return False
