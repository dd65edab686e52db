"""Where pytest runs for a file, and in which interpreter."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from suture.errors import SutureError
from suture.runner.root import configured_folder, find_root, holds_tests
from suture.settings import Settings

_EXECUTABLE = "Scripts/python.exe" if os.name == "nt" else "bin/python"
CHOOSE_PYTHON = "choose another interpreter with --python or the `python` setting"


@dataclass(frozen=True)
class Project:
    root: Path
    root_reason: str
    python: tuple[str, ...]
    python_reason: str
    folder: Path  # what the user's relative paths start from
    # What makes pytest find a configuration that lies below the root.
    default_arguments: tuple[str, ...] = ()

    @property
    def interpreter(self) -> str:
        return shlex.join(self.python)


def find_project(path: Path, folder: Path, settings: Settings) -> Project:
    """`path` is a file or folder in the project."""
    opened, start = Path(os.path.realpath(folder)), _folder_of(Path(os.path.realpath(path)))
    root, reason = find_root(start, opened)
    is_linked_in = path.is_relative_to(folder) and not start.is_relative_to(opened)
    if is_linked_in and not (root and holds_tests(root)):
        start = _folder_of(opened / path.relative_to(folder))
        root, reason = find_root(start, opened)
    root = Path(os.path.realpath(root or (opened if start.is_relative_to(opened) else start)))
    below = configured_folder(root)
    start = root / below if below and start == root else start  # its .venv may be there too
    python, python_reason = _find_python(start, root, folder, settings)
    return Project(root, reason, python, python_reason, folder, (below,) if below else ())


def check_pytest(project: Project) -> tuple[str, str]:
    """Return the versions of Python and pytest."""
    script = "import sys, pytest; print(sys.version.split()[0], pytest.__version__)"
    try:
        done = subprocess.run(
            [*project.python, "-B", "-c", script],
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise unusable(project, getattr(error, "strerror", "it doesn't answer")) from None
    errors = done.stderr.decode(errors="replace").strip()
    if "No module named 'pytest'" in errors:
        raise missing_pytest(project)
    words = done.stdout.decode(errors="replace").split()[-2:]
    if done.returncode or len(words) < 2 or not all(word[0].isdigit() for word in words):
        raise unusable(project, errors.rpartition("\n")[2] or "it doesn't behave like Python")
    if words[0].split(".")[:2] in (["3", str(minor)] for minor in range(9)):
        raise unusable(project, f"it is Python {words[0]}, and Suture needs 3.9 or later")
    if int(words[1].split(".")[0]) < 7:
        raise old_pytest(project, words[1])
    return words[0], words[1]


def compiles(project: Project, text: str) -> bool:
    script = "import sys; compile(sys.stdin.buffer.read().decode(), '', 'exec'); print('compiled')"
    try:
        done = subprocess.run(
            [*project.python, "-B", "-I", "-S", "-c", script],
            input=text.encode(errors="replace"),
            capture_output=True,
            timeout=5,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return b"compiled" in done.stdout and not done.returncode


def missing_pytest(project: Project) -> SutureError:
    return SutureError(
        f"pytest isn't installed for {project.interpreter} ({project.python_reason}). "
        f"Run `{project.interpreter} -m pip install pytest`, or {CHOOSE_PYTHON}."
    )


def old_pytest(project: Project, version: str) -> SutureError:
    return SutureError(
        f"{project.interpreter} has pytest {version}, and Suture needs 7 or later. "
        f"Upgrade it, or {CHOOSE_PYTHON}."
    )


def unusable(project: Project, cause: str) -> SutureError:
    return SutureError(
        f"Can't run {project.interpreter} ({project.python_reason}): {cause.rstrip('.')}. "
        f"Repair it, or {CHOOSE_PYTHON}."
    )


def _folder_of(path: Path) -> Path:
    return path if os.path.isdir(path) else path.parent


def _find_python(
    start: Path, root: Path, folder: Path, settings: Settings
) -> tuple[tuple[str, ...], str]:
    if settings.python:
        return _command(settings.python, folder, root), "the `python` setting"
    if settings.editor_python:
        return _command(settings.editor_python, folder, root), "the editor's choice"
    for place in (start, *start.parents):
        for name in (".venv", "venv"):
            # A dangling link is still the project's choice, and deserves its own message.
            if os.path.lexists(python := place / name / _EXECUTABLE):
                return (str(python),), f"the nearest {name}"
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        for name in (_EXECUTABLE, "python.exe") if os.environ.get(variable) else ():
            if os.path.exists(python := Path(os.environ[variable], name)):
                return (str(python),), "the active environment"
    for name in ("python", "python3", "py"):
        if found := shutil.which(name):
            return (os.path.abspath(found),), "the first on PATH"
    raise SutureError(f"There is no Python on PATH. Install one, or {CHOOSE_PYTHON}.")


def _command(words: tuple[str, ...], folder: Path, root: Path) -> tuple[str, ...]:
    program = os.path.expanduser(words[0])
    found = None if os.path.dirname(program) else shutil.which(program)
    paths = [Path(found)] if found else [folder / program, root / program]
    path = next((path for path in paths if os.path.exists(path)), None)
    if path is not None and path.is_dir():  # an environment's folder
        path /= _EXECUTABLE
    return (program if path is None else os.path.abspath(path), *words[1:])
