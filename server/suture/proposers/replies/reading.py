"""Finding the function in a reply, whatever else the reply holds."""

from __future__ import annotations

import re
from collections.abc import Iterator

from suture.proposers.replies.fences import code_pieces
from suture.proposers.replies.merge import merged
from suture.proposers.replies.needs import with_needs
from suture.source.fingerprint import fingerprint
from suture.source.functions import Function, functions
from suture.source.program import Candidate, Program
from suture.source.syntax import Syntax, code_children, walk

_PLACEHOLDER = re.compile(
    r"^#\W*(\.\.\.|…)"
    r"|\b(rest|remainder) of (the |your )?(\w+ )?(function|method|code|body|logic|implementation)"
    r"|(^#\W*(the )?rest|everything else|(remaining|existing|original|previous|other) "
    r"(\w+ )?(code|logic|lines|branches|checks|implementation))\b.{0,30}"
    r"\b(unchanged|the same|as before|as is|omitted|here)\b"
    r"|^#\W*(unchanged|same as (before|above)|as before|no changes?|existing code|snip)\W*$"
    r"|omitted for brevity|(code|implementation) (goes )?here",
    re.IGNORECASE,
)
_ABOUT_ELSEWHERE = re.compile(r"\b(class|file|module|methods|functions|imports)\b", re.IGNORECASE)
_BINDING_DECORATOR = re.compile(
    r"@(\w+\.)*(\w*property|\w+method|setter|deleter|\w*contextmanager)"
)


class Unusable(Exception):
    """The reply holds no version of the function. The text completes "The last reply ..."."""


def read_candidate(reply: str, program: Program, shown: Candidate) -> Candidate:
    """Return the reply's version of the function. `shown` is the one that the model was given."""
    pieces = code_pieces(reply)
    versions = list(_versions(pieces, program))
    if not versions:
        raise Unusable(f"held no definition of `{program.function.short_name}`")
    closest = max(closeness for closeness, _ in versions)
    known = {fingerprint(program.original), fingerprint(shown)}
    repeated = None
    # A reply may quote the old code before or after the new, and its last word is what counts.
    for version in reversed([version for closeness, version in versions if closeness == closest]):
        candidate = _candidate(version, pieces, program, shown)
        if fingerprint(candidate) not in known:
            return candidate
        repeated = repeated or candidate
    assert repeated is not None
    return repeated


def has_moved_on(reply: str, name: str) -> bool:
    """Whether an unfinished reply opened with the function, and has gone on to tests or talk."""
    start = re.match(rf"[^`]{{0,120}}```(?:(?!```).)*?\bdef {re.escape(name)}\(", reply, re.DOTALL)
    if start is None:
        return False
    code, fence, talk = reply[start.end() :].partition("\n```")
    is_in_string = code.count('"""') % 2 or code.count("'''") % 2
    is_testing = not fence and re.search(r"\n(assert |print\(|def test_).*\n", code)
    return not is_in_string and bool(is_testing or (len(talk) > 200 and "```" not in talk))


def code_of(candidate: Candidate) -> str:
    """Return a candidate as one piece of text."""
    parts = ["\n".join(candidate.imports), *candidate.helpers, candidate.text]
    return "\n\n".join(part.rstrip() for part in parts if part) + "\n"


def _versions(pieces: list[str], program: Program) -> Iterator[tuple[int, Function]]:
    """Yield each definition that may be the function, with how much of its name matches."""
    target = program.function
    path = target.name.split(".")
    found = [function for piece in pieces for function in functions(piece)]
    others = {f.name for f in functions(program.file.text)} - {target.name}
    named = [function for function in found if function.short_name == target.short_name]
    for function in named:
        parts = function.name.split(".")
        role, wanted = _role(function), _role(target)
        if role == wanted and (len(parts) == 1 or function.name not in others):
            is_inner = any(function.name.startswith(f"{other.name}.") for other in named)
            if path[-len(parts) :] == parts:
                yield 2, function
            elif not is_inner:
                yield 1, function
        elif wanted and _is_bare(function) and _parameters(function) == _parameters(target):
            # A setter without its decorator is told from the getter by its parameters.
            yield 0, function
    if not named:
        for function in found:
            is_renamed = target.short_name in function.short_name and function.name not in others
            if is_renamed and _parameters(function) == _parameters(target):
                yield 0, function


def _candidate(
    version: Function, pieces: list[str], program: Program, shown: Candidate
) -> Candidate:
    target = program.function
    _refuse_placeholders(version, program)
    text = version.text
    if version.short_name != target.short_name:
        text = re.sub(rf"\b{version.short_name}\b", target.short_name, text)
    try:
        if Syntax(text).root.has_error or _is_cut_short(version):
            raise SyntaxError
        result = merged(target.text, text)
        is_idle = fingerprint(Candidate(result)) == fingerprint(program.original)
        if is_idle and not _BINDING_DECORATOR.search(target.text.partition("def ")[0]):
            # If a decorator is all that the reply dropped, dropping it is the repair.
            result = merged(target.text, text, keep_decorators=False)
        candidate = with_needs(result, [code_of(shown), *pieces], program)
        program.patched(candidate).file.encode(code_of(candidate))
    except UnicodeEncodeError:
        raise Unusable(f"used characters that {program.file.encoding} lacks") from None
    except (SyntaxError, LookupError, ValueError, RecursionError):
        raise Unusable("had a syntax error") from None
    if fingerprint(candidate) is None:
        raise Unusable("had a syntax error")
    return candidate


def _refuse_placeholders(version: Function, program: Program) -> None:
    own = {row.strip() for row in program.function.text.split("\n")}
    syntax = version.syntax
    for node in walk(version.node):
        row = syntax.lines[node.start_point[0]].decode().strip()
        if row in own and node.type == "comment":
            continue
        is_gap = node.type == "ellipsis" and row.partition("#")[0].strip() == "..."
        if (is_gap and "..." not in own) or (
            node.type == "comment" and _PLACEHOLDER.search(syntax.text(node))
        ):
            raise Unusable("left part of the function out")
    for row in _rows_below(version):
        if not row.lstrip().startswith("#"):
            break
        inside = _margin(row) > len(version.indent)
        about_it = inside or (re.search("rest|remain", row) and not _ABOUT_ELSEWHERE.search(row))
        if about_it and _PLACEHOLDER.search(row.strip()) and row.strip() not in program.file.text:
            raise Unusable("left part of the function out")


def _is_cut_short(version: Function) -> bool:
    """After a syntax error, tree-sitter may end a function before its text ends."""
    rows = (row for row in _rows_below(version) if not row.lstrip().startswith("#"))
    body = version.node.child_by_field_name("body")
    if body is None or not code_children(body) or version.node.has_error:
        return True
    return _margin(next(rows, "")) >= max(body.start_point[1], 1)


def _rows_below(version: Function) -> Iterator[str]:
    return (row.decode() for row in version.syntax.lines[version.span.end_line :] if row.strip())


def _margin(row: str) -> int:
    return len(row) - len(row.lstrip())


def _is_bare(function: Function) -> bool:
    return not function.text.lstrip().startswith("@")


def _role(function: Function) -> str:
    last = function.name.rpartition(".")[2]
    return "" if last == function.short_name else last


def _parameters(function: Function) -> int:
    parameters = function.node.child_by_field_name("parameters")
    return parameters.named_child_count if parameters else 0
