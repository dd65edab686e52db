"""The `diverged` level: where the failing run parts from the same run with the patch."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from suture.evidence import Call, Execution, State, Trace, Verdict, shown_values
from suture.repair.bench import Bench
from suture.source.blocks import Block
from suture.source.program import Candidate, Program

_ENDINGS = ("return", "yield", "raise")


@dataclass(frozen=True)
class _Parting:
    """`mine` is the execution to mark. `theirs` is the patched run's counterpart, if it has one."""

    mine: Execution
    theirs: Execution | None
    is_path: bool = False


def diverged_mark(bench: Bench, candidate: Candidate, test: str) -> Verdict | None:
    program = bench.program
    old, new = bench.trace(program.original, test), bench.trace(candidate, test)
    failure = old.failure
    same = _same_blocks(program, new.program)
    call = _first_differing_call(old, new)
    parting = _part(old, new, same, call)
    if parting is None and call is not None and _has_gaps(old, new):
        old, new = bench.trace(program.original, test, call), bench.trace(candidate, test, call)
        parting = _part(old, new, same, call)
    parting = parting or _part(old, new, same, None) or _nearest_change(old, new, same)
    if parting is None:
        return None
    before, after = shown_values(old, parting.mine)
    explanation, with_patch = _describe(old, new, parting)
    after |= {
        name: parting.mine.after[name].text for name in with_patch if name in parting.mine.after
    }
    span = program.blocks[parting.mine.block].span
    return Verdict("diverged", span, test, before, after, explanation, failure, with_patch)


def _same_blocks(old: Program, new: Program) -> dict[int, int]:
    """Map each block that the patch leaves alone to its place in the patched function."""
    matcher = difflib.SequenceMatcher(None, _keys(old), _keys(new), autojunk=False)
    return {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size)}


def _keys(program: Program) -> list[tuple[int, str]]:
    return [(block.span.start_column, _own_text(program, block)) for block in program.blocks]


def _own_text(program: Program, block: Block) -> str:
    lines = program.block_text(block).split("\n")
    lines[-1] = lines[-1][: block.span.end_column]
    lines[0] = lines[0][block.span.start_column :]
    return " ".join(" ".join(line for line in lines if not line.lstrip().startswith("#")).split())


def _first_differing_call(old: Trace, new: Trace) -> int | None:
    theirs = {call.outermost: call for call in new.calls if call.depth == 0}
    mine = [call for call in old.calls if call.depth == 0]
    for call in mine:
        if call.outermost in theirs and _effect(call) != _effect(theirs[call.outermost]):
            return call.outermost
    return None


def _effect(call: Call) -> object:
    digests = {name: value.digest for name, value in call.arguments_after.items()}
    return call.result and call.result.digest, call.raised and call.raised.digest, digests


def _has_gaps(*traces: Trace) -> bool:
    return any(len(trace.executions) < trace.steps for trace in traces)


def _unbroken(trace: Trace, call: int | None) -> tuple[list[Execution], bool]:
    """Return a call's executions up to the first that wasn't kept, and whether that is all."""
    calls = {c.index for c in trace.calls if call is None or c.outermost == call}
    kept: list[Execution] = []
    following = 0 if call is None else None
    for execution in trace.executions:
        if following is not None and execution.step != following:
            ended = bool(kept) and any(e in kept[-1].after for e in ("return", "raise"))
            depths = {c.index: c.depth for c in trace.calls}
            return kept, ended and depths[kept[-1].call] == 0 and call is not None
        if execution.call in calls:
            kept.append(execution)
        following = execution.step + 1 if kept or call is None else None
    return kept, following is None or following >= trace.steps


def _stretches(
    executions: Sequence[Execution], unchanged: set[int]
) -> Iterator[tuple[list[Execution], Execution | None]]:
    """Yield each run of changed blocks, with the unchanged execution that follows it."""
    changed: list[Execution] = []
    for execution in executions:
        if execution.block in unchanged:
            yield changed, execution
            changed = []
        else:
            changed.append(execution)
    yield changed, None


def _part(old: Trace, new: Trace, same: dict[int, int], call: int | None) -> _Parting | None:
    (mine, mine_whole), (theirs, theirs_whole) = _unbroken(old, call), _unbroken(new, call)
    if not mine or not theirs:
        return None
    previous: tuple[Execution, Execution] | None = None
    pairs = zip(_stretches(mine, set(same)), _stretches(theirs, set(same.values())), strict=False)
    for (my_changed, my_next), (their_changed, their_next) in pairs:
        is_cut = (my_next is None and not mine_whole) or (their_next is None and not theirs_whole)
        is_path = not is_cut and (my_next and same[my_next.block]) != (
            their_next and their_next.block
        )
        if my_next is not None and their_next is not None:
            differs = bool(_differences(my_next.before, their_next.before))
        else:
            differs = not is_cut and bool(_differences(mine[-1].after, theirs[-1].after))
        # A changed block that ends a call, or yields, shows its effect nowhere else.
        in_step = list(zip(my_changed, their_changed, strict=False))
        ends_apart = any(
            name in a.after and name in b.after and a.after[name] != b.after[name]
            for a, b in in_step
            for name in _ENDINGS
        )
        if is_cut and my_changed:
            differs = any(_differences(a.after, b.after) for a, b in in_step)
        if is_path or differs or ends_apart:
            if my_changed:
                return _blame(old, new, my_changed, their_changed, is_path)
            return _blame_place(old, previous, my_next, their_changed, their_next, is_path)
        if my_next is None or their_next is None:
            return None
        previous = my_next, their_next
    return None


def _blame(
    old: Trace, new: Trace, mine: list[Execution], theirs: list[Execution], is_path: bool
) -> _Parting:
    """Choose among changed blocks that ran in a row."""
    for index, (a, b) in enumerate(zip(mine, theirs, strict=False)):
        if _differences(a.after, b.after):
            return _Parting(a, b)
        if _turn(old, a, mine[index + 1 :]) != _turn(new, b, theirs[index + 1 :]):
            return _Parting(a, b, is_path=True)
    return _Parting(mine[0], theirs[-1] if theirs else None, is_path)


def _turn(trace: Trace, execution: Execution, rest: list[Execution]) -> int | None:
    """Which way a block left: the place of the next block among its successors."""
    successors = trace.program.blocks[execution.block].successors
    return successors.index(rest[0].block) if rest and rest[0].block in successors else None


def _blame_place(
    old: Trace,
    previous: tuple[Execution, Execution] | None,
    following: Execution | None,
    inserted: list[Execution],
    their_following: Execution | None,
    is_path: bool,
) -> _Parting | None:
    """No changed block ran in the original: the patch adds code here, or alters the signature."""
    if following is not None and (inserted or previous is None):
        return _Parting(following, None, True) if inserted else _Parting(following, their_following)
    if previous is not None:
        return _Parting(previous[0], inserted[-1] if inserted else previous[1], is_path)
    return None


def _nearest_change(old: Trace, new: Trace, same: dict[int, int]) -> _Parting | None:
    """The parting isn't in what was kept of the runs, so mark the first changed block that ran."""
    changed = [execution for execution in old.executions if execution.block not in same]
    if changed:
        return _Parting(changed[0], None)
    added = min(set(range(len(new.program.blocks))) - set(same.values()), default=0)
    nearest = min(old.executions, key=lambda e: abs(same[e.block] - added - 0.25), default=None)
    return _Parting(nearest, None) if nearest else None


def _differences(mine: State, theirs: State) -> list[str]:
    """Compare only the variables that both have, and how the block ended."""
    names = [name for name in mine if name in theirs and mine[name].digest != theirs[name].digest]
    endings = [name for name in _ENDINGS if (name in mine) != (name in theirs)]
    return names + endings


def _describe(old: Trace, new: Trace, parting: _Parting) -> tuple[str, dict[str, str]]:
    mine, theirs = parting.mine.after, parting.theirs.after if parting.theirs else {}
    mentioned = old.program.blocks[parting.mine.block].names
    names = _differences(mine, theirs) if theirs else []
    owners = {name.partition(".")[0] for name in names if "." in name}
    names = [name for name in names if name not in owners]
    # Variables come before endings, since they are where the fault begins.
    names.sort(key=lambda name: (name != "raise", name in _ENDINGS, name not in mentioned))
    with_patch = {name: theirs[name].text for name in names[:5] if name in theirs}
    if not names:
        if parting.theirs is None and parting.is_path:
            return "the patch runs new code before this, and the runs part there", {}
        if parting.is_path:
            return "from here the run takes another path with the patch", {}
        return "the patch changes what happens here", {}
    name = names[0]
    if name not in _ENDINGS and mine[name].text == theirs[name].text:
        return f"{name} differs with the patch, in a part that isn't shown", with_patch
    if name not in _ENDINGS:
        return (
            f"{name} is {mine[name].text} here, and {theirs[name].text} with the patch",
            with_patch,
        )
    return f"this {_ending(mine)} here, and {_ending(theirs)} with the patch", with_patch


def _ending(state: State) -> str:
    name = next((name for name in reversed(_ENDINGS) if name in state), None)
    return f"{name}s {state[name].text}" if name else "goes on"
