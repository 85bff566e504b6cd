"""Compare the landscapes that several models, or other settings, give the same features."""

from collections.abc import Mapping
from itertools import permutations

import pandas as pd

from featscape.analysis.agreement import count_common_optima, rank_correlations
from featscape.core.epsilon import EpsilonLike
from featscape.core.errors import FeatscapeError
from featscape.landscape import Landscape


def compare(
    landscapes: Mapping[str, Landscape],
    epsilon: EpsilonLike = 0,
    neighbourhood: str | Mapping[str, str] = "flip",
) -> pd.DataFrame:
    """Measure how alike several landscapes of the same features are.

    Args:
        landscapes: Two or more landscapes by name, as in `{"tree": a, "knn": b}`.
        epsilon: The price of one feature.
        neighbourhood: `flip` or `swap` for the optima of all, or one of those for each name.

    Returns:
        A row for each ordered pair, named in `source` and `target`. `spearman` is the rank
            correlation of their energies, and `shared_optima` counts the subsets that are local
            optima of both. `regret` is how far the source's best subset lies above the lowest
            energy of the target.

    Raises:
        FeatscapeError: If there are fewer than two, one is a sample or capped, or their features
            differ.
    """
    if not isinstance(landscapes, Mapping) or len(landscapes) < 2:
        raise FeatscapeError("give two or more landscapes by name, as in {'tree': a, 'knn': b}")
    names, lands = list(landscapes), list(landscapes.values())
    for name, land in landscapes.items():
        if not isinstance(land, Landscape):
            raise FeatscapeError(f"{name!r} is not a Landscape; a sample cannot be compared")
        if land.is_capped:
            raise FeatscapeError(f"{name!r} has a max_size; only whole landscapes can be compared")
        if land.feature_names != lands[0].feature_names:
            raise FeatscapeError(f"{name!r} and {names[0]!r} must have the same features, in order")
    energies = [land.energy_at(epsilon) for land in lands]
    best = [land.best_subset(epsilon) for land in lands]
    correlations = rank_correlations(energies)
    if not isinstance(neighbourhood, Mapping):
        neighbourhood = dict.fromkeys(names, neighbourhood)
    if set(neighbourhood) != set(names):
        raise FeatscapeError(f"neighbourhood must have a value for each of {names}, and no other")
    common_optima = count_common_optima(
        land._best_moves(epsilon, neighbourhood[name]) for name, land in landscapes.items()
    )
    rows = []
    for source, target in permutations(range(len(lands)), 2):
        regret = energies[target].exact(best[source]) - energies[target].exact(best[target])
        rows.append(
            {
                "source": names[source],
                "target": names[target],
                "spearman": correlations[source, target],
                "shared_optima": int(common_optima[source, target]),
                "regret": float(regret),
            }
        )
    return pd.DataFrame(rows)
