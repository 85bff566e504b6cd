"""A change reruns what depends on it and nothing else, and no run harms a file."""

import shutil
import tarfile

import h5py
import pytest
from running import BARE, BIN, ROOT, featscape, rows_of, text_of, write_config, written

import featscape as fs

SEEDS = fs.load_dataset("seeds")
TABLE = SEEDS.X.iloc[:, :4].assign(kind=SEEDS.y)


def contents(folder):
    files = [path for path in folder.rglob("*") if ".snakemake" not in path.parts]
    return {path: (path.read_bytes(), time) for path, time in written(files).items()}


def holds_rows(out):
    def has_data(path):
        with h5py.File(path) as file:
            return "data" in file

    return [path for path in out.rglob("*.h5") if has_data(path)]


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
    study = BARE | {"pages": True, "repeats": 2}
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
    """A folder that version 0.1.0 wrote, with its config and its table."""
    with tarfile.open(ROOT / "tests/fixtures/run-0.1.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_a_folder_of_the_first_release_is_carried_on_without_rescoring(released):
    out = released / "results"
    shutil.copytree(out, released / "as it was")
    old = {path: fs.open(path).errors for path in out.glob("*/*/fitness.h5")}
    assert len(old) == 2 and len(holds_rows(out)) == 4
    assert "keeps the defaults of version 0.1.0" in featscape("run", "config.yaml", cwd=released)
    assert not [*out.glob("logs/**/evaluate.log"), *out.glob("logs/**/merge.log")]
    assert all((fs.open(path).errors == errors).all() for path, errors in old.items())
    assert holds_rows(out) == []
    (kept,) = out.glob("previous/*/summary.csv")
    assert kept.read_bytes() == (released / "as it was/summary.csv").read_bytes()
    counted = [rows_of(path)[:2] for path in (kept, out / "summary.csv")]
    assert counted[0] == counted[1]
