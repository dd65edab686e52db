"""Makers of candidates: built-in edits, and the methods that use a model."""
