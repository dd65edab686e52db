"""Making a statement mean what the model wrote, by changing as few of the user's tokens as do."""

from __future__ import annotations

from difflib import SequenceMatcher

from suture.proposers.replies.statements import Token, meaning, shape, tokens

_MAX_TOKENS = 2000
_MAX_CHANGES = 24

_Change = tuple[int, int, str]


def retouched(old: str, new: str) -> str:
    """Return `old` with only the changes that `new` needs, or `new` if they are too unlike."""
    before, after = tokens(old), tokens(new)
    if not before or not after or len(before) + len(after) > _MAX_TOKENS:
        return new
    matcher = SequenceMatcher(None, list(map(_key, before)), list(map(_key, after)), False)
    if matcher.ratio() < 0.5:
        return new
    changes = [
        _change(old, before, start, end, new, after, new_start, new_end)
        for tag, start, end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]
    wanted = meaning(new)
    if len(changes) > _MAX_CHANGES or meaning(_applied(old, changes)) != wanted:
        return new
    # Trailing commas and redundant parentheses are style too.
    idle = [[change] for change in changes]
    idle += [
        [a, b]
        for i, a in enumerate(changes)
        for b in changes[i + 1 :]
        if "(" in a[2] + old[a[0] : a[1]]
    ]
    for group in idle:
        rest = [change for change in changes if change not in group]
        if meaning(_applied(old, rest)) == wanted:
            changes = rest
    return _applied(old, changes)


def _key(token: Token) -> str:
    return (shape(token.text) if token.kind == "string" else None) or token.text


def _change(
    old: str,
    before: list[Token],
    start: int,
    end: int,
    new: str,
    after: list[Token],
    new_start: int,
    new_end: int,
) -> _Change:
    if start < end and new_start < new_end:
        text = new[after[new_start].start : after[new_end - 1].end]
        left, right = before[start].start, before[end - 1].end
        # `a<b` may become `a in b`, and `x[1]` may become `x + 1`.
        like_for_like = end - start == new_end - new_start == 1 and (
            before[start].text[0].isalnum() == text[0].isalnum()
            and (before[start].text in "([{.,") == (text in "([{.,")
        )
        if like_for_like:
            return left, right, text
    # Otherwise the gaps on both sides come from the model too, unless they hold a line break.
    left, right = _between(old, before, start, end)
    new_left, new_right = _between(new, after, new_start, new_end)
    text = new[new_left:new_right]
    leading = old[left : before[start].start] if start < len(before) else ""
    trailing = old[before[end - 1].end : right] if start < end else leading
    if "\n" not in text:
        if "\n" in trailing and (
            start < end or text.lstrip().startswith(",") or "\n" not in leading
        ):
            return (
                left,
                right,
                (leading if start < end and text.strip() else "") + text.strip() + trailing,
            )
        if "\n" in leading:
            return left, right, leading + text.lstrip()
    return left, right, text


def _between(text: str, found: list[Token], start: int, end: int) -> tuple[int, int]:
    """Return the stretch from the token before `start` to the token at `end`."""
    return found[start - 1].end if start else 0, found[end].start if end < len(found) else len(text)


def _applied(text: str, changes: list[_Change]) -> str:
    for start, end, replacement in reversed(changes):
        text = text[:start] + replacement + text[end:]
    return text
