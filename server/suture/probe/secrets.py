"""Recognising secrets, so that they reach no request, hover, log or record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

REDACTED = "<redacted>"
# Replacing anything shorter wherever it occurs would garble ordinary text.
MIN_LENGTH = 6

_ALWAYS = re.compile(
    r"passw(or)?d|passphrase|secret|credential|authorization|cookie|(^|[_.-])pwd$"
    r"|(api|access|private|auth|signing|license|encryption)[_-]?key"
    r"|(api|access|auth|refresh|session|bearer|csrf|bot|github|gh|slack)[_-]?token",
    re.IGNORECASE,
)
# Parsers have tokens and dicts have keys, so under these names the value must look secret too.
_SOMETIMES = re.compile(r"(token|key|auth|dsn|signature)s?$", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.:~-]{12,}")
_SHAPES = re.compile(
    r"\b(?:sk|rk)[-_][\w-]{16,}|\bgh[opsur]_\w{20,}|\bgithub_pat_\w{20,}|\bAKIA[0-9A-Z]{16}\b"
    r"|\bxox[abprs]-[\w-]{10,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"
    r"|(?<=Bearer )[\w.+/=-]{8,}|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
)
_URL_PASSWORD = re.compile(r"://[^\s/:@'\"]+:([^\s/@'\"{}%$]{3,})@")
_ASSIGNED = re.compile(
    r"""(?<![\w-])([\w-]{1,60})["']?\]?\s*(?::\s*str\s*)?(?:==?|:|,)\s*[bru]?(["'])([^"'\n]+)\2"""
)


def is_secret(name: str, value: str) -> bool:
    """Whether a variable, field or key called `name` holds a secret."""
    if _ALWAYS.search(name):
        return bool(value)
    return bool(_SOMETIMES.search(name) and _OPAQUE.fullmatch(value))


def environment_secrets(environment: Mapping[str, str]) -> set[str]:
    found = set()
    for name, value in environment.items():
        found.update(_URL_PASSWORD.findall(value))
        is_path = value.startswith("/") or value.isdigit()
        if not is_path and (is_secret(name, value) or name.endswith(("_TOKEN", "_KEY", "_PASS"))):
            found.add(value)
    return {value for value in found if len(value) >= MIN_LENGTH}


def secrets_in(text: str) -> set[str]:
    """Find secrets in source or a message: known shapes, and literals given a secret's name."""
    found = set(_SHAPES.findall(text)) | set(_URL_PASSWORD.findall(text))
    for name, _, value in _ASSIGNED.findall(text):
        # A template, or the name of a variable that holds the secret, is not the secret.
        if is_secret(name, value) and not re.search(r"[{%]|\s$", value) and not _names_one(value):
            found.add(value)
    return {value for value in found if len(value) >= MIN_LENGTH and value != REDACTED}


def redact(text: str, known: Iterable[str] = ()) -> str:
    for secret in sorted({*known, *secrets_in(text)}, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text


def _names_one(value: str) -> bool:
    word = _ALWAYS.search(value)
    return word is not None and word.end() == len(value) and value.isidentifier()
