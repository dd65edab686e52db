from concurrent.futures import ThreadPoolExecutor

import pytest

from suture.search.budget import Budget, Exhausted


def test_calls_under_way_hold_their_worst_case():
    budget = Budget(10, 1000)
    first = budget.reserve(100, 600)
    assert budget.reserve(100, 600).tokens == 400
    with pytest.raises(Exhausted):
        budget.reserve(100, 600)
    budget.settle(first, 150)
    assert budget.reserve(100, 600).tokens == 450
    assert (budget.calls, budget.tokens) == (3, 150)


def test_a_reply_may_outgrow_its_grant_but_not_the_budget():
    budget = Budget(1, 1000)
    grant = budget.reserve(100, 200)
    assert budget.extend(grant, 1000)
    assert not budget.extend(grant, 1001)


def test_calls_that_cost_more_than_expected_leave_a_margin():
    budget = Budget(10, 2500)
    for _ in range(2):
        budget.settle(budget.reserve(100, 100), 1000)
    with pytest.raises(Exhausted):
        budget.reserve(100, 100)


def test_a_refused_request_costs_nothing():
    budget = Budget(1, 100)
    budget.refund(budget.reserve(100, 100))
    assert budget.reserve(100, 100).tokens == 100


@pytest.mark.parametrize(("max_calls", "max_tokens"), [(50, 10**6), (10**6, 500)])
def test_both_limits_hold_between_threads(max_calls, max_tokens):
    budget = Budget(max_calls, max_tokens)

    def spend(_):
        with pytest.raises(Exhausted):
            while True:
                budget.settle(budget.reserve(10, 10), 10)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(spend, range(8)))
    assert (budget.calls, budget.tokens) == (50, 500)
