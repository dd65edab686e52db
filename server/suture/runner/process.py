"""One probe process and its channel."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from suture.runner.project import Project, unusable
from suture.runner.reaper import sweep

Message = dict[str, Any]

_LAUNCHER = Path(__file__).parent.parent / "probe" / "launch.py"
# A group of its own keeps the terminal's Ctrl-C away, and lets us end all that it started.
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    DETACHED: dict[str, Any] = {"start_new_session": True}
HAS_SIGNALS = sys.platform != "win32"


def environment_for(project: Project) -> dict[str, str]:
    environment = {k: v for k, v in os.environ.items() if k != "SUTURE_API_KEY"}
    if not environment.get("PYTHONHASHSEED", "").isdigit():
        environment["PYTHONHASHSEED"] = "0"
    environment["PYTHONDONTWRITEBYTECODE"] = "1"  # from the start: a .pth file may import code
    # numpy's thread pool would rule out forking.
    environment.setdefault("OPENBLAS_NUM_THREADS", "1")
    if paths := environment.get("PYTHONPATH"):  # the probe starts in another folder
        entries = (os.path.join(project.folder, entry) for entry in paths.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.normpath, entries))
    scripts = Path(project.python[0]).parent
    if os.path.exists(scripts.parent / "pyvenv.cfg") and scripts.is_absolute():
        environment["PATH"] = f"{scripts}{os.pathsep}{environment.get('PATH', os.defpath)}"
    return environment


class Process:
    """It imports pytest at once, and then waits to be told what to do."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  # closed by `kill`
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        try:
            self._popen = subprocess.Popen(
                [*project.python, str(_LAUNCHER)],
                cwd=project.root,
                env=environment_for(project),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                **DETACHED,
            )
        except OSError as error:
            self._log.close()
            raise unusable(project, error.strerror or str(error)) from None
        self.pid = self._popen.pid
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True, name="suture-probe").start()

    @property
    def status(self) -> int | None:
        return self._popen.poll()

    def send(self, message: Message) -> None:
        """Never blocks, so that a stuck probe can't delay a cancellation."""
        self._outbox.put(json.dumps(message).encode() + b"\n")

    def receive(self, seconds: float) -> Message | None:
        """Return the next message, or None if there is none yet. The last one is `gone`."""
        try:
            return self._messages.get(timeout=max(seconds, 0))
        except queue.Empty:
            # A process that a test left running may hold the channel open.
            is_over = self.status is not None and self._messages.empty()
            return self._last_word() if is_over else None

    def output(self) -> str:
        """Return the end of what the probe printed."""
        size = os.fstat(self._log.fileno()).st_size
        self._log.seek(max(size - 8000, 0))
        return self._log.read().decode(errors="replace")

    def finish(self, seconds: float) -> None:
        """Let pytest end in its own way, for a short while."""
        self._outbox.put(None)
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            message = self.receive(min(left, 0.05))
            if message is not None and message["event"] in ("bye", "gone"):
                self.kill(is_idle=True)
                return
        self.kill()

    def kill(self, is_idle: bool = False) -> None:
        """`is_idle` says that no fork of the probe is running, which spares a search for one."""
        if self._log.closed:
            return
        self._outbox.put(None)
        if is_idle and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        else:
            sweep({self.pid})
        self._popen.kill()
        self._popen.wait()
        self._log.close()

    def _last_word(self) -> Message:
        with contextlib.suppress(queue.Empty):
            return self._messages.get(timeout=0.2)
        return {"event": "gone"}

    def _read(self) -> None:
        assert self._popen.stdout is not None
        with self._popen.stdout as lines:
            for line in lines:
                # A wrapper script may print first, and a killed fork leaves half a line.
                if line.startswith(b'{"event":'):
                    with contextlib.suppress(ValueError):
                        self._messages.put(json.loads(line))
        self._messages.put({"event": "gone"})

    def _write(self) -> None:
        assert self._popen.stdin is not None
        with contextlib.suppress(OSError), self._popen.stdin as pipe:
            while (data := self._outbox.get()) is not None:
                pipe.write(data)
                pipe.flush()
