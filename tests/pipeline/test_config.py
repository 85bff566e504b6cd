import re
from dataclasses import replace

import numpy as np
import pytest
from running import BIN, ENVIRONMENT, ROOT, featscape, write_config
from stores import planned, score

import featscape as fs
from featscape.core.errors import FeatscapeError
from featscape.execution import resources as needs
from featscape.execution.forecast import forecast
from featscape.execution.machine import Machine
from featscape.pipeline.config import complete, read_config
from featscape.pipeline.home import SHIPPED_CONFIGS
from featscape.pipeline.target import config_for
from featscape.scoring.models import MODELS

STUDY = {"datasets": ["seeds"]}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"epsilon": [0]}, "unknown key 'epsilon'; did you mean 'epsilons'"),
        ({"studies": {"s": STUDY | {"repeat": 2}}}, "unknown key 'repeat' in studies.s"),
        ({"studies": {"s": {"datasets": ["glas"]}}}, "unknown dataset 'glas'.*'glass'"),
        ({"epsilons": ["-1/8"], "studies": {"s": STUDY}}, "-1/8 is negative"),
        ({"epsilons": ["1/0"], "studies": {"s": STUDY}}, "'1/0' is not a number"),
        ({"epsilons": ["1e-200"], "studies": {"s": STUDY}}, "too many to name a file"),
        ({"studies": {"tables": STUDY}}, "'tables' is taken"),
        ({"studies": {"a/b": STUDY}}, "'a/b' may hold only"),
        ({"studies": {"s": STUDY | {"model": "trees"}}}, "unknown model 'trees'"),
        ({"studies": {"s": STUDY | {"params": {"depth": 3}}}}, "not 'depth'"),
        ({"datasets": {"d": {"path": "none.csv", "target": "y"}}}, "no file .*none.csv"),
        ({"datasets": {"d": {"scikit_learn": "digits"}}}, r"2\^64 subsets.*fs.sample"),
    ],
)
def test_a_bad_config_gets_one_line_that_names_the_cause(tmp_path, config, cause):
    with pytest.raises(FeatscapeError, match=cause) as raised:
        planned(config, tmp_path)
    assert "\n" not in str(raised.value)


def test_both_commands_show_that_line_with_no_traceback(tmp_path):
    config = write_config(tmp_path / "bad.yaml", studies={"s": {"datasets": ["glas"]}})
    line = "error: config: unknown dataset 'glas' in studies.s; did you mean 'glass'?\n"
    assert featscape("run", config, cwd=tmp_path, fails=True) == line
    arguments = ["-s", ROOT / "Snakefile", "--configfile", config, "--cores", 1]
    output = featscape(*arguments, program=BIN / "snakemake", cwd=tmp_path, fails=True)
    assert line in output and "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "c.yaml").write_text("studies:\n  a: {seed: 1}\n  a: {seed: 2}\n")
    with pytest.raises(FeatscapeError, match="line 3 repeats the key 'a'"):
        read_config(tmp_path / "c.yaml")


def test_an_epsilon_may_be_a_fraction_or_a_decimal(tmp_path):
    config = complete({"epsilons": ["1/32", 0.03125, 0.1, 0], "studies": {"s": STUDY}}, tmp_path)
    assert config["epsilons"] == ["0", "1/32", "1/10"]


@pytest.mark.parametrize("name", SHIPPED_CONFIGS)
def test_small_cases_of_the_shipped_configs_need_no_shards(tmp_path, name):
    cases = planned(read_config(SHIPPED_CONFIGS[name]), tmp_path).cases
    assert cases and all(case.shards == 0 for case in cases if case.n < 8)


def test_a_large_case_gets_more_shards_ranks_time_and_memory(tmp_path):
    cases = {c.name: c for c in planned(read_config(SHIPPED_CONFIGS["paper"]), tmp_path).cases}
    small, large = cases["paper/seeds"], cases["paper/letter-r"]
    assert large.shards > 1
    assert [Machine({}, 4).ranks(case) for case in (small, large)] == [1, 4]
    assert needs.rank_mb(large) > needs.rank_mb(small)


def test_plan_prints_the_cost_and_writes_nothing(tmp_path):
    printed = featscape("plan", "quick", cwd=tmp_path)
    assert all(word in printed for word in ("32,768", "shards", "core-time", "memory", "disk"))
    assert "compiled" in printed and re.match(
        r"sbatch .*run.sbatch quick$", printed.splitlines()[-1]
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("study", [{"model": "tree"}, {"split": "per-subset"}, {"model": "svm"}])
def test_a_forecast_needs_no_more_subsets_than_two_features_have(tmp_path, study):
    seeds = fs.load_dataset("seeds")
    seeds.X.iloc[:, :2].assign(y=seeds.y).to_csv(tmp_path / "t.csv", index=False)
    config, _ = config_for(str(tmp_path / "t.csv"), {"target": "y"}, study | {"repeats": 3})
    cost = forecast(planned(config, tmp_path).cases[0], ranks=1)
    assert cost.core_seconds > 0 and 0 < cost.disk_bytes <= 2 * 4 * 3


def test_plan_says_what_would_make_a_job_fit(tmp_path):
    rng = np.random.default_rng(0)
    np.savetxt(tmp_path / "t.csv", rng.integers(0, 2, (30, 37)), "%d", ",")
    flags = ["t.csv", "--target", -1, "--no-header", "--model", "naive-bayes", "--no-recommend"]
    small = ENVIRONMENT | {"SLURM_MEM_PER_NODE": "4000"}
    printed = featscape("plan", *flags, cwd=tmp_path, env=small)
    assert re.search(
        r"Too large: analysing .* has 4.2 GB. It would fit with .* \(--max-size \d+\)", printed
    )
    assert "would fit" in featscape("run", *flags, cwd=tmp_path, env=small, fails=True)


def test_parameters_keep_their_types_from_a_flag_to_a_rank(tmp_path):
    seeds = fs.load_dataset("seeds")
    seeds.X.iloc[:, :2].assign(y=seeds.y % 2).to_csv(tmp_path / "t.csv", index=False)
    flags = {"model": "logistic", "params": ["class_weight={0: 1, 1: 9}", "C=1e-2"], "repeats": 1}
    config, _ = config_for(str(tmp_path / "t.csv"), {"target": "y"}, flags | {"holdout": 0})
    land = fs.open(score(planned(config | {"execution": {"shards": 1}}, tmp_path)))
    params = {"class_weight": {0: 1, 1: 9}, "C": 0.01}
    expected = fs.evaluate(seeds.X.iloc[:, :2], seeds.y % 2, model="logistic", params=params)
    assert (land.errors == expected.errors).all()


def test_a_new_version_of_a_scorer_gives_a_new_key(tmp_path, monkeypatch):
    before = planned({"studies": {"s": STUDY}}, tmp_path).cases[0].key
    monkeypatch.setitem(MODELS, "tree", replace(MODELS["tree"], version=99))
    assert planned({"studies": {"s": STUDY}}, tmp_path).cases[0].key != before


def test_files_with_names_in_other_scripts_get_folders_of_their_own(tmp_path):
    names = []
    for stem in ("Größe é", "résumé 1", "данные", "数据"):
        (tmp_path / f"{stem}.csv").touch()
        names += config_for(str(tmp_path / f"{stem}.csv"), {"target": "y"}, {})[0]["datasets"]
    assert names[1] == "resume-1" and len(set(names)) == 4
