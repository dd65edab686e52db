"""Suture repairs failing Python functions. Its Python modules are internal."""

__version__ = "0.1.0"
