import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from suture.source.diffs import Hunk, apply_hunks, hunks, unified_diff
from suture.source.text import read_source
from tests.source.git import git_apply
from tests.source.saved_files import SAVED

LINES = st.sampled_from(
    [*(f"{c}\n" for c in "abcdefgh"), "\n", "a\r\n", "b\r", "é\f\u2028\n", "-- a/x\n", "\\ \n"]
)


@st.composite
def versions(draw):
    old = draw(st.lists(LINES, min_size=draw(st.sampled_from([0, 25])), max_size=40))
    new = list(old)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(new)))
        new[start : start + draw(st.integers(0, 2))] = draw(st.lists(LINES, max_size=3))
    return tuple("".join(lines) + draw(st.sampled_from(["", "", "end"])) for lines in (old, new))


@seed(0)
@settings(max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(versions())
def test_git_applies_every_diff(tmp_path, pair):
    old, new = pair
    assert apply_hunks(old, hunks(old, new)) == new
    (tmp_path / "m.py").write_bytes(old.encode())
    if diff := unified_diff(old, new, "m.py"):
        git_apply(tmp_path, diff)
    assert (tmp_path / "m.py").read_bytes() == new.encode()


@pytest.mark.parametrize("name", SAVED)
def test_git_applies_a_diff_however_the_file_is_saved(tmp_path, name):
    (tmp_path / "m.py").write_bytes(SAVED[name])
    file = read_source(tmp_path / "m.py")
    diff = unified_diff(file.text, file.text.replace("a - b", "a + b"), "m.py", file.encoding)
    git_apply(tmp_path, diff)
    assert (tmp_path / "m.py").read_bytes() == SAVED[name].replace(b"a - b", b"a + b")


def test_context_avoids_latin_1_between_two_changes(tmp_path):
    old = "a\nb\nx\nc\né\nx\nd\n"
    (tmp_path / "m.py").write_text(old, "latin-1")
    git_apply(tmp_path, unified_diff(old, old.replace("x", "y"), "m.py", "latin-1"))
    assert (tmp_path / "m.py").read_text("latin-1") == old.replace("x", "y")


@pytest.mark.parametrize("name", ["a b.py", "é%#.py", 'a"b.py', "a\tb.py", "a\\b.py", "a\nb.py"])
def test_any_file_name(tmp_path, name):
    (tmp_path / name).write_text("a\n")
    git_apply(tmp_path, unified_diff("a\n", "b\n", name))
    assert (tmp_path / name).read_text() == "b\n"


def test_hunks_are_minimal_and_can_be_taken_singly():
    old = "a\nb\nc\nd\n"
    changes = hunks(old, "a\nB\nc\nd\ne\n")
    assert changes == [Hunk(1, 2, ("B\n",)), Hunk(4, 4, ("e\n",))]
    assert apply_hunks(old, changes[1:]) == "a\nb\nc\nd\ne\n"
