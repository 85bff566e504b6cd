"""Each option is declared once, and all that takes it follows the declaration."""

import inspect
import re
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import typer
from jsonschema import Draft202012Validator
from running import ROOT
from sklearn.base import clone
from sklearn.model_selection import KFold
from typer.testing import CliRunner

import featscape as fs
from featscape.cli.options import EXECUTION, with_choices
from featscape.data.dataset_options import (
    DATASET_OPTIONS,
    FEATURE_OPTIONS,
    KEEP,
    READING_OPTIONS,
)
from featscape.parallel.keeping_repeats import KEEP_REPEATS
from featscape.pipeline.config import complete, config_schema
from featscape.pipeline.target import config_for
from featscape.scoring.models import MODELS
from featscape.scoring.settings import Settings
from featscape.scoring.study_options import (
    CHOOSING_OPTIONS,
    MAX_SIZE,
    SCORING_OPTIONS,
    STUDY_OPTIONS,
)

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X[:, 0] > 0
PYTHON_ONLY = [
    "max_depth",
    "min_samples_leaf",
    "groups",
    "time",
    "sample_weight",
    "feature_names",
    "threads",
    "progress",
]
OF_EVALUATE = (*SCORING_OPTIONS, *FEATURE_OPTIONS, KEEP, KEEP_REPEATS, MAX_SIZE)


def declared(options):
    """A signature has None in place of an empty mapping, which callers would share."""
    return {option.name: None if option.default == {} else option.default for option in options}


def defaults(function, but=()):
    parameters = inspect.signature(function).parameters
    return {name: each.default for name, each in parameters.items() if name not in but}


def test_settings_have_the_declared_fields_and_defaults():
    settled = {"task": "classification", "metric": "error", "weighted": False}
    assert asdict(Settings()) == {each.name: each.default for each in SCORING_OPTIONS} | settled


def test_evaluate_and_sample_take_the_declared_options():
    assert defaults(fs.evaluate, but=["X", "y", *PYTHON_ONLY]) == declared(OF_EVALUATE)
    assert defaults(fs.sample, but=["budget", "epsilons"]) == defaults(fs.evaluate, ["max_size"])


def test_recommend_and_the_selector_take_those_and_the_options_for_choosing():
    expected = defaults(fs.evaluate, but=["control", "keep_repeats"]) | declared(CHOOSING_OPTIONS)
    assert defaults(fs.recommend) == expected | {"model": "auto", "repeats": None}
    selector = defaults(fs.ExhaustiveSelector, but=["epsilon"])
    assert selector == defaults(fs.recommend, but=["X", "y", "groups", "time", "sample_weight"])


def test_the_reader_takes_the_declared_options():
    expected = declared(READING_OPTIONS) | {"target": inspect.Parameter.empty}
    assert defaults(fs.read_table, but=["path"]) == expected


@pytest.mark.parametrize(
    ("function", "options"), [("evaluate", OF_EVALUATE), ("recommend", CHOOSING_OPTIONS)]
)
def test_a_docstring_starts_each_option_with_its_declared_help(function, options):
    text = " ".join(getattr(fs, function).__doc__.split())
    assert [each.name for each in options if f" {each.name}: {each.help}" not in text] == []


def test_the_help_of_model_names_every_model():
    (option,) = (option for option in SCORING_OPTIONS if option.name == "model")
    assert [name for name in MODELS if f" {name}," not in option.help] == []


def documented(page, heading):
    """The keys in the first column of the tables under a heading."""
    section = (ROOT / "docs" / page).read_text("utf-8").split(f"# {heading}\n")[1].split("\n#")[0]
    first_cells = re.findall(r"^\| (.*?) \|", section, re.M)
    return set(re.findall(r"`(\w+)`", " ".join(first_cells)))


def test_the_docs_list_exactly_the_keys_of_the_schema():
    parts = config_schema()["$defs"]
    assert documented("config.md", "Studies") == set(parts["study"]["properties"])
    of_datasets = documented("config.md", "Datasets") | documented("data.md", "Options")
    assert of_datasets == set(parts["dataset"]["properties"])


def test_the_schema_is_valid_and_has_a_key_for_each_flag():
    Draft202012Validator.check_schema(config_schema())
    assert set(EXECUTION) <= set(config_schema()["$defs"]["execution"]["properties"])


def config_from_flags(path, flags):
    app, configs = typer.Typer(add_completion=False), []

    @app.command()
    @with_choices
    def command(*, choices):
        configs.append(config_for(str(path), choices.reading, choices.study)[0])

    result = CliRunner().invoke(app, flags.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return configs[0] if configs else result.output


def test_every_option_has_a_flag(monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 300)
    shown = config_from_flags("", "--help").split()
    assert [
        each.flag for each in (*DATASET_OPTIONS, *STUDY_OPTIONS) if each.flag not in shown
    ] == []


def test_flags_become_the_keys_of_a_config(tmp_path):
    (tmp_path / "t.csv").touch()
    flags = (
        "--target y --feature-groups g=a --feature-groups g=b --missing-in a=b=0 --ties first "
        "--no-figures --insights false --seeds 1 --seeds 2 --budget 99 --search-epsilons 0.5"
    )
    config = complete(config_from_flags(tmp_path / "t.csv", flags), tmp_path)
    assert config["datasets"]["t"]["feature_groups"] == {"g": ["a", "b"]}
    assert config["datasets"]["t"]["missing"] == {"a=b": ["0"]}
    expected = {"ties": "first", "figures": False, "insights": False, "search_epsilons": ["1/2"]}
    assert expected.items() <= config["studies"]["main-seed2"].items()


@pytest.mark.parametrize(
    ("module", "slow"), [("cli", {"numpy", "pandas"}), ("selection.choosing", {"pandas", "numba"})]
)
def test_starting_the_command_and_checking_options_load_no_slow_library(module, slow):
    code = f"import sys, featscape.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert f"featscape.{module}" in loaded and not slow & set(loaded)


def test_the_selector_passes_its_parameters_on():
    options = {"holdout": 0.25, "max_depth": 2, "feature_names": ["a", "b", "c"], "repeats": 2}
    selector = clone(fs.ExhaustiveSelector(**options)).fit(X, Y)
    assert selector.recommendation_.as_json() == fs.recommend(X, Y, **options).as_json()
    with pytest.raises(fs.FeatscapeError, match="leave epsilon out"):
        selector.set_params(epsilon=0).fit(X, Y)


@pytest.mark.parametrize("name", list(defaults(fs.recommend, but=["X", "y"])))
def test_a_wrong_value_gets_an_error_that_names_the_option(name):
    wrong = [object(), -1.5, float("nan"), b"x", "given", np.ones((2, 2)), [[1], 2], {1: object()}]
    for value in wrong:
        with pytest.raises(fs.FeatscapeError, match=name):
            fs.recommend(X, Y, **{name: value})


@pytest.mark.parametrize(
    ("split", "cause"), [("given", "pass the splits themselves"), (KFold, r"such as KFold\(\)")]
)
def test_a_split_that_gives_no_rows_says_what_to_pass(split, cause):
    with pytest.raises(fs.FeatscapeError, match=cause):
        fs.evaluate(X, Y, split=split)


@pytest.mark.parametrize("option", STUDY_OPTIONS, ids=lambda option: option.name)
def test_a_wrong_value_in_a_config_gets_an_error_that_names_the_key(option, tmp_path):
    for value in (float("nan"), 2.0, [[1]], None):
        with pytest.raises(fs.FeatscapeError, match=option.name):
            complete({"studies": {"s": {"datasets": ["seeds"], option.name: value}}}, tmp_path)


def test_numpys_scalars_become_plain_values_that_a_store_can_hold(tmp_path):
    land = fs.evaluate(X, Y, stratify=np.True_, test_size=np.float32(0.25))
    land.save(tmp_path / "land.h5")
    settings = fs.open(tmp_path / "land.h5").info["settings"]
    assert settings["stratify"] is True and settings["test_size"] == 0.25
