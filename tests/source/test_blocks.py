import argparse
import asyncio.base_events
import contextlib
import inspect
import textwrap

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from suture.source.blocks import basic_blocks
from suture.source.functions import functions
from tests.source.oracle import check_module
from tests.source.programs import random_module


@seed(0)
@settings(max_examples=200, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_blocks_cover_each_statement_exactly_once(random):
    check_module(random_module(random))


@pytest.mark.parametrize("module", [argparse, asyncio.base_events, contextlib])
def test_blocks_cover_real_modules(module):
    check_module(inspect.getsource(module))


def graph(body):
    """Return each block's own text, and its successors."""
    text = "async def f():\n" + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    lines, result = text.split("\n"), []
    for block in basic_blocks(functions(text)[0]):
        span = block.span
        rows = lines[span.start_line - 1 : span.end_line]
        rows[-1] = rows[-1][: span.end_column]
        rows[0] = rows[0][span.start_column :]
        result.append((" ".join(row.strip() for row in rows), *block.successors))
    return result


GRAPHS = {
    "a\nif b: c\nelif d: return\nelse: e\nf": [
        ("a if b:", 1, 2),
        ("c", 5),
        ("elif d:", 3, 4),
        ("return",),
        ("e", 5),
        ("f",),
    ],
    "a\nfor b in c:\n  if d: break\n  if e: continue\n  f\nelse: g\nh": [
        ("a", 1),
        ("for b in c:", 2, 7),
        ("if d:", 3, 4),
        ("break", 8),
        ("if e:", 5, 6),
        ("continue", 1),
        ("f", 1),
        ("g", 8),
        ("h",),
    ],
    "try: a\nexcept B: b\nelse: c\nd": [
        ("a", 1, 3),
        ("except B:", 2),
        ("b", 4),
        ("c", 4),
        ("d",),
    ],
    "try: return a\nfinally: b\nunreachable": [("return a", 1), ("b",), ("unreachable",)],
    "with a: b\nc": [("with a:", 1), ("b", 2), ("c",)],
    "match a:\n  case 1: b\n  case 2: c\nd": [
        ("match a:", 1),
        ("case 1:", 2, 3),
        ("b", 5),
        ("case 2:", 4, 5),
        ("c", 5),
        ("d",),
    ],
    "a\nyield b\nawait c\nassert d\ne": [("a yield b", 1), ("await c", 2), ("assert d", 3), ("e",)],
    "def g():\n  return a\nreturn g": [("def g():", 2), ("return a",), ("return g",)],
    "'Docstring.'\na  # comment\n# more": [("a",)],
    "'Only a docstring.'": [("'Only a docstring.'",)],
    "f'{a}'\nb": [("f'{a}' b",)],
    "a = '😀'\nif '😀é': b": [("a = '😀' if '😀é':", 1), ("b",)],
}


@pytest.mark.parametrize("body", GRAPHS)
def test_control_flow(body):
    assert graph(body) == GRAPHS[body]


def test_names_are_variables_and_dotted_paths():
    [function] = functions("def f():\n    total = call(self.size.real, key=step) + total\n")
    assert basic_blocks(function)[0].names == ("total", "call", "self.size", "self", "step")
