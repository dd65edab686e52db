"""Running tests on versions of one function. This is the runner's face to the rest of Suture."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from suture.cancel import Cancel
from suture.runner.briefing import Briefing
from suture.runner.jobs import Collection, Job, Run
from suture.runner.lab import Lab
from suture.runner.worker import Version, Worker
from suture.source.program import Program

# Fewer than this aren't worth another process.
_SMALLEST_SHARE = 4


class Rig:
    """Safe to share between threads. With no `program` it runs tests in `spectrum` mode."""

    def __init__(self, lab: Lab, program: Program | None, cancel: Cancel) -> None:
        self.lab = lab
        self._cancel = cancel
        if program is not None:
            folder = Path(os.path.realpath(program.file.path)).parent
            if not any(folder.is_relative_to(root) for root in lab.roots):
                lab.roots.append(folder)
        self.briefing = Briefing(lab, program)
        count = lab.settings.jobs if program else 1
        self._workers = [Worker(lab, self.briefing, lab.folder / str(n)) for n in range(count)]
        self._idle = list(self._workers)
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()
        with contextlib.suppress(OSError):  # the examples that failed in the user's own runs
            examples = lab.project.root / ".hypothesis" / "examples"
            shutil.copytree(examples, lab.folder / "0" / "hypothesis" / "examples")

    def __enter__(self) -> Rig:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close(self._cancel)

    def collect(self) -> Collection:
        """Call this first."""
        collection = self._workers[0].warm_up(self._cancel)
        self.briefing.learn(collection)
        return collection

    def prepare_fresh(self) -> None:
        """Start the process for the next fresh run now, so that its start-up is hidden."""
        with self._worker(self._cancel) as worker:
            worker.prepare_spare()

    def run(self, job: Job, version: Version = None, cancel: Cancel | None = None) -> Run:
        return self.run_each(job, [version], cancel)[0]

    def run_fresh(
        self, job: Job, version: Version, cancel: Cancel
    ) -> tuple[Run, Collection | None]:
        """Also return what the fresh process collected, which may differ from the baseline's."""
        with self._worker(cancel) as worker:
            worker.latest = None
            return worker.run(job, [version], cancel)[0], worker.latest

    def run_each(
        self, job: Job, versions: Sequence[Version], cancel: Cancel | None = None
    ) -> list[Run]:
        stop = cancel or self._cancel

        def run_share(share: Sequence[Version]) -> list[Run]:
            with self._worker(stop) as worker:
                return worker.run(job, share, stop)

        smallest = _SMALLEST_SHARE if self.briefing.swapping else 1
        size = max(-(-len(versions) // len(self._workers)), smallest)
        shares = [versions[start : start + size] for start in range(0, len(versions), size)]
        if len(shares) < 2:
            return run_share(versions)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(len(shares)) as pool:
            return list(itertools.chain.from_iterable(pool.map(run_share, shares)))

    @contextlib.contextmanager
    def _worker(self, cancel: Cancel) -> Iterator[Worker]:
        """First come, first served: the quick edits must not starve a model's candidate."""
        ticket = object()
        with self._changed:
            self._queue.append(ticket)
            try:
                while not (self._idle and self._queue[0] is ticket):
                    cancel.check()
                    self._changed.wait(0.05)
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()
            worker = min(self._idle, key=self._workers.index)
            self._idle.remove(worker)
        try:
            yield worker
        finally:
            with self._changed:
                self._idle.append(worker)
                self._changed.notify_all()
