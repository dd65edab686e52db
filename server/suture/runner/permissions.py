"""What the guard lets candidates do: whatever the user's own code was seen or written to do."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable

from suture.runner.process import Message
from suture.source.functions import functions
from suture.source.program import Program
from suture.source.syntax import walk

_CALLS = {
    "process": r"\b(subprocess|multiprocessing|sh|pexpect)\.|\b(Popen|check_output|check_call|"
    r"ProcessPoolExecutor|create_subprocess_\w+)\(|\bos\.(system|popen|spawn|exec|fork|kill)",
    "network": r"\b(socket|requests|httpx|aiohttp|smtplib|ftplib|urllib3)\.\w+\(|\b(urlopen|"
    r"urlretrieve|create_connection|open_connection|HTTPS?Connection)\(|\.connect\(",
    "write": r"""\bopen\([^\n]*["'][rbt]*[wax+][rbt+]*["']|\.(write_text|write_bytes|touch|"""
    r"mkdir|makedirs|to_csv|to_json|savefig|save)\(|\bshutil\.copy|\b(mkstemp|O_CREAT)\b",
}
_MODULES = {"subprocess": "process", "socket": "network", "requests": "network", "httpx": "network"}


class Permissions:
    def __init__(self, allowed: Iterable[str]) -> None:
        self._allowed = set(allowed)
        self._written: set[str] = set()
        self._folders: set[str] = set()
        self._litter: list[str] = []
        self.saw_process = False

    def learn(self, effect: Message, is_guarded: bool) -> None:
        kind, detail = effect["kind"], effect["detail"]
        if kind == "litter":
            self._litter.append(detail)
        elif kind == "effect":
            self.saw_process |= detail == "process"
            if not is_guarded:
                self._allowed.add(detail)
        else:
            self._written.add(detail)
            if kind == "created":  # its name may differ on the next run
                self._folders.add(os.path.dirname(detail))

    def rules(self, in_text: frozenset[str], is_strict: bool = False) -> Message:
        """Unless `is_strict`, what a test does by itself is judged more leniently."""
        return {
            "strict": is_strict,
            "allowed": [*self._allowed, *(in_text - {"write"})],
            "creates": "write" in in_text,
            "written": list(self._written),
            "folders": list(self._folders),
        }

    def remove_litter(self) -> None:
        """Remove what candidates created outside the run's folder."""
        litter, self._litter = self._litter, []
        for path in sorted(litter, reverse=True):
            with contextlib.suppress(OSError):
                is_folder = os.path.isdir(path) and not os.path.islink(path)
                (os.rmdir if is_folder else os.unlink)(path)


def effects_in_text(program: Program) -> frozenset[str]:
    """Return what the function does by its own text, or through its module's other functions."""
    texts, others = [_code(program)], functions(program.file.text)
    for text in texts:
        called = [f for f in others if re.search(rf"\b{re.escape(f.short_name)}\(", text)]
        others = [f for f in others if f not in called]
        texts += [_code(Program(program.file, f)) for f in called if f != program.function]
    code = "\n".join(texts)
    found = {kind for kind, pattern in _CALLS.items() if re.search(pattern, code)}
    imports = r"^\s*(?:from (\w+) import \(?([\w, ]+)|import (\w+) as (\w+))"
    for source, names, module, alias in re.findall(imports, program.file.text, re.MULTILINE):
        kind = _MODULES.get(source or module)
        if kind and any(re.search(rf"\b{n}[.(]", code) for n in re.findall(r"\w+", names or alias)):
            found.add(kind)
    return frozenset(found)


def _code(program: Program) -> str:
    """Return the function's text without its comments and prose."""
    function = program.function
    text = function.text
    for node in walk(function.node):
        if node.type == "comment" or (
            node.type == "string" and node.end_byte - node.start_byte > 9
        ):
            text = text.replace(function.syntax.text(node), "", 1)
    return text
