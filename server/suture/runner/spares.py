"""Processes that have imported pytest ahead of need. They have run nothing of the project's."""

from __future__ import annotations

import threading

from suture.runner.process import Process, environment_for
from suture.runner.project import Project

# A repair needs one process to search in and one to verify in.
_KEPT_BETWEEN_REPAIRS = 2

_lock = threading.Lock()
_waiting: list[tuple[object, Process]] = []
_idle_seconds: float | None = None
_timer: threading.Timer | None = None


def keep_spares(idle_seconds: float) -> None:
    """Have spares wait between repairs, for this long. For a server."""
    global _idle_seconds
    _idle_seconds = idle_seconds


def start_spare(project: Project) -> None:
    """Make sure that a process is on its way."""
    _fill(project, 1)


def take_spare(project: Project) -> Process:
    key = _key(project)
    with _lock:
        for entry in _waiting:
            if entry[0] == key and entry[1].status is None:
                _waiting.remove(entry)
                return entry[1]
    return Process(project)


def repair_ended(project: Project, may_repeat: bool) -> None:
    global _timer
    if _idle_seconds is None or not may_repeat:
        end_spares()
        return
    _fill(project, _KEPT_BETWEEN_REPAIRS)
    with _lock:
        if _timer is not None:
            _timer.cancel()
        _timer = threading.Timer(_idle_seconds, end_spares)
        _timer.daemon = True
        _timer.start()


def end_spares() -> None:
    with _lock:
        while _waiting:
            _waiting.pop()[1].kill(is_idle=True)


def _fill(project: Project, count: int) -> None:
    key = _key(project)
    with _lock:
        for entry in [e for e in _waiting if e[0] != key or e[1].status is not None]:
            _waiting.remove(entry)
            entry[1].kill(is_idle=True)
        while len(_waiting) < count:
            _waiting.append((key, Process(project)))


def _key(project: Project) -> object:
    return project.python, project.root, environment_for(project)
