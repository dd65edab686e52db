"""Moving a protocol off descriptors 0 and 1, which C code and subprocesses use unasked."""

from __future__ import annotations

import os
from typing import BinaryIO


def claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Return private streams. Afterwards standard input is empty, and output goes to stderr."""
    try:
        os.fstat(2)
    except OSError:  # or a private stream would become descriptor 2
        os.open(os.devnull, os.O_WRONLY)
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return reader, writer
