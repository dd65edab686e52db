"""Ends a repair's processes and undoes its traces, even if Suture itself is killed.

Run as a script, it reads process ids. A repair that ends well kills it first, so the end of its
input means that Suture has died.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import stat
import sys
import zlib
from collections.abc import Collection

MARKER = "SUTURE_RUN_FOLDER"  # in the environment of every process that a repair's tests start
_RLIMIT_LOCKS = 10  # on Linux the probe brands itself with this, which even a daemon inherits
_MAX_ROUNDS = 20


def sweep(probes: Collection[int], marker: str | None = None) -> None:
    """Kill the probes and all that they started. With `marker`, also what left their sessions."""
    killed: set[int] = set()
    find = _find_on_linux if sys.platform == "linux" else _find
    for _ in range(_MAX_ROUNDS):  # one may start another before it dies
        doomed = find(probes, marker) - killed
        if not doomed:
            return
        killed |= doomed
        for pid in doomed:
            with contextlib.suppress(OSError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def undo(folder: str) -> None:
    """Remove what candidates created and restore what they changed, as `probe/disk.py` noted."""
    with contextlib.suppress(OSError):
        for name in [name for name in os.listdir(folder) if name.startswith("undo-")]:
            with contextlib.suppress(OSError, ValueError):
                with open(os.path.join(folder, name), "rb") as entry:
                    path, state, content = entry.read().split(b"\0", 2)
                _restore(path.decode("utf-8", "surrogateescape"), state, content)
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(folder, name))


def _restore(path: str, state: bytes, content: bytes) -> None:
    size, mode, accessed, modified = map(int, state.split()) if state else (0, 0, 0, 0)
    if len(content) != size:
        return  # the probe died while it made the copy, so before any change
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.islink(path) or not state:
        os.unlink(path)
    if state:
        with contextlib.suppress(OSError):
            os.chmod(path, stat.S_IMODE(mode) | stat.S_IWUSR)
        with open(path, "wb") as file:
            file.write(content)
        os.chmod(path, stat.S_IMODE(mode))
        os.utime(path, ns=(accessed, modified))


def _find_on_linux(probes: Collection[int], marker: str | None) -> set[int]:
    import resource

    brand = marker and 2**40 + zlib.crc32(marker.encode("utf-8", "surrogateescape"))
    found, parents = set(), {}
    for pid in [int(name) for name in os.listdir("/proc") if name.isdigit()]:
        with contextlib.suppress(OSError, ValueError):
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
                parent, _, session = map(int, file.read(400).rpartition(b")")[2].split()[1:4])
            parents[pid] = parent
            is_ours = pid in probes or session in probes
            if is_ours or (brand and resource.prlimit(pid, _RLIMIT_LOCKS)[0] == brand):
                found.add(pid)
    while children := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= children
    return found


def _find(probes: Collection[int], marker: str | None) -> set[int]:
    import psutil

    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            session = os.getsid(process.pid) if hasattr(os, "getsid") else process.pid
            if session in probes or process.pid in probes:
                found |= {process.pid, *(child.pid for child in process.children(recursive=True))}
            elif marker is not None and process.environ().get(MARKER) == marker:
                found.add(process.pid)
    return found


def _watch(folder: str) -> None:
    probes: set[int] = set()
    for line in sys.stdin:
        probes ^= {int(line)}  # named once as it starts, and again as it ends
    sweep(probes, folder)
    undo(folder)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
