"""Joining the handlers to pygls, and ending when the editor does."""

from __future__ import annotations

import asyncio
import inspect
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from lsprotocol import converters, types
from pygls.exceptions import FeatureRequestError, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage

from suture import __version__
from suture.lsp.actions import KINDS
from suture.lsp.commands import COMMANDS
from suture.lsp.errors import user_message
from suture.lsp.features import FEATURES
from suture.lsp.lenience import LenientProtocol
from suture.lsp.processes import outlive
from suture.lsp.session import Session

_OPTIONS = {types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions(list(KINDS))}


def run_server(reader: BinaryIO, writer: BinaryIO) -> None:
    # pygls logs whole messages, and settings hold the key. `report_server_error` redacts.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    server = Server()
    # However this process ends, the worker sees its input close, and ends the test processes.
    with suppress(BrokenPipeError):
        server.start_io(reader, writer)
    if server.session is not None:
        server.session.viewer.clean_up()
    if not server.was_shut_down:
        raise SystemExit(1)


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__(
            "suture", __version__, protocol_cls=LenientProtocol, converter_factory=_converter
        )
        self.session: Session | None = None
        self.was_shut_down = False
        self.feature(types.INITIALIZE)(lambda params: self._initialize(params))
        self.feature(types.INITIALIZED)(lambda params: self._watch_editor())
        for method, handler in FEATURES.items():
            # pygls would keep its own copy of each document, and a future for each keystroke.
            self.protocol.fm.builtin_features.pop(method, None)
            self.feature(method, _OPTIONS.get(method))(self._with_session(handler))
        for name in COMMANDS:
            self.command(name)(self._in_background(name))

        @self.feature(types.SHUTDOWN)
        async def shutdown(params: None) -> None:
            self.was_shut_down = True
            if self.session is not None:
                await self.session.end()

    def report_server_error(self, error: Exception, source: Any) -> None:
        # A failed request has its own answer.
        if source is not FeatureRequestError and self.session and not self.was_shut_down:
            is_editors = isinstance(error, JsonRpcInvalidParams)
            self.session.client.log(str(error) if is_editors else user_message(error))

    def _initialize(self, params: types.InitializeParams) -> None:
        encoding = self.workspace.position_encoding or "utf-16"
        self.session = Session(self.protocol, params, getattr(encoding, "value", encoding))

    def _with_session(self, handler: Callable[[Session, Any], Any]) -> Callable[[Any], Any]:
        def answer(params: Any) -> Any:
            return handler(self.session, params) if self.session else None

        async def answer_later(params: Any) -> Any:
            return await handler(self.session, params) if self.session else None

        return answer_later if inspect.iscoroutinefunction(handler) else answer

    def _in_background(self, name: str) -> Callable[..., None]:
        def start(*arguments: Any) -> None:
            if self.session is not None and not self.was_shut_down:
                argument = arguments[0] if arguments else None
                self.session.client.spawn(COMMANDS[name](self.session, argument))

        return start

    def _watch_editor(self) -> None:
        loop = asyncio.get_running_loop()
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            with suppress(AttributeError, NotImplementedError):  # Windows
                loop.add_signal_handler(getattr(signal, name), self._leave)
        if self.session is not None and self.process_id:
            self.session.client.spawn(self._leave_after(self.process_id))

    async def _leave_after(self, editor: int) -> None:
        # Another process may hold the dead editor's end of our input open.
        if await outlive(editor):
            self._leave()

    def _leave(self) -> None:
        if self.session is not None:
            self.session.viewer.clean_up()
        os._exit(1)  # an ordinary exit would wait for the thread that reads our input


def _converter() -> Any:
    """pygls's own converter makes a new class for every custom message; ours keeps dicts."""
    converter = converters.get_converter()
    for kind in (JsonRPCNotification, JsonRPCRequestMessage):
        converter.register_structure_hook(kind, lambda data, cls: cls(**{"params": None, **data}))
    return converter
