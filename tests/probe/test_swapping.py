"""Every kind of function is traced, and a candidate's code is what runs (T1)."""

import pytest

from suture.source.program import Candidate
from tests.probe.interpreter import bench, version
from tests.probe.kinds import BUG, FIX, KINDS, UNSWAPPABLE, Kind
from tests.support import write_project

GENERIC = Kind(
    "Box.double",
    """
    class Box[T]:
        def double[U](self, n: U) -> T:
            assert T.__name__ + U.__name__ == "TU"
            return n + 2
    """,
    "Box().double(5) == 10",
)


def check(folder, kind, swaps):
    with bench(write_project(folder, kind.files()), f"m.py::{kind.name}") as workbench:
        original = workbench.program.original
        trace = workbench.trace(original, workbench.failures[0].test)
        assert any("7" in value.text for e in trace.executions for value in e.after.values())
        candidates = [Candidate(original.text.replace(BUG, edit)) for edit in ("+ 3", FIX)]
        assert [score.passes for score in workbench.screen(candidates)] == [False, True]
        assert workbench._rig.briefing.swapping == swaps


@pytest.mark.parametrize("name", KINDS)
def test_code_is_swapped_in_place(tmp_path, name):
    check(tmp_path, KINDS[name], swaps=True)


@pytest.mark.parametrize("name", UNSWAPPABLE)
def test_code_is_loaded_anew_where_a_swap_would_miss(tmp_path, name):
    check(tmp_path, UNSWAPPABLE[name], swaps=False)


def test_type_parameters(tmp_path):
    if version() < (3, 12):
        pytest.skip("needs Python 3.12")
    check(tmp_path, GENERIC, swaps=True)


def test_a_candidate_may_change_more_than_a_swap_can(tmp_path):
    source = """
        def outer(n, factor):
            def inner(step=1):
                return [n * step]
            return list(inner())
        """
    kind = Kind("outer.inner", source, "outer(5, 2) == [10]")
    candidates = [
        Candidate("    def inner(step=1):\n        return [10]\n"),
        Candidate("    def inner(step=1):\n        return [n * factor]\n"),
        Candidate("    def inner(step=2):\n        return [n * step]\n"),
        Candidate("    def inner(step=1):\n        yield n * 2\n"),
        Candidate(
            "    def inner(step=1):\n        return [mul(n, 2)]\n", ("from operator import mul",)
        ),
    ]
    with bench(write_project(tmp_path, kind.files()), "m.py::outer.inner") as workbench:
        assert [workbench.evaluate(candidate).failures for candidate in candidates] == [()] * 5
        invalid = Candidate("    def inner(step=1):\n        nonlocal missing\n")
        assert workbench.evaluate(invalid).failures[0].kind == "SyntaxError"
