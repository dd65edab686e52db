"""The last word on a patch: a fresh, uninstrumented pytest process."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from suture.cancel import Cancel, OutOfTime
from suture.evidence import Failure
from suture.repair.events import Tally
from suture.repair.suite import Suite
from suture.runner.jobs import ANY_OUTCOME, Job, Planned, Result
from suture.runner.rig import Rig
from suture.source.program import Candidate

# The rest of the time is for looking into any failure that the baseline hadn't met.
_SHARE = 0.85
_RERUNS, _RERUN_SECONDS = 4, 1.0


@dataclass(frozen=True)
class Verification:
    tests: Tally
    failures: tuple[Failure, ...] = ()  # why the patch can't be offered


def verify(rig: Rig, suite: Suite, candidate: Candidate, cancel: Cancel) -> Verification:
    """What this learns of the suite is added to it, so that the search can go on from there."""
    required, stuck = suite.selection, suite.stuck
    tests = [test for test in suite.collection.tests if test not in stuck]
    seconds = cancel.remaining * _SHARE
    if not _surely_fits(suite, tests, seconds):
        first = set(required)
        tests = required + [test for test in tests if test not in first]
    job = Job(_plans(suite, tests), "plain", "failure", slice=seconds, fresh=True)
    run, collection = rig.run_fresh(job, candidate, cancel)
    if cancel.requested:
        cancel.check()
    results = {result.test: result for result in run.results}
    bad = [result for result in run.results if _is_worse(suite, result)]
    if bad:
        known = set(suite.scored)
        failures = _blame(rig, suite, candidate, bad, results, cancel)
        if failures:
            return Verification(Tally(), failures)
        if any(result.test in known for result in bad):  # a flaky test ended the run early
            return verify(rig, suite, candidate, cancel)
    if not results.keys() >= set(suite.scored):
        raise OutOfTime
    broken = tuple(suite.collection.broken)
    new = set(collection.tests if collection else ()) - set(suite.collection.tests)
    unknown = [t for t in new if not any(t.startswith(b) or "start-up" in b for b in broken)]
    return Verification(_tally(suite, results, len(unknown)))


def _surely_fits(suite: Suite, tests: Sequence[str], seconds: float) -> bool:
    known = [test for test in tests if test in suite.baseline]
    estimate = suite.seconds(known) * len(tests) / max(len(known), 1) + suite.collection.seconds
    return estimate * (1.5 if len(known) == len(tests) else 4) < seconds


def _plans(suite: Suite, tests: Sequence[str]) -> tuple[Planned, ...]:
    scored = set(suite.scored)
    return tuple(
        Planned(
            test,
            2 * (suite.test_timeout + suite.overhead) + 5 * suite.seconds([test]),
            accepted=suite.accepted(test) if test in scored else ANY_OUTCOME,
        )
        for test in tests
    )


def _is_worse(suite: Suite, result: Result) -> bool:
    known = suite.baseline.get(result.test)
    if result.test in suite.flaky or result.test in suite.excused:
        return False
    if known is None:
        return result.outcome == "failed"
    if known.outcome == "failed" and not known.reached:
        return False
    return result.outcome not in suite.accepted(result.test)


def _blame(
    rig: Rig,
    suite: Suite,
    candidate: Candidate,
    bad: list[Result],
    results: dict[str, Result],
    cancel: Cancel,
) -> tuple[Failure, ...]:
    """Return the failures that are the patch's doing, or that it should have fixed."""
    failing = set(suite.failing)
    if unfixed := [result for result in bad if result.test in failing]:
        return tuple(result.as_failure() for result in unfixed)
    doubtful = {result.test for result in bad}
    company = suite.leading_to(doubtful)
    control = Job(suite.for_original(company), "cover", guarded=False)
    for attempt in range(_RERUNS):
        for result in rig.run(control, None, cancel).results:
            known = suite.baseline.setdefault(result.test, result)
            if result.test in doubtful and result.outcome == "failed":
                doubtful.discard(result.test)
                if known.outcome != "failed":
                    suite.flaky.add(result.test)
                elif result.reached and attempt == 0:
                    suite.add_scored([result.test])
        if not doubtful or suite.seconds(company) > _RERUN_SECONDS or not suite.collection.can_fork:
            break
    suite.add_scored(())
    # The guard has now seen what these tests do, and they get the same company as just now.
    unseen = {test for test in doubtful if not suite.baseline[test].reached}
    unseen |= {test for test in doubtful if results[test].needs and test not in suite.scored}
    if unseen:
        plans = tuple(
            replace(p, accepted=ANY_OUTCOME) for p in _plans(suite, suite.leading_to(unseen))
        )
        for result in rig.run(Job(plans, "plain", fresh=True), candidate, cancel).results:
            if result.test in unseen and result.outcome in suite.accepted(result.test):
                if results[result.test].needs:
                    results[result.test] = result
                    doubtful.discard(result.test)
                elif _passes_in_order(rig, suite, candidate, result.test, cancel):
                    suite.flaky.add(result.test)
                    doubtful.discard(result.test)
    suite.add_scored(doubtful)
    guilty = doubtful | (set(suite.failing) - failing)
    return tuple(result.as_failure() for result in bad if result.test in guilty)


def _passes_in_order(
    rig: Rig, suite: Suite, candidate: Candidate, test: str, cancel: Cancel
) -> bool:
    """The patch may break a test through what it leaves behind in another file's test."""
    tests = suite.leading_to([test], whole_suite=True)
    if tests == suite.leading_to([test]):
        return True
    plans = tuple(replace(planned, accepted=ANY_OUTCOME) for planned in _plans(suite, tests))
    results = rig.run(Job(plans, "plain", fresh=True), candidate, cancel).results
    return results[-1].test == test and results[-1].outcome != "failed"


def _tally(suite: Suite, results: dict[str, Result], unknown: int) -> Tally:
    fixed, failing, passing, not_run = [], [], 0, unknown
    for test in suite.collection.tests:
        result, known = results.get(test), suite.baseline.get(test)
        if result is None:
            not_run += 1
        elif test in suite.flaky or result.outcome == "skipped":
            continue
        elif result.outcome == "failed":
            failing.append(test)
        elif known is not None and known.outcome == "failed":
            fixed.append(test)
        else:
            passing += 1
    return Tally(tuple(fixed), tuple(failing), passing, not_run)
