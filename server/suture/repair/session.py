"""Repairing one function, from the baseline to the report."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from suture.cancel import Cancel, OutOfTime
from suture.errors import SutureError
from suture.repair import memory
from suture.repair.baseline import Baseline
from suture.repair.bench import Bench
from suture.repair.control import control
from suture.repair.events import Chosen, Patch, Report, Request, Status, Tally
from suture.repair.hunt import Find, Hunt
from suture.repair.journal import Journal
from suture.repair.outcomes import ADD_A_MODEL, nothing_to_repair, suite_notes, tally_before
from suture.repair.suite import Suite
from suture.repair.suspects import suspect_marks, suspicion
from suture.repair.target import shown_path
from suture.repair.wording import count, evidence, some, verb
from suture.runner.lab import Lab
from suture.runner.project import find_project
from suture.runner.rig import Rig
from suture.search.budget import Budget
from suture.search.tree import ROOT, Node, Tree
from suture.source.diffs import unified_diff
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
        self._memory_key: str | None = None
        self._suite: Suite | None = None
        self.bench: Bench | None = None
        self.model_problem: str | None = None

    def run(self, search_share: float = 1.0, call_limit: int | None = None) -> Report:
        self._journal.begin_function()
        self._journal.emit(Chosen(self._program, self._file))
        with Rig(self._lab, self._program, self._cancel) as rig:
            try:
                return self.prepare(rig) or self._search(rig, search_share, call_limit)
            except OutOfTime:
                return self._out_of_time()

    def prepare(self, rig: Rig) -> Report | None:
        """Run the baseline and publish the first marks. Return a report if nothing fails."""
        journal, program = self._journal, self._program
        journal.phase("running tests")
        suite = self._suite = Suite(rig.collect(), self._settings.test_timeout)
        bench = self.bench = Bench(rig, suite, program, self._cancel, journal.tried)
        key = self._name, self._lab.project, self._settings.pytest_args, *self._lab.selection
        baseline = Baseline(rig, suite, key, self._cancel)
        failed_before = memory.recall_failing(self._name) if self._settings.memory else ()
        if first := baseline.scout(self._wanted, failed_before):
            journal.phase("tracing")
            trace = bench.trace(program.original, first.test)
            journal.mark("suspect", suspect_marks(program, suite, trace) if trace.failure else ())
            journal.phase("running tests")
            if not self._request.explain_only:
                rig.prepare_fresh()
        baseline.survey()
        if suite.failing or (first and first.test in suite.scored):
            control(rig, suite, baseline.scouted)
        if not suite.failing:
            journal.mark("suspect", ())
            return self._report(*nothing_to_repair(self._lab, suite, baseline, program, self._file))
        for note in suite_notes(suite, baseline):
            journal.note(note)
        if suite.context:
            bench.forget_traces()
        preferred = [*self._wanted, *([first.test] if first else ())]
        suite.lead = next((test for test in preferred if test in suite.failing), suite.failing[0])
        trace = bench.trace(program.original, suite.lead)
        bench.suspicion = suspicion(program, suite, trace)
        journal.mark("suspect", suspect_marks(program, suite, trace))
        self._memory_key = self._key(suite)
        if self._settings.memory:
            memory.remember_failing(self._name, suite.failing, bench.secrets())
        return None

    def _search(self, rig: Rig, share: float, call_limit: int | None) -> Report:
        bench, settings, request = self.bench, self._settings, self._request
        assert bench is not None and self._memory_key is not None
        known = memory.recall(self._memory_key) if settings.memory else memory.Recollection()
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
                thinking.await_verdicts()
        if self.model_problem and not (found or request.explain_only or settings.edits):
            return self._report("error", self.model_problem)
        if self.model_problem and (found or request.explain_only):
            self._journal.note(self.model_problem)
        if request.explain_only:
            failing = len(bench.suite.failing)
            reach = f"{count(bench.score.total, 'test')} that {verb(bench.score.total, 'reach')}"
            name = self._program.function.name
            return self._report("failing", f"{failing} of {reach} {name} {verb(failing, 'fail')}.")
        return self._repaired(found) if found else self._not_repaired(hunt, tree)

    def _hunt(
        self, hunt: Hunt, tree: Tree, searching: Cancel, thinking: Thinking | None
    ) -> Find | None:
        bench, edits = self.bench, None
        assert bench is not None
        self._journal.phase("searching")
        if self._settings.edits:
            from suture.repair.edit_search import EditSearch

            edits = EditSearch(bench.within(searching), tree, seed=self._settings.seed)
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
        for node in self._attempts(tree)[:3] if self._wanted or is_import_only else ():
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
            return self._repaired(found)
        failures = tree[node.id].score.failures
        cause = f": {failures[0].test} fails with it" if failures else ""
        return self._report("not-repaired", f"The patch no longer holds{cause}. Repair again.")

    @contextlib.contextmanager
    def _thinking(
        self, tree: Tree, cancel: Cancel, lessons: Sequence[str], call_limit: int | None
    ) -> Iterator[Thinking | None]:
        if self._settings.model is None:
            yield None
            return
        from suture.repair.thinking import Thinking

        assert self.bench is not None and self._memory_key is not None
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
                memory.remember(self._memory_key, lessons=new, secrets=self.bench.secrets())

    def _time_to_verify(self, suite: Suite) -> float:
        needed = 1 + 3 * suite.collection.seconds + 4 * suite.seconds(suite.selection)
        return min(needed, self._cancel.remaining / 3)

    def _key(self, suite: Suite) -> str:
        files = sorted({suite.collection.files[test] for test in suite.failing})
        parts = [self._name, self._program.function.text, *map(self._lab.read, files)]
        return hashlib.blake2b(
            "\0".join(parts).encode(errors="replace"), digest_size=16
        ).hexdigest()

    def _attempts(self, tree: Tree) -> list[Node]:
        """Return the nodes that did better than the original and broke nothing, best first."""
        floor = tree[ROOT].score.rate
        better = [n for n in tree.nodes() if n.score.rate > floor and not n.score.broke]
        return sorted(better, key=lambda node: (-node.score.passed, -node.score.rate, node.cost))

    def _patch(self, node: Node, candidate: Candidate, tests: Tally, *warnings: str) -> Patch:
        file = self._program.file
        text = self._program.splice(candidate)
        diff = unified_diff(file.text, text, self._file, file.encoding)
        return Patch(candidate, text, diff, tests, node.origin, node.summary, warnings)

    def _repaired(self, found: Find) -> Report:
        assert self._suite is not None
        self._journal.mark("diverged", (found.mark,) if found.mark else ())
        if self._suite.flaky:
            self._journal.note(f"Flaky, and so not counted as evidence: {some(self._suite.flaky)}.")
        patch = self._patch(found.node, found.candidate, found.tests, *found.warnings)
        report = self._report("repaired", evidence(found.tests))
        return replace(report, patch=patch, tests=found.tests, rivals=found.rivals)

    def _not_repaired(self, hunt: Hunt, tree: Tree) -> Report:
        bench, settings = self.bench, self._settings
        assert bench is not None
        tried = count(self._journal.cost.candidates, "candidate")
        sentences = [f"No patch passed the tests ({tried} tried)."]
        if hunt.met_rejected:
            sentences = [
                f"No patch passed the tests, other than what you rejected ({tried} tried)."
            ]
        for kind, failure in bench.blocked.items():
            sentences.append(f"One was {failure.message}; --allow {kind} permits that.")
        if hunt.ran_out_of_time:
            sentences.append(f"The {settings.timeout:g} s allowed ran out; --timeout raises that.")
        if self.model_problem:
            sentences.append(self.model_problem)
        elif settings.model is None:
            sentences.append(ADD_A_MODEL)
        elif not hunt.ran_out_of_time:
            sentences.append("The model's budget is spent; --max-calls and --max-tokens raise it.")
        report = self._report("not-repaired", " ".join(sentences))
        for node in self._attempts(tree)[:1]:
            left = tuple(failure.test for failure in node.score.failures)
            fixed = tuple(test for test in bench.suite.failing if test not in left)
            is_whole = node.score.passed + len(left) == node.score.total
            passing = node.score.passed - len(fixed) if is_whole else 0
            unrun = len(bench.suite.collection.tests) - len(left) - (node.score.passed * is_whole)
            tests = Tally(fixed if is_whole else (), left, passing, unrun)
            warning = "Partial: some tests still fail with this, and it was not verified."
            report = replace(report, partial=self._patch(node, node.candidate, tests, warning))
        return report

    def _out_of_time(self) -> Report:
        if self._request.explain_only and self._journal.verdicts:
            return self._report(
                "failing", f"A test that reaches {self._program.function.name} fails."
            )
        doing = "a patch was verified" if self._memory_key else "the tests had run"
        return self._report(
            "not-repaired" if not self._request.explain_only else "error",
            f"The {self._settings.timeout:g} s allowed ran out before {doing}. "
            "Raise --timeout, or choose fewer tests with --tests.",
        )

    def _report(self, status: Status, message: str) -> Report:
        return Report(
            status,
            message,
            self._program,
            self._file,
            tests=tally_before(self._suite) if self._suite else Tally(),
            verdicts=self._journal.verdicts,
            memory_key=self._memory_key,
        )


@contextlib.contextmanager
def open_workbench(
    request: Request, on_tried: Callable[[Sequence[Candidate]], None] | None = None
) -> Iterator[Bench]:
    """Give a workbench for the request's function, with no search. For tests and benchmarks."""
    from suture.repair.target import target_program

    program, cancel = target_program(request), Cancel(request.settings.timeout)
    if program is None:
        raise SutureError("Name a function, not a test.")
    project = find_project(program.file.path, request.folder, request.settings)
    with contextlib.closing(Lab(project, request.settings, request.buffers)) as lab:
        session = Session(lab, request, program, Journal((), Budget(0, 0)), cancel)
        with Rig(lab, program, cancel) as rig:
            if report := session.prepare(rig):
                raise SutureError(report.message)
            assert session.bench is not None
            session.bench.on_tried = on_tried or session.bench.on_tried
            yield session.bench
