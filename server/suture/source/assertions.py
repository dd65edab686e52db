"""Reading the statement at which a test failed."""

from __future__ import annotations

import ast
import functools
import re
import textwrap

from suture.source.syntax import Syntax

_LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.JoinedStr)


@functools.lru_cache(maxsize=4)
def _parsed(text: str) -> Syntax:
    return Syntax(text)


def statement_at(text: str, line: int) -> str:
    """Return the simple statement on `line`, or just that line of a compound one."""
    syntax = _parsed(text)
    if not 0 < line <= len(syntax.lines):
        return ""
    row = syntax.lines[line - 1]
    point = line - 1, len(row) - len(row.lstrip())
    node = syntax.root.descendant_for_point_range(point, point)
    while node is not None and not node.type.endswith(("_statement", "_definition", "_clause")):
        node = node.parent
    if node is None or any(child.type == "block" for child in node.children):
        return row.decode().strip()
    rows = syntax.lines[node.start_point[0] : node.end_point[0] + 1]
    return textwrap.dedent(b"\n".join(rows).decode()).strip()


def expects_on_left(statement: str) -> bool:
    """Whether a comparison is written `expected == actual`, against the custom."""
    try:
        node = ast.parse(statement, "<candidate>").body[0]
    except (SyntaxError, ValueError, IndexError):
        return False
    test = getattr(node, "test", None) or getattr(node, "value", None)
    if isinstance(test, ast.Compare):
        sides = [test.left, test.comparators[0]]
    elif isinstance(test, ast.Call) and len(test.args) > 1:
        sides = test.args[:2]
    else:
        return False
    return _looks_expected(sides[0]) and not _looks_expected(sides[1])


def _looks_expected(node: ast.expr) -> bool:
    if isinstance(node, ast.Name):
        return bool(re.match(r"exp|want|ref", node.id, re.IGNORECASE))
    is_constant = not any(isinstance(part, ast.Name) for part in ast.walk(node))
    return is_constant and isinstance(node, (*_LITERALS, ast.UnaryOp))
