"""Word a case's recommendation once, for both the terminal and the pages."""

import math
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from featscape.data.phrases import counted, listed
from featscape.pipeline.cases import Case
from featscape.scoring.losses import REGRESSION, loss_of_header
from featscape.scoring.losses.wording import capitalised, noun

# A wide table's lists are cut to these lengths. The recommendation's file has them whole.
_MOST_FEATURES, _MOST_OTHERS, _MOST_STAND_INS, _MOST_COEFFICIENTS = 36, 8, 3, 100
# The exponential of more than this overflows.
_LARGEST_EXPONENT = 700
# Errors that are closer than this are as good as equal, when a slope is taken between them.
_SMALL_STEP = 1e-9

# Each measure has a name, a format, and what it means for two classes or for numbers.
_MEASURES = {
    "error": ("Error rate", ".1%", "the share of rows that get the wrong class"),
    "auc": ("AUC", ".3f", "how well it ranks rows: 0.5 is chance, and 1 is perfect"),
    "sensitivity": ("Sensitivity", ".1%", "the share of positive rows that are called positive"),
    "specificity": ("Specificity", ".1%", "the share of negative rows that are called negative"),
    "brier": ("Brier score", "#.3g", "the squared error of the probabilities: 0 is perfect"),
    "rmse": ("RMSE", "", "the root of the mean squared error, in the target's units"),
    "mae": ("MAE", "", "the mean absolute error, in the target's units"),
    "r2": ("R²", "z.3f", "the share of the variance that is explained"),
}


class Score(NamedTuple):
    """A score holds a measure's name, value, 95% interval and meaning, as text."""

    name: str
    value: str
    interval: str
    meaning: str = ""

    def __str__(self) -> str:
        return f"{self.value} (95%: {self.interval})"


class TermRow(NamedTuple):
    """This holds one line of a formula as text. A number's formula has no odds ratios."""

    name: str
    coefficient: str
    odds_ratio: str


class RuleRow(NamedTuple):
    """This holds one leaf of a tree as text."""

    conditions: str
    prediction: str
    rows: str


class FeatureRow(NamedTuple):
    """This holds how often a feature was chosen again, and what can take its place."""

    name: str
    is_recommended: bool
    share: float
    stand_ins: list[str]


class Answer:
    """An answer gives the words and numbers of a recommendation. No subset gets two errors.

    Attributes:
        case: The case that it is of.
        record: The contents of recommendation.json.
        loss: What its errors are, which need not be what the landscape's are.
        features: The names of the recommended features.
        test: The result on an outside cohort, if there is one.
    """

    def __init__(self, case: Case, record: dict[str, Any], test: dict[str, Any] | None) -> None:
        self.case, self.record, self.test = case, record, test
        self.loss = loss_of_header(record)
        self.features: list[str] = record["features"]

    @property
    def is_regression(self) -> bool:
        """Whether a number is predicted."""
        return self.record["task"] == REGRESSION

    @property
    def has_model(self) -> bool:
        """Whether the model takes any column, if only one that is always included."""
        return bool(self.record["estimator"]["columns"])

    @property
    def keeps_all(self) -> bool:
        """Whether every feature is recommended."""
        return len(self.features) == self.case.n

    @property
    def feature_list(self) -> str:
        """The recommended features, or the first of them and how many more there are."""
        return listed(self.features, _MOST_FEATURES)

    @property
    def model(self) -> str:
        """The model in words, and who chose it."""
        if not self.has_model:
            return "none"
        origin = "chosen by featscape" if self.case.chooses_model else "as set for the study"
        return f"{self.record['model_in_words']}, {origin}"

    @property
    def measure(self) -> str:
        """What the quoted errors are called within a sentence. A regression's are in its units."""
        return self.loss.unit_label or self.loss.label

    def amount(self, error: float) -> str:
        """Write an error as the quoted one is written."""
        if self.loss.unit_label is None:
            return self.loss.format(error)
        return self.loss.describe_in_units(error).removeprefix(self.loss.unit_label).strip()

    def quote(self, figures: Mapping[str, Any]) -> Score:
        """Word the `error`, `low` and `high` of the record, of the test or of a front's row."""
        write = self.loss.format_in_units if self.loss.unit_label else self.loss.format_number
        interval = f"{write(figures['low'])} to {write(figures['high'])}"
        return Score(capitalised(self.measure), self.amount(figures["error"]), interval)

    @property
    def quoted(self) -> Score:
        """The one number to quote, with its interval."""
        return self.quote(self.record)

    @property
    def comparisons(self) -> list[str]:
        """Sentences on the error with no features, and on what the answer loses against all."""
        record, n, sentences = self.record, self.case.n, []
        if self.features:
            sentences.append(self.describe_baseline(record))
        if self.keeps_all:
            return [*sentences, "No feature is left out."]
        model = record["all_features_model_in_words"]
        model = f"the best model, {model}" if self.case.chooses_model else "the same model"
        sentences.append(f"With all {n:,} and {model}: {self.amount(record['all_features'])}.")
        return [*sentences, self._describe_gap()]

    def describe_baseline(self, figures: Mapping[str, Any]) -> str:
        """Give the error of the record or of the test with none of the features."""
        name = self.record["baseline_name"]
        without = f"only {name}" if self.case.source.get("always") else f"no features, by {name}"
        return f"With {without}: {self.amount(figures['baseline'])}."

    def _describe_gap(self) -> str:
        """Say what the answer loses against all the features, on the same rows."""
        gap, measure = self.record["gap"], self.loss.unit_label or noun(self.loss)
        count = f"{len(self.features):,}" if self.features else "none"
        fewer = f"Using {count} in place of {self.case.n:,}"
        if gap["low"] == gap["high"] == 0:
            # As when neither ever predicts a rare class. That is no interval for other rows.
            return f"{fewer} made no difference to the {measure} on the tested rows."
        value, low, high = (self._difference(gap[end]) for end in ("value", "low", "high"))
        unit = " points" if self.loss.is_rate else ""
        return f"{fewer} changes the {measure} by {value}{unit} (95%: {low} to {high})."

    def _difference(self, gap: float) -> str:
        """Write a gap between two errors with its sign, in the units of the quoted one."""
        if self.loss.is_rate:
            return f"{100 * gap:+z.1f}"
        if self.loss.unit_label:
            # A root is not linear, so the gap takes the slope between the two errors themselves.
            lower, higher = sorted([self.record["error"], self.record["all_features"]])
            higher = max(higher, lower + _SMALL_STEP)
            gap *= (self.loss.in_units(higher) - self.loss.in_units(lower)) / (higher - lower)
        return f"{gap:+,.0f}" if abs(gap) >= 100 else f"{gap:+z.2g}"

    def scores(self, figures: Mapping[str, Any]) -> list[Score]:
        """Word the `scores` of the record or of the test."""
        rows = []
        for key, (name, spec, meaning) in _MEASURES.items():
            if key in figures["scores"]:
                ends = (figures["scores"][key][end] for end in ("value", "low", "high"))
                value, low, high = (format(end, spec) if spec else _in_units(end) for end in ends)
                rows.append(Score(name, value, f"{low} to {high}", meaning))
        return rows

    @property
    def scores_note(self) -> str:
        """Which class the scores take for the positive one, or that they are of a regression."""
        classes = self.record["classes"]
        if self.is_regression:
            return "This is a regression: the target is a number."
        if len(classes) == 2:
            positive = f"The positive class is {classes[1]!r}, and the negative one {classes[0]!r}."
        else:
            positive = "Each class is the positive one in turn, and the mean is given."
        return f"{positive} A row is called by its likeliest class."

    @property
    def formulas(self) -> dict[str, list[TermRow]]:
        """The terms of each formula under its heading, if the model has any that are short."""
        formula = self.record["estimator"]["formula"]
        if formula is None or self._coefficients > _MOST_COEFFICIENTS:
            return {}
        if formula["outputs"] is None:
            return {"The prediction": [_term_row(term, 0, False) for term in formula["terms"]]}
        return {
            f"The log odds of {output!r} against {formula['reference']!r}": [
                _term_row(term, position, True) for term in formula["terms"]
            ]
            for position, output in enumerate(formula["outputs"])
        }

    @property
    def _coefficients(self) -> int:
        formula = self.record["estimator"]["formula"]
        return sum(len(term["coefficients"]) for term in formula["terms"]) if formula else 0

    @property
    def missing_values(self) -> str:
        """What the formula takes each missing number as, or nothing if it has no numbers."""
        terms = self.record["estimator"]["formula"]["terms"]
        numbers = [term for term in terms if term["missing_as"] is not None]
        return ", ".join(f"{term['name']} = {term['missing_as']:.6g}" for term in numbers)

    @property
    def rules(self) -> list[RuleRow]:
        """The rules of a small tree. Any other model has none."""
        rows = []
        for rule in self.record["estimator"]["rules"] or []:
            texts = [condition["text"] for condition in rule["conditions"]]
            if len(texts) > 1:
                texts = [f"({text})" if " or " in text else text for text in texts]
            if rule["shares"] is None:
                prediction = f"{rule['prediction']:.6g}"
            else:
                prediction = f"{rule['prediction']!r} ({max(rule['shares']):.0%})"
            conditions = " and ".join(texts) or "always"
            rows.append(RuleRow(conditions, prediction, counted(rule["rows"], "row")))
        return rows

    @property
    def why_no_formula(self) -> str:
        """Why neither a formula nor rules are shown, for a model that has none to show."""
        if self._coefficients:
            return f"Its {self._coefficients:,} coefficients are in recommendation.json."
        return "The model has no short formula or rules."

    @property
    def feature_rows(self) -> list[FeatureRow]:
        """The recommended features, and then the few others that were chosen most often.

        There are none if the recommendation is not what the search chose.
        """
        if not self.features or self.record["keeps_everything"]:
            return []
        shares, recommended = self.record["frequency"], set(self.features)
        ranked = sorted(shares, key=lambda name: -shares[name])
        ours = [name for name in ranked if name in recommended]
        others = [name for name in ranked if shares[name] and name not in recommended]
        stand_ins = self.record["stand_ins"]
        return [
            FeatureRow(
                name,
                name in recommended,
                shares[name],
                [*stand_ins.get(name, [])[:_MOST_STAND_INS]],
            )
            for name in ours[:_MOST_FEATURES] + others[:_MOST_OTHERS]
        ]

    def predict_command(self, results: str, is_alone: bool = False) -> str:
        """Return the command that predicts with this model, given the folder of the run.

        It names the case, unless that `is_alone` in recommending.
        """
        folder = results if is_alone else f"{results}/{self.case.name}"
        return f"featscape predict {shlex.quote(folder)} NEW_FILE --out predictions.csv"

    @property
    def about_landscape(self) -> str:
        """Why the best subset of the landscape of an automatic answer may be another one."""
        settings = self.case.settings
        model = "least squares" if self.is_regression else "linear discriminant analysis (LDA)"
        return (
            f"This landscape is that of {model}, by {noun(settings.loss)}, since that is quick for "
            "so many subsets. Its best subset may differ from the recommendation, which was judged "
            "with other models too, on other splits, and gives up a little for a shorter list."
        )


def _in_units(amount: float) -> str:
    return f"{amount:,.0f}" if 100 <= amount < 1e12 else f"{amount:.3g}"


def _term_row(term: Mapping[str, Any], output: int, has_odds: bool) -> TermRow:
    coefficient = term["coefficients"][output]
    if term["kind"] == "reference":
        return TermRow(term["name"], "reference", "1" if has_odds else "")
    odds_ratio = ""
    if has_odds and term["kind"] != "intercept":
        # A ratio near 1, as for a column in small units, needs more digits to show its distance.
        digits = (
            2 - math.floor(math.log10(abs(coefficient))) if 1e-9 < abs(coefficient) < 0.1 else 3
        )
        odds_ratio = f"{math.exp(min(coefficient, _LARGEST_EXPONENT)):.{digits}g}"
    return TermRow(term["name"], f"{coefficient:+z.5g}", odds_ratio)
