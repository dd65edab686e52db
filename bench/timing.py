"""Timing whole commands, for the benchmarks that compare Suture with plain pytest."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

Row = tuple[str, str, str]  # the measure, its figure, its target


def clean_environment(home: Path) -> dict[str, str]:
    """The user's own settings and records must neither help nor be touched."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SUTURE", "OPENAI"))}
    return environment | {"XDG_STATE_HOME": str(home), "XDG_CONFIG_HOME": str(home)}


def pytest_seconds(python: str, folder: Path, *arguments: str, status: int = 1) -> float:
    """Time a cold pytest run. It leaves no bytecode and no record of what failed."""
    command = [python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"pytest ended with status {done.returncode}:\n{done.stdout[-999:]}{done.stderr}")
    return time.perf_counter() - began


def suture_command(python: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "suture", *arguments, "--python", python, "--no-memory"]


def first_mark_seconds(python: str, folder: Path, target: str) -> float:
    """Time `suture fix` from its start until it prints a mark."""
    began = time.perf_counter()
    with subprocess.Popen(
        suture_command(python, "fix", target),
        cwd=folder,
        env=clean_environment(folder.parent),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr is not None
        is_marked = any("] marked " in line for line in process.stderr)
        seconds = time.perf_counter() - began
        process.send_signal(signal.SIGINT)
        process.communicate()
    if not is_marked:
        sys.exit(f"suture fix {target} ended without a mark.")
    return seconds


def print_table(rows: Iterable[Sequence[str]]) -> None:
    print("| Measure | Figure | Target |\n| --- | --- | --- |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
