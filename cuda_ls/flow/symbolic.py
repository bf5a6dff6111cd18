"""Symbolic integers, and the memory that symbols stand for.

An integer is a polynomial over unknowns, `sizeof`s and operations that do not distribute.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

from cuda_ls.cuda.api import MemorySpace
from cuda_ls.sema.library_names import THREAD_VARIABLES
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.operators import fold
from cuda_ls.text.structs import struct

_MAX_TERMS = 12
_MAX_DEGREE = 8
_MAX_WEIGHT = 64
_MAX_NOTES = 6
_MAX_STEPS = 200
"""From a variable through fields and pointers. What lies further is unknown."""


class Symbol:
    """An unknown value, or the storage that holds it. An input is one that a caller can supply."""

    __slots__ = (
        "_children",
        "_steps",
        "choices",
        "depends",
        "escaped",
        "initial",
        "is_input",
        "is_shared",
        "name",
        "parent",
        "step",
        "storage",
        "type",
        "was_read",
    )

    def __init__(self, name: str = "", is_input: bool = False) -> None:
        self.name = name
        self.is_input = is_input
        self.parent: Symbol | None = None
        self.step: Selector = ""
        self.type: Type | None = None
        self.initial: SymInt | None = None
        """What a global holds when `main` starts."""
        self.was_read = False
        self.is_shared = False
        """Code that we do not follow may read it."""
        self.escaped = False
        """Code that we do not follow may change it at any time."""
        self.storage: Buffer | None = None
        """The variable or allocation that it stands for."""
        self.choices: list[Pointer] | None = None
        """Memory that is one of several; for an array of pointers, what its elements are."""
        self.depends: SymInt | None = None
        """A test of data: the offset at which that was loaded."""
        self._children: dict[Selector, Symbol] | None = None
        self._steps = 0

    def child(self, step: Selector) -> Symbol:
        """A field, the element at a byte offset, or with `POINTEE` what a pointer points to."""
        if self._children is None:
            self._children = {}
        child = self._children.get(step)
        if child is None:
            parent = self if self._steps < _MAX_STEPS else Symbol()
            child = self._children[step] = Symbol(parent.name, parent.is_input)
            child.parent, child.step, child._steps = parent, step, parent._steps + 1
        return child

    def release(self) -> None:
        """Lets go of its descendants, each of which makes a cycle with its parent."""
        family = [self]
        for symbol in family:
            if symbol._children:
                family += symbol._children.values()
                symbol._children = None

    @property
    def root(self) -> Symbol:
        return self.parent.root if self.parent else self


class SizeOf:
    __slots__ = ("operand", "pointer_to", "site", "type")

    def __init__(self, type: Type, site: Site, operand: Site, pointer_to: Symbol | None = None):
        self.type = type
        self.site = site
        self.operand = operand
        self.pointer_to = pointer_to
        """For the `sizeof` of a pointer or container expression, the memory that it stands for."""


class Operation(NamedTuple):
    name: str
    left: SymInt
    right: SymInt


class UnknownSize(NamedTuple):
    """The size of a type whose layout we cannot see.

    Unlike a `SizeOf`, it equals every other of that type.
    """

    type_key: str


class Narrowing(NamedTuple):
    """A value that passes through 32 bits."""

    site: Site
    size: SymInt
    type: Type
    is_stored: bool

    @property
    def overflows(self) -> bool:
        value = self.size.constant
        return value is not None and value >= (2**32 if self.type.kind is TypeKind.UNSIGNED else 2**31)

    @property
    def may_overflow(self) -> bool:
        """Here, or with some caller's arguments."""
        return self.overflows or (
            all(type(atom) is not Symbol or atom.is_input for each in self.size.terms for atom in each)
            and self.size.has_inputs
        )


Atom = Symbol | SizeOf | Operation | UnknownSize
Monomial = tuple[Atom, ...]


class SymInt:
    """Immutable. `factors` and `narrowings` tell how it was computed, and take no part in equality."""

    __slots__ = (
        "_hash",
        "_symbols",
        "constant",
        "factors",
        "has_inputs",
        "narrowings",
        "sizeofs",
        "terms",
        "weight",
    )

    def __init__(
        self,
        terms: dict[Monomial, int],
        factors: tuple[int, ...] = (),
        narrowings: tuple[Narrowing, ...] = (),
        is_measured: bool = True,
    ):
        """A caller that knows the fields below more cheaply turns `is_measured` off, and sets them."""
        self.terms = terms
        self.factors = factors
        """The constants that were multiplied into it: 2 and 100 for `2 * 100 * n`."""
        self.narrowings = narrowings
        self._hash: int | None = None
        self._symbols: tuple[Symbol, ...] | None = None
        self.constant: int | None = None
        self.has_inputs = False
        self.sizeofs: tuple[SizeOf, ...] = ()
        self.weight = 1
        if is_measured:
            self._measure()

    def _measure(self) -> None:
        constant: int | None = 0
        has_inputs = bool(self.narrowings) and any(each.size.has_inputs for each in self.narrowings)
        sizeofs: tuple[SizeOf, ...] = ()
        weight = 0
        for monomial, coefficient in self.terms.items():
            for atom in monomial:
                weight += 1
                value: int | None = None
                if type(atom) is Symbol:
                    has_inputs = has_inputs or atom.is_input
                elif type(atom) is SizeOf:
                    sizeofs += () if atom in sizeofs else (atom,)
                    value = atom.type.size
                elif type(atom) is Operation:
                    name, left, right = atom
                    has_inputs = has_inputs or left.has_inputs or right.has_inputs
                    sizeofs += left.sizeofs + right.sizeofs
                    weight += left.weight + right.weight
                    if left.constant is not None and right.constant is not None:
                        value = fold(name, left.constant, right.constant)
                if value is None:
                    constant = None
                else:
                    coefficient *= value
            if constant is not None:
                constant += coefficient
        self.constant, self.has_inputs, self.sizeofs, self.weight = constant, has_inputs, sizeofs, weight

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SymInt) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __add__(self, other: SymInt) -> SymInt:
        return self._plus(other, 1)

    def __sub__(self, other: SymInt) -> SymInt:
        return self._plus(other, -1)

    def _plus(self, other: SymInt, sign: int) -> SymInt:
        if not other.terms:
            return self
        if not self.terms and sign == 1:
            return other
        terms = dict(self.terms)
        for monomial, coefficient in other.terms.items():
            if total := terms.get(monomial, 0) + sign * coefficient:
                terms[monomial] = total
            else:
                del terms[monomial]
        if len(terms) > _MAX_TERMS:
            return unknown()
        return SymInt(terms, (), (self.narrowings + other.narrowings)[:_MAX_NOTES])

    def _times(self, factor: int, factors: tuple[int, ...]) -> SymInt:
        """By a plain number, which changes little that the constructor would work out."""
        terms = {monomial: coefficient * factor for monomial, coefficient in self.terms.items()}
        size = SymInt(terms, factors, self.narrowings, False)
        size.constant = None if self.constant is None else self.constant * factor
        size.has_inputs, size.sizeofs, size.weight = self.has_inputs, self.sizeofs, self.weight
        size._symbols = self._symbols
        return size

    def __mul__(self, other: SymInt) -> SymInt:
        plain, scaled = (other, self) if other.weight == 0 else (self, other)
        is_small = plain.constant is not None and 0 < abs(plain.constant) < 2**16
        if plain.weight == 0 and is_small and scaled.terms and not plain.narrowings and scaled._is_moderate():
            return scaled._times(
                plain.constant or 0, (self._own_factors() + other._own_factors())[:_MAX_NOTES]
            )
        if len(self.terms) * len(other.terms) > _MAX_TERMS:
            return unknown()
        terms: dict[Monomial, int] = {}
        for left, first in self.terms.items():
            for right, second in other.terms.items():
                monomial = tuple(sorted(left + right, key=hash)) if left and right else left or right
                if len(monomial) > _MAX_DEGREE or (first * second).bit_length() > 128:
                    return unknown()
                if total := terms.pop(monomial, 0) + first * second:
                    terms[monomial] = total
        factors = (self._own_factors() + other._own_factors())[:_MAX_NOTES]
        return SymInt(terms, factors, (self.narrowings + other.narrowings)[:_MAX_NOTES])

    def _is_moderate(self) -> bool:
        for coefficient in self.terms.values():  # noqa: SIM110  A generator would double the cost.
            if coefficient.bit_length() > 64:
                return False
        return True

    def _own_factors(self) -> tuple[int, ...]:
        return self.factors or ((self.terms[()],) if len(self.terms) == 1 and () in self.terms else ())

    def narrowed(self, narrowing: Narrowing) -> SymInt:
        if not narrowing.may_overflow:
            return self
        bare = narrowing._replace(size=SymInt(self.terms)) if self.narrowings else narrowing
        return SymInt(self.terms, self.factors, (*self.narrowings, bare)[:_MAX_NOTES])

    def over(self, divisor: SymInt) -> SymInt | None:
        """The quotient, if a divisor of one term divides every term."""
        if len(divisor.terms) != 1:
            return None
        ((atoms, factor),) = divisor.terms.items()
        terms = {}
        for monomial, coefficient in self.terms.items():
            rest = list(monomial)
            for atom in atoms:
                match = next((each for each in rest if _same_atom(each, atom)), None)
                if match is None:
                    return None
                rest.remove(match)
            if coefficient % factor:
                return None
            terms[tuple(rest)] = coefficient // factor
        return SymInt(terms, self.factors if atoms else ())

    @property
    def plain(self) -> SymInt:
        """With each `sizeof` as its value: two sizes are the same number if their plain forms are equal."""
        if not self.sizeofs:
            return self
        if self.constant is not None:
            return number(self.constant)
        return self.mapped(_plain_atom)

    @property
    def atom(self) -> Atom | None:
        """The atom that it consists of, if it is no more than that."""
        if len(self.terms) == 1:
            ((monomial, coefficient),) = self.terms.items()
            if coefficient == 1 and len(monomial) == 1:
                return monomial[0]
        return None

    @property
    def bounded(self) -> SymInt | None:
        """The `i` of a condition `i < n`."""
        test = self.atom
        return test.left if type(test) is Operation and test.name == "<" else None

    @property
    def atoms(self) -> list[Atom]:
        """Those within operations too."""
        found: list[Atom] = []
        for monomial in self.terms:
            for atom in monomial:
                found += (
                    [atom, *atom.left.atoms, *atom.right.atoms] if isinstance(atom, Operation) else [atom]
                )
        return found

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        if self._symbols is None:
            found: list[Symbol] = []
            for monomial in self.terms:
                for atom in monomial:
                    if type(atom) is Symbol:
                        found.append(atom)
                    elif type(atom) is Operation:
                        found += atom.left.symbols + atom.right.symbols
            self._symbols = tuple(dict.fromkeys(found) if len(found) > 1 else found)
        return self._symbols

    def mapped(
        self, replace: Callable[[Atom], SymInt | None], of_operand: Callable[[SymInt], SymInt] | None = None
    ) -> SymInt:
        """With atoms replaced, where `replace` gives something.

        `of_operand` maps an operation's operands, for a caller that remembers those it has met.
        """
        if type(sole := self.atom) is Symbol and not self.narrowings:
            return replace(sole) or self
        total = ZERO
        for monomial, coefficient in self.terms.items():
            product = None if coefficient == 1 and monomial else number(coefficient)
            for atom in monomial:
                if not isinstance(atom, Operation):
                    value = replace(atom) or of(atom)
                elif of_operand:
                    value = operate(atom.name, of_operand(atom.left), of_operand(atom.right))
                else:
                    value = operate(atom.name, atom.left.mapped(replace), atom.right.mapped(replace))
                product = product * value if product else value
            total += product or ZERO
        if not self.narrowings and not self.factors:
            return total
        bound = [each._replace(size=each.size.mapped(replace)) for each in self.narrowings]
        narrowings = [each for each in bound if each.may_overflow]
        if not narrowings and not self.factors:
            return total
        factors = (self.factors + total.factors)[:_MAX_NOTES]
        return SymInt(total.terms, factors, (*total.narrowings, *narrowings)[:_MAX_NOTES])


Selector = str | SymInt
POINTEE = "*"
TRAIT = "a test of a type"
"""The name of an unknown that the compiler knows."""
PITCH = "the pitch of a row"
"""The name of an unknown that counts bytes."""
SHAPE = "the extent along"
"""Starts the step from a tensor to one of its sizes."""
NOWHERE = "what a null pointer points to"
LENGTH = "the number of elements"
"""The step from a container to its size."""
ZERO = SymInt({})
ONE = SymInt({(): 1})


@lru_cache(maxsize=2**12)
def number(value: int) -> SymInt:
    return SymInt({(): value}) if value else ZERO


def of(atom: Atom) -> SymInt:
    if type(atom) is Symbol:  # By far the commonest, so it skips the general constructor.
        size = SymInt({(atom,): 1}, (), (), False)
        size.has_inputs = atom.is_input
        return size
    return SymInt({(atom,): 1})


def bytes_of(type: Type) -> SymInt:
    """Its size, known or not."""
    if (size := type.size) is not None:
        return number(size)
    if type.inner and (length := length_of(type)) and type.kind is TypeKind.ARRAY:
        return bytes_of(type.inner) * length
    return of(UnknownSize(type.key))


def length_of(array: Type) -> SymInt | None:
    """None if no length is written."""
    if array.bound:
        return of(UnknownSize(f"[{array.bound.expanded}]"))
    return None if array.length is None else number(array.length)


THREAD_SYMBOLS = {name: Symbol(name) for name in THREAD_VARIABLES}


def is_builtin(symbol: Symbol) -> bool:
    """Such as `threadIdx.x`."""
    return symbol.parent is not None and THREAD_SYMBOLS.get(symbol.name) is symbol.parent


@cache
def thread_size(name: str, axis: str) -> SymInt:
    return of(THREAD_SYMBOLS[name].child(axis))


def unknown() -> SymInt:
    return of(Symbol())


def operate(name: str, left: SymInt, right: SymInt) -> SymInt:
    """Any binary operator. Comparisons are brought to `<`, `==` and `!=`."""
    if name == "+":
        return left + right
    if name == "-":
        return left - right
    if name == "*":
        return left * right
    if name == "<<" and right.constant is not None and 0 <= right.constant < 64:
        shifted = left * number(1 << right.constant)
        return shifted if left.sizeofs or left.constant is None else SymInt(shifted.terms)
    if name == "/" and (quotient := _divide(left, right)):
        return quotient
    if (
        left.constant is not None
        and right.constant is not None
        and not (left.sizeofs and name in _KEEP_BYTES)
    ):
        value = fold(name, left.constant, right.constant)
        return unknown() if value is None else number(value)
    if name == ">":
        name, left, right = "<", right, left
    elif name == "<=":
        name, right = "<", right + ONE
    elif name == ">=":
        name, left, right = "<", right, left + ONE
    if left.weight + right.weight > _MAX_WEIGHT:
        return unknown()
    return of(Operation(name, left, right))


_KEEP_BYTES = {"/", ">>", "&", "min", "max"}
"""Operators that round or choose a byte count: the result still counts bytes."""


def negate(condition: SymInt) -> SymInt:
    if condition.constant is not None:
        return ZERO if condition.constant else ONE
    atom = condition.atom
    if isinstance(atom, Operation):
        if atom.name == "<":
            # The left side stays bare, so that `!(i >= n)` is `i < n` again.
            excess = number(atom.right.terms.get((), 0) if atom.right.constant is None else 0)
            return of(Operation("<", atom.right - excess, atom.left + ONE - excess))
        if atom.name in ("==", "!="):
            return of(atom._replace(name="==" if atom.name == "!=" else "!="))
        if atom.name in ("&&", "||"):
            return of(Operation("||" if atom.name == "&&" else "&&", negate(atom.left), negate(atom.right)))
    return of(Operation("==", condition, ZERO))


def conjuncts(condition: SymInt | None) -> list[SymInt]:
    test = condition.atom if condition else None
    if type(test) is Operation and test.name == "&&":
        return conjuncts(test.left) + conjuncts(test.right)
    return [condition] if condition else []


def either(condition: SymInt | None, chosen: SymInt | None, other: SymInt | None) -> SymInt | None:
    """`condition ? chosen : other`, where that is a minimum, a maximum, or a quotient that is rounded up."""
    test = condition.atom if condition else None
    if condition is None or chosen is None or other is None or type(test) is not Operation:
        return None
    if test.name == "<":
        for slack in (ZERO, ONE):
            if (test.left, test.right - slack) in ((chosen, other), (other, chosen)):
                return operate("min" if test.left == chosen else "max", chosen, other)
    step = (chosen - other).constant
    if step in (1, -1) and any(type(atom) is Operation and atom.name == "%" for atom in condition.atoms):
        holds = condition if test.name in ("<", "==", "!=") else operate("!=", condition, ZERO)
        return other + holds * number(step)
    return None


def _divide(left: SymInt, right: SymInt) -> SymInt | None:
    if not right.sizeofs:
        return left.over(right) if left.sizeofs or left.constant is None else None
    # Bytes over bytes is a number of elements.
    return left.over(right) or operate("/", left.plain, right.plain)


def _same_atom(first: Atom, second: Atom) -> bool:
    if isinstance(first, SizeOf) and isinstance(second, SizeOf):
        return first.type.key == second.type.key
    return first == second


def _plain_atom(atom: Atom) -> SymInt | None:
    return bytes_of(atom.type) if isinstance(atom, SizeOf) else None


Guards = tuple[SymInt, ...]
"""Conditions that hold on every path to a place."""


class Place(NamedTuple):
    """Storage, or a part of it."""

    root: Symbol
    steps: tuple[Selector, ...] = ()

    def then(self, step: Selector) -> Place:
        return Place(self.root, (*self.steps, step))


class BufferKind(StrEnum):
    ALLOCATION = "allocation"
    ARRAY = "array"
    OBJECT = "object"
    STATIC = "static"
    """A static local, which outlives its function."""
    DYNAMIC = "dynamic"
    """`extern __shared__`"""
    CONTAINER = "container"
    SCOPED = "scoped"
    """A local container of a type that we cannot see."""
    TENSOR = "tensor"
    TEMPORARY = "temporary"
    """A tensor that ends with its statement."""
    VIEW = "view"
    """Memory that something else owns."""


@struct
class Buffer:
    """An allocation, an array, a container's storage or a single object."""

    bytes: SymInt | None
    home: MemorySpace
    site: Site
    kind: BufferKind = BufferKind.ALLOCATION
    allocator: str = ""


class Pointer(NamedTuple):
    target: Place
    offset: SymInt | None = ZERO
    """In bytes."""
    buffer: Buffer | None = None
    element: Type | None = None
    """The type that it pointed to before any cast to `void *`."""
    is_object: bool = False
    """The target is one object, not an array of them."""

    def moved(self, bytes: SymInt) -> Pointer:
        offset = self.offset and self.offset + bytes
        return Pointer(self.target, offset, self.buffer, self.element, self.is_object)

    @property
    def pointee(self) -> Place | None:
        if self.is_object:
            return self.target if self.offset == ZERO else None
        return self.target.then(self.offset or of(Symbol()))


def pointer_into(buffer: Buffer) -> Pointer:
    """The start of memory that is new to the program."""
    root = Symbol().child(POINTEE)
    root.storage = buffer
    return Pointer(Place(root), ZERO, buffer)
