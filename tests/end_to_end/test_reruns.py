"""A change reruns what depends on it, and nothing else. This uses plain snakemake."""

from running import BARE, BIN, ROOT, featscape, rows_of, write_config, written

import featscape as fs


def test_each_change_reruns_exactly_what_depends_on_it(tmp_path):
    seeds, out = fs.load_dataset("seeds"), tmp_path / "results"
    table = seeds.X.iloc[:, :4].assign(kind=seeds.y)
    (tmp_path / "my study").mkdir()
    table.to_csv(tmp_path / "my study/mine.csv", index=False)

    def run(epsilons=(0,), fails=False, **second):
        """The cases that were scored, and the surveys that were taken."""
        study = BARE | {"repeats": 1, "holdout": 0}
        config = write_config(
            tmp_path / "my study/config.json",
            epsilons=epsilons,
            datasets={"mine": {"path": "mine.csv", "target": "kind"}},
            studies={
                "a": study | {"datasets": ["mine"]},
                "b": study | {"datasets": ["seeds"], **second},
            },
        )
        before = written(out.glob("[ab]/**/*"))
        arguments = ["-s", ROOT / "Snakefile", "--configfile", config, "--cores", 2]
        featscape(
            "results/summary.csv", *arguments, program=BIN / "snakemake", cwd=tmp_path, fails=fails
        )
        new = [p for p, time in written(out.glob("[ab]/**/*")).items() if before.get(p) != time]
        return (
            {path.relative_to(out).parts[0] for path in new if path.suffix == ".h5"},
            {f"{p.parts[-4]} {p.parent.name}" for p in new if p.suffix == ".npz"},
        )

    assert run() == ({"a", "b"}, {"a epsilon-0", "b epsilon-0"})
    assert run([0, 0.03125]) == (set(), {"a epsilon-1_32", "b epsilon-1_32"})
    assert len(rows_of(out / "summary.csv")) == 4

    assert run(seed=1) == ({"b"}, {"b epsilon-0"})
    assert not (out / "b/seeds/epsilon-1_32").exists(), "that was the old seed's"
    expected = fs.evaluate(seeds.X, seeds.y, seed=1)
    assert (fs.open(out / "b/seeds/fitness.h5").errors == expected.errors).all()

    table[10:].to_csv(tmp_path / "my study/mine.csv", index=False)
    assert run(seed=1) == ({"a"}, {"a epsilon-0"})
    assert [row["m"] for row in rows_of(out / "summary.csv")] == ["200", "210"]

    (tmp_path / "my study/mine.csv").touch()
    assert run(seed=1, params={"max_depth": 1}) == ({"b"}, {"b epsilon-0"})

    kept = written([out / "b/seeds/fitness.h5", out / "summary.csv"])
    assert run(folds=500, fails=True) == (set(), set())
    assert len(kept) == 2 and written(kept) == kept
