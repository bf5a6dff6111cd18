"""How much of real projects is lowered to the IR with nothing opaque that matters, and what stops the rest.

    python benchmarks/lowering.py [--host] [--places] PROJECT...

An opaque node matters if it has effects or outputs, or if its value can reach an address or a branch. Callees
count. A kernel is judged in the translation unit where it fares best, since a file that is only meant to be
included lacks declarations by itself. A template counts only if that unit gives its arguments, and all of its
instances there are lowered.

With --host, it is asked of each `main` that leads to a launch: there an opaque node matters if it may jump or
write any global, or if its value can reach the shape of a launch. Each is also run, to see if it gets to one.
"""

import argparse
import math
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from cuda_ls.ir import nodes as ir
from cuda_ls.lower.program import Lowering
from cuda_ls.machine.simulation import simulate_alone
from cuda_ls.workspace.workspace import Workspace

UNINSTANTIATED = "nothing gives the template's arguments"


def units_of(workspace, path):
    settings = workspace.settings(path)
    index = workspace._index(settings.root)
    compilation = workspace.compiler.compile(index.read(path), settings, index, None)
    return compilation.host, compilation.devices[-1][0]


def functions_in(function: ir.Function) -> Iterator[ir.Function]:
    for node in ir.descendants(function.body().code):
        if isinstance(node, ir.Address) and isinstance(node.target, ir.Function):
            yield node.target


def reached(roots, enters_kernels=True):
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        for callee in functions_in(pending.pop()):
            if callee not in found and (enters_kernels or not callee.is_kernel):
                found[callee] = None
                pending.append(callee)
    return list(found)


class Flows:
    """Which opaque values each register, result and local object may hold, whatever the order of the code."""

    def __init__(self, functions):
        self.held = defaultdict(set)
        self.nodes = [
            (function, node) for function in functions for node in ir.descendants(function.body().code)
        ]
        size = -1
        while size != (size := sum(map(len, self.held.values()))):
            for _, node in self.nodes:
                self._propagate(node)

    def _propagate(self, node):
        if isinstance(node, (ir.Write, ir.Declare)) and node.value:
            self.held[node.variable] |= self.sources(node.value)
        elif isinstance(node, ir.Store) and (target := _object_of(node.address)):
            self.held[target] |= self.sources(node.value)
        elif isinstance(node, ir.Copy) and (target := _object_of(node.target)):
            self.held[target] |= self.held[_object_of(node.source)]
        elif isinstance(node, ir.Call) and (callee := _callee_of(node)):
            for parameter, argument in zip(callee.body().parameters, node.arguments, strict=True):
                self.held[parameter] |= self.sources(argument)

    def sources(self, node):
        if isinstance(node, ir.Opaque):
            return {node}
        if isinstance(node, ir.Read):
            return self.held[node.variable]
        if isinstance(node, ir.Load):
            return self.held[_object_of(node.address)]
        if isinstance(node, ir.Sequence):
            return self.sources(node.value)
        if isinstance(node, ir.Call):
            callee = _callee_of(node)
            return self.held[callee.body().result] if callee else set()
        return set().union(*map(self.sources, ir.children(node)))

    def mattering(self, on_host=False):
        """On the host, a library may write through what it is given, and an unknown branch only forks."""
        found = set()
        for _, node in self.nodes:
            if isinstance(node, ir.Opaque) and (
                node.effects & ~ir.Effect.ESCAPED if on_host else node.effects or node.outputs
            ):
                found.add(node)
            for decisive in _launch_operands(node) if on_host else _decisive_operands(node):
                found |= self.sources(decisive)
        return found


def _object_of(address):
    while isinstance(address, (ir.Offset, ir.Sequence)):
        address = address.base if isinstance(address, ir.Offset) else address.value
    return address.target if isinstance(address, ir.Address) else None


def _callee_of(call):
    target = call.callee.target if isinstance(call.callee, ir.Address) else None
    return target if isinstance(target, ir.Function) else None


def _decisive_operands(node):
    if isinstance(node, (ir.Load, ir.Store, ir.Update)):
        return [node.address]
    if isinstance(node, ir.Copy):
        return [node.target, node.source]
    if isinstance(node, (ir.If, ir.Loop, ir.Select)):
        return [node.condition] if node.condition else []
    if isinstance(node, ir.Intrinsic) and node.primitive.name.startswith(("ATOMIC", "COPY", "FILL")):
        return node.arguments[:1]
    if isinstance(node, ir.Logical):
        return [node.left]
    return [node.value] if isinstance(node, ir.Switch) else []


def _launch_operands(node):
    return [node.kernel, *node.grid, *node.block, node.shared_bytes] if isinstance(node, ir.Launch) else []


def obstacles(function, on_host=False):
    """Each reason, with one of its places."""
    opaque = Flows(reached([function], enters_kernels=False)).mattering(on_host)
    return {node.reason: _place(node.site or function.site) for node in opaque}


def _place(site):
    span = site.span
    return f"{span.path}:{site.source.text.count(chr(10), 0, span.start) + 1}"


def survey_kernels(lowering, host, device, outcomes):
    """`outcomes` has, for the place of each kernel, its obstacles, or None until it has an instance."""
    roots = [each for each in host.definitions_in(lambda _: True) if not each.function.runs_on_device]
    kernels = [each for each in device.definitions_in(lambda _: True) if each.function.is_kernel]
    kernels = [each for each in kernels if each.function.node.body]
    for kernel in kernels:
        outcomes.setdefault(_place(kernel.function.site), None)
    starts = [lowering.host_function(each) for each in roots if _is_concrete(each)]
    starts += [lowering.device_function(each) for each in kernels if _is_concrete(each)]
    for function in reached(starts):
        if function.is_kernel and (place := _place(function.site)) in outcomes:
            outcomes[place] = (outcomes[place] or {}) | obstacles(function)


def _is_concrete(instance):
    return not instance.is_generic and instance.function.node.body


def survey_main(lowering, host, outcomes, launching):
    for instance in host.roots():
        if instance.function.name == "main" and instance.function.node.body:
            main = lowering.host_function(instance)
            if any(each.is_kernel for each in reached([main])):
                outcomes[_place(main.site)] = obstacles(main, on_host=True)
                if simulate_alone(main).launches:
                    launching.add(_place(main.site))


def _badness(obstacles):
    return math.inf if obstacles is None else len(obstacles)


def report(project, outcomes, what, shows_places):
    reasons, places = Counter(), {}
    for place, found in outcomes.items():
        found = {UNINSTANTIATED: place} if found is None else found
        reasons.update(found.keys())
        places |= found
    lowered = sum(found == {} for found in outcomes.values())
    print(f"{project}: {lowered} of {len(outcomes)} {what} ({lowered / max(len(outcomes), 1):.0%})")
    for reason, count in reasons.most_common(None if shows_places else 10):
        where = f"  {os.path.relpath(places[reason], project)}" if shows_places else ""
        print(f"  {count:4}  {reason}{where}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--host", action="store_true", help="survey each `main` and not the kernels")
    parser.add_argument("--places", action="store_true", help="list every reason, with a place for each")
    options = parser.parse_args()
    sys.setrecursionlimit(10_000)
    for project in options.projects:
        workspace, outcomes, launching, start = Workspace(), {}, set(), time.process_time()
        for path in sorted(project.resolve().rglob("*.cu")):
            host, device = units_of(workspace, str(path))
            found = {}
            if options.host:
                survey_main(Lowering(host, device), host, found, launching)
            else:
                survey_kernels(Lowering(host, device), host, device, found)
            for place, stops in found.items():
                outcomes[place] = min(stops, outcomes.get(place), key=_badness)
        report(project, outcomes, "programs" if options.host else "kernels", options.places)
        if options.host:
            print(f"  {len(launching)} of them get to a launch on the machine")
        print(f"  in {time.process_time() - start:.1f} s, with parsing")


if __name__ == "__main__":
    main()
