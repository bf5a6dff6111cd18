"""Which double arithmetic in device code is meant, which is an accident, and which is folded away."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from cuda_ls.analysis.cursor import Cursor, cursor_around
from cuda_ls.analysis.memo import for_each, results_of
from cuda_ls.analysis.precision.observer import doubles_of
from cuda_ls.analysis.program import Program
from cuda_ls.flow.summary import Results, Summary
from cuda_ls.flow.symbolic import THREAD_SYMBOLS, Operation, Symbol, SymInt
from cuda_ls.flow.values import DoubleOperation, Operand, Value
from cuda_ls.sema.arithmetic import COMPARISONS, to_float
from cuda_ls.sema.types import FLOAT, UNKNOWN, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Site

_PLAIN_OPERATORS = {"+", "-", "*", "/", "?:", *COMPARISONS}
_NO_ARITHMETIC = {"cast", "negate", "?:", *COMPARISONS}
_SELECTIONS = {"min", "max", "fmin", "fmax"}
_MAX_UNROLLED = 64


class Promotion(NamedTuple):
    """Float arithmetic that runs in FP64."""

    expression: Site
    culprits: list[Site]
    """The literals, constants and calls that promote, in order."""
    constants: list[Operand]
    """The largest constant parts that are double."""
    calls: list[DoubleOperation]
    """Math functions that are called in their double form."""
    float_type: Type
    """As the float operands name it."""


def _with_doubles(program: Program) -> list[tuple[Summary, Results]]:
    return [
        (summary, results_of(program, summary, "doubles", program.target))
        for summary in (*program.device_code, *program.host_code)
        if doubles_of(summary).operations and (summary.has_device_lambda or summary in program.device_set)
    ]


def promotions(program: Program) -> list[Promotion]:
    """A function that only gets constants is left out: the compiler inlines it and works out its result."""
    found = _promotions(program)
    gets_constants: dict[Summary, bool] = {}
    for call in (call for summary in program.code for call in summary.calls if call.callee) if found else ():
        assert call.callee
        is_constant = bool(call.arguments) and all(value.real is not None for value, _ in call.arguments)
        gets_constants[call.callee] = is_constant and gets_constants.get(call.callee, True)
    return [
        promotion for summary, promotion in found if not (gets_constants.get(summary) and _is_pure(summary))
    ]


def _is_pure(summary: Summary) -> bool:
    """Its result depends on its arguments alone."""
    function = summary.function
    reads_more = summary.events or summary.device_globals or summary.calls_unseen or summary.callees
    nodes = Cursor(function.item, function.node).walk()
    return not (function.owner or reads_more or any(node.identifier in THREAD_SYMBOLS for node in nodes))


@for_each(_with_doubles)
def _promotions(program: Program, summary: Summary) -> Iterator[tuple[Summary, Promotion]]:
    folds_more = bool(program.archs) and all(arch.major >= 10 for arch in program.archs)
    for root in _roots(summary):
        if root.sink is UNKNOWN or _is_deliberate(root) or _folds(root, program.target.fast_math, folds_more):
            continue
        steps = _steps(root)
        if _may_be_constant(steps):
            continue
        floats = [value.type for step in steps for value, _ in step.operands if value.type.key == FLOAT.key]
        if not floats and any(_is_wide_integer(value) for step in steps for value, _ in step.operands):
            continue  # No float holds its digits.
        floats += [root.sink] if root.sink and root.sink.key == FLOAT.key else []
        constants = _constants(steps)
        calls = [step for step in steps if step.is_call]
        culprits = [site for constant in constants for site in literals_of(constant)]
        culprits += [call.site for call in calls if any(value.type.is_integer for value, _ in call.operands)]
        if floats and culprits:
            named = max(floats, key=lambda type: type.spelled is not None)
            yield (
                summary,
                Promotion(root.site, sorted(culprits, key=lambda site: site.start), constants, calls, named),
            )


def deliberate_arithmetic(summary: Summary) -> Iterator[Site]:
    for root in _roots(summary):
        if _is_deliberate(root) and any(step.name not in _NO_ARITHMETIC for step in _steps(root)):
            yield root.site


def asks_for_precision(summary: Summary) -> bool:
    """It casts to `double`, or sums in a `double` in a loop, as one does to keep digits."""
    return any(
        step.name == "cast"
        or (
            step.name in ("+", "-")
            and step.region is not None
            and step.region.loops
            and any(value.type.is_double and value.place for value, _ in step.operands)
        )
        for step in doubles_of(summary).operations
        if not step.is_constant
    )


def _is_wide_integer(value: Value) -> bool:
    return value.type.is_integer and value.type.size == 8 and value.constant is None


def _may_be_constant(steps: list[DoubleOperation]) -> bool:
    """The compiler knows each input, though we have no one value for it."""
    known = _known_symbols(steps[0])

    def is_known(symbol: Symbol) -> bool:
        return symbol in known or symbol.type is UNKNOWN  # What we cannot see may be a constant.

    return all(
        value.real is not None
        or value.operation in steps
        or (value.integer is not None and all(map(is_known, value.integer.symbols)))
        for step in steps
        for value, _ in step.operands
    )


def _known_symbols(step: DoubleOperation) -> set[Symbol]:
    """The symbols that a test has found equal to a number, and the counters of loops that are unrolled."""
    known: set[Symbol] = set()
    for test in (guard.atom for guard in step.guards):
        if isinstance(test, Operation) and test.name == "==":
            known.update(_only_symbol(test.left - test.right))
    for loop in reversed(step.region.loops) if step.region else ():
        test = loop.condition.atom if loop.condition else None
        if not isinstance(test, Operation):
            continue
        distance = test.right - test.left
        for counter in loop.counters:
            first = counter.first.constant if counter.first else None
            stride = counter.stride.constant if counter.stride else None
            if first is not None and stride and distance.symbols == (counter.symbol,):
                rounds = (abs(distance.terms.get((), 0)) + abs(first)) // abs(stride)
                known.update([counter.symbol] if rounds <= _MAX_UNROLLED else [])
    return known


def _only_symbol(size: SymInt) -> list[Symbol]:
    """The symbol of a size that is a multiple of it, plus a number."""
    products = [product for product in size.terms if product]
    is_linear = len(products) == 1 and len(products[0]) == 1
    return [atom for atom in products[0] if isinstance(atom, Symbol)] if is_linear else []


def literals_of(constant: Operand) -> list[Site]:
    """What makes a constant expression double."""
    operation = constant.value.operation
    if operation is None:
        return [constant.site]
    inner = [
        literal
        for value, site in operation.operands
        if value.type.is_double
        for literal in literals_of(Operand(value, site))
    ]
    return inner or [operation.site]


def _roots(summary: Summary) -> list[DoubleOperation]:
    return [step for step in doubles_of(summary).operations if step.parent is None and not step.is_constant]


def _steps(root: DoubleOperation) -> list[DoubleOperation]:
    """The operations that run, with constant parts left out."""
    steps = [root]
    for step in steps:
        steps += [
            value.operation
            for value, _ in step.operands
            if value.operation and value.operation.parent is step and value.number is None
        ]
    return steps


def _is_deliberate(root: DoubleOperation) -> bool:
    """A variable, a call or a cast brings the double in, or a constant does that needs to be one."""
    return root.has_double_input or any(_needs_double(constant) for constant in _constants(_steps(root)))


def _constants(steps: list[DoubleOperation]) -> list[Operand]:
    return [
        Operand(value, site)
        for step in steps
        for value, site in step.operands
        if value.type.is_double and value.number is not None
    ]


def _needs_double(constant: Operand) -> bool:
    """It is too large or too small for a float, or the author has cast it to `double`."""
    number = constant.value.number or 0.0
    rounded = to_float(number)
    if math.isinf(rounded) != math.isinf(number) or (rounded == 0) != (number == 0):
        return True
    return any(
        cursor is None or not isinstance(cursor.node, tree.Literal | tree.Name | tree.Member)
        for cursor in map(cursor_around, literals_of(constant))
    )


def _folds(step: DoubleOperation, fast_math: bool, folds_more: bool) -> bool:
    """nvcc does one operation on floats and exact constants in float, if the result goes straight back."""
    is_comparison = step.name in COMPARISONS
    if not is_comparison and step.sink is not None and step.sink.key != FLOAT.key:
        return False
    return _is_float_exact(step, fast_math, folds_more)


def _is_float_exact(step: DoubleOperation, fast_math: bool, folds_more: bool) -> bool:
    values = [_without_identity(value) for value, _ in step.operands]
    inner = [
        value.operation
        for value in values
        if value.operation and value.number is None and value.type.is_double
    ]
    if step.name == "?:" and any(not value.type.is_integer or value.real is not None for value in values):
        # The conversion back to float moves into each arm.
        return all(value.real is not None or not value.type.is_integer for value in values) and all(
            _is_float_exact(part, fast_math, folds_more) for part in inner
        )
    has_constant = any(value.real is not None and _is_exact(value) for value in values)
    is_selection = len(inner) == 1 and inner[0].name == "?:" and not _steps(inner[0])[1:]
    if is_selection and has_constant and step.name in _PLAIN_OPERATORS - {"/"}:
        return True  # An operation with a constant moves into each arm too.
    if step.name == "negate" or (folds_more and step.name in ("fabs", "abs", *_SELECTIONS)):
        return all(_is_float_exact(part, fast_math, folds_more) for part in inner)
    if inner or step.name not in _PLAIN_OPERATORS:
        return (
            folds_more
            and step.name == "*"
            and all(
                part.name == "?:"
                and all(_is_exact(value) and value.real is not None for value, _ in part.operands)
                for part in inner
            )
        )
    if folds_more and step.name in ("==", "!="):
        return all(value.real is not None or value.type.key == FLOAT.key for value in values)
    if step.name == "/" and fast_math and not (values[1].real and math.frexp(abs(values[1].real))[0] == 0.5):
        return False
    return all(map(_is_exact, values))


def _without_identity(value: Value) -> Value:
    """The float in `x * 1.0` or `x / 1.0`."""
    step = value.operation
    if step is None or step.name not in ("*", "/"):
        return value
    left, right = (operand for operand, _ in step.operands)
    other = left if right.real == 1 else right if left.real == 1 and step.name == "*" else value
    return other if other.type.key == FLOAT.key else value


def _is_exact(value: Value) -> bool:
    return value.type.key == FLOAT.key or (value.real is not None and to_float(value.real) == value.real)
