"""One small bug, to be put into projects of many shapes."""

import os

import pytest

from tests.engine import fix
from tests.support import snapshot

# Read now, as each test's environment is cleared. tests/compat sets it.
PYTHON = os.environ.get("SUTURE_TEST_PYTHON")

BUGGY = "def double(x):\n    return x + 2\n"
FIXED = "def double(x):\n    return x * 2\n"
# It passes the failing test, and breaks the one that passed.
OVERFIT = "def double(x):\n    return x + 3\n"

both_paths = pytest.mark.parametrize("fork", [True, False], ids=["fork", "fresh"])


def checks(module="calc"):
    """The first passes on the bug, and the second fails."""
    return (
        f"from {module} import double\n\n"
        "def test_two():\n    assert double(2) == 4\n\n"
        "def test_three():\n    assert double(3) == 6\n"
    )


def run(folder, target="calc.py::double", **options):
    """Return the report, having checked that nothing under `folder` changed."""
    before = snapshot(folder)
    if PYTHON:
        options.setdefault("python", (PYTHON,))
    report = fix(folder, target, memory=False, **options)
    assert snapshot(folder) == before
    return report


def verified(folder, target="calc.py::double", patch=FIXED, **options):
    """Return the tally of a patch that must be accepted."""
    report = run(folder, target, patch=patch, **options)
    assert report.status == "repaired", report.message
    return report.tests


def names(tests):
    return [test.partition("::")[2] or test for test in tests]


def counting(counter):
    """Return the text of `runs()`, which tells how often it was called before, in any process."""
    return (
        "def runs():\n"
        f"    with open({str(counter)!r}, 'a') as file:\n"
        "        return file.tell() + file.write('.') - 1\n"
    )
