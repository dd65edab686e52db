"""Running the original the way that candidates will run. Where it differs, the way is at fault."""

from __future__ import annotations

import time
from collections.abc import Sequence

from suture.repair.suite import Suite
from suture.runner.jobs import Job, Result
from suture.runner.rig import Rig

# Failing tests are repeated this often, as long as that is this cheap.
_REPEATS, _REPEAT_SECONDS = 4, 0.06


def control(rig: Rig, suite: Suite, scouted: Sequence[Result]) -> None:
    """Settle whether code can be swapped, which tests are flaky, and which need others first."""
    results = _run(rig, suite, suite.selection)
    # The canary: code that was swapped in counts its steps, so silence means that it never ran.
    expected = any(suite.baseline[test].steps for test in suite.scored)
    if rig.briefing.swapping and expected and not any(result.steps for result in results):
        rig.briefing.swapping = False
        results = _run(rig, suite, suite.selection)
    ends = [result for result in (*results[:1], *results[-1:]) if not result.timed_out]
    suite.overhead = max(
        (result.seconds - suite.baseline[result.test].seconds for result in ends), default=0.0
    )
    suite.overhead = max(suite.overhead, 0.0)
    if odd := _differing(suite, results):
        _explain(rig, suite, odd)
    _recheck_scout(rig, suite, scouted)
    _drop_flaky(suite)
    began = time.monotonic()
    for _ in range(_REPEATS):
        if not _repeat_failures(rig, suite, time.monotonic() - began):
            break
    _drop_flaky(suite)


def _run(rig: Rig, suite: Suite, tests: Sequence[str]) -> list[Result]:
    return rig.run(Job(suite.for_original(tests), "tick", detailed=False, guarded=False)).results


def _differing(suite: Suite, results: Sequence[Result]) -> set[str]:
    scored = set(suite.scored)
    return {
        result.test
        for result in results
        if result.test in scored and result.outcome != suite.baseline[result.test].outcome
    }


def _explain(rig: Rig, suite: Suite, odd: set[str]) -> None:
    """Give the tests more and more of their usual company, until they end as they usually do."""
    alone, was_narrow = suite.selection, not rig.briefing.swapping
    rig.briefing.narrowing = False
    tried = [] if was_narrow else [alone]
    for whole_suite in (False, True):
        tests = suite.in_order({*alone, *suite.leading_to(odd, whole_suite)})
        if tests in tried:
            continue
        tried.append(tests)
        # Twice in a row, or a test that alternates would pass for one that depends on order.
        differing = _differing(suite, _run(rig, suite, tests))
        differing |= _differing(suite, _run(rig, suite, tests))
        if differing < odd or not differing:
            is_steady = was_narrow or odd - differing <= _differing(suite, _run(rig, suite, alone))
            if is_steady:
                suite.context, odd = set(tests), differing
        if not odd:
            return
    suite.flaky |= odd


def _recheck_scout(rig: Rig, suite: Suite, scouted: Sequence[Result]) -> None:
    """A test that ended otherwise in the scout's order is flaky, unless it does so again."""
    odd = _differing(suite, scouted) - suite.flaky
    if odd:
        last = max(index for index, result in enumerate(scouted) if result.test in odd)
        order = [result.test for result in scouted[: last + 1]]
        for _ in range(2):
            suite.flaky |= odd - _differing(suite, _run(rig, suite, order))


def _repeat_failures(rig: Rig, suite: Suite, spent: float) -> bool:
    tests = suite.selection if suite.context else suite.failing
    is_cheap = rig.briefing.swapping and suite.collection.can_fork
    if not (is_cheap and tests) or spent + suite.seconds(tests) > _REPEAT_SECONDS:
        return False
    if any(suite.baseline[test].timed_out for test in tests if test in suite.baseline):
        return False
    odd = _differing(suite, _run(rig, suite, tests))
    if odd and tests != suite.selection:
        # They may only miss the passing tests that run before them.
        steady = all(_differing(suite, _run(rig, suite, tests)) == odd for _ in range(3))
        if steady:
            suite.context = set(suite.selection)
            return False
    suite.flaky |= odd
    return True


def _drop_flaky(suite: Suite) -> None:
    suite.scored = [test for test in suite.scored if test not in suite.flaky]
