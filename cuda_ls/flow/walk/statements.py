"""Statements: blocks, branches, loops and jumps."""

from cuda_ls.flow.accesses import AccessMode
from cuda_ls.flow.events import ActionKind, FlowNode
from cuda_ls.flow.regions import EVERYTHING, Choice, Region, RegionKind
from cuda_ls.flow.stored import StoredVariable
from cuda_ls.flow.summary import CallSite
from cuda_ls.flow.symbolic import ZERO, Operation, Place, Symbol, SymInt, either, negate, operate, unknown
from cuda_ls.flow.values import Value
from cuda_ls.flow.walk.accesses import hand_over
from cuda_ls.flow.walk.core import Switch, Walk, walks
from cuda_ls.flow.walk.functions import add_variable, leave_function
from cuda_ls.flow.walk.invocation import destroy, initialize
from cuda_ls.flow.walk.loops import end_round, forget_changed
from cuda_ls.flow.walk.memory import elements_of, forget_pointee
from cuda_ls.flow.walk.names import declared_type
from cuda_ls.flow.walk.state import State, dead
from cuda_ls.flow.walk.tensors import note_kept
from cuda_ls.flow.walk.trees import free_names
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.type_names import is_deduced
from cuda_ls.sema.types import UNKNOWN, TypeKind
from cuda_ls.syntax import tree

# Unreachable code is skipped, but a label in it may be jumped to.
_WALKED_WHEN_DEAD = (tree.Block, tree.Label, tree.Case, tree.Alias, tree.Record, tree.Enum, tree.Using)


def run(walk: Walk, node: tree.Node) -> None:
    if not walk.state.is_dead or isinstance(node, _WALKED_WHEN_DEAD):
        walk.forward(node)
    elif isinstance(node, tree.VariableDecl):
        walk.scope.names[node.name] = StoredVariable(
            declared_type(walk, node), walk.site(node), node, place=Place(Symbol(node.name))
        )


@walks(tree.Block)
def _block(walk: Walk, node: tree.Block) -> None:
    if not node.is_scope:
        walk.statement = node
        for statement in node.statements:
            run(walk, statement)
        return
    outer, living = _enter(walk), len(walk.to_destroy)
    for statement in node.statements:
        run(walk, statement)
    while len(walk.to_destroy) > living:
        destroy(walk, walk.to_destroy.pop())
    _exit(walk, outer)


def _enter(walk: Walk) -> Scope:
    outer, walk.scope = walk.scope, Scope(walk.scope)
    return outer


def _exit(walk: Walk, outer: Scope) -> None:
    if not walk.closures:  # A lambda may still refer to them.
        for entity in walk.scope.names.values():
            if isinstance(entity, StoredVariable) and entity.owns_storage:
                walk.state.store.pop(entity.place.root, None)
    walk.scope = outer


@walks(tree.Expression)
def _expression(walk: Walk, node: tree.Expression) -> None:
    walk.statement = node
    if isinstance(node.value, tree.Name) and walk.scope.find(node.value.name) is None:
        walk.forward(tree.Call(node.start, node.end, node.value, []))  # A macro that we cannot see.
        return
    for status in walk.forward(node.value).statuses:
        if isinstance(status, CallSite) and status.statement is None:
            status.statement = walk.site(node)


@walks(tree.Maybe)
def _maybe(walk: Walk, node: tree.Maybe) -> None:
    skipped = walk.state.fork()
    walk.doubts += 1
    walk.enter(RegionKind.MAYBE)
    run(walk, node.statement)
    walk.close()
    walk.doubts -= 1
    walk.merge(skipped)


@walks(tree.If)
def _if(walk: Walk, node: tree.If) -> None:
    outer = _enter(walk)
    if node.setup:
        run(walk, node.setup)
    walk.statement = None
    condition = walk.evaluate(node.condition)
    if condition.constant is not None and (condition.fixed or node.is_constexpr):
        if branch := node.then if condition.constant else node.otherwise:
            run(walk, branch)
    else:
        walk.doubts += node.is_constexpr
        otherwise, negated = walk.state.fork(), condition.integer and negate(condition.integer)
        choice = Choice()
        _enter_arm(walk, node, choice, condition.integer)
        for observer in walk.observers:
            observer.on_branch(walk, condition)
        run(walk, node.then)
        walk.close()
        then, walk.state = walk.state, otherwise
        if node.otherwise:
            _enter_arm(walk, node, choice, negated)
            run(walk, node.otherwise)
            walk.close()
        else:
            walk.state.assume(negated)
        rounded = _rounded_up(condition.integer, then, walk.state) if not walk.on_device else {}
        walk.merge(then)
        walk.state.store |= rounded
        walk.doubts -= node.is_constexpr
    _exit(walk, outer)


def _enter_arm(walk: Walk, node: tree.If, choice: Choice, condition: SymInt | None) -> None:
    walk.state.assume(condition)
    kind = RegionKind.MAYBE if node.is_constexpr else RegionKind.BRANCH
    walk.enter(kind, walk.site(node.condition), condition, choice).statement = walk.site(node)


def _rounded_up(condition: SymInt | None, then: State, otherwise: State) -> dict[Symbol, Value]:
    """The variables of `if (n % block) ++blocks;`."""
    is_remainder = condition and any(type(atom) is Operation and atom.name == "%" for atom in condition.atoms)
    if not is_remainder or then.is_dead or otherwise.is_dead:
        return {}
    return {
        root: Value(value.type, size)
        for root, value in then.store.items()
        if (other := otherwise.store.get(root)) and (size := either(condition, value.integer, other.integer))
    }


@walks(tree.Loop)
def _loop(walk: Walk, node: tree.Loop) -> None:
    outer, frame = _enter(walk), walk.frame
    walk.statement = None
    if node.over:
        _range_variable(walk, node)
    elif node.setup:
        run(walk, node.setup)
    runs_once = isinstance(node.condition, tree.Literal) and not node.condition.value
    changes = [] if runs_once else forget_changed(walk, node.changed)
    loop = walk.enter(
        RegionKind.SWITCH if runs_once else RegionKind.LOOP,
        walk.site(node.condition) if node.condition else None,
    )
    loop.statement = walk.site(node)
    head = FlowNode()
    if not runs_once:
        walk.emit(head)
    exits: list[State] = []
    frame.breaks.append(exits)
    frame.continues.append([])
    if node.tests_first:
        loop.condition = _test(walk, node, exits)
    walk.enter(RegionKind.BODY)
    run(walk, node.body)
    walk.close()
    walk.merge(*frame.continues.pop())
    frame.breaks.pop()
    walk.statement = None
    if node.step and not walk.state.is_dead:
        walk.forward(node.step)
    if not node.tests_first and not walk.state.is_dead:
        loop.condition = _test(walk, node, exits)
    loop.counters, walk.region = end_round(walk, changes, exits), loop.parent or loop
    for step in walk.state.frontier:
        step.following.append(head)
    if not exits:
        walk.leave()
    walk.state.frontier = ()
    walk.merge(*exits)
    _exit(walk, outer)


def _test(walk: Walk, node: tree.Loop, exits: list[State]) -> SymInt | None:
    walk.statement = None
    if node.condition is None:
        exits += [walk.state.fork()] if node.over else []
        return None
    condition = walk.evaluate(node.condition)
    if not (condition.fixed and condition.constant is not None):
        exits.append(walk.state.fork())
        walk.state.assume(condition.integer)
    elif not condition.constant:
        exits.append(walk.leave())
    return condition.integer


def _range_variable(walk: Walk, node: tree.Loop) -> None:
    assert node.over and isinstance(node.setup, tree.Block)
    over = walk.operand(node.over)
    elements = elements_of(*over)
    if elements.pointer:
        hand_over(walk, over.value, AccessMode.PASSED, over.site)
        forget_pointee(walk, elements.pointer)
    element = elements.type.inner or UNKNOWN
    for variable in node.setup.statements:
        if isinstance(variable, tree.VariableDecl) and variable.initial:
            walk.forward(variable)
        elif isinstance(variable, tree.VariableDecl):
            declared = declared_type(walk, variable)
            if declared.kind is TypeKind.REFERENCE:
                walk.tie(declared, element)
            add_variable(walk, variable, element if is_deduced(declared) else declared.value_type, None)


@walks(tree.Switch)
def _switch(walk: Walk, node: tree.Switch) -> None:
    outer, frame = _enter(walk), walk.frame
    if node.setup:
        run(walk, node.setup)
    value = walk.evaluate(node.value)
    switch = Switch(walk.leave(), value)
    frame.switches.append(switch)
    frame.breaks.append([])
    whole = walk.enter(RegionKind.SWITCH, walk.site(node.value))
    walk.enter(RegionKind.BODY)
    run(walk, node.body)
    walk.close()
    walk.region = whole.parent or whole
    frame.switches.pop()
    walk.merge(*frame.breaks.pop(), dead() if switch.has_default else switch.entry)
    _exit(walk, outer)


@walks(tree.Case)
def _case(walk: Walk, node: tree.Case) -> None:
    if not walk.frame.switches:
        return
    switch = walk.frame.switches[-1]
    entry = switch.entry.fork()
    condition = unknown()
    if node.value is None:
        switch.has_default = True
        entry.assume(ZERO if switch.is_taken else None)
    else:
        label = walk.unevaluated(node.value)
        if switch.value.statuses and (family := label.type.family):
            walk.summary.statuses.families.add(family)
        if switch.value.integer and label.integer:
            test = operate("==", switch.value.integer, label.integer)
            switch.is_taken = switch.is_taken or bool(test.constant)
            if test.constant == 0 and switch.value.fixed:
                return
            entry.assume(test)
            condition = test
    if (whole := walk.region.parent) and whole.kind is RegionKind.SWITCH:
        is_alone = walk.state.is_dead
        walk.close()
        walk.enter(RegionKind.BRANCH, whole.site, condition if is_alone else unknown(), switch.choice)
    if node.value is None:
        entry.assume(condition)
    walk.merge(entry)


@walks(tree.Label)
def _label(walk: Walk, node: tree.Label) -> None:
    frame = walk.frame
    walk.resume()
    walk.merge(frame.labels.pop(node.name, dead()))
    if any(jump.label == node.name and jump.start > node.start for jump in frame.gotos()):
        walk.state.is_dead = False
        forget_changed(walk, frame.changed)
        walk.emit(frame.heads.setdefault(node.name, FlowNode()))


@walks(tree.Jump)
def _jump(walk: Walk, node: tree.Jump) -> None:
    frame = walk.frame
    walk.statement = None
    walk.raise_alarm()
    if node.kind is tree.JumpKind.RETURN:
        source = walk.forwarded(node.value) if node.value else None
        walk.summary.jumps.append((node.kind, source.value if source else None))
        if source and not walk.on_device:
            walk.act(ActionKind.RETURNS, "", source.site, [source])
            note_kept(walk, source.value, source)
        result = initialize(walk, source, frame.context.returns.value_type) if source else None
        _destroy_all(walk, node.value if source and not source.value.type.is_integer else None)
        leave_function(walk, result)
        return
    if node.value:
        walk.evaluate(node.value)
    if node.kind is tree.JumpKind.GOTO:
        walk.summary.jumps.append((node.kind, None))
        if head := frame.heads.get(node.label):
            for value in walk.state.store.values():
                walk.consume(value)
            walk.emit(head)
        else:
            walk.merge(frame.labels.get(node.label, dead()))
            frame.labels[node.label] = walk.state
        walk.leave()
        return
    targets = {tree.JumpKind.BREAK: frame.breaks, tree.JumpKind.CONTINUE: frame.continues}.get(
        node.kind, frame.throws
    )
    if node.kind is tree.JumpKind.THROW or not targets:
        walk.summary.jumps.append((node.kind, None))
    state = walk.leave(_left_by(walk, node.kind))
    if targets:
        targets[-1].append(state)


def _destroy_all(walk: Walk, result: tree.Node | None) -> None:
    """Run the destructors at a function's last `return`. Those of earlier returns would tell nothing new.

    An object that the result is made from may be moved into it, so that one is spared.
    """
    if walk.to_destroy and walk.region.parent is walk.summary.region and not walk.on_device:
        spared = {name.name for name in free_names(result)} if result else set()
        for variable in reversed(walk.to_destroy):
            if variable.place.root.name not in spared:
                destroy(walk, variable)


def _left_by(walk: Walk, jump: tree.JumpKind) -> Region:
    """The region that a `break` or a `continue` jumps past."""
    inner = walk.region
    for region in walk.region.chain if jump is not tree.JumpKind.THROW else ():
        is_loop = region.kind is RegionKind.LOOP or (
            region.kind is RegionKind.SWITCH and region.statement is not None
        )
        if is_loop or (region.kind is RegionKind.SWITCH and jump is tree.JumpKind.BREAK):
            region.jumps.append(walk.region)
            return region if jump is tree.JumpKind.BREAK else inner
        inner = region
    return EVERYTHING


@walks(tree.Try)
def _try(walk: Walk, node: tree.Try) -> None:
    thrown = [walk.state.fork()]
    first_call = len(walk.summary.calls)
    walk.frame.throws.append(thrown)
    walk.enter(RegionKind.BODY)
    run(walk, node.body)
    walk.close()
    walk.frame.throws.pop()
    finished = [walk.state.fork()]
    walk.merge(*thrown)
    # Any call may throw, so a variable may hold any status that the body stored in it.
    for change in forget_changed(walk, node.changed):
        if change.token:
            calls = walk.summary.calls[first_call:]
            walk.carried[change.token] = frozenset(call for call in calls if call.stored_in)
    caught = walk.leave()
    for handler in node.handlers:
        walk.state = caught.fork()
        walk.enter(RegionKind.MAYBE)
        run(walk, handler)
        walk.close()
        finished.append(walk.leave())
    walk.merge(*finished)
