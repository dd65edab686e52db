"""Watching and ending other processes."""

from __future__ import annotations

from contextlib import suppress

_POLL_SECONDS = 0.25


def kill_descendants(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


async def outlive(pid: int) -> bool:
    """Wait until a process ends. False if it can't be seen, as from inside a container."""
    import asyncio  # the worker has no use for it

    import psutil

    try:
        process = psutil.Process(pid)
        with suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(_POLL_SECONDS)
    except (psutil.Error, ValueError):
        return False
    return True
