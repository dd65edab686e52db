"""A small editor on pytest-lsp's client. It keeps its own text, as the server's check."""

import asyncio
import re
import sys
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote, urlparse

import psutil
from lsprotocol import converters, types
from pygls.protocol import JsonRPCNotification, JsonRPCResponseMessage
from pytest_lsp import LanguageClient, client_capabilities
from pytest_lsp.client import register_lsp_features

PATIENCE_SECONDS = 120
CUSTOM = ("suture/state", "suture/preview", "suture/tree", "suture/tests")
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def plugin_capabilities(encoding="utf-16"):
    capabilities = client_capabilities("neovim@v0.11")
    capabilities.general.position_encodings = [encoding]
    capabilities.experimental = {"suture": True}
    capabilities.workspace.workspace_edit.document_changes = True
    capabilities.workspace.code_lens = types.CodeLensWorkspaceClientCapabilities(True)
    return capabilities


def lines_of(text):
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text)


def position_at(text, offset, encoding):
    *whole, last = re.split(r"\r\n|\r|\n", text[:offset])
    codec, unit = CODECS[encoding]
    return types.Position(len(whole), len(last.encode(codec)) // unit)


def offset_of(text, position, encoding):
    lines = lines_of(text)
    codec, unit = CODECS[encoding]
    before = lines[position.line].encode(codec)[: position.character * unit].decode(codec)
    return sum(map(len, lines[: position.line])) + len(before)


def edited(text, edits, encoding):
    old = text
    for edit in reversed(edits):
        start, end = (offset_of(old, at, encoding) for at in (edit.range.start, edit.range.end))
        text = text[:start] + edit.new_text + text[end:]
    return text


async def until(condition, explain=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited in vain. {explain()}"
        await asyncio.sleep(0.02)
    return result


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]


def _converter():
    converter = converters.get_converter()
    for kind in (JsonRPCNotification, JsonRPCResponseMessage):
        converter.register_structure_hook(kind, lambda data, cls: cls(**data))

    def action(data, _):
        # lsprotocol takes any action that has a command for a bare command.
        is_bare = isinstance(data.get("command"), str)
        return converter.structure(data, types.Command if is_bare else types.CodeAction)

    converter.register_structure_hook(types.Command | types.CodeAction, action)
    return converter


class Editor:
    def __init__(self):
        self.client = LanguageClient(converter_factory=_converter)
        register_lsp_features(self.client)
        for method in CUSTOM:
            self.client.feature(method)(lambda params, m=method: self.heard[m].append(params))
        for method in (types.WORKSPACE_CODE_LENS_REFRESH, types.WORKSPACE_INLAY_HINT_REFRESH):
            self.client.feature(method)(lambda params, m=method: self.heard[m].append(params))
        self.client.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self._apply(params))
        self.texts, self.versions = {}, {}
        self.root = None
        self.forget()

    def forget(self):
        self.heard, self.edits, self.drops_edits = defaultdict(list), [], False
        self.client.messages.clear()
        self.client.progress_reports.clear()
        self.client.set_configuration({})

    async def start(self, root=None, capabilities=None, options=None, env=None, **more):
        self.root = root
        await self.client.start_io(sys.executable, "-m", "suture", "serve", env=env)
        self.process = psutil.Process(self.client._server.pid)
        params = types.InitializeParams(
            capabilities or plugin_capabilities(),
            root_uri=root and root.as_uri(),
            initialization_options=options,
            **more,
        )
        self.server = (await self.client.initialize_session(params)).capabilities
        self.encoding = getattr(self.server.position_encoding, "value", None) or str(
            self.server.position_encoding
        )
        return self

    async def stop(self):
        if self.client._server.returncode is None:
            await self.client.shutdown_session()
        await self.client.stop()

    def change_folder(self, root):
        """Close everything, and make `root` the one workspace folder."""
        for uri in list(self.texts):
            self.close(uri)
        added, removed = (
            [types.WorkspaceFolder(folder.as_uri(), folder.name)] if folder else []
            for folder in (root, self.root)
        )
        event = types.WorkspaceFoldersChangeEvent(added, removed)
        self.client.workspace_did_change_workspace_folders(
            types.DidChangeWorkspaceFoldersParams(event)
        )
        self.root = root

    def configure(self, **settings):
        self.client.set_configuration(settings, section="suture")

    def uri(self, name):
        return name if name.startswith("file:") else (self.root / name).as_uri()

    def text(self, name):
        return self.texts[self.uri(name)]

    def open(self, name, text=None):
        uri = self.uri(name)
        if text is None:
            with open(unquote(urlparse(uri).path), encoding="utf-8", newline="") as file:
                text = file.read()
        self.texts[uri], self.versions[uri] = text, 1
        item = types.TextDocumentItem(uri, "python", 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def close(self, name):
        del self.texts[self.uri(name)]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._id(name)))

    def type(self, name, old, new):
        """Replace the first `old`, and report it as an incremental change."""
        text = self.text(name)
        start = text.index(old)
        ends = (position_at(text, at, self.encoding) for at in (start, start + len(old)))
        self.change(self.uri(name), [types.TextEdit(types.Range(*ends), new)])

    def change(self, uri, edits):
        self.texts[uri] = edited(self.texts[uri], edits, self.encoding)
        self.versions[uri] += 1
        changes = [types.TextDocumentContentChangePartial(e.range, e.new_text) for e in edits]
        document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        params = types.DidChangeTextDocumentParams(document, changes[::-1])
        self.client.text_document_did_change(params)

    def at(self, name, needle):
        return position_at(self.text(name), self.text(name).index(needle), self.encoding)

    def covered(self, name, where):
        text = self.text(name)
        start, end = (offset_of(text, at, self.encoding) for at in (where.start, where.end))
        return text[start:end]

    def marks(self, name):
        """Return each diagnostic's level and the text under it."""
        found = self.client.diagnostics.get(self.uri(name), ())
        return [(mark.code, self.covered(name, mark.range)) for mark in found]

    async def actions(self, name, needle, only=None):
        at = self.at(name, needle)
        context = types.CodeActionContext([], only=only)
        params = types.CodeActionParams(self._id(name), types.Range(at, at), context)
        return {a.title: a for a in await self.client.text_document_code_action_async(params)}

    async def choose(self, name, needle, title):
        action = (await self.actions(name, needle))[title]
        if edit := getattr(action, "edit", None):
            self._apply(types.ApplyWorkspaceEditParams(edit))
            return
        command = action if isinstance(action, types.Command) else action.command
        await self.execute(command.command, *command.arguments)

    async def execute(self, command, *arguments):
        params = types.ExecuteCommandParams(command, list(arguments))
        assert await self.client.workspace_execute_command_async(params) is None

    async def hover(self, name, needle):
        params = types.HoverParams(self._id(name), self.at(name, needle))
        found = await self.client.text_document_hover_async(params)
        return found and found.contents.value

    async def lenses(self, name):
        found = await self.client.text_document_code_lens_async(
            types.CodeLensParams(self._id(name))
        )
        return {lens.command.title: lens for lens in found}

    async def hints(self, name):
        everything = types.Range(types.Position(0, 0), types.Position(10_000, 0))
        params = types.InlayHintParams(self._id(name), everything)
        return await self.client.text_document_inlay_hint_async(params)

    @property
    def state(self):
        return self.heard["suture/state"][-1] if self.heard["suture/state"] else {}

    @property
    def messages(self):
        return [message.message for message in self.client.messages]

    async def until(self, condition):
        return await until(condition, lambda: f"{self.state} {self.messages}")

    async def during_run(self, condition):
        """Like `until`, but fail at once if the run ends in an error."""
        await self.until(lambda: condition() or self.state.get("status") == "error")
        assert self.state.get("status") != "error", self.state["message"]

    async def told(self, words):
        return await self.until(lambda: next((m for m in self.messages if words in m), None))

    async def outcome(self, name, needle, title="Repair this function"):
        """Choose an action that starts a run, and return the state that it ends in."""
        told = len(self.messages)
        seen = len(self.heard["suture/state"])
        await self.choose(name, needle, title)

        def ended():
            states = self.heard["suture/state"][seen:]
            over = states and states[-1]["status"] not in ("queued", "running")
            return over and not states[-1]["closed"] and len(self.messages) > told

        await self.until(ended)
        return self.state

    async def repaired(self, name, needle, title="Repair this function"):
        state = await self.outcome(name, needle, title)
        assert state["status"] == "repaired", state["message"]
        return state

    async def accept(self, name, needle):
        await self.choose(name, needle, "Apply repair")
        await self.until(lambda: self.state["status"] == "applied")

    def _id(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def _apply(self, params):
        self.edits.append(params.edit)
        if self.drops_edits:
            return types.ApplyWorkspaceEditResult(True)
        for uri, edits in (params.edit.changes or {}).items():
            self.change(uri, edits)
        for change in params.edit.document_changes or ():
            if isinstance(change, types.CreateFile):
                Path(unquote(urlparse(change.uri).path)).touch(exist_ok=False)
                self.open(change.uri)
                continue
            uri, version = change.text_document.uri, change.text_document.version
            if uri not in self.texts:
                self.open(uri)
            if version not in (None, self.versions[uri]):
                return types.ApplyWorkspaceEditResult(False, "the version is out of date")
            self.change(uri, change.edits)
        return types.ApplyWorkspaceEditResult(True)
