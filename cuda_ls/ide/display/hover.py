"""What to say about the name under the cursor, in Markdown."""

import re
from typing import NamedTuple

from cuda_ls.cuda import reference
from cuda_ls.cuda.api import MemorySpace
from cuda_ls.flow.symbolic import THREAD_SYMBOLS, Buffer, BufferKind
from cuda_ls.flow.values import Value
from cuda_ls.flow.walk.names import value_of_constant
from cuda_ls.ide.display import manual
from cuda_ls.ide.display.kernels import launches_of, shared_memory, summaries_of, uses_fp64
from cuda_ls.ide.display.macro_text import written_body
from cuda_ls.ide.display.markdown import block, code, link, link_to, paragraphs, plain
from cuda_ls.ide.display.memory import buffers_of, declared_home, variable_of
from cuda_ls.ide.display.spelling import (
    byte_count,
    counted,
    declared_as,
    formula,
    quoted,
    shortened,
    with_literals,
)
from cuda_ls.ide.index.analysis import Analysis
from cuda_ls.ide.index.branches import analysis_at
from cuda_ls.ide.index.declarations import Declaration, place_of
from cuda_ls.ide.index.library import Library
from cuda_ls.ide.index.library_names import library_symbol_at
from cuda_ls.ide.index.mentions import Mention
from cuda_ls.ide.index.subject import Subject, subject_at
from cuda_ls.sema.entities import Class, Declared, Function, Variable
from cuda_ls.sema.layout import POINTER_BYTES
from cuda_ls.sema.library_types import library_type
from cuda_ls.sema.lookup import resolve
from cuda_ls.sema.resolver import Resolver
from cuda_ls.sema.scopes import AMBIGUOUS
from cuda_ls.sema.types import UNKNOWN, Constant, Type
from cuda_ls.syntax import tree
from cuda_ls.syntax.expansion import closing_parenthesis, expand
from cuda_ls.syntax.items import Site
from cuda_ls.syntax.limits import TooLarge
from cuda_ls.syntax.macros import Macro
from cuda_ls.syntax.origins import Segment
from cuda_ls.text.source import Span

_LISTED = 8
_FIELDS_LISTED = 32
_LONGEST_TEXT = 1500
_COMMENT_MARKS = re.compile(r"(?m)^\s*(?:/[/*]+[!<]?|\*+(?!/))|\*+/\s*$")


class Hover(NamedTuple):
    span: Span
    markdown: str


def hover(library: Library, path: str, offset: int) -> Hover | None:
    analysis = analysis_at(library, path, offset)
    subject = subject_at(analysis, offset) if analysis else None
    text = _describe(library, analysis, subject) if analysis and subject else None
    return Hover(subject.span, text) if subject and text else None


def _describe(library: Library, analysis: Analysis, subject: Subject) -> str | None:
    mention, is_general = subject.mention, not library.cuda_only
    if subject.macro and subject.macro.macro and subject.macro.body_span:
        return _macro(library, analysis, subject, subject.macro.macro) if is_general else None
    if subject.declarations:
        return _declaration(library, analysis, subject, subject.declarations[0])
    symbol = library_symbol_at(library, analysis, subject.span.start) if is_general else None
    if symbol and not manual.is_in_reference(symbol):
        if subject.macro and subject.macro.macro and subject.macro.macro.body:  # The target gives its value.
            return paragraphs(_macro(library, analysis, subject, subject.macro.macro), symbol.documentation)
        known = library_type(symbol.name, analysis.settings.target.platform)
        return paragraphs(manual.library_page(symbol), _layout(known) if known else None)
    if mention and mention.owner:
        owner = analysis.source.text[max(subject.span.start - 10, 0) : subject.span.start].rstrip(".")
        entry = next(
            (reference.lookup(variable) for variable in THREAD_SYMBOLS if owner.endswith(variable)), None
        )
        if entry:
            return manual.page(entry, analysis.settings.target)
        type = mention.value.type if mention.value else UNKNOWN
        return block(f"{type} {subject.name}") if type is not UNKNOWN and is_general else None
    if subject.name == "sizeof":
        size = mention.value.integer if mention and mention.value else None
        return _layout(size.sizeofs[0].type) if size and size.sizeofs and is_general else None
    entry, known = (
        reference.lookup(subject.name),
        library_type(subject.name, analysis.settings.target.platform),
    )
    if entry:
        return paragraphs(manual.page(entry, analysis.settings.target), _layout(known) if known else None)
    if subject.macro and subject.macro.macro and subject.macro.macro.body:
        return _macro(library, analysis, subject, subject.macro.macro) if is_general else None
    return _layout(known) if known and (is_general or known.record) else None


def _declaration(
    library: Library, analysis: Analysis, subject: Subject, declaration: Declaration
) -> str | None:
    mention, function = subject.mention, declaration.function
    if function and function.is_kernel:
        about_cuda = _kernel(library, analysis, function)
    else:
        about_cuda = _memory(analysis, mention, declaration) if mention else ""
    if library.cuda_only:
        return about_cuda
    has_several = function or (mention and mention.entity is AMBIGUOUS)
    heads = "\n".join(
        declared_as(overload) for overload in subject.declarations[: _LISTED if has_several else 1]
    )
    about = _type_or_value(analysis, mention, declaration) if mention else None
    return paragraphs(block(heads), about, about_cuda, _comment_above(declaration))


def _type_or_value(analysis: Analysis, mention: Mention, declaration: Declaration) -> str | None:
    entity = mention.entity
    if isinstance(entity, Declared | Class):
        entity = resolve(Resolver(entity.item, entity.scope), entity)
    if isinstance(entity, Type):
        meant = mention.value.meaning if mention.value else None
        return _layout(meant if isinstance(meant, Type) else entity)
    variable = variable_of(analysis, mention)
    value = (
        value_of_constant(entity)
        if isinstance(entity, Constant)
        else (variable and variable.constant) or mention.value
    )
    node = declaration.node
    is_auto = isinstance(node, tree.VariableDecl) and tree.has_auto(node.type)
    declared = variable or entity
    type = declared.type if isinstance(declared, Variable) else UNKNOWN
    return paragraphs(
        f"Type: {code(str(type))}" if is_auto and "?" not in type.key else None,
        _value(value) if value and not mention.writes else None,
    )


def _value(value: Value) -> str | None:
    if value.type.name == "dim3":
        axes = [value.field(axis, UNKNOWN).constant for axis in "xyz"]
        return None if None in axes else f"Value: `({', '.join(map(str, axes))})`"
    if value.constant is not None and value.type.is_integer:
        return f"Value: `{value.constant}`"
    return f"Value: `{value.number:.9g}`" if value.number is not None and value.fixed else None


def _layout(type: Type) -> str | None:
    size, alignment = type.size, type.alignment
    if size is None:
        return None
    head = f"{code(str(type))}: {counted(size, 'byte')}, aligned to {alignment}."
    if type.record is None or type.record.layout is None:
        return head
    rows, end = [], 0
    if type.record.is_polymorphic and 0 not in type.record.layout.offsets:
        rows, end = [f"{0:>6} {POINTER_BYTES:>5}  // vtable pointer"], POINTER_BYTES
    names = [*[""] * len(type.record.bases), *type.record.fields]
    for name, field, offset in zip(names, type.record.subobjects, type.record.layout.offsets, strict=True):
        rows += [f"{end:>6} {offset - end:>5}  // padding"] * (offset > end)
        rows.append(f"{offset:>6} {field.size:>5}  {_subobject(name, field)}")
        end = max(end, offset + (field.size or 0))
    rows += [f"{end:>6} {size - end:>5}  // padding"] * (size > end)
    return paragraphs(
        head,
        block("\n".join(["offset bytes", *rows[:_FIELDS_LISTED], *["…"] * (len(rows) > _FIELDS_LISTED)])),
    )


def _subobject(name: str, type: Type) -> str:
    """A base has no name, and an anonymous member has one that is no identifier."""
    if name and not name.isidentifier():
        return "union {…}" if type.record and type.record.is_union else "struct {…}"
    return f"{type} {name}".rstrip()


def _memory(analysis: Analysis, mention: Mention, declaration: Declaration) -> str:
    variable = variable_of(analysis, mention)
    type = variable.type if variable else mention.value.type if mention.value else UNKNOWN
    buffers = buffers_of(analysis, mention, analysis.observation_at(mention.site.span.start))
    if not buffers and variable and variable.buffer and declared_home(declaration):
        buffers = [variable.buffer]
    lines = [
        _buffer(buffer, type, declaration)
        for buffer in buffers[:_LISTED]
        if buffer.home is not MemorySpace.UNKNOWN
    ]
    return "\n".join(f"- {line}" for line in lines) if len(lines) > 1 else "".join(lines)


def _buffer(buffer: Buffer, type: Type, declaration: Declaration) -> str:
    text = f"**{buffer.home.capitalize()} memory**"
    size, element = buffer.bytes.constant if buffer.bytes else None, type.inner
    if buffer.kind is BufferKind.DYNAMIC:
        text += ", sized by the launch's third argument"
    elif size is not None:
        text += f", {byte_count(size)}"
        if element and element.size and size % element.size == 0:
            text += f" ({size // element.size:,} of {code(str(element))})"
    elif buffer.bytes and (spelled := formula(buffer.bytes)):
        text += f", {code(spelled)} bytes"
    place = link_to(buffer.site.source, buffer.site.span.start)
    if buffer.kind is BufferKind.ALLOCATION:
        return f"{text}, allocated at {place} by {code(shortened(quoted(buffer.site)))}."
    return f"{text}." if buffer.site.span == declaration.sites[0].span else f"{text}, declared at {place}."


def _kernel(library: Library, analysis: Analysis, kernel: Function) -> str:
    summaries = summaries_of(analysis, kernel)
    lines = []
    uses = [use for walked in summaries if (use := shared_memory(*walked))]
    if uses:
        low, high = min(use.static for use in uses), max(use.static for use in uses)
        amount = byte_count(high) if low == high else f"{byte_count(low)} to {byte_count(high)}"
        if not all(use.is_exact for use in uses):
            amount = f"at least {byte_count(low)}" if low else "of a size that is not known here"
        elif not high:
            amount = "none"
        dynamic = "; it uses dynamic too" if any(use.has_dynamic for use in uses) else ""
        lines.append(f"Static shared memory: {amount}{dynamic}.")
    if any(uses_fp64(*walked) for walked in summaries):
        lines.append("Uses FP64.")
    elif summaries:
        is_generic = any(summary.instance and summary.instance.is_generic for _, summary in summaries)
        lines.append("No FP64, unless its template arguments bring it." if is_generic else "No FP64.")
    launches = launches_of(library, analysis, kernel)
    listed = [
        f"- {link(launch.span.path, launch.line)} {code(shortened(f'<<<{launch.configuration}>>>'))}"
        for launch in launches
    ]
    count = f"{counted(len(launches), 'launch', 'launches')}:" if launches else "No launch was found."
    return paragraphs(" ".join(["**Kernel.**", *lines]), "\n".join([count, *listed[:_LISTED]]))


def _macro(library: Library, analysis: Analysis, subject: Subject, macro: Macro) -> str:
    parameters = f"({', '.join(macro.parameters)})" if macro.parameters is not None else ""
    if macro.body is None:
        return paragraphs(
            block(f"#define {macro.name}{parameters}"), "Its body depends on a condition that is not known."
        )
    body = with_literals(macro.body, written_body(library, subject.macro))
    parts = [block(shortened(f"#define {macro.name}{parameters} {body}".strip(), _LONGEST_TEXT))]
    _, start, end = subject.span
    item, text = analysis.item_before(start), analysis.reading_at(start).scan.code
    if item and text[start:end] == macro.name:
        use = text[start : (closing_parenthesis(text, end) if parameters else None) or end]
        clock = item.clock_at(start)
        try:
            expansion = expand(use, lambda name, _: item.macros.at(name, clock), set(item.macros.history))
        except TooLarge:
            return paragraphs(*parts, "Its expansion is too large to show.")

        def shown(segment: Segment) -> str:
            scanned = expansion.text[segment.start : segment.end]
            if segment.origin < 0:  # The expander does not spell out what `#` makes of an argument.
                return '"…"' if scanned == '""' else scanned
            written = (
                written_body(library, item.macros.definition(segment.macro, clock))
                if segment.macro
                else analysis.source.text[start : start + len(use)]
            )
            return with_literals(scanned, written[segment.origin :])

        expanded = " ".join(filter(None, map(shown, expansion.segments)))
        if expanded.replace(" ", "") != body.replace(" ", ""):
            parts += ["Expands to:", block(shortened(expanded, _LONGEST_TEXT))]
        if len(expanded) < _LONGEST_TEXT and not expanded.isdigit() and not re.search("[;{}]", expanded):
            probe = analysis.unit_at(start).probe(f"auto probed() {{ return {expanded}; }}", Site(item, 0, 0))
            is_integer = probe is not None and probe.result.constant is not None
            parts += [_value(probe.result) or ""] if probe and is_integer else []
    return paragraphs(*parts)


def _comment_above(declaration: Declaration) -> str | None:
    """The comment above the definition or, failing that, above a prototype."""
    for site in declaration.sites if not declaration.is_local else ():
        source, scan = site.source, site.item.file.scan
        is_member = declaration.kind in ("field", "method", "enumerator")
        at = source.line_start(place_of(site).start if is_member and not site.macro else site.item.start)
        texts: list[str] = []
        for start, end in reversed([comment for comment in scan.comments if comment[1] <= at]):
            gap = source.text[end:at]
            if gap.strip() or gap.count("\n") > 1 or source.text[source.line_start(start) : start].strip():
                break
            texts.insert(0, _COMMENT_MARKS.sub("", source.text[start:end]))
            at = start
        if text := " ".join(line for line in texts if re.search(r"\w", line)):
            return plain(shortened(text, _LONGEST_TEXT))
    return None
