"""A module parsed by tree-sitter, which copes with half-typed code and with newer syntax."""

from __future__ import annotations

from collections.abc import Iterator

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from suture.source.brackets import parse_with_lines_joined
from suture.source.text import Span, with_unix_newlines

_PYTHON = Language(tree_sitter_python.language())


class Syntax:
    """A syntax tree over the text with its line endings made `\\n`."""

    def __init__(self, text: str) -> None:
        self.data = with_unix_newlines(text).encode("utf-8", "replace")
        self.lines = self.data.split(b"\n")
        self._tree = Parser(_PYTHON).parse(self.data)
        if self._tree.root_node.has_error:
            self._tree = parse_with_lines_joined(Parser(_PYTHON), self.data) or self._tree
        self.root = self._tree.root_node

    def text(self, node: Node) -> str:
        return self.data[node.start_byte : node.end_byte].decode()

    def span(self, first: Node, last: Node | None = None) -> Span:
        start_row, start_byte = first.start_point
        end_row, end_byte = last_token(last or first).end_point
        return Span(
            start_row + 1,
            len(self.lines[start_row][:start_byte].decode()),
            end_row + 1,
            len(self.lines[end_row][:end_byte].decode()),
        )

    def first_error_line(self) -> int | None:
        if not self.root.has_error:
            return None
        node = self.root
        while broken := next((child for child in node.children if child.has_error), None):
            node = broken
        return node.start_point[0] + 1


def walk(node: Node) -> Iterator[Node]:
    """Yield a node and all below it, in source order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def code_children(node: Node) -> list[Node]:
    """Return the named children that aren't comments or line continuations."""
    return [child for child in node.named_children if not child.is_extra]


def last_token(node: Node) -> Node:
    """Return a node's last piece of code: tree-sitter counts trailing comments into a block."""
    while children := [child for child in node.children if not child.is_extra]:
        node = children[-1]
    return node


def depth(node: Node) -> int:
    deepest, pending = 0, [(node, 1)]
    while pending:
        node, level = pending.pop()
        deepest = max(deepest, level)
        pending.extend((child, level + 1) for child in node.named_children)
    return deepest
