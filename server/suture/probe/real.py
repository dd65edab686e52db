"""The operating system, out of reach of the mocks that tests install."""

from __future__ import annotations

import os
import sys
import time
from typing import Any


class Real:
    """Class attributes, because freezegun and pyfakefs replace those of every loaded module."""

    read, write, getpid, exit = os.read, os.write, os.getpid, os._exit
    open, close = os.open, os.close
    getcwd, readlink, lstat, fspath = os.getcwd, os.readlink, os.lstat, os.fspath
    monotonic, frame, exc_info = time.monotonic, sys._getframe, sys.exc_info
    windows_path: Any = staticmethod(os.path.realpath) if os.name == "nt" else None
    separator = os.sep


def real_path(path: str, follow_last: bool = True) -> str:
    """Like `os.path.realpath`, which calls functions that a test may have replaced."""
    if Real.windows_path is not None:
        folder, _, name = path.replace("/", "\\").rpartition("\\")
        if follow_last or name in ("", ".", ".."):
            return str(Real.windows_path(path))
        return str(Real.windows_path(folder or ".")).rstrip("\\") + "\\" + name
    pending = (path if path.startswith("/") else f"{Real.getcwd()}/{path}").split("/")[::-1]
    resolved, links = "", 0
    while pending:
        part = pending.pop()
        if part == "..":
            resolved = resolved.rpartition("/")[0]
        elif part not in ("", "."):
            target = _link(f"{resolved}/{part}") if (pending or follow_last) and links < 40 else ""
            if target:
                links += 1
                resolved = "" if target.startswith("/") else resolved
                pending.extend(target.split("/")[::-1])
            else:
                resolved += f"/{part}"
    return resolved or "/"


def exists(path: str) -> bool:
    try:
        Real.lstat(path)
    except (OSError, ValueError):
        return False
    return True


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(Real.separator) + Real.separator)


def _link(path: str) -> str:
    try:
        return Real.readlink(path)
    except (OSError, ValueError):
        return ""
