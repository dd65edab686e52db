"""Helpers for tests that need a small project on disk."""

import textwrap


def write_project(folder, files):
    """Write text (dedented) or bytes (as they are) under `folder`, and return it."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return folder


def snapshot(folder):
    """Return every path under `folder`, with a file's bytes."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
