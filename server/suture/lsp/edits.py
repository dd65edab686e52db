"""Patches and new files as workspace edits."""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types

from suture.lsp.document import Document
from suture.source.diffs import hunks
from suture.source.text import split_lines


def patch_edit(document: Document, new_text: str, *, versioned: bool) -> types.WorkspaceEdit:
    edits = list(text_edits(document, new_text))
    if not versioned:
        return types.WorkspaceEdit(changes={document.uri: edits})
    identifier = types.OptionalVersionedTextDocumentIdentifier(document.uri, document.version)
    return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(identifier, edits)])


def new_file_edit(uri: str, text: str) -> types.WorkspaceEdit:
    start = types.Position(0, 0)
    content = types.TextDocumentEdit(
        types.OptionalVersionedTextDocumentIdentifier(uri, None),
        [types.TextEdit(types.Range(start, start), text)],
    )
    return types.WorkspaceEdit(document_changes=[types.CreateFile(uri), content])


def text_edits(document: Document, new_text: str) -> Iterator[types.TextEdit]:
    """Yield one edit for each run of changed lines, cut down to the characters that differ."""
    lines = split_lines(document.text)
    for hunk in hunks(document.text, new_text):
        old, new = "".join(lines[hunk.start : hunk.end]), "".join(hunk.lines)
        head = _common_length(old, new)
        head -= old[:head].endswith("\r")  # no position lies inside a line ending
        tail = _common_length(old[head:][::-1], new[head:][::-1])
        tail -= 0 < tail < len(old) and old[-tail - 1 :].startswith("\r\n")
        where = types.Range(
            _position(document, hunk.start, old[:head]),
            _position(document, hunk.start, old[: len(old) - tail]),
        )
        yield types.TextEdit(where, new[head : len(new) - tail])


def _common_length(left: str, right: str) -> int:
    size = min(len(left), len(right))
    return next((index for index in range(size) if left[index] != right[index]), size)


def _position(document: Document, row: int, passed: str) -> types.Position:
    *whole, last = split_lines(f"{passed}.")
    return document.position(row + len(whole), len(last) - 1)
