"""A run stops at subjects when it is planned, and reports copies and giveaways."""

import json

import leaky_tables as tables
import numpy as np
import pytest
from running import featscape, text_of

import featscape as fs
from featscape.pipeline.config import complete
from featscape.pipeline.planning import plan_run


def plan(folder, dataset, **study):
    source = {"path": str(folder / "t.csv"), "target": "y", **dataset}
    config = complete(
        {"datasets": {"t": source}, "studies": {"s": {"datasets": ["t"], **study}}}, folder
    )
    said = []
    return plan_run(config, folder / "out", {}, said.append).cases[0], said


def test_planning_stops_at_subjects_until_they_are_settled(tmp_path):
    X, y, owners = tables.subjects(np.random.default_rng(0), 14, 40)
    X.assign(well=owners, y=y).to_csv(tmp_path / "t.csv", index=False)
    expected = r"(?s)Column 'well'.*add: --group-by well\n.*add: --keep well$"
    for study in ({}, {"recommend": False}):
        with pytest.raises(fs.FeatscapeError, match=expected):
            plan(tmp_path, {}, **study)
    assert plan(tmp_path, {}, recommend=False, holdout=0)[0].n == 4
    assert plan(tmp_path, {"group_by": "well", "keep": ["well"]})[0].n == 3
    assert plan(tmp_path, {"ignore": ["well"]})[0].n == 3
    for column in ("WELL", 4):
        assert plan(tmp_path, {"keep": [column]})[0].n == 4


def test_a_case_takes_the_settings_that_its_copies_allow(tmp_path):
    X, y, _ = tables.oversampled(np.random.default_rng(0))
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    case, said = plan(tmp_path, {}, split="per-subset")
    assert case.key == plan(tmp_path, {}, split="shared", model="tree")[0].key
    assert "scored on shared splits" in said[-1]
    assert plan(tmp_path, {}, split="per-subset", recommend=False)[0].settings.split == "per-subset"


def test_a_run_reports_copies_and_a_giveaway_and_its_store_verifies(tmp_path):
    X, y, _ = tables.oversampled(np.random.default_rng(0))
    X.assign(refund=1 - y, y=y).to_csv(tmp_path / "t.csv", index=False)
    options = "--target", "y", "--holdout", 0.2, "--model", "tree"
    printed = featscape("run", "t.csv", *options, cwd=tmp_path)
    case = tmp_path / "results/main/t"
    choice = json.loads((case / "recommendation.json").read_text())
    assert (choice["copies"], choice["giveaways"]) == (150, {"refund": 0})
    assert len(choice["notes"]) == 2
    for note in choice["notes"]:
        assert note in printed and note in text_of(tmp_path / "results/index.html")
    verified = featscape("verify", case / "fitness.h5", "--data", tmp_path / "t.csv")
    assert "give the same errors" in verified
