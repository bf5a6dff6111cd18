"""What one statement of a header declares, if it is a function, a variable or an alias."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from cuda_ls.cuda.catalog import Kind, Signature, Symbol
from cuda_ls.ide.headers.statements import SPACES
from cuda_ls.ide.headers.tokens import Token, before, spelled, split, tokens_of
from cuda_ls.ide.index.words import KEYWORDS

TAGS = ("struct", "class", "union", "enum")
_SPECIFIERS = SPACES | {
    *("extern", "static", "inline", "constexpr", "virtual", "explicit", "mutable", "typedef", "typename"),
    *("__inline__", "__inline", "__forceinline__", "__extension__", "thread_local", '"C"', '"C++"', *TAGS),
}
_GIVE_TYPES = ("operator[]", "operator()", "operator*", "operator->")
"""The operators through which a member can be reached."""
_LONGEST_TEMPLATE = 200


class Template(NamedTuple):
    names: tuple[str, ...] = ()
    text: str = ""
    """What to write before the declaration."""


Named = tuple[Token, Symbol]
"""The symbol's name is not qualified yet."""


def is_name(token: Token) -> bool:
    return token.text.isidentifier() and token.text not in KEYWORDS


def without_template(tokens: list[Token]) -> tuple[Template, list[Token]]:
    template = Template()
    while len(tokens) > 1 and tokens[0].text == "template" and tokens[1].text[0] == "<":
        lasts = [(before(part, "=") or part)[-1] for part in split(tokens_of(tokens[1].text[1:-1]))]
        names = tuple(last.text if is_name(last) else "" for last in lasts)
        text = spelled(tokens[1:2])
        text = text if len(text) <= _LONGEST_TEMPLATE else f"<{', '.join(filter(None, names))}>"
        template, tokens = Template(names, f"template {text} " if names else ""), tokens[2:]
    return template, tokens


def type_text(tokens: list[Token]) -> str:
    return spelled(token for token in tokens if token.text not in _SPECIFIERS)


def declared_by(tokens: list[Token], template: Template, owner: str | None) -> Iterator[Named]:
    """`owner` is the class that it stands in. A constructor is a function with that name and no type."""
    words = [token.text for token in tokens]
    if "friend" in words or "template" in words[:2] or "static_assert" in words[:1] or "delete" in words[-1:]:
        return
    if words[0] in ("using", "namespace"):
        yield from _alias(tokens[1:], template, owner)
        return
    head = before(tokens, "=", ":")
    group = next((at for at, token in enumerate(head) if _holds_parameters(head, at)), None)
    if group is None or "typedef" in words or _is_indirect(head[group - 1]):
        yield from _variables(tokens, template, "alias" if "typedef" in words else "variable", owner)
    else:
        yield from _function(head, group, template, owner)


def _holds_parameters(tokens: list[Token], at: int) -> bool:
    if not at or tokens[at].text[0] != "(" or tokens[at].text[1:2] in '*&"0123456789':
        return False
    previous = tokens[at - 1]
    is_declarator = previous.text[0] == "(" and tokens[at - 2].text != "decltype"
    follows = tokens[at + 1 : at + 2]
    is_wrapped = bool(follows) and follows[0].text[0] == "("
    return not is_wrapped and (is_name(previous) or previous.text.startswith("operator") or is_declarator)


def _is_indirect(declarator: Token) -> bool:
    return declarator.text[0] == "(" and "*" in declarator.text


def _innermost_name(declarator: Token) -> Token:
    """Of `(*name)` or `(name)`."""
    inner = tokens_of(declarator.text[1:-1]) if declarator.text[0] == "(" else []
    name = next(filter(is_name, reversed(inner)), None)
    start = declarator.start + 1
    return Token(name.text, start + name.start, start + name.end) if name else declarator


def _function(head: list[Token], group: int, template: Template, owner: str | None) -> Iterator[Named]:
    token, prefix = _innermost_name(head[group - 1]), head[: group - 1]
    name, words = token.text.replace(" ", ""), {each.text for each in prefix}
    is_elsewhere = bool(prefix) and prefix[-1].text in ("::", "~")
    if is_elsewhere or "operator" in words or not (is_name(token) or (owner and name in _GIVE_TYPES)):
        return
    rest = before(head[group + 1 :], "requires", "override", "final", "try")
    qualifiers = before(rest, "->")
    result = type_text(rest[len(qualifiers) + 1 :] or prefix)
    if not result and name != owner:  # A deduction guide, or the use of a macro that is not known.
        return
    parts = map(spelled, split(tokens_of(head[group].text[1:-1])))
    parameters = tuple(part for part in parts if part != "void")
    label = f"{template.text}{result} {name}({', '.join(parameters)}) {spelled(qualifiers)}".strip()
    signature = Signature(label.replace("  ", " "), parameters)
    kind: Kind = "method" if owner else "function"
    yield token, Symbol(name, kind, (signature,), result, template=template.names, side=_side(words))


def _side(words: set[str]) -> Literal["host", "device", "both"]:
    if "__device__" in words:
        return "both" if "__host__" in words else "device"
    return "both" if "constexpr" in words else "host"


def _variables(tokens: list[Token], template: Template, kind: Kind, owner: str | None) -> Iterator[Named]:
    shared: list[Token] = []
    for position, part in enumerate(split(tokens)):
        head = before(part, "=", ":")
        at = _declarator(head)
        token = _innermost_name(head[at]) if at is not None else None
        if at is None or token is None or not is_name(token) or head[at - 1].text == "::":
            return
        prefix = [*shared, *head[:at]]
        if not (type := type_text(prefix)):  # It only announces a class.
            return
        if not position:
            shared = before(prefix, "*", "&")
        is_called = any(each.text[0] == "(" for each in head[at + 1 :]) and (
            kind == "alias" or token is not head[at]
        )
        type = "" if is_called else type + "".join(each.text for each in head[at:] if each.text[0] == "[")
        label = (
            f"{template.text}{'typedef ' * (kind == 'alias')}{type_text([*shared * bool(position), *part])}"
        )
        own: Kind = "field" if owner and kind == "variable" else kind
        # `typedef struct name name;` leads nowhere.
        type = "" if type == token.text else type
        yield token, Symbol(token.text, own, (Signature(label),), type, template=template.names)


def _declarator(head: list[Token]) -> int | None:
    """The last token before any parameters, bounds or initialiser."""
    for at in reversed(range(len(head))):
        is_wrapped = head[at].text[0] == "(" and at + 1 < len(head) and head[at + 1].text[0] in "(["
        if is_wrapped or head[at].text[0] not in "([{":
            return at
    return None


def _alias(tokens: list[Token], template: Template, owner: str | None) -> Iterator[Named]:
    """Of what follows `using` or `namespace`. A class's `using Base::name` adds nothing to its base."""
    is_assigned = len(tokens) > 2 and tokens[1].text == "="
    if tokens and (is_assigned or owner is None) and is_name(name := tokens[0 if is_assigned else -1]):
        target = type_text(tokens[2:] if is_assigned else tokens)
        label = f"{template.text}using {name.text} = {target}" if is_assigned else f"using {target}"
        yield name, Symbol(name.text, "alias", (Signature(label),), target, template=template.names)
