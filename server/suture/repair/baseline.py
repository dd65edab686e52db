"""Learning which tests reach the function, and how they end on the user's own text."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from suture.cancel import Cancel
from suture.repair.suite import Suite
from suture.runner.jobs import Job, Result
from suture.runner.rig import Rig

# Shares of the time that is left. Verification runs whatever the survey doesn't get to.
_SCOUT_SHARE, _SURVEY_SHARE, _NEARBY_SHARE = 0.7, 0.06, 0.15
_RERUNS_ALONE = 20
# A survey that takes longer than this is worth remembering.
_SLOW_SURVEY_SECONDS = 2.0
_SURVEYS_KEPT = 8

# For each function: the tests that reached it, the failing ones, and the hashes of the others.
_surveys: dict[object, tuple[frozenset[str], frozenset[str], frozenset[int]]] = {}
_surveys_lock = threading.Lock()


class Baseline:
    def __init__(self, rig: Rig, suite: Suite, key: object, cancel: Cancel) -> None:
        self._rig, self._suite, self._key, self._cancel = rig, suite, key, cancel
        self._in_natural_order: set[str] = set()
        self.scouted: list[Result] = []
        self.copies: tuple[Path, ...] = ()

    @property
    def unconfirmed(self) -> list[str]:
        """Failing tests that never ran after all the tests that pytest runs before them."""
        return [test for test in self._suite.failing if test not in self._in_natural_order]

    def scout(self, wanted: Sequence[str], failed_before: Iterable[str]) -> Result | None:
        """Run the likeliest tests first, until one reaches the function and fails."""
        collection = self._suite.collection
        hinted = {*failed_before, *collection.last_failed}
        order = sorted(
            collection.tests,
            key=lambda t: (t not in wanted, t not in hinted, -collection.likelihoods.get(t, 9)),
        )
        self.scouted = self._run(order, self._cancel.remaining * _SCOUT_SHARE, stops=True)
        for result, natural in zip(self.scouted, collection.tests, strict=False):
            if result.test != natural:
                break
            self._in_natural_order.add(natural)
        self._suite.add_scored(result.test for result in self.scouted if result.reached)
        return next((r for r in self.scouted if r.reached and r.outcome == "failed"), None)

    def survey(self) -> None:
        """Run the suite in pytest's own order, which is the one that the user's terminal shows."""
        suite = self._suite
        if len(self._in_natural_order) < len(suite.collection.tests) and not self._reuse_survey():
            began, stuck = self._cancel.remaining, suite.stuck
            tests = [test for test in suite.collection.tests if test not in stuck]
            # With no failure in hand there is nothing else to spend the time on.
            share = _SURVEY_SHARE if suite.failing else _SCOUT_SHARE
            results = self._run(tests, self._cancel.remaining * share)
            self._in_natural_order |= {result.test for result in results}
            if len(results) < len(tests):
                self._run(
                    self._nearby(tests[len(results) :]), self._cancel.remaining * _NEARBY_SHARE
                )
            if began - self._cancel.remaining > _SLOW_SURVEY_SECONDS:
                self._remember_survey()
        suite.scored = suite.in_order(t for t, result in suite.baseline.items() if result.reached)
        if not suite.failing:
            self._look_behind_caches()
        if not suite.failing and suite.collection.import_steps:
            self._credit_import()

    def _run(self, tests: Sequence[str], seconds: float, stops: bool = False) -> list[Result]:
        suite = self._suite
        plans = suite.for_original(tests)
        job = Job(plans, "cover", "reaching" if stops else "never", guarded=False, slice=seconds)
        run = self._rig.run(job)
        self._cancel.check()
        self.copies = run.copies or self.copies
        for result in run.results:
            known = suite.baseline.get(result.test)
            if known is not None and known.timed_out and result.timed_out:
                continue  # the second wait was shorter
            if known is not None and known.reached and not result.reached:  # a cache answered
                result = replace(result, reached=True, blocks=known.blocks, steps=known.steps)
            suite.baseline[result.test] = result
        return run.results

    def _nearby(self, left: list[str]) -> list[str]:
        """Return the tests of the files that fail, and then of those that look related."""
        suite, files = self._suite, self._suite.collection.files
        failing = {files[test] for test in suite.failing}
        likely = {files[test] for test in left if suite.collection.likelihoods.get(test)}
        first = suite.leading_to(test for test in left if files[test] in failing)
        return first + suite.leading_to(t for t in left if files[t] in likely - failing)

    def _reuse_survey(self) -> bool:
        """Run only what reached the function last time, and what is new.

        This is a hint that can't change a verdict: verification runs the other tests too.
        """
        with _surveys_lock:
            reaching, failing, others = _surveys.get(self._key) or (frozenset(),) * 3
        suite = self._suite
        if not (suite.failing and failing.issuperset(suite.failing)):
            return False
        tests = [t for t in suite.collection.tests if t in reaching or hash(t) not in others]
        results = self._run(tests, self._cancel.remaining * _NEARBY_SHARE)
        if any(r.reached and r.outcome == "failed" and r.test not in failing for r in results):
            return False  # it may only miss a test that we left out
        self._in_natural_order |= failing
        return True

    def _remember_survey(self) -> None:
        results = self._suite.baseline.values()
        reaching = frozenset(r.test for r in results if r.reached)
        failing = {r.test for r in results if r.outcome == "failed"} & self._in_natural_order
        others = frozenset(hash(r.test) for r in results if not r.reached)
        with _surveys_lock:
            _surveys.pop(self._key, None)
            _surveys[self._key] = reaching, reaching & failing, others
            if len(_surveys) > _SURVEYS_KEPT:
                del _surveys[next(iter(_surveys))]

    def _unreached_failures(self) -> list[str]:
        suite = self._suite
        failed = (t for t, r in suite.baseline.items() if r.outcome == "failed" and not r.timed_out)
        return sorted(failed, key=lambda test: -suite.collection.likelihoods.get(test, 0))

    def _look_behind_caches(self) -> None:
        """A test may fail on a result that an earlier test computed."""
        suite = self._suite
        is_computed = any(result.steps for result in suite.baseline.values())
        for test in self._unreached_failures()[:_RERUNS_ALONE] if is_computed else ():
            job = Job(suite.for_original([test]), "cover", guarded=False)
            for result in self._rig.run(job).results:
                if result.reached and result.outcome == "failed":
                    suite.baseline[test] = result
                    suite.add_scored([test])

    def _credit_import(self) -> None:
        """What the function computed at import may reach any test. Count the plausible ones."""
        suite, collection = self._suite, self._suite.collection
        tests = [t for t in suite.baseline if t not in collection.broken and t not in suite.stuck]
        related = [test for test in tests if collection.likelihoods.get(test)]
        if not any(suite.baseline[test].outcome == "failed" for test in related):
            related = tests
        for test in related:
            result = suite.baseline[test]
            blocks = result.blocks | collection.import_blocks
            suite.baseline[test] = replace(result, reached=True, blocks=blocks)
        suite.add_scored(related)
