"""Show the user what matters of a running workflow: its notes, its progress, and the answers."""

from collections.abc import Callable
from typing import NamedTuple

from rich.console import Console

from featscape.cli.progress import RunProgress
from featscape.execution import events
from featscape.execution.launch import Message
from featscape.folder.notes import NOTE
from featscape.pipeline.cases import Run
from featscape.report.console import print_choices, print_places, print_results
from featscape.report.results import Results


class _Answer(NamedTuple):
    """An answer can be printed once all the jobs of some stages have finished."""

    stages: tuple[str, ...]
    print: Callable[[Results, Console], None]


_COUNTS = _Answer(("analyse",), print_results)
_CHOICES = _Answer(("evaluate", "recommend"), print_choices)


class Follower:
    """A follower prints each answer as soon as it is known, before the figures are drawn.

    If the user `has_own_arguments` for Snakemake, such as a target, some results may be missing or
    stale. The answers then wait until the whole workflow is known to have finished.

    Attributes:
        progress: The display of progress, which is shown within a `with` block.
        has_begun: Whether a job has been started, which does not happen in a dry run.
    """

    def __init__(self, run: Run, console: Console, verbose: bool, has_own_arguments: bool) -> None:
        self._run, self._console, self._verbose = run, console, verbose
        self._has_own_arguments = has_own_arguments
        # A run ends with its recommendations, which need not wait if nothing else will be printed.
        are_alone = all(case.recommends for case in run.cases)
        self._unanswered = [_CHOICES] if are_alone else [_COUNTS, _CHOICES]
        self._is_whole_workflow = False
        # If no job is started, then Snakemake's output is the result that the user asked for.
        self._unshown: list[str] = []
        self.progress = RunProgress(run, console, hidden=verbose)
        self.has_begun = False

    def follow(self, message: Message) -> None:
        """Take in a line that Snakemake printed, or an event from its logger."""
        if isinstance(message, str):
            if self._verbose or message.startswith(NOTE):
                self.show(message)
            elif not self.has_begun:
                self._unshown.append(message)
            return
        self.progress.follow(message)
        match message:
            case events.JobsPlanned(counts):
                self._is_whole_workflow = "all" in counts
            case events.WorkBegan():
                self.has_begun = True
            case events.JobFinished() if not self._has_own_arguments:
                self._print_answers(self.progress.rules_left)

    def conclude(self) -> None:
        """Print what is still to be said once Snakemake has ended without a fault."""
        if self._has_own_arguments and not self.has_begun:
            self.show("\n".join(self._unshown))
        elif self._is_whole_workflow or not self._has_own_arguments:
            self._print_answers(rules_left=[])
            print_places(self._run.folder, self._console)

    def show(self, text: str) -> None:
        """Print text as it is."""
        self._console.print(text, markup=False, emoji=False, soft_wrap=True)

    def _print_answers(self, rules_left: list[str]) -> None:
        """Print the answers in their order, up to the first that waits for one of these rules."""
        while self._unanswered:
            if any(rule.startswith(self._unanswered[0].stages) for rule in rules_left):
                return
            self._unanswered.pop(0).print(Results(self._run), self._console)
