"""A capped space goes through plans, shards and journals into a store of its own format."""

import json
import shutil
from collections import namedtuple
from dataclasses import replace

import h5py
import numpy as np
import pytest
from rich.console import Console
from stores import planned, score, write_plan

import featscape as fs
from featscape.cli.options import Choices
from featscape.cli.request import read_request
from featscape.cli.stores import export
from featscape.execution.disk import why_disk_is_too_small
from featscape.execution.forecast import forecast
from featscape.execution.machine import Machine
from featscape.folder.inventory import find_all_scored
from featscape.parallel.divisions import CappedDivision
from featscape.parallel.ranks import Ranks
from featscape.stages.score import score_shard
from featscape.store import files, journal
from featscape.store.merge import merge_shards
from featscape.store.verify import verify
from featscape.store.writing import write_errors

GLASS = fs.load_dataset("glass")


def plan(folder, shards=1, **study):
    study = {"datasets": ["glass"], "repeats": 2, "max_size": 3, "recommend": False, **study}
    return planned({"studies": {"s": study}, "execution": {"shards": shards}}, folder)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return score(plan(tmp_path_factory.mktemp("capped")))


@pytest.mark.parametrize("keep_repeats", [True, False])
def test_ranks_and_shards_change_no_byte_of_the_store(tmp_path, keep_repeats):
    layouts = [(1, 1), (1, 4), (1, 99), (3, 1)]
    runs = [plan(tmp_path / f"{r}-{s}", s, keep_repeats=keep_repeats) for r, s in layouts]
    stores = [score(run, ranks) for run, (ranks, _) in zip(runs, layouts, strict=True)]
    expected = fs.evaluate(GLASS.X, GLASS.y, repeats=2, max_size=3, keep_repeats=keep_repeats)
    write_errors(tmp_path / "at-once.h5", files.header_of(stores[0]), expected.errors)
    assert len({path.read_bytes() for path in [*stores, tmp_path / "at-once.h5"]}) == 1
    assert np.array_equal(fs.open(stores[0]).errors, expected.errors)
    assert "same errors" in list(verify(stores[0], 130))[-1]


def test_a_killed_shard_carries_on_and_scores_no_piece_twice(tmp_path, monkeypatch, store):
    monkeypatch.setattr(journal, "_MAX_UNSAVED_BYTES", 0)
    monkeypatch.setattr("featscape.parallel.pieces._PIECE_SECONDS", 1e-6)
    run = plan(tmp_path)
    (case,), score_piece, scored = run.cases, CappedDivision.score_piece, []
    plan_file = write_plan(run, case)

    def score_until_killed(division, scorer, piece):
        if len(scored) == kill_after:
            raise KeyboardInterrupt
        scored.append(piece)
        return score_piece(division, scorer, piece)

    monkeypatch.setattr(CappedDivision, "score_piece", score_until_killed)
    job = (run.folder, plan_file, case.shard_files[0], 0, 1, Ranks(None))
    kill_after = 3
    with pytest.raises(KeyboardInterrupt):
        score_shard(*job)
    kill_after = None
    score_shard(*job)
    merge_shards(plan_file, case.shard_files, case.folder.store)
    assert scored == case.division.shard_pieces(0, 1, 1)
    assert case.folder.store.read_bytes() == store.read_bytes()


def test_plain_hdf5_reads_it_and_a_reader_of_format_3_refuses_it(store, monkeypatch):
    with h5py.File(store) as file:
        assert file["errors"].shape == (2, 130) and file.attrs["format_version"] == 4
        assert np.array_equal(file["errors"][...], fs.open(store).errors)
    monkeypatch.setattr(files, "_READABLE_VERSIONS", (1, 2, 3))
    with pytest.raises(fs.FeatscapeError, match="format version 4"):
        fs.open(store)


def test_it_opens_pooled_and_is_not_exported(store, tmp_path):
    land, pooled = fs.open(store), fs.open(store, pooled=True)
    assert pooled.repeats == 1 and pooled.error(["RI", "Al"]) == land.error(["RI", "Al"])
    with pytest.raises(fs.FeatscapeError, match="only the subsets of up to 3 features"):
        export(store, tmp_path / "out.csv")


def test_verify_names_a_subset_that_is_wrong(store, tmp_path):
    land = fs.open(store)
    errors = land.errors.copy()
    errors[0, -1] += 1
    write_errors(tmp_path / "wrong.h5", land.info, errors)
    with pytest.raises(fs.FeatscapeError, match=r"1 of 130 subsets, such as \{RI, Na, Mg\}"):
        list(verify(tmp_path / "wrong.h5", 130))


def test_a_store_holds_the_names_of_the_widest_table(store, tmp_path):
    names = [f"ENSG{number:011}.12 in the second assay" for number in range(50_000)]
    header = files.header_of(store) | {"feature_names": names, "max_size": 1}
    errors = np.random.default_rng(0).integers(0, 64, (2, 50_001), np.uint8)
    write_errors(tmp_path / "wide.h5", header, errors)
    land = fs.open(tmp_path / "wide.h5")
    assert land.feature_names == names and land.error([names[0]]) == errors[:, -1].sum() / 128


def test_the_cap_is_in_the_key_unless_it_leaves_nothing_out_or_there_is_a_budget(tmp_path):
    def key(**study):
        config = {"studies": {"s": {"datasets": ["glass"], "recommend": True, **study}}}
        return planned(config, tmp_path).cases[0].key

    assert len({key(), key(max_size=2), key(max_size=3)}) == 3
    assert key(max_size=9) == key() and key(budget=500, max_size=2) == key(budget=500)


@pytest.mark.parametrize(
    ("study", "cause"),
    [({"noise": True}, "noise needs every subset"), ({"budget": 500}, "needs recommend: true")],
)
def test_options_that_do_not_go_with_a_cap_are_refused(tmp_path, study, cause):
    with pytest.raises(fs.FeatscapeError, match=cause):
        plan(tmp_path, **study)


def test_a_forecast_bounds_the_disk(tmp_path):
    (case,) = plan(tmp_path).cases
    cost = forecast(case, 1)
    assert cost.core_seconds > 0 and 0 < cost.disk_bytes <= 2 * 130 * 2


def test_a_refusal_gives_the_largest_cap_that_fits_on_the_disk(tmp_path, monkeypatch):
    """The 64 features have 8,303,633 subsets of up to 5, and 83,278,001 of up to 6."""
    usage = namedtuple("Usage", "free")(10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr("featscape.execution.forecast._MOST_SECONDS", 0.3)
    config = {"datasets": {"d": {"scikit_learn": "digits"}}}
    study = {"repeats": 1, "recommend": False}
    with pytest.raises(fs.FeatscapeError, match=r"2\^64 subsets.*--max-size 5,.*--budget"):
        planned(config | {"studies": {"s": study}}, tmp_path)
    run = planned(config | {"studies": {"s": study | {"max_size": 7}}}, tmp_path)
    cause = why_disk_is_too_small(run, find_all_scored(run), Machine({}, 1))
    assert "of disk" in cause and "--max-size 5," in cause


def test_the_cap_that_a_refusal_advises_is_not_then_refused_for_memory(tmp_path, monkeypatch):
    """The disk has room for the subsets of up to 6 of the 64 features, but the memory has not."""
    usage = namedtuple("Usage", "free")(10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr("featscape.execution.machine.memory_here", lambda: 2 * 10**9)
    monkeypatch.setattr("featscape.execution.forecast._MOST_SECONDS", 0.3)

    def request(**cap):
        study = {"repeats": 1, "recommend": False, **cap}
        config = {"datasets": {"d": {"scikit_learn": "digits"}}, "studies": {"s": study}}
        path = tmp_path / "config.yaml"
        path.write_text(json.dumps(config))
        return read_request(str(path), Choices({}, {}, {}, {}), tmp_path, 1, False, Console())

    with pytest.raises(fs.FeatscapeError, match="--max-size 5,"):
        request()
    run, machine, _ = request(max_size=8)
    assert "--max-size 5," in why_disk_is_too_small(run, find_all_scored(run), machine)
    assert machine.why_too_large(request(max_size=5).run.cases[0]) is None
    assert "of memory" in machine.why_too_large(request(max_size=6).run.cases[0])


@pytest.mark.parametrize("n", [1000, 1001])
def test_a_sample_is_advised_only_for_a_table_that_can_be_sampled(tmp_path, monkeypatch, n):
    monkeypatch.setattr("featscape.execution.machine.memory_here", lambda: 10**9)
    case = replace(plan(tmp_path, max_size=4).cases[0], n=n)
    assert ("--budget" in Machine({}, 1).why_too_large(case)) == (n == 1000)
