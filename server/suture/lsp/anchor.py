"""A function's place in a document, followed through edits. Half-typed code doesn't disturb it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lsprotocol import types

from suture.lsp.document import Document
from suture.source.functions import Function
from suture.source.text import Span


@dataclass(frozen=True)
class Anchor:
    document: Document
    name: str
    span: Span
    name_span: Span

    @classmethod
    def of(cls, document: Document, function: Function) -> Anchor:
        return cls(document, function.name, function.span, function.name_span)

    @property
    def range(self) -> types.Range:
        return self.document.range(self.span)

    def holds(self, document: Document, row: int) -> bool:
        return document.path == self.document.path and row + 1 in self.span.lines

    def followed(self, document: Document) -> Anchor | None:
        """Return the place in another version of the text, or None if the function was edited."""
        old, new = self.document.rows, document.rows
        start, end = self.span.start_line - 1, self.span.end_line
        found = _follow(old, new, start, end)
        if found is None or _joins(new, found, found + end - start) > _joins(old, start, end):
            return None
        by = found - start
        return Anchor(document, self.name, shifted(self.span, by), shifted(self.name_span, by))


def shifted(span: Span, lines: int) -> Span:
    return replace(span, start_line=span.start_line + lines, end_line=span.end_line + lines)


def occurrences(rows: list[str], wanted: list[str]) -> list[int]:
    first, size = wanted[0], len(wanted)
    return [i for i, row in enumerate(rows) if row == first and rows[i : i + size] == wanted]


def _follow(old: list[str], new: list[str], start: int, end: int) -> int | None:
    if old[:end] == new[:end]:
        return start
    moved = start + len(new) - len(old)
    if moved >= 0 and old[start:] == new[moved:]:
        return moved
    # Both sides changed, as under a formatter. The function may have twins in other classes.
    before, after = occurrences(old, old[start:end]), occurrences(new, old[start:end])
    return after[before.index(start)] if len(before) == len(after) else None


def _joins(rows: list[str], start: int, end: int) -> bool:
    """Whether a neighbouring line has become part of the function: a decorator, or more body."""
    indent = _indent(rows[start])
    above = next((rows[i] for i in range(start - 1, -1, -1) if _is_code(rows[i])), "")
    below = next((rows[i] for i in range(end, len(rows)) if _is_code(rows[i])), "")
    return _indent(below) > indent or (_indent(above) == indent and above[indent:][:1] == "@")


def _is_code(row: str) -> bool:
    return row.lstrip()[:1] not in ("", "#")


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip(" \t"))
