"""Fixes to a byte count."""

from collections.abc import Callable

from cuda_ls.analysis import Site
from cuda_ls.analysis.cursor import Precedence
from cuda_ls.analysis.pointer_names import pointer_expression
from cuda_ls.analysis.program import Program
from cuda_ls.analysis.references import is_in_scope, local_variable, mentions_in
from cuda_ls.analysis.sizes.faults import Fault, Memory, memories
from cuda_ls.analysis.surroundings import has_conditional_text, is_in_template
from cuda_ls.analysis.timeline import own_site
from cuda_ls.analysis.value_uses import holder_of, is_local, names_storage
from cuda_ls.cuda.api import Effect
from cuda_ls.flow.events import Transfer
from cuda_ls.flow.symbolic import ZERO, SizeOf, SymInt, number
from cuda_ls.lint.finding import Fix
from cuda_ls.lint.rewrite import wrap
from cuda_ls.rules.safety import has_one_meaning, is_complete, is_shadowed
from cuda_ls.sema.types import Type, TypeKind
from cuda_ls.text.edits import Edit
from cuda_ls.text.source import Span

Resize = Callable[[SymInt], SymInt | None]


def type_name(program: Program, type: Type, near: Site) -> str | None:
    """A name for a type that is valid at a site: the one that the program uses for it, if it can."""
    if type.kind is TypeKind.POINTER and type.inner and not type.spelled:
        inner = type_name(program, type.inner, near)
        return inner and f"{inner} *"
    spelled = type.spelled
    if spelled and is_in_scope(spelled, near):
        return spelled.text
    for text in (spelled.text if spelled else None, type.name):
        if text and (known := program.host.type_named(text, near)) and known.key == type.key:
            return text
    return None


def element_size(program: Program, memory: Memory, near: Site, at_call: bool) -> str | None:
    """The operand for `sizeof`.

    In a template, only the pointer itself names the element in every instance.
    """
    spelled = memory.element.spelled or (memory.element.inner.spelled if memory.element.inner else None)
    is_foreign = spelled is not None and spelled.item is not near.item and is_in_template(spelled)
    name = None if is_foreign else type_name(program, memory.element, near)
    is_plain_pointer = (
        memory.pointer.element is memory.element
        and not memory.pointer.is_object
        and (pointer := pointer_expression(memory.operand.site))
        and (names_storage(pointer) or pointer.declared_type)
    )
    if name is None and at_call and is_plain_pointer and memory.operand.site.item is near.item:
        return f"*{memory.name}"
    return name


def scale(count: Site, suffix: str) -> list[Edit] | None:
    return wrap(count, "", suffix, Precedence.MULTIPLICATIVE)


def is_evident(transfer: Transfer, resize: Resize, shares_size: bool = False) -> bool:
    """With its new size an allocation only grows, or the call covers each of its buffers exactly.

    Anything else may be what a correct program means: a part of a buffer, or room to spare. `shares_size`
    says that the allocations which are computed from the same text change with it.
    """
    total = transfer.total
    if total is None or transfer.is_row or (wanted := resize(total)) is None:
        return False
    if transfer.effect is Effect.ALLOCATES:
        growth = wanted.plain - total.plain
        return all(factor > 0 for factor in growth.terms.values())
    for value, _ in transfer.memory:
        pointer = value.pointer
        held = pointer.buffer.bytes if pointer and pointer.buffer and pointer.offset == ZERO else None
        held = resize(held) if held and shares_size else held
        if held is None or held.plain != wanted.plain:
            return False
    return bool(transfer.memory)


def replacing(sizeof: SizeOf, bytes: SymInt) -> Resize:
    """What becomes of sizes when one `sizeof` is rewritten."""
    return lambda size: size.mapped(
        lambda atom: bytes if isinstance(atom, SizeOf) and atom.site == sizeof.site else None
    )


def can_name(program: Program, memory: Memory, name: str, near: Site) -> bool:
    """The name means the element here, in every configuration, and the text serves nothing else."""
    spelled = memory.element.spelled
    return (
        has_one_meaning(near)
        and is_complete(memory.element, near)
        and not (spelled and has_conditional_text(spelled.item))
        and (name.startswith("*") or not is_shadowed(program, name, near))
        and (name.startswith("*") or spelled is None or name == spelled.text)
    )


def _shared_sizeof(program: Program, fault: Fault) -> Span | None:
    """Where the `sizeof` is written, if correcting it there suits every use of the count."""
    sizeof = fault.sizeof
    if sizeof is None or sizeof.type.kind is TypeKind.ARRAY or not _all_uses_agree(program, fault, sizeof):
        return None
    return sizeof.site.spelled or sizeof.site.written


def _is_safe_where_written(program: Program, fault: Fault, sizeof: SizeOf, name: str) -> bool:
    assert fault.memory
    # Other files may use a global or a helper.
    if sizeof.site.item is not own_site(fault.transfer).item or not can_name(
        program, fault.memory, name, sizeof.site
    ):
        return False
    resize = replacing(sizeof, number(fault.memory.size))
    return sizeof.type.size == fault.memory.size or all(
        is_evident(transfer, resize, shares_size=True)
        for summary in program.code
        if summary.function.item is sizeof.site.item
        for transfer in summary.transfers
        if transfer.count.value.integer
        and any(own.site == sizeof.site for own in transfer.count.value.integer.sizeofs)
    )


def correct_sizeof(program: Program, fault: Fault) -> Fix | None:
    """Where it is written, if every use of the count wants the same type; else in this call alone."""
    transfer, sizeof, memory = fault.transfer, fault.sizeof, fault.memory
    if sizeof is None or memory is None:
        return None
    is_inline = transfer.site.contains(sizeof.site)
    if written := _shared_sizeof(program, fault):
        same_function = sizeof.site.item is transfer.site.item
        name = element_size(
            program,
            memory,
            sizeof.site,
            is_inline or (same_function and _is_declared_before(program, memory, sizeof.site)),
        )
        if name and (sizeof.site.spelled or not name.startswith("*")):
            is_safe = _is_safe_where_written(program, fault, sizeof, name)
            return Fix(f"Use sizeof({name})", [Edit(written, f"sizeof({name})")], is_safe)
    name = element_size(program, memory, transfer.site, at_call=True)
    old = type_name(program, sizeof.type.element, transfer.site)
    if (
        transfer.via
        or not name
        or not old
        or not transfer.site.contains(transfer.count.site)
        or "3D" in transfer.name
    ):
        return None
    edits = scale(transfer.count.site, f" / sizeof({old}) * sizeof({name})")
    is_safe = (
        sizeof.type.kind is not TypeKind.ARRAY
        and can_name(program, memory, name, transfer.site)
        and not is_shadowed(program, old, transfer.site)
        and is_evident(transfer, replacing(sizeof, number(memory.size)))
    )
    return Fix(f"Count sizeof({name}) in this call", edits, is_safe) if edits else None


def _spelling(type: Type) -> str | None:
    """Instances of a template differ in their types, and agree in how they name them."""
    inner = _spelling(type.inner) if type.inner else None
    return type.spelled.text if type.spelled else inner and f"{inner} *"


def _is_declared_before(program: Program, memory: Memory, site: Site) -> bool:
    """The pointer can be named at a site in the same function."""
    pointer = pointer_expression(memory.operand.site)
    if pointer is None:
        return False
    if pointer.declared_type:
        return is_in_scope(pointer.site, site)
    variables = (local_variable(program, part) for part in pointer.walk())
    return all(is_in_scope(variable.site, site) for variable in variables if variable)


def _all_uses_agree(program: Program, fault: Fault, sizeof: SizeOf) -> bool:
    assert fault.memory
    place = sizeof.site.written or sizeof.site.span
    users = [
        transfer
        for summary in program.code
        for transfer in summary.transfers
        if (count := transfer.count.value.integer)
        and any((own.site.written or own.site.span) == place for own in count.sizeofs)
    ]
    if not all(_may_count(transfer, fault.memory.element) for transfer in users):
        return False
    calls = {
        site
        for transfer in users
        for site in (transfer.site, *transfer.via)
        if site.item is sizeof.site.item or not transfer.via
    }
    is_argument = any(call.contains(sizeof.site) for call in (*calls, fault.transfer.site))
    return (is_argument and sizeof.site.macro is None) or _is_kept_only_for(program, sizeof.site, calls)


def _may_count(transfer: Transfer, wanted: Type) -> bool:
    """One of its buffers holds the wanted type, or nothing says what they hold."""
    elements = [memory.element for memory in memories(transfer)]
    spelling = _spelling(wanted)
    return (not elements and not transfer.via) or any(
        element.key == wanted.key or (spelling is not None and _spelling(element) == spelling)
        for element in elements
    )


def _is_kept_only_for(program: Program, sizeof: Site, calls: set[Site]) -> bool:
    """It is kept in a variable or a macro, and each mention of that is in one of these calls.

    Mentions are counted in the text, so that those in code which this build leaves out count too.
    """
    variable = None if sizeof.macro else holder_of(sizeof)
    name = variable.site.text if variable else sizeof.macro
    if name is None:
        return False
    mentions = program.mentions(name, sizeof if variable and is_local(variable) else None)
    return mentions == sum(mentions_in(call, name) for call in calls) + (variable is not None)
