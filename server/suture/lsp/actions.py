"""What the user can do at a place: code actions and lenses. Offering them runs nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lsprotocol import types

from suture.lsp.anchor import Anchor
from suture.lsp.document import Document
from suture.lsp.repairs import Repair
from suture.lsp.wording import summary
from suture.source.functions import Function
from suture.source.tests import is_test

APPLY = "suture.apply"
# Starting a repair is no quick fix, since some set-ups run those without showing a menu.
KINDS = (types.CodeActionKind.QuickFix.value, types.CodeActionKind.RefactorRewrite.value)


@dataclass(frozen=True)
class Offer:
    command: str
    title: str
    lens: str | None = None  # its shorter name on a lens, if it has one there
    kind: str = KINDS[0]


def subject_among(found: list[Function], document: Document) -> tuple[Function, bool] | None:
    """Return the test among nested functions, else the innermost one, and which of them it is."""
    if test := next((f for f in found if is_test(document.path, f)), None):
        return test, True
    return (found[-1], False) if found else None


def start_of_code(document: Document, selection: types.Range) -> types.Position:
    """A selection of a whole function often begins on the blank lines or comments above it."""
    start, end = selection.start, selection.end
    for row in range(start.line, min(end.line + bool(end.character), len(document.lines))):
        if document.rows[row].lstrip()[:1] not in ("", "#"):
            return start if row == start.line else types.Position(row, 0)
    return start


def code_actions(
    document: Document, position: types.Position, repair: Repair | None, only: Sequence[str]
) -> list[types.CodeAction]:
    place = _argument(document, position)
    # With the id, an action chosen from an old menu can't reach another function's repair.
    offers = [(o, place | {"id": repair.id}) for o in _for_repair(repair)] if repair else []
    if subject := subject_among(document.functions_around(position.line), document):
        offers += [(offer, place) for offer in _for_function(is_test=subject[1])]
    return [
        types.CodeAction(
            title=offer.title,
            kind=offer.kind,
            is_preferred=offer.command == APPLY or None,
            command=types.Command(title=offer.title, command=offer.command, arguments=[argument]),
        )
        for offer, argument in offers
        if any(f"{offer.kind}.".startswith(f"{kind}.") or not kind for kind in only)
    ]


def code_lenses(document: Document, repairs: Iterable[Repair]) -> Iterator[types.CodeLens]:
    for repair in repairs:
        places = [repair.anchor]
        # The function may be in a file that the user isn't looking at.
        if repair.test and repair.test.document.path != repair.anchor.document.path:
            places.append(repair.test)
        for place in places:
            if place.document.path == document.path:
                yield from _lenses(repair, place)


def _lenses(repair: Repair, place: Anchor) -> Iterator[types.CodeLens]:
    subject = "Suture" if place is repair.anchor else f"Suture, in {repair.anchor.name}"
    shows = "suture.preview" if repair.patch or repair.partial else "suture.tree"
    start = place.range.start
    argument = _argument(place.document, start) | {"id": repair.id}
    for offer in (Offer(shows, "", f"{subject}: {summary(repair)}"), *_for_repair(repair)):
        if offer.lens:
            command = types.Command(title=offer.lens, command=offer.command, arguments=[argument])
            yield types.CodeLens(types.Range(start, start), command)


def _for_function(*, is_test: bool) -> Iterator[Offer]:
    if is_test:
        yield Offer("suture.repair", "Repair the code under this test", kind=KINDS[1])
    else:
        yield Offer("suture.repair", "Repair this function", kind=KINDS[1])
        yield Offer("suture.explain", "Explain the failure", kind=KINDS[1])


def _for_repair(repair: Repair) -> Iterator[Offer]:
    if repair.active:
        yield Offer("suture.cancel", "Cancel repair", "Cancel")
    elif repair.patch:
        yield Offer(APPLY, "Apply repair", "Accept")
        yield Offer("suture.preview", "Preview repair")
        yield Offer("suture.reject", "Reject repair", "Reject")
        yield Offer("suture.next", "Next candidate", "Next candidate")
    elif repair.partial:
        yield Offer("suture.preview", "Preview the partial attempt", "Partial attempt")
    if repair.status == "untested" and repair.settings.model:
        yield Offer("suture.writeTests", "Write tests and repair", "Write tests and repair")
    if repair.written_tests:
        yield Offer("suture.reviewTests", "Review written tests", "Review tests")
        yield Offer("suture.addTests", "Add written tests", "Add tests")
    if repair.nodes:
        yield Offer("suture.tree", "Show the repair tree", "Tree")
    if not (repair.active or repair.patch):
        yield Offer("suture.reject", "Dismiss Suture's result", "Dismiss")


def _argument(document: Document, position: types.Position) -> dict[str, object]:
    return {
        "uri": document.uri,
        "position": {"line": position.line, "character": position.character},
    }
