"""Weighing the evidence against each function that a failing test ran."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from suture.repair.locate.catalog import Catalog, Place
from suture.repair.locate.changes import changed_functions
from suture.repair.locate.clues import FailingTest
from suture.repair.locate.footprints import Arc, Footprint, below, footprints
from suture.repair.locate.scope import without_parameters
from suture.runner.jobs import Result

# Each signal runs from 0 to 1, and a function's score is their weighted sum.
WEIGHTS = {
    "changed": 4.0,  # since the last commit
    "path": 3.0,  # Ochiai, for the most suspect step from one of its lines to the next
    "traceback": 2.0,
    "function": 1.0,  # Ochiai, for the function as a whole
    "timing": 1.0,
    "named": 1.0,
    "words": 1.0,
    "size": 1.0,  # more code holds more faults
    "called": 0.5,
    "near": 0.5,
}
_OTHER_FAILURE = 0.5  # another failing test may have another cause
_LARGE_LINES = 30


def rank(signals: Mapping[Place, Mapping[str, float]]) -> dict[Place, float]:
    """Return the scores, best first."""
    scores = {
        place: sum(WEIGHTS[name] * value for name, value in own.items())
        for place, own in signals.items()
    }
    return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0])))


def gather_signals(
    catalog: Catalog, test: FailingTest, ran: dict[Place, Footprint], others: Iterable[Result]
) -> dict[Place, dict[str, float]]:
    functions = {place: catalog.program(place).function for place in ran}
    by_path, by_function = _ochiai(catalog, test.failure.test, ran, others)
    changed, depths = changed_functions(catalog, ran), below(ran, None)
    texts = [f"{function.name} {function.text}" for function in functions.values()]
    resemblance = _scaled(dict(zip(ran, test.resemblances(texts), strict=True)))
    raised = _traceback(catalog, test)
    return {
        place: {
            # One edited function is the likely cause. Among twenty, being edited says less.
            "changed": (place in changed) / math.sqrt(len(changed) or 1),
            "path": by_path[place],
            "traceback": raised.get(place, 0.0),
            "function": by_function[place],
            "timing": test.timing(footprint),
            "named": test.names(functions[place]),
            "words": resemblance[place],
            "size": min(math.log(len(footprint.lines) or 1, _LARGE_LINES), 1.0),
            "called": test.calls(functions[place]),
            "near": 1 / depths.get(place, math.inf),
        }
        for place, footprint in ran.items()
    }


def _ochiai(
    catalog: Catalog, lead: str, ran: dict[Place, Footprint], others: Iterable[Result]
) -> tuple[dict[Place, float], dict[Place, float]]:
    failed: dict[tuple[Place, Arc | None], float] = {
        (place, arc): 1.0 for place, footprint in ran.items() for arc in (None, *footprint.arcs)
    }
    passed = Counter[tuple[Place, Arc | None]]()
    for result in others:
        if result.test == lead or result.outcome == "skipped":
            continue
        theirs = footprints(catalog, result.data, only=ran)
        keys = [(p, arc) for p, f in theirs.items() for arc in (None, *(f.arcs & ran[p].arcs))]
        if result.outcome == "passed":
            passed.update(keys)
            continue
        is_sibling = without_parameters(result.test) == without_parameters(lead)
        for key in keys:
            failed[key] += 1.0 if is_sibling else _OTHER_FAILURE
    # The number of failing tests divides every score alike, so it is left out.
    scores = {key: count / math.sqrt(count + passed[key]) for key, count in failed.items()}
    by_path = {
        place: max((scores[place, arc] for arc in footprint.arcs), default=0.0)
        for place, footprint in ran.items()
    }
    by_function = {place: scores[place, None] if ran[place].arcs else 0.0 for place in ran}
    top = max((*by_path.values(), *by_function.values())) or 1.0
    return {p: s / top for p, s in by_path.items()}, {p: s / top for p, s in by_function.items()}


def _traceback(catalog: Catalog, test: FailingTest) -> dict[Place, float]:
    """The innermost frame counts most. A function that passed it bad data is close behind."""
    frames = [frame for frame in reversed(test.failure.frames) if frame.function != "<module>"]
    places = dict.fromkeys(catalog.place_at(frame.path, frame.line) for frame in frames)
    return {place: 1 / (1 + depth) for depth, place in enumerate(filter(None, places))}


def _scaled(scores: dict[Place, float]) -> dict[Place, float]:
    top = max(scores.values(), default=0.0) or 1.0
    return {place: score / top for place, score in scores.items()}
