"""A landscape holds the errors of a space of subsets, and answers the questions to ask of them.

Each module of this package holds the methods for one kind of question.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from featscape.analysis.pooling import ErrorTable, header_for
from featscape.analysis.shuffling import random_permutation
from featscape.core.errors import FeatscapeError
from featscape.core.interrupts import interruptible
from featscape.core.limits import refuse_too_much_memory
from featscape.landscape.resampling import Resampling
from featscape.landscape.structure import Structure
from featscape.landscape.two_objectives import TwoObjectives

if TYPE_CHECKING:
    from featscape.analysis.scored_subsets import ScoredSubsets


class Landscape(Resampling, Structure, TwoObjectives):
    """A landscape holds the error of every subset of n features, or of all up to a size.

    Get one from `evaluate`, `open` or `Landscape.from_values`. A subset's *energy* is its error
    plus `epsilon` for each feature. An epsilon is a number, a `Fraction` or text such as `"1/32"`,
    and is taken exactly.

    Args:
        errors: Whole numbers by `[repeat, subset]`, such as misclassified test rows, or floats to
            minimise.
        test_sizes: The number that is an error of 1 in each repeat, or None if the errors are
            floats. For the error rate, it is the number of test rows.
        feature_names: A name for each feature. The default is `x1`, `x2` and so on.
        with_empty: Whether the empty subset is a solution.
        info: How the errors came about. With a `max_size` in it the space is capped, and the errors
            are those of the subsets up to that size, by size and then by index.

    Attributes:
        n: The number of features.
        space: The subsets that it holds. A subset's position among them is its *id*.
        feature_names: Their names, from the most significant bit of a subset's index down.
        test_sizes: The number that is an error of 1 in each repeat, or None for plain values.
        with_empty: Whether the empty subset is a solution.
        info: The header of its store, which says how the errors came about.
        stored_errors: The errors by `[:, subsets]`. A large store's are read as they are needed.
    """

    @classmethod
    def from_values(
        cls, values: ArrayLike, feature_names: Sequence[str] | None = None
    ) -> "Landscape":
        """Make a landscape of any 2**n numbers to minimise.

        Args:
            values: A finite number for each subset, in the order of their indices.
            feature_names: A name for each feature. The default is `x1`, `x2` and so on.

        Returns:
            A landscape of one repeat, in which the empty subset is a solution too.

        Raises:
            FeatscapeError: If the values are not 2, 4, 8, ... finite numbers that floats can hold.
        """
        given = np.asarray(values)
        if given.ndim != 1 or len(given) < 2 or len(given).bit_count() != 1:
            raise FeatscapeError(
                f"values must be a flat list of 2, 4, 8, ... numbers; its shape is {given.shape}"
            )
        if given.dtype.kind in "US":
            raise FeatscapeError("values must be numbers, and not text")
        floats = given.astype(np.float64)
        if not np.isfinite(floats).all():
            index = np.flatnonzero(~np.isfinite(floats))[0]
            raise FeatscapeError(f"values must be finite, but values[{index}] is {floats[index]}")
        if given.dtype.kind in "iu" and (floats.astype(given.dtype) != given).any():
            raise FeatscapeError("values has integers beyond 2**53, which floats cannot tell apart")
        return cls(floats[np.newaxis], None, feature_names, with_empty=True)

    @classmethod
    def from_header(cls, errors: ErrorTable, header: Mapping[str, Any]) -> "Landscape":
        """Make a landscape from the two parts of a store.

        Args:
            errors: The errors by `[repeat, subset]`, or one row with the sum of all the repeats.
            header: The store's header, with `test_sizes`, `feature_names` and `with_empty`.

        Returns:
            A landscape whose `info` is the header.
        """
        header = header_for(errors, header)
        sizes, names = header["test_sizes"], header["feature_names"]
        return cls(errors, sizes, names, with_empty=header["with_empty"], info=header)

    @interruptible
    def shuffled(self, seed: int = 0) -> "Landscape":
        """Permute the errors among the solutions at random, which removes all structure.

        Args:
            seed: The seed of the permutation.

        Returns:
            A landscape with the same errors, whose optima are all due to chance.

        Raises:
            FeatscapeError: If two copies of the errors would not fit in memory.
        """
        self._require_cube("shuffled")
        permutation_bytes = np.dtype(np.int64).itemsize * 2**self.n
        refuse_too_much_memory(2 * self.stored_errors.nbytes + permutation_bytes, "shuffling")
        permutation = random_permutation(2**self.n, self.with_empty, seed)
        info = {name: value for name, value in self.info.items() if name not in ("key", "source")}
        return Landscape(
            self.stored_errors[:, :].take(permutation, axis=1),
            self.test_sizes,
            self.feature_names,
            with_empty=self.with_empty,
            info=info | {"shuffled": seed},
        )


if TYPE_CHECKING:
    # This makes mypy check that a landscape satisfies the protocol.
    _: type[ScoredSubsets] = Landscape
