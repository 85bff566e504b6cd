"""Compare the landscapes that several models, or other settings, give the same features."""

from collections.abc import Mapping
from itertools import permutations

import pandas as pd

from featscape.analysis.agreement import rank_correlations, shared_optima
from featscape.core.epsilon import EpsilonLike
from featscape.core.errors import FeatscapeError
from featscape.landscape import Landscape


def compare(landscapes: Mapping[str, Landscape], epsilon: EpsilonLike = 0) -> pd.DataFrame:
    """A row for each ordered pair of the `landscapes`, which are given by name.

    `spearman` is the rank correlation of their energies, and `shared_optima` counts the subsets
    that are local optima of both. `regret` is how far the source's best subset lies above the
    lowest energy of the target.
    """
    if not isinstance(landscapes, Mapping) or len(landscapes) < 2:
        raise FeatscapeError("give two or more landscapes by name, as in {'tree': a, 'knn': b}")
    names, lands = list(landscapes), list(landscapes.values())
    for name, land in landscapes.items():
        if not isinstance(land, Landscape):
            raise FeatscapeError(f"{name!r} is not a Landscape; a sample cannot be compared")
        if land.feature_names != lands[0].feature_names:
            raise FeatscapeError(f"{name!r} and {names[0]!r} must have the same features, in order")
    energies = [land.energy_at(epsilon) for land in lands]
    best = [land.best_subset(epsilon) for land in lands]
    correlations, shared = rank_correlations(energies), shared_optima(energies)
    return pd.DataFrame(
        {
            "source": names[one],
            "target": names[other],
            "spearman": correlations[one, other],
            "shared_optima": int(shared[one, other]),
            "regret": float(energies[other].exact(best[one]) - energies[other].exact(best[other])),
        }
        for one, other in permutations(range(len(lands)), 2)
    )
