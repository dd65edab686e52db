"""The one exception that users see."""


class SutureError(Exception):
    """A plain message that names the cause and the next step. Shown without a traceback."""
