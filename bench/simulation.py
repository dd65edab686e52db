"""A simulation, with no model and no code: REx against greedy, breadth-first and fixed-width.

    python -m bench.simulation [--problems N] [--seed N]

It runs Suture's own policies on made-up problems, so it shows how they behave under the assumptions
below and says nothing about any repair rate. Each program has a hidden chance that one refinement
solves the problem. Its pass rate is a noisy sign of that chance, and some programs are dead ends
whose pass rate says nothing. A child takes after its parent. As in Suture, only REx has an arm that
starts afresh.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import mean

from suture.search import policies
from suture.search.policies import FRESH, Arm, Policy
from suture.search.tree import ROOT

MAX_CALLS = 300
CHECKPOINTS = (10, 20, 100, MAX_CALLS)
POLICIES: dict[str, Callable[[random.Random], Policy]] = {
    "rex": policies.Rex,
    "greedy": lambda rng: policies.Greedy(),
    "bfs": lambda rng: policies.BreadthFirst(),
    "fixed-width": lambda rng: policies.FixedWidth(),
}


@dataclass(frozen=True)
class World:
    best_chance: float  # that refining a nearly right program solves the problem
    dead_ends: float  # the share of programs that lead nowhere, however many tests they pass


WORLDS = {
    "easy": World(best_chance=0.6, dead_ends=0.0),
    "hard": World(best_chance=0.1, dead_ends=0.0),
    "hard, with dead ends": World(best_chance=0.1, dead_ends=0.3),
}


@dataclass(frozen=True)
class _Program:
    quality: float  # from 0 to 1
    is_dead_end: bool


def calls_to_solve(policy: Policy, world: World, rng: random.Random) -> int | None:
    def write(parent: _Program | None) -> _Program:
        if parent is None:
            return _Program(rng.betavariate(2, 3), rng.random() < world.dead_ends)
        inherits = parent.is_dead_end and rng.random() < 0.9
        quality = _clamped(parent.quality + rng.gauss(-0.05, 0.15))
        return _Program(quality, inherits or rng.random() < world.dead_ends)

    def arm(index: int) -> Arm:
        # Ten tests, at least one of which fails.
        return Arm(index, min(round(_clamped(rng.gauss(programs[index].quality, 0.1)), 1), 0.9), 0)

    programs = [write(None)]
    arms = [arm(ROOT)]
    for call in range(1, MAX_CALLS + 1):
        chosen = policy.choose(arms)
        parent = None if chosen == FRESH else programs[chosen]
        basis = parent or write(None)
        if not basis.is_dead_end and rng.random() < world.best_chance * basis.quality**2:
            return call
        if parent is not None:
            arms[chosen] = replace(arms[chosen], refined=arms[chosen].refined + 1)
        programs.append(write(parent))
        arms.append(arm(len(arms)))
        policy.observe(chosen, arms[-1].id)
    return None


def simulate(name: str, world: World, problems: int, seed: int) -> list[int | None]:
    """Every policy starts each problem from the same program."""
    return [
        calls_to_solve(
            POLICIES[name](random.Random(f"policy {seed} {problem}")),
            world,
            random.Random(f"world {seed} {problem}"),
        )
        for problem in range(problems)
    ]


def _clamped(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"A simulation: {options.problems} made-up problems a row, seed {options.seed}.")
    print(f"An unsolved problem counts as {MAX_CALLS} calls.\n")
    solved_by = " | ".join(f"Solved in {calls}" for calls in CHECKPOINTS)
    print(f"| Problems | Policy | {solved_by} | Mean calls | Against REx |")
    print("| --- " * (len(CHECKPOINTS) + 4) + "|")
    for label, world in WORLDS.items():
        results = {name: simulate(name, world, options.problems, options.seed) for name in POLICIES}
        means = {name: mean(n or MAX_CALLS for n in calls) for name, calls in results.items()}
        for name, calls in results.items():
            shares = (mean(bool(n and n <= limit) for n in calls) for limit in CHECKPOINTS)
            cells = [label, name, *(f"{share:.0%}" for share in shares), f"{means[name]:.1f}"]
            print(f"| {' | '.join(cells)} | {means[name] / means['rex']:.2f}× |")


if __name__ == "__main__":
    main()
