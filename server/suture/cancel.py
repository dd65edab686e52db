"""Stopping work from another thread, or at a deadline."""

from __future__ import annotations

import math
import threading
import time


class Cancelled(Exception):
    """The user, or the step that started this work, no longer wants it."""


class OutOfTime(Cancelled):
    """The work's deadline has passed."""


class Cancel:
    """A flag that long work polls. A child also stops when its parent does."""

    def __init__(self, seconds: float = math.inf, parent: Cancel | None = None) -> None:
        self._event = threading.Event()
        self._parent = parent
        self._deadline = time.monotonic() + seconds

    def child(self, seconds: float = math.inf) -> Cancel:
        return Cancel(seconds, self)

    def set(self) -> None:
        self._event.set()

    @property
    def requested(self) -> bool:
        """Whether someone cancelled, as opposed to the time running out."""
        return self._event.is_set() or (self._parent is not None and self._parent.requested)

    @property
    def remaining(self) -> float:
        own = self._deadline - time.monotonic()
        return own if self._parent is None else min(own, self._parent.remaining)

    @property
    def stopped(self) -> bool:
        return self.requested or self.remaining <= 0

    def check(self) -> None:
        if self.requested:
            raise Cancelled
        if self.remaining <= 0:
            raise OutOfTime

    def sleep(self, seconds: float) -> None:
        """Wait, but raise as soon as the work is stopped."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            self._event.wait(min(left, 0.05))
        self.check()
