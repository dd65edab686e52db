"""`suture fix` and `suture explain`: starting pytest first, so that the engine loads meanwhile."""

from __future__ import annotations

import gc
import os
from argparse import Namespace
from contextlib import suppress

from suture.cli.inputs import parse_target, settings_for, working_folder
from suture.errors import SutureError
from suture.runner.project import find_project
from suture.runner.spares import end_spares, start_spare


def run(arguments: Namespace) -> int:
    target, folder = parse_target(arguments.target), working_folder()
    loaded = settings_for(arguments, target)
    try:
        if os.path.exists(path := target.path or folder):
            with suppress(SutureError):  # the engine meets it again, and reports it
                start_spare(find_project(path, folder, loaded.settings))
        # Imports make no garbage, yet every collection would search all that they made.
        gc.disable()
        from suture.cli.repairing import repair_and_report

        gc.freeze()
        gc.enable()
        return repair_and_report(arguments, target, loaded)
    finally:
        end_spares()
        gc.freeze()  # nor is there any point in collecting on the way out
