"""How many model calls and tokens a repair may spend."""

from __future__ import annotations

import threading
from dataclasses import dataclass


class Exhausted(Exception):
    """The budget has no room for another call."""


@dataclass
class Grant:
    """Tokens set aside for one call until it is settled."""

    tokens: int


class Budget:
    """Safe to share between threads. Each call sets its worst case aside before it starts."""

    def __init__(self, max_calls: int, max_tokens: int) -> None:
        self.max_calls = max_calls
        self.max_tokens = max_tokens
        self.calls = 0
        self.tokens = 0
        self._lock = threading.Lock()
        self._set_aside = 0
        # The most by which a call has cost more than its grant, since tokenizers differ.
        self._overrun = 0

    @property
    def calls_left(self) -> int:
        return self.max_calls - self.calls

    @property
    def tokens_left(self) -> int:
        """What is neither spent nor set aside."""
        return self.max_tokens - self.tokens - self._set_aside - self._overrun

    @property
    def busy(self) -> bool:
        """Whether a call is under way, which may yet hand tokens back."""
        return self._set_aside > 0

    def reserve(self, least: int, most: int) -> Grant:
        """Count one call, and set aside as near to `most` tokens as there are."""
        with self._lock:
            if self.calls_left <= 0 or self.tokens_left < least:
                raise Exhausted
            grant = Grant(min(most, self.tokens_left))
            self.calls += 1
            self._set_aside += grant.tokens
            return grant

    def extend(self, grant: Grant, total: int) -> bool:
        """Let a call grow to `total` tokens, if there are that many."""
        with self._lock:
            more = max(total - grant.tokens, 0)
            if more > max(self.tokens_left, 0):
                return False
            grant.tokens += more
            self._set_aside += more
            return True

    def settle(self, grant: Grant, used: int) -> None:
        with self._lock:
            self._overrun = max(self._overrun, used - grant.tokens)
            self.tokens += used
            self._set_aside -= grant.tokens

    def refund(self, grant: Grant) -> None:
        """The endpoint turned the request away, so the model did no work."""
        with self._lock:
            self.calls -= 1
            self._set_aside -= grant.tokens
