"""Telling the project's own files from libraries'."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .real import Real, is_within, real_path

_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages"})


class Places:
    def __init__(self, roots: Iterable[str]) -> None:
        self._roots = tuple(roots)
        # The interpreter and the probe may both live inside the project's folder.
        self._foreign = [real_path(os.path.dirname(file)) for file in (os.__file__, __file__)]
        self._known: dict[str, bool] = {}

    def is_project(self, filename: str) -> bool:
        known = self._known.get(filename)
        if known is None:
            known = self._known[filename] = self._decide(filename)
        return known

    def _decide(self, filename: str) -> bool:
        if filename.startswith("<"):
            return False
        path = real_path(filename)
        return not any(is_within(path, folder) for folder in self._foreign) and any(
            is_within(path, root)
            and _LIBRARY_FOLDERS.isdisjoint(path[len(root) :].split(Real.separator))
            for root in self._roots
        )
