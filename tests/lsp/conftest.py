import os
import sys

import pytest
import pytest_asyncio

from tests.lsp.editor import Editor
from tests.lsp.projects import FILES, Gate
from tests.support import write_project


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture
def project(tmp_path, gate):
    return write_project(tmp_path / "project", FILES | {"conftest.py": gate.conftest})


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def shared_editor(tmp_path_factory):
    """Most tests share one server, as a day's work would."""
    home = tmp_path_factory.mktemp("editor")
    ours = ("SUTURE_", "OPENAI_", "PYTEST_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {
        "XDG_STATE_HOME": str(home / "state"),
        "XDG_CONFIG_HOME": str(home / "config"),
        "VIRTUAL_ENV": sys.prefix,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    editor = await Editor().start(env=environment)
    yield editor
    await editor.stop()


@pytest_asyncio.fixture(loop_scope="session")
async def editor(shared_editor, project):
    """An editor with a plugin, in which stats.py is open."""
    editor = shared_editor
    editor.change_folder(project)
    editor.open("stats.py")
    yield editor

    def live():
        latest = {state["id"]: state for state in editor.heard["suture/state"]}
        return [repair for repair, state in latest.items() if not state["closed"]]

    for repair in live():
        await editor.execute("suture.reject", {"id": repair})
    await editor.until(lambda: not live())
    editor.client.protocol.notify("suture/configure", {})
    editor.forget()


@pytest_asyncio.fixture(loop_scope="session")
async def start_editor():
    """Start an editor with a server of its own."""
    started = []

    async def start(*arguments, **more):
        started.append(await Editor().start(*arguments, **more))
        return started[-1]

    yield start
    for editor in started:
        await editor.stop()
