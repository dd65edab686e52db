"""Repairing an untested function against tests that the model writes."""

from __future__ import annotations

import itertools
import os
from dataclasses import replace
from pathlib import Path

from suture.cancel import Cancel
from suture.errors import SutureError
from suture.proposers.test_writer import write_tests
from suture.repair.events import Report, Request, WrittenTests
from suture.repair.journal import Journal
from suture.repair.session import Session
from suture.repair.wording import evidence
from suture.runner.lab import Lab
from suture.source.program import Program

WARNING = "This rests only on tests that the model wrote, and they may be wrong. Review them first."


def repair_with_written_tests(
    lab: Lab, request: Request, program: Program, untested: Report, journal: Journal, cancel: Cancel
) -> Report:
    import_path, import_name = _import_route(Path(os.path.realpath(program.file.path)))
    written = request.written_tests or _write(lab, request, program, import_name, journal, cancel)
    draft = lab.folder / "written" / written.path.name
    draft.parent.mkdir()
    draft.write_bytes(written.text.encode(errors="backslashreplace"))
    (draft.parent / "pytest.ini").touch()  # the project's own options are for its own tests
    lab.settings = replace(lab.settings, pytest_args=())
    lab.selection, lab.trusts_tests = [str(draft)], False
    lab.roots.append(draft.parent)
    lab.import_paths.append(import_path)
    report = Session(lab, request, program, journal, cancel).run()
    if report.patch is None:
        message = f"On the tests that the model wrote: {report.message}"
        return replace(report, message=message, written_tests=written)
    own = untested.tests.still_passing + untested.tests.not_run
    tests = replace(report.tests, not_run=report.tests.not_run + own)
    patch = replace(report.patch, tests=tests, warnings=(WARNING, *report.patch.warnings))
    message = f"{evidence(tests)}, on tests that the model wrote"
    return replace(report, message=message, patch=patch, tests=tests, written_tests=written)


def _write(
    lab: Lab, request: Request, program: Program, module: str, journal: Journal, cancel: Cancel
) -> WrittenTests:
    if request.settings.model is None:
        raise SutureError("Writing tests needs a model. Name one with --model or `model`.")
    journal.phase("writing tests")
    text = write_tests(
        program,
        module,
        request.settings,
        journal.budget,
        cancel,
        secrets=frozenset(lab.secrets),
        on_exchange=journal.exchanged,
    )
    return WrittenTests(_free_path(lab.project.root, program), text)


def _import_route(path: Path) -> tuple[Path, str]:
    """Return the folder to import from, and the module's dotted name."""
    parts, folder = [] if path.stem == "__init__" else [path.stem], path.parent
    while os.path.exists(folder / "__init__.py") and folder != folder.parent:
        parts.insert(0, folder.name)
        folder = folder.parent
    return folder, ".".join(parts)


def _free_path(root: Path, program: Program) -> Path:
    folder = next((root / name for name in ("tests", "test") if (root / name).is_dir()), root)
    stem = f"test_{program.function.name.replace('.', '_').strip('_').lower()}"
    names = (f"{stem}{f'_{number}' if number > 1 else ''}.py" for number in itertools.count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))
