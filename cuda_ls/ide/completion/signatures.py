"""The signatures of the call or the launch that the cursor is in."""

import re
from typing import NamedTuple

from cuda_ls.cuda import reference
from cuda_ls.cuda.catalog import Symbol
from cuda_ls.ide.display import manual
from cuda_ls.ide.display.spelling import Signature, signature
from cuda_ls.ide.index.cursor import LAUNCH, Bracket, Cursor, cursor_at
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.library_names import LibraryNames
from cuda_ls.ide.index.subject import entity_named
from cuda_ls.ide.index.words import KEYWORDS
from cuda_ls.sema.classes import class_type
from cuda_ls.sema.entities import CONSTRUCTORS, Class, Function, Overloads
from cuda_ls.sema.lookup import members_of
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import Entity

_CONFIGURATION = ("dim3 grid", "dim3 block", "size_t sharedBytes = 0", "cudaStream_t stream = 0")
_LAUNCH = Signature(
    f"<<<{', '.join(_CONFIGURATION)}>>>",
    _CONFIGURATION,
    "The blocks of the grid, the threads of each block, the bytes of `extern __shared__` memory that each "
    "block gets, and the stream.",
)
_CALLEE = re.compile(r"\b(\w+)\s*(?:<[^;{}]*?>\s*)?(<< ?<[^;]*>> ?>\s*)?\Z")
_DECLARED_AS = re.compile(r"\b(\w+)(?:\s+|<(?:[^;<>(){}]|<[^;<>(){}]*>)*>\s*)\Z")
_LOOK_BACK = 400


class Callee(NamedTuple):
    name: str
    bracket: Bracket
    functions: list[Function]
    entry: reference.Entry | None
    is_launch: bool = False
    symbol: Symbol | None = None
    """Of a library."""


class Help(NamedTuple):
    signatures: list[Signature]
    active: int
    parameter: int


def callee_at(library: Library, cursor: Cursor, bracket: Bracket) -> Callee | None:
    floor = max(bracket.start - _LOOK_BACK, cursor.text.rfind(";", 0, bracket.start) + 1)
    found = _callee_name(cursor, floor, bracket.start) if bracket.kind == "(" else None
    if found is None or found[1] in KEYWORDS:
        return None
    name, start = found[1], found.start()
    declared = _DECLARED_AS.search(cursor.text, floor, start)
    if declared and declared[1] not in KEYWORDS:  # `dim3 grid(`
        name, start = declared[1], declared.start()
    functions = _functions(entity_named(cursor, name, start))
    if not functions and not library.cuda_only:
        symbol = LibraryNames(library, cursor, start).symbol(name)
        if symbol and not manual.is_in_reference(symbol):
            return Callee(name, bracket, [], None, symbol=symbol)
    is_member = cursor.text[floor:start].rstrip().endswith((".", "->"))
    return Callee(name, bracket, functions, None if is_member else reference.lookup(name), bool(found[2]))


def _callee_name(cursor: Cursor, floor: int, end: int) -> re.Match[str] | None:
    """Takes the last match, since `a < b && f<T>(` also reads as `a` with template arguments."""
    head = cursor.text[floor:end].rstrip()
    launch = re.search(r"<< ?<.*>> ?>\Z", head, re.DOTALL)
    operand = cursor.operand_before(floor + (launch.start() if launch else len(head)))
    start = cursor.text.rfind(operand, floor, end) if operand else -1
    return _CALLEE.search(cursor.text, start, end) if start >= 0 else None


def _functions(entity: Entity | None) -> list[Function]:
    if isinstance(entity, Class):
        scope = members_of(class_type(Resolver(entity.item, entity.scope), entity, None))
        entity = scope.names.get(CONSTRUCTORS) if scope else None
    return entity.functions if isinstance(entity, Overloads) else []


def signature_help(library: Library, path: str, offset: int) -> Help | None:
    source = library.index(path).read(path)
    cursor = cursor_at(library, source, offset) if source else None
    if cursor is None:
        return None
    for bracket in reversed(cursor.brackets):
        index = len(bracket.separators)
        if bracket.is_block:
            break
        if bracket.kind == LAUNCH:
            return Help([_LAUNCH], 0, index)
        callee = callee_at(library, cursor, bracket)
        if callee and (signatures := _signatures(library, cursor, callee)):
            fitting = (
                n
                for n, overload in enumerate(signatures)
                if index < len(overload.parameters) or "..." in overload.parameters
            )
            active = next(fitting, 0)
            parameters = signatures[active].parameters
            return Help(signatures, active, min(index, len(parameters) - 1) if "..." in parameters else index)
        if callee:
            break
    return None


def _signatures(library: Library, cursor: Cursor, callee: Callee) -> list[Signature]:
    functions = [function for function in callee.functions if function.is_kernel or not library.cuda_only]
    found = [signature(function) for function in functions]
    if entry := callee.entry:
        about = manual.explanation(entry, cursor.analysis.settings.target)
        found += [
            Signature(overload.label, overload.parameters, about)
            for overload in entry.signatures
            if overload.parameters or entry.kind == "function"
        ]
    if symbol := callee.symbol:
        found += [
            Signature(overload.label, overload.parameters, symbol.documentation)
            for overload in symbol.signatures
            if overload.parameters or symbol.kind in ("function", "method")
        ]
    macro = cursor.unit.macros.current(callee.name)
    if not found and macro and macro.parameters is not None and not library.cuda_only:
        names = (*macro.parameters[:-1], "...") if macro.variadic else macro.parameters
        return [Signature(f"{macro.name}({', '.join(names)})", names)]
    return found
