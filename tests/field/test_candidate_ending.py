"""However a repair ends, its processes end with it and its traces go (C6)."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from suture.cancel import Cancel, Cancelled
from suture.repair.run import repair
from tests.engine import request_for
from tests.scripted_model import ScriptedModel, fenced
from tests.support import write_project

# The promise is 2 s, which a loaded machine can't keep. Unended, these would last for minutes.
PATIENCE = 20
BUGGY = "def f(n):\n    if n < 0:\n        linger()\n    return n + 2\n"
LINGERING = BUGGY.replace("<", ">")


def project(folder):
    """`linger` starts a child and a daemon, ignores every signal, and says who they all are."""
    source = f"""
import os, signal, subprocess, time

def linger():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    child = subprocess.Popen(["sleep", "300"]).pid
    script = "sleep 300 >/dev/null 2>&1 & echo $!"
    daemon = subprocess.check_output(["/bin/sh", "-c", script], env={{}}, start_new_session=True)
    with open("settings.txt", "w") as file:
        file.write(f"{{os.getpid()}} {{os.getppid()}} {{child}} {{int(daemon)}} .")
    time.sleep(300)

{BUGGY}"""
    test = "from m import f\n\ndef test_it():\n    assert f(3) == 6\n"
    return write_project(folder, {"m.py": source, "test_m.py": test, "settings.txt": "mine"})


def wait_for(condition, seconds=PATIENCE):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.05)
    return condition()


def lingering(folder):
    assert wait_for(lambda: (folder / "settings.txt").read_text().endswith("."), 120)
    pids = map(int, (folder / "settings.txt").read_text().split()[:-1])
    return [psutil.Process(pid) for pid in pids if pid != os.getpid()]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_all_end(processes):
    wait_for(lambda: not any(map(is_alive, processes)))
    survivors = list(filter(is_alive, processes))
    for process in survivors:
        process.kill()
    assert survivors == []


def test_cancel(tmp_path):
    folder, cancel, seen = project(tmp_path), Cancel(), []

    def cancel_when_lingering():
        try:
            seen.extend(lingering(folder))
        finally:
            cancel.set()

    threading.Thread(target=cancel_when_lingering).start()
    request = request_for(folder, "m.py::f", patch=LINGERING, test_timeout=100)
    with pytest.raises(Cancelled):
        repair(request, lambda event: None, cancel)
    assert len(seen) >= 3
    assert_all_end(seen)
    assert (folder / "settings.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("number", "flags"),
    [(signal.SIGKILL, []), (signal.SIGTERM, ["--no-fork"])],
    ids=["killed", "terminated without fork"],
)
def test_suture_itself_is_ended(tmp_path, number, flags):
    folder, temporary = project(tmp_path / "app"), tmp_path / "temporary"
    temporary.mkdir()
    with ScriptedModel(lambda prompt: fenced(LINGERING)) as model:
        flags = [*flags, "--no-edits", "--model", "scripted", "--base-url", model.url]
        flags += ["--strategy", "resample", "--test-timeout", "100"]
        with subprocess.Popen(
            [sys.executable, "-m", "suture", "fix", "m.py::f", *flags],
            cwd=folder,
            env={**os.environ, "TMPDIR": str(temporary)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as suture:
            try:
                processes = lingering(folder) + psutil.Process(suture.pid).children(recursive=True)
                requests = len(model.requests)
            finally:
                suture.send_signal(number)
            assert_all_end(processes)
        assert len(model.requests) == requests
    assert (folder / "settings.txt").read_text() == "mine"
    assert list(temporary.iterdir()) == []
