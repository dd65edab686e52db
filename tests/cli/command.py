"""Running the real `suture` command, in a pipe or in a terminal."""

import gc
import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

from suture.cli import main

FIXTURES = Path(__file__).parents[2] / "fixtures"
SUTURE = (sys.executable, "-P", "-m", "suture")
MEDIAN = "stats.py::median"


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def copy_fixture(name, folder):
    ignore = shutil.ignore_patterns("__pycache__", ".*")
    return shutil.copytree(FIXTURES / name, folder / name, ignore=ignore)


def suture(folder, *words):
    """Run the command's entry point in this process, which spares most of a second each time."""
    out, err = io.StringIO(), io.StringIO()
    with chdir(folder), redirect_stdout(out), redirect_stderr(err):
        status = main(words)
    gc.unfreeze()
    return _checked(Run(status, out.getvalue(), err.getvalue()))


def suture_process(folder, *words, program=SUTURE):
    done = subprocess.run(
        [*program, *words], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=300
    )
    return _checked(Run(done.returncode, done.stdout.decode(), done.stderr.decode()))


def _checked(run):
    assert "Traceback" not in run.err and "unexpectedly" not in run.err, run.err
    return run


def in_terminal(folder, *words):
    """Return every byte that reaches the terminal, as text."""
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment |= {"TERM": "xterm", "COLUMNS": "200", "LINES": "50"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([*SUTURE, *words], cwd=folder, env=environment, **streams):
        os.close(theirs)
        output = b""
        with suppress(OSError):  # how Linux says that the other side has closed
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode()


def model_flags(model):
    return "--model", "scripted", "--base-url", model.url
