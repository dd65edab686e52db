"""Talking to an OpenAI-compatible endpoint. The only importer of openai, and only for a call."""
