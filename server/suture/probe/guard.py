"""An audit hook that keeps wrong candidates from doing harm by accident. It is no sandbox."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

from .channel import Channel, Message
from .real import Real, exists, is_within, real_path

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event: the positions of a changed path and of its folder's descriptor, and whether a
# final symbolic link is followed.
_CHANGES: dict[str, tuple[tuple[int, int | None, bool], ...]] = {
    "os.remove": ((0, 1, False),),
    "os.rmdir": ((0, 1, False),),
    "os.mkdir": ((0, 2, False),),
    "os.rename": ((0, 2, False), (1, 3, False)),
    "os.link": ((0, 2, True), (1, 3, False)),
    "os.symlink": ((1, 2, False),),
    "os.truncate": ((0, None, True),),
    "os.chmod": ((0, 2, True),),
    "os.chown": ((0, 3, True),),
    "os.utime": ((0, 3, True),),
}
_CREATES = frozenset({"open", "os.mkdir", "os.symlink", "os.link", "os.rename", "sqlite3.connect"})
_KINDS = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"), "process"),
    **dict.fromkeys(("os.spawn", "os.fork", "os.forkpty", "os.startfile"), "process"),
    **dict.fromkeys(("os.kill", "os.killpg"), "process"),
    **dict.fromkeys(("socket.connect", "socket.sendto", "socket.sendmsg"), "network"),
    **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname"), "network"),
}
_EVENTS = frozenset({"open", "sqlite3.connect", *_CHANGES, *_KINDS})
_DEVICES = ("/dev/null", "/dev/tty", "/dev/ptmx", "/dev/pts/", "/dev/fd/", "/proc/", "\\\\.\\nul")


class Guard:
    """With no `rules` it watches the user's own code and reports what that does."""

    def __init__(self, channel: Channel, scratch: str) -> None:
        self.active = False
        self.subject_path = ""
        self.rules: Message | None = None
        self._channel, self._scratch = channel, scratch
        self._created: set[str] = set()
        self._reported: set[tuple[str, str]] = set()
        self._open_folder: int | None = None
        self.begin()

    def install(self) -> None:
        sys.addaudithook(self._audit)
        if os.open in os.supports_dir_fd:
            os.open = self._revealing(os.open)
            os.supports_dir_fd.add(os.open)

    def enforce(self, rules: Message | None) -> None:
        self.rules = rules
        self._written = frozenset(rules["written"] if rules else ())

    def begin(self) -> None:
        self.refusal: tuple[str, str] | None = None  # kept here, as `except` swallows the error
        self.effects: set[str] = set()

    def _revealing(self, real_open: Callable[..., int]) -> Callable[..., int]:
        """The `open` event leaves out the descriptor that its path is relative to."""

        def open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
            self._open_folder = dir_fd
            try:
                return real_open(path, flags, mode, dir_fd=dir_fd)
            finally:
                self._open_folder = None

        # Unlike a function, this doesn't become a method when a class keeps a reference to it.
        return _Unbound(open)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self.active:
            return
        if event == "open":
            if arguments[2] & _WRITE_FLAGS and not isinstance(arguments[0], int):
                self._change(event, _resolve(arguments[0], self._open_folder, True))
        elif event == "sqlite3.connect":
            name = _text(arguments[0])
            if name and not name.startswith((":memory:", "file:")) and not exists(name):
                self._change(event, real_path(name))
        elif event in _CHANGES:
            for position, folder, follows in _CHANGES[event]:
                descriptor = None if folder is None else arguments[folder]
                self._change(event, _resolve(arguments[position], descriptor, follows))
        elif not (event == "os.kill" and (arguments[1] == 0 or arguments[0] == Real.getpid())):
            self._reach_out(_KINDS[event], event)

    def _reach_out(self, kind: str, event: str) -> None:
        if Real.frame(2).f_code.co_name in ("socketpair", "_fallback_socketpair"):
            return  # asyncio's wake-up pipe on Windows
        self.effects.add(kind)
        if self.rules is not None and kind not in self.rules["allowed"] and self._in_subject():
            self._refuse(kind, event)
        self._report("effect", kind)

    def _change(self, event: str, path: str | None) -> None:
        if path is None or path.lower().startswith(_DEVICES):
            return
        self.effects.add("write")
        if is_within(path, self._scratch) or path.startswith("/dev/shm/"):
            return
        is_new = not exists(path)
        if is_new != (event in _CREATES) and (is_new or event == "os.mkdir"):
            return  # the call fails by itself
        if self.rules is None:
            self._report("created" if is_new else "written", path)
        elif "write" in self.rules["allowed"] or path in self._written or path in self._created:
            return
        elif is_new and self._may_create(path, self.rules):
            self._created.add(path)
            self._channel.send("effect", kind="litter", detail=path)
        elif not any(is_within(path, created) for created in self._created):
            self._refuse("write", path)

    def _may_create(self, path: str, rules: Message) -> bool:
        """A correct fix may get further than the bug did. What it makes there is removed again."""
        folder = path.rpartition(Real.separator)[0]
        is_expected = folder in rules["folders"] or folder in self._created
        return is_expected or rules["creates"] or not self._in_subject()

    def _in_subject(self) -> bool:
        if self.rules is not None and self.rules["strict"]:
            return True
        frame: Any = Real.frame(1)
        while frame is not None:
            if real_path(frame.f_code.co_filename) == self.subject_path:
                return True
            bottom, frame = frame, frame.f_back
        # On another thread we can't tell who asked.
        return bool(bottom.f_code.co_name == "_bootstrap")

    def _report(self, kind: str, detail: str) -> None:
        if (kind, detail) not in self._reported:
            self._reported.add((kind, detail))
            self._channel.send("effect", kind=kind, detail=detail)

    def _refuse(self, kind: str, detail: str) -> None:
        self.refusal = self.refusal or (kind, detail)
        raise PermissionError(f"Suture's guard refused this ({kind}): {detail}")


class _Unbound:
    def __init__(self, function: Callable[..., int]) -> None:
        self.__wrapped__ = function
        self.__name__ = function.__name__

    def __call__(self, *arguments: Any, **options: Any) -> int:
        return self.__wrapped__(*arguments, **options)


def _text(path: Any) -> str:
    name = Real.fspath(path)
    return name if isinstance(name, str) else str(name, "utf-8", "surrogateescape")


def _resolve(path: Any, descriptor: int | None, follow_last: bool) -> str | None:
    if isinstance(path, int):
        name = _descriptor_path(path)
        return name if name.startswith("/") and exists(name) else None
    name = _text(path)
    if descriptor is not None and descriptor >= 0 and not name.startswith("/"):
        name = f"{_descriptor_path(descriptor)}/{name}"
    return None if name in ("/dev/stdout", "/dev/stderr") else real_path(name, follow_last)


def _descriptor_path(descriptor: int) -> str:
    try:
        if sys.platform == "darwin":
            import fcntl

            return _text(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        return Real.readlink(f"/proc/self/fd/{descriptor}")
    except OSError:
        return ""
