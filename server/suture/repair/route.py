"""Choosing which functions to work on, and sharing the budget among them."""

from __future__ import annotations

from dataclasses import replace

from suture.cancel import Cancel, OutOfTime
from suture.errors import SutureError
from suture.repair.events import Chosen, Marks, Report, Request
from suture.repair.journal import Journal
from suture.repair.session import Session
from suture.repair.target import shown_path
from suture.runner.lab import Lab
from suture.source.program import Program

# Each function's share of what is left, for the likeliest few.
_SHARES = (0.55, 0.6, 1.0)
_LISTED = 10
_CALLEE_SECONDS = 5.0


def route(
    lab: Lab, request: Request, program: Program | None, journal: Journal, cancel: Cancel
) -> Report:
    if program is None:
        return _from_failure(lab, request, journal, cancel)
    session = Session(lab, request, program, journal, cancel)
    report = session.run()
    if report.status == "untested" and request.write_tests:
        from suture.repair.written_tests import repair_with_written_tests

        return repair_with_written_tests(lab, request, program, report, journal, cancel)
    if report.status == "not-repaired" and session.bench and not request.reverify:
        report = _pointing_to_callee(lab, request, report, cancel)
    return report


def _from_failure(lab: Lab, request: Request, journal: Journal, cancel: Cancel) -> Report:
    from suture.repair.locate import locate

    journal.phase("locating")
    located = locate(lab, request, cancel)
    if isinstance(located, Report):
        return located
    ranking = tuple(_label(lab, request, program) for program in located.programs[:_LISTED])
    tried = located.programs[: 1 if request.explain_only or request.reverify else len(_SHARES)]
    reports: list[Report] = []
    for program, share in zip(tried, _SHARES, strict=False):
        share = 1.0 if program is tried[-1] else share
        calls = round((request.settings.max_calls - journal.budget.calls) * share)
        session = Session(lab, request, program, journal, cancel, (located.test,))
        reports.append(session.run(share, calls))
        if reports[-1].status in ("repaired", "failing", "flaky") or cancel.stopped:
            break
    report = reports[-1]
    if report.status != "repaired":
        # The likeliest function's marks are the ones worth keeping.
        report = next((r for r in reports if r.status in ("not-repaired", "failing")), reports[0])
        if report is not reports[-1] and report.program and report.file:
            journal.emit(Chosen(report.program, report.file))
            journal.emit(Marks(report.verdicts))
        if report.status == "not-repaired" and len(reports) > 1:
            names = ", ".join(ranking[: len(reports)])
            report = replace(report, message=f"Tried {names}. {report.message}")
    return replace(report, ranking=ranking)


def _pointing_to_callee(lab: Lab, request: Request, report: Report, cancel: Cancel) -> Report:
    from suture.repair.locate import suspect_callee

    assert report.program is not None
    try:
        callee = suspect_callee(
            lab, request, report.program, report.tests.still_failing, cancel.child(_CALLEE_SECONDS)
        )
    except (OutOfTime, SutureError):
        return report
    if callee is None:
        return report
    label = _label(lab, request, callee)
    advice = f"The evidence points to {label}, which it calls: try repairing that."
    return replace(report, message=f"{report.message} {advice}", ranking=(label,))


def _label(lab: Lab, request: Request, program: Program) -> str:
    file = shown_path(program.file.path, request.folder, lab.project.root)
    return f"{file}::{program.function.name}"
