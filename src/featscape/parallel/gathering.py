"""Have workers score some pieces, and put their results together into chunks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from featscape.core.subsets import blocks
from featscape.parallel.workers import Result, Workers
from featscape.scoring.piece import Piece

if TYPE_CHECKING:
    from featscape.scoring.scorer import Scorer

# Memory for this many counts is used again, where more would be mapped afresh, which is slow.
_COUNTS_AT_ONCE = 2**21

# This is told that one result now stands for the results of several pieces.
OnJoin = Callable[[list[Piece], Any], object]
# This returns the errors of a piece, by [repeat, subset].
ScorePiece = Callable[[Piece], NDArray]


def _ignore_join(pieces: list[Piece], result: Any) -> None:
    """Do nothing, where no journal keeps the pieces."""


class _OpenChunk:
    """An open chunk adds up the results of a chunk's pieces as they come.

    Attributes:
        errors: The errors so far, by [repeat, subset]. There is one row if they are pooled.
        added: The pieces whose results are in `errors`.
    """

    def __init__(self, scorer: Scorer, chunk: range, pooled: bool, on_join: OnJoin) -> None:
        self._scorer, self._pooled, self._on_join = scorer, pooled, on_join
        self.errors = make_table(scorer, len(chunk), pooled)
        self.added: list[Piece] = []
        # For each repeat that lacks some parts: the parts that have come, and their sum.
        self._unfinished: dict[range, tuple[list[Piece], NDArray]] = {}

    def add(self, pieces: list[Piece], errors: NDArray) -> None:
        """Add the result of one piece, or one that stands for several."""
        _, repeats, (_, parts) = pieces[0]
        if len(pieces) < parts:
            if repeats in self._unfinished:
                earlier_pieces, earlier_sum = self._unfinished.pop(repeats)
                pieces, errors = earlier_pieces + pieces, earlier_sum + errors
            if len(pieces) < parts:
                self._unfinished[repeats] = pieces, errors
                return
            errors = self._scorer.join_pieces(errors, repeats.start)
            self._on_join(pieces, errors)
        self.added += pieces
        if self._pooled:
            self.errors = self.errors + errors
            self._on_join(self.added, self.errors)
        else:
            self.errors[repeats.start : repeats.stop] = errors


def stored_type(scorer: Scorer, pooled: bool) -> np.dtype:
    """Return the smallest type that holds any one repeat's error, or any pool of them all."""
    return np.min_scalar_type(int(scorer.units.ceilings.sum())) if pooled else scorer.dtype


def _score_pooled(scorer: Scorer, score_piece: ScorePiece, piece: Piece) -> NDArray:
    """Return the sum over a piece's repeats, scoring a few of them at a time."""
    totals = np.zeros((1, len(piece.chunk)), stored_type(scorer, pooled=True))
    for some in blocks(len(piece.repeats), max(1, _COUNTS_AT_ONCE // len(piece.chunk))):
        for errors in score_piece(piece._replace(repeats=piece.repeats[some])):
            totals += errors
    return totals


def make_table(scorer: Scorer, subsets: int, pooled: bool) -> NDArray:
    """Return zeros for the errors of so many subsets, with one row if the repeats are pooled."""
    rows, dtype = 1 if pooled else scorer.splits.count, stored_type(scorer, pooled)
    return np.zeros((rows, subsets), dtype)


def score_chunks(
    scorer: Scorer,
    score_piece: ScorePiece,
    pieces: Sequence[Piece],
    workers: Workers,
    finish: Callable[[range, NDArray], Result],
    pooled: bool = False,
    on_join: OnJoin = _ignore_join,
) -> Iterator[tuple[range, Result]]:
    """Yield each chunk once it is whole, with what `finish` makes of the chunk and its errors.

    The errors have a row for each repeat, or one in all if they are `pooled`. A worker whose
    piece is a whole chunk calls `finish` itself.

    `on_join` is given each sum that is made, so that a journal can keep it in place of its pieces.
    The workers may then give it back: with the last of those pieces, after None for the others.
    """
    pieces_in = Counter(piece.chunk for piece in pieces)

    def score(piece: Piece) -> Any:
        is_whole = piece.part[1] == 1
        if pooled and is_whole:
            errors = _score_pooled(scorer, score_piece, piece)
        else:
            errors = score_piece(piece)
        return finish(piece.chunk, errors) if pieces_in[piece.chunk] == 1 else errors

    open_chunks: dict[range, _OpenChunk] = {}
    waiting: list[Piece] = []
    for piece, result in workers.run_tasks(score, pieces):
        waiting.append(piece)
        if result is None:
            continue
        chunk, covered, waiting = piece.chunk, waiting, []
        if len(covered) == pieces_in[chunk]:
            yield chunk, result
            continue
        if chunk not in open_chunks:
            open_chunks[chunk] = _OpenChunk(scorer, chunk, pooled, on_join)
        open_chunks[chunk].add(covered, result)
        if len(open_chunks[chunk].added) == pieces_in[chunk]:
            whole = open_chunks.pop(chunk)
            finished = finish(chunk, whole.errors)
            on_join(whole.added, finished)
            yield chunk, finished
