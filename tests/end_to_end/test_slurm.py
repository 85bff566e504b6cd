"""Both ways of submitting, on the two real nodes of tools/test-cluster."""

import os
import re
import signal

import numpy as np
import psutil
import pytest
import yaml
from running import (
    BARE,
    BIN,
    ENVIRONMENT,
    ROOT,
    are_kept,
    featscape,
    finish,
    ranks_under,
    shards_in,
    start,
    wait_for,
    write_config,
)

from featscape.store import files

pytestmark = pytest.mark.slurm

STUDY = BARE | {"datasets": ["credit-a"], "split": "per-subset", "repeats": 2}
STORE = "s/credit-a/fitness.h5"
SITE = ["--account", "share-test", "--partition", "CPUQ"]


def slurm(program, *arguments, **options):
    return featscape(*arguments, program=program, **options).strip()


def arguments(folder):
    config = write_config(folder / "config.json", epsilons=[0], studies={"s": STUDY})
    return [config, "--out", folder / "my results", "--shards", 2]


@pytest.fixture(scope="module", autouse=True)
def private_cluster():
    if "ClusterName             = featscape" not in slurm("scontrol", "show", "config"):
        pytest.exit(
            "these tests cancel jobs, so they run only on the test cluster: make test-slurm"
        )


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    featscape("run", *arguments(folder))
    return (folder / "my results" / STORE).read_bytes()


@pytest.fixture
def brisk(tmp_path):
    """A site's own profile: the generic one, polling more often."""
    profile = yaml.safe_load((ROOT / "slurm/generic/config.yaml").read_text())
    profile |= {"slurm-init-seconds-before-status-checks": 1, "seconds-between-status-checks": 1}
    write_config(tmp_path / "site/config.yaml", **profile | {"latency-wait": 3})
    return ["--profile", tmp_path / "site", *SITE, "--ranks", 4]


def assert_equals_local(folder, local):
    out = folder / "my results"
    assert (out / STORE).read_bytes() == local and (out / "index.html").exists()
    assert len(shards_in(out)) == 2
    for shard in shards_in(out):
        with files.reading(shard) as file:
            assert {node for _, node in files.read_header(file)["workers"]} == {"n1", "n2"}


def jobs():
    return slurm("squeue", "--noheader", "--states=all", "--format=%i").split()


def hold_second_shard(folder):
    """Stop the ranks of the second shard in their tracks, and give its job's number."""
    wait_for(lambda: shards_in(folder / "my results") and list(folder.rglob(".partial-*-of-2.h5")))
    for rank in ranks_under(psutil.Process(1)):  # the cluster has its own process namespace
        rank.suspend()
    return slurm("squeue", "--noheader", "--states=running", "--format=%i").split()[-1]


def submit(folder):
    env = ENVIRONMENT | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    options = ["--wait", *SITE, "--output", folder / "job.log", ROOT / "slurm/run.sbatch"]
    return start(*options, *arguments(folder), program="sbatch", cwd=folder, env=env)


def test_each_shard_is_an_mpi_job_across_nodes_and_nothing_else_queues(tmp_path, local):
    before = jobs()
    featscape("run", *arguments(tmp_path), "--slurm", *SITE, "--ranks", 4)
    assert_equals_local(tmp_path, local)
    assert len(set(jobs()) - set(before)) == 2


def test_the_idun_profile(tmp_path, local):
    featscape("run", *arguments(tmp_path), "--profile", "idun", "--account", "a", "--nodes", 2)
    assert_equals_local(tmp_path, local)


def test_one_allocation_carries_on_after_scancel(tmp_path, local):
    run = submit(tmp_path)
    slurm("scancel", hold_second_shard(tmp_path))
    finish(run, fails=True)
    finished = shards_in(tmp_path / "my results")
    assert len(finished) == 1
    finish(submit(tmp_path))
    assert are_kept(finished)
    assert_equals_local(tmp_path, local)


def test_a_shard_that_hits_its_time_limit_is_retried_with_more(tmp_path, local, brisk):
    run = start("run", *arguments(tmp_path), *brisk)
    job = hold_second_shard(tmp_path)
    finished = shards_in(tmp_path / "my results")
    asked = slurm("squeue", "--noheader", "--job", job, "--format=%l %m")
    slurm("scontrol", "update", f"JobId={job}", "EndTime=now+1")
    finish(run)
    assert "JobState=TIMEOUT" in slurm("scontrol", "show", "job", job)
    retry = max(jobs(), key=int)
    again = slurm("squeue", "--noheader", "--states=all", "--job", retry, "--format=%l %m")
    numbers = [[int(number) for number in re.findall(r"\d+", text)] for text in (asked, again)]
    assert numbers[1] == [2 * number for number in numbers[0]]
    assert are_kept(finished)
    assert_equals_local(tmp_path, local)


def test_a_cancelled_shard_is_made_by_the_same_command(tmp_path, local, brisk):
    command = ["run", *arguments(tmp_path), *brisk, "--", "--retries", 0]
    run = start(*command)
    slurm("scancel", hold_second_shard(tmp_path))
    assert "SLURM status is: 'CANCELLED'" in finish(run, fails=True)
    finished = shards_in(tmp_path / "my results")
    featscape(*command)
    assert len(finished) == 1 and are_kept(finished)
    assert_equals_local(tmp_path, local)


def test_ctrl_c_leaves_no_job_in_the_queue(tmp_path, brisk):
    run = start("run", *arguments(tmp_path), *brisk)
    wait_for(lambda: list(tmp_path.rglob(".partial-*-of-2.h5")))
    os.killpg(run.pid, signal.SIGINT)
    assert "Stopped" in finish(run, fails=True)
    wait_for(lambda: not slurm("squeue", "--noheader"))
    ended = slurm("squeue", "--noheader", "--states=all", "--sort=i", "--format=%T").split()
    assert ended[-1] == "CANCELLED"


def test_plain_srun_is_refused_with_the_fix(tmp_path, brisk):
    options = [*brisk, "--launcher", "srun", "--", "--retries", 0]
    output = featscape("run", *arguments(tmp_path), *options, fails=True)
    assert "lone processes" in output and "srun --mpi=pmi2" in output
    assert not shards_in(tmp_path / "my results")


def test_the_analysis_of_a_large_case_goes_to_the_queue(tmp_path, brisk):
    columns = np.random.default_rng(0).integers(0, 2, (16, 24))
    np.savetxt(tmp_path / "wide.csv", np.c_[columns, columns[:, 0]], "%d", ",")
    source = {"path": "wide.csv", "target": -1, "header": False}
    study = BARE | {"repeats": 1, "holdout": 0, "insights": True}
    config = write_config(
        tmp_path / "wide.json", epsilons=["1/8"], datasets={"wide": source}, studies={"s": study}
    )
    target = "s/wide/epsilon-1_8/survey.npz"
    featscape("run", config, "--out", tmp_path / "out", *brisk, "--", target)
    assert (tmp_path / "out" / target).exists()
    assert "rule_analyse" in slurm("squeue", "--states=all", "--format=%k")
