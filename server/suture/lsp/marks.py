"""Verdicts as diagnostics and inlay hints."""

from __future__ import annotations

from collections.abc import Iterable

from lsprotocol import types

from suture.evidence import Verdict
from suture.lsp.markup import one_line
from suture.lsp.repairs import Repair
from suture.lsp.wording import verdict_message

_SEVERITIES = {
    "suspect": types.DiagnosticSeverity.Information,
    "judged": types.DiagnosticSeverity.Warning,
    "diverged": types.DiagnosticSeverity.Error,
}
_HINTED_VALUES = 3


def diagnostics(repair: Repair) -> list[types.Diagnostic]:
    return [
        types.Diagnostic(
            range=repair.anchor.document.range(mark.span),
            message=verdict_message(mark),
            severity=_SEVERITIES[mark.level],
            code=mark.level,
            source="suture",
        )
        for mark in repair.marks
    ]


def inlay_hints(repairs: Iterable[Repair], visible: types.Range) -> list[types.InlayHint]:
    hints: dict[int, types.InlayHint] = {}  # the strongest mark on each row
    for repair in repairs:
        document = repair.anchor.document
        for mark in repair.marks:
            row = mark.span.end_line - 1
            if visible.start.line <= row <= visible.end.line and (label := _values(mark)):
                hint = types.InlayHint(
                    document.position(row, mark.span.end_column),
                    label,
                    tooltip=f"Observed in {one_line(mark.test, 200)}",
                    padding_left=True,
                )
                hints.setdefault(row, hint)
    return [hints[row] for row in sorted(hints)]


def _values(mark: Verdict) -> str:
    """Return what the block changed, or what it read if it changed nothing."""
    values = list((mark.after or mark.before).items())
    shown = [
        f"{name}s {text}" if name in ("return", "yield", "raise") else f"{name} = {text}"
        for name, text in values[-_HINTED_VALUES:]
    ]
    return ", ".join(one_line(text, 40) for text in shown)
