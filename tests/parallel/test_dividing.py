import pytest
from hypothesis import given
from hypothesis import strategies as st

from featscape.parallel.shards import count_shards, shard_pieces
from featscape.scoring.models import Size
from featscape.scoring.settings import Settings


@given(
    st.integers(1, 24),
    st.sampled_from(["shared", "per-subset"]),
    st.integers(1, 40),
    st.integers(1, 70),
)
def test_chunks_are_subcubes_that_cover_the_space_once(n, split, wanted, ranks):
    settings = Settings(split=split)
    shards = count_shards(Size(n, 500, 2), settings, wanted)
    parts = [
        {p.chunk for p in shard_pieces(Size(n, 500, 2), settings, s, shards, ranks)}
        for s in range(shards)
    ]
    chunks = sorted((chunk for part in parts for chunk in part), key=lambda chunk: chunk.start)
    assert all(parts)
    assert [0, *(chunk.stop for chunk in chunks)] == [*(chunk.start for chunk in chunks), 2**n]
    assert all(len(c).bit_count() == 1 and c.start % len(c) == 0 for c in chunks)


@pytest.mark.parametrize(("split", "costliest"), [("shared", min), ("per-subset", max)])
def test_the_costliest_chunk_is_handed_out_first(split, costliest):
    pieces = shard_pieces(Size(20, 500, 2), Settings(split=split), 0, 1, 512)
    features = [piece.chunk.start.bit_count() for piece in pieces]
    assert features[0] == costliest(features) != features[-1]
