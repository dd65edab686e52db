"""What to do about a refused request: change it, wait, or tell the user."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from suture.model.transport import Refused

MAX_WAIT_SECONDS = 30.0

_OVERFLOW = re.compile(
    r"context[ _-]?(length|size|window|limit)|n_ctx|max_model_len|too many (input )?tokens"
    r"|(prompt|input|request)( is)? too (long|large)|input token count",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"n_ctx\W+(\d+)|context[ _](?:length|size|window)\D{0,16}(\d{3,})|> (\d+) maximum",
    re.IGNORECASE,
)
_CAP_TOO_HIGH = re.compile(r"too (large|high)|at most|less than|exceed|range|maximum|<=", re.I)
_NO_SUCH_MODEL = re.compile(r"not[ _](found|exist|loaded)|(unknown|invalid|valid) model", re.I)
_CAP_NAMES = ("max_tokens", "max_completion_tokens")


@dataclass
class Habits:
    """What an endpoint has shown about itself. Nothing is guessed from the model's name."""

    unsupported: set[str] = field(default_factory=set)  # parameters
    max_cap: int | None = None
    window: int | None = None
    reasons: bool = False

    @property
    def cap_name(self) -> str | None:
        return next((name for name in _CAP_NAMES if name not in self.unsupported), None)


def is_overflow(refusal: Refused) -> bool:
    return refusal.status == 413 or (
        refusal.status in (400, 422, 500) and bool(_OVERFLOW.search(refusal.details))
    )


def stated_window(refusal: Refused) -> int | None:
    found = _WINDOW.search(refusal.details)
    return int(next(filter(None, found.groups()))) if found else None


def adapt(habits: Habits, refusal: Refused, body: dict[str, object]) -> bool:
    """Learn from a complaint about a parameter, and return whether the request will differ."""
    if refusal.status not in (400, 422, 500, 501):
        return False
    for text in (refusal.message, refusal.details):
        for name in (*_CAP_NAMES, "temperature", "stream_options", "stream"):
            spelling = "stream(ing)?" if name == "stream" else name
            if name not in body or not re.search(rf"\b{spelling}\b", text, re.IGNORECASE):
                continue
            cap = body[name]
            if name in _CAP_NAMES and isinstance(cap, int) and _CAP_TOO_HIGH.search(text):
                lower = [n for n in map(int, re.findall(r"\d{3,}", refusal.message)) if n < cap]
                if lower or cap > 256:
                    habits.max_cap = max(lower, default=cap // 2)
                    return True
            if name == "stream" and refusal.status == 500:
                return False  # a server's stream may fail without streaming being at fault
            habits.unsupported.add(name)
            return True
    return False


def wait_before_retry(refusal: Refused, failures: int) -> float | None:
    """Return the seconds to wait after this many failures, or None to give up."""
    if refusal.status is None:
        return 0.2 if failures == 1 and "timed out" not in refusal.message else None
    passing = refusal.status in (408, 409, 429) or refusal.status >= 500
    if not passing or failures > 3 or "insufficient_quota" in refusal.details:
        return None
    try:
        seconds = max(float(refusal.retry_after), 0.0)
    except ValueError:
        seconds = 0.5 * 2 ** (failures - 1)
    return seconds if seconds <= MAX_WAIT_SECONDS else None


def explain(refusal: Refused, url: str, model: str, has_key: bool) -> str:
    """Return the cause and the next step."""
    status = refusal.status
    said = "".join(c for c in " ".join(refusal.message.split()) if c.isprintable())
    said = f" ({said[:200].rstrip('.')})" if said and not said.startswith("<") else ""
    if status is None:
        return f"Can't reach the model at {url}{said}. Start its server, or correct --base-url."
    if status in (401, 403):
        # The endpoint's own words are left out: they tend to quote part of the key.
        cause = "refused the API key" if has_key else "needs an API key"
        return f"{url} {cause} (HTTP {status}). Set SUTURE_API_KEY to a key that may use {model}."
    is_missing = status == 404 or (status == 400 and _NO_SUCH_MODEL.search(refusal.details))
    if is_missing and "model" in refusal.details.lower():
        return f"{url} has no model {model}{said}. Correct --model, or load that model."
    if status in (200, 404, 405) or 300 <= status < 400:
        hint = "" if url.rstrip("/").endswith("/v1") else ", which usually ends in /v1"
        return (
            f"{url} didn't answer as an OpenAI-compatible endpoint (HTTP {status}). "
            f"Correct --base-url{hint}."
        )
    if status in (402, 429):
        return (
            f"{url} is limiting requests (HTTP {status}){said}. "
            "Check the account's quota, or try again later."
        )
    if status >= 500:
        return f"{url} keeps failing (HTTP {status}){said}. Check its log, or try again later."
    return f"{url} refused the request (HTTP {status}){said}. Check --model and --base-url."
