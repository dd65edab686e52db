"""Messages that are not quite what lsprotocol expects."""

import io
import json

import pytest
from pygls.exceptions import JsonRpcInvalidParams

from suture.lsp.server import Server

RANGE = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}}


def read(written=None, **message):
    protocol = Server().protocol
    protocol.set_writer(written or io.BytesIO(), include_headers=False)
    text = json.dumps({"jsonrpc": "2.0", "id": 7, **message})
    return json.loads(text, object_hook=protocol.structure_message)


def test_unreadable_capabilities_cost_only_themselves():
    capabilities = {
        "textDocument": {
            "documentSymbol": {"symbolKind": {"valueSet": [1, 99]}},
            "hover": {"contentFormat": ["markdown"]},
        },
        "window": {"workDoneProgress": True, "showDocument": {}},
    }
    found = read(method="initialize", params={"capabilities": capabilities}).params.capabilities
    assert found.window.work_done_progress
    assert found.text_document.hover.content_format == ("markdown",)


def test_another_servers_odd_diagnostic_does_not_cost_the_menu():
    context = {"diagnostics": [{"range": RANGE, "severity": 0}], "only": ["quickfix"]}
    params = {"textDocument": {"uri": "file:///a.py"}, "range": RANGE, "context": context}
    found = read(method="textDocument/codeAction", params=params)
    assert found.params.context.only == ("quickfix",)


def test_a_null_error_is_no_error():
    assert read(result=[1], error=None).result == [1]


def test_a_request_that_cannot_be_read_is_still_answered():
    written = io.BytesIO()
    with pytest.raises(JsonRpcInvalidParams):
        read(written, method="textDocument/hover", params={"position": 3})
    answer = json.loads(written.getvalue())
    assert (answer["id"], answer["error"]["code"]) == (7, JsonRpcInvalidParams.CODE)
