"""Recording the state around each block. Records are sent at once, so a crash loses none."""

from __future__ import annotations

import ast
import inspect
import sys
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

from .channel import Channel, Message
from .inspection import attribute_names, fields, type_name
from .places import Places
from .real import Real
from .values import Describer
from .watch import Stop, Watch

_T = TypeVar("_T")
_State = dict[str, str]  # digests by name

# Outside the windows, these are still kept: each block's first runs, and the outermost calls.
_RUNS_OF_EACH_BLOCK = 2
_OUTERMOST_CALLS = 300
# Values visited before the first window closes early, when they are large.
_WORK = 200_000
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class _Call:
    def __init__(self, index: int, depth: int, outermost: int) -> None:
        self.index, self.depth, self.outermost = index, depth, outermost
        self.announced = False
        self.step: int | None = None  # of the recorded execution that is still open
        self.block = 0
        self.ending: _State = {}
        self.arguments: dict[str, Any] = {}
        self.result: str | None = None
        self.yields: list[str] = []
        self.raised: str | None = None


class Tracer(Watch):
    """`window` holds the sizes of the head and tail, and the outermost call to focus on, if any."""

    def __init__(
        self,
        on_reached: Callable[[], None],
        channel: Channel,
        describer: Describer,
        places: Places,
        window: Message,
    ) -> None:
        super().__init__(on_reached)
        self._channel, self._describer, self._places = channel, describer, places
        self._window = window
        self._paths: list[list[str]] = window["paths"]  # each block's `owner.field` names
        self._calls: dict[FrameType, _Call] = {}
        self._sent: set[str] = set()
        self._step = 0
        self.recording = True
        self.restart()

    def restart(self) -> None:
        """Forget what an import or an earlier test did, once another test calls the function."""
        self._restarting = True

    def _reset(self) -> None:
        self._restarting = False
        self._channel.send("trace")
        self._step = self._call_count = self._outermost = 0
        self._runs: Counter[int] = Counter()
        self._rare = set(range(len(self._paths)))
        self._head_end = self._window["head"] if self._window["focus"] is None else 0
        self._tail_start = self._window["tail_start"]
        self._work_limit = self._describer.work + _WORK
        self._callees: set[object] = set()
        self._typed: set[tuple[str, str]] = set()

    def close_calls(self) -> None:
        """Close what is still open, such as a generator that was never exhausted."""
        for frame in list(self._calls):
            self._leave(frame, is_over=False)
        self._channel.send("traced", steps=self._step)

    def finish(self) -> None:
        self.close_calls()
        self.recording = False

    def enter(self) -> None:
        self._count_call()
        if not self.recording:
            return
        if self._restarting:
            self._reset()
        frame = outer = Real.frame(1)
        while outer is not None and outer not in self._calls:
            outer = outer.f_back  # type: ignore[assignment]
        parent = self._calls.get(outer)
        if parent is None:
            if self._outermost == self._window["focus"]:
                self._head_end = self._step + self._window["head"]
                self._work_limit = self._describer.work + _WORK * 2
            self._outermost += 1
        call = _Call(self._call_count, parent.depth + 1 if parent else 0, self._outermost - 1)
        self._calls[frame] = call
        self._call_count += 1
        is_listed = parent is None and self._outermost <= _OUTERMOST_CALLS
        if self._in_window() or (is_listed and self._window["focus"] is None):
            self._safely(self._announce, frame, call)

    def mark(self, block: int) -> None:
        self._mark(Real.frame(1), block)

    def caught(self, block: int) -> None:
        frame = Real.frame(1)
        self._note(frame, "raise", Real.exc_info()[1])
        self._mark(frame, block)

    def returned(self, value: _T) -> _T:
        self._note(Real.frame(1), "return", value)
        return value

    def yielded(self, value: _T) -> _T:
        self._note(Real.frame(1), "yield", value)
        return value

    def raised(self) -> None:
        error = Real.exc_info()[1]
        if not isinstance(error, (GeneratorExit, Stop)):
            self._note(Real.frame(1), "raise", error)

    def leave(self) -> None:
        self._leave(Real.frame(1), is_over=Real.exc_info()[0] is not Stop)

    def _mark(self, frame: FrameType, block: int) -> None:
        self.tick()
        call = self._calls.get(frame)
        if call is None:
            return
        step = self._step
        self._step = step + 1
        call.raised = None
        is_kept = step < self._head_end or step >= self._tail_start or block in self._rare
        if is_kept or call.step is not None:
            self._safely(self._record, frame, call, step if is_kept else None, block)

    def _in_window(self) -> bool:
        return self._step < self._head_end or self._step >= self._tail_start

    def _record(self, frame: FrameType, call: _Call, step: int | None, block: int) -> None:
        variables = dict(frame.f_locals)
        state = {name: self._value(value, name) for name, value in variables.items()}
        self._close(call, variables, state)
        if step is None:
            return
        if not call.announced:
            self._announce(frame, call)
        before = {**state, **self._fields(variables, block)}
        self._channel.send("step", step=step, call=call.index, block=block, before=before)
        call.step, call.block = step, block
        self._runs[block] += 1
        if self._runs[block] >= _RUNS_OF_EACH_BLOCK:
            self._rare.discard(block)
        if self._describer.work > self._work_limit:
            self._head_end = 0
        if step >= self._tail_start + 2 * self._window["tail"]:
            self._tail_start = sys.maxsize  # the run is longer than last time

    def _close(self, call: _Call, variables: dict[str, Any], state: _State) -> None:
        if call.step is not None:
            after = {**state, **self._fields(variables, call.block), **call.ending}
            self._channel.send("after", step=call.step, after=after)
            self._send_types(variables)
        call.step, call.ending = None, {}

    def _announce(self, frame: FrameType, call: _Call) -> None:
        code, variables, caller = frame.f_code, dict(frame.f_locals), frame.f_back
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & inspect.CO_VARARGS)
        count += bool(code.co_flags & inspect.CO_VARKEYWORDS)
        call.arguments = {n: variables[n] for n in code.co_varnames[:count] if n in variables}
        call.announced = True
        while caller is not None and not self._places.is_project(caller.f_code.co_filename):
            caller = caller.f_back
        self._channel.send(
            "call",
            index=call.index,
            depth=call.depth,
            outermost=call.outermost,
            name=code.co_name,
            arguments={name: self._value(value, name) for name, value in call.arguments.items()},
            literals=self._literals(call.arguments),
            caller=caller and [caller.f_code.co_filename, caller.f_lineno, caller.f_code.co_name],
        )

    def _note(self, frame: FrameType, ending: str, value: object) -> None:
        call = self._calls.get(frame)
        if call is not None and call.announced and (ending != "yield" or len(call.yields) < 50):
            self._safely(self._keep_ending, call, ending, value)

    def _keep_ending(self, call: _Call, ending: str, value: object) -> None:
        digest = self._value(value, "")
        if call.step is not None:
            call.ending[ending] = digest
        if ending == "yield":
            call.yields.append(digest)
        elif ending == "return":
            call.result = digest
        else:
            call.raised = digest

    def _leave(self, frame: FrameType, is_over: bool) -> None:
        call = self._calls.pop(frame, None)
        if call is not None and call.announced:
            self._safely(self._send_result, frame, call, is_over)
        if not self._calls:
            self._watch_callees(False)

    def _send_result(self, frame: FrameType, call: _Call, is_over: bool) -> None:
        is_generator = bool(frame.f_code.co_flags & _SUSPENDS)
        if is_over and not is_generator and call.result is None and call.raised is None:
            self._keep_ending(call, "return", None)
        if call.step is not None:
            variables = dict(frame.f_locals)
            self._close(call, variables, {n: self._value(v, n) for n, v in variables.items()})
        self._channel.send(
            "left",
            index=call.index,
            result=None if call.raised else call.result,
            yields=call.yields if is_generator else None,
            raised=call.raised,
            arguments={name: self._value(value, name) for name, value in call.arguments.items()},
        )

    def _safely(self, record: Callable[..., None], *arguments: object) -> None:
        self._watch_callees(False)
        try:
            record(*arguments)
        except RecursionError:  # the function's own recursion decides when that is raised
            return
        self._watch_callees(self._step < self._head_end and bool(self._calls))

    def _watch_callees(self, enabled: bool) -> None:
        if sys.getprofile() in (None, self._on_profile):
            sys.setprofile(self._on_profile if enabled else None)

    def _on_profile(self, frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if event != "call" or code in self._callees:
            return
        if self._places.is_project(code.co_filename) and not code.co_name.startswith("<"):
            outer = frame.f_back
            while outer is not None and outer not in self._calls:
                outer = outer.f_back
            if outer is None:  # a generator's consumer called it
                return
            self._channel.send(
                "callee", frame=[code.co_filename, code.co_firstlineno, code.co_name]
            )
        self._callees.add(code)

    def _value(self, value: object, name: str) -> str:
        digest = self._describer.digest(value, name)
        if digest not in self._sent:
            self._channel.send("value", digest=digest, text=self._describer.text(value, name))
            self._sent.add(digest)
        return digest

    def _fields(self, variables: dict[str, Any], block: int) -> _State:
        state = {}
        for path in self._paths[block]:
            owner, _, name = path.partition(".")
            stored = fields(variables[owner]) if owner in variables else {}
            mangled = (key for key in stored if name.startswith("__") and key.endswith(name))
            if key := name if name in stored else next(mangled, None):
                state[path] = self._value(stored[key], name)
        return state

    def _send_types(self, variables: dict[str, Any]) -> None:
        for name, value in variables.items():
            key = name, type_name(type(value))
            if key not in self._typed:
                self._typed.add(key)
                self._channel.send("type", name=name, type=key[1], names=attribute_names(value))

    def _literals(self, arguments: dict[str, Any]) -> dict[str, str] | None:
        if not _is_plain(list(arguments.values()), [500]):
            return None
        literals = {name: repr(value) for name, value in arguments.items()}
        try:
            for text in literals.values():
                ast.literal_eval(text)
        except ValueError:  # inf and nan have no literal
            return None
        is_public = all(self._describer.clean(text, 5000) == text for text in literals.values())
        return literals if is_public else None


def _is_plain(value: Any, room: list[int]) -> bool:
    room[0] -= 1
    kind = type(value)
    if room[0] < 0 or type(kind) is not type:
        return False
    if kind in (list, tuple, set, dict):
        return all(_is_plain(item, room) for item in (value.items() if kind is dict else value))
    if kind in (str, bytes):
        return len(value) <= 1000
    return kind in (float, bool, type(None)) or (kind is int and value.bit_length() < 1000)
