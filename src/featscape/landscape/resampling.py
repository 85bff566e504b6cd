"""Compare the repeats of a landscape, to tell signal from noise."""

import numpy as np
import pandas as pd

from featscape.analysis.contenders import find_contenders
from featscape.analysis.stability import draw_resamples, share_staying_optimal
from featscape.core.epsilon import EpsilonLike, parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.landscape.local_optima import LocalOptima
from featscape.landscape.scored_space import check_limit

# The share of the rows in a test set, for a landscape that does not record its own.
_USUAL_TEST_SIZE = 0.3


class Resampling(LocalOptima):
    """This part of a `Landscape` says how much its findings depend on the splits."""

    def stability(
        self,
        epsilon: EpsilonLike = 0,
        resamples: int = 200,
        seed: int = 0,
        limit: int | None = None,
    ) -> pd.DataFrame:
        """Measure how often each optimum stays one when the repeats are resampled.

        Args:
            epsilon: The price of one feature.
            resamples: How many bootstrap resamples of the repeats to draw.
            seed: The seed of those draws.
            limit: Measure only this many of the best optima. None measures all.

        Returns:
            The table of `optima`, with the share of the resamples in `stability`.

        Raises:
            FeatscapeError: If the landscape has only one repeat, or its repeats are pooled.
        """
        self._require_repeats("stability")
        draws = draw_resamples(self.repeats, resamples, seed)
        table = self.optima(epsilon, limit)
        table["stability"] = share_staying_optimal(
            self.stored_errors,
            self.test_sizes,
            parse_epsilon(epsilon),
            self.with_empty,
            self.space,
            self.terrain(epsilon).best(limit),
            draws,
        )
        return table

    def contenders(
        self, alpha: float = 0.05, limit: int | None = 1000, test_size: float | None = None
    ) -> pd.DataFrame:
        """List the subsets that come close to the best on these splits, fewest features first.

        Close is as in a corrected resampled t-test. The best was picked from the same rows, so
        this is no confidence set.

        Args:
            alpha: The level of the test.
            limit: List only this many. None lists all.
            test_size: The share of the rows in a test set. The default is the landscape's own, or
                0.3 if that is unknown.

        Returns:
            A row for each, with its `gap` in error to the best, the gap's `standard_error` and its
                `p_value`. `attrs["total"]` counts the contenders, whatever the `limit`.

        Raises:
            FeatscapeError: If the landscape has only one repeat, or its repeats are pooled.
        """
        self._require_repeats("contenders")
        check_limit(limit)
        best = self.best_subset()
        found = find_contenders(
            self.stored_errors,
            self.test_sizes,
            self.space,
            self.with_empty,
            int(self._ids_of(best)),
            alpha,
            self._test_share() if test_size is None else test_size,
            limit,
        )
        table = self._table(found.pop("id").to_numpy()).join(found)
        table.attrs = {"total": found.attrs["total"], "best": best}
        return table

    def _test_share(self) -> float:
        """Return the share of the rows in a test set, as well as `info` tells it."""
        settings, rows = self.info.get("settings", {}), self.info.get("rows")
        if rows and "test_rows" in self.info:
            return float(np.mean(self.info["test_rows"]) / rows)
        # Older stores have only their denominators, which are rows unless classes are balanced.
        if rows and self.test_sizes is not None and not self.loss.balances_classes:
            return float(self.test_sizes.mean() / rows)
        if settings.get("folds"):
            return 1 / settings["folds"]
        return settings.get("test_size", _USUAL_TEST_SIZE)

    def _require_repeats(self, analysis: str) -> None:
        if self.info.get("pooled"):
            raise FeatscapeError(
                f"{analysis} compares repeats, and this landscape holds only their pooled error; "
                "score it with keep_repeats set to true, and open it without pooled=True"
            )
        if self.repeats < 2:
            raise FeatscapeError(
                f"{analysis} compares repeats, and this landscape has only one; "
                "score it with repeats=8 or more"
            )
