"""Put a verdict into the words and tables of a `Recommendation`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from featscape.core.subsets import features_of, positions_of, printable
from featscape.data.phrases import counted
from featscape.fitted.estimators import FittedEstimator
from featscape.leaks.giveaways import find_giveaways
from featscape.scoring.holdout import held_out_split
from featscape.scoring.problem import Problem
from featscape.selection.blind_spots import find_blind_spots
from featscape.selection.methods_text import describe_methods, describe_model, describe_test
from featscape.selection.outer_folds import FoldResult
from featscape.selection.procedure import Choice, Option, Procedure
from featscape.selection.recommendation import GUESSING, Recommendation
from featscape.selection.scores import gap_to_all_features, measure_scores, tabulate_predictions
from featscape.selection.verdict import Verdict

if TYPE_CHECKING:
    from featscape.landscape import Landscape
    from featscape.samples import Sample

# The front of a wider table ends before all its features, which would dwarf the rest.
_MOST_FEATURES_ON_THE_FRONT = 200


def explain(
    problem: Problem,
    procedure: Procedure,
    choice: Choice,
    verdict: Verdict,
    estimator: FittedEstimator,
    land: "Landscape | Sample",
) -> Recommendation:
    """Gather a verdict and the evidence for it into a recommendation."""
    chosen, quoted = verdict.chosen, verdict.quoted.estimate
    subset, baseline = chosen.point.subset, verdict.baseline.estimate.error
    searched, nesting = procedure.describe(), procedure.nesting
    return Recommendation(
        features=_labels_of(problem, subset),
        names=features_of(subset, problem.feature_names),
        subset=printable(subset, problem.n),
        model=_model_name(problem, chosen),
        params=dict(chosen.candidate.params),
        estimator=estimator,
        error=quoted.error,
        low=quoted.low,
        high=quoted.high,
        scores=measure_scores(problem, verdict),
        predictions=tabulate_predictions(problem, verdict.quoted.outcomes),
        baseline=baseline,
        baseline_name="the columns that are always included" if problem.with_empty else GUESSING,
        all_features=verdict.all_features.estimate.error,
        all_features_model=_model_name(problem, choice.everything),
        gap=gap_to_all_features(problem, verdict),
        procedure_error=verdict.procedure.error,
        search_error=chosen.point.error,
        held_out_rows=0 if problem.held_out is None else len(held_out_split(problem)[1]),
        method=describe_test(problem, nesting),
        searched=searched,
        methods=describe_methods(problem, nesting, searched, _describe_answer(verdict)),
        frequency=_frequency(problem, verdict.errors.folds),
        resamples=len(verdict.errors.folds),
        keeps_everything=verdict.keeps_everything,
        stand_ins=procedure.stand_ins(chosen),
        front=_front_table(problem, choice, verdict),
        by_cost=procedure.costs.by_cost,
        landscape=land,
        loss=problem.loss,
        task=problem.settings.task,
        classes=tuple(problem.own_classes),
        copies=problem.copies,
        giveaways=dict(find_giveaways(problem)),
        blind_spots=tuple(find_blind_spots(problem, chosen, quoted, baseline)),
    )


def _labels_of(problem: Problem, subset: int) -> list[Any]:
    """List the columns of a subset's features, by a frame's own labels or else by their names."""
    columns = np.flatnonzero(np.isin(problem.feature_of, positions_of(subset, problem.n)))
    coding = problem.coding
    labels = problem.column_names if coding is None or coding.is_array else coding.labels
    return [labels[column] for column in columns]


def _model_name(problem: Problem, option: Option) -> str:
    return option.candidate.on(problem).settings.registered_model.name


def _describe_answer(verdict: Verdict) -> str:
    """Say in a sentence what was recommended."""
    point, candidate = verdict.chosen
    if point.size == 0:
        return "No choice was clearly better than using none of the features."
    model = describe_model(candidate.model, candidate.params)
    if verdict.keeps_everything:
        return f"No such choice beat guessing clearly, so {model} was given all the features."
    return f"This gave {model} with {counted(point.size, 'feature')}."


def _frequency(problem: Problem, folds: list[FoldResult]) -> pd.Series:
    """Return, for each feature, the share of the folds that chose it."""
    counts = np.zeros(problem.n)
    for fold in folds:
        counts[positions_of(fold.choice.chosen.point.subset, problem.n)] += 1
    index = pd.Index(problem.feature_names, name="feature")
    return pd.Series(counts / len(folds), index, name="chosen")


def _front_table(problem: Problem, choice: Choice, verdict: Verdict) -> pd.DataFrame:
    """Tabulate the front, with the error to expect of choosing at each size or cost.

    The rows of the answer, of no features and of all have the errors that are quoted for them.
    """
    quoted = {
        2**problem.n - 1: verdict.all_features,
        0: verdict.baseline,
        verdict.chosen.point.subset: verdict.quoted,
    }
    rows = []
    for option in choice.front:
        point, errors = option.point, verdict.errors
        is_chosen = point.subset == verdict.chosen.point.subset
        if point.size > _MOST_FEATURES_ON_THE_FRONT and not is_chosen:
            continue
        if point.subset in quoted:
            expected = quoted[point.subset].estimate
        else:
            expected = errors.pool(errors.of_best_within(point.cost))
        rows.append(
            {
                "size": point.size,
                "cost": point.cost,
                "features": features_of(point.subset, problem.feature_names),
                "model": _model_name(problem, option),
                "search_error": point.error,
                "error": expected.error,
                "low": expected.low,
                "high": expected.high,
                "is_chosen": is_chosen,
            }
        )
    return pd.DataFrame(rows)
