"""Turn Snakemake's output into what a user wants to see: notes, progress, and the answer."""

import re
from collections.abc import Callable

from rich.console import Console

from featscape.cli.progress import RunProgress
from featscape.pipeline.cases import Run
from featscape.pipeline.messages import NOTE, STARTED


class Follower:
    """Each of the `answers` is printed, in order, once the jobs of the rules it names are done."""

    def __init__(
        self, run: Run, console: Console, verbose: bool, answers: dict[tuple, Callable[[], None]]
    ) -> None:
        self._console, self._verbose, self._answers = console, verbose, dict(answers)
        self.progress = RunProgress(run, console, hidden=verbose)
        self.has_started = self.has_finished = False
        # Snakemake's output so far. If no run starts, as in a dry run, that is the result.
        self.unshown: list[str] = []
        self._rules_left: set[str] = set()

    def read(self, line: str) -> None:
        self.progress.read(line)
        if self._verbose or line.startswith(NOTE):
            self.show(line)
        elif not self.has_started:
            self.unshown.append(line)
        if line == STARTED:
            self.has_started = True
            self.progress.begin()
        elif re.match(r"Finished jobid: \d+ \(Rule: all\)", line):
            self.has_finished = True
        elif found := re.fullmatch(r"(\S+/\S+) +\d+", line):  # in the table of jobs
            self._rules_left.add(found[1])
        elif found := re.match(r"Finished jobid: \d+ \(Rule: (\S+)\)", line):
            self._rules_left.discard(found[1])
            for rules in list(self._answers):
                if any(name.startswith(rules) for name in self._rules_left):
                    break
                self._answers.pop(rules)()

    def answer_the_rest(self) -> None:
        for answer in self._answers.values():
            answer()

    def show(self, text: str) -> None:
        self._console.print(text, markup=False, emoji=False, soft_wrap=True)
