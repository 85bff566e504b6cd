"""Shard jobs under a real mpiexec, and the store that they make."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from running import ENVIRONMENT, ROOT, featscape, flip_a_byte
from stores import on_ranks, planned, score, write_plan

import featscape as fs
from featscape.core.compiling import cache_folder
from featscape.scoring.models import MODELS
from featscape.store.files import header_of
from featscape.store.merge import merge_shards
from featscape.store.seal import sealed
from featscape.store.verify import verify
from featscape.store.writing import write_errors

GLASS = fs.load_dataset("glass")


def plan(folder, shards=1, **study):
    study = {"datasets": ["glass"], "repeats": 2, **study}
    return planned({"studies": {"s": study}, "execution": {"shards": shards}}, folder)


def make_store(folder, ranks=1, shards=1, **study):
    return score(plan(folder, shards, **study), ranks)


@pytest.fixture
def store(tmp_path):
    return make_store(tmp_path)


@pytest.mark.parametrize("split", ["shared", "per-subset"])
def test_ranks_and_shards_change_no_byte_of_the_store(tmp_path, split):
    layouts = [(1, 1), (2, 1), (3, 2), (1, 3), (1, 32)]
    stores = [make_store(tmp_path / f"{r}-{s}", r, s, split=split) for r, s in layouts]
    expected = fs.evaluate(GLASS.X, GLASS.y, split=split, repeats=2)
    write_errors(tmp_path / "whole.h5", header_of(stores[0]), expected.errors)
    stores.append(tmp_path / "whole.h5")
    assert len({store.read_bytes() for store in stores}) == 1
    opened = fs.open(stores[0])
    assert (opened.errors == expected.errors).all() and opened.errors.dtype == np.uint8
    assert opened.feature_names == GLASS.feature_names


def test_a_sample_is_the_same_on_any_ranks_and_in_python(tmp_path):
    stores = [make_store(tmp_path / str(r), r, s, budget=900) for r, s in [(1, 1), (2, 2)]]
    assert stores[0].read_bytes() == stores[1].read_bytes()
    expected = fs.sample(GLASS.X, GLASS.y, budget=900, repeats=2)
    assert fs.open(stores[0]).optima("1/32").equals(expected.optima("1/32"))
    assert "same errors" in list(verify(stores[0], 20))[-1]


def test_another_model_goes_through_the_same_shards(tmp_path):
    store = make_store(tmp_path, 2, model="naive-bayes", repeats=1)
    assert (
        fs.open(store).errors == fs.evaluate(GLASS.X, GLASS.y, model="naive-bayes").errors
    ).all()


@pytest.mark.slow
def test_ranks_that_start_together_compile_once_for_each_kind_of_cpu(tmp_path):
    """The cache that this CPU has filled must not be loaded by one without its instructions."""
    run = plan(tmp_path / "native")
    native, (case,) = score(run), run.cases
    filled = cache_folder("featscape.scoring.models.tree.walk")
    shutil.copytree(filled, tmp_path / "cache" / filled.name)
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_DEBUG_CACHE": "1"}
    env = ENVIRONMENT | plain | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    before, plan_file = native.read_bytes(), write_plan(run, case)
    log = on_ranks(3, plan_file, case, 0, env).splitlines()
    kernel = [line for line in log if "score_subcubes" in line and "walk-generic" in line]
    assert sum("data saved" in line for line in kernel) == 1
    assert sum("data loaded" in line for line in kernel) == 2
    merge_shards(plan_file, case.shard_files, native)
    assert native.read_bytes() == before


def test_plain_hdf5_reads_the_store(store):
    with h5py.File(store) as file:
        header = json.loads(file.attrs["header"])
        assert file.attrs["format_version"] == 2
        assert file["errors"].compression == "gzip" and file["errors"].fletcher32
    assert header["test_sizes"] == [64, 64] and header["settings"]["seed"] == 0
    assert {"numpy", "numba", "featscape"} <= set(header["versions"])


def test_a_store_of_format_1_opens_whole():
    path = ROOT / "tests/fixtures/format-1.h5"
    assert "same errors" in list(verify(path, 128))[-1]
    seeds = fs.load_dataset("seeds")
    expected = fs.evaluate(seeds.X, seeds.y, split="per-subset", repeats=2)
    assert fs.open(path).optima("1/32").equals(expected.optima("1/32"))


@pytest.mark.parametrize("name", ["tree", "balanced", "knn", "sampled"])
def test_the_released_stores_open_and_verify(shared, name):
    path = shared / "released" / f"{name}.h5"
    with h5py.File(path) as file:
        assert (fs.open(path).errors == file.get("errors", file.get("sample/errors"))[...]).all()
    assert "digest" in list(verify(path, 5))[2]


@pytest.mark.parametrize("name", ["tree", "balanced", "lda", "sampled"])
def test_the_released_stores_of_format_2_open_and_verify(shared, name):
    path = shared / "released/format-2" / f"{name}.h5"
    with h5py.File(path) as file:
        assert (fs.open(path).errors == file.get("errors", file.get("sample/errors"))[...]).all()
    # That store is of a balanced forest, which now draws its bootstrap in another way.
    ending = "version 2.2 of the random-forest scorer" if name == "balanced" else "same errors"
    assert ending in list(verify(path, 5))[-1]


def test_verify_reads_the_table_again_or_says_why_it_cannot_rescore(tmp_path, monkeypatch):
    table = tmp_path / "glass.csv"
    GLASS.X.assign(y=GLASS.y).to_csv(table, index=False)
    config = {"datasets": {"d": {"path": "glass.csv", "target": "y"}}, "execution": {"shards": 1}}
    store = score(planned(config | {"studies": {"s": {"model": "tree", "repeats": 1}}}, tmp_path))

    def ending(data):
        return list(verify(store, 9, data=data and {"path": str(data)}))[-1]

    assert "same errors" in ending(table)
    assert "Cannot rescore: a store holds no rows" in ending(None)
    monkeypatch.setitem(MODELS, "tree", replace(MODELS["tree"], version=99))
    assert "this featscape has version 99.1" in ending(table)
    table.write_text(table.read_text().replace("1.51", "1.52", 1))
    assert "it has changed" in ending(table)


def test_verify_finds_a_flipped_byte(store):
    assert "same errors" in featscape("verify", store)
    flip_a_byte(store)
    assert "is damaged" in featscape("verify", store, fails=True)


def reseal(store, change):
    """A store with a true checksum and false contents."""
    with h5py.File(store) as old, sealed(store.with_name("changed.h5")) as new:
        new.attrs.update(old.attrs)
        change(old["errors"], new)
    return store.with_name("changed.h5")


def test_verify_finds_wrong_errors_and_missing_blocks(store):
    def raised(errors, file):
        file.create_dataset("errors", data=errors[...] + 1, chunks=errors.chunks)

    def halved(errors, file):
        file.create_dataset_like("errors", errors)[:, :256] = errors[:, :256]

    with pytest.raises(fs.FeatscapeError, match="wrong for 9 of 9 subsets"):
        list(verify(reseal(store, raised), 9))
    for read in (fs.open, lambda path: list(verify(path, 9))):
        with pytest.raises(fs.FeatscapeError, match="incomplete"):
            read(reseal(store, halved))


def test_an_unknown_format_version_is_refused(store):
    with h5py.File(store, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(fs.FeatscapeError, match="format version 99"):
        fs.open(store)


@pytest.mark.parametrize("kind", ["h5", "csv", "parquet"])
def test_an_export_opens_as_the_same_landscape(store, tmp_path, kind):
    featscape("export", store, tmp_path / f"out.{kind}")
    assert fs.open(tmp_path / f"out.{kind}").optima("1/32").equals(fs.open(store).optima("1/32"))


def test_an_export_never_replaces_its_store(store):
    assert "the store itself" in featscape("export", store, store, "--force", fails=True)
    assert fs.open(store).n == 9
