"""Every setting, with its default."""

from __future__ import annotations

from dataclasses import dataclass, field

STRATEGIES = (
    "auto",
    "rex",
    "ldb",
    "reflexion",
    "codetree",
    "greedy",
    "bfs",
    "fixed-width",
    "resample",
)


@dataclass(frozen=True)
class Settings:
    python: tuple[str, ...] = ()
    # The editor's own choice of interpreter, which an explicit `python` beats.
    editor_python: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    model: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    context_tokens: int | None = None
    strategy: str = "auto"
    edits: bool = True
    max_calls: int = 20
    max_tokens: int = 200_000
    timeout: float = 180.0
    test_timeout: float = 10.0
    allow: tuple[str, ...] = ()
    jobs: int = 1
    seed: int = 0
    # Off means a fresh process for every candidate, as on macOS and Windows.
    fork: bool = True
    # Off means that no run is recorded and nothing is recalled.
    memory: bool = True
