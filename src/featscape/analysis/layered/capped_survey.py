"""Summarise a capped space at several epsilons, with the same two passes for them all."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featscape.analysis.layered.edge_counts import BasinEdges, EscapeEdges, count_escapes
from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.listing import max_listed
from featscape.analysis.network import MAX_ESCAPES, Network
from featscape.analysis.survey import Bounds, Survey
from featscape.analysis.transitions import check_network
from featscape.core.spaces import NO_FEATURE


def survey_capped(
    terrains: Sequence[LayeredTerrain],
    feature_names: Sequence[str],
    bounds: Bounds,
    certified_above: Fraction,
    pairs: dict[str, NDArray],
) -> list[Survey]:
    """Survey the terrains of one capped space and one neighbourhood."""
    layers = terrains[0].layers
    listed = min(bounds.max_optima, max_listed(layers.space.n))
    LayeredTerrain.count_together(terrains, max(listed, bounds.max_nodes))
    if terrains[0].neighbourhood == "swap":  # one terrain's table of swaps may take a gigabyte
        networks = [_networks([terrain], bounds)[0] for terrain in terrains]
    else:
        networks = _networks(terrains, bounds)
    surveys = []
    for terrain, terrain_networks in zip(terrains, networks, strict=True):
        best = terrain.describe(listed)
        members = layers.space.members(terrain.best(listed))
        points = pd.DataFrame({name: best[name] for name in ("distance", "energy")})
        spread = points.groupby(["distance", "energy"]).size().reset_index(name="count")
        survey = Survey(
            feature_names=list(feature_names),
            epsilon=terrain.epsilon,
            counts=terrain.counts(),
            best=best,
            cells={},
            spread={name: column.to_numpy() for name, column in spread.items()},
            shares={
                "local": _feature_shares(members, terrain.n),
                "global": _feature_shares(members[best["is_global"]], terrain.n),
            },
            networks=terrain_networks,
            neighbourhood=terrain.neighbourhood,
            max_size=layers.space.max_size,
            is_certified=terrain.epsilon > certified_above,
            certified_above=float(certified_above),
            pairs=pairs,
        )
        surveys.append(survey)
    return surveys


def _feature_shares(members: NDArray, n: int) -> NDArray[np.float64]:
    """Return the share of the rows of features that hold each feature."""
    return np.bincount(members[members != NO_FEATURE], minlength=n) / len(members)


def _networks(terrains: Sequence[LayeredTerrain], bounds: Bounds) -> list[dict[str, Network]]:
    """Build each terrain's networks in one pass, but no `escape` one that would be too large."""
    counters: list[dict[str, BasinEdges | EscapeEdges]] = []
    for terrain in terrains:
        check_network(terrain, "escape", bounds.escape, bounds.max_nodes)
        optima = terrain.best(bounds.max_nodes)
        counters.append({"basin": BasinEdges(terrain, optima)})
        if count_escapes(terrain, optima, bounds.escape) <= MAX_ESCAPES:
            counters[-1]["escape"] = EscapeEdges(terrain, optima, bounds.escape)
    visitors = [counter for by_kind in counters for counter in by_kind.values()]
    terrains[0].layers.show(visitors, terrains[0].neighbourhood)

    networks = []
    for terrain, by_kind in zip(terrains, counters, strict=True):
        nodes, total = terrain.describe(bounds.max_nodes), terrain.local_optima
        basin = by_kind["basin"].transitions().network(terrain.n, "basin", None, total, nodes)
        networks.append({"basin": basin, "near": basin.near(bounds.near)})
        if "escape" in by_kind:
            escapes = by_kind["escape"].transitions()
            networks[-1]["escape"] = escapes.network(
                terrain.n, "escape", bounds.escape, total, nodes
            )
    return networks
