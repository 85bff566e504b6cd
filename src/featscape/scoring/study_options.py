"""The options of a study, each declared once.

The checks, the flags and the config's schema are made from these. To add an option, add it to the
group that it belongs to. If Python takes that group, also add the keyword where the comment above
the group says. `tests/test_options.py` names any signature or page of the docs that then differs.
"""

from collections.abc import Mapping
from typing import Any

from featscape.core.declaring import (
    SWITCH,
    TEXT,
    Option,
    Values,
    is_list,
    list_of,
    number_between,
    number_from,
    one_of,
    whole_number,
)
from featscape.core.limits import MAX_BUDGET, MAX_COLUMNS, MAX_REPEATS
from featscape.scoring.losses import LOSSES, TASKS

# As a model, this leaves the choice of the model to the recommendation.
AUTO = "auto"
_DEFAULT_MODEL = "tree"
# In Python, these keywords are short for an entry of `params`.
SHORT_PARAMS = ("max_depth", "min_samples_leaf")
# For choosing features: enough that the best subset owes little to a lucky split.
_CHOOSING_REPEATS = 32

_SEED = whole_number(0, 2**32 - 1)
_MODEL = TEXT._replace(
    requirement="be a model's name, an import path or a scikit-learn estimator",
    accepts=lambda value: isinstance(value, str) or hasattr(value, "fit"),
)
_METRIC = TEXT._replace(
    requirement=f"be one of {', '.join(LOSSES)}, or a function or its import path",
    accepts=lambda value: (
        callable(value) or (isinstance(value, str) and (value in LOSSES or "." in value))
    ),
)
_PARAMS = Values(
    "map the names of the model's parameters to their values",
    lambda value: isinstance(value, Mapping) and all(isinstance(key, str) for key in value),
    {"type": "object"},
    flag_type=list[str],
    convert=dict,
)
_COSTS = Values(
    "map features to their costs, or list the costs of all in order",
    lambda value: isinstance(value, Mapping) or is_list(value),
    {"type": "object", "additionalProperties": {"type": ["number", "string"]}},
    flag_type=list[str],
)
_EPSILON = Values(
    "be a number or a fraction",
    lambda value: isinstance(value, int | float | str),
    {"type": ["number", "string"]},
)

TASK = Option(
    "task",
    one_of(*TASKS),
    "Whether the target holds classes or numbers: classification or regression.",
    study_default="regression for a plainly continuous target",
)

# What decides a subset's error. Each is a field of `Settings`, and a keyword of `evaluate` and of
# `ExhaustiveSelector`. `recommend` and `sample` take whatever `evaluate` does.
SCORING_OPTIONS = (
    TASK,
    Option(
        "model",
        _MODEL,
        "The model: tree, naive-bayes, lda, knn, logistic, linear, random-forest, kernel, svm, or "
        "an import path.",
        _DEFAULT_MODEL,
        study_default=f"{AUTO}, so that the recommendation chooses; with none, {_DEFAULT_MODEL}",
    ),
    Option(
        "params", _PARAMS, "The model's parameters.", {}, flag_name="--param", flag_form="KEY=VALUE"
    ),
    Option(
        "split",
        one_of("shared", "per-subset"),
        "Whether all subsets are scored on the same splits: shared or per-subset.",
        "shared",
    ),
    Option(
        "repeats",
        whole_number(1, MAX_REPEATS),
        "How many splits, or how many rounds of folds.",
        1,
        study_default=f"{_CHOOSING_REPEATS}, or 1 with folds, or a few with the model {AUTO}",
    ),
    Option("test_size", number_between(0, 1), "The share of the rows that a split tests.", 0.3),
    Option("folds", whole_number(2, MAX_REPEATS), "Use k-fold splits with this many folds."),
    Option("stratify", SWITCH, "Keep each class's share the same in every test set.", False),
    Option("seed", _SEED, "Decides the splits, the tie order and the model's own randomness.", 0),
    Option(
        "ties",
        one_of("random", "first"),
        "Which column wins among a tree's equally good cuts: random or first.",
        "random",
    ),
    Option(
        "metric",
        _METRIC,
        "What is minimised: error, balanced, brier, log-loss or auc for classes, squared or "
        "absolute for numbers, or the import path of a loss function.",
        study_default="error, or squared for numbers",
    ),
    Option("control", SWITCH, "Ignore the subset, and fit all the features on its split.", False),
)

# `evaluate` takes this too.
MAX_SIZE = Option(
    "max_size",
    whole_number(1, MAX_COLUMNS),
    "The most features in a subset that is scored or chosen.",
)

# How a subset is searched for and chosen. Each is a keyword of `recommend` and of
# `ExhaustiveSelector`.
CHOOSING_OPTIONS = (
    Option(
        "costs",
        _COSTS,
        "What features cost; the others cost 1. The cheapest subset is then chosen, in place of "
        "the smallest.",
        flag_name="--cost",
        flag_form="FEATURE=COST",
    ),
    MAX_SIZE,
    Option(
        "budget",
        whole_number(1, MAX_BUDGET),
        "Score only this many subsets, for a table with many features.",
    ),
    Option(
        "holdout",
        number_from(0, 0.5),
        "Keep this share of the rows out of the search, and quote the error on them.",
        0,
        study_default="0, or 0.2 with no recommendation",
    ),
)

# What a run scores. Python takes none of these.
RUN_OPTIONS = (
    Option(
        "recommend", SWITCH, "Whether to recommend a subset.", study_default="true for a data file"
    ),
    Option(
        "seeds",
        list_of(_SEED, minItems=1, uniqueItems=True),
        "Make one study for each of these seeds.",
    ),
    Option(
        "search_epsilons",
        list_of(_EPSILON, minItems=1),
        "The epsilons at which a sample searches.",
    ),
    Option("noise", SWITCH, "Count the optima with 1, 2, 4, ... of the repeats.", False),
)

# What a run makes of the scores. Python takes none of these.
OUTPUT_OPTIONS = (
    Option(
        "neighbourhood",
        one_of("flip", "swap"),
        "The moves between subsets: flip adds or drops a feature, and swap also exchanges one.",
        "flip",
    ),
    Option("figures", SWITCH, "Draw the maps, hexbins and networks.", True),
    Option(
        "insights",
        one_of(True, False, "brief"),
        "Measure difficulty, stability and all epsilons: true, false or brief.",
        True,
    ),
    Option("pages", SWITCH, "Give each case a page in the report.", True),
)

STUDY_OPTIONS = (*SCORING_OPTIONS, *CHOOSING_OPTIONS, *RUN_OPTIONS, *OUTPUT_OPTIONS)


def is_auto(model: Any) -> bool:
    """Tell whether a model, which may be any object, is the word that leaves it to featscape."""
    return isinstance(model, str) and model == AUTO


def chooses_model(options: Mapping[str, Any]) -> bool:
    """Tell whether a recommendation with these options chooses the model too.

    Parameters, splits for each subset and a study of noise are those of one model. Without a name,
    that is a tree.
    """
    has_short_params = any(options.get(key) is not None for key in SHORT_PARAMS)
    has_params = has_short_params or bool(options.get("params"))
    split = options.get("split")
    is_per_subset = isinstance(split, str) and split == "per-subset"
    has_one_model = has_params or is_per_subset or options.get("noise", False)
    return is_auto(options.get("model", AUTO)) and not has_one_model


def with_one_model(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return options with the defaults for choosing features under one model.

    The model is a tree. The repeats are many random splits, or one round of any others.
    """
    filled = dict(options)
    if is_auto(options.get("model", AUTO)):
        filled["model"] = _DEFAULT_MODEL
    if options.get("repeats") is None:
        are_random = (
            isinstance(options.get("split", "shared"), str) and options.get("folds") is None
        )
        filled["repeats"] = _CHOOSING_REPEATS if are_random else 1
    return filled
