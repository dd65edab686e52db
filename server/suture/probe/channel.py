"""JSON lines to and from the runner, on descriptors that tests know nothing of."""

from __future__ import annotations

import _thread
import json
import os
from typing import Any

from .real import Real

Message = dict[str, Any]


class Channel:
    def __init__(self) -> None:
        self._input, self._output = os.dup(0), os.dup(1)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)
        self._encode = json.JSONEncoder(separators=(",", ":")).encode
        self._decode = json.JSONDecoder().decode
        self._unread = b""
        self.adopt()

    def adopt(self) -> None:
        """Make this process the speaker. One that a test forks stays silent."""
        self._speaker = Real.getpid()
        self._lock = _thread.RLock()

    @property
    def is_speaker(self) -> bool:
        return Real.getpid() == self._speaker

    def send(self, event: str, **fields: object) -> None:
        if not self.is_speaker:
            return
        # The leading newline ends whatever a killed process left half written.
        data = f"\n{self._encode({'event': event, **fields})}\n".encode()
        with self._lock:
            while data:
                data = data[Real.write(self._output, data) :]

    def receive(self) -> Message | None:
        """Return the next message, or None once the runner has hung up."""
        chunks = [self._unread]
        while b"\n" not in chunks[-1]:
            chunks.append(Real.read(self._input, 1 << 16))
            if not chunks[-1]:
                return None
        line, _, self._unread = b"".join(chunks).partition(b"\n")
        message: Message = self._decode(line.decode())
        return message
