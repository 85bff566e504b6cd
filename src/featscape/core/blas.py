"""Keep numerical libraries to one thread, and leave the caller's setting as it was."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock, _restore = threading.Lock(), ExitStack()
_inside = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one setting for all threads, so the first to enter sets it and the last restores it.

    OpenMP has one for each thread.
    """
    global _inside
    with _lock:
        if not _inside:
            _restore.enter_context(_controller().select(user_api="blas").limit(limits=1))
        _inside += 1
    try:
        with _controller().select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _inside -= 1
            if not _inside:
                _restore.close()
