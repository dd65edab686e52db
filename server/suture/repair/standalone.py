"""A workbench with no search around it, for tests and benchmarks."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

from suture.cancel import Cancel
from suture.errors import SutureError
from suture.repair.bench import Bench
from suture.repair.events import Request
from suture.repair.journal import Journal
from suture.repair.session import Session
from suture.repair.target import target_program
from suture.runner.lab import Lab
from suture.runner.project import find_project
from suture.runner.rig import Rig
from suture.search.budget import Budget
from suture.source.program import Candidate


@contextlib.contextmanager
def open_workbench(
    request: Request, on_tried: Callable[[Sequence[Candidate]], None] = lambda candidates: None
) -> Iterator[Bench]:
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
            session.bench.on_tried = on_tried
            yield session.bench
