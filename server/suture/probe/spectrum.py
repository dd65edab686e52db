"""Which of the project's functions one test ran, by which paths, and from which of its lines."""

from __future__ import annotations

import sys
import threading
from types import CodeType, FrameType
from typing import Any

from .places import Places

# Tracing must not turn a slow test into one that times out, so its cost is bounded: a function
# is followed until it has run this many lines without taking a new path, and a test for this
# many calls.
_STALE_LINES = 2_000
_MAX_CALLS = 2_000_000
_LIBRARY_FRAMES = 8  # looked through for a caller in the project


class _Record:
    """What one code object did. An arc is a pair of lines that ran in a row; 0 is outside."""

    def __init__(self, code: CodeType, is_test: bool) -> None:
        self.code, self.is_test = code, is_test
        self.arcs: set[tuple[int, int]] = set()
        self.callers: set[int] = set()  # the ids of their code
        self.test_lines: set[int] = set()
        self.newest = 0  # the test's line when the last new arc was taken
        self.allowance = _STALE_LINES


class Spectrum:
    """`test_name` is the name of the test's own function."""

    def __init__(self, places: Places, test_name: str = "") -> None:
        self._places, self._test_name = places, test_name
        self._records: dict[int, _Record] = {}
        self._test_line = 0  # 0 while fixtures run
        self._test_frame: FrameType | None = None
        self._calls_left = _MAX_CALLS
        self._earlier: tuple[Any, Any] = None, None

    def __enter__(self) -> Spectrum:
        self._earlier = sys.gettrace(), getattr(threading, "_trace_hook", None)
        trace = self._tracer()
        threading.settrace(trace)
        sys.settrace(trace)
        return self

    def __exit__(self, *_: object) -> None:
        sys.settrace(self._earlier[0])
        threading.settrace(self._earlier[1])
        self._calls_left = 0  # for threads that outlive the test
        self._test_frame = None

    def summary(self) -> dict[str, Any]:
        """The records are one string, since thousands of summaries are held at once.

        A record's fields are: file, first line (0 for a module), arcs, the places of its callers
        among the records, the test's lines that led to it, and the one that led to its newest arc.
        """
        files: dict[str, int] = {}
        records = self._records.copy()
        places = {key: place for place, key in enumerate(records)}
        rows = []
        for record in records.values():
            code = record.code
            fields = (
                [files.setdefault(code.co_filename, len(files))],
                [0 if code.co_name == "<module>" else code.co_firstlineno],
                [line for arc in record.arcs.copy() for line in arc],
                [places[key] for key in record.callers.copy() if key in places],
                record.test_lines.copy(),
                [record.newest],
            )
            rows.append(";".join(",".join(map(str, field)) for field in fields))
        return {"files": list(files), "records": "\n".join(rows)}

    def _tracer(self) -> Any:
        known: dict[str, bool] = {}
        records, settrace = self._records, sys.settrace

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            self._calls_left -= 1
            if self._calls_left < 0:
                settrace(None)
                return None
            code = frame.f_code
            is_project = known.get(code.co_filename)
            if is_project is None:
                is_project = known[code.co_filename] = self._places.is_project(code.co_filename)
            if not is_project:
                return None
            record = records.get(id(code))
            if record is None:
                record = records[id(code)] = _Record(code, code.co_name == self._test_name)
            if self._test_line not in record.test_lines:
                record.test_lines.add(self._test_line)
                record.allowance = _STALE_LINES
            if record.is_test and self._test_frame is None:
                self._test_frame = frame
                return self._follow_test
            return self._follow(record, frame) if record.allowance > 0 else None

        return on_call

    def _follow_test(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self._test_line = frame.f_lineno or self._test_line
        elif event == "return":
            self._test_line, self._test_frame = 0, None
        return self._follow_test

    def _follow(self, record: _Record, frame: FrameType) -> Any:
        caller = frame.f_back
        for _ in range(_LIBRARY_FRAMES):
            if caller is None:
                break
            if id(caller.f_code) in self._records:
                record.callers.add(id(caller.f_code))
                break
            caller = caller.f_back
        previous, arcs = 0, record.arcs

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal previous
            if event == "exception":
                return on_line
            line = (frame.f_lineno or 0) if event == "line" else 0
            if (previous, line) in arcs:
                record.allowance -= 1
                if record.allowance <= 0:
                    frame.f_trace_lines = False
                    frame.f_trace = None
                    return None
            else:
                arcs.add((previous, line))
                record.allowance, record.newest = _STALE_LINES, self._test_line
            previous = line
            return on_line

        return on_line
