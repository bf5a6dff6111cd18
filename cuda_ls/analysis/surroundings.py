"""How an expression is used, judging by the syntax around it. Asked only of would-be findings."""

import re
from collections.abc import Iterator
from itertools import pairwise

from cuda_ls.analysis.function_trees import storage_name
from cuda_ls.cuda.host_library import CHECKING_MACRO
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.masking import MACRO_NAME, UNSEEN_ATTRIBUTE

_MACRO = re.compile(MACRO_NAME)
_EXPECTS_FAILURE = re.compile(r"^(?:EXPECT|ASSERT|CHECK|REQUIRE)_(?:(?:ANY_)?THROWS?|DEATH)")
_OFFLOADS = re.compile(r"\s*(?:acc|omp\s+target)\b")


def _children(node: tree.Node, site: Site) -> Iterator[tree.Node]:
    yield from tree.children(node)
    if isinstance(node, tree.FunctionDecl) and node.body and node.start <= site.start < node.end:
        body = node.body()
        yield from (body.initializers, body.block)


def _paths(site: Site) -> Iterator[tuple[tree.Node, ...]]:
    """Each node of the declaration that holds a site, followed by those around it."""
    pending: list[tuple[tree.Node, ...]] = [(node,) for node in site.item.parsed.declarations]
    while pending:
        path = pending.pop()
        yield path
        pending += [(child, *path) for child in _children(path[0], site)]


def enclosing(site: Site) -> tuple[tree.Node, ...]:
    """The smallest node that holds a site, and those around it. Empty if none does."""
    holding = (path for path in _paths(site) if path[0].start <= site.start and site.end <= path[0].end)
    return min(holding, key=lambda path: (path[0].end - path[0].start, -len(path)), default=())


def declaration(name: Site) -> tree.VariableDecl | None:
    """Of the variable that is declared at a site."""
    return next((node for node in enclosing(name)[:2] if isinstance(node, tree.VariableDecl)), None)


def initialized_variable(site: Site) -> str | None:
    """The local whose initialiser holds a site."""
    path = enclosing(site)
    if not any(isinstance(node, tree.FunctionDecl) for node in path):
        return None
    return next((node.name for node in path if isinstance(node, tree.VariableDecl)), None)


def is_only_computed_with(part: Site, whole: Site) -> bool:
    """Only operators and casts stand between the two, so no overload depends on the part's type."""
    return all(
        isinstance(node, (tree.Binary, tree.Unary, tree.Cast))
        for node in enclosing(part)[1:]
        if whole.start <= node.start and node.end <= whole.end
    )


def is_unqualified_pointer(name: Site) -> bool:
    """It is declared as a pointer to a builtin type, with no `const` or `volatile`."""
    variable = declaration(name)
    return (
        variable is not None
        and isinstance(variable.type, tree.Derived)
        and isinstance(variable.type.inner, tree.Builtin)
        and not _is_auto(variable.type)
        and variable.attributes.keys().isdisjoint(("const", "volatile"))
    )


def user(site: Site) -> tree.Node | None:
    """What takes an lvalue, past the operators that keep it one."""
    path = enclosing(site)
    for node, outer in pairwise(path):
        is_passed_on = (
            (isinstance(outer, tree.Conditional) and node is not outer.condition)
            or (isinstance(outer, tree.Member) and not outer.through_pointer)
            or (
                isinstance(outer, tree.Cast)
                and isinstance(outer.type, tree.Derived)
                and outer.type.kind is tree.Derivation.REFERENCE
            )
        )
        if not is_passed_on:
            return outer
    return None


def is_evaluated_in_place(site: Site) -> bool:
    """Not in what a macro that we cannot see may put off, leave out or give to the device."""
    path = enclosing(site)
    for node, outer in pairwise(path):
        if isinstance(outer, tree.Lambda) and UNSEEN_ATTRIBUTE in outer.attributes:
            return False
        if isinstance(outer, tree.Call) and node in outer.arguments and (name := _macro_name(outer)):
            if not (node is outer.arguments[0] and CHECKING_MACRO.search(name)):
                return False
        elif _is_body_of_macro(node, outer, site.item.parsed.expansion.text):
            return False
    return True


def _macro_name(node: tree.Node) -> str | None:
    """Of a call that is spelled like a macro's use. Those that we can see are expanded by now."""
    callee = node.callee if isinstance(node, tree.Call) else None
    return callee.name if isinstance(callee, tree.Name) and _MACRO.fullmatch(callee.name) else None


def _is_body_of_macro(node: tree.Node, outer: tree.Node, text: str) -> bool:
    """`FORALL(i, n) { ... }` is read as a loop. Without the braces, it is read as two statements."""
    if isinstance(outer, tree.Loop):
        return node is outer.body and _MACRO.match(text, outer.start) is not None
    position = outer.statements.index(node) if isinstance(outer, tree.Block) else 0
    head = outer.statements[position - 1] if isinstance(outer, tree.Block) and position else None
    name = _macro_name(head.value) if isinstance(head, tree.Expression) else None
    return bool(
        head and name and not CHECKING_MACRO.search(name) and ";" not in text[head.start : node.start]
    )


def _within(node: tree.Node, site: Site) -> Iterator[tree.Node]:
    pending = [node]
    while pending:
        yield (inner := pending.pop())
        pending += _children(inner, site)


def _is_null(node: tree.Node) -> bool:
    if isinstance(node, tree.Cast):
        return _is_null(node.operand)
    return (isinstance(node, tree.Literal) and not node.value) or (
        isinstance(node, tree.Name) and node.name == "NULL"
    )


def guards_against_null(condition: Site, use: Site) -> bool:
    """The use stands under `if (p)` or `if (p != nullptr)`, in a statement that names that `p`."""
    path = enclosing(use)
    tests = [
        outer.condition
        for node, outer in pairwise(path)
        if isinstance(outer, tree.If) and node is outer.then and outer.condition.start == condition.start
    ]
    if not tests:
        return False
    sides = (
        [tests[0].left, tests[0].right]
        if isinstance(tests[0], tree.Binary) and tests[0].operator == "!="
        else tests
    )
    tested = [storage_name(side) for side in sides if not _is_null(side)]
    statement = next(
        (node for node, outer in pairwise(path) if isinstance(outer, (tree.Block, tree.If))), path[0]
    )
    return (
        len(tested) == 1 and tested[0] is not None and tested[0] in map(storage_name, _within(statement, use))
    )


def compares_address(condition: Site, pointer: Site) -> bool:
    """The condition compares a pointer with something other than null."""
    name = next(map(storage_name, enclosing(pointer)[:1]), None)
    return name is not None and any(
        isinstance(node, tree.Binary)
        and node.operator in ("==", "!=", "<", ">", "<=", ">=")
        and name in (storage_name(node.left), storage_name(node.right))
        and not (_is_null(node.left) or _is_null(node.right))
        for root in enclosing(condition)[:1]
        for node in _within(root, condition)
    )


def is_short_circuited(site: Site) -> bool:
    """In an arm of `?:`, or to the right of `&&` or `||`."""
    path = enclosing(site)
    return any(
        (isinstance(outer, tree.Conditional) and node is not outer.condition)
        or (isinstance(outer, tree.Binary) and outer.operator in ("&&", "||") and node is outer.right)
        for node, outer in pairwise(path)
    )


def is_whole_statement(site: Site) -> bool:
    """The expression, or the call whose name this is, has its value dropped."""
    path = enclosing(site)
    if len(path) > 1 and isinstance(path[1], tree.Call) and path[1].callee is path[0]:
        path = path[1:]
    return len(path) > 1 and isinstance(path[1], tree.Expression)


def is_variable(site: Site) -> bool:
    """Under its casts it names storage, as `p`, `s->p` and `rows[i]` do."""
    node = next(iter(enclosing(site)), None)
    while isinstance(node, tree.Cast):
        node = node.operand
    return isinstance(node, (tree.Name, tree.Member, tree.Index))


def expects_failure(site: Site) -> bool:
    """A test provokes it: the call is to throw, or the function compares with such a failure."""
    if any(_EXPECTS_FAILURE.search(_macro_name(node) or "") for node in enclosing(site)):
        return True
    if "cudaErrorInvalid" not in site.item.parsed.expansion.text:
        return False
    return any(
        isinstance(path[0], tree.Name)
        and path[0].name in ("cudaErrorInvalidValue", "cudaErrorInvalidConfiguration")
        and isinstance(path[1], (tree.Binary, tree.Call))
        for path in _paths(site)
    )


def is_in_template(site: Site) -> bool:
    """A generic lambda is one too."""
    return any(
        (isinstance(node, (tree.FunctionDecl, tree.Record)) and node.template)
        or (isinstance(node, tree.Lambda) and any(_is_auto(each.type) for each in node.parameters))
        for node in enclosing(site)
    )


def _is_auto(type: tree.Node) -> bool:
    if isinstance(type, tree.Derived):
        return _is_auto(type.inner)
    return isinstance(type, tree.Builtin) and type.name == "auto"


def has_conditional_text(item: Item) -> bool:
    """Another configuration may compile this declaration differently."""
    return any(
        directive.kind.startswith("if") and item.start <= directive.start < item.end
        for directive in item.file.scan.directives
    )


def may_be_offloaded(site: Site) -> bool:
    """An OpenACC or OpenMP directive before it may move it to the device."""
    return any(
        directive.kind == "pragma"
        and site.item.start <= directive.start < site.span.start
        and _OFFLOADS.match(directive.argument)
        for directive in site.item.file.scan.directives
    )
