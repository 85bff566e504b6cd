"""One call scores a cube, a capped space or a sample, and too many subsets are refused."""

import math
import re

import numpy as np
import pytest

import featscape as fs
from featscape.api import score
from featscape.core import limits
from featscape.core.spaces import ABSENT, Cube, UpToSize
from featscape.parallel.divisions import division_of
from featscape.parallel.shards import block_size
from featscape.parallel.threads import Threads
from featscape.sampling.scopes import Sampling, choose_scope, scope_of
from featscape.scoring.arguments import make_problem
from featscape.scoring.models import Size
from featscape.scoring.settings import Settings

X = np.random.default_rng(0).normal(size=(40, 8))
Y = X[:, 0] + X[:, 5] > 0


def wide(n):
    return np.random.default_rng(0).normal(size=(len(Y), n))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"split": "per-subset"},
        {"split": "per-subset", "control": True},
        {"keep_repeats": False},
        {"always": [2], "feature_groups": {"both": [0, 7]}},
    ],
    ids=str,
)
def test_a_capped_landscape_holds_the_entries_of_the_whole_one(options, threads):
    whole = fs.evaluate(X, Y, repeats=3, **options)
    capped = fs.evaluate(X, Y, repeats=3, max_size=3, threads=threads, **options)
    small = [subset for subset in range(2**whole.n) if subset.bit_count() <= 3]
    assert np.array_equal(capped.errors, whole.errors[:, sorted(small, key=int.bit_count)])


def test_a_cap_that_leaves_nothing_out_gives_the_cube():
    assert fs.evaluate(X, Y, max_size=8).info == fs.evaluate(X, Y).info


@pytest.mark.parametrize("scope", [Cube(8), UpToSize(8, 2), Sampling(8, 60, ("0",))], ids=str)
def test_a_result_says_what_was_scored_and_which_subsets_it_holds(scope):
    scored = score(make_problem(X, Y), scope, Threads(2))
    assert scope_of(scored.info) == scope
    ids = np.arange(scored.space.size)
    subsets = scored.space.subsets(ids)
    assert np.array_equal(scored.errors, fs.evaluate(X, Y).errors[:, subsets.astype(int)])
    found = scored.space.ids(np.arange(256))
    assert sorted(found[found != ABSENT]) == list(ids)
    assert list(scored.space.sizes(ids)) == [int(subset).bit_count() for subset in subsets]


@pytest.mark.parametrize(("n", "max_size"), [(3, 1), (9, 3), (300, 3), (2308, 3), (50_000, 2)])
@pytest.mark.parametrize(("wanted", "ranks", "repeats"), [(1, 1, 1), (7, 3, 5), (None, 64, 32)])
def test_shards_cover_a_capped_space_once_in_whole_blocks(n, max_size, wanted, ranks, repeats):
    space = UpToSize(n, max_size)
    division = division_of(space, Size(n, 80, 2), Settings(model="lda", repeats=repeats))
    shards, covered = division.count_shards(wanted), {}
    for shard in range(shards):
        for chunk, some_repeats, _ in division.shard_pieces(shard, shards, ranks):
            covered.setdefault(chunk, []).extend(some_repeats)
    assert [0, *(chunk.stop for chunk in covered)] == [*(c.start for c in covered), space.size]
    assert all(each == list(range(repeats)) for each in covered.values())
    assert all(chunk.start % block_size(space.size, repeats) == 0 for chunk in covered)
    assert max(map(len, covered)) * repeats <= 2**26


def test_a_refusal_gives_the_largest_cap_that_fits_in_memory_and_the_sample(monkeypatch):
    monkeypatch.setattr(limits, "memory_here", lambda: 10**5)
    # An error takes one byte. 30 features have 31,931 subsets of up to 4, and 174,437 of up to 5.
    with pytest.raises(fs.FeatscapeError, match=r"GB of memory.*is 4, with 31,931 .*fs.sample"):
        fs.evaluate(wide(30), Y)
    with pytest.raises(fs.FeatscapeError, match=r"2\^40 subsets.*max_size=3 .*fs.sample"):
        fs.evaluate(wide(40), Y)
    assert fs.evaluate(wide(30), Y, max_size=4).space.size == 31_931


@pytest.mark.parametrize("max_size", [None, 3, 25_000])
def test_the_limit_on_subsets_is_explained_for_the_widest_table(max_size):
    with pytest.raises(fs.FeatscapeError) as refusal:
        choose_scope(50_000, max_size)
    assert f"is 2, with {1 + 50_000 + math.comb(50_000, 2):,} subsets" in str(refusal.value)
    assert not re.search("sample|[Ii]gnore|drop", str(refusal.value))


def test_other_limits_name_their_cause():
    with pytest.raises(fs.FeatscapeError, match="the limit is 50,000"):
        choose_scope(50_001, 1)
    with pytest.raises(fs.FeatscapeError, match=r"sampling is limited to 1000.*max_size=3"):
        choose_scope(2000, budget=10**6)
    with pytest.raises(fs.FeatscapeError, match="max_size"):
        fs.evaluate(X, Y, max_size=0)
    with pytest.raises(fs.FeatscapeError, match="max_size"):
        fs.sample(X, Y, budget=100, max_size=2)
