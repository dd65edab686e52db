"""One editor's connection: its parts, joined together."""

from __future__ import annotations

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol

from suture.errors import SutureError
from suture.lsp.acceptance import Acceptance
from suture.lsp.client import Client
from suture.lsp.configuration import Configuration
from suture.lsp.document import Document
from suture.lsp.jobs import Jobs
from suture.lsp.publisher import Publisher
from suture.lsp.repairs import Repairs
from suture.lsp.runs import Runs
from suture.lsp.viewer import Viewer
from suture.lsp.workspace import Workspace


class Session:
    def __init__(
        self, protocol: LanguageServerProtocol, params: types.InitializeParams, encoding: str
    ) -> None:
        self.client = client = Client(protocol, params.capabilities)
        self.workspace = workspace = Workspace(params, encoding)
        self.configuration = Configuration(client, workspace, params.initialization_options)
        self.publisher = Publisher(client, workspace)
        self.repairs = Repairs(self.publisher.changed)
        self._runs = Runs(client, workspace, self.configuration, self.repairs)
        self.jobs = Jobs(client, self.repairs, self._runs, self.publisher)
        self.acceptance = Acceptance(client, workspace, self.repairs, self.jobs)
        self.viewer = Viewer(client, self.publisher)

    def text_changed(self, document: Document) -> None:
        for repair in self.repairs.follow(document):
            self.client.log(f"{repair.anchor.name} was edited, so its repair is withdrawn.")
        # A stale mark is worse than a few more messages.
        self.publisher.flush_marks()

    def text_closed(self, closed: Document) -> None:
        """The file on disk counts again."""
        if not any(repair.holds_file(closed.path) for repair in self.repairs):
            return
        try:
            self.text_changed(self.workspace.current(closed.path, closed.uri))
        except SutureError:
            for repair in self.repairs.in_file(closed):
                self.repairs.close(repair, "withdrawn")

    async def end(self) -> None:
        """Stop all work, and wait until no process of ours is left."""
        self.client.cancel_all()
        self.viewer.clean_up()
        await self._runs.engine.stop()
