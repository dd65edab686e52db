"""Counting tokens without the model's tokenizer."""

from __future__ import annotations

import re

# Small vocabularies spend a token on each digit and on most signs. Larger ones need fewer.
_PIECE = re.compile(r" ?[A-Za-z][a-z]{0,7}| ?[!-/:-@\[-`{-~]{1,2}|\s{1,16}|.")
# What a chat template adds around a message.
TEMPLATE_TOKENS = 40


def estimate_tokens(text: str) -> int:
    return max(len(_PIECE.findall(text)), (len(text) + 3) // 4)
