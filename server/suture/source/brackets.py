"""Working around tree-sitter's belief that indentation counts inside brackets."""

from __future__ import annotations

import re

from tree_sitter import Parser, Point, Range, Tree

_TOKEN = re.compile(
    rb"""(?P<string>'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\""""
    rb"""|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*"|\\\n)"""
    rb"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<end>(?:#[^\n]*)?(?:\n|\Z))",
    re.DOTALL,
)
_INDENT = re.compile(rb"[ \t]*")


def parse_with_lines_joined(parser: Parser, data: bytes) -> Tree | None:
    """Parse as if no line inside brackets were indented less than its statement.

    The line breaks before such lines become spaces. Each starts a new range, which carries its
    own row and column, so that every node keeps its true place.
    """
    breaks = _breaks_before_dedents(data)
    if not breaks:
        return None
    joined, ranges = bytearray(data), []
    start = row = 0
    for blank_from, end in breaks:
        joined[blank_from:end] = b" " * (end - blank_from)
        next_row = row + data.count(b"\n", start, end)
        ranges.append(Range(Point(row, 0), Point(next_row, 0), start, end))
        start, row = end, next_row
    last = Point(row + data.count(b"\n", start), len(data) - data.rfind(b"\n") - 1)
    parser.included_ranges = [*ranges, Range(Point(row, 0), last, start, len(data))]
    return parser.parse(bytes(joined))


def _breaks_before_dedents(data: bytes) -> list[tuple[int, int]]:
    """Return the byte range of each such line break, with the comment before it."""
    breaks = []
    depth = statement_indent = 0
    for token in _TOKEN.finditer(data):
        if token.lastgroup == "open":
            depth += 1
        elif token.lastgroup == "close":
            depth -= 1
        elif token.lastgroup == "end" and (spaces := _INDENT.match(data, token.end())):
            indent = len(spaces[0].expandtabs())
            if depth == 0:
                statement_indent = indent
            elif indent < statement_indent:
                breaks.append(token.span())
    return breaks if depth == 0 else []
