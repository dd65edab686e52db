"""Differences between two texts, by line."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from suture.source.text import split_lines


@dataclass(frozen=True)
class Hunk:
    """The old lines `[start:end]`, counted from 0, become `lines` (with their endings)."""

    start: int
    end: int
    lines: tuple[str, ...]


def hunks(old: str, new: str) -> list[Hunk]:
    before, after = split_lines(old), split_lines(new)
    # Matching is quadratic, and a patch touches a small part of a file.
    head = _common_length(before, after)
    tail = _common_length(before[head:][::-1], after[head:][::-1])
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    return [
        Hunk(head + start, head + end, tuple(after[new_start:new_end]))
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
            None, before, after, autojunk=False
        ).get_opcodes()
        if tag != "equal"
    ]


def apply_hunks(old: str, chosen: Iterable[Hunk]) -> str:
    lines = split_lines(old)
    for hunk in sorted(chosen, key=lambda hunk: (hunk.start, hunk.end), reverse=True):
        lines[hunk.start : hunk.end] = hunk.lines
    return "".join(lines)


def unified_diff(old: str, new: str, path: str, encoding: str = "utf-8") -> str:
    """Return a diff that `git apply` takes for a file saved in `encoding`."""
    if encoding == "utf-8-sig":
        old, new = f"\ufeff{old}", f"\ufeff{new}"
    changes, lines = hunks(old, new), split_lines(old)
    if not changes:
        return ""
    # A diff travels as UTF-8, so in other encodings only ASCII context can match the file.
    for context in (3, 2, 1):
        body = "".join(_section(lines, changes, group, context) for group in _groups(changes))
        if encoding.startswith("utf-8") or body.isascii():
            break
    end = "\t" if " " in path else ""
    return f"--- a/{path}{end}\n+++ b/{path}{end}\n{body}"


def _groups(changes: list[Hunk]) -> list[list[Hunk]]:
    groups = [[changes[0]]]
    for hunk in changes[1:]:
        if hunk.start - groups[-1][-1].end > 6:
            groups.append([])
        groups[-1].append(hunk)
    return groups


def _section(lines: list[str], changes: list[Hunk], group: list[Hunk], context: int) -> str:
    start, end = max(group[0].start - context, 0), min(group[-1].end + context, len(lines))
    rows, position = [], start
    for hunk in group:
        rows += [f" {line}" for line in lines[position : hunk.start]]
        rows += [f"-{line}" for line in lines[hunk.start : hunk.end]]
        rows += [f"+{line}" for line in hunk.lines]
        position = hunk.end
    rows += [f" {line}" for line in lines[position:end]]
    new_start = start + _growth(changes[: changes.index(group[0])])
    header = f"@@ -{start + 1},{end - start} +{new_start + 1},{end - start + _growth(group)} @@\n"
    unterminated = "\n\\ No newline at end of file\n"
    return header + "".join(r if r.endswith(("\n", "\r")) else r + unterminated for r in rows)


def _growth(changes: list[Hunk]) -> int:
    return sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in changes)


def _common_length(left: list[str], right: list[str]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(left), len(right)))
