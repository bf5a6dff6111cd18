"""All that one header declares for its users."""

import re
from bisect import bisect_right

from cuda_ls.cuda.catalog import Place, Signature, Symbol
from cuda_ls.ide.display.spelling import shortened
from cuda_ls.ide.headers.comments import documentation_at
from cuda_ls.ide.headers.heads import TAGS, Template, declared_by, is_name, type_text, without_template
from cuda_ls.ide.headers.statements import Statement, Statements
from cuda_ls.ide.headers.tokens import Token, before, spelled, split, tokens_of
from cuda_ls.syntax.limits import MAX_NESTED_NAMESPACES
from cuda_ls.syntax.macros import MacroTable, parse_definition
from cuda_ls.syntax.preprocess import Inclusion

_ACCESS = ("public", "protected", "private")
_RESERVED = re.compile(r"__|_[A-Z]")
_RESERVED_MACRO = re.compile(r"_+[A-Z]")
_UNNAMED = "(unnamed)"
_LONGEST_LABEL = 200


def symbols_of(file: Inclusion, macros: MacroTable, inline: set[str]) -> list[Symbol]:
    """`inline` has the inline namespaces so far, and gets this header's: one `inline` holds for good."""
    header = _Header(file, macros, inline)
    while header.read_block("", None):  # It may close a block that another header has opened.
        pass
    header.read_macros()
    return header.symbols


def _within(scope: str, name: str) -> str:
    return f"{scope}::{name}" if scope and name else scope or name


class _Header:
    def __init__(self, file: Inclusion, macros: MacroTable, inline: set[str]) -> None:
        self.symbols: list[Symbol] = []
        self._file, self._macros, self._inline = file, macros, inline
        self._statements = Statements(file, macros)
        self._depth = 0

    def read_block(self, scope: str, owner: str | None, is_public: bool = True) -> bool:
        """`owner` is the plain name of a class. False if the file ends before the block does."""
        for statement in self._statements:
            if statement.delimiter == "}":
                return True
            tokens = tokens_of(statement.text)
            while len(tokens) > 1 and tokens[0].text in _ACCESS:
                is_public, tokens = tokens[0].text == "public", tokens[2:]
            template, tokens = without_template(tokens)
            if statement.delimiter == "{" and self._depth < MAX_NESTED_NAMESPACES:
                self._depth += 1
                has_members = self._read_members(statement, tokens, template, scope, owner, is_public)
                self._depth -= 1
                if has_members:
                    continue
            if [token.text for token in tokens[:2]] == ["using", "namespace"]:
                self._use_namespace(scope, spelled(tokens[2:]))
            elif template.names and len(tokens) == 2 and tokens[0].text in TAGS:
                # It may have only specialisations, which do not name its parameters.
                self.symbols.append(Symbol(_within(scope, tokens[1].text), "struct", template=template.names))
            elif tokens:
                for token, symbol in declared_by(tokens, template, owner):
                    self._add_member(statement, token, symbol, scope, owner, is_public)
            if statement.delimiter == "{":
                self._statements.skip_block()
        return False

    def _add_member(
        self,
        statement: Statement,
        token: Token,
        symbol: Symbol,
        scope: str,
        owner: str | None,
        is_public: bool,
    ) -> None:
        """What users cannot name is left out, unless it is a type, through which others may be reached."""
        if symbol.name == owner and symbol.kind == "method":
            if is_public:
                self.symbols.append(Symbol(scope, "struct", symbol.signatures))
        elif symbol.kind == "alias" or (is_public and not (scope and _RESERVED.match(symbol.name))):
            self._add(statement, token, symbol, scope)

    def _add(self, statement: Statement, token: Token, symbol: Symbol, scope: str) -> None:
        self._add_at(statement.in_file(token.start), symbol._replace(name=_within(scope, symbol.name)))

    def _add_at(self, offset: int, symbol: Symbol) -> None:
        source = self._file.source
        is_internal = _RESERVED.match(symbol.name.partition("::")[2]) or symbol.kind == "namespace"
        documentation = "" if is_internal else documentation_at(source, self._file.scan, offset)
        place = Place(source.path, *source.position(offset))
        self.symbols.append(symbol._replace(documentation=documentation, place=place))

    def _read_members(
        self,
        statement: Statement,
        tokens: list[Token],
        template: Template,
        scope: str,
        owner: str | None,
        is_public: bool,
    ) -> bool:
        """False if the braces hold a body or an initialiser."""
        words = [token.text for token in before(tokens, ":")]
        if words in (["extern", '"C"'], ["extern", '"C++"']):
            self.read_block(scope, owner)
        elif "namespace" in words[:2]:
            self._read_namespace(statement, tokens, scope)
        else:
            tag = next((at for at, word in enumerate(words) if word in TAGS), None)
            if tag is None or any(word[0] in "(=" for word in words[tag:]):
                return False
            first = len(self.symbols)
            name = self._read_type(statement, tokens[tag:], template, scope)
            self._read_declarators(name, "typedef" in words, first, scope, owner, is_public)
        return True

    def _read_namespace(self, statement: Statement, tokens: list[Token], scope: str) -> None:
        for token in filter(is_name, tokens):
            if tokens[0].text == "inline":
                self._inline.add(_within(scope, token.text))
            if _within(scope, token.text) not in self._inline:
                label = f"namespace {_within(scope, token.text)}"
                self._add(statement, token, Symbol(token.text, "namespace", (Signature(label),)), scope)
                scope = _within(scope, token.text)
        self.read_block(scope, None)

    def _use_namespace(self, scope: str, used: str) -> None:
        inner = _within(scope, used)
        if _RESERVED.match(used) and any(symbol.name == inner for symbol in self.symbols):
            # Before C++11, this was the way to write an inline namespace.
            self.symbols = [symbol for symbol in self.symbols if symbol.name != inner]
            self._move(0, inner, scope)
        elif scope:
            self.symbols.append(Symbol(scope, "namespace", bases=(used,)))

    def _read_type(self, statement: Statement, tokens: list[Token], template: Template, scope: str) -> str:
        """From `struct` or `enum` to the closing brace. Gives its name, if it is this scope's."""
        head = before(tokens, ":")
        names = [token for token in head if is_name(token) and token.text != "final"]
        token, name = (names[-1], names[-1].text) if names else (tokens[0], _UNNAMED)
        if any(each.text == "::" for each in head):  # It specialises another namespace's template.
            self._statements.skip_block()
            return ""
        label = Signature(f"{template.text}{spelled(head)}")
        if tokens[0].text == "enum":
            self._add(statement, token, Symbol(name, "enum", (label,)), scope)
            is_scoped = len(tokens) > 1 and tokens[1].text in TAGS
            self._read_enumerators(name, [_within(scope, name), *[scope] * (not is_scoped)])
            return name
        bases = tuple(
            type_text([each for each in base if each.text not in _ACCESS])
            for base in split(tokens[len(head) + 1 :])
        )
        parameters = () if head[-1].text[0] == "<" else template.names
        self._add(statement, token, Symbol(name, "struct", (label,), "", bases, parameters), scope)
        self.read_block(_within(scope, name), name, tokens[0].text != "class")
        return name

    def _read_enumerators(self, enum: str, scopes: list[str]) -> None:
        for statement in self._statements:
            for part in split(tokens_of(statement.text)):
                if is_name(part[0]):
                    label = Signature(shortened(spelled(part), _LONGEST_LABEL))
                    self._add(
                        statement, part[0], Symbol(part[0].text, "enumerator", (label,), enum), scopes[0]
                    )
                    last = self.symbols[-1]
                    self.symbols += [last._replace(name=_within(scope, part[0].text)) for scope in scopes[1:]]
            if statement.delimiter != "{":
                return
            self._statements.skip_block()

    def _read_declarators(
        self, type: str, is_typedef: bool, first: int, scope: str, owner: str | None, is_public: bool
    ) -> None:
        """What follows a type's closing brace. The type's own symbols start at `first`."""
        statement = next(self._statements, None)
        if statement is None:
            return
        tokens = tokens_of(statement.text)
        if type == _UNNAMED:
            # It takes its typedef's name. With no declarator at all, its members are those of its scope.
            name = next((token.text for token in tokens if is_name(token)), "")
            type = name if is_typedef or not name else f"__type_of_{name}"
            own = self.symbols.pop(first)
            if name:
                label = Signature(f"{own.signatures[0].label} {name}")
                self.symbols.insert(first, own._replace(signatures=(label,)))
            self._move(first, _within(scope, _UNNAMED), _within(scope, type))
            self.symbols[first:] = [
                symbol._replace(type=type) if symbol.type == _UNNAMED else symbol
                for symbol in self.symbols[first:]
            ]
        made_up = [Token(word, -1, -1) for word in ("typedef", type)[not is_typedef :]]
        for token, symbol in declared_by([*made_up, *tokens], Template(), owner) if type and tokens else ():
            self._add_member(statement, token, symbol, scope, owner, is_public)
        if statement.delimiter == "{":
            self._statements.skip_block()

    def _move(self, first: int, old: str, new: str) -> None:
        self.symbols[first:] = [
            symbol._replace(name=_within(new, symbol.name[len(old) + 2 :]))
            if f"{symbol.name}::".startswith(f"{old}::")
            else symbol
            for symbol in self.symbols[first:]
        ]

    def read_macros(self) -> None:
        """Those that it leaves defined."""
        file, skipped = self._file, sorted(self._file.skipped)
        for directive in file.scan.directives:
            parsed = parse_definition(directive.argument) if directive.kind == "define" else None
            index = bisect_right(skipped, (directive.start,))
            if not parsed or (index and directive.start < skipped[index - 1][1]):
                continue
            name, parameters, body, is_variadic, _ = parsed[0]
            if name == file.guard or _RESERVED_MACRO.match(name) or not self._macros.current(name):
                continue
            if parameters is None:
                signature = Signature(shortened(f"#define {name} {body}", _LONGEST_LABEL))
            else:
                parameters = (*parameters[:-1], "...") if is_variadic else parameters
                signature = Signature(f"#define {name}({', '.join(parameters)})", parameters)
            renamed = body if body and body.isidentifier() and parameters is None else ""
            self._add_at(directive.argument_start, Symbol(name, "macro", (signature,), renamed))
