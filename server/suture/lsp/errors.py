"""Any exception as one plain message."""

from __future__ import annotations

import os
import sys
import traceback

from suture.errors import SutureError
from suture.probe.secrets import environment_secrets, redact


def user_message(error: BaseException) -> str:
    """Return what to tell the user. A fault of Suture's own also goes to the log, in full."""
    if isinstance(error, SutureError):
        return str(error)
    secrets = environment_secrets(os.environ)
    sys.stderr.write(redact("".join(traceback.format_exception(error)), secrets))
    return redact(
        f"Failed unexpectedly ({type(error).__name__}: {error}). "
        "The language server's log has details for a bug report.",
        secrets,
    )
