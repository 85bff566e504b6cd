"""Go over a long array a block at a time, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from featscape.core.host import cores_here
from featscape.core.subsets import blocks

Task = TypeVar("Task")
Result = TypeVar("Result")
# A job that has reserved only some of the cores sets this. Past 16, memory is the limit.
threads = min(cores_here(), 16)


def in_parallel(
    work: Callable[[Task], Result], tasks: Iterable[Task], most: int = 16
) -> Iterator[Result]:
    """The results come in order, and only a few wait at a time."""
    tasks, size = list(tasks), min(threads, most)
    if size == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(size) as pool:
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) > 2 * size:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def by_block(
    work: Callable[[slice], Result], length: int, size: int | None = None
) -> Iterator[Result]:
    return in_parallel(work, blocks(length, size))


def for_blocks(work: Callable[[slice], object], length: int, size: int | None = None) -> None:
    deque(by_block(work, length, size), maxlen=0)
