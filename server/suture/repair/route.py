"""Choosing what to work on: the function that was named, or those that a failure points to."""

from __future__ import annotations

from dataclasses import replace

from suture.cancel import Cancel, OutOfTime
from suture.errors import SutureError
from suture.repair.bench import Bench
from suture.repair.events import Report, Request
from suture.repair.journal import Journal
from suture.repair.session import Session
from suture.repair.target import shown_path
from suture.runner.lab import Lab
from suture.source.program import Program

_CALLEE_SECONDS = 15.0


def route(
    lab: Lab, request: Request, program: Program | None, journal: Journal, cancel: Cancel
) -> Report:
    if program is None:
        from suture.repair.locate.rounds import repair_from_failure

        return repair_from_failure(lab, request, journal, cancel)
    session = Session(lab, request, program, journal, cancel)
    report = session.run()
    if report.status == "untested" and request.write_tests:
        from suture.repair.written_tests import repair_with_written_tests

        return repair_with_written_tests(lab, request, program, report, journal, cancel)
    if report.status == "not-repaired" and session.bench and not request.reverify:
        report = _pointing_to_callee(lab, request, report, session.bench, cancel)
    return report


def _pointing_to_callee(
    lab: Lab, request: Request, report: Report, bench: Bench, cancel: Cancel
) -> Report:
    from suture.repair.locate import suspect_callee

    assert report.program is not None
    try:
        if not (bench.suite.lead and bench.trace(bench.program.original, bench.suite.lead).callees):
            return report
        callee = suspect_callee(
            lab, request, report.program, report.tests.still_failing, cancel.child(_CALLEE_SECONDS)
        )
    except (OutOfTime, SutureError):
        return report
    if callee is None:
        return report
    file = shown_path(callee.file.path, request.folder, lab.project.root)
    label = f"{file}::{callee.function.name}"
    advice = f"The evidence points to {label}, which it calls: try repairing that."
    return replace(report, message=f"{report.message} {advice}", ranking=(label,))
