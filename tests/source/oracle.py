"""What Python's own parser says about a module, to hold tree-sitter's answers against."""

import ast
import itertools

from suture.source.blocks import basic_blocks
from suture.source.functions import functions
from suture.source.text import split_lines

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def check_module(text):
    """Assert that every function is found where Python finds it, and is cut into blocks."""
    lines = split_lines(text)

    def place(line, byte):
        return line, len(lines[line - 1].encode()[:byte].decode())

    nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, DEFINITIONS)]
    nodes = sorted((n for n in nodes if not _is_overload(n)), key=lambda node: node.lineno)
    found = functions(text)
    assert [f.short_name for f in found] == [node.name for node in nodes]
    for function, node in zip(found, nodes, strict=True):
        assert function.span.end_line == node.end_lineno
        blocks = basic_blocks(function)
        spans = [
            ((b.span.start_line, b.span.start_column), (b.span.end_line, b.span.end_column))
            for b in blocks
        ]
        assert all(one[1] <= other[0] for one, other in itertools.pairwise(spans))
        holders = {}
        for first, last in _pieces_of_function(node):
            start = place(first.lineno, first.col_offset)
            end = place(last.end_lineno, last.end_col_offset) if last else start
            inside = [i for i, (low, high) in enumerate(spans) if low <= start < high >= end]
            assert len(inside) == 1, f"line {first.lineno} is in the blocks {inside}"
            holders[first] = inside[0]
        assert set(holders.values()) == set(range(len(blocks))), "a block holds no code"
        for statement, holder in holders.items():
            if isinstance(statement, ast.Return | ast.Raise | ast.Break | ast.Continue):
                assert spans[holder][1] == place(statement.end_lineno, statement.end_col_offset)
            elif not isinstance(statement, ast.ClassDef):
                inner = (n for n in ast.walk(statement) if n is not statement)
                assert holder not in map(holders.get, inner), "a header's block holds its body"


def _pieces_of_function(node):
    has_docstring = ast.get_docstring(node) is not None and len(node.body) > 1
    return _pieces(node.body[has_docstring:])


def _pieces(statements):
    """Yield the first and last node of each simple statement, and of each header."""
    for node in statements:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield node, None
                yield from _pieces_of_function(node)
                continue
            case ast.If() | ast.While():
                yield node, node.test
            case ast.For() | ast.AsyncFor():
                yield node, node.iter
            case ast.With() | ast.AsyncWith():
                yield node, node.items[-1].context_expr
            case ast.Match():
                yield node, node.subject
                for case in node.cases:
                    yield case.pattern, case.guard or case.pattern
                    yield from _pieces(case.body)
            case ast.Try() | ast.TryStar():
                for handler in node.handlers:
                    yield handler, handler.type
                    yield from _pieces(handler.body)
            case _:
                yield node, node
                continue
        for suite in ("body", "orelse", "finalbody"):
            yield from _pieces(getattr(node, suite, []))


def _is_overload(node):
    return any(ast.unparse(d).rpartition(".")[2] == "overload" for d in node.decorator_list)
