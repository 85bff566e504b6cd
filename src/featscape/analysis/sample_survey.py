"""Put a sample's optima in the form that the figures are drawn from."""

from collections.abc import Sequence
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd

from featscape.analysis.network import Network
from featscape.analysis.survey import Survey


def survey_sample(
    optima: pd.DataFrame, lon: nx.DiGraph, names: Sequence[str], epsilon: Fraction
) -> Survey:
    """Build the survey of a sample from the optima that it found and their network.

    The nodes of `lon` are the first rows of `optima`. A node's visits stand in for its basin.
    """
    best = {name: optima[name].to_numpy() for name in ("subset", "size", "error", "energy")}
    best["is_global"] = optima["is_best_found"].to_numpy()
    nodes = {name: column[: len(lon)] for name, column in best.items()}
    nodes["basin_size"] = np.array([max(visits, 1) for _, visits in lon.nodes(data="visits")])
    edges = nx.to_scipy_sparse_array(lon, format="coo", dtype=float)
    network = Network(
        n=len(names),
        edges="sampled",
        distance=None,
        total_optima=len(optima),
        nodes=nodes,
        source=edges.row,
        target=edges.col,
        weight=edges.data,
    )
    spread = optima.groupby(["distance", "energy"]).size().reset_index(name="count")
    return Survey(
        feature_names=list(names),
        epsilon=epsilon,
        counts={"local_optima": len(optima), "global_optima": int(best["is_global"].sum())},
        best=best,
        cells={},
        spread={name: column.to_numpy() for name, column in spread.items()},
        shares={},
        networks={"sampled": network},
        sampled=True,
        is_certified=False,
    )
