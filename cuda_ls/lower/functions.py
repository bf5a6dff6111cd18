"""Whole functions."""

from __future__ import annotations

from functools import cache

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import POINTER
from cuda_ls.lower import code, expressions, inlining, invocation, statements, unseen
from cuda_ls.lower.counterparts import counterpart
from cuda_ls.lower.frame import Frame, Side
from cuda_ls.lower.initialization import initialize
from cuda_ls.lower.lambdas import bind_captures
from cuda_ls.lower.layouts import is_object
from cuda_ls.lower.operands import Operand, address_of, effects_of, in_memory, new_variable, store
from cuda_ls.lower.packs import with_empty_packs
from cuda_ls.lower.parameters import bind_parameters, bind_this, constructor_prologue, this_object
from cuda_ls.lower.prelude import is_prelude
from cuda_ls.lower.remarks import assumptions
from cuda_ls.lower.results import prepare_result, result_variables
from cuda_ls.lower.symbols import is_linked, symbol_of
from cuda_ls.sema.entities import Instance
from cuda_ls.sema.scopes import Scope
from cuda_ls.sema.templates import written_return_type
from cuda_ls.sema.types import UNKNOWN, VOID, Type, TypeKind
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site


def function_of(side: Side, instance: Instance) -> ir.Function:
    if instance not in side.functions:
        function = instance.function
        site = None if is_prelude(function.item) or function.item in side.made_up else function.site
        body = cache(lambda: _body(side, instance))
        is_external = site and function.node.body is None and is_linked(function)
        external = symbol_of(side, instance) if is_external else None
        side.functions[instance] = ir.Function(
            function.name, site, body, function.is_kernel, side.path, external
        )
    return side.functions[instance]


class FunctionFrame(Frame):
    def elsewhere(self, item: Item, scope: Scope, site: Site | None) -> Frame:
        return FunctionFrame(self.side, item, scope, site)

    def expression(self, node: tree.Node) -> Operand:
        return expressions.expression(self, node)

    def effects(self, node: tree.Node) -> list[ir.Node]:
        return expressions.effects(self, node)

    def statement(self, node: tree.Node) -> list[ir.Node]:
        return statements.statement(self, node)

    def invoke(
        self, instance: Instance, this: Operand | None, arguments: list[Operand], site: Site | None
    ) -> Operand:
        instance = with_empty_packs(instance, len(arguments))
        function = instance.function
        if is_prelude(function.item) and (plan := inlining.plan_for(function.node)):
            return inlining.expand(self, instance, plan, this, arguments, site)
        return invocation.call(self, instance, this, arguments, site)

    def function(self, instance: Instance) -> ir.Function:
        device = self.side.device
        if device and instance.function.is_kernel:
            return function_of(device, counterpart(device.unit, instance))
        return function_of(self.side, instance)

    def return_type(self, instance: Instance) -> Type:
        written, results = instance.function.node.returns, self.side.results
        if instance not in results and written and _is_deduced(written) and instance.function.node.body:
            function_of(self.side, instance).body()
        elif instance not in results:
            results[instance] = written_return_type(self.context, instance)
        return results[instance]


def _is_deduced(written: tree.Node) -> bool:
    """`decltype` may name the parameters, so the body tells that type too."""
    return tree.has_auto(written) or isinstance(written, tree.Decltype)


def _body(side: Side, instance: Instance) -> ir.Body:
    function = instance.function
    frame = FunctionFrame(side, function.item, instance.scope)
    is_deduced = function.node.returns is not None and _is_deduced(function.node.returns)
    if is_deduced:
        side.results[instance] = UNKNOWN  # What a function that calls itself sees.
    parameters: list[ir.Variable] = []
    try:
        lowered = _code(frame, instance, parameters)
    except MemoryError:
        raise
    except Exception as error:
        reason = unseen.reason_of(error, function.name)
        pointers: list[ir.Expression] = [code.read(each) for each in parameters if each.type == POINTER]
        effects = unseen.anything(frame) | ir.Effect.JUMP
        lowered = [ir.Opaque(None, reason, [], pointers, effects, site=frame.site(function.node.name))]
    if is_deduced:
        side.results[instance] = frame.returns or VOID
    hidden, result = result_variables(frame)
    return ir.Body(hidden + parameters, ir.Block(lowered, frame.exit.label), result)


def _code(frame: Frame, instance: Instance, parameters: list[ir.Variable]) -> list[ir.Node]:
    function, node = instance.function, instance.function.node
    prologue = _receive_object(frame, instance, parameters)
    types = invocation.all_parameter_types(frame, instance)
    declared = (
        [*node.parameters, *[node.pack] * (len(types) - len(node.parameters))]
        if node.pack
        else node.parameters
    )
    places = [_receive(frame, each, type, parameters) for each, type in zip(declared, types, strict=True)]
    bind_parameters(frame, function, types, places)
    frame.returns, frame.written_result = None, node.returns
    if not (node.returns and tree.has_auto(node.returns)):
        prepare_result(frame, frame.context.type_of(node.returns) if node.returns else VOID)
    if node.body is None or function.is_ambiguous:
        return _unseen_body(frame, instance, places, types)
    lowered = prologue + assumptions(frame, function) + constructor_prologue(frame, function)
    body = frame.statement(node.body().block)
    return lowered + _without_last_return(frame, body)


def _without_last_return(frame: Frame, body: list[ir.Node]) -> list[ir.Node]:
    last = body[-1] if body else None
    if not (isinstance(last, ir.Leave) and last.label is frame.exit.label):
        return body
    if frame.exit.uses == 1:
        frame.exit.label = None
    return body[:-1]


def _receive_object(frame: Frame, instance: Instance, parameters: list[ir.Variable]) -> list[ir.Node]:
    function = instance.function
    if not (function.owner and invocation.takes_object(function)):
        return []
    parameters.append(ir.Variable("this", POINTER, POINTER.size, frame.site(function.node.name)))
    address = code.read(parameters[0], frame.site(function.node.name))
    if function in frame.side.shared.closures:
        return bind_captures(
            frame, function, in_memory(function.owner, address, frame.site(function.node.name))
        )
    bind_this(frame, function, address)
    return []


def _receive(frame: Frame, node: tree.VariableDecl, type: Type, parameters: list[ir.Variable]) -> Operand:
    site = frame.site(node)
    if type.kind is TypeKind.REFERENCE or is_object(type):
        parameters.append(ir.Variable(node.name, POINTER, POINTER.size, site, is_object(type)))
        return in_memory(type.value_type, code.read(parameters[-1], site), site)
    variable, place = new_variable(type, node.name, site)
    parameters.append(variable)
    return place


def _unseen_body(frame: Frame, instance: Instance, places: list[Operand], types: list[Type]) -> list[ir.Node]:
    """It has no site, so what it does is laid at its call."""
    function = instance.function
    if any("noreturn" in (name + arguments).lower() for name, arguments in function.attributes.items()):
        return [ir.Intrinsic(None, Primitive.EXIT, [])]
    call = unseen.Unseen(invocation.reason_for(function), None, unseen.anything(frame))
    if this := this_object(frame):
        call.keeps_pointers = True
        call.takes(this, by_reference=not function.node.qualifiers & tree.CONST)
    for place, type in zip(places, types, strict=True):
        invocation.hand_over(call, place, type)
    result, returns = frame.result, frame.returns or VOID
    if result is None:
        return effects_of(call.result(VOID))
    if returns.kind is TypeKind.REFERENCE:
        return [store(result, address_of(call.result(returns)), None)]
    return initialize(frame, result, call.result(result.type))
