"""A bare LSP client for timing a server, with no protocol library in the measurement."""

from __future__ import annotations

import itertools
import json
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Message = dict[str, Any]

_PATIENCE_SECONDS = 300
_CAPABILITIES = {
    "experimental": {"suture": True},
    "window": {"workDoneProgress": True},
    "textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}
    },
}


class Connection:
    def __init__(self, command: Sequence[str], root: Path, environment: Mapping[str, str]) -> None:
        began = time.perf_counter()
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._ids = itertools.count(1)
        self._writing = threading.Lock()
        self._answers: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._notifications: queue.SimpleQueue[tuple[float, Message]] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        self.request("initialize", {"rootUri": root.as_uri(), "capabilities": _CAPABILITIES})
        self.start_up_seconds = time.perf_counter() - began
        self.notify("initialized", {})

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.request("shutdown", None)
            self.notify("exit", None)
            self.process.wait(10)
        finally:
            self.process.kill()

    def notify(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: object) -> Any:
        self._send({"id": next(self._ids), "method": method, "params": params})
        answer = self._answers.get(timeout=_PATIENCE_SECONDS)
        if "error" in answer:
            raise RuntimeError(f"{method} failed: {answer['error']}")
        return answer.get("result")

    def wait_for(self, wanted: Callable[[Message], object]) -> tuple[float, Message]:
        """Return the next notification that is wanted, and when it arrived."""
        while True:
            arrived, message = self._notifications.get(timeout=_PATIENCE_SECONDS)
            if wanted(message):
                return arrived, message

    def drain(self) -> list[Message]:
        return [self._notifications.get()[1] for _ in range(self._notifications.qsize())]

    def _send(self, message: Message) -> None:
        assert self.process.stdin is not None
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._writing:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self.process.stdin.flush()

    def _read(self) -> None:
        stream = self.process.stdout
        assert stream is not None
        while header := stream.readline():
            while stream.readline().strip():
                pass
            message = json.loads(stream.read(int(header.partition(b":")[2])))
            if "method" not in message:
                self._answers.put(message)
            elif "id" in message:
                self._send({"id": message["id"], "result": None})
            else:
                self._notifications.put((time.perf_counter(), message))
