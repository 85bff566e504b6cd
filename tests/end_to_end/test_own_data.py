"""A user's file, table or config, from the command to the report."""

import json

import numpy as np
import pandas as pd
import pytest
from running import BARE, broken_links, featscape, rows_of, text_of, write_config, written

import featscape as fs
from featscape.data.accuracies import write_accuracies
from featscape.pipeline.config import complete, read_config

SIGNAL = "=dose <b>$5_%"


def write_table(path, rows=150, noise=2):
    """One column decides the class, and the others are noise."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, noise)).round(2)).add_prefix("noise ")
    table.insert(1, SIGNAL, rng.normal(size=rows).round(2))
    table["surname"] = rng.choice(["Quillfeather", "Thistlewood"], rows)
    table["Outcome"] = np.where(table[SIGNAL] > 0, "None", "NA")
    text = table.to_csv(index=False, sep=";", decimal=",")
    path.write_text(f"Ward of Quillfeather\n{text}", encoding="utf-8-sig")


@pytest.mark.slow
def test_a_file_gives_a_report_that_opens_with_the_recommendation(tmp_path):
    write_table(tmp_path / "my data.csv")
    printed = featscape("run", "my data.csv", "--target", "outcome", cwd=tmp_path)
    assert "150 rows, 4 features" in printed and f"use {SIGNAL}\n" in printed
    out = tmp_path / "results"
    land = fs.open(out / "main/my-data/fitness.h5")
    assert land.errors.shape == (8, 16) and land.info["rows"] == 150

    front = text_of(out / "index.html")
    order = ["the recommendation", f"Use {SIGNAL}", "Error to expect"]
    assert sorted(order, key=front.index) == order
    page = text_of(out / "main/my-data/index.html")
    assert all(part in page for part in ("Which optima are real", "forward selection", "All ε"))
    assert "features matter" in page
    assert broken_links(out) == []
    assert printed.index("to expect") < printed.index("Report:") and "Table 1." not in printed
    data = fs.read_table(tmp_path / "my data.csv", "outcome")
    saved = json.loads((out / "main/my-data/recommendation.json").read_text())
    assert saved == json.loads(json.dumps(fs.recommend(data.X, data.y).as_json()))
    assert not [path for path in out.rglob("*") if path.is_file() and b"Quill" in path.read_bytes()]


@pytest.mark.slow
def test_a_large_case_has_its_folds_scored_as_shards_and_new_costs_score_nothing(tmp_path):
    write_table(tmp_path / "t.csv", rows=400, noise=17)
    study = BARE | {"model": "tree", "repeats": 40, "holdout": 0.2}
    datasets = {"t": {"path": "t.csv", "target": "Outcome"}}

    def run(**more):
        config = write_config(
            tmp_path / "c.json", epsilons=[0], datasets=datasets, studies={"s": study | more}
        )
        featscape("run", config, cwd=tmp_path)
        return json.loads((tmp_path / "results/s/t/recommendation.json").read_text())

    assert run()["features"] == [SIGNAL]
    stores = written(tmp_path.glob("results/s/t/**/fitness.h5"))
    held_out = rows_of(tmp_path / "results/s/t/held-out.csv")[0]
    assert len(stores) == 6 and (held_out["features"], held_out["rows"]) == (f"'{SIGNAL}", "80")
    choice, data = run(costs={SIGNAL: 7}), fs.read_table(tmp_path / "t.csv", "Outcome")
    assert written(stores) == stores
    direct = fs.recommend(data.X, data.y, model="tree", costs={SIGNAL: 7}, repeats=40, holdout=0.2)
    assert choice == json.loads(json.dumps(direct.as_json()))


@pytest.mark.slow
def test_a_wide_file_is_refused_and_then_sampled(tmp_path):
    write_table(tmp_path / "wide.csv", noise=68)
    arguments = ["run", "wide.csv", "--target", "Outcome", "--model", "tree"]
    assert "--budget" in featscape(*arguments, cwd=tmp_path, fails=True)
    printed = featscape(*arguments, "--budget", 6000, "--repeats", 1, cwd=tmp_path)
    out = tmp_path / "results"
    summary = rows_of(out / "summary.csv")[-1]
    assert summary["best_features"] == f"'{SIGNAL}"
    assert summary["local_optima"] == "" and float(summary["estimate_high"]) > 1
    assert broken_links(out) == []
    assert f"use {SIGNAL}\n" in printed and summary["estimated_local_optima"] == ""
    assert "best found" in text_of(out / "main/wide/index.html").lower()
    for text in map(text_of, out.rglob("index.html")):
        assert "global" not in text.lower()


@pytest.mark.slow
def test_a_config_with_an_imported_table_and_a_noise_study(tmp_path):
    errors = np.random.default_rng(0).integers(0, 50, (3, 32))
    write_accuracies(tmp_path / "scores.h5", errors, [50] * 3, None)
    config = write_config(
        tmp_path / "config.json",
        epsilons=[0],
        datasets={"scores": {"table": "scores.h5"}},
        studies={
            "imported": {"datasets": ["scores"], "figures": False},
            "luck": BARE | {"datasets": ["seeds"], "repeats": 4, "seeds": [0, 1], "noise": True},
        },
    )
    out = tmp_path / "elsewhere"
    featscape("run", config, "--out", out)
    counted = fs.Landscape(errors, [50] * 3).counts()["local_optima"]
    assert rows_of(out / "summary.csv")[0]["local_optima"] == str(counted)

    seeds = fs.load_dataset("seeds")
    noise = rows_of(out / "figures/noise.csv")
    assert [row["repeats"] for row in noise] == ["1", "2", "4"]
    direct = [fs.evaluate(seeds.X, seeds.y, repeats=2, seed=s).counts() for s in (0, 1)]
    assert float(noise[1]["mean"]) == np.mean([counts["local_optima"] for counts in direct])
    assert "Signal or noise" in text_of(out / "index.html") and broken_links(out) == []


@pytest.mark.slow
def test_two_models_of_one_table_are_scored_and_compared(tmp_path):
    models = ("naive-bayes", "svm")
    studies = {
        m: {"datasets": ["seeds"], "model": m, "repeats": 1, "figures": False} for m in models
    }
    config = write_config(tmp_path / "config.json", epsilons=[0], studies=studies)
    featscape("run", config, "--out", tmp_path / "out")
    seeds = fs.load_dataset("seeds")
    errors = [fs.open(tmp_path / "out" / m / "seeds/fitness.h5").errors for m in models]
    assert (errors[0] == fs.evaluate(seeds.X, seeds.y, model=models[0]).errors).all()
    row = rows_of(tmp_path / "out/tables/comparisons.csv")[0]
    assert 0.3 < float(row["spearman"]) < 1


def test_init_writes_a_valid_config_once(tmp_path):
    featscape("init", cwd=tmp_path)
    config = complete(read_config(tmp_path / "featscape.yaml"), tmp_path)
    assert config["datasets"]["mine"]["path"] == str(tmp_path / "my.csv")
    assert "exists already" in featscape("init", cwd=tmp_path, fails=True)


@pytest.mark.slow
def test_a_changed_test_file_is_tested_again_and_nothing_is_chosen_again(tmp_path):
    seeds = fs.load_dataset("seeds")
    table = seeds.X.iloc[:, :3].assign(y=seeds.y)
    table[::3].to_csv(tmp_path / "t.csv", index=False)
    table[1::3].to_csv(tmp_path / "cohort.csv", index=False)
    flags = [
        "--target",
        "y",
        "--test",
        "cohort.csv",
        "--no-figures",
        "--insights",
        "false",
        "--epsilon",
        "0",
    ]
    case = tmp_path / "results/main/t"
    assert "cohort.csv" in featscape("run", "t.csv", *flags, cwd=tmp_path).split("main/t: use")[1]
    before = written([case / "fitness.h5", case / "recommendation.json"])
    table[1::5].to_csv(tmp_path / "cohort.csv", index=False)
    featscape("run", "t.csv", *flags, cwd=tmp_path)
    assert written(before) == before and json.loads((case / "test.json").read_bytes())["rows"] == 42
    assert "42 rows" in text_of(tmp_path / "results/index.html")
    assert str(tmp_path) not in (tmp_path / "results/run.json").read_text()
    featscape("predict", "results", "cohort.csv", "--out", "p.csv", cwd=tmp_path)
    assert len(rows_of(tmp_path / "p.csv")) == 42
