"""Shard jobs under a real mpiexec, and the store that they make."""

import json
import shutil
import sys
from dataclasses import asdict

import h5py
import numpy as np
import pytest
from featscape.jobs.merge import merge
from featscape.jobs.prepare import prepare
from featscape.jobs.score import score
from hypothesis import given
from hypothesis import strategies as st
from running import BIN, ENVIRONMENT, ROOT, featscape, flip_a_byte

import featscape as fs
from featscape.core.atomic import write_text
from featscape.core.compiling import cache_folder
from featscape.parallel.shards import count_shards, shard_pieces
from featscape.pipeline.config import complete
from featscape.pipeline.paths import RunFolder
from featscape.pipeline.planning import plan_run
from featscape.scoring.settings import Settings
from featscape.store import files
from featscape.store.seal import sealed
from featscape.store.verify import verify

GLASS = fs.load_dataset("glass")


def make_store(folder, ranks=1, shards=1, env=ENVIRONMENT, **study):
    config = complete({"studies": {"s": {"datasets": ["glass"], "repeats": 2, **study}}}, folder)
    run = plan_run(config, folder, {}, shards)
    case = run.cases["s/glass"]
    write_text(run.folder.cases, json.dumps({case.name: asdict(case)}))
    prepare(run.folder, case.name)
    for shard, path in enumerate(run.shard_files(case)):
        if ranks == 1:
            score(run.folder, case.name, str(shard), "1")
            continue
        job = [sys.executable, ROOT / "scripts/score.py", folder, case.name, shard, ranks]
        featscape("-n", ranks, *job, program=BIN / "mpiexec", env=env)
        with files.reading(path) as file:
            assert [rank for rank, _ in files.read_header(file)["workers"]] == list(range(ranks))
    merge(run.folder, case.name)
    return run.folder_of(case).store


@pytest.fixture
def store(tmp_path):
    return make_store(tmp_path)


@pytest.mark.parametrize("split", ["shared", "per-subset"])
def test_ranks_and_shards_change_no_byte_of_the_store(tmp_path, split):
    layouts = [(1, 1), (2, 1), (3, 2), (1, 3), (1, 32)]
    stores = [make_store(tmp_path / f"{r}-{s}", r, s, split=split) for r, s in layouts]
    assert len({store.read_bytes() for store in stores}) == 1
    expected = fs.evaluate(GLASS.X, GLASS.y, split=split, repeats=2)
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


def test_ranks_that_start_together_compile_once_for_each_kind_of_cpu(tmp_path):
    """The cache that this CPU has filled must not be loaded by one without its instructions."""
    native = make_store(tmp_path / "native")
    filled = cache_folder(ROOT / "src/featscape/scoring")
    shutil.copytree(filled, tmp_path / "cache" / filled.name)
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_DEBUG_CACHE": "1"}
    env = ENVIRONMENT | plain | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    job = [sys.executable, ROOT / "scripts/score.py", tmp_path / "native", "s/glass", 0, 3]
    before = native.read_bytes()
    log = featscape("-n", 3, *job, program=BIN / "mpiexec", env=env).splitlines()
    kernel = [line for line in log if "score_subcubes" in line and "scoring-generic" in line]
    assert sum("data saved" in line for line in kernel) == 1
    assert sum("data loaded" in line for line in kernel) == 2
    merge(RunFolder(tmp_path / "native"), "s/glass")
    assert native.read_bytes() == before


@given(
    st.integers(1, 24),
    st.sampled_from(["shared", "per-subset"]),
    st.integers(1, 40),
    st.integers(1, 70),
)
def test_chunks_are_subcubes_that_cover_the_space_once(n, split, wanted, ranks):
    settings = Settings(split=split)
    shards = count_shards(n, 500, settings, wanted)
    parts = [
        {p.chunk for p in shard_pieces(n, 500, settings, s, shards, ranks)} for s in range(shards)
    ]
    chunks = sorted((chunk for part in parts for chunk in part), key=lambda chunk: chunk.start)
    assert all(parts)
    assert [0, *(chunk.stop for chunk in chunks)] == [*(chunk.start for chunk in chunks), 2**n]
    assert all(len(c).bit_count() == 1 and c.start % len(c) == 0 for c in chunks)


@pytest.mark.parametrize(("split", "costliest"), [("shared", min), ("per-subset", max)])
def test_the_costliest_chunk_is_handed_out_first(split, costliest):
    pieces = shard_pieces(20, 500, Settings(split=split), 0, 1, 512)
    features = [piece.chunk.start.bit_count() for piece in pieces]
    assert features[0] == costliest(features) != features[-1]


def test_plain_hdf5_reads_the_store(store):
    with h5py.File(store) as file:
        header = json.loads(file.attrs["header"])
        assert file.attrs["format_version"] == 1
        assert file["errors"].compression == "gzip" and file["errors"].fletcher32
    assert header["test_sizes"] == [64, 64] and header["settings"]["seed"] == 0
    assert {"numpy", "numba", "featscape"} <= set(header["versions"])


def test_a_store_of_format_1_opens_whole():
    path = ROOT / "tests/workflow/format-1.h5"
    assert "same errors" in list(verify(path, 128))[-1]
    seeds = fs.load_dataset("seeds")
    expected = fs.evaluate(seeds.X, seeds.y, split="per-subset", repeats=2)
    assert fs.open(path).optima("1/32").equals(expected.optima("1/32"))


def test_verify_finds_a_flipped_byte(store):
    assert "same errors" in featscape("verify", store)
    flip_a_byte(store)
    assert "is damaged" in featscape("verify", store, fails=True)


def reseal(store, change):
    """A store with a true checksum and false contents."""
    with h5py.File(store) as old, sealed(store.with_name("changed.h5")) as new:
        new.attrs.update(old.attrs)
        old.copy("data", new)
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
