"""Ends a repair's processes and removes its folder, even if Suture itself is killed.

Run as a script, it reads process ids. A repair that ends well kills it first, so the end of its
input means that Suture has died.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
from collections.abc import Collection

MARKER = "SUTURE_RUN_FOLDER"  # in the environment of every process that a repair's tests start


def sweep(probes: Collection[int], marker: str | None = None) -> None:
    """Kill the probes and all that they started. With `marker`, also what left their sessions."""
    import psutil

    doomed = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            session = os.getsid(process.pid) if hasattr(os, "getsid") else process.pid
            if session in probes or process.pid in probes:
                doomed += [process, *process.children(recursive=True)]
            elif marker is not None and process.environ().get(MARKER) == marker:
                doomed.append(process)
    for process in doomed:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _watch(folder: str) -> None:
    probes: set[int] = set()
    for line in sys.stdin:
        probes ^= {int(line)}  # named once as it starts, and again as it ends
    sweep(probes, folder)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
