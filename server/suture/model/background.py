"""Waiting for work that can't be interrupted, without being held up by it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from suture.cancel import Cancel

T = TypeVar("T")
POLL_SECONDS = 0.05


def start(work: Callable[[], T]) -> Future[T]:
    """Run `work` in a thread that, unlike an executor's, never delays the program's exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="suture-model", daemon=True).start()
    return future


def cancellable(work: Callable[[], T], cancel: Cancel) -> T:
    """Return the result of `work`, or raise as soon as `cancel` stops."""
    cancel.check()
    future = start(work)
    while not wait([future], POLL_SECONDS).done:
        cancel.check()
    return future.result()
