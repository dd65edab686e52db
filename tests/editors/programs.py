"""Finds the editors, and waits for what they draw."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SERVER = Path(sys.executable).with_name("suture")
# Only a failing test waits this long.
PATIENCE = int(os.environ.get("EDITOR_PATIENCE", "120"))


def require(*names):
    folders = os.pathsep.join([str(REPOSITORY / ".tools/editors/bin"), os.environ["PATH"]])
    for name in names:
        if program := shutil.which(name, path=folders):
            return program
    pytest.fail(f"{names[0]} is not installed. Run .ci/install-editors.", pytrace=False)


def isolated_environment(home):
    """For an editor that outlives one test, and so can't rely on the per-test isolation."""
    private = ("SUTURE_", "OPENAI_", "PYTEST_", "VSCODE_", "NVIM", "VIM", "TMUX")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(private)}
    return kept | {
        "XDG_STATE_HOME": str(home / "state"),
        "XDG_CONFIG_HOME": str(home / "config"),
        "XDG_DATA_HOME": str(home / "data"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def eventually(read, accept=bool, seconds=PATIENCE):
    """Return the first value of `read()` that is accepted."""
    deadline = time.monotonic() + seconds
    while not accept(value := read()):
        assert time.monotonic() < deadline, f"Gave up waiting. Last seen:\n{value}"
        time.sleep(0.1)
    return value
