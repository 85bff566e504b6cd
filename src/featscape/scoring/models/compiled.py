"""Drive the compiled models. Each scores whole subcubes, and a lone subset is a subcube of one.

In a capped space, a kernel may score fans instead, as `cubes` says.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from featscape.core.interrupts import interruptible, raise_if_stopped, stop_flag
from featscape.core.spaces import NO_FEATURE
from featscape.core.subsets import blocks
from featscape.scoring.draws import Splitting
from featscape.scoring.losses import Needs
from featscape.scoring.members import ColumnLister, members_of_indices
from featscape.scoring.models.cubes import Cubes as Cubes
from featscape.scoring.piece import Piece
from featscape.scoring.problem import Problem
from featscape.scoring.scorer import Scorer
from featscape.scoring.splits import subset_key, subset_keys

# These bound the lists of columns that one call of a kernel gets.
_MAX_CUBES_PER_CALL, _MAX_COLUMNS_PER_CALL = 2**14, 2**21
_NO_PREDICTIONS, _NO_OUTPUTS = np.zeros(0, np.int32), np.zeros((0, 0))

# Such a function adds the units that one split loses to an array of shape (cubes, 2**free).
Count = Callable[[Splitting, NDArray], None]


class CompiledScorer(Scorer):
    """A compiled scorer hands subcubes and splits to a model's kernel.

    Attributes:
        params: The model's parameters, with its defaults.
        balanced: Whether the model trains as if all classes had as many rows.
    """

    # Whether the kernel reads the tie order of the columns.
    _breaks_ties_by_column = False

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        settings = problem.settings
        self.params = {**settings.registered_model.defaults, **settings.params}
        self.balanced = settings.balances_classes
        self._class_of_rows = self.problem.class_of_rows
        self._rows_by_class = np.argsort(self._class_of_rows, kind="stable")

    @abstractmethod
    def counter(self, cubes: Cubes, n_train: int, n_test: int, /) -> Count:
        """Allocate a kernel's memory, and return a function that adds up one split's loss.

        No split has more than `n_train` training rows or `n_test` test rows.
        """

    def score(self, subsets: NDArray, repeats: range | None = None) -> NDArray:
        """Score each subset as a subcube of one, and return errors of shape (repeats, subsets)."""
        repeats = repeats or range(self.splits.count)
        errors = [
            self._score_subcubes(subsets[block], 0, repeats)
            for block in self._calls(len(subsets), self.problem.n)
        ]
        return np.hstack(errors)

    def score_members(self, members: NDArray[np.int64], repeats: range) -> NDArray:
        """Score each row of features as a subcube of one."""
        errors = [
            self._score_cubes(self._cubes_of(members[block]), repeats)
            for block in self._calls(*members.shape)
        ]
        return np.hstack(errors)

    def score_piece(self, piece: Piece) -> NDArray:
        """Score a piece's chunk as one subcube, unless each subset has a split of its own."""
        if self.splits.per_subset:
            return super().score_piece(piece)
        chunk, repeats, part = piece
        if part[1] > 1 and self.units.loss.needs == Needs.SCORE:
            return self._score_smaller_subcubes(piece)
        free = len(chunk).bit_length() - 1
        return self._score_subcubes(np.array([chunk[-1]]), free, repeats, part)

    def predict(self, subset: int, repeat: int = 0) -> NDArray:
        """Return what the loss needs of the subset's model, for each test row of a split."""
        needs, n_rows = self.units.loss.needs, len(self.problem.y)
        subsets, repeats = np.array([subset], object), range(repeat, repeat + 1)
        _, test = self.splits.rows(repeat, subset_key(subset))
        if needs == Needs.LABEL:
            predictions = np.zeros(n_rows, np.int32)
            self._score_subcubes(subsets, 0, repeats, predictions=predictions)
            return predictions[test]
        outputs = np.zeros((n_rows, len(self.problem.classes) if needs == Needs.PROBABILITY else 1))
        self._score_subcubes(subsets, 0, repeats, outputs=outputs)
        if needs == Needs.PROBABILITY:
            return outputs[test]
        return outputs[test, 0] * self.units.compiled.step + self.units.compiled.origin

    def _column_order(self) -> NDArray[np.int64]:
        """Return the table's columns in the order in which the kernel takes them."""
        return self.problem.feature_of.argsort(kind="stable")

    def _fan_width(self, n_fixed_columns: int) -> int:
        """Return the most subsets of a fan with so many fixed columns, or 1 to make no fans."""
        return 1

    @cached_property
    def _lister(self) -> ColumnLister:
        return ColumnLister(self.problem, self._column_order())

    def _calls(self, n_cubes: int, n_features: int) -> Iterator[slice]:
        """Divide subcubes or fans of up to so many features among calls of the kernel."""
        cubes_that_fit = _MAX_COLUMNS_PER_CALL // max(self._lister.most_columns(n_features), 1)
        return blocks(n_cubes, min(max(cubes_that_fit, 1), _MAX_CUBES_PER_CALL))

    def _score_consecutive(self, members: NDArray[np.int64], repeats: range) -> NDArray:
        """Score the subsets of each size in fans, if the kernel gains by that."""
        sizes = (members != NO_FEATURE).sum(axis=1)
        errors = []
        for size in range(sizes[0], sizes[-1] + 1):
            of_size = members[sizes == size, :size]
            width = 1
            if size > 0 and not self.splits.per_subset:
                width = self._fan_width(self._lister.most_columns(size - 1))
            if width > 1:
                errors.append(self._score_fans(of_size, width, repeats))
            else:
                errors.append(self.score_members(of_size, repeats))
        return np.hstack(errors)

    def _score_fans(self, members: NDArray[np.int64], width: int, repeats: range) -> NDArray:
        """Score consecutive subsets of one size, in fans of up to `width`."""
        n_fixed, free = members.shape[1] - 1, (width - 1).bit_length()
        # The extensions of one subset are consecutive, and begin with the table's last feature.
        positions = np.arange(len(members))
        run_starts = np.maximum.accumulate(positions * (members[:, -1] == self.problem.n - 1))
        numbers = (positions - run_starts) % width
        fan_starts = np.flatnonzero(numbers == 0)
        fan_sizes = np.diff(fan_starts, append=len(members))
        fan_of = np.repeat(np.arange(len(fan_starts)), fan_sizes)

        fans = np.full((len(fan_starts), n_fixed + width), NO_FEATURE)
        fans[:, :n_fixed] = members[fan_starts, :-1]
        fans[fan_of, n_fixed + numbers] = members[:, -1]
        bits = np.append(np.zeros(n_fixed, np.int64), 1 << (free + np.arange(width)))
        errors = []
        for block in self._calls(*fans.shape):
            cubes = self._cubes_of(fans[block], bits, free)
            cubes = cubes._replace(are_fans=True, n_subsets=fan_sizes[block])
            errors.append(self._score_cubes(cubes, repeats))
        return np.hstack(errors)[:, (fan_of << free) + numbers]

    def _score_smaller_subcubes(self, piece: Piece) -> NDArray:
        """Score a part as whole subcubes of its own, since the loss needs all test rows."""
        chunk, repeats, (part, parts) = piece
        free = max(len(chunk).bit_length() - 1 - (parts - 1).bit_length(), 0)
        errors = np.zeros((len(repeats), len(chunk)), self.dtype)
        for start in range(0, len(chunk), 2**free)[part::parts]:
            largest = np.array([chunk[start + 2**free - 1]])
            errors[:, start : start + 2**free] = self._score_subcubes(largest, free, repeats)
        return errors

    def _score_subcubes(
        self,
        largest_subsets: NDArray,
        free: int,
        repeats: range,
        part: tuple[int, int] = (0, 1),
        predictions: NDArray = _NO_PREDICTIONS,
        outputs: NDArray = _NO_OUTPUTS,
    ) -> NDArray:
        """Score subcubes, each given by its largest subset, whose last `free` bits are free."""
        cubes = self._cubes(largest_subsets, free, part, predictions, outputs)
        return self._score_cubes(cubes, repeats)

    @interruptible
    def _score_cubes(self, cubes: Cubes, repeats: range) -> NDArray:
        """Run the kernel on each split.

        Returns:
            Errors of shape (repeats, subcubes x 2**free). One of several parts of a loss in fixed
            point gives int64 totals instead, since a sum is rounded only when it is whole.
        """
        add_losses = self.counter(cubes, *self.splits.most_rows)
        n_cubes, n_subsets = len(cubes.keys), 2**cubes.free
        is_final = self.units.is_exact or cubes.parts == 1
        errors = np.empty((len(repeats), n_cubes * n_subsets), self.dtype if is_final else np.int64)
        # A kernel is compiled once for each type of total, so only two types are used.
        total_type = np.uint16 if self.units.is_exact and self.dtype.itemsize <= 2 else np.int64
        for row, repeat in enumerate(repeats):
            totals = np.zeros((n_cubes, n_subsets), total_type)
            add_losses(self._splitting(repeat), totals)
            raise_if_stopped()
            if is_final:
                totals = self.units.round_totals(totals, repeat, cubes.keys)
            errors[row] = totals.ravel()
        return errors

    def _cubes(
        self,
        largest_subsets: NDArray,
        free: int,
        part: tuple[int, int],
        predictions: NDArray = _NO_PREDICTIONS,
        outputs: NDArray = _NO_OUTPUTS,
    ) -> Cubes:
        """Describe the subcubes of one call in the form that kernels take."""
        members = members_of_indices(largest_subsets, self.problem.n)
        bits: NDArray | int = 0
        if free:
            shifts = self.problem.n - 1 - members
            bits = np.where(shifts < free, 1 << np.minimum(shifts, free), 0)
        cubes = self._cubes_of(members, bits, free, subset_keys(largest_subsets))
        return cubes._replace(part=part[0], parts=part[1], predictions=predictions, outputs=outputs)

    def _cubes_of(
        self,
        members: NDArray[np.int64],
        bits: NDArray | int = 0,
        free: int = 0,
        keys: NDArray[np.uint64] | None = None,
    ) -> Cubes:
        """Describe whole subcubes, given the features of each and those features' bits."""
        if not self.splits.per_subset:
            keys = np.zeros(len(members), np.uint64)
        lists = self._lister.list_columns(members, bits)
        return Cubes(
            keys=self.splits.keys_of(members) if keys is None else keys,
            columns=lists.columns,
            bits=lists.bits,
            n_columns=lists.counts,
            n_subsets=np.full(len(members), 2**free),
            are_fans=False,
            free=free,
            part=0,
            parts=1,
            loss=self.units.compiled,
            predictions=_NO_PREDICTIONS,
            outputs=_NO_OUTPUTS,
            stopped=stop_flag(),
        )

    def _splitting(self, repeat: int) -> Splitting:
        """Return a repeat's split in the form that kernels take."""
        train, test = self.splits.rows(repeat)
        tie_ranks = np.zeros(0, np.int64)
        if self._breaks_ties_by_column and not self.splits.is_wide:
            tie_ranks = self.splits.tie_ranks(repeat)
        y = self._class_of_rows
        if y.any():  # numbers are all of class 0, except in a tree, which needs them in order
            train, test = (rows[y[rows].argsort(kind="stable")] for rows in (train, test))
        return Splitting(
            train=train.astype(np.int64),  # a copy, which a kernel may draw into
            test=test.astype(np.int64),
            tie_ranks=tie_ranks,
            redraw=self.splits.per_subset,
            shuffle_ties=self.problem.settings.ties == "random",
            seed=int(self.problem.settings.seed),
            repeat=repeat,
            strata=self.splits.strata,
            rows_by_class=self._rows_by_class,
            is_test=np.empty(len(y), bool),
        )
