import os
import sys

import pytest


@pytest.fixture(autouse=True)
def isolated_user(tmp_path_factory, monkeypatch):
    """Keep the developer's own settings, keys and records out of every test."""
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    for name in list(os.environ):
        if name.startswith(("SUTURE_", "OPENAI_", "PYTEST_XDIST")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    # Suture's own development plugins would triple the start-up of every probe.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
