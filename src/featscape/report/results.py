"""Read the results of a run from its folder, as they are needed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

from featscape.analysis.survey import Survey
from featscape.core.csvtext import read_csv
from featscape.core.errors import FeatscapeError
from featscape.core.subsets import bitstring, features_of, printable, read_short_form
from featscape.paper.published import Agreement, agreement
from featscape.pipeline.cases import Case, Run
from featscape.report.answer import Answer
from featscape.scoring.losses import REGRESSION, Loss, loss_of_header

# Table 2 lists this many optima at each epsilon.
_OPTIMA_IN_SUMMARY = 3
_MAX_AGREEMENTS = 6


@dataclass(frozen=True)
class Optimum:
    """An optimum holds one row of a survey's table of the best local optima."""

    subset: int
    size: int
    error: float
    energy: float
    is_global: bool
    basin_size: int
    distance: int
    at_cap: bool = False


@dataclass(frozen=True)
class SurveySummary:
    """A survey's summary holds the little that tables need: its counts and its few best optima."""

    counts: dict[str, int]
    best: list[Optimum]
    shuffled_optima: int | None
    is_certified: bool
    certified_above: float | None


@dataclass(frozen=True)
class BestSubset:
    """A best subset is a global optimum at one epsilon, or the best that a sample found."""

    bits: str
    error: float
    ties: int  # other subsets that are known to be as good

    @property
    def size(self) -> int:
        """The number of its features."""
        return index_of_written(self.bits).bit_count()


def index_of_written(bits: str) -> int:
    """Return the index of a subset that `bitstring` wrote."""
    short_form = read_short_form(bits)
    return short_form[0] if short_form else int(bits, 2)


def best_optima(survey: Survey, most: int) -> list[Optimum]:
    """Return up to `most` of a survey's optima, best first."""
    names = [field.name for field in fields(Optimum) if field.name in survey.best]
    columns = (survey.best[name][:most].tolist() for name in names)
    rows = zip(*columns, strict=True)
    return [Optimum(printable(subset, survey.n), *others) for subset, *others in rows]


class CaseResults:
    """A case's results give access to the files that a run has written for it.

    Attributes:
        case: The case as it was planned, with its settings and its folder.
        epsilons: The run's epsilons.
    """

    def __init__(self, case: Case, epsilons: list[Fraction]) -> None:
        self.case = case
        self.epsilons = epsilons

    @property
    def name(self) -> str:
        """Return the name of the case, as "study/dataset"."""
        return self.case.name

    @property
    def study(self) -> str:
        """Return the name of the case's study."""
        return self.case.study

    @property
    def dataset(self) -> str:
        """Return the name of the case's dataset."""
        return self.case.dataset

    @cached_property
    def about(self) -> dict[str, Any]:
        """Read about.json, which holds the header of the case's store."""
        return _read_json(self.case.folder.about)

    @cached_property
    def loss(self) -> Loss:
        """Return the loss that the case's errors are, with its scale."""
        return loss_of_header(self.about)

    @cached_property
    def answer(self) -> Answer:
        """Read the case's recommendation, with its result on any outside cohort."""
        test = _read_json(self.case.folder.test) if self.case.test else None
        return Answer(self.case, _read_json(self.case.folder.recommendation), test)

    @property
    def feature_names(self) -> list[str]:
        """Return the names of the features, from the most significant bit down."""
        return self.about["feature_names"]

    @property
    def moves(self) -> str:
        """Say "with swaps" if the case is analysed so. Flips alone go unsaid."""
        return "with swaps" if self.case.neighbourhood == "swap" else ""

    @property
    def qualifiers(self) -> list[str]:
        """List how the case's optima differ from those of all subsets under flips."""
        restriction = self.case.products.restriction.format(case=self.case)
        return [phrase for phrase in (restriction, self.moves) if phrase]

    @property
    def scoring_description(self) -> str:
        """Describe in words the settings that matter most."""
        if self.case.is_imported:
            return ", ".join(["an imported table of scores", *self.qualifiers])
        settings = self.case.settings
        repeats, folds = settings.repeats, settings.folds
        if folds:
            splits = f"{repeats} × {folds} folds" if repeats > 1 else f"{folds} folds"
        else:
            splits = f"{repeats} splits" if repeats > 1 else "one split"
        parts = [f"{settings.model} model"]
        if settings.task == REGRESSION:
            parts.insert(0, "regression")
        if settings.split == "per-subset":
            parts.append(f"{splits} drawn anew for each subset")
        else:
            parts.append(f"{splits} shared by all subsets")
        if "distinct_times" in self.about:
            parts.append("trained on the past and tested on what follows")
        if settings.metric != "error":
            parts.append(self.loss.label)
        if self.about["settings"].get("weighted"):
            parts.append("rows weighted")
        parts += self.qualifiers
        if settings.control:
            parts.append("a control that fits all the features, whatever the subset")
        if self.about.get("pool"):
            parts.append(f"drawn from a pool of {self.about['pool']:,} fits")
        parts.append(f"seed {settings.seed}")
        return ", ".join(parts)

    def table(self, path: Path, epsilon: Fraction | None = None) -> list[dict[str, str]]:
        """Read the rows of one of the case's CSV files, or only those for `epsilon`."""
        try:
            rows = read_csv(path)
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        return [row for row in rows if epsilon is None or row["epsilon"] == str(epsilon)]

    def insight(self, name: str, epsilon: Fraction | None = None) -> list[dict[str, str]]:
        """Read the rows of a table in the case's insights folder, or only those for `epsilon`."""
        return self.table(self.case.folder.insight(name), epsilon)

    def feature_list(self, bits: str) -> str:
        """Return the names of the features in a bitstring, with commas between them."""
        return ", ".join(features_of(index_of_written(bits), self.feature_names))

    def best(self, epsilon: Fraction) -> BestSubset:
        """Return the subset of the lowest known energy at `epsilon`."""
        if self.case.products.has_estimates:
            row = self.table(self.case.folder.best_found(epsilon))[0]
            return BestSubset(row["bits"], float(row["error"]), ties=0)
        summary = self.summaries[epsilon]
        optimum, ties = summary.best[0], summary.counts["global_optima"] - 1
        return BestSubset(bitstring(optimum.subset, self.case.n), optimum.error, ties)

    @property
    def error_reductions(self) -> list[tuple[str, float]]:
        """Return each feature with the error that it saves by its Shapley value, most first."""
        rows = zip(self.feature_names, self.insight("shapley"), strict=True)
        reductions = [(name, -float(row["shapley"])) for name, row in rows if row["shapley"]]
        return sorted(reductions, key=lambda pair: -pair[1])

    def survey(self, epsilon: Fraction, brief: bool = False) -> Survey:
        """Read the case's survey at `epsilon`. A `brief` one has little more than its counts."""
        path = self.case.folder.survey(epsilon)
        try:
            return Survey.load(path, brief=brief)
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None

    def surveys(self, brief: bool = False) -> Iterator[Survey]:
        """Read the survey at each of the run's epsilons, one at a time."""
        return (self.survey(epsilon, brief) for epsilon in self.epsilons)

    @cached_property
    def summaries(self) -> dict[Fraction, SurveySummary]:
        """Return the summary of the survey at each epsilon, which is small enough to keep."""
        return {
            survey.epsilon: SurveySummary(
                survey.counts,
                best_optima(survey, _OPTIMA_IN_SUMMARY),
                survey.shuffled_optima,
                survey.is_certified,
                survey.certified_above,
            )
            for survey in self.surveys(brief=True)
        }


class Results:
    """A run's results hold those of its cases, grouped in the ways that the report needs.

    Attributes:
        run: The run as it was planned.
        epsilons: The run's epsilons.
        all_cases: The results of every case, in the order of the config.
        cases: Those in which every subset, or every one up to a size, was scored.
        samples: Those in which only a sample was.
        user_cases: Those whose best subsets are what the user came for: the cases with a page
            that make a recommendation or are of the user's own data.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.epsilons = run.epsilons
        self.all_cases = [CaseResults(case, self.epsilons) for case in run.cases]
        self.cases = [result for result in self.all_cases if not result.case.products.has_estimates]
        self.samples = [result for result in self.all_cases if result not in self.cases]
        self.user_cases = [
            result
            for result in self.all_cases
            if result.case.page and (result.case.recommends or not result.case.is_bundled)
        ]

    @property
    def answers(self) -> list[Answer]:
        """List the recommendations of the cases that make one."""
        return [result.answer for result in self.all_cases if result.case.recommends]

    @property
    def compared_answers(self) -> dict[str, list[Answer]]:
        """Group the recommendations by dataset, where several studies make one."""
        found: dict[str, list[Answer]] = {}
        for answer in self.answers:
            found.setdefault(answer.case.dataset, []).append(answer)
        return {dataset: answers for dataset, answers in found.items() if len(answers) > 1}

    @property
    def has_swaps(self) -> bool:
        """Say whether any case is analysed with swaps."""
        return any(result.moves for result in self.all_cases)

    @property
    def are_rates(self) -> bool:
        """Say whether the errors of all cases are rates of mistakes, and so need no naming."""
        return all(result.loss.is_rate for result in self.all_cases)

    @property
    def studies(self) -> dict[str, list[CaseResults]]:
        """Group the fully scored cases by study."""
        studies: dict[str, list[CaseResults]] = {}
        for result in self.cases:
            studies.setdefault(result.study, []).append(result)
        return studies

    @property
    def main_studies(self) -> list[str]:
        """Name the studies that the front page shows at once: those with pages, or else the first.

        Studies with no page, such as a sweep over seeds, are many, so they start collapsed.
        """
        with_pages = [
            study
            for study, results in self.studies.items()
            if any(result.case.page for result in results)
        ]
        return with_pages or list(self.studies)[:1]

    @property
    def agreements(self) -> list[Agreement]:
        """Compare the main studies with the paper, or else the first study that allows it."""
        compared = (agreement(study, results) for study, results in self.studies.items())
        agreements = [each for each in compared if each is not None]
        of_main_studies = [each for each in agreements if each.study in self.main_studies]
        return of_main_studies[:_MAX_AGREEMENTS] or agreements[:1]

    @property
    def comparisons(self) -> dict[str, list[CaseResults]]:
        """Group by dataset the cases that the run compares with each other."""
        by_name = {result.name: result for result in self.cases}
        return {
            dataset: [by_name[case.name] for case in cases]
            for dataset, cases in self.run.comparisons.items()
        }

    @cached_property
    def comparison_rows(self) -> dict[tuple[str, ...], dict[str, str]]:
        """Read comparisons.csv, keyed by its first columns: dataset, epsilon, source and target."""
        return {tuple(row.values())[:4]: row for row in read_csv(self.run.folder.comparisons)}


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> FeatscapeError:
    """Make the error that tells the user what to do about a missing or damaged file."""
    if isinstance(error, FileNotFoundError):
        return FeatscapeError(f"{path} is missing; run the workflow to its end first")
    return FeatscapeError(f"cannot read {path} ({error}); delete it and run the workflow again")
