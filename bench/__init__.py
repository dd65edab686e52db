"""Benchmark drivers. Run one as `python -m bench.NAME`."""
