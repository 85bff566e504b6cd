"""A run with `max_size` scores only the small subsets, and makes its tables from those."""

import json

import numpy as np
import pandas as pd
import pytest
from running import broken_links, featscape, rows_of, text_of
from stores import planned, score

import featscape as fs
from featscape.pipeline import planning
from featscape.pipeline.cases import Run
from featscape.pipeline.problems import read_problem
from featscape.stages.recommend import save_recommendation


@pytest.mark.slow
def test_a_table_too_wide_for_decimal_indices_gets_its_tables_and_pages(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 15_000)).round(2)).add_prefix("g")
    table["y"] = np.where(table["g7"] > 0, "ill", "well")
    table["g7"] += np.sign(table["g7"])
    table.to_csv(tmp_path / "t.csv", index=False)
    flags = "--target y --max-size 1 --no-recommend --repeats 2 --shards 2 --ranks 1 --out out"
    printed = featscape("run", "t.csv", *flags.split(), cwd=tmp_path)
    out = tmp_path / "out"
    assert "among the 15,001 subsets of up to 1 of its 15,000 features" in printed
    assert {row["best_features"] for row in rows_of(out / "summary.csv")} == {"g7"}
    # No error is below 0, but only a price above 0 proves that a pair is worse.
    assert [row["is_certified"] for row in rows_of(out / "summary.csv")] == ["False", *["True"] * 3]
    assert rows_of(out / "main/t/epsilon-0/optima.csv")[0]["bits"] == "8 of 15000"
    assert broken_links(out) == [] and "g7" in text_of(out / "main/t/index.html")
    assert max(page.stat().st_size for page in out.rglob("*.html")) < 10**5
    assert "same errors" in featscape("verify", out / "main/t/fitness.h5", "--samples", 5)


def test_folds_that_are_cases_give_the_recommendation_of_python(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "_ONE_JOB_SECONDS", 0)
    study = {"datasets": ["glass"], "model": "tree", "max_size": 2, "repeats": 2}
    run = planned({"studies": {"s": study}, "execution": {"shards": 2}}, tmp_path)
    (case,) = run.cases
    for each in run.scored_cases:
        assert fs.open(score(Run(run.folder, run.config, [each]))).space.size == 46
    save_recommendation(case, read_problem(case)[0], 1, tmp_path / "choice.json")
    found = json.loads((tmp_path / "choice.json").read_bytes())
    glass = fs.load_dataset("glass")
    expected = fs.recommend(glass.X, glass.y, model="tree", max_size=2, repeats=2)
    assert case.folds and found["features"] == list(expected.features)
    assert found["error"] == expected.error
