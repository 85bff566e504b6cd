"""Run tasks on threads in this process, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rich.console import Console
from rich.progress import track

from featscape.scoring.settings import require_whole


def run_all(
    work: Callable[[Any], Any],
    tasks: Sequence[Any],
    threads: int,
    seconds: float,
    progress: bool | None,
) -> list:
    """Unless told, show progress if someone is watching and the `seconds` expected are many."""
    require_whole("threads", threads, 1, 4096)
    console = Console(stderr=True)
    if progress is None:
        progress = seconds > 5 and (console.is_terminal or console.is_jupyter)
    pool = ThreadPoolExecutor(threads)
    try:
        results = pool.map(work, tasks)
        return list(track(results, "Scoring", len(tasks), console=console) if progress else results)
    finally:
        pool.shutdown(cancel_futures=True)
