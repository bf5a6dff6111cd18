"""Declarations and amounts, in words."""

import re
from typing import NamedTuple

from cuda_ls.flow.symbolic import POINTEE, ZERO, Symbol, SymInt
from cuda_ls.ide.index.declarations import Declaration
from cuda_ls.sema.entities import Function
from cuda_ls.syntax import tree
from cuda_ls.syntax.items import Item, Site
from cuda_ls.syntax.masking import UNSEEN_ATTRIBUTE

_LONGEST = 120
_LITERAL_OR_SPACE = re.compile(r"""\s+|"[^"]*"|'[^'\n]*'""")
_UNITS = ("KiB", "MiB", "GiB", "TiB")


class Signature(NamedTuple):
    label: str
    parameters: tuple[str, ...]
    """Each is a part of the label."""
    documentation: str = ""


def shortened(text: str, longest: int = _LONGEST) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def byte_count(count: int) -> str:
    power = min((count.bit_length() - 1) // 10, len(_UNITS))
    if power < 1:
        return counted(count, "byte")
    return f"{count / 1024**power:,.2f}".rstrip("0").rstrip(".") + f" {_UNITS[power - 1]}"


def formula(size: SymInt) -> str | None:
    """None if it holds an unknown that has no name of its own."""
    terms = []
    for atoms, factor in size.plain.terms.items():
        names = [name for atom in atoms if isinstance(atom, Symbol) and (name := _path(atom))]
        if len(names) < len(atoms):
            return None
        terms.append(" * ".join([str(factor)] * (factor != 1 or not names) + sorted(names)))
    return " + ".join(terms).replace("+ -", "- ")


def _path(symbol: Symbol) -> str | None:
    """A variable, or a field of one. What a pointer points to counts as the variable."""
    if symbol.parent is None:
        return symbol.name if symbol.name.isidentifier() else None
    owner = _path(symbol.parent)
    if symbol.step in (POINTEE, ZERO):
        return (
            owner if symbol.step == POINTEE or (symbol.type is None or not symbol.type.is_integer) else None
        )
    return f"{owner}.{symbol.step}" if owner and isinstance(symbol.step, str) else None


def with_literals(scanned: str, written: str) -> str:
    """Scanned code on one line, with its literals from the same range of the source: the scan masks them."""
    return _LITERAL_OR_SPACE.sub(
        lambda found: " " if found[0].isspace() else written[found.start() : found.end()], scanned
    ).strip()


def quoted(site: Site) -> str:
    """On one line, as the user spelled it where they did."""
    if span := site.spelled:
        scanned, written = (
            text[span.start : span.end] for text in (site.item.file.scan.code, site.source.text)
        )
        return with_literals(scanned, written)
    return site.text


def _text(item: Item, node: tree.Node) -> str:
    return shortened(quoted(Site(item, node.start, node.end)))


def _declarator(item: Item, type: tree.Node, name: str) -> str:
    if isinstance(type, tree.Derived) and type.kind is not tree.Derivation.ELABORATED:
        if type.kind in (tree.Derivation.POINTER, tree.Derivation.REFERENCE):
            return _declarator(item, type.inner, type.kind + name)
        name = f"({name})" if name[:1] in ("*", "&") else name
        length = _text(item, type.length) if type.length else ""
        return _declarator(
            item, type.inner, f"{name}[{length}]" if type.kind is tree.Derivation.ARRAY else f"{name}(…)"
        )
    if isinstance(type, tree.Record | tree.Enum):
        own = type.name.name if type.name else None
        return f"{own or '{…}'} {name}".strip()
    return f"{type.name if isinstance(type, tree.Builtin) else _text(item, type)} {name}".strip()


def _qualifiers(attributes: dict[str, str]) -> str:
    hidden = (UNSEEN_ATTRIBUTE, "bitfield", "noexcept", "...", "__restrict__", "__restrict")
    return "".join(
        f"{name}{' '.join(text.split())} " for name, text in attributes.items() if name not in hidden
    )


def variable(item: Item, node: tree.VariableDecl) -> str:
    name = node.name if node.name.isidentifier() else ""
    return _qualifiers(node.attributes) + _declarator(item, node.type, name)


def _template(item: Item, parameters: list[tree.TemplateParameter] | None) -> str:
    names = []
    for parameter in parameters or ():
        written = re.search(rf"([\w:]+)[\s.]+{re.escape(parameter.name)}\s*[,=>]", item.parsed.expansion.text)
        kind = "typename" if parameter.is_type else written[1] if written else "auto"
        names.append(f"{kind}{'...' * parameter.is_pack} {parameter.name}".strip())
    return f"template <{', '.join(names)}> " if names else ""


def signature(function: Function) -> Signature:
    node, item = function.node, function.item
    parameters = []
    for index, parameter in enumerate(node.parameters):
        default = function.default(index)
        parameters.append(
            variable(item, parameter) + (f" = {_text(default[1], default[0])}" if default else "")
        )
    parameters += ["..."] * node.is_variadic
    name = f"{function.owner.name}::{function.name}" if function.owner else function.name
    head = _declarator(item, node.returns, name) if node.returns else name
    before = _template(item, function.template) + _qualifiers(function.attributes)
    return Signature(f"{before}{head}({', '.join(parameters)})", tuple(parameters))


def declared_as(declaration: Declaration) -> str:
    node, item, name = declaration.node, declaration.sites[0].item, declaration.name
    if declaration.function:
        return signature(declaration.function).label
    if isinstance(node, tree.VariableDecl):
        return variable(item, node)
    if isinstance(node, tree.Alias):
        return f"{_template(item, node.template)}using {name} = {_declarator(item, node.type, '')}"
    if isinstance(node, tree.Record):
        return f"{_template(item, node.template)}{'union' if node.is_union else 'struct'} {name}"
    return f"enum {name}" if declaration.kind == "enum" else name
