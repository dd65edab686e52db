import random
from collections import Counter

from bench import simulation
from suture.search.policies import FRESH, Arm, BreadthFirst, FixedWidth, Greedy, Rex


class Recording(random.Random):
    """Gives each draw its mean, and keeps the parameters."""

    def __init__(self):
        super().__init__()
        self.draws = []

    def betavariate(self, alpha, beta):
        self.draws.append((alpha, beta))
        return alpha / (alpha + beta)


def grow(policy, steps, rate=lambda child: 0.5):
    """Refine as the policy says, each time with a new child, and return its choices."""
    arms, choices = [Arm(0, 0.5, 0)], []
    for _ in range(steps):
        chosen = policy.choose(arms)
        arms[chosen] = Arm(chosen, arms[chosen].rate, arms[chosen].refined + 1)
        arms.append(Arm(len(arms), rate(len(arms)), 0))
        policy.observe(chosen, arms[-1].id)
        choices.append(chosen)
    return choices


def test_rex_draws_from_the_papers_distributions_and_takes_the_highest():
    rng = Recording()
    assert Rex(rng).choose([Arm(0, 0.25, 0), Arm(7, 0.75, 3)]) == 7
    assert rng.draws == [(6, 16), (16, 9), (1, 1)]


def test_the_fresh_arm_is_charged_for_its_own_pulls_only():
    rng = Recording()
    rex = Rex(rng)
    assert [rex.choose([Arm(0, 0.25, 0)]) for _ in range(4)] == [FRESH, FRESH, 0, 0]
    assert rng.draws[1::2] == [(1, 1), (1, 2), (1, 3), (1, 3)]


def test_rex_turns_from_an_arm_that_keeps_failing():
    def share_of_best(refined):
        rex = Rex(random.Random(0))
        return Counter(rex.choose([Arm(0, 0.9, refined), Arm(1, 0.6, 0)]) for _ in range(300))[0]

    assert share_of_best(0) > 270 and share_of_best(40) < 30


def test_the_same_seed_gives_the_same_choices():
    def choices(seed):
        rex = Rex(random.Random(seed))
        return [rex.choose([Arm(n, 0.5, 0) for n in range(5)]) for _ in range(20)]

    assert choices(1) == choices(1) != choices(2)


def test_greedy_stays_on_the_highest_pass_rate():
    assert grow(Greedy(), 5, lambda child: 0.9 if child == 2 else 0.1) == [0, 0, 2, 2, 2]


def test_bfs_gives_each_node_three_children_in_order():
    assert grow(BreadthFirst(), 8) == [0, 0, 0, 1, 1, 1, 2, 2]


def test_fixed_width_extends_its_chains_in_turn():
    assert grow(FixedWidth(3), 8) == [0, 0, 0, 1, 2, 3, 4, 5]


def test_a_chain_stays_where_it_is_after_a_duplicate():
    policy, arms = FixedWidth(1), [Arm(0, 0, 0), Arm(1, 0, 0)]
    policy.observe(policy.choose(arms), 1)
    policy.observe(policy.choose(arms), None)
    assert policy.choose(arms) == 1


def test_the_simulation_is_seeded():
    def run(seed):
        return simulation.simulate("rex", simulation.WORLDS["easy"], 10, seed)

    assert run(0) == run(0) != run(1)
