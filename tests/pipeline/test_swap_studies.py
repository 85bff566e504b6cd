"""A study's neighbourhood changes its analysis, and not its scoring."""

import numpy as np
import pandas as pd
import pytest
from running import broken_links, featscape, rows_of, text_of
from stores import planned

import featscape as fs
from featscape.execution import resources


def case_of(folder, dataset="glass", **study):
    config = {"studies": {"s": {"datasets": [dataset], **study}}}
    if dataset == "wide":
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 24))).add_prefix("g")
        table.assign(y=["a", "b"] * 15).to_csv(folder / "wide.csv", index=False)
        config["datasets"] = {"wide": {"path": "wide.csv", "target": "y"}}
    return planned(config, folder).cases[0]


def test_swaps_change_no_key_and_are_allowed_their_memory(tmp_path):
    flip, swap = (case_of(tmp_path, "hepatitis", neighbourhood=each) for each in ("flip", "swap"))
    assert swap.key == flip.key and swap.as_json() == flip.as_json()
    assert resources.analysis_mb(swap) - resources.analysis_mb(flip) > 220 * 2**19 / 1e6


@pytest.mark.parametrize(
    ("dataset", "study", "cause"),
    [
        ("hepatitis", {"budget": 500}, "swap does not go with a budget"),
        ("glass", {"noise": True}, "noise counts the optima of flips"),
        ("wide", {"model": "lda"}, "16,777,216 subsets in all, and with neighbourhood swap"),
    ],
)
def test_what_cannot_have_swaps_is_refused_when_it_is_planned(tmp_path, dataset, study, cause):
    with pytest.raises(fs.FeatscapeError, match=cause):
        case_of(tmp_path, dataset, neighbourhood="swap", **study)


def test_comparisons_and_hill_climbs_take_the_neighbourhood():
    values = np.random.default_rng(0).random(64)
    one, other = (fs.Landscape.from_values(each) for each in (values, values.round(1)))
    table = fs.compare({"a": one, "b": other}, 0, {"a": "swap", "b": "flip"})
    optima = one.optima(0, neighbourhood="swap")
    assert table.shared_optima[0] == len(set(optima.subset) & set(other.optima().subset))
    assert table.shared_optima[0] < fs.compare({"a": one, "b": other}).shared_optima[0]
    assert one.searches(0, 1, "swap").success.iloc[-1] == pytest.approx(optima.basin_size[0] / 64)


@pytest.mark.slow
def test_a_capped_run_is_analysed_again_with_swaps_from_the_same_store(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 45))).add_prefix("g").assign(y=np.arange(60) % 2)
    table["g1"] *= 20
    table["g2"] = table["g1"] + table["y"]
    table.to_csv(tmp_path / "t.csv", index=False)
    run = "run t.csv --target y --model lda --max-size 2 --no-recommend --repeats 2 --epsilon 0"
    featscape(*run.split(), "--no-figures", "--insights", "false", cwd=tmp_path)
    out = tmp_path / "results"
    folder = out / "main/t"
    written = (folder / "fitness.h5").stat().st_mtime_ns
    printed = featscape(*run.split(), "--neighbourhood", "swap", cwd=tmp_path)
    assert (folder / "fitness.h5").stat().st_mtime_ns == written

    land = fs.open(folder / "fitness.h5")
    count = land.counts(0, "swap")["local_optima"]
    (row,) = rows_of(out / "summary.csv")
    assert int(row["local_optima"]) == count < land.counts()["local_optima"]
    assert int(rows_of(folder / "insights/optima-by-epsilon.csv")[0]["optima_at"]) == count
    gainer = max(rows_of(folder / "insights/pairs.csv"), key=lambda pair: float(pair["gain"]))
    assert {gainer["first"], gainer["second"]} == {"g1", "g2"}
    for text in (printed, text_of(folder / "index.html")):
        assert "with swaps" in text and "at the cap" in text and "g1, g2" in text
    assert row["neighbourhood"] == "swap" and broken_links(out) == []
