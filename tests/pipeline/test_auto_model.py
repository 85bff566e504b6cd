"""A run that recommends chooses the model too, as `fs.recommend` does."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from stores import planned, score

import featscape as fs
from featscape.execution import resources
from featscape.execution.machine import Machine
from featscape.execution.partitions import Partition
from featscape.pipeline.problems import read_problem
from featscape.selection.effort import search_repeats
from featscape.stages.recommend import save_recommendation


def write_table(folder, rows=60, features=3):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, features)).round(2)).add_prefix("x")
    table["amount"] = (3 * table["x0"] + rng.normal(size=rows)).round(2)
    table["label"] = np.where(table["amount"] > 0, "ill", "well")
    table.to_csv(folder / "t.csv", index=False)


def plan(folder, target="label", **study):
    other = "amount" if target == "label" else "label"
    dataset = {"path": str(folder / "t.csv"), "target": target, "ignore": [other]}
    config = {"datasets": {"t": dataset}, "studies": {"s": study}, "execution": {"shards": 1}}
    return planned(config, folder / "out")


@pytest.mark.long_compile
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("label", {}),
        ("amount", {"max_size": 2, "costs": {"x0": 2}}),
        ("label", {"metric": "balanced", "holdout": 0.3}),
        ("amount", {"metric": "absolute", "folds": 3}),
    ],
)
def test_a_run_gives_the_recommendation_and_the_landscape_of_python(tmp_path, target, options):
    write_table(tmp_path)
    run = plan(tmp_path, target, **options)
    (case,) = run.cases
    land = fs.open(score(run))
    save_recommendation(case, read_problem(case)[0], 2, tmp_path / "choice.json")
    table = pd.read_csv(tmp_path / "t.csv")
    expected = fs.recommend(table[["x0", "x1", "x2"]], table[target], **options)
    assert "x0" in expected.features
    assert (tmp_path / "choice.json").read_text() == json.dumps(expected.as_json(), indent=1)
    assert np.array_equal(land.errors, expected.landscape.errors)


@pytest.mark.parametrize(
    "study",
    [
        {"model": "tree"},
        {"params": {"max_depth": 2}},
        {"split": "per-subset"},
        {"split": "per-subset", "control": True},
        {"recommend": False},
        {"noise": True},
    ],
)
def test_options_of_one_model_mean_the_tree(tmp_path, study):
    write_table(tmp_path)
    (case,) = plan(tmp_path, **study).cases
    assert (case.chooses_model, case.settings.model, case.repeats) == (False, "tree", 32)
    if study.keys() != {"model"}:
        with pytest.raises(fs.FeatscapeError, match=r"[Nn]ame (a model|it in place of auto)"):
            plan(tmp_path, model="auto", **study)


def test_in_one_study_only_the_datasets_that_get_a_recommendation_choose_a_model(tmp_path):
    write_table(tmp_path)
    cases = plan(tmp_path, datasets=["t", "glass"]).cases
    assert [(case.settings.model, case.repeats) for case in cases] == [("lda", 8), ("tree", 32)]


def test_a_landscape_alone_refuses_auto():
    with pytest.raises(fs.FeatscapeError, match="is for a recommendation"):
        fs.evaluate(np.eye(20)[:, :2], np.arange(20) % 2, model="auto")


@pytest.mark.parametrize(
    ("features", "study", "advice"),
    [
        (3, {}, None),
        (30, {"max_size": 2}, None),
        (30, {"budget": 5000}, None),
        (30, {}, "the whole landscape, name a model, as in --model lda."),
        (300, {}, "--model lda --max-size 3."),
    ],
)
def test_a_cap_that_nobody_asked_for_is_announced(tmp_path, features, study, advice):
    write_table(tmp_path, features=features)
    (case,) = plan(tmp_path, **study).cases
    assert case.chooses_model and not case.folds
    assert case.cap_notice.endswith(advice) if advice else case.cap_notice is None


def test_a_long_choice_goes_to_the_queue_with_threads_that_fit_the_node(tmp_path):
    write_table(tmp_path)
    (small,) = plan(tmp_path).cases
    long = replace(small, rows=5000, n=30, max_size=2)
    tall = replace(small, rows=10**6, n=5, repeats=1)
    machine = Machine({"mode": "slurm"}, cores=2)
    machine.partition = Partition(node_cpus=16, node_mb=8000)
    assert [machine.queues_recommending(case) for case in (small, long, tall)] == [
        False,
        True,
        True,
    ]
    assert [machine.recommending_threads(case) for case in (small, long, tall)] == [1, 6, 3]
    assert resources.handling_minutes(tall) > resources.handling_minutes(
        replace(tall, choosing=None)
    )
    assert Machine({}, cores=2).recommending_threads(small) == 2


@pytest.mark.parametrize(
    ("rows", "n", "seconds", "megabytes"),
    [  # as measured on one thread
        (300, 10, 1.2, None),
        (4000, 5, 4, None),
        (5000, 30, 20, 450),
        (14_000, 10, 15, None),
        (100_000, 20, 20, 630),
        (100_000, 20, 70, None),  # where a forest wins
        (1000, 3000, 12, 810),
        (200, 20_000, 50, 1700),
    ],
)
def test_the_needs_of_choosing_are_right_to_a_factor_of_two(tmp_path, rows, n, seconds, megabytes):
    write_table(tmp_path)
    case = replace(
        plan(tmp_path).cases[0], rows=rows, n=n, repeats=search_repeats(rows), max_size=1
    )
    assert 1 / 2 < resources.recommending_seconds(case) / seconds < 2
    if megabytes:
        assert 1 / 2 < resources.recommending_mb(case) / megabytes < 2


def test_a_million_rows_are_not_refused_in_eight_gigabytes(tmp_path):
    write_table(tmp_path)
    case = replace(plan(tmp_path).cases[0], rows=10**6, n=20, repeats=1, max_size=2)
    assert resources.largest_job(case)[1] < 8000


def test_the_command_divides_a_small_case_as_the_workflow_does_under_a_profile(tmp_path):
    def shards(**execution):
        config = {"studies": {"s": {"datasets": ["seeds"]}}, "execution": execution}
        return planned(config, tmp_path).cases[0].shards

    assert shards() == 0
    assert shards(mode="slurm") == shards(mode="slurm", launcher="srun --mpi=pmi2") == 1
