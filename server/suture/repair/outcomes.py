"""Saying why a repair ended without a patch, and what to do next."""

from __future__ import annotations

import os

from suture.errors import SutureError
from suture.evidence import Failure
from suture.repair.baseline import Baseline
from suture.repair.events import Status, Tally
from suture.repair.suite import Suite
from suture.repair.target import syntax_problem
from suture.repair.wording import count, some, verb
from suture.runner.lab import Lab
from suture.source.program import Program

ADD_A_MODEL = (
    "Built-in edits fix only small slips. To add a model, use --model and --base-url, "
    "or the `model` and `baseUrl` settings."
)


def tally_before(suite: Suite) -> Tally:
    passing = [
        t for t, r in suite.baseline.items() if r.outcome == "passed" and t not in suite.flaky
    ]
    not_run = len(suite.collection.tests) - len(suite.baseline)
    return Tally((), tuple(suite.failing), len(passing), not_run)


def nothing_to_repair(
    lab: Lab, suite: Suite, baseline: Baseline, program: Program, file: str
) -> tuple[Status, str]:
    """No steady failure reaches the function."""
    name, total = program.function.name, len(suite.collection.tests)
    unrun = total - len(suite.baseline)
    time = (
        f" {count(unrun, 'test')} didn't run in the time allowed; raise --timeout." if unrun else ""
    )
    if suite.flaky:
        return "flaky", (
            f"{some(suite.flaky)} sometimes {verb(len(suite.flaky), 'pass')} and sometimes "
            f"{verb(len(suite.flaky), 'fail')}, which is no evidence about {name}. "
            "Make the outcome steady, then try again."
        )
    passing = [test for test in suite.scored if suite.baseline[test].outcome == "passed"]
    if passing:
        tests = "The 1 test" if len(passing) == 1 else f"All {len(passing):,} tests"
        reach = f"that {verb(len(passing), 'reach')} {name} {verb(len(passing), 'pass')}"
        return "passing", f"{tests} {reach}.{time}"
    if suite.scored:
        return "untested", (
            f"Every test that reaches {name} is skipped or expected to fail "
            f"({some(suite.scored)}). Remove that mark, then try again."
        )
    if problem := syntax_problem(program.file, file):
        raise problem
    if baseline.copies:
        raise SutureError(
            f"The tests import {baseline.copies[0]}, not {os.path.realpath(program.file.path)}. "
            "Install the project in editable mode (pip install -e .), or set pytest's `pythonpath`."
        )
    if suite.collection.broken:
        module, result = next(iter(suite.collection.broken.items()))
        cause = f"pytest can't import {module} ({_briefly(result.as_failure())})"
        if total == len(suite.collection.broken):
            raise SutureError(f"{cause}. Check that `pytest` works with {lab.project.interpreter}.")
        return "untested", f"No test reaches {name}, and {cause}. Fix that, then try again."
    return "untested", _untested(lab, suite, name) + time


def _untested(lab: Lab, suite: Suite, name: str) -> str:
    advice = "Write a failing test that calls it, or have a model draft some with --write-tests."
    if not suite.collection.tests:
        return f"No test reaches {name}: pytest finds no tests in {lab.project.root}. {advice}"
    if spawning := spawning_tests(suite):
        return (
            f"No test reaches {name} in pytest's own process. {count(spawning, 'test')} "
            f"{verb(spawning, 'start')} a subprocess, which runs the file on disk and can't be "
            "traced. Write a failing test that calls it directly."
        )
    return f"No test reaches {name} ({count(len(suite.baseline), 'test')} ran). {advice}"


def spawning_tests(suite: Suite) -> int:
    return sum("process" in result.effects for result in suite.baseline.values())


def suite_notes(suite: Suite, baseline: Baseline) -> list[str]:
    notes = []
    if suite.flaky:
        notes.append(f"Flaky, and so not counted as evidence: {some(suite.flaky)}.")
    if spawning := spawning_tests(suite):
        notes.append(
            f"{count(spawning, 'test')} {verb(spawning, 'start')} a subprocess, which runs the "
            "file on disk, not the candidate."
        )
    if suite.stuck:
        notes.append(f"Stopped for taking too long, and left out: {some(suite.stuck)}.")
    if broken := [name for name in suite.collection.broken if name not in suite.scored]:
        notes.append(f"pytest can't import {some(broken)}, with or without a patch.")
    if baseline.unconfirmed:
        notes.append(
            f"The suite is long, so {some(baseline.unconfirmed)} ran without the files that "
            "pytest runs first. Check that plain pytest fails there too."
        )
    return notes


def _briefly(failure: Failure) -> str:
    return f"{failure.kind}: {failure.message.partition(chr(10))[0]}".rstrip(": ")
