"""tree-sitter, with a deadline, an incremental parse, and second attempts at text that it rejects."""

from functools import partial
from typing import NamedTuple

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser, Tree

from cuda_ls.syntax.limits import MAX_DECLARATION_LENGTH, PARSE_SECONDS, TooLarge
from cuda_ls.syntax.masking import Masked, mask, without_long_tables
from cuda_ls.syntax.origins import Range
from cuda_ls.syntax.stranded import without_stranded
from cuda_ls.text.deadline import Deadline
from cuda_ls.text.differences import difference

_LARGE = 4096
"""From this length on, a parse is worth a deadline, and its tree is worth keeping for the next edit."""
_TREES_KEPT = 8
_MAX_REPAIRED_LENGTH = 200_000


class Parse(NamedTuple):
    root: Node
    masked: Masked
    damaged: list[Range]
    """Lines that were taken out."""
    is_repaired: bool = False
    """Lines were taken out, or braces put in."""

    @property
    def unparsed(self) -> int:
        return _error_size(self.root)[1] if self.root.has_error else 0


class CudaParser:
    def __init__(self) -> None:
        self._parser = Parser(Language(tree_sitter_cuda.language()))
        self._recent: dict[bytes, tuple[bytes, Tree]] = {}
        self._deadline = Deadline(PARSE_SECONDS)

    def parse(self, text: str) -> Parse:
        """Raises `TooLarge`."""
        text = without_long_tables(text)
        if len(text) > MAX_DECLARATION_LENGTH and len(text) - text.count(" ") > MAX_DECLARATION_LENGTH:
            raise TooLarge(f"it is longer than {MAX_DECLARATION_LENGTH:,} characters")
        self._deadline = Deadline(PARSE_SECONDS)
        try:
            return self._parse_best(without_stranded(mask(text)))
        except ValueError:
            self._parser.reset()  # Or the next parse would resume this one.
            raise TooLarge(f"it takes more than {PARSE_SECONDS} s to parse") from None

    def _parse_best(self, masked: Masked) -> Parse:
        best = Parse(self._tree(masked.text), masked, [])
        if not _error_size(best.root)[0] or len(masked.text) > _MAX_REPAIRED_LENGTH:
            return best
        # Their patterns take a while to compile, and most files need none.
        from cuda_ls.syntax.guesses import mask_guesses
        from cuda_ls.syntax.stand_ins import with_stand_ins

        best = self._better(best, mask_guesses(masked))
        for is_last_resort in (False, True):
            if best.root.has_error:
                text = with_stand_ins(
                    best.masked.text, _error_ranges(best.root), self._parses, is_last_resort
                )
                best = self._better(best, best.masked._replace(text=text))
        return (best.root.has_error and (self._without_head(best) or self._repaired(best))) or best

    def _better(self, best: Parse, masked: Masked) -> Parse:
        if masked.text == best.masked.text:
            return best
        return min(
            best, Parse(self._tree(masked.text), masked, []), key=lambda parse: _error_size(parse.root)
        )

    def _parses(self, text: str) -> bool:
        return not self._tree(text).has_error

    def _without_head(self, best: Parse) -> Parse | None:
        from cuda_ls.syntax.heads import shortened_heads

        if _is_error_in_body(best.root):
            return None
        for masked, end in shortened_heads(best.masked):
            root = self._tree(masked.text)
            if not root.named_children or root.named_children[0].type.endswith("_statement"):
                continue
            parse = Parse(root, masked, [(0, end)] if end else [], is_repaired=end > 0)
            if not root.has_error:
                return parse
            if _is_error_in_body(root):
                return self._repaired(parse) or parse
        return None

    def _repaired(self, best: Parse) -> Parse | None:
        from cuda_ls.syntax.repair import repairs

        for text, damaged in repairs(best.masked.text, [start for start, _ in _error_ranges(best.root)]):
            if text != best.masked.text and not (root := self._tree(text)).has_error:
                marks = [
                    mark
                    for mark in best.masked.marks
                    if not any(low <= mark.start < high for low, high in damaged)
                ]
                return Parse(root, Masked(text, marks), best.damaged + damaged, is_repaired=True)
        return None

    def _tree(self, text: str) -> Node:
        data = text.encode("ascii")
        if len(data) < _LARGE:
            return self._parser.parse(data).root_node
        key = data[:64]
        earlier = self._recent.get(key)
        tree = self._parse_large(data, _edited(*earlier, data) if earlier else None)
        if not tree.root_node.has_error:
            self._recent = dict([*self._recent.items()][-_TREES_KEPT:]) | {key: (data, tree)}
        elif earlier:  # Recovery depends on the old tree, and the result must equal a cold run's.
            tree = self._parse_large(data, None)
        return tree.root_node

    def _parse_large(self, data: bytes, old: Tree | None) -> Tree:
        read = partial(_read, data)

        def is_late(_offset: int, _has_error: bool) -> bool:
            return self._deadline.has_passed()

        # The callback is heard only when the text comes from a function.
        if old is None:
            return self._parser.parse(read, progress_callback=is_late)
        return self._parser.parse(read, old, progress_callback=is_late)


def _read(data: bytes, offset: int, _point: object) -> bytes:
    """A tree keeps this, out of the collector's sight, so it must not lead back to the parser."""
    return data[offset : offset + _LARGE]


def _edited(old: bytes, tree: Tree, new: bytes) -> Tree:
    """The edit is the difference of the masked texts: an editor's own range misses what masking changed."""
    start, old_end, new_end = difference(old, new)

    def point(data: bytes, offset: int) -> tuple[int, int]:
        return data.count(b"\n", 0, offset), offset - data.rfind(b"\n", 0, offset) - 1

    tree = tree.copy()
    tree.edit(start, old_end, new_end, point(old, start), point(old, old_end), point(new, new_end))
    return tree


def _errors(root: Node) -> list[Node]:
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            found.append(node)
        elif node.has_error:
            pending += reversed(node.children)
    return found


def _error_ranges(root: Node) -> list[Range]:
    return [(node.start_byte, node.end_byte) for node in _errors(root)]


def _first_declaration(root: Node) -> Node | None:
    node = root.named_child(0) if root.named_child_count and not root.is_error else None
    while node and node.type == "template_declaration":
        node = node.named_children[-1]
    return node


def _misread_records(root: Node) -> list[Node]:
    """The grammar takes `struct EXPORT Name { ... }` for a function that has no parameter list."""
    node = _first_declaration(root)
    if node is None or node.type != "function_definition":
        return []
    type, name = node.child_by_field_name("type"), node.child_by_field_name("declarator")
    is_record = type is not None and type.type in ("struct_specifier", "class_specifier")
    return [name] if is_record and name and name.type == "identifier" else []


def _is_error_in_body(root: Node) -> bool:
    """The text starts with a function or a class whose head is sound."""
    node = _first_declaration(root)
    body = node.child_by_field_name("body") if node else None
    return body is not None and body.start_byte <= _errors(root)[0].start_byte <= body.end_byte


def _error_size(root: Node) -> tuple[int, int]:
    errors = _errors(root) + _misread_records(root)
    return len(errors), sum(node.end_byte - node.start_byte for node in errors)
