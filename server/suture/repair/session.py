"""Repairing one function, from the baseline to the report."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from suture.cancel import Cancel, OutOfTime
from suture.repair import memory
from suture.repair.baseline import Baseline
from suture.repair.bench import Bench
from suture.repair.control import control
from suture.repair.events import Chosen, Report, Request
from suture.repair.hunt import Find, Hunt
from suture.repair.journal import Journal
from suture.repair.outcomes import nothing_to_repair, only_flaky, suite_notes
from suture.repair.reports import Reports, best_attempts
from suture.repair.suite import Suite
from suture.repair.suspects import suspect_marks, suspicion
from suture.repair.target import shown_path
from suture.repair.verify import OnlyFlaky
from suture.repair.wording import count, some, verb
from suture.runner.lab import Lab
from suture.runner.rig import Rig
from suture.search.tree import ROOT, Tree
from suture.source.fingerprint import fingerprint
from suture.source.program import Candidate, Program

if TYPE_CHECKING:
    from suture.repair.thinking import Thinking


class Session:
    """`wanted` holds the failing test that the user started from, if they did."""

    def __init__(
        self,
        lab: Lab,
        request: Request,
        program: Program,
        journal: Journal,
        cancel: Cancel,
        wanted: Sequence[str] = (),
    ) -> None:
        self._lab, self._request, self._program = lab, request, program
        self._journal, self._cancel, self._wanted = journal, cancel, wanted
        self._settings = request.settings
        self._file = shown_path(program.file.path, request.folder, lab.project.root)
        self._name = f"{os.path.realpath(program.file.path)}::{program.function.name}"
        self._reports = Reports(request, program, self._file, journal)
        self.bench: Bench | None = None
        self.model_problem: str | None = None

    def run(self, search_share: float = 1.0, call_limit: int | None = None) -> Report:
        self._journal.begin_function()
        self._journal.emit(Chosen(self._program, self._file))
        with Rig(self._lab, self._program, self._cancel) as rig:
            try:
                return self.prepare(rig) or self._search(rig, search_share, call_limit)
            except OutOfTime:
                return self._reports.out_of_time()
            except OnlyFlaky:
                assert self.bench is not None
                self._journal.mark("suspect", ())
                return self._reports.plain("flaky", only_flaky(self.bench.suite, self._program))

    def prepare(self, rig: Rig) -> Report | None:
        """Run the baseline and publish the first marks. Return a report if nothing fails."""
        journal, program = self._journal, self._program
        journal.phase("running tests")
        # One test that hangs must leave time for the repair.
        patience = min(self._settings.test_timeout, self._settings.timeout / 3)
        suite = self._reports.suite = Suite(rig.collect(), patience)
        bench = self.bench = Bench(rig, suite, program, self._cancel, journal.tried)
        key = self._name, self._lab.project, self._settings.pytest_args, *self._lab.selection
        baseline = Baseline(rig, suite, program.function, key, self._cancel)
        failed_before = memory.recall_failing(self._name) if self._settings.memory else ()
        if first := baseline.scout(self._wanted, failed_before):
            journal.phase("tracing")
            trace = bench.trace(program.original, first.test)
            journal.mark("suspect", suspect_marks(program, suite, trace) if trace.failure else ())
            journal.phase("running tests")
            if not self._request.explain_only:
                rig.prepare_fresh()
        baseline.survey()
        if suite.scored:
            control(rig, suite, baseline.scouted)
        if not suite.failing:
            journal.mark("suspect", ())
            return self._reports.plain(
                *nothing_to_repair(self._lab, suite, baseline, program, self._file)
            )
        for note in suite_notes(suite, baseline):
            journal.note(note)
        if suite.context:
            bench.forget_traces()
        preferred = [*self._wanted, *([first.test] if first else ())]
        suite.lead = next((test for test in preferred if test in suite.failing), suite.failing[0])
        trace = bench.trace(program.original, suite.lead)
        bench.suspicion = suspicion(program, suite, trace)
        journal.mark("suspect", suspect_marks(program, suite, trace))
        self._reports.memory_key = self._key(suite)
        if self._settings.memory:
            memory.remember_failing(self._name, suite.failing, bench.secrets())
        return None

    def _search(self, rig: Rig, share: float, call_limit: int | None) -> Report:
        bench, settings, request = self.bench, self._settings, self._request
        assert bench is not None and self._reports.memory_key is not None
        known = (
            memory.recall(self._reports.memory_key) if settings.memory else memory.Recollection()
        )
        tree = Tree(self._program.original, bench.score, self._journal.node_changed)
        reserve = 0 if request.explain_only else self._time_to_verify(bench.suite)
        searching = self._cancel.child((self._cancel.remaining - reserve) * share)
        rejected = {*known.rejected, *map(fingerprint, request.rejected)}
        hunt = Hunt(rig, bench, tree, self._journal, rejected, searching, self._cancel)
        if request.reverify is not None:
            return self._reverify(hunt, tree, request.reverify)
        with self._thinking(tree, searching, known.lessons, call_limit) as thinking:
            if request.explain_only:
                self._journal.phase("judging" if thinking else "explaining")
                found = None
            else:
                found = self._hunt(hunt, tree, searching, thinking)
            if thinking is not None and (found or request.explain_only):
                thinking.await_verdicts(has_patch=found is not None)
        if self.model_problem and not (found or request.explain_only or settings.edits):
            return self._reports.plain("error", self.model_problem)
        if self.model_problem and (found or request.explain_only):
            self._journal.note(self.model_problem)
        if request.explain_only:
            failing = len(bench.suite.failing)
            reach = f"{count(bench.score.total, 'test')} that {verb(bench.score.total, 'reach')}"
            name = self._program.function.name
            return self._reports.plain(
                "failing", f"{failing} of {reach} {name} {verb(failing, 'fail')}."
            )
        return (
            self._reports.repaired(found)
            if found
            else self._reports.not_repaired(hunt, tree, bench, self.model_problem)
        )

    def _hunt(
        self, hunt: Hunt, tree: Tree, searching: Cancel, thinking: Thinking | None
    ) -> Find | None:
        bench, edits = self.bench, None
        assert bench is not None
        self._journal.phase("searching")
        if self._settings.edits:
            from suture.repair.edit_search import EditSearch

            seed, recalls = self._settings.seed, self._settings.memory
            edits = EditSearch(bench.within(searching), tree, seed=seed, recalls=recalls)
        try:
            return hunt.search(edits, thinking) or self._settle_for_wanted(hunt, tree)
        except OutOfTime:
            hunt.ran_out_of_time = True
            return None

    def _settle_for_wanted(self, hunt: Hunt, tree: Tree) -> Find | None:
        """The user asked about one test. Others that reach the function may have another cause."""
        bench = self.bench
        assert bench is not None
        suite = bench.suite
        is_import_only = not any(suite.baseline[test].steps for test in suite.failing)
        for node in best_attempts(tree)[:3] if self._wanted or is_import_only else ():
            score = bench.evaluate(node.candidate)
            left = {failure.test for failure in score.failures}
            is_whole = score.passed + len(left) == score.total
            if is_whole and left < set(suite.failing) and left.isdisjoint(self._wanted):
                suite.excused |= left
                suite.add_scored(())
                node = tree.update(node.id, score=bench.evaluate(node.candidate))
                if found := hunt.offer(node):
                    warning = f"These tests reach the function too, and still fail: {some(left)}."
                    return replace(found, warnings=(*found.warnings, warning))
                suite.excused -= left
                suite.add_scored(left)
        return None

    def _reverify(self, hunt: Hunt, tree: Tree, candidate: Candidate) -> Report:
        assert self.bench is not None
        node = tree.add(ROOT, candidate, self.bench.evaluate(candidate), "earlier patch")
        if node.score.passes and (found := hunt.offer(node)):
            return self._reports.repaired(found)
        failures = tree[node.id].score.failures
        cause = f": {failures[0].test} fails with it" if failures else ""
        return self._reports.plain(
            "not-repaired", f"The patch no longer holds{cause}. Repair again."
        )

    @contextlib.contextmanager
    def _thinking(
        self, tree: Tree, cancel: Cancel, lessons: Sequence[str], call_limit: int | None
    ) -> Iterator[Thinking | None]:
        if self._settings.model is None:
            yield None
            return
        from suture.repair.thinking import Thinking

        assert self.bench is not None and self._reports.memory_key is not None
        thinking = Thinking(
            self.bench, tree, self._settings, self._journal, cancel, lessons, call_limit
        )
        thinking.start(searches=not self._request.explain_only)
        try:
            yield thinking
        finally:
            thinking.stop()
            self.model_problem = thinking.problem
            if self._settings.memory:
                new = [lesson for lesson in thinking.lessons if lesson not in lessons]
                memory.remember(self._reports.memory_key, lessons=new, secrets=self.bench.secrets())

    def _time_to_verify(self, suite: Suite) -> float:
        reaching = {test for test, result in suite.baseline.items() if result.reached}
        needed = 1 + 3 * suite.collection.seconds + 4 * suite.seconds({*reaching, *suite.context})
        return min(needed, self._cancel.remaining / 3)

    def _key(self, suite: Suite) -> str:
        files = sorted({suite.collection.files[test] for test in suite.failing})
        parts = [self._name, self._program.function.text, *map(self._lab.read, files)]
        return hashlib.blake2b(
            "\0".join(parts).encode(errors="replace"), digest_size=16
        ).hexdigest()
