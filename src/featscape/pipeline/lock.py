"""One run at a time in a folder.

Snakemake's lock outlives a killed run. The system frees this one when its process dies. It is a
POSIX lock, since on GPFS and Lustre `flock` may hold only within one node.
"""

import errno
import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from featscape.core.errors import FeatscapeError
from featscape.pipeline.paths import RunFolder


class BusyError(FeatscapeError):
    def __init__(self, run: RunFolder) -> None:
        where = run.path.resolve()
        super().__init__(f"another run is using {where}; wait for it, or choose another --out")


@contextmanager
def locked(run: RunFolder, patience: float = 1) -> Iterator[None]:
    run.lock.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + patience
    with run.lock.open("a") as file:
        while True:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except OSError as error:
                if error.errno not in (errno.EACCES, errno.EAGAIN):
                    raise FeatscapeError(
                        f"cannot lock {run.lock} ({error.strerror}); choose an --out on a file "
                        "system with POSIX locks"
                    ) from None
                if time.monotonic() > deadline:
                    raise BusyError(run) from None
                time.sleep(0.02)
        yield


def is_busy(run: RunFolder, patience: float = 0.5) -> bool:
    if not run.lock.exists():
        return False
    try:
        with locked(run, patience):
            return False
    except BusyError:
        return True
    except OSError:  # a folder that may only be read
        return False
