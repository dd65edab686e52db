"""Trying the configured endpoint with a tiny request that holds none of the user's code."""

from __future__ import annotations

import time

from suture.cancel import Cancel, OutOfTime
from suture.errors import SutureError
from suture.model.endpoint import Endpoint, Overflow
from suture.model.transport import Limits
from suture.settings import Settings

# Long enough for a local server to load its model.
PATIENCE_SECONDS = 60.0
_CAP = 16


def check_endpoint(settings: Settings, cancel: Cancel) -> str:
    """Return a line that says how it went, or raise `SutureError`."""
    endpoint, started = Endpoint(settings), time.monotonic()
    seconds = min(PATIENCE_SECONDS, settings.timeout)
    try:
        reply = endpoint.complete(
            "Reply with the word OK.",
            _CAP,
            0.0,
            cancel.child(seconds),
            Limits(lambda n: n <= 4 * _CAP),
        )
    except OutOfTime:
        cancel.check()
        raise SutureError(
            f"{endpoint.url} didn't answer within {seconds:g} s. Check its log, or --base-url."
        ) from None
    except Overflow:
        raise SutureError(
            f"{endpoint.url} finds even a tiny request too long. Raise its context size."
        ) from None
    if reply.broken:
        raise SutureError(f"{endpoint.url} broke off its reply. Check its log, then try again.")
    return (
        f"answered in {time.monotonic() - started:.1f} s; "
        f"a prompt and its reply get {endpoint.window:,} tokens"
    )
