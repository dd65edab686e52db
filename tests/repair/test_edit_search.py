from dataclasses import replace

from suture.evidence import Failure, Score
from suture.repair.edit_search import EditSearch
from suture.search.tree import ROOT
from suture.source.fingerprint import fingerprint
from tests.local_workbench import LocalWorkbench

TWO_BUGS = """
    def f(kind, a, b):
        if kind == "sum":
            return a - b
        return min(a, b)
"""
TWO_TESTS = 'same(f("sum", 20, 3), 23)\nsame(f("top", 20, 3), 20)\nsame(f("top", 4, 9), 9)'


def start(workbench, seed=0):
    return EditSearch(workbench, workbench.tree, seed=seed)


def first_pass(search):
    while (nodes := search.step()) == []:
        pass
    return nodes and nodes[0]


def test_two_bugs_are_repaired_through_the_tree():
    workbench = LocalWorkbench(TWO_BUGS, TWO_TESTS)
    node = first_pass(start(workbench))
    assert "a + b" in node.candidate.text and "max(a, b)" in node.candidate.text
    parent = workbench.tree[node.parent]
    assert parent.id != ROOT and 0 < parent.score.rate < 1 and parent.refined == 1
    assert node.origin == "edit" and node.cost > parent.cost > 0
    assert "`return a - b` becomes `return a + b`" in node.summary and "max" in node.summary


def test_a_seed_fixes_the_order_and_no_candidate_runs_twice():
    runs = []
    for _ in range(2):
        workbench = LocalWorkbench(TWO_BUGS, TWO_TESTS)
        first_pass(start(workbench, seed=5))
        runs.append([fingerprint(candidate) for candidate in workbench.screened])
    shortest = min(map(len, runs))
    assert runs[0][:shortest] == runs[1][:shortest]
    assert len(set(runs[0])) == len(runs[0]) and None not in runs[0]


def test_suspect_blocks_come_first_and_unrun_ones_never():
    source = """
        def f(a, b):
            if a:
                return a * 7
            if b:
                return b * 8
            return 9
    """
    workbench = LocalWorkbench(source, "same(f(0, 2), 10)")
    workbench.suspicion = [0.1, 0.0, 0.1, 1.0, 0.0]
    search = start(workbench)
    first_pass(search)
    assert "b * 8" not in workbench.screened[0].text
    assert all("a * 7" in candidate.text for candidate in workbench.screened)


def test_it_gives_up_and_stays_given_up():
    workbench = LocalWorkbench("def f(a):\n    return a", "same(f(None), {'no': 'edit'})")
    search = start(workbench)
    assert first_pass(search) is None
    assert search.step() is None and not search.wants_rivals()


def test_the_search_goes_on_past_a_rejected_patch():
    workbench = LocalWorkbench("def f(a):\n    return a < 18", "same(f(30), True)")
    search, found = start(workbench), []
    while not found or search.wants_rivals():
        found += search.step()
    for node in found:
        workbench.tree.update(node.id, score=Score(0.5, 0, 1, (Failure("test", "Rejected"),)))
    assert search.wants_rivals()
    later = first_pass(search)
    assert later.id not in [node.id for node in found] and later.parent == ROOT


def test_a_candidate_stopped_by_the_step_limit_gets_a_full_run():
    workbench = LocalWorkbench("def f(a):\n    return a < 18", "same(f(18), True)")
    stopped = Score(0, 0, 1, (Failure("test", "Timeout"),), undecided=True)
    screen = workbench.screen
    workbench.screen = lambda batch: [stopped if s.passes else s for s in screen(batch)]
    assert "a <= 18" in first_pass(start(workbench)).candidate.text


def test_a_model_s_near_miss_is_refined():
    workbench = LocalWorkbench("def f(text):\n    pass", 'same(f("a b"), 2)\nsame(f(""), 0)')
    near = replace(
        workbench.program.original, text="def f(text):\n    return 2 * len(text.split())\n"
    )
    parent = workbench.tree.add(ROOT, near, workbench.evaluate(near), "ldb")
    assert first_pass(start(workbench)).parent == parent.id


def test_a_slow_candidate_that_got_further_is_decided_in_the_same_step():
    workbench = LocalWorkbench("def f(a):\n    return a < 18", "same(f(18), True)")
    stopped = Score(0.5, 0, 1, (Failure("test", "Timeout"),), undecided=True)
    screen = workbench.screen
    workbench.screen = lambda batch: [stopped if s.passes else s for s in screen(batch)]
    assert "a <= 18" in first_pass(start(workbench)).candidate.text
    assert len(workbench.screened) <= 8


def settle(workbench, seed):
    """Search as a repair does, and return the texts that passed."""
    search = EditSearch(workbench, workbench.tree, seed=seed, recalls=True)
    first_pass(search)
    while search.wants_rivals():
        search.step()
    return {node.candidate.text for node in workbench.tree.nodes() if node.score.passes}


def test_the_same_search_again_runs_only_what_passed():
    first = settle(LocalWorkbench(TWO_BUGS, TWO_TESTS), seed=101)
    again = LocalWorkbench(TWO_BUGS, TWO_TESTS)
    assert settle(again, seed=101) == first and not again.screened
    assert any(node.depth == 2 for node in again.tree.nodes())


def test_changed_tests_get_a_new_search():
    settle(LocalWorkbench(TWO_BUGS, TWO_TESTS), seed=102)
    changed = LocalWorkbench(TWO_BUGS, TWO_TESTS.replace("4, 9), 9", "4, 8), 8"))
    assert settle(changed, seed=102) and changed.screened


def test_a_recalled_edit_that_is_turned_down_leads_to_a_search():
    settle(LocalWorkbench(TWO_BUGS, TWO_TESTS), seed=103)
    again = LocalWorkbench(TWO_BUGS, TWO_TESTS)
    search = EditSearch(again, again.tree, seed=103, recalls=True)
    recalled = search.step()
    for node in recalled:
        again.tree.update(node.id, score=again.score)
    assert recalled and search.wants_rivals()
    while not again.screened:
        assert search.step() == []
