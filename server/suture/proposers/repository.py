"""What the project says about a function: its class, its module and its neighbours."""

from __future__ import annotations

import keyword
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from tree_sitter import Node

from suture.evidence import Frame, Trace
from suture.proposers import excerpts
from suture.proposers.excerpts import words
from suture.proposers.masks import Masks
from suture.proposers.prompt import Rank, Section, section
from suture.proposers.replies.fences import fenced
from suture.proposers.replies.needs import bindings, enclosing_class
from suture.proposers.workbench import Workbench
from suture.source.functions import Function, function_at, functions
from suture.source.syntax import code_children

MAX_CALLEES = 6
MAX_SIMILAR = 3
MIN_LIKENESS = 0.3
MAX_FILES_READ = 60
MAX_FILES_PARSED = 4
_COMMON = {*keyword.kwlist, "self", "cls"}


class Repository:
    def __init__(self, workbench: Workbench, masks: Masks) -> None:
        self._workbench = workbench
        self._masks = masks
        self._function = workbench.program.function
        self._path = workbench.program.file.path
        self._words = words(excerpts.without_docstring(self._function))
        self._parsed: dict[Path, list[Function]] = {}

    def shown(self, path: Path) -> str:
        root = self._workbench.root
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name

    def context(self, trace: Trace) -> list[Section]:
        """Return the code around the function, of which a prompt takes what it has room for."""
        sections = self._module + self._class
        seen = {(self._path, self._function.name), (self._path, f"{self._owner_name}.__init__")}
        for path, function in self._callees(trace):
            if (path, function.name) not in seen and len(seen) < MAX_CALLEES + 2:
                seen.add((path, function.name))
                sections += self._neighbour(Rank.CALLS, "Code that it calls", path, function)
        sections += self._caller(trace)
        for path, function in self._similar:
            if (path, function.name) not in seen:
                sections += self._neighbour(Rank.SIMILAR, "Similar code", path, function)
        return sections

    @cached_property
    def _module(self) -> list[Section]:
        syntax, function = self._function.syntax, self._function
        imports: dict[str, str] = {}
        constants: dict[str, str] = {}
        definitions: dict[str, str] = {}
        for name, text in bindings(syntax, syntax.root):
            if text.startswith(("import ", "from ")):
                imports[name] = text
            elif not re.match(r"\s*(@|def |async |class )", text):
                if not name.startswith("__") or name in self._words:
                    constants[name] = excerpts.only_rows(text, range(12))
            elif name != function.name.partition(".")[0]:
                definitions[name] = text
        used = self._words.__contains__
        lean = _joined(
            imports, list(filter(used, imports)), constants, list(filter(used, constants))
        )
        middle = _joined(imports, list(imports), constants, list(filter(used, constants)))
        full = _joined(imports, list(imports), constants, list(constants))
        heading = f"Module {self.shown(self._path)}"
        forms = [fenced(form) for form in (full, middle, lean) if form and len(form) < 4000]
        names = f"It also defines: {', '.join(list(definitions)[:80])}" if definitions else ""
        return section(Rank.OUTLINE, heading, *forms) + section(Rank.CALLS, heading, names)

    @property
    def _owner_name(self) -> str:
        return self._function.name.rpartition(f".{self._function.short_name}")[0]

    @cached_property
    def _class(self) -> list[Section]:
        function = self._function
        if owner := enclosing_class(function.node):
            forms = [self._outline(owner, detail) for detail in (2, 1, 0)]
            return section(Rank.OUTLINE, "Its class, in outline", *map(fenced, forms))
        outer = next((f for f in self.functions(self._path) if f.name == self._owner_name), None)
        if outer is None:
            return []
        # The function's own text stays out: a rewrite must not see it.
        inner = excerpts.signature(function) + "\n"
        forms = [excerpts.abridged(outer).replace(function.text, inner), excerpts.signature(outer)]
        return section(Rank.OUTLINE, "The function around it", *map(fenced, forms))

    def _outline(self, owner: Node, detail: int) -> str:
        """With less `detail`, only what the function names; with none, no bodies either."""
        syntax, body = self._function.syntax, owner.child_by_field_name("body")
        rows = [excerpts.header(syntax, owner)]
        if detail and (text := excerpts.summary(excerpts.docstring(syntax, owner))):
            rows.append(f'{self._function.indent}"""{" ".join(text.split())}"""')
        others = (f for f in self.functions(self._path) if f != self._function)
        methods = {function.node.start_byte: function for function in others}
        for node in code_children(body) if body else []:
            method = methods.get((node.child_by_field_name("definition") or node).start_byte)
            text = self._function.indent + syntax.text(node)
            if method is None:
                if re.match(r"\s*\w+ *[:=]", text) and (detail or words(text) & self._words):
                    rows.append(excerpts.only_rows(text, range(6)))
            elif method.short_name in ("__init__", "__post_init__") and detail:
                rows.append(excerpts.only_rows(excerpts.without_docstring(method), range(40)))
            elif detail == 2 or method.short_name in self._words:
                rows.append(excerpts.signature(method))
        return "\n".join(rows)

    def _callees(self, trace: Trace) -> Iterator[tuple[Path, Function]]:
        """Yield what the failing run called, direct calls first, then what it only names."""
        own = self._function.name
        ran = [
            (frame.path, function)
            for frame in trace.callees
            if (function := self._resolved(frame)) and not function.name.startswith(f"{own}.")
        ]
        yield from sorted(ran, key=lambda callee: callee[1].short_name not in self._words)
        for function in self.functions(self._path):
            scope = function.name.rpartition(".")[0]
            is_in_reach = scope in ("", self._owner_name) and not f"{own}.".startswith(
                f"{function.name}."
            )
            if is_in_reach and function.short_name in self._words:
                yield self._path, function

    def _caller(self, trace: Trace) -> list[Section]:
        frames = [call.caller for call in trace.calls if call.depth == 0 and call.caller]
        test = trace.test_location
        if not frames or (test and frames[-1].path == test.path):
            return []
        frame = frames[-1]
        caller = self._resolved(frame)
        if caller is None or self._function.text in caller.text:
            return []
        label = f"# {caller.name}, in {self.shown(frame.path)}\n"
        forms = [excerpts.abridged(caller), excerpts.around(caller, frame.line, 6, 6)]
        forms = forms[len(forms[0]) > 3000 :]
        return section(Rank.CALLS, "Its caller", *(fenced(label + form) for form in forms))

    def _resolved(self, frame: Frame) -> Function | None:
        found, name = (
            function_at(self.functions(frame.path), frame.line),
            frame.function.rpartition(".")[2],
        )
        if found is not None and (found.short_name == name or not name.isidentifier()):
            return found
        # Under a candidate, the module's lines may have moved.
        named = [f for f in self.functions(frame.path) if f.short_name == name]
        return min(named, key=lambda f: abs(f.span.start_line - frame.line), default=None)

    def _neighbour(self, rank: Rank, heading: str, path: Path, function: Function) -> list[Section]:
        label = f"# {function.name}, in {self.shown(path)}\n"
        forms = [excerpts.only_rows(excerpts.abridged(function), range(60))]
        if rank == Rank.CALLS:
            forms.append(excerpts.signature(function))
        return section(rank, heading, *(fenced(label + form) for form in forms))

    @cached_property
    def _similar(self) -> list[tuple[Path, Function]]:
        """Functions of this module and of those beside it that share the most names."""
        own = (
            words(self._function.text) if excerpts.is_stub(self._function) else self._words
        ) - _COMMON
        siblings = sorted(
            self._siblings(), key=lambda path: -len(own & words(self._workbench.read(path)))
        )
        scored = []
        for path in (self._path, *siblings[:MAX_FILES_PARSED]):
            for function in self.functions(path):
                if self._function.text in function.text or function.text in self._function.text:
                    continue
                other = words(excerpts.without_docstring(function)) - _COMMON
                likeness = len(own & other) / len(own | other)
                is_test = function.short_name.startswith("test")
                if likeness >= MIN_LIKENESS and len(own & other) >= 3 and not is_test:
                    scored.append((likeness, path, function))
        scored.sort(key=lambda entry: -entry[0])
        return [(path, function) for _, path, function in scored[:MAX_SIMILAR]]

    def _siblings(self) -> list[Path]:
        try:
            names = sorted(os.listdir(self._path.parent))
        except OSError:
            return []
        modules = [name for name in names if re.fullmatch(r"\w+\.py", name)]
        paths = [
            self._path.with_name(n) for n in modules if not re.search(r"^(conf)?test|_test\.", n)
        ]
        return [path for path in paths if path != self._path][:MAX_FILES_READ]

    def functions(self, path: Path) -> list[Function]:
        if path not in self._parsed:
            is_own = path == self._path
            text = self._workbench.program.file.text if is_own else self._workbench.read(path)
            self._masks.learn(text)
            self._parsed[path] = functions(text)
        return self._parsed[path]


def _joined(
    imports: dict[str, str], imported: list[str], constants: dict[str, str], named: list[str]
) -> str:
    """Return the chosen imports, one statement for each module, and the chosen constants."""
    statements: dict[str, list[str]] = {}
    for name in imported:
        start, _, item = imports[name].partition("import ")
        statements.setdefault(f"{start}import ", []).append(item)
    rows = [start + ", ".join(items) for start, items in statements.items()]
    return "\n".join([*rows, *dict.fromkeys(constants[name].strip() for name in named)])
