"""Run tasks on threads in this process, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rich.console import Console
from rich.progress import track

from featscape.scoring.settings import require_whole

MAX_THREADS = 4096


def run_all(
    work: Callable[[Any], Any],
    tasks: Sequence[Any],
    threads: int,
    seconds: float,
    progress: bool | None,
) -> list:
    """Unless told, show progress if someone is watching and the `seconds` expected are many."""
    require_whole("threads", threads, 1, MAX_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        results = map(work, tasks) if threads == 1 else pool.map(work, tasks)
        if progress or (progress is None and seconds > 5):
            console = Console(stderr=True)
            hidden = not (progress or console.is_terminal or console.is_jupyter)
            return list(track(results, "Scoring", len(tasks), console=console, disable=hidden))
        return list(results)
    finally:
        pool.shutdown(cancel_futures=True)
