"""A change reruns what depends on it and nothing else, and no run harms a file."""

import os
import re
import shutil
import signal
import sys
import tarfile

import h5py
import numpy as np
import pytest
from running import (
    BARE,
    BIN,
    ENVIRONMENT,
    ROOT,
    are_kept,
    featscape,
    finish,
    rows_of,
    start,
    text_of,
    wait_for,
    write_config,
    written,
)
from stores import change

import featscape as fs
from featscape.cli.clean import clean
from featscape.folder.carrying_on import plan_in_folder, record_inherited_keys
from featscape.folder.inventory import find_scored
from featscape.pipeline.config import complete, read_config
from featscape.pipeline.paths import RunFolder

SEEDS = fs.load_dataset("seeds")
TABLE = SEEDS.X.iloc[:, :4].assign(kind=SEEDS.y)


def contents(folder):
    files = [path for path in folder.rglob("*") if ".snakemake" not in path.parts]
    return {path: (path.read_bytes(), time) for path, time in written(files).items()}


def holds_rows(out):
    def has_data(path):
        with h5py.File(path) as file:
            return "data" in file

    return [path for path in out.rglob("[!.]*.h5") if has_data(path)]


@pytest.mark.slow
def test_each_change_reruns_exactly_what_depends_on_it_under_plain_snakemake(tmp_path):
    out = tmp_path / "results"
    (tmp_path / "my study").mkdir()
    TABLE.to_csv(tmp_path / "my study/mine.csv", index=False)

    def run(*options, epsilons=(0,), fails=False, **second):
        """The studies that were scored, the optima that were listed, and the output."""
        study = BARE | {"repeats": 1, "holdout": 0}
        config = write_config(
            tmp_path / "my study/config.json",
            epsilons=epsilons,
            datasets={"mine": {"path": "mine.csv", "target": "kind"}},
            studies={
                "a": study | {"datasets": ["mine"], "budget": 100},
                "b": study | {"datasets": ["seeds"], **second},
            },
        )
        before = written(out.glob("**/*"))
        arguments = ["results/summary.csv", "-s", ROOT / "Snakefile", "--configfile", config]
        output = featscape(
            *arguments, "--cores", 2, *options, program=BIN / "snakemake", cwd=tmp_path, fails=fails
        )
        new = [p for p, time in written(out.glob("**/*")).items() if before.get(p) != time]
        new = [path for path in new if "previous" not in path.parts]
        return (
            {path.parts[-3] for path in new if path.name == "evaluate.log"},
            {f"{p.parts[-4]} {p.parent.name}" for p in new if p.name == "optima.csv"},
            output,
        )

    assert run()[:2] == ({"a", "b"}, {"a epsilon-0", "b epsilon-0"})
    first = (out / "b/seeds/fitness.h5").read_bytes()
    assert run(epsilons=[0, 0.03125])[:2] == (set(), {"a epsilon-1_32", "b epsilon-1_32"})
    assert len(rows_of(out / "summary.csv")) == 4

    before = contents(out)
    assert "evaluate/b/seeds" in run("-n", seed=1)[2] and contents(out) == before
    assert run(seed=1)[:2] == ({"b"}, {"b epsilon-0"})
    assert len(rows_of(out / "summary.csv")) == 2
    expected = fs.evaluate(SEEDS.X, SEEDS.y, seed=1)
    assert (fs.open(out / "b/seeds/fitness.h5").errors == expected.errors).all()

    assert run("--forceall")[0] == set()
    assert (out / "b/seeds/fitness.h5").read_bytes() == first
    assert rows_of(out / "summary.csv")[0]["local_optima"] == str(
        fs.open(out / "b/seeds/fitness.h5").counts()["local_optima"]
    )

    (out / "tables/table1.tex").write_text("mine")
    assert "table1.tex" in run(epsilons=[1], fails=True)[2]
    assert (out / "tables/table1.tex").read_text() == "mine"


@pytest.mark.slow
def test_a_run_in_the_users_own_folder(tmp_path):
    for name in ("select.py", "random.py"):
        (tmp_path / name).write_text("raise SystemExit('it was executed')")
    data = tmp_path / "tables/table1.csv"
    data.parent.mkdir()
    TABLE.to_csv(data, index=False)
    before = data.read_bytes()
    output = featscape("run", data, "--target", "kind", "--out", ".", cwd=tmp_path, fails=True)
    assert f"its input {data}" in output and data.read_bytes() == before

    name = f"run_{'0' * 21}"
    data = data.rename(tmp_path / "first.csv")
    study = BARE | {"pages": True, "repeats": 2, "recommend": False}
    datasets = {name: {"path": "first.csv", "target": "kind"}}
    config = write_config(tmp_path / "c.json", datasets=datasets, studies={"s": study})
    command = ["run", config, "--out", ".", "--epsilon", "1e-20", "--shards", 2]
    assert "ε = 1/100000000000000000000" in featscape(*command, cwd=tmp_path)
    assert holds_rows(tmp_path) == []
    store = tmp_path / "s" / name / "fitness.h5"
    assert "same errors" in featscape("verify", store)

    data.rename(tmp_path / "second.csv")
    config.write_text(config.read_text().replace("first.csv", "second.csv"))
    looked = featscape(*command, "--", "-np", cwd=tmp_path)
    assert "dry-run" in looked and "Table 1" not in looked and "score/" not in looked
    featscape(*command, cwd=tmp_path)
    page = text_of(store.with_name("index.html"))
    assert "second.csv" in page and "first.csv" not in page


@pytest.fixture
def released(tmp_path):
    """A folder that version 0.2.0 wrote, with its config and its tables.

    The run of its study `stopped` was killed after one shard of two.
    """
    with tarfile.open(ROOT / "tests/fixtures/run-0.2.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.slow
def test_a_released_folder_is_carried_on_without_rescoring(released):
    out = released / "results"
    old = {path: path.read_bytes() for path in out.glob("[!.]*/**/*.h5")}
    summary = rows_of(out / "summary.csv")
    assert len(old) == 5 and len(holds_rows(out)) == 1
    shutil.rmtree(out / "logs")
    # With today's default model its one recommendation would move to previous/, and stay whole.
    config = released / "config.yaml"
    tuned = plan_in_folder(complete(read_config(config), released), out, {}).cases[0]
    assert tuned.chooses_model and find_scored(tuned, RunFolder(out)).replaces
    config.write_text(config.read_text().replace("&bare {", "&bare { model: tree,"))
    featscape("run", "config.yaml", cwd=released)
    scoring = [log.name for log in out.glob("logs/*/*/*") if log.name.startswith(("eval", "score"))]
    assert scoring == ["score-1-of-2.log"] and not (out / "previous").exists()
    assert are_kept(old) and holds_rows(out) == []
    assert [row for row in rows_of(out / "summary.csv") if row["study"] != "stopped"] == summary
    expected = fs.evaluate(SEEDS.X, SEEDS.y, model="fussy_model.Sleeps")
    assert (fs.open(out / "stopped/seeds/fitness.h5").errors == expected.errors).all()
    assert "same errors" in featscape("verify", out / "tuned/mine/fitness.h5")
    assert "Nothing to be done" in featscape("run", "config.yaml", "--", "-n", cwd=released)


def test_cleaning_a_released_folder_removes_its_rows_and_paths_and_keeps_its_shards(released):
    out = released / "results"
    clean(out)
    assert holds_rows(out) == [] and "/data" not in (out / ".featscape/data-files.json").read_text()
    run = plan_in_folder(complete(read_config(released / "config.yaml"), released), out, {})
    stopped = run.cases[-1]
    assert find_scored(stopped, run.folder).files == stopped.shard_files[:1] != []


@pytest.mark.slow
def test_a_failed_job_deletes_nothing_whatever_snakemakes_profile(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    study = BARE | {"repeats": 1, "model": "fussy_model.SavesNotesAndFails"}
    datasets = {"t": {"path": "t.csv", "target": "kind"}}
    config = write_config(tmp_path / "c.json", datasets=datasets, studies={"s": study})
    notes = tmp_path / "results/s/t/recommendation.json"
    arguments = ["-s", ROOT / "Snakefile", "--configfile", config, "--workflow-profile", "none"]
    options = {"program": BIN / "snakemake", "env": ENVIRONMENT | {"NOTES": str(notes)}}
    assert "gave up" in featscape(*arguments, "--cores", 1, cwd=tmp_path, fails=True, **options)
    assert notes.read_text() == "notes"


@pytest.mark.parametrize("changed", ["reader", "splits"])
@pytest.mark.parametrize("has_inherited", [False, True])
def test_a_released_store_is_not_carried_on_if_its_errors_would_now_differ(
    released, monkeypatch, changed, has_inherited
):
    def is_current():
        run = plan_in_folder(config, released / "results", {})
        if has_inherited:
            record_inherited_keys(run)
        case = next(case for case in run.cases if case.name == "plain/mine")
        return find_scored(case, run.folder).has_store(case)

    config = complete(read_config(released / "config.yaml"), released)
    assert is_current()
    change(changed, monkeypatch)
    assert not is_current()


@pytest.mark.slow
def test_notes_saved_during_a_run_are_kept_and_a_finished_folder_is_safe_to_publish(tmp_path):
    out, data = tmp_path / "results", tmp_path / "private/mine.csv"
    data.parent.mkdir()
    TABLE.to_csv(data, index=False)
    quick = BARE | {"datasets": ["mine"], "repeats": 1, "recommend": False}
    slow = quick | {"model": "fussy_model.Sleeps"}

    def command(**studies):
        datasets = {"mine": {"path": str(data), "target": "kind"}}
        config = write_config(tmp_path / "c.json", epsilons=[0], datasets=datasets, studies=studies)
        return ["run", config, "--out", out, "--shards", 1, "--ranks", 1]

    def start_slowly():
        run = start(*command(quick=quick, slow=slow), env=ENVIRONMENT | {"SLEEP": "0.1"})
        wait_for(lambda: list(out.glob("slow/mine/shards/*/.partial-*.h5")))
        return run

    featscape(*command(quick=quick))
    run = start_slowly()
    os.killpg(run.pid, signal.SIGKILL)
    finish(run, fails=True)
    assert len(holds_rows(out / ".featscape")) == 1
    featscape(*command(quick=quick))
    assert holds_rows(out / ".featscape") == []

    for partial in out.rglob(".partial-*"):
        partial.unlink()
    run = start_slowly()
    mine = ["summary.csv", "tables/table1.tex", "slow/mine/about.json", "logs/slow/mine/merge.log"]
    for name in mine:
        (out / name).write_text(f"notes on {name}")
    printed = finish(run)
    for name in mine:
        (kept,) = out.glob(f"previous/*/{name}")
        assert kept.read_text() == f"notes on {name}" and str(kept) in printed
    assert len(rows_of(out / "summary.csv")) == 2 and holds_rows(out) == []
    private = [os.fsencode(folder) for folder in (tmp_path, ROOT, sys.prefix, "private/")]
    files = [path for path in out.rglob("*") if path.is_file()]
    assert [path for path in files if any(each in path.read_bytes() for each in private)] == []
    assert "same errors" in featscape("verify", out / "quick/mine/fitness.h5")


@pytest.mark.slow
def test_a_run_that_will_not_fit_on_the_disk_is_refused(tmp_path):
    cells = np.random.default_rng(0).normal(size=(60, 29))
    np.savetxt(tmp_path / "t.csv", np.c_[cells, cells[:, 0] > 0], "%.3g", ",")
    study = {"repeats": 10_000, "insights": False, "model": "naive-bayes", "recommend": False}
    source = {"path": "t.csv", "target": -1, "header": False}
    config = write_config(tmp_path / "c.json", datasets={"t": source}, studies={"s": study})
    if shutil.disk_usage(tmp_path).free > 10**12:
        pytest.skip("this disk is too large to refuse a few terabytes")
    refusal = featscape("run", config, cwd=tmp_path, fails=True)
    assert re.search(r"error: .* need about [\d.]+ TB of disk, and .* has .* free", refusal)
    assert not list(tmp_path.rglob("*.h5"))
