"""Divide the analysis and the drawing of a run among jobs. A job's *task* is what it is to make."""

from dataclasses import dataclass
from fractions import Fraction

from featscape.core.epsilon import epsilon_slug
from featscape.execution.resources import analysis_seconds
from featscape.paper import figures_of
from featscape.paper.published import transcribed
from featscape.pipeline import paths
from featscape.pipeline.cases import Case, Run
from featscape.scoring.losses import REGRESSION

# An epsilon that takes this long to analyse is worth a process of its own.
_OWN_JOB_SECONDS = 1
# A case gets each of these figures if it gets the table beside it.
_INSIGHT_FIGURES = dict(
    zip(paths.INSIGHT_FIGURES, ("optima-by-epsilon", "walsh", "density"), strict=True)
)


@dataclass(frozen=True)
class Batch:
    """A batch is the part of a case that one job analyses, and that another then draws.

    Attributes:
        suffix: What the names of its rules have after their stage, as in analyse-1_32.
        epsilons: The epsilons whose own files it makes.
        across_epsilons: Whether it also makes the files that are for all epsilons together.
    """

    suffix: str
    epsilons: list[Fraction]
    across_epsilons: bool


@dataclass(frozen=True)
class Evaluation:
    """This is the task of a job that makes a store by itself. It may also recommend from it."""

    recommends: bool


@dataclass(frozen=True)
class Analysis:
    """This is the task of a job that analyses. It makes each file whose attribute is set.

    Attributes:
        epsilons: Those that get their optima and networks.
        about: The store's header, as JSON.
        held_out: The errors of the best subsets on the held-out rows.
        estimates: A sample's estimates of the number of optima.
        noise: The numbers of optima with 1, 2, 4, ... of the repeats.
        insights: The names of the tables for the insights folder.
    """

    epsilons: list[Fraction]
    about: bool = False
    held_out: bool = False
    estimates: bool = False
    noise: bool = False
    insights: tuple[str, ...] = ()


@dataclass(frozen=True)
class Drawing:
    """This is the task of a job that draws a case. It holds the names of the figures.

    Attributes:
        epsilons: Those that are drawn one by one.
        at_each_epsilon: The figures of each of those.
        comparisons: The figures that set all of the run's epsilons side by side.
        insights: The figures of the tables in the insights folder.
        recommendation: The figures of the recommendation, if they are drawn.
    """

    epsilons: list[Fraction]
    at_each_epsilon: tuple[str, ...]
    comparisons: tuple[str, ...] = ()
    insights: tuple[str, ...] = ()
    recommendation: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        """Count the figures."""
        others = self.comparisons + self.insights + self.recommendation
        return len(self.epsilons) * len(self.at_each_epsilon) + len(others)

    def surveyed(self, all_epsilons: list[Fraction]) -> list[Fraction]:
        """List the epsilons whose surveys the figures are drawn from."""
        if self.comparisons:
            return all_epsilons
        return self.epsilons if self.at_each_epsilon else []


@dataclass(frozen=True)
class Overview:
    """This is the task of the job that draws across the cases. It holds the names of the figures.

    Attributes:
        trends: The figures of how the optima change with epsilon.
        posters: The figures of the paper and of the posters.
        agreement: The figure of our counts against the published ones, if there are any.
        comparisons: For the figure of each dataset that several studies score, that dataset.
        noise: The figure of optima against repeats, if any case counts them.
    """

    trends: tuple[str, ...]
    posters: tuple[str, ...]
    agreement: tuple[str, ...]
    comparisons: dict[str, str]
    noise: tuple[str, ...]


def batches(run: Run, case: Case, is_scored: bool) -> list[Batch]:
    """Divide a case's epsilons among jobs. `is_scored` says whether its store is in place."""
    # The job that measures difficulty finds the basins at every epsilon anyway.
    is_joined = case.products.joins_epsilons or case.has_difficulty
    if analysis_seconds(case) > _OWN_JOB_SECONDS and not is_joined:
        alone = [Batch(f"-{epsilon_slug(epsilon)}", [epsilon], False) for epsilon in run.epsilons]
        return [*alone, Batch("", [], True)]
    # Those that are done stay apart, so that a new epsilon does not have them drawn again.
    done = [each for each in run.epsilons if is_scored and case.folder.optima(each).exists()]
    rest = Batch("", [each for each in run.epsilons if each not in done], True)
    return [Batch("-again", done, False), rest] if done else [rest]


def analysis_task(case: Case, batch: Batch) -> Analysis:
    """Decide what the job that analyses a batch makes."""
    if not batch.across_epsilons:
        return Analysis(batch.epsilons)
    return Analysis(
        batch.epsilons,
        about=True,
        held_out=case.holdout > 0,
        estimates=case.products.has_estimates,
        noise=case.noise,
        insights=case.insight_tables,
    )


def drawing_task(case: Case, batch: Batch) -> Drawing:
    """Decide what the job that draws a batch makes, which may be nothing."""
    products = case.products
    at_each_epsilon = products.epsilon_figures(case.figures)
    if not batch.across_epsilons:
        return Drawing(batch.epsilons, at_each_epsilon)
    tables = case.insight_tables
    shows_recommendation = case.recommends and (case.figures or case.page)
    curves = ("predicted",) if case.settings.task == REGRESSION else ("roc", "calibration")
    return Drawing(
        batch.epsilons,
        at_each_epsilon,
        comparisons=products.comparison_figures(case.scope) if case.figures else (),
        insights=tuple(name for name, table in _INSIGHT_FIGURES.items() if table in tables),
        recommendation=("recommendation", *curves) if shows_recommendation else (),
    )


def overview_task(run: Run) -> Overview:
    """Decide what the job that draws across the cases makes."""
    whole = [case for case in run.cases if case.products.is_whole]
    is_published = any(transcribed(case, epsilon) for case in whole for epsilon in run.epsilons)
    return Overview(
        trends=paths.OVERVIEW_FIGURES,
        posters=figures_of(run),
        agreement=("published-counts",) if is_published else (),
        comparisons={f"compare-{dataset}": dataset for dataset in run.comparisons},
        noise=("noise",) if any(case.noise for case in whole) else (),
    )
