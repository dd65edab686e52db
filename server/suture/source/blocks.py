"""A function's control-flow graph, cut into LDB's basic blocks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from suture.source.functions import Function
from suture.source.syntax import Syntax, code_children, walk
from suture.source.text import Span

_LEAVES = {"return_statement", "raise_statement"}
_SUSPENDS = {"yield", "await"}


@dataclass(frozen=True)
class Block:
    """A compound statement contributes only its header, so no block holds another."""

    index: int
    span: Span
    successors: tuple[int, ...]
    # The variables and dotted paths (`self.size`) that the block mentions, in order.
    names: tuple[str, ...]


def basic_blocks(function: Function) -> tuple[Block, ...]:
    """Return the blocks in source order. Those of nested functions are included."""
    graph = _Graph(function.syntax)
    graph.function(function.node)
    return tuple(
        Block(
            index,
            function.syntax.span(draft.parts[0], draft.parts[-1]),
            tuple(sorted(draft.successors)),
            tuple(dict.fromkeys(_names(function.syntax, draft.parts))),
        )
        for index, draft in enumerate(graph.drafts)
    )


def is_docstring(statement: Node) -> bool:
    parts = code_children(statement)
    return (
        statement.type == "expression_statement"
        and len(parts) == 1
        and parts[0].type in ("string", "concatenated_string")
        and not any(
            node.type == "string_start" and set((node.text or b"").lower()) & set(b"fbt")
            for node in walk(parts[0])
        )
    )


@dataclass
class _Draft:
    parts: list[Node] = field(default_factory=list)
    successors: set[int] = field(default_factory=set)


@dataclass
class _Loop:
    header: int
    breaks: list[int] = field(default_factory=list)


class _Graph:
    """Walks statements in source order.

    `open` is the block that the next statement joins, if any. `ends` are the blocks from which
    control reaches the next statement.
    """

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.drafts: list[_Draft] = []
        self.open: int | None = None
        self.ends: list[int] = []
        self.loops: list[_Loop] = []

    def function(self, node: Node) -> None:
        statements = _body(node)
        # A stub's docstring is its only statement, and so the only place for a mark.
        if len(statements) > 1 and is_docstring(statements[0]):
            statements = statements[1:]
        outside = self.ends, self.loops
        self.loops = []
        self.suite(statements, [])
        self.ends, self.loops = outside

    def suite(self, statements: list[Node], entries: list[int]) -> list[int]:
        """Add statements that control enters from `entries`, and return where it leaves them."""
        self.continue_from(entries)
        for statement in statements:
            self.statement(statement)
        self.open = None
        return self.ends

    def continue_from(self, ends: list[int]) -> None:
        self.open, self.ends = None, list(ends)

    def add(self, parts: list[Node]) -> int:
        if self.open is None:
            self.open = len(self.drafts)
            self.drafts.append(_Draft())
            self.link(self.ends, self.open)
            self.ends = [self.open]
        self.drafts[self.open].parts.extend(parts)
        return self.open

    def own_block(self, clause: Node, entries: list[int]) -> int:
        self.continue_from(entries)
        return self.add(_header(clause))

    def link(self, sources: list[int], target: int) -> None:
        for source in sources:
            self.drafts[source].successors.add(target)

    def statement(self, node: Node) -> None:
        definition = node.child_by_field_name("definition") or node
        if definition.type == "function_definition":
            self.add([*(node.children[:-1] if definition != node else []), *_header(definition)])
            self.function(definition)
        elif node.type == "if_statement":
            self.branch(node)
        elif node.type in ("for_statement", "while_statement"):
            self.loop(node)
        elif node.type == "try_statement":
            self.attempt(node)
        elif node.type == "with_statement":
            self.suite(_body(node), [self.add(_header(node))])
        elif node.type == "match_statement":
            self.match(node)
        else:
            self.simple(node)

    def simple(self, node: Node) -> None:
        block = self.add([node])
        if node.type in _LEAVES:
            self.continue_from([])
        elif node.type == "break_statement" and self.loops:
            self.loops[-1].breaks.append(block)
            self.continue_from([])
        elif node.type == "continue_statement" and self.loops:
            self.link([block], self.loops[-1].header)
            self.continue_from([])
        elif node.type == "assert_statement" or any(n.type in _SUSPENDS for n in walk(node)):
            self.open = None

    def branch(self, node: Node) -> None:
        untaken = [self.add(_header(node))]
        ends = list(self.suite(_body(node), untaken))
        for clause in node.children_by_field_name("alternative"):
            if clause.type == "elif_clause":
                untaken = [self.own_block(clause, untaken)]
                ends += self.suite(_body(clause), untaken)
            else:
                untaken = self.suite(_body(clause), untaken)
        self.continue_from(ends + untaken)

    def loop(self, node: Node) -> None:
        loop = _Loop(self.own_block(node, self.ends))
        self.loops.append(loop)
        self.link(self.suite(_body(node), [loop.header]), loop.header)
        self.loops.pop()
        otherwise = node.child_by_field_name("alternative")
        ends = self.suite(_body(otherwise), [loop.header]) if otherwise else [loop.header]
        self.continue_from(ends + loop.breaks)

    def attempt(self, node: Node) -> None:
        first = len(self.drafts)
        finished = self.suite(_body(node), self.ends)
        raising = list(range(first, len(self.drafts)))
        handled: list[int] = []
        for clause in code_children(node):
            if clause.type in ("except_clause", "except_group_clause"):
                raising = [self.own_block(clause, raising)]
                handled += self.suite(_body(clause), raising)
            elif clause.type == "else_clause":
                finished = self.suite(_body(clause), finished)
            elif clause.type == "finally_clause":
                # Any block of the statement may raise or return, and then comes here too.
                falls_through = bool(finished or handled)
                ends = self.suite(_body(clause), [*finished, *range(first, len(self.drafts))])
                finished, handled = ends if falls_through else [], []
        self.continue_from(finished + handled)

    def match(self, node: Node) -> None:
        unmatched = [self.add(_header(node))]
        ends: list[int] = []
        for case in _body(node):
            unmatched = [self.own_block(case, unmatched)]
            ends += self.suite(_body(case), unmatched)
        self.continue_from(ends + unmatched)


def _body(node: Node) -> list[Node]:
    block = next((child for child in node.children if child.type == "block"), None)
    return code_children(block) if block else []


def _header(node: Node) -> list[Node]:
    """Return a compound statement's tokens, up to and including its colon."""
    header = []
    for child in node.children:
        if not child.is_extra:
            header.append(child)
        if child.type == ":":
            break
    return header


def _names(syntax: Syntax, parts: list[Node]) -> Iterator[str]:
    pending = list(reversed(parts))
    while pending:
        node = pending.pop()
        children = node.named_children
        if node.type == "identifier":
            yield syntax.text(node)
        elif node.type == "attribute":
            if children[0].type == "identifier":
                yield f"{syntax.text(children[0])}.{syntax.text(children[-1])}"
            pending.append(children[0])
        elif node.type == "keyword_argument":
            pending.append(children[-1])
        else:
            pending.extend(reversed(children))
