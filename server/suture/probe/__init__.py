"""Runs inside the user's Python (3.9+), loaded by path under the name `_suture_probe`.

Only the standard library and pytest may be imported here, and siblings only relatively.
"""
