"""The user's model: where it is, how much it can read, and how to ask it."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from suture.cancel import Cancel, Cancelled
from suture.errors import SutureError
from suture.model import refusals
from suture.model.thinking import answer_of
from suture.model.tokens import TEMPLATE_TOKENS, estimate_tokens
from suture.model.transport import Address, Limits, Received, Refused, send
from suture.probe.secrets import MIN_LENGTH, redact
from suture.settings import Settings

OPENAI_URL = "https://api.openai.com/v1"
LOCAL_WINDOW = 4096
REMOTE_WINDOW = 32_000
# A local server works on one request at a time, so more would only queue.
REMOTE_CALLS_AT_ONCE = 3
_MAX_CHANGES = 8  # to one request, after complaints about its parameters

# Kept for the life of the process, so that repairs in a row learn each thing once.
_HABITS: dict[tuple[object, ...], refusals.Habits] = {}


@dataclass(frozen=True)
class Reply:
    text: str  # the answer, without any reasoning
    tokens: int  # of the prompt and the reply
    counted: bool  # whether `tokens` is the endpoint's figure and not an estimate
    truncated: bool
    broken: bool  # it stalled, or the connection dropped


class Overflow(Exception):
    """The prompt was too long. `Endpoint.window` is now smaller."""


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        self.model = settings.model or ""
        url = settings.base_url or OPENAI_URL
        self._settings = settings
        self._address = Address(url, settings.api_key or "none", is_loopback(url))
        self._habits = _HABITS.setdefault(
            (url, self.model, settings.context_tokens), refusals.Habits()
        )
        parts = urlsplit(url)
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # to show

    @property
    def window(self) -> int:
        """How many tokens a prompt and its reply may have together."""
        default = LOCAL_WINDOW if self._address.is_local else REMOTE_WINDOW
        return self._habits.window or self._settings.context_tokens or default

    @property
    def calls_at_once(self) -> int:
        return 1 if self._address.is_local else REMOTE_CALLS_AT_ONCE

    @property
    def may_reason(self) -> bool:
        """Whether to leave room for reasoning, which counts against a reply's cap."""
        return self._habits.reasons or not self._address.is_local

    def expect_reasoning(self) -> None:
        self._habits.reasons = True

    def complete(
        self,
        prompt: str,
        cap: int,
        temperature: float,
        cancel: Cancel,
        limits: Limits,
    ) -> Reply:
        """Ask once, and again if the request is turned away for a reason that may pass."""
        if not self.model:
            raise SutureError("No model is set. Name one with --model or SUTURE_MODEL.")
        if self._address.url.rstrip("/") == OPENAI_URL and not self._settings.api_key:
            raise SutureError(
                f"OpenAI needs an API key for {self.model}. Set OPENAI_API_KEY, "
                "or name a local server with --base-url."
            )
        failures = changes = 0
        while True:
            body = self._body(prompt, cap, temperature)
            try:
                return self._reply(prompt, send(self._address, body, cancel, limits))
            except Refused as refusal:
                if refusals.is_overflow(refusal):
                    self._shrink(refusals.stated_window(refusal), prompt, cap)
                    raise Overflow from None
                if changes < _MAX_CHANGES and refusals.adapt(self._habits, refusal, body):
                    changes += 1
                    continue
                failures += 1
                seconds = refusals.wait_before_retry(refusal, failures)
                if seconds is None or not _waited(seconds, cancel):
                    raise SutureError(self._explain(refusal)) from None

    def _body(self, prompt: str, cap: int, temperature: float) -> dict[str, object]:
        habits = self._habits
        # One user message and no response format: every server and chat template takes that.
        body: dict[str, object] = {
            "model": self.model,
            "messages": [{"role": "user", "content": prompt}],
            "temperature": temperature,
        }
        if "stream" not in habits.unsupported:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if habits.cap_name:
            body[habits.cap_name] = min(cap, habits.max_cap or cap)
        return {name: value for name, value in body.items() if name not in habits.unsupported}

    def _reply(self, prompt: str, received: Received) -> Reply:
        # Half of an emoji can't be encoded again, and a chunk may end in one.
        whole = "".join(received.pieces).encode("utf-16", "surrogatepass")
        text = whole.decode("utf-16", "replace")
        answer = answer_of(text)
        truncated = received.finish_reason in ("length", "max_tokens", "content_filter")
        if received.reasoned or answer != text or (truncated and not text):
            self.expect_reasoning()
        estimate = estimate_tokens(prompt) + TEMPLATE_TOKENS + received.output_tokens
        return Reply(
            answer,
            received.total_tokens or estimate,
            received.total_tokens is not None,
            truncated,
            broken=received.finish_reason in (None, "error"),
        )

    def _shrink(self, stated: int | None, prompt: str, cap: int) -> None:
        asked = estimate_tokens(prompt) + TEMPLATE_TOKENS + cap
        # If the request seemed to fit the stated window, it is our estimate that is too low.
        fitting = stated if stated and stated < asked else asked * 2 // 3
        self._habits.window = min(self.window, fitting)

    def _explain(self, refusal: Refused) -> str:
        key = self._settings.api_key or ""
        refusal.message = redact(refusal.message, [key] if len(key) >= MIN_LENGTH else [])
        return refusals.explain(refusal, self.url, self.model, bool(key))


def _waited(seconds: float, cancel: Cancel) -> bool:
    """If a retry doesn't get its turn, the refusal is what went wrong, and nothing was spent."""
    if seconds >= cancel.remaining:
        return False
    try:
        cancel.sleep(seconds)
    except Cancelled:
        return False
    return True


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
