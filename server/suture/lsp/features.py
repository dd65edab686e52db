"""The handlers of the editor's requests and notifications, by method."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lsprotocol import types

from suture.lsp import actions, hover, marks, messages
from suture.lsp.session import Session


def did_open(session: Session, params: types.DidOpenTextDocumentParams) -> None:
    if document := session.workspace.open(params.text_document):
        session.publisher.forget(document.uri)
        session.text_changed(document)


def did_change(session: Session, params: types.DidChangeTextDocumentParams) -> None:
    if document := session.workspace.change(params):
        session.text_changed(document)


def did_close(session: Session, params: types.DidCloseTextDocumentParams) -> None:
    if document := session.workspace.close(params.text_document.uri):
        session.text_closed(document)


def did_change_folders(session: Session, params: types.DidChangeWorkspaceFoldersParams) -> None:
    session.workspace.change_folders(params.event)


def did_change_settings(session: Session, params: types.DidChangeConfigurationParams) -> None:
    session.configuration.push(params.settings)


def configure(session: Session, params: object) -> None:
    session.configuration.configure(params)


def cancel_progress(session: Session, params: types.WorkDoneProgressCancelParams) -> None:
    repair = session.jobs.bars.repair_for(params.token)
    if repair and repair.active:
        session.jobs.cancel(repair)


async def code_action(
    session: Session, params: types.CodeActionParams
) -> list[types.CodeAction | types.Command]:
    if (document := session.workspace.get(params.text_document.uri)) is None:
        return []
    position = actions.start_of_code(document, params.range)
    repair = session.repairs.at(document, position.line)
    only = [getattr(kind, "value", kind) for kind in params.context.only or [""]]
    found = actions.code_actions(document, position, repair, only)
    if not session.client.takes_actions:
        return [action.command for action in found if action.command]
    if repair and (apply := next((action for action in found if action.is_preferred), None)):
        apply.diagnostics = [d for d in params.context.diagnostics if d.source == "suture"] or None
        if not session.client.applies_edits:
            # A stale patch keeps its command, which verifies it again.
            apply.edit = await session.acceptance.fresh_edit(repair)
            apply.command = None if apply.edit else apply.command
    return [*found]


def show_hover(session: Session, params: types.HoverParams) -> types.Hover | None:
    document, row = session.workspace.get(params.text_document.uri), params.position.line
    if document is None or (repair := session.repairs.at(document, row)) is None:
        return None
    return hover.hover(repair, document, row, markdown=session.client.shows_markdown)


def code_lens(session: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = session.workspace.get(params.text_document.uri)
    return list(actions.code_lenses(document, session.repairs)) if document else []


def inlay_hint(session: Session, params: types.InlayHintParams) -> list[types.InlayHint]:
    document = session.workspace.get(params.text_document.uri)
    return marks.inlay_hints(session.repairs.in_file(document), params.range) if document else []


def node_diff(session: Session, params: object) -> messages.Message | None:
    match params:
        case {"id": int(repair_id), "node": int(node_id)}:
            for repair in session.repairs:
                if repair.id == repair_id and node_id in repair.nodes:
                    return messages.node_diff(repair, repair.nodes[node_id])
    return None


FEATURES: dict[str, Callable[[Session, Any], Any]] = {
    types.TEXT_DOCUMENT_DID_OPEN: did_open,
    types.TEXT_DOCUMENT_DID_CHANGE: did_change,
    types.TEXT_DOCUMENT_DID_CLOSE: did_close,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: did_change_folders,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: did_change_settings,
    types.WINDOW_WORK_DONE_PROGRESS_CANCEL: cancel_progress,
    types.TEXT_DOCUMENT_CODE_ACTION: code_action,
    types.TEXT_DOCUMENT_HOVER: show_hover,
    types.TEXT_DOCUMENT_CODE_LENS: code_lens,
    types.TEXT_DOCUMENT_INLAY_HINT: inlay_hint,
    "suture/configure": configure,
    "suture/nodeDiff": node_diff,
}
