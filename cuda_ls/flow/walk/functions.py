"""Walks a whole function into its summary, and a lambda in place."""

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.budget import OverBudget, require_spare_memory
from cuda_ls.flow.events import Action, ActionKind, Enclosure
from cuda_ls.flow.observer import UseKind
from cuda_ls.flow.regions import RegionKind
from cuda_ls.flow.stored import StoredVariable, WalkCache
from cuda_ls.flow.summary import Local, Summary
from cuda_ls.flow.symbolic import POINTEE, ZERO, Buffer, BufferKind, Place, Pointer, Symbol, bytes_of, operate
from cuda_ls.flow.values import Closure, Operand, StatusSource, Value, unknown_value
from cuda_ls.flow.walk.conversions import convert
from cuda_ls.flow.walk.core import MAX_DEPTH, Frame, Walk
from cuda_ls.flow.walk.sides import is_read_as_device_code
from cuda_ls.flow.walk.state import join, join_values
from cuda_ls.sema import types
from cuda_ls.sema.calls import THIS
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import parameter_types
from cuda_ls.sema.types import UNKNOWN, Type, TypeKind, pointer_to
from cuda_ls.syntax import tree

_MAX_LAMBDA_WALKS = 8


def summarize(instance: Instance, cache: WalkCache, depth: int = 0) -> Summary | None:
    """None for a function without a body, in a cycle of calls, or too deep down."""
    summary, function = cache.summaries.get(instance), instance.function
    if summary is None and instance not in cache.being_walked and depth <= MAX_DEPTH and function.node.body:
        require_spare_memory()
        cache.being_walked.add(instance)
        try:
            walk = Walk(function.item, Scope(instance.scope), cache, instance, depth)
            summary = cache.summaries[instance] = walk_function(walk)
        finally:
            cache.being_walked.remove(instance)
    return summary


def walk_function(walk: Walk) -> Summary:
    """Carry out a new walk, which must have been given the function's instance and a scope of its own."""
    instance = walk.summary.instance
    assert instance
    try:
        return _walk_function(walk, instance)
    except OverBudget:
        return _unseen(instance)


def _unseen(instance: Instance) -> Summary:
    function = instance.function
    context = Enclosure(function, UNKNOWN, function.runs_on_device, function.runs_on_host)
    summary = Summary(instance, context, calls_unseen=True, is_damaged=True, is_over_budget=True)
    summary.events.append(Action(ActionKind.UNSEEN, function.name, function.site, [], (), summary.region))
    summary.entry.following.append(summary.exit)
    return summary


def _walk_function(walk: Walk, instance: Instance) -> Summary:
    assert instance.function.node.body
    summary = walk.summary
    function, body = instance.function, instance.function.node.body()
    walk.on_device = is_read_as_device_code(function)
    walk.sees_initial_values = function.name == "main"
    returns = walk.sema.type_of(function.node.returns) if function.node.returns else types.VOID
    walk.frame = Frame(
        Enclosure(function, returns, function.runs_on_device, function.runs_on_host),
        body.changed,
        summary.region,
        body.block,
    )
    summary.context = walk.frame.context
    for keyword in ("__cluster_dims__", "__grid_constant__"):
        if keyword in function.node.attributes:
            walk.note_use(UseKind.KEYWORD, keyword, function.site)
    if function.owner:
        this = Symbol("this", is_input=True)
        summary.inputs[this] = -1
        walk.this = Place(this.child(POINTEE), (ZERO,))
        _add_this(walk, function.owner.with_qualifiers(function.node.qualifiers), walk.this)
    for index, (node, type) in enumerate(
        zip(function.node.parameters, parameter_types(walk.sema, instance), strict=True)
    ):
        _add_parameter(walk, node, type, index)
    if function.owner:
        walk.forward(body.initializers)
    summary.result = _finish(walk, body.block)
    for closure in walk.closures:
        if not closure.times_walked:
            walk_deferred(walk, closure)
    summary.returns = not walk.state.is_dead
    walk.emit(summary.exit)
    summary.writes = {
        root: value
        for root, value in walk.state.store.items()
        if (root.is_input and root not in summary.inputs) or (root.step == POINTEE and value.fields)
    }
    summary.statuses.returned = _with_carried(walk, set(summary.result.statuses))
    summary.statuses.read = _with_carried(walk, summary.statuses.read)
    return summary


def _add_this(walk: Walk, owner: Type, object: Place) -> None:
    this = StoredVariable(pointer_to(owner), walk.summary.function.site, place=Place(Symbol(THIS)))
    this.constant = Value(this.type, pointer=Pointer(object, element=owner, is_object=True))
    walk.scope.names[THIS] = this


def _add_parameter(walk: Walk, node: tree.VariableDecl, type: Type, index: int) -> None:
    symbol = Symbol(node.name, is_input=True)
    walk.summary.inputs[symbol] = index
    variable = add_variable(walk, node, type.value_type, None, is_parameter=True)
    if type.kind is TypeKind.REFERENCE:
        variable.place, variable.owns_storage = Place(symbol.child(POINTEE), (ZERO,)), False
        if variable.type.kind is TypeKind.ARRAY:
            variable.place = Place(symbol.child(POINTEE))
            variable.buffer = Buffer(
                bytes_of(variable.type), MemorySpace.UNKNOWN, variable.site, BufferKind.ARRAY
            )
        return
    if not walk.on_device:
        variable.place.root.storage = Buffer(
            bytes_of(type), MemorySpace.HOST, variable.site, BufferKind.OBJECT, "parameter"
        )
    if type.kind is TypeKind.REAL and node.name not in walk.frame.changed and not walk.on_device:
        variable.constant = Value(type, identity=symbol, place=variable.place)
    value = unknown_value(type, symbol)
    if (type.is_integer or type is UNKNOWN) and not walk.summary.function.is_kernel:
        value.statuses = frozenset({symbol})
    walk.state.write(variable.place, value)


def add_variable(
    walk: Walk, node: tree.VariableDecl, type: Type, buffer: Buffer | None, is_parameter: bool = False
) -> StoredVariable:
    variable = StoredVariable(type, walk.site(node), node, place=Place(Symbol(node.name)), buffer=buffer)
    walk.scope.names[node.name] = variable
    variable.place.root.storage = buffer
    if walk.trace:
        walk.trace.variables.setdefault(node, variable)
    shared = buffer if buffer and buffer.home is MemorySpace.SHARED else None
    walk.summary.locals.append(Local(node.name, type, variable.site, is_parameter, walk.on_device, shared))
    return variable


def leave_function(walk: Walk, result: Value | None) -> None:
    frame = walk.frame
    if result:
        if result.statuses and result.integer and operate("==", result.integer, ZERO) in walk.state.guards:
            result = Value(result.type, ZERO)  # Only success gets this far.
        frame.result = join_values(frame.result, result) if frame.result else result
    frame.exit = join(frame.exit, walk.leave(frame.region))


def _finish(walk: Walk, block: tree.Node) -> Value:
    walk.forward(block)
    frame = walk.frame
    walk.close()
    walk.merge(frame.exit, *frame.labels.values())
    return frame.result or unknown_value(frame.context.returns.value_type)


def _with_carried(walk: Walk, statuses: set[StatusSource]) -> set[StatusSource]:
    pending = list(statuses & walk.carried.keys())
    while pending:
        fresh = walk.carried.get(pending.pop(), frozenset()) - statuses
        statuses |= fresh
        pending += fresh
    return statuses


def walk_lambda(walk: Walk, closure: Closure, arguments: list[Operand] | None) -> Value | None:
    """Gives its result, or None if it is not walked. Without arguments, its parameters are unknown."""
    # Nested dispatch macros repeat one lambda for every combination of their cases.
    spelled = closure.item.parsed.expansion.locate(closure.node.body.start, closure.node.body.start + 1)
    written = *spelled, closure.item.parsed.expansion.segment_at(closure.node.body.start).origin
    closure.times_walked += 1
    walk.lambda_walks[written] = walk.lambda_walks.get(written, 0) + 1
    if closure.body is not walk.body or walk.lambda_walks[written] > _MAX_LAMBDA_WALKS:
        return None
    node, context = closure.node, walk.frame.context
    kept = walk.scope, walk.frame, walk.on_device, walk.statement
    if "__device__" in node.attributes:
        walk.on_device = walk.summary.has_device_lambda = True
        context = context._replace(on_device=True, on_host="__host__" in node.attributes)
    outer = walk.region
    called = walk.enter(RegionKind.MAYBE if walk.on_device and not kept[2] else RegionKind.CALL)
    walk.scope, walk.frame = (
        Scope(closure.scope),
        Frame(context._replace(returns=UNKNOWN), node.changed, called, node.body),
    )
    walk.enter(RegionKind.BODY)
    for name, _, initial in node.captures:
        if initial:
            value = walk.evaluate(initial)
            captured = tree.VariableDecl(name.start, name.end, name.name, initial, None, {})
            walk.write(add_variable(walk, captured, value.type, None).place, value)
    for index, parameter in enumerate(node.parameters):
        declared = walk.sema.type_of(parameter.type).decayed
        argument = arguments[index] if arguments and index < len(arguments) else None
        is_generic = declared.value_type is UNKNOWN or declared.inner is UNKNOWN
        type = argument.value.type.decayed if argument and is_generic else declared.value_type
        variable = add_variable(walk, parameter, type, None, is_parameter=True)
        if argument and argument.value.place and declared.kind is TypeKind.REFERENCE:
            variable.place, variable.owns_storage = argument.value.place, False
        elif argument:
            walk.write(variable.place, convert(walk, argument.value, type, argument.site))
    result = _finish(walk, node.body)
    walk.scope, walk.frame, walk.on_device, walk.statement = kept
    walk.region = outer
    return result


def walk_deferred(walk: Walk, closure: Closure, is_dispatched: bool = False) -> None:
    """Walk a lambda that is handed to other code, which may call it now, later or never."""
    skipped, outside = walk.state.fork(), walk.outside_deferred
    walk.state.is_dead = False
    walk.outside_deferred = set(walk.state.store)
    outer = walk.region
    # A dispatch macro calls its lambda once, at once.
    walk.enter(RegionKind.CALL if is_dispatched else RegionKind.DEFERRED)
    result = walk_lambda(walk, closure, None)
    walk.region = outer
    walk.outside_deferred = outside
    if result:
        walk.consume(result)
    if skipped.is_dead:
        walk.state = skipped
    else:
        walk.merge(skipped)
