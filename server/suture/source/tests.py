"""Telling tests from the code under test, by pytest's naming and the project's changes to it."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from suture.source.functions import Function

# Each configuration file, and the text that makes it pytest's.
_CONFIGURATIONS = {
    "pytest.toml": b"",
    ".pytest.toml": b"",
    "pytest.ini": b"",
    ".pytest.ini": b"",
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}
# A TOML list, or an INI value with its indented lines.
_NAMING = r"^[ \t]*python_{}[ \t]*[=:][ \t]*(\[[^\]]*\]|.*(?:\n[ \t]+[^\s=]+[ \t\r]*$)*)"


def configuration_in(folder: Path) -> str | None:
    """Return the name of the folder's pytest configuration."""
    for name, section in _CONFIGURATIONS.items():
        try:
            if os.path.isfile(folder / name) and section in (folder / name).read_bytes():
                return name
        except OSError:
            continue
    return None


def is_test_name(name: str) -> bool:
    """Whether pytest collects a file of this name by default."""
    return (name.startswith("test_") and name.endswith(".py")) or name.endswith("_test.py")


def is_test_file(path: Path) -> bool:
    if is_test_name(path.name) or path.name == "tests.py":
        return True
    # A project that collects every file says nothing by that.
    return any(p.strip("*") != ".py" and path.match(p) for p in _patterns(path.parent, "files"))


def is_test(path: Path, function: Function) -> bool:
    """Whether the function is a test, or is nested in one."""
    parts = function.name.split(".")
    patterns = ("test", *_patterns(path.parent, "functions"))
    if not any(
        fnmatch.fnmatchcase(part, p if "*" in p else f"{p}*") for part in parts for p in patterns
    ):
        return False
    in_tests_folder = path.parent.name in ("test", "tests") and path.name != "conftest.py"
    return (
        in_tests_folder
        or is_test_file(path)
        or any(map(path.match, _patterns(path.parent, "files")))
    )


def is_test_support(path: Path, root: Path) -> bool:
    """Whether a file is tests, or what tests are built from. Suture never picks one to repair."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
    in_tests_folder = any(folder in ("test", "tests") for folder in folders)
    return is_test_file(path) or path.name == "conftest.py" or in_tests_folder


def _patterns(folder: Path, kind: str) -> tuple[str, ...]:
    """Return the nearest configuration's `python_files` or `python_functions`."""
    for place in (folder, *folder.parents):
        try:
            name = _configuration_at(place, place.stat().st_mtime_ns)
            if name is not None:
                return _read_patterns(place / name, (place / name).stat().st_mtime_ns, kind)
        except (OSError, ValueError):
            continue
    return ()


@functools.lru_cache(maxsize=256)
def _configuration_at(folder: Path, changed: int) -> str | None:
    return configuration_in(folder)


@functools.lru_cache(maxsize=32)
def _read_patterns(file: Path, changed: int, kind: str) -> tuple[str, ...]:
    text = re.sub(r"#.*", "", file.read_text("utf-8", "replace"))
    found = re.search(_NAMING.format(kind), text, re.MULTILINE)
    words = re.findall(r"""[^\s"',\[\]]+""", found[1]) if found else ()
    return tuple(word for word in words if word.strip("./"))
