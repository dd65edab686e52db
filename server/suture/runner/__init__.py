"""Finds the interpreter, and starts, feeds and ends probes."""
