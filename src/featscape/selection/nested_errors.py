"""Pool the tests of the folds into the errors to expect on new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from featscape.scoring.problem import Problem
from featscape.selection.confidence import Estimate
from featscape.selection.nesting import Nesting
from featscape.selection.outer_folds import FoldResult
from featscape.selection.predicting import Outcome, estimate_tests, tests_for


@dataclass(frozen=True, eq=False)
class NestedErrors:
    """This gives the error of any way to pick a subset, when each fold picks for itself."""

    problem: Problem
    nesting: Nesting
    folds: list[FoldResult]

    @property
    def of_choices(self) -> list[Outcome]:
        """Each fold's test of the option that it chose."""
        return [fold.outcomes[fold.choice.chosen] for fold in self.folds]

    @property
    def of_nothing(self) -> list[Outcome]:
        """Each fold's test of the option with no features."""
        return [fold.outcomes[fold.choice.front[0]] for fold in self.folds]

    @property
    def of_everything(self) -> list[Outcome]:
        """Each fold's test of its best option with all the features."""
        return [fold.outcomes[fold.choice.everything] for fold in self.folds]

    def of_best_within(self, cost: float) -> list[Outcome]:
        """Return each fold's test of the last option of its front that costs at most `cost`."""
        outcomes = []
        for fold in self.folds:
            affordable = [option for option in fold.choice.front if option.point.cost <= cost]
            outcomes.append(fold.outcomes[affordable[-1]])
        return outcomes

    def keeping_everything(self) -> "NestedErrors":
        """Return the errors of the procedure that keeps all the features in every fold."""
        folds = []
        for fold in self.folds:
            choice = fold.choice._replace(chosen=fold.choice.everything)
            folds.append(FoldResult(choice, fold.outcomes, fold.outcomes[choice.chosen]))
        return replace(self, folds=folds)

    def pool(self, outcomes: Sequence[Outcome]) -> Estimate:
        """Estimate the error from one outcome for each fold."""
        tests = tests_for(self.problem, outcomes)
        return estimate_tests(self.problem, tests, self.nesting.inflation)

    def of_procedure(self) -> Estimate:
        """Estimate the error of the whole procedure: tuning, searching and choosing.

        Each fold lacks some rows, which would gain about as much as taking the same share away
        again loses. That rise is taken off the lower end of the interval.
        """
        measured = self.pool(self.of_choices)
        with_fewer_rows = self.pool([fold.with_fewer_rows for fold in self.folds])
        rise = max(0, with_fewer_rows.error - measured.error)
        return measured._replace(low=max(0, measured.low - rise))
