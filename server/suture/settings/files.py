"""Finding and reading the files that hold settings."""

from __future__ import annotations

import codecs
import os
import re
import sys
from pathlib import Path
from typing import Any

from suture.errors import SutureError

_MENTION = re.compile(r"""tool["']?\s*\.\s*["']?suture|\bsuture["']?\s*(\.|=\s*\{)""")


def user_file() -> Path:
    if sys.platform == "linux":  # importing platformdirs would delay the start of pytest
        folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        folder = folder if folder.is_absolute() else Path(os.path.expanduser("~/.config"))
        return folder / "suture" / "config.toml"
    import platformdirs

    return platformdirs.user_config_path("suture", appauthor=False) / "config.toml"


def user_table() -> dict[str, Any]:
    path = user_file()
    if not os.path.isfile(path):
        return {}
    table = _parse(path, _read(path))
    # People paste the table from a pyproject.toml, header and all.
    pasted = _suture_table(path, table)
    if pasted is None:
        return table
    return {key: value for key, value in table.items() if key != "tool"} | pasted


def project_table(near: Path) -> tuple[Path, dict[str, Any]] | None:
    """Return the nearest pyproject.toml at or above `near` that has `[tool.suture]`."""
    near = Path(os.path.abspath(near))
    for folder in (near, *near.parents):
        path = folder / "pyproject.toml"
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            continue
        text = _read(path)
        # A fault in a file that doesn't concern Suture is for its own tools to report.
        if _MENTION.search(text) and (table := _suture_table(path, _parse(path, text))) is not None:
            return path, table
    return None


def _suture_table(path: Path, document: dict[str, Any]) -> dict[str, Any] | None:
    tools = document.get("tool")
    table = tools.get("suture") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise SutureError(f"tool.suture in {path} must be a table. Write it as [tool.suture].")
    return table


def _read(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SutureError(f"Can't read {path}: {error.strerror}. Check its permissions.") from None
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse(path: Path, text: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SutureError(f"{path} isn't valid TOML: {error}. Correct it and try again.") from None
