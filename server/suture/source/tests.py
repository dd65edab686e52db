"""Telling tests from the code under test, by pytest's default naming."""

from __future__ import annotations

from pathlib import Path

from suture.source.functions import Function


def is_test_file(path: Path) -> bool:
    name = path.name
    return name.startswith("test_") or name.endswith("_test.py") or name == "tests.py"


def is_test(path: Path, function: Function) -> bool:
    """Whether the function is a test, or is nested in one."""
    parts = function.name.split(".")
    named = any(part.startswith("test") for part in parts)
    in_tests_folder = path.parent.name in ("test", "tests") and path.name != "conftest.py"
    return named and (is_test_file(path) or in_tests_folder)


def is_test_support(path: Path, root: Path) -> bool:
    """Whether a file is tests, or what tests are built from. Suture never picks one to repair."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
    in_tests_folder = any(folder in ("test", "tests") for folder in folders)
    return is_test_file(path) or path.name == "conftest.py" or in_tests_folder
