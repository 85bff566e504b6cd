"""How a running shard tells the command how far it has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from featscape.pipeline.paths import progress_file

_SECONDS_BETWEEN = 0.5


@contextmanager
def reporting_progress(shard: Path) -> Iterator[Callable[[float], None]]:
    told = time.monotonic()

    def tell(share: float) -> None:
        nonlocal told
        if time.monotonic() - told > _SECONDS_BETWEEN:
            told = time.monotonic()
            with suppress(OSError):
                progress_file(shard).write_text(f"{share:.4f}")

    yield tell
    if shard.exists():
        progress_file(shard).unlink(missing_ok=True)


def share_done(path: Path) -> float:
    try:
        return 1.0 if path.exists() else float(progress_file(path).read_text())
    except (OSError, ValueError):
        return 0.0
