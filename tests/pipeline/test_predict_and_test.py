"""`featscape predict` and a dataset's `test` apply the recommended model to other files."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from stores import planned, score
from typer.testing import CliRunner

import featscape as fs
from featscape.cli import app
from featscape.folder.data_files import find_data_file, remember_data_files
from featscape.pipeline.problems import read_problem
from featscape.stages.outside_test import save_test
from featscape.stages.recommend import save_recommendation

FEATURES = ["dose", "site", "noise"]
LDA = {"model": "lda", "repeats": 2}


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"dose": rng.normal(size=rows).round(3)})
    table["site"] = rng.choice(["arm", "leg"], rows)
    table["noise"] = rng.normal(size=rows).round(3)
    table["amount"] = (
        2 * table["dose"] + 4 * (table["site"] == "arm") + rng.normal(size=rows)
    ).round(2)
    table["label"] = np.where(table["amount"] > 2, "ill", "well")
    return table


def plan(folder, study=LDA, target="label", name="s", **dataset):
    other = "amount" if target == "label" else "label"
    dataset |= {"path": str(folder / "t.csv"), "target": target, "ignore": [other]}
    config = {"datasets": {"t": dataset}, "studies": {name: study}, "execution": {"shards": 1}}
    return planned(config, folder / "out")


def recommend(folder, *arguments, table=None, **options):
    (patients(80, 0) if table is None else table).to_csv(folder / "t.csv", index=False)
    run = plan(folder, *arguments, **options)
    (case,) = run.cases
    score(run)
    remember_data_files(run.folder, run.cases)
    save_recommendation(case, read_problem(case)[0], 1, case.folder.recommendation)
    return case


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    recommend(folder)
    return folder


def predict(folder, new_file, *flags):
    words = ["predict", folder / "out", new_file, *flags]
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})


def outside(folder, cohort, *arguments, **options):
    cohort.to_csv(folder / "cohort.csv", index=False)
    (case,) = plan(folder, *arguments, test=str(folder / "cohort.csv"), **options).cases
    save_test(case, 1, case.folder.test)
    return json.loads(case.folder.test.read_bytes())


@pytest.mark.parametrize(
    ("target", "study"),
    [
        ("label", LDA),
        pytest.param("label", {}, marks=pytest.mark.slow),
        pytest.param("label", {"metric": "balanced", "holdout": 0.3}, marks=pytest.mark.slow),
        pytest.param("amount", {"metric": "absolute"}, marks=pytest.mark.slow),
        pytest.param("label", {"model": "tree", "split": "per-subset"}, marks=pytest.mark.slow),
        pytest.param(
            "amount",
            {"model": "random-forest", "params": {"n_estimators": 5}, "repeats": 1, "seed": 3},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_predictions_are_those_of_the_estimator_in_python(tmp_path, target, study):
    recommend(tmp_path, study, target)
    table, new = patients(80, 0), patients(30, 1)[FEATURES]
    new.loc[3, "dose"], new.loc[4, "site"] = np.nan, "neck"
    estimator = fs.recommend(table[FEATURES], table[target], **study).estimator
    new[estimator.feature_names_in_[::-1]].to_parquet(tmp_path / "new.parquet")
    result = predict(tmp_path, tmp_path / "new.parquet")
    found = printed(result)
    assert found["predicted"].tolist() == estimator.predict(new).tolist()
    if target == "label":
        assert list(found) == ["predicted", "probability_ill", "probability_well"]
        assert np.allclose(found.iloc[:, 1:], estimator.predict_proba(new), rtol=1e-12, atol=0)
    assert "table lacks: site (1 row)" in result.stderr and "cells: dose (1 row)" in result.stderr


def test_every_row_is_kept_with_its_id_even_if_all_its_cells_are_missing(folder, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("Patients\n\nid;SITE;dose\n;;\n007;Arm;3,5\n\n;;\n=1+1;leg;-3,5\n;;\n")
    result = predict(folder, new, "--id", "id")
    found = printed(result)
    assert found["id"].fillna("").tolist() == ["", "007", "", "'=1+1", ""]
    assert "table lacks" not in result.stderr
    assert found["predicted"][[1, 3]].tolist() == ["ill", "well"]
    assert found["probability_ill"][[0, 2, 4]].nunique() == 1


def test_no_file_is_replaced_unasked_and_no_input_ever(folder, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "mine.csv"
    patients(5, 1).to_csv(new, index=False)
    out.write_text("mine")
    with pytest.raises(fs.FeatscapeError, match="add --force"):
        predict(folder, new, "--out", out)
    for path in (new, folder / "t.csv"):
        with pytest.raises(fs.FeatscapeError, match="files that are read"):
            predict(folder, new, "--out", path, "--force")
    with pytest.raises(fs.FeatscapeError, match="written as CSV"):
        predict(folder, new, "--out", tmp_path / "p.xlsx")
    assert out.read_text() == "mine"
    predict(folder, new, "--out", out, "--force")
    assert out.read_text() == predict(folder, new).stdout


def test_the_table_may_move_but_not_change(folder, tmp_path):
    new, table = tmp_path / "new.csv", patients(80, 0)
    patients(5, 1).to_csv(new, index=False)
    table.to_csv(tmp_path / "moved.csv", index=False)
    assert (
        predict(folder, new, "--data", tmp_path / "moved.csv").stdout == predict(folder, new).stdout
    )
    table.loc[0, "dose"] += 1
    table.to_csv(tmp_path / "moved.csv", index=False)
    with pytest.raises(fs.FeatscapeError, match="it has changed"):
        predict(folder, new, "--data", tmp_path / "moved.csv")


def test_new_labels_are_refused_until_the_recommendation_is_made_again(folder, tmp_path):
    new, table = tmp_path / "new.csv", patients(80, 0)
    patients(5, 1).to_csv(new, index=False)
    table["site"] = table["site"].map({"arm": "leg", "leg": "toe"})  # the codes stay the same
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(fs.FeatscapeError, match="the labels or dates in"):
        predict(folder, new, "--data", tmp_path / "t.csv")
    (before,), (after,) = plan(folder).cases, plan(tmp_path).cases
    assert after.key == before.key and after.choosing != before.choosing


@pytest.mark.parametrize("out", ["out", "far/away"])
def test_a_table_that_is_read_in_two_ways_keeps_the_options_of_each(tmp_path, out):
    patients(80, 0).to_csv(tmp_path / "t.csv", index=False)
    plain = {"path": str(tmp_path / "t.csv"), "target": "label", "ignore": ["amount"]}
    marked = plain | {"missing": [-999]}

    def remember(out, **datasets):
        run = planned({"datasets": datasets, "studies": {"s": LDA}}, tmp_path / out)
        remember_data_files(run.folder, run.cases)
        return run.cases

    cases = remember(out, a=marked, b=plain)
    assert {case.key for case in [*cases, *remember("other", a=plain)]} == {cases[0].key}
    for case in cases:
        assert find_data_file(case.folder.store, case.key) == case.source


def test_a_file_with_no_header_is_said_to_be_matched_by_position(folder, tmp_path):
    (tmp_path / "new.csv").write_text("Later\n3.5,arm,0\n-3.5,leg,0\n")
    result = predict(folder, tmp_path / "new.csv")
    assert printed(result)["predicted"].tolist() == ["ill", "well"]
    assert "no header" in result.stderr and "is for line 2" in result.stderr


def test_one_of_several_recommendations_must_be_named(tmp_path):
    for name, target in [("classes", "label"), ("numbers", "amount")]:
        model = "lda" if target == "label" else "linear"
        recommend(tmp_path, LDA | {"model": model}, target, name)
    new = tmp_path / "t.csv"
    with pytest.raises(fs.FeatscapeError, match=r"2 recommendations.*classes/t, numbers/t"):
        predict(tmp_path, new)
    with pytest.raises(fs.FeatscapeError, match="no such recommendation"):
        predict(tmp_path, new, "--dataset", "other")
    assert list(printed(predict(tmp_path, new, "--study", "numbers"))) == ["predicted"]


def test_a_cohort_gets_the_scores_of_scikit_learn(folder):
    cohort = patients(60, 1).drop(columns=["noise", "amount"])
    result = outside(folder, cohort)
    found, is_well = printed(predict(folder, folder / "cohort.csv")), cohort["label"] == "well"
    expected = {
        "error": 1 - metrics.accuracy_score(cohort["label"], found["predicted"]),
        "brier": metrics.brier_score_loss(is_well, found["probability_well"]),
        "auc": metrics.roc_auc_score(is_well, found["probability_well"]),
        "sensitivity": metrics.recall_score(cohort["label"], found["predicted"], pos_label="well"),
        "specificity": metrics.recall_score(cohort["label"], found["predicted"], pos_label="ill"),
    }
    assert {name: row["value"] for name, row in result["scores"].items()} == pytest.approx(expected)
    assert result["low"] < result["error"] == pytest.approx(expected["error"])
    commonest = patients(80, 0)["label"].mode()[0]
    assert result["baseline"] == pytest.approx((cohort["label"] != commonest).mean())
    assert (result["file"], result["rows"], result["notes"]) == ("cohort.csv", 60, [])


def test_a_cohort_of_numbers_is_weighed_and_its_groups_widen_the_interval(tmp_path):
    def with_wards(table, first):
        return table.assign(ward=first + table.index // 10, weight=1 + table.index % 3)

    options = {"group_by": "ward", "weight_by": "weight"}
    study = LDA | {"model": "linear"}
    recommend(tmp_path, study, "amount", table=with_wards(patients(80, 0), 0), **options)
    cohort = with_wards(patients(60, 1), 7)
    cohort["amount"] += 3 * (cohort["ward"] == 9)
    result = outside(tmp_path, cohort, study, "amount", **options)
    pair = cohort["amount"], printed(predict(tmp_path, tmp_path / "cohort.csv"))["predicted"]
    measures = [metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score]
    expected = [measure(*pair, sample_weight=cohort["weight"]) for measure in measures]
    assert [row["value"] for row in result["scores"].values()] == pytest.approx(expected)
    assert "has 1 of these 6 groups" in result["notes"][0]

    alone = outside(tmp_path, cohort.assign(ward=99), study, "amount", **options)
    assert alone["error"] == result["error"] and alone["high"] < result["high"]
    assert "hold for it alone" in alone["notes"][0]
    in_grams = cohort.assign(amount=1000 * cohort["amount"])
    assert "too large" in outside(tmp_path, in_grams, study, "amount", **options)["notes"][-1]
    with pytest.raises(fs.FeatscapeError, match="no column 'weight' for `weight_by`"):
        outside(tmp_path, cohort.drop(columns="weight"), study, "amount", **options)
    with pytest.raises(fs.FeatscapeError, match="weight of 0 or more in line 2"):
        outside(tmp_path, cohort.assign(weight=-1), study, "amount", **options)


def test_copies_and_rows_with_no_target_are_noted(folder):
    cohort = pd.concat([patients(20, 1), patients(80, 0)[:7]], ignore_index=True)
    cohort.loc[:1, "label"] = None
    result = outside(folder, cohort)
    assert result["rows"] == 25 and "no target: 2 rows" in result["notes"][0]
    assert "a copy of 7 of these 25 rows" in result["notes"][1]


@pytest.mark.parametrize(
    ("change", "study", "cause"),
    [
        ({"label": "sick"}, LDA, "'sick' in line 2, and the table has only the classes ill, well"),
        ({"label": "ill"}, LDA | {"metric": "auc"}, "No row has the class 'well'"),
        ({"label": None}, LDA, "0 rows to test"),
        ({"dose": "high"}, LDA, "'dose' held numbers"),
        ({}, LDA | {"recommend": False}, "no study makes one"),
    ],
)
def test_an_unusable_cohort_is_refused_at_planning(folder, change, study, cause):
    patients(20, 1).assign(**change).to_csv(folder / "cohort.csv", index=False)
    with pytest.raises(fs.FeatscapeError, match=cause):
        plan(folder, study, test=str(folder / "cohort.csv"))


def test_a_cohort_needs_the_recommended_features(folder):
    with pytest.raises(fs.FeatscapeError, match="as it lacks dose"):
        outside(folder, patients(20, 1).drop(columns="dose"))
