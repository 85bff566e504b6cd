"""What threads and MPI ranks both offer."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol


class Workers(Protocol):
    size: int

    def share(self, work: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        """Do all the tasks, and yield each with its result, in any order."""
