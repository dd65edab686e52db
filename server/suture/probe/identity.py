"""Giving a test the same id in every process, though its parameters hold a time or an address."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def restore_ids(items: Sequence[Any], known: Sequence[str]) -> None:
    """Where a test has as many new ids as it has lost, they are the same cases in order."""
    present, expected = {item.nodeid for item in items}, set(known)
    lost: dict[tuple[str, str], list[str]] = {}
    for test in known:
        if test not in present:
            lost.setdefault(_stem(test), []).append(test)
    new: dict[tuple[str, str], list[Any]] = {}
    for item in items if lost else ():
        if item.nodeid not in expected:
            new.setdefault(_stem(item.nodeid), []).append(item)
    for stem, cases in new.items():
        if len(cases) == len(lost.get(stem, ())):
            for item, test in zip(cases, lost[stem]):
                item._nodeid = test


def _stem(test: str) -> tuple[str, str]:
    file, _, name = test.partition("::")
    return file, name.partition("[")[0]
