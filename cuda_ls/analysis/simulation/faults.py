"""The machine's witnesses, as rules see them."""

from typing import cast

from cuda_ls.analysis.cursor import Cursor, cursor_at
from cuda_ls.analysis.program import Program
from cuda_ls.ir import nodes as ir
from cuda_ls.ir.types import Kind
from cuda_ls.ir.types import Space as Space
from cuda_ls.machine.inputs.witnesses import EmptyGrid as EmptyGrid
from cuda_ls.machine.witnesses import AccessKind as AccessKind
from cuda_ls.machine.witnesses import Collision as Collision
from cuda_ls.machine.witnesses import DivergentBarrier as DivergentBarrier
from cuda_ls.machine.witnesses import EndlessLoop as EndlessLoop
from cuda_ls.machine.witnesses import Guard as Guard
from cuda_ls.machine.witnesses import LaneFault as LaneFault
from cuda_ls.machine.witnesses import LaunchRecord as LaunchRecord
from cuda_ls.machine.witnesses import Loss as Loss
from cuda_ls.machine.witnesses import LostValue as LostValue
from cuda_ls.machine.witnesses import MaskFault as MaskFault
from cuda_ls.machine.witnesses import Misaligned as Misaligned
from cuda_ls.machine.witnesses import NullAccess as NullAccess
from cuda_ls.machine.witnesses import Outcome as Outcome
from cuda_ls.machine.witnesses import OutOfBounds as OutOfBounds
from cuda_ls.machine.witnesses import Parting as Parting
from cuda_ls.machine.witnesses import Place as Place
from cuda_ls.machine.witnesses import Race as Race
from cuda_ls.machine.witnesses import Scope as Scope
from cuda_ls.machine.witnesses import Spare as Spare
from cuda_ls.machine.witnesses import Storage as Storage
from cuda_ls.machine.witnesses import StrideFault as StrideFault
from cuda_ls.machine.witnesses import Thread as Thread
from cuda_ls.machine.witnesses import Touch as Touch
from cuda_ls.machine.witnesses import Uncovered as Uncovered
from cuda_ls.machine.witnesses import UndefinedLane as UndefinedLane
from cuda_ls.machine.witnesses import UnwrittenRead as UnwrittenRead
from cuda_ls.machine.witnesses import Witness as Witness
from cuda_ls.machine.witnesses import WrappedIndex as WrappedIndex
from cuda_ls.machine.witnesses import WrongBlock as WrongBlock
from cuda_ls.machine.witnesses import WrongMask as WrongMask
from cuda_ls.machine.witnesses import WrongStride as WrongStride
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import IDENTIFIER
from cuda_ls.syntax.items import Site
from cuda_ls.text.source import Span


def site_of(site: ir.Site | None) -> Site:
    """The IR only carries the sites that lowering gave it."""
    assert site is not None
    return cast(Site, site)


def statement_of(site: ir.Site | None) -> Site | None:
    """The whole expression of the statement that holds a site, such as the assignment to it."""
    cursor = cursor_at(site_of(site))
    statement = cursor and cursor.enclosing(tree.Expression)
    return statement.children()[0].site if statement else None


def callee_name(site: ir.Site | None) -> Site:
    """Of the function or the method that is called there."""
    cursor = cursor_at(site_of(site))
    callee = cursor and cursor.callee
    if callee and isinstance(callee.node, tree.Member):
        callee = callee.child(callee.node.name)
    return callee.site if callee else site_of(site)


def arguments_at(site: ir.Site | None) -> list[Site]:
    cursor = cursor_at(site_of(site))
    return [argument.site for argument in cursor.arguments] if cursor else []


def target_of(site: ir.Site | None) -> Site:
    """The `a[i]` of `a[i] += x` or `a[i]++`. Any other site is its own."""
    cursor = cursor_at(site_of(site))
    changes = cursor and (
        isinstance(cursor.node, tree.Assign) or cursor.operator in ("++", "--", "x++", "x--")
    )
    return cursor.children()[0].site if cursor and changes else site_of(site)


def keyword_of(statement: ir.Site | None) -> Site:
    site = site_of(statement)
    return site._replace(end=site.start + len(IDENTIFIER.findall(site.expanded)[0]))


def has_atomic_add(update: ir.Expression) -> bool:
    """Of its type. There is none for a signed integer of 64 bits."""
    type = update.type
    return type is not None and (
        type.size == 4 or (type.size == 8 and type.kind in (Kind.FLOAT, Kind.UNSIGNED))
    )


def operator_span(site: ir.Site | None) -> tuple[Span, str] | None:
    """Of a comparison or an assignment, with its spelling, if it can be edited."""
    cursor = cursor_at(site_of(site))
    if cursor is None or not isinstance(cursor.node, tree.Binary | tree.Assign) or not cursor.site.spelled:
        return None
    spelling = cursor.node.operator + "=" * isinstance(cursor.node, tree.Assign)
    left, right = (child.with_parentheses.spelled for child in cursor.children())
    start = cursor.item.file.scan.code.find(spelling, left.end, right.start) if left and right else -1
    return (Span(cursor.site.span.path, start, start + len(spelling)), spelling) if start >= 0 else None


def declaration_of(site: ir.Site | None) -> Cursor | None:
    """The declaration of the local that a name refers to, if it has an initialiser."""
    use = cursor_at(site_of(site))
    function = use and use.enclosing(tree.FunctionDecl)
    found = [
        cursor
        for cursor in (function.walk() if function and use else ())
        if isinstance(cursor.node, tree.VariableDecl) and cursor.node.initial
        if use and cursor.node.name == use.identifier and cursor.node.end <= use.node.start
    ]
    return found[-1] if found else None


def is_lost_in_every_build(program: Program, lost: LostValue) -> bool:
    """A branch that a template or an `#if` leaves out of the IR may use the value."""
    if lost.loss not in (Loss.UNUSED, Loss.UNREAD):
        return True
    if lost.declared is None or any(
        site_of(site).item is not site_of(lost.declared).item for site in lost.writes
    ):
        return False
    # The file's text has the branches of an `#if`, and the expanded text has the uses within macros.
    declared, writes = site_of(lost.declared), {site_of(site) for site in lost.writes}
    in_writes = sum(IDENTIFIER.findall(site.expanded).count(lost.name) for site in writes)
    expanded = IDENTIFIER.findall(declared.item.parsed.expansion.text).count(lost.name)
    return max(expanded, program.mentions(lost.name, declared)) == in_writes + 1
