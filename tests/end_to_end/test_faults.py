"""After each fault, the same command finishes with a clean run's store and redoes no shard."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from running import (
    BIN,
    ENVIRONMENT,
    are_kept,
    featscape,
    finish,
    flip_a_byte,
    has_ended,
    ranks_under,
    shards_in,
    start,
    wait_for,
    write_config,
)

import featscape as fs

pytestmark = pytest.mark.slow

STUDY = {"datasets": ["credit-a"], "split": "per-subset", "repeats": 2}
STORE = "s/credit-a/fitness.h5"


def command(folder, ranks=2, shards=2, target=STORE, **study):
    config = write_config(folder / "config.json", studies={"s": STUDY | study})
    options = ["--ranks", ranks, "--shards", shards, "--cores", 2]
    return ["run", config, "--out", folder / "out", *options, "--", target]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    featscape(*command(folder))
    return folder / "out"


def start_and_hold(folder):
    """A run that has finished one shard, and whose ranks are held in the middle of the other."""
    run = start(*command(folder))
    wait_for(lambda: shards_in(folder / "out") and list(folder.rglob(".partial-*-of-2.h5")))
    ranks = ranks_under(psutil.Process(run.pid))
    for rank in ranks:
        rank.suspend()
    assert len(ranks) == 2 and len(shards_in(folder / "out")) == 1
    return run, ranks


def assert_recovers(folder, clean):
    finished = shards_in(folder / "out")
    output = featscape(*command(folder))
    assert are_kept(finished)
    assert (folder / "out" / STORE).read_bytes() == (clean / STORE).read_bytes()
    assert not list(folder.rglob(".partial-*"))
    return output


def kill_a_rank(run, ranks):
    ranks[1].kill()
    ranks[0].resume()


def kill_everything(run, ranks):
    for process in [*psutil.Process(run.pid).children(recursive=True), run]:
        process.kill()


def kill_the_command(run, ranks):
    run.kill()


def press_ctrl_c(run, ranks):
    os.killpg(run.pid, signal.SIGINT)


@pytest.mark.parametrize("fault", [kill_a_rank, kill_everything, kill_the_command, press_ctrl_c])
def test_a_run_that_is_stopped_carries_on(tmp_path, clean, fault):
    run, ranks = start_and_hold(tmp_path)
    fault(run, ranks)
    assert "Traceback" not in finish(run, fails=True)
    wait_for(lambda: all(map(has_ended, ranks)), 30)
    assert not (tmp_path / "out" / STORE).exists()
    assert_recovers(tmp_path, clean)


def test_a_second_run_into_a_live_folder_is_refused(tmp_path, clean):
    run, ranks = start_and_hold(tmp_path)
    refusal = featscape(*command(tmp_path), fails=True)
    for rank in ranks:
        rank.resume()
    finish(run)
    assert "another run is using" in refusal
    assert (tmp_path / "out" / STORE).read_bytes() == (clean / STORE).read_bytes()


def test_a_bad_shard_is_redone_and_the_other_is_not(tmp_path, clean):
    shutil.copytree(clean, tmp_path / "out")
    (tmp_path / "out" / STORE).unlink()
    bad, good = sorted(shards_in(tmp_path / "out"))
    flip_a_byte(bad)
    kept = {good: good.read_bytes()}
    assert f"{bad.name} is damaged" in featscape(*command(tmp_path))
    assert (tmp_path / "out" / STORE).read_bytes() == (clean / STORE).read_bytes()
    assert are_kept(kept)


def test_an_exception_in_one_rank_ends_the_job_with_that_error(tmp_path):
    study = {"datasets": ["seeds"], "model": "fussy_model.FailsOnRankOne", "split": "shared"}
    arguments = command(tmp_path, shards=1, target="s/seeds/fitness.h5", **study)
    output = featscape(*arguments, env=ENVIRONMENT | {"FAIL": "1"}, fails=True)
    assert "rank 1: RuntimeError('the second rank gave up')" in output
    assert "the second rank gave up" in (tmp_path / "out/logs/s/seeds/score-0-of-1.log").read_text()
    assert not shards_in(tmp_path / "out")
    featscape(*arguments)
    seeds = fs.load_dataset("seeds")
    expected = fs.evaluate(seeds.X, seeds.y, model="naive-bayes", repeats=STUDY["repeats"])
    assert (fs.open(tmp_path / "out/s/seeds/fitness.h5").errors == expected.errors).all()


def test_a_full_disk_during_a_shard_and_then_during_the_merge(tmp_path, clean):
    case = tmp_path / "out/s/credit-a"
    case.mkdir(parents=True)
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small disk needs a mount namespace, which this user cannot make")
    mount = 'mount -t tmpfs -o size=4k tmpfs "$0" && echo mounted && exec sleep 900'
    holder = start("-rm", "sh", "-c", mount, case, program="unshare")
    inside = ["-t", holder.pid, "-U", "-m", "--preserve-credentials"]
    seen = f"/proc/{holder.pid}/root{tmp_path}/out"

    def run_with_room(size, fails):
        featscape(*inside, "mount", "-o", f"remount,size={size}", case, program="nsenter")
        return featscape(
            *inside, BIN / "featscape", *command(tmp_path), program="nsenter", fails=fails
        )

    def pages(pattern):
        return sum(-(-path.stat().st_size // 4096) * 4096 for path in clean.rglob(pattern))

    try:
        assert holder.stdout.readline() == "mounted\n"
        output = run_with_room(pages("*-of-2.h5") * 3 // 4, fails=True)
        assert "No space left on device" in output and "-of-2.h5" in output
        finished = shards_in(Path(seen))
        assert len(finished) == 1
        output = run_with_room(pages("*-of-2.h5") + 8192, fails=True)
        assert "No space left on device" in output and "fitness.h5" in output
        run_with_room("10m", fails=False)
        assert are_kept(finished)
        assert Path(seen, STORE).read_bytes() == (clean / STORE).read_bytes()
    finally:
        holder.kill()
        holder.communicate()


def test_a_launcher_of_lone_processes_is_refused(tmp_path):
    launcher = tmp_path / "lone"
    launcher.write_text('#!/bin/sh\nshift 2\n"$@" &\n"$@"\nwait\n')  # and it exits with 0
    launcher.chmod(0o755)
    *arguments, _, target = command(tmp_path)
    output = featscape(*arguments, "--launcher", launcher, "--", target, fails=True)
    assert "lone processes" in output and "srun --mpi=pmi2" in output
    assert not shards_in(tmp_path / "out")
