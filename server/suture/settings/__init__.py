"""What the user can set, and where it is read from."""

from suture.settings.values import STRATEGIES, Settings

__all__ = ["STRATEGIES", "Settings"]
