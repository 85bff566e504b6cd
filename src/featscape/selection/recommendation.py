"""Hold what `recommend` returns."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from featscape.core.subsets import WideIndex
from featscape.data.phrases import listed, option
from featscape.scoring.losses import REGRESSION, Loss
from featscape.scoring.losses.wording import noun, with_interval
from featscape.scoring.settings import Settings
from featscape.selection.blind_spots import Apart, BlindSpot
from featscape.selection.curves import summarise_predictions
from featscape.selection.methods_text import describe_model

if TYPE_CHECKING:
    from featscape.fitted.estimators import FittedEstimator
    from featscape.landscape import Landscape
    from featscape.samples import Sample
    from featscape.selection.scores import Interval

_MOST_NAMED, _MOST_LISTED = 5, 36
# More classes than this, if they are numbers, may well be amounts.
_FEW_CLASSES = 10
GUESSING = "guessing"


@dataclass(frozen=True, eq=False)
class Recommendation:
    """A recommendation holds the features and the model to use, their error, and the evidence.

    `error` is the one to quote. Errors are those to expect on new rows, unless they are called
    `search_error`. All are values of `loss`.

    Attributes:
        features: The columns to use, by a frame's own labels or else by their names. Empty if no
            choice clearly beats guessing. The columns under `always` are not listed.
        names: The names of those features, in which a group of columns is one.
        subset: The same, as an index.
        model: The name of the model to use.
        params: Its parameters.
        estimator: That model, fitted to all the rows. It predicts from raw columns.
        error: The error of the whole procedure, tuning and choice included.
        low: The lower end of its 95% interval.
        high: The upper end.
        scores: The `value`, `low` and `high` of each measure: error, brier, auc, sensitivity and
            specificity, or rmse, mae and r2. Of two classes the second is the positive one. With
            more, each is measured against the rest, and the mean is given.
        predictions: What `error` and `scores` come from: each tested `row`, by its position, with
            its `fold`, `weight`, `truth`, what was `predicted`, and each class's probability.
        baseline: The error with no features.
        baseline_name: What that stands for, in words: guessing, or the columns that are always
            included.
        all_features: The error with all of them, under the best model or the one that was named.
        all_features_model: The name of that model.
        gap: `error` less `all_features`, on the same rows, as `value`, `low` and `high`.
        procedure_error: The error of the procedure if it had to choose, even where it does no
            better than guessing.
        search_error: The answer's error on the rows that chose it, which flatters it.
        held_out_rows: How many rows were held out to measure the errors, or 0 if folds did that.
        method: How the errors were measured, in a few words.
        searched: What was searched and how one subset was chosen, in sentences.
        methods: A paragraph on all that was run, to paste into a paper.
        frequency: For each feature, the share of the `resamples` of the rows that chose it.
        resamples: How many those were.
        keeps_everything: Whether all the features are kept because only they beat guessing.
        stand_ins: For a chosen feature, the others that can take its place.
        front: The best subset and model at each size, or at each cost that buys a lower error.
        by_cost: Whether the features were given costs.
        landscape: The `Landscape` of the model that was named, or else that of LDA or least
            squares. It is a `Sample` if there was a budget.
        loss: What the errors are. `loss.describe(error)` writes one for a reader, and
            `loss.in_units(error)` gives a regression's RMSE or MAE in the target's units.
        task: What is predicted: "classification" or "regression".
        copies: How many rows are copies of another, and stayed on its side of every split.
        giveaways: The columns that give the target away alone, each with the balanced error of
            guessing the class from it, or the share of the variance of a number's ranks that it
            leaves.
        blind_spots: The kinds of new rows on which the error is clearly higher. Each has `apart`
            ("values" or "stretches"), a `column` (None for the rows' order) and that `error`.
        classes: The labels of the classes. A regression has none.
    """

    features: list[Any]
    names: tuple[str, ...] = field(repr=False)
    subset: int
    model: str
    params: dict[str, Any]
    estimator: "FittedEstimator"
    error: float
    low: float
    high: float
    scores: pd.DataFrame
    predictions: pd.DataFrame = field(repr=False)
    baseline: float
    baseline_name: str
    all_features: float
    all_features_model: str
    gap: "Interval"
    procedure_error: float
    search_error: float
    held_out_rows: int
    method: str
    searched: str
    methods: str
    frequency: pd.Series
    resamples: int
    keeps_everything: bool
    stand_ins: dict[str, tuple[str, ...]]
    front: pd.DataFrame
    by_cost: bool
    landscape: "Landscape | Sample" = field(repr=False)
    loss: Loss
    task: str
    copies: int = 0
    giveaways: dict[str, float] = field(default_factory=dict)
    blind_spots: tuple[BlindSpot, ...] = ()
    classes: tuple[Any, ...] = field(default=(), repr=False)

    @property
    def refusal(self) -> str | None:
        """Why no feature is recommended, in a few words, or None if some are."""
        if self.names:
            return None
        if self.gap.low > 0:
            return "no short list can be relied on"
        if self.held_out_rows:
            return f"no subset clearly beats {self.baseline_name} on the rows that were searched"
        return f"no subset clearly beats {self.baseline_name}"

    @property
    def notes(self) -> list[str]:
        """What to know beside the answer, in sentences, such as any copies or blind spots."""
        notes = self._notes_on_the_choice()
        are_numbers = all(isinstance(label, int | float) for label in self.classes)
        if are_numbers and len(self.classes) > _FEW_CLASSES:
            notes.append(
                f"The target's {len(self.classes):,} different numbers were taken as classes, so a "
                'near miss counts as wrong. If they are amounts, set task="regression" '
                "(--task regression)."
            )
        if self.copies:
            notes.append(
                f"{self.copies:,} rows are copies of others. Each stayed with its original, on one "
                "side of every split."
            )
        if self.giveaways:
            target = "target" if self.task == REGRESSION else "class"
            columns = [f"{name} ({self._alone(error)})" for name, error in self.giveaways.items()]
            notes.append(
                f"The {target} is given away by a single column: {listed(columns, _MOST_NAMED)}. "
                f"Leave out any column that is made from the {target}, or is not known before it."
            )
        return notes + [self._describe_blind_spot(spot) for spot in self.blind_spots]

    def _notes_on_the_choice(self) -> list[str]:
        """Explain whatever in the answer's own figures would look like a contradiction."""
        notes = []
        if self.keeps_everything:
            notes.append(
                f"No choice among the features clearly beat {self.baseline_name}, but all of them "
                "together did, so all are kept."
            )
        if not self.names and self.gap.low > 0:
            notes.append(
                "All the features together did better in this test, so they do hold a signal. "
                "The search found no choice among them that it could rely on."
            )
        elif not self.names and self.held_out_rows and self.all_features < self.baseline:
            notes.append(
                f"All the features did better on the {self.held_out_rows:,} held-out rows, but by "
                "no more than chance allows. Those rows had no say in the verdict."
            )
        if unsettled := [name for name in self.names if self.frequency[name] == 0]:
            notes.append(
                f"The search on all the rows chose {listed(unsettled, _MOST_NAMED)}, but none of "
                f"the {self.resamples} searches on a part of them did, so that may be luck. The "
                f"quoted {noun(self.loss)} allows for such luck."
            )
        if self.names and self.high >= self.baseline:
            notes.append(self._note_on_a_small_gain())
        return notes

    def _note_on_a_small_gain(self) -> str:
        """Say why features are recommended, though their error's interval reaches the baseline."""
        reaches = f"The {noun(self.loss)} may be no lower than that of {self.baseline_name}"
        ranks_well = "auc" in self.scores.index and self.scores.loc["auc", "low"] > 0.5
        if self.loss.is_rate and ranks_well and self.baseline_name == GUESSING:
            advice = "Use its probabilities"
            if not self.loss.balances_classes:
                advice += (
                    ', or metric="balanced" (--metric balanced) for labels that find a rare class'
                )
            auc = self.scores.loc["auc", "value"]
            return f"{reaches}, but the model ranks the rows (AUC {auc:.2f}). {advice}."
        if self.held_out_rows:
            return (
                f"{reaches}: the {self.held_out_rows:,} held-out rows do not confirm the gain that "
                "cross-validation found on the others. They had no say in the choice."
            )
        return (
            f"{reaches}. The features did better on the same rows, but the test of that is "
            "lenient, so check the gain on more rows."
        )

    def _describe_blind_spot(self, spot: BlindSpot) -> str:
        """Give both errors, and say for which new rows each holds."""
        quoted = f"The {noun(self.loss)} of {self.loss.describe(self.error)}"
        higher = self.loss.describe(spot.error)
        if spot.error >= self.baseline:
            higher += f", no better than {self.baseline_name}"
        if spot.apart == Apart.VALUES:
            return (
                f"{quoted} holds for rows with the values of {spot.column} that the table has. For "
                f"new values it is {higher}. If they stand for subjects, and you will predict for "
                f"new ones, name the column under {option('group_by')}, or pass it as `groups`."
            )
        order = spot.column or "the order of the rows"
        return (
            f"The target comes in runs along {order}. {quoted} holds for rows that lie among "
            f"those of the table. For a new stretch it is {higher}. If that order is time, name "
            f"the time under {option('time_by')}, or pass it as `time`."
        )

    def _alone(self, error: float) -> str:
        """Say how well a giveaway predicts the target by itself."""
        if self.task == REGRESSION:
            return f"R² of the ranks {1 - error:.3f}"
        return f"{'error' if self.loss.is_rate else 'balanced error'} {error:.1%}"

    def __repr__(self) -> str:
        loss = self.loss
        answer = self.refusal or f"{listed(self.names, _MOST_LISTED)}; {self.model}"
        if self.task == REGRESSION:
            answer += "; regression"
        # No subset gets a second error, whether it is the empty one or the full one.
        errors = [f"{noun(loss)} {with_interval(loss, self.error, self.low, self.high)}"]
        if self.names:
            errors.append(f"{loss.describe(self.baseline)} by {self.baseline_name}")
        if len(self.names) < len(self.frequency):
            errors.append(f"{loss.describe(self.all_features)} with all features")
        summary = f"<Recommendation: {answer}; {', '.join(errors)}"
        return "\n  ".join([summary, *self.notes]) + ">"

    def as_json(self) -> dict[str, Any]:
        """Return the recommendation as plain values, as a run writes them. They hold no rows.

        Returns:
            A mapping by attribute, without `landscape` and `predictions`. `features` has the names,
                and `front` is a list of rows. Past 1,000 features, `subset` is text. In place of
                the predictions there are `curves`, from which the figures are drawn.
        """
        plain = {part.name: getattr(self, part.name) for part in fields(self) if part.repr}
        return plain | {
            "features": list(self.names),
            "subset": str(self.subset) if isinstance(self.subset, WideIndex) else self.subset,
            "params": Settings(params=self.params).json_params,
            "estimator": self.estimator.as_json(),
            "scores": self.scores.to_dict("index"),
            "gap": self.gap._asdict(),
            "classes": list(map(str, self.classes)),
            "loss": self.loss.as_json(),
            "frequency": self.frequency.to_dict(),
            "front": self.front.to_dict("records"),
            "blind_spots": [spot._asdict() for spot in self.blind_spots],
            "notes": self.notes,
            "refusal": self.refusal,
            "model_in_words": describe_model(self.model),
            "all_features_model_in_words": describe_model(self.all_features_model),
            "curves": summarise_predictions(self.predictions, self.classes),
        }
