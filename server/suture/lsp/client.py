"""The editor at the other end: what it can do, and talking to it."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol

from suture.errors import SutureError
from suture.lsp.errors import user_message
from suture.lsp.markup import without_links

_ANSWER_SECONDS = 10.0


class Client:
    def __init__(
        self, protocol: LanguageServerProtocol, capabilities: types.ClientCapabilities
    ) -> None:
        self._protocol = protocol
        self._tasks: set[asyncio.Task[None]] = set()

        def has(name: str) -> Any:
            part: object = capabilities
            for key in name.split("."):
                part = getattr(part, key, None)
            return part

        experimental = capabilities.experimental
        self.draws = isinstance(experimental, dict) and bool(experimental.get("suture"))
        self.shows_progress = bool(has("window.work_done_progress"))
        self.shows_documents = bool(has("window.show_document.support"))
        self.gives_settings = bool(has("workspace.configuration"))
        self.applies_edits = bool(has("workspace.apply_edit"))
        self.versions_edits = bool(has("workspace.workspace_edit.document_changes"))
        self.creates_files = "create" in (has("workspace.workspace_edit.resource_operations") or ())
        self.refreshes_lenses = bool(has("workspace.code_lens.refresh_support"))
        self.refreshes_hints = bool(has("workspace.inlay_hint.refresh_support"))
        self.takes_actions = bool(has("text_document.code_action.code_action_literal_support"))
        self.shows_markdown = "markdown" in (
            has("text_document.hover.content_format") or ["markdown"]
        )

    def notify(self, method: str, params: object) -> None:
        with suppress(BrokenPipeError):  # the closed input ends the server
            self._protocol.notify(method, params)

    async def ask(self, method: str, params: object, seconds: float = _ANSWER_SECONDS) -> Any:
        """Return the editor's answer. Raises `Unanswered` if it refuses, or says nothing."""
        try:
            return await asyncio.wait_for(
                self._protocol.send_request_async(method, params), seconds
            )
        except (JsonRpcException, TimeoutError, BrokenPipeError):
            raise Unanswered(f"The editor didn't answer {method}. Try again.") from None

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Info) -> None:
        text = f"Suture: {without_links(message)}"
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, text))

    def warn(self, message: str) -> None:
        self.tell(message, types.MessageType.Warning)

    def log(self, message: str) -> None:
        params = types.LogMessageParams(types.MessageType.Info, without_links(message))
        self.notify(types.WINDOW_LOG_MESSAGE, params)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start work that outlives its request. If it fails, the user is told why."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.warn(user_message(error))


class Unanswered(SutureError):
    pass
