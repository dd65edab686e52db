"""The `suspect` level: which blocks failing and passing runs went through."""

from __future__ import annotations

import math
import os
from collections import Counter
from pathlib import Path

from suture.evidence import Execution, Trace, Verdict, shown_values
from suture.repair.suite import Suite
from suture.repair.wording import count
from suture.source.program import Program

MAX_MARKS = 3
# Ochiai ties often, above all with one failing test. These weigh what the trace adds to it.
_RAISED, _IN_LAST_CALL, _ONLY_IN_LAST_CALL, _WORKS = 0.5, 0.15, 0.15, 0.05


def suspicion(program: Program, suite: Suite, trace: Trace) -> list[float]:
    """Return a score from 0 to 1 for each block."""
    failed, passed = _spectrum(suite)
    last, earlier = _blocks_by_call(trace)
    origins = _exception_blocks(program, suite, trace)
    scores = []
    for block in program.blocks:
        index = block.index
        ran = failed[index] + passed[index]
        ochiai = failed[index] / math.sqrt(len(suite.failing) * ran) if failed[index] else 0.0
        weight = 1 + _RAISED * (index in origins) + _IN_LAST_CALL * (index in last)
        weight += _ONLY_IN_LAST_CALL * (index in last and bool(earlier) and index not in earlier)
        # Of blocks that always run together, the one that does the most is likeliest to be wrong.
        weight += _WORKS * min(len(block.names) + len(block.span.lines), 12) / 12
        scores.append(ochiai * weight)
    top = max(scores, default=0.0) or 1.0
    return [score / top for score in scores]


def suspect_marks(program: Program, suite: Suite, trace: Trace) -> tuple[Verdict, ...]:
    scores = suspicion(program, suite, trace)
    failed, passed = _spectrum(suite)
    latest = {execution.block: execution for execution in trace.executions}
    origins = _exception_blocks(program, suite, trace)
    seen = [b for b in program.blocks if scores[b.index] and (b.index in latest or not latest)]
    marks = []
    for block in sorted(seen, key=lambda block: -scores[block.index])[:MAX_MARKS]:
        execution = latest.get(block.index)
        before, after = shown_values(trace, execution) if execution else ({}, {})
        explanation = (
            f"ran in {failed[block.index]} of {count(len(suite.failing), 'failing test')}"
            f" and {passed[block.index]} of {len(suite.scored) - len(suite.failing)} passing"
        )
        if block.index in origins:
            explanation = f"{origins[block.index]}; {explanation}"
        marks.append(
            Verdict("suspect", block.span, trace.test, before, after, explanation, trace.failure)
        )
    return tuple(marks)


def _spectrum(suite: Suite) -> tuple[Counter[int], Counter[int]]:
    failed, passed = Counter[int](), Counter[int]()
    for test in suite.scored:
        result = suite.baseline[test]
        (failed if result.outcome == "failed" else passed).update(result.blocks)
    return failed, passed


def _blocks_by_call(trace: Trace) -> tuple[set[int], set[int]]:
    """A test usually fails on its last call, so its earlier calls are passing runs of a kind."""
    outermost = {call.index: call.outermost for call in trace.calls}
    final = max(outermost.values(), default=0)
    last, earlier = set[int](), set[int]()
    for execution in trace.executions:
        (last if outermost.get(execution.call) == final else earlier).add(execution.block)
    return last, earlier


def _exception_blocks(program: Program, suite: Suite, trace: Trace) -> dict[int, str]:
    """Return the blocks where a failure arose, with a few words on each."""
    path, found = Path(os.path.realpath(program.file.path)), {}
    for test in suite.failing:
        failure = suite.baseline[test].as_failure()
        lines = [frame.line for frame in failure.frames if frame.path == path]
        inside = [line for line in lines if line in program.function.span.lines]
        blocks = [b.index for b in program.blocks if inside and inside[-1] in b.span.lines]
        raising = [e.block for e in trace.executions if _raised(e) and e.block in blocks]
        if blocks and failure.kind == "Timeout":
            found.update(
                dict.fromkeys(_endless_loop(program, trace), "the run never left this loop")
            )
            if not found:
                found[blocks[0]] = "the run was stuck here"
        elif blocks:
            found[raising[-1] if raising else blocks[0]] = f"{failure.kind} arose here"
    return found


def _raised(execution: Execution) -> bool:
    return "raise" in execution.after


def _endless_loop(program: Program, trace: Trace) -> list[int]:
    """Return the header of the outermost loop that was still turning at the end."""
    turns = Counter(execution.block for execution in trace.executions[-60:])
    return sorted(block for block, times in turns.items() if times > 2)[:1]
