"""The sentences that a repair ends with."""

from __future__ import annotations

from collections.abc import Iterable

from suture.repair.events import Tally


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verb(number: int, plural: str) -> str:
    """Return the form of a regular verb that goes with `number` things."""
    return plural if number != 1 else plural + ("es" if plural.endswith(("s", "ch")) else "s")


def some(tests: Iterable[str]) -> str:
    names = sorted(tests)
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def evidence(tests: Tally) -> str:
    passing, failing = tests.still_passing, len(tests.still_failing)
    parts = [
        f"{count(len(tests.fixed), 'test')} fixed",
        f"{passing:,} still {verb(passing, 'pass')}",
    ]
    if failing:
        parts.append(f"{failing:,} still {verb(failing, 'fail')} as before")
    if tests.not_run:
        parts.append(f"{tests.not_run:,} not run")
    return ", ".join(parts)
