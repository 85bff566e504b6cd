"""Fine losses and pooled repeats, from the shards to the store, its checks and its exports."""

import json
import zlib
from fractions import Fraction

import h5py
import naive_analysis as naive
import numpy as np
import pandas as pd
import pytest
from known_landscapes import exact
from running import ROOT
from scipy import stats
from stores import planned, score

import featscape as fs
from featscape.analysis import moves, surveying, tally
from featscape.cli.stores import export
from featscape.execution.forecast import forecast
from featscape.execution.resources import errors_bytes
from featscape.execution.tasks import Evaluation
from featscape.parallel import keeping_repeats
from featscape.parallel.gathering import score_chunks
from featscape.parallel.ranks import Ranks
from featscape.pipeline.paths import REPEAT_TABLES
from featscape.scoring.arguments import make_problem
from featscape.scoring.piece import Piece
from featscape.scoring.scorer import make_scorer
from featscape.stages.evaluate import evaluate
from featscape.store import journal
from featscape.store.byte_planes import deflate_planes, inflate_planes
from featscape.store.files import header_of
from featscape.store.verify import verify
from featscape.store.writing import write_errors

UNIT = 2**20
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 5)), columns=list("abcde"))
Y = X.a - X.b + RNG.normal(size=60)
WEIGHTS = RNG.integers(1, 9, 60) / 4
SQUARED = {"name": "squared", "scale": 2.5, "ceiling": 100, "own": False}


def plan(folder, shards=1, target=Y, **study):
    folder.mkdir(exist_ok=True)
    X.assign(y=target, w=WEIGHTS).to_csv(folder / "t.csv", index=False)
    config = {
        "datasets": {"t": {"path": "t.csv", "target": "y", "weight_by": "w"}},
        "studies": {"s": {"repeats": 3, "recommend": False, "holdout": 0, **study}},
        "execution": {"shards": shards} if shards else {},
    }
    return planned(config, folder)


def is_verified(store):
    data = {"path": str(store.parents[2] / "t.csv")}
    return "same errors" in list(verify(store, 8, data=data))[-1]


def fine_landscape(errors):
    info = {"task": "regression", "loss": SQUARED}
    return fs.Landscape(np.asarray(errors, np.uint32), [UNIT] * len(errors), info=info)


@pytest.mark.parametrize("keep_repeats", [True, False])
def test_ranks_and_shards_change_no_byte_of_a_weighted_regression(tmp_path, keep_repeats):
    study = {"model": "linear", "keep_repeats": keep_repeats}
    stores = [score(plan(tmp_path / str(r), s, **study), r) for r, s in [(1, 1), (2, 2)]]
    expected = fs.evaluate(X, Y, sample_weight=WEIGHTS, model="linear", repeats=3)
    errors = expected.errors if keep_repeats else expected.totals[np.newaxis]
    write_errors(tmp_path / "whole.h5", header_of(stores[0]), errors)
    fs.open(stores[0]).save(tmp_path / "saved.h5")
    copies = [*stores, tmp_path / "whole.h5", tmp_path / "saved.h5"]
    assert len({store.read_bytes() for store in copies}) == 1
    assert fs.open(stores[0]).optima("1/32").equals(expected.optima("1/32"))
    assert is_verified(stores[0])
    with h5py.File(stores[0]) as file:
        assert file.attrs["format_version"] == 3
        assert (file["errors"][...] == errors).all()


@pytest.mark.parametrize("metric", ["error", "balanced", "brier", "log-loss", "auc"])
def test_each_weighted_loss_of_classes_is_stored_and_verified(tmp_path, metric):
    store = score(plan(tmp_path, 2, Y > 0, model="lda", metric=metric, repeats=2))
    expected = fs.evaluate(X, Y > 0, sample_weight=WEIGHTS, model="lda", metric=metric, repeats=2)
    assert (fs.open(store).errors == expected.errors).all()
    assert fs.open(store).loss == expected.loss and is_verified(store)


def test_a_pooled_sample_has_the_same_errors(tmp_path):
    study = {"model": "linear", "budget": 60}
    whole = fs.open(score(plan(tmp_path / "whole", **study)))
    store = score(plan(tmp_path / "pooled", 2, keep_repeats=False, **study))
    assert fs.open(store).errors.tolist() == [whole.errors.sum(axis=0).tolist()]
    assert fs.open(store).best(limit=None).equals(whole.best(limit=None))
    assert is_verified(store)


def test_the_error_rate_is_pooled_only_on_request(tmp_path):
    def case(**study):
        config = {"studies": {"s": {"datasets": ["hepatitis"], "repeats": 1000, **study}}}
        return planned(config, tmp_path).cases[0]

    assert not case().is_pooled and case(keep_repeats=True).key == case().key
    assert case(keep_repeats=False).is_pooled and case(keep_repeats=False).key != case().key
    assert case(metric="brier").is_pooled and not case(metric="brier", repeats=256).is_pooled
    assert errors_bytes(case(metric="brier")) == 4 * 2**19
    assert not set(REPEAT_TABLES) & set(case(metric="brier").insight_tables)
    assert not case(metric="brier", noise=True).is_pooled
    with pytest.raises(fs.FeatscapeError, match="noise needs keep_repeats"):
        case(noise=True, keep_repeats=False)


def test_large_repeats_are_pooled_in_memory_too(tmp_path, monkeypatch):
    whole = fs.evaluate(X, Y, model="linear", repeats=3)
    monkeypatch.setattr(keeping_repeats, "MAX_KEPT_LOSSES", 3 * 32 - 1)
    pooled = fs.evaluate(X, Y, model="linear", repeats=3)
    pooled.save(tmp_path / "pooled.h5")
    for land in (pooled, fs.open(tmp_path / "pooled.h5")):
        assert land.errors.tolist() == [whole.totals.tolist()]
        assert land.to_frame().equals(whole.to_frame())
        for analysis in (land.stability, land.contenders):
            with pytest.raises(fs.FeatscapeError, match="keep_repeats"):
                analysis()
    sample = fs.sample(X, Y, model="linear", repeats=3, budget=60)
    assert len(sample.errors) == 1 and sample.info["pooled"]
    assert (sample.error(list(sample.subsets)) == whole.error(list(sample.subsets))).all()


def test_python_can_choose_whether_repeats_are_kept(monkeypatch):
    monkeypatch.setattr(keeping_repeats, "MAX_KEPT_LOSSES", 0)
    assert fs.evaluate(X, Y, model="linear", repeats=3, keep_repeats=True).repeats == 3
    assert fs.evaluate(X, Y > 0, repeats=3, keep_repeats=False).repeats == 1
    assert len(fs.sample(X, Y > 0, repeats=3, budget=60, keep_repeats=False).errors) == 1
    with pytest.raises(fs.FeatscapeError, match="keep_repeats"):
        fs.evaluate(X, Y, keep_repeats="no")


def test_one_job_makes_the_store_that_shards_do(tmp_path):
    run = plan(tmp_path / "job", 0, model="linear", keep_repeats=False)
    (case,) = run.cases
    evaluate(case, Evaluation(recommends=False), run.folder, 1, case.folder)
    sharded = score(plan(tmp_path / "shards", model="linear", keep_repeats=False))
    assert case.folder.store.read_bytes() == sharded.read_bytes()


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize(
    "target",
    [
        pytest.param(Y, id="numbers", marks=pytest.mark.long_compile),
        pytest.param(Y > 0, id="classes"),
    ],
)
def test_a_journal_keeps_sums_in_place_of_pieces(tmp_path, monkeypatch, target, parts, pooled):
    """A job is killed after each piece, and the next carries on."""
    monkeypatch.setattr(journal, "_MAX_UNSAVED_BYTES", 0)
    scorer = make_scorer(make_problem(X, target, repeats=4))
    pieces = [
        Piece(chunk, range(repeat, repeat + 1), (part, parts))
        for chunk in (range(16), range(16, 32))
        for repeat in range(4)
        for part in range(parts)
    ]
    expected = scorer.score(np.arange(32))
    score_piece, scored = scorer.score_piece, []

    def score_two(piece):
        if len(scored) == 2:
            raise KeyboardInterrupt
        scored.append(piece)
        return score_piece(piece)

    monkeypatch.setattr(scorer, "score_piece", score_two)
    shard, all_scored = tmp_path / "0-of-1.h5", []
    for _ in range(len(pieces) // 2):
        saving, scored = journal.Journal(Ranks(None), shard), []
        chunks = score_chunks(
            scorer, scorer.score_piece, pieces, saving, lambda _, each: each, pooled, saving.replace
        )
        try:
            found = dict(chunks)
        except KeyboardInterrupt:
            found = None
        all_scored += scored
    assert all_scored == pieces
    errors = np.hstack([found[range(16)], found[range(16, 32)]])
    assert (errors == (expected.sum(axis=0) if pooled else expected)).all()
    # That is the first chunk, the sum of the second or its three whole repeats, and the last parts.
    assert len(list(journal.journal_of(shard).iterdir())) == 1 + (1 if pooled else 3) + parts


def test_a_store_of_format_3_opens_and_verifies():
    path = ROOT / "tests/fixtures/format-3.h5"
    land, concrete = fs.open(path), fs.load_dataset("concrete")
    assert (land.task, land.info["scored_repeats"], land.repeats) == ("regression", 4, 1)
    assert land.loss.scale == pytest.approx(np.var(concrete.y))
    assert "same errors" in list(verify(path, 16))[-1]


def test_a_store_of_counts_names_nothing_that_format_2_lacks():
    assert not {"task", "loss", "test_rows"} & set(fs.evaluate(X, Y > 0).info)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
@pytest.mark.parametrize("bits", [0, 3, 8, 20, 64])
def test_planes_are_an_ordinary_zlib_stream(dtype, bits):
    values = np.random.default_rng(0).integers(0, 2**bits, (3, 30_000), np.uint64).astype(dtype)
    stream = deflate_planes(values)
    assert zlib.decompress(stream) == values.reshape(-1, 1).view(np.uint8).T.tobytes()
    assert (inflate_planes(stream, values.dtype) == values.ravel()).all()
    assert len(stream) < values.size * (bits / 8 + 0.5)


def test_a_pool_past_32_bits_does_not_wrap(tmp_path, monkeypatch):
    """Only the last block of subsets needs the wider type."""
    monkeypatch.setattr("featscape.store.reading._SMALL_BYTES", 0)
    monkeypatch.setattr("featscape.core.subsets.BLOCK", 16)
    errors = np.full((64, 64), UNIT // 2)
    errors[:, -1] = 100 * UNIT
    fine_landscape(errors).save(path := tmp_path / "fitness.h5")
    assert fs.open(path).error(63) == 100
    for land in (fine_landscape(errors), fs.open(path), fs.open(path, pooled=True)):
        assert land.to_frame().error.tolist() == [0.5] * 63 + [100]


@pytest.mark.parametrize("kind", ["h5", "csv", "parquet"])
def test_an_export_keeps_the_loss_and_errors_above_1(tmp_path, kind):
    errors = np.random.default_rng(0).integers(0, 3 * UNIT, (2, 16))
    errors[:, 0], errors[:, 5] = UNIT, 100 * UNIT
    (land := fine_landscape(errors)).save(store := tmp_path / "fitness.h5")
    export(store, table := tmp_path / f"table.{kind}")
    back = fs.open(table)
    assert (back.errors == errors).all() and back.to_frame().equals(land.to_frame())
    assert (back.task, back.loss, back.has_baseline) == ("regression", land.loss, True)

    run = planned({"datasets": {"t": {"table": table.name}}}, tmp_path)
    (case,) = run.cases
    evaluate(case, Evaluation(recommends=False), run.folder, 1, case.folder)
    assert fs.open(case.folder.store).loss == land.loss


@pytest.mark.parametrize("loss", ["squared", "[]", json.dumps(SQUARED), '{"task": 1}'])
def test_a_table_with_a_garbled_loss_is_refused(tmp_path, loss):
    fine_landscape(np.ones((1, 4))).save(store := tmp_path / "fitness.h5")
    export(store, table := tmp_path / "table.h5")
    with h5py.File(table, "r+") as file:
        file.attrs["stored_loss"] = loss
    with pytest.raises(fs.FeatscapeError, match="stored_loss"):
        fs.open(table)


@pytest.mark.parametrize("highest", [UNIT, 100 * UNIT])
def test_the_narrow_types_of_a_large_space_hold_fine_losses(monkeypatch, highest):
    monkeypatch.setattr(moves, "MAX_SMALL_SPACE", 0)
    land = fine_landscape(np.random.default_rng(0).integers(0, highest, (8, 128)))
    assert land.totals.dtype == np.uint32
    for epsilon in (Fraction(0), Fraction(1, 3), Fraction(5)):
        expected = naive.local_optima(exact(land, epsilon))
        assert sorted(np.flatnonzero(moves.is_optimum(land.terrain(epsilon).moves))) == expected


def test_many_distinct_errors_are_tallied_a_few_at_a_time(monkeypatch):
    rng = np.random.default_rng(0)
    one, other = (fine_landscape(rng.integers(0, 999, (2, 1024))) for _ in range(2))
    steps = one.optima_by_epsilon()
    monkeypatch.setattr(tally, "_MIN_ENTRIES_TO_MERGE", 4)
    monkeypatch.setattr("featscape.core.subsets.BLOCK", 64)
    assert one.optima_by_epsilon().equals(steps)
    expected = stats.spearmanr(one.totals[1:], other.totals[1:]).statistic
    assert fs.compare({"one": one, "other": other}).spearman[0] == pytest.approx(expected)


def test_a_survey_stays_bounded_where_every_optimum_has_its_own_energy(monkeypatch):
    errors = np.random.default_rng(0).integers(0, UNIT, (1, 2**14))
    whole = fine_landscape(errors).survey()
    monkeypatch.setattr(surveying, "_MAX_SPREAD_ROWS", 200)
    monkeypatch.setattr("featscape.core.subsets.BLOCK", 1024)
    bounded = fine_landscape(errors).survey()
    assert len(bounded.spread["count"]) <= 200 < 1000 < len(whole.spread["count"])
    assert bounded.spread["count"].sum() == whole.counts["local_optima"]
    assert bounded.spread["energy"].min() == whole.spread["energy"].min()
    assert bounded.correlation == pytest.approx(whole.correlation, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "study"),
    [
        (17, {"repeats": 300}),
        (18, {"model": "linear", "repeats": 8}),
        (20, {"model": "linear", "repeats": 16, "keep_repeats": False}),
    ],
)
def test_the_disk_forecast_is_near_what_a_run_writes(tmp_path, n, study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, n))).add_prefix("x")
    y = table.x0 + rng.normal(size=40)
    table.assign(y=y if "model" in study else y > 0).to_csv(tmp_path / "t.csv", index=False)
    config = {
        "datasets": {"t": {"path": "t.csv", "target": "y"}},
        "studies": {"s": {"recommend": False, **study}},
        "execution": {"shards": 1},
    }
    run = planned(config, tmp_path)
    (case,) = run.cases
    written = score(run).stat().st_size + case.shard_files[0].stat().st_size
    assert 0.8 < forecast(case, 1).disk_bytes / written < 1.6
