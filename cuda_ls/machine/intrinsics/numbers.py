"""Pure functions, and the numbers that only the real run decides."""

import numpy as np

from cuda_ls.ir import nodes as ir
from cuda_ls.ir.primitives import Primitive
from cuda_ls.ir.types import INT64, Kind
from cuda_ls.machine import maths
from cuda_ls.machine.arithmetic import convert, reinterpret
from cuda_ls.machine.expressions import type_of
from cuda_ls.machine.intrinsics.table import implements
from cuda_ls.machine.state import Halt, Machine
from cuda_ls.machine.values import Value, fingerprint


@implements(Primitive.UNKNOWN)
def _unknown(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    if node.type and node.type.kind is Kind.POINTER:
        machine.memory.escape(arguments)
    return maths.unknown_function(arguments) if arguments else machine.process.unknown()


@implements(Primitive.RANDOM)
def _random(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    if machine.is_summarising:
        return machine.process.unknown()
    seed = fingerprint(machine.process.fresh())
    return fingerprint(np.arange(machine.width) + seed if machine.width else seed) >> 16 & 0x7FFFFFFF


@implements(Primitive.MATHS)
def _maths(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    name = node.arguments[0]
    if not isinstance(name, ir.Constant) or len(arguments) < 2:
        return machine.process.unknown()
    return maths.apply(str(name.value), arguments[1:], type_of(node.arguments[1]), type_of(node))


@implements(Primitive.BIT_CAST)
def _bit_cast(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    return reinterpret(arguments[0], type_of(node.arguments[0]), type_of(node))


@implements(Primitive.PARSE_NUMBER)
def _parse_number(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    process = machine.process
    if process.command_line and machine.uniform(arguments[0]) == 0:
        process.wants_arguments = True
        raise Halt("it needs more arguments")
    texts = [text for text in machine.memory.pointees(arguments[0]) if text in process.command_line]
    if not texts or type_of(node).kind is Kind.FLOAT:
        return process.unknown()
    position = process.command_line.index(texts[0])
    if position not in process.parsed_arguments:
        process.parsed_arguments.append(position)
    numbers = process.scenario.numbers
    if not numbers:
        return process.unknown()
    number = process.chosen[f"argv[{position}]"] = numbers[
        process.parsed_arguments.index(position) % len(numbers)
    ]
    return convert(number, INT64, type_of(node))


@implements(Primitive.DEVICE_PROPERTY)
def _device_property(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    typical = arguments[0]
    machine.process.has_asked_card = True
    return (
        max(typical // 2, 1)
        if isinstance(typical, int) and machine.process.scenario.is_smaller_card
        else typical
    )


@implements(Primitive.EXIT)
def _exit(machine: Machine, node: ir.Intrinsic, arguments: list[Value]) -> Value:
    """In doubt, what follows is run for the inputs that do not end here."""
    if machine.threads and not machine.region:
        raise Halt("it fails one of its own checks", machine.place(node.site).site)
    machine.mask = False
    return 0
