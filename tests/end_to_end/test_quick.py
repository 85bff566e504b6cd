"""The quick tour, run for real, and what a second run of it does."""

import json
import re
import shutil

import matplotlib.image
import networkx as nx
import pytest
from running import BIN, ROOT, broken_links, featscape, rows_of, written
from sklearn.datasets import load_breast_cancer

import featscape as fs


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    out = tmp_path_factory.mktemp("a tour") / "results"
    return out, featscape("run", "quick", "--cores", 2, cwd=out.parent)


def test_the_summary_and_the_printed_table_hold_the_landscapes_counts(tour):
    out, printed = tour
    rows = rows_of(out / "summary.csv")
    assert [(row["dataset"], row["epsilon"]) for row in rows] == [
        (dataset, epsilon) for dataset in ("seeds", "glass", "credit-a") for epsilon in ("0", "1/8")
    ]
    for row in rows:
        data = fs.load_dataset(row["dataset"])
        land = fs.open(out / "quick" / row["dataset"] / "fitness.h5")
        if land.n < 10:
            assert (land.errors == fs.evaluate(data.X, data.y, split="per-subset").errors).all()
        counts = land.counts(row["epsilon"])
        assert all(int(row[name]) == count for name, count in counts.items())
        assert f"{counts['local_optima']:,}/{counts['global_optima']:,}" in printed
    assert (out / "index.html").as_uri() in printed


def test_the_optima_networks_and_maps_have_content(tour):
    case = tour[0] / "quick/glass"
    land, folder = fs.open(case / "fitness.h5"), case / "epsilon-1_8"
    listed = [row["features"] for row in rows_of(folder / "optima.csv")]
    assert listed == [", ".join(names) for names in land.optima("1/8")["features"]]
    graph = nx.read_graphml(folder / "lon-escape.graphml", node_type=int)
    assert set(graph.edges) == set(land.lon("1/8", "escape").edges)
    red, green, blue = matplotlib.image.imread(folder / "hbm.png")[..., :3].T
    assert (green > red + 0.1).mean() > 0.02
    assert (red > green + 0.5).any() and (blue > green + 0.3).any()
    assert (folder / "hbm.pdf").read_bytes().startswith(b"%PDF")


def test_every_link_of_the_report_leads_to_a_file(tour):
    assert broken_links(tour[0]) == []
    assert "The studies side by side" in (tour[0] / "index.html").read_text("utf-8")


def test_the_largest_dataset_ran_on_two_ranks(tour):
    (log,) = tour[0].glob("logs/quick/credit-a/score-*.log")
    assert "on 2 rank(s)" in log.read_text()


def test_a_second_run_does_nothing(tour):
    out = tour[0]
    before = written([*out.glob("[!.]*/**/*"), out / "summary.csv", out / "index.html"])
    featscape("run", "quick", cwd=out.parent)
    assert len(before) > 100 and written(before) == before


def test_plain_snakemake_shows_the_papers_plan_and_computes_nothing(tmp_path):
    for part in ("workflow", "config", "profiles", "scripts"):
        shutil.copytree(ROOT / part, tmp_path / part)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    plan = featscape("-n", "--cores", 2, program=BIN / "snakemake", cwd=tmp_path)
    jobs = re.findall(r"^(\w+)/\S+ +(\d+)$", plan.split("total")[0], re.MULTILINE)
    count = {stage: sum(int(k) for each, k in jobs if each == stage) for stage, _ in jobs}
    assert count["merge"] + count["evaluate"] == count["analyse"] == 31
    assert count["score"] > count["merge"] and not (tmp_path / "results").exists()


def test_a_large_case_gets_a_job_for_each_shard_and_epsilon(tmp_path):
    plan = featscape("run", "billion", "--shards", 8, "--", "-n", cwd=tmp_path)
    assert re.search(r"^score/billion/breast-cancer +8$", plan, re.MULTILINE)
    assert len(set(re.findall(r"^analyse-\S+", plan, re.MULTILINE))) == 4


def test_a_large_case_whose_difficulty_is_measured_is_analysed_in_one_job(tmp_path):
    frame = load_breast_cancer(as_frame=True).frame
    frame.iloc[:, 6:].to_csv(tmp_path / "cancer.csv", index=False)
    config = {
        "datasets": {"cancer": {"path": "cancer.csv", "target": "target"}},
        "studies": {"tree": {"model": "tree", "repeats": 1, "recommend": False}},
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    plan = featscape("run", "config.yaml", "--cores", 2, "--", "-n", cwd=tmp_path)
    assert set(re.findall(r"^analyse\S+", plan, re.MULTILINE)) == {"analyse/tree/cancer"}
    assert re.search(r"rule analyse/tree/cancer:\n(    .*\n)*    threads: 2\n", plan)
