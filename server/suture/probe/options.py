"""Making any project's pytest configuration give a plain serial run that writes no report."""

from __future__ import annotations

import json
import os
from typing import Any

# Set only where the option exists, which is where its plugin is installed.
_PLAIN_RUN: dict[str, object] = {
    # Coverage
    "cov_source": [],
    "no_cov": True,
    "cov_fail_under": None,
    # Parallel runs
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "forked": False,
    # Stopping early, and choosing by earlier results
    "maxfail": 0,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "cacheclear": False,
    "collectonly": False,
    "testmon": False,
    "reruns": 0,
    # Order
    "randomly_reorganize": False,
    "randomly_seed": 0,
    "random_order_enabled": False,
    "random_order_bucket": "default:none",
    "random_order_seed": "default:0",
    "reverse": False,
    # Debuggers
    "usepdb": False,
    "trace": False,
    # Reports
    "no_summary": True,
    "durations": None,
    "debug": None,
    "pastebin": None,
    "basetemp": None,
    "log_file": os.devnull,
    "xmlpath": None,
    "htmlpath": None,
    "json_report": False,
    "report_log": None,
    "allure_report_dir": None,
    "benchmark_autosave": None,
    "benchmark_save": None,
    "benchmark_json": None,
    # Recording new snapshots would pass every candidate.
    "update_snapshots": False,
    "snapshot_update": False,
    "force_regen": False,
    "regen_all": False,
}


def make_plain(options: Any) -> None:
    for name, value in _PLAIN_RUN.items():
        if hasattr(options, name):
            setattr(options, name, value)


def move_cache(config: Any, folder: str) -> list[str]:
    """Point pytest's cache at `folder`. Return the tests that failed in the user's last run."""
    try:
        own = os.path.expandvars(os.path.expanduser(config.getini("cache_dir")))
    except ValueError:  # the cache plugin is off
        return []
    config._inicache["cache_dir"] = folder
    try:
        with open(config.rootpath / own / "v" / "cache" / "lastfailed", encoding="utf-8") as file:
            return [test for test in json.load(file) if isinstance(test, str)]
    except (OSError, ValueError, TypeError):
        return []
