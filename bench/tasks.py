"""HumanEvalFix tasks, written out as ordinary pytest projects."""

from __future__ import annotations

import ast
import json
from dataclasses import dataclass
from pathlib import Path

MODULE = "solution.py"
TESTS = "test_solution.py"


@dataclass(frozen=True)
class Task:
    """The reference fix is left out, so that nothing built from a task can show it."""

    task_id: str  # "Python/12"
    entry_point: str
    declaration: str
    prompt: str  # the declaration with the docstring
    buggy_solution: str
    test: str
    example_test: str  # "" where the task has no usable one
    bug_type: str

    @property
    def number(self) -> int:
        return int(self.task_id.rpartition("/")[2])


def load_tasks(path: Path | str) -> list[Task]:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return [
        Task(
            row["task_id"],
            row["entry_point"],
            row["declaration"],
            row["prompt"],
            row["buggy_solution"],
            row["test"],
            row["example_test"] if _parses(row["example_test"]) else "",
            row["bug_type"],
        )
        for row in (json.loads(line) for line in lines if line.strip())
    ]


def write_task(
    task: Task, folder: Path, *, test_field: str = "test", with_docstring: bool = False
) -> str:
    """Write the buggy program and its test into `folder`, and return the TARGET, relative to it."""
    folder.mkdir(parents=True, exist_ok=True)
    head = task.prompt if with_docstring else task.declaration
    (folder / MODULE).write_text(head + task.buggy_solution, encoding="utf-8")
    (folder / "pytest.ini").write_text("[pytest]\n", encoding="utf-8")
    write_test(task, folder, test_field)
    return f"{MODULE}::{task.entry_point}"


def write_test(task: Task, folder: Path, test_field: str = "test") -> None:
    """Write the task's `check` unchanged, with its call moved into a test function."""
    source: str = getattr(task, test_field)
    if not source:
        raise ValueError(f"{task.task_id} has no usable {test_field}.")
    call = f"check({task.entry_point})"
    check = source.rstrip().removesuffix(call).strip("\n")
    # A check may use the program's helpers and imports, as if both were one file.
    (folder / TESTS).write_text(
        f"from solution import *\n\n\n{check}\n\n\ndef test_{task.entry_point}():\n    {call}\n",
        encoding="utf-8",
    )


def _parses(source: str) -> bool:
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True
