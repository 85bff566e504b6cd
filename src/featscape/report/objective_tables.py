"""Make a case's tables of two objectives.

A network of over `MAX_NODES` optima is left out, as it could take longer than their scoring did.
"""

from typing import TYPE_CHECKING

import pandas as pd

from featscape.analysis.objectives import DRAWN_OPTIMA
from featscape.core.limits import MAX_NODES

if TYPE_CHECKING:
    from featscape.landscape import Landscape

_FRACTIONAL_MEASURES = ("reach_front", "joined_to_front", "hypervolume")


def best_pareto_optima(land: "Landscape", neighbourhood: str) -> pd.DataFrame:
    """List the optima that the figure draws, with their places in a network that is small."""
    has_network = _count_optima(land, neighbourhood) <= MAX_NODES
    return land.pareto_optima(neighbourhood, DRAWN_OPTIMA, with_network=has_network)


def pareto_measures(land: "Landscape", neighbourhood: str) -> pd.DataFrame:
    """Return the measures as one row, without those of the network if it is large."""
    optima = _count_optima(land, neighbourhood)
    if optima > MAX_NODES:
        measures = {"optima": optima, "hypervolume": land.hypervolume()}
    else:
        measures = land.pareto_metrics(neighbourhood).to_dict()
    counts = {name: int for name in measures if name not in _FRACTIONAL_MEASURES}
    return pd.DataFrame([{"neighbourhood": neighbourhood} | measures]).astype(counts)


def _count_optima(land: "Landscape", neighbourhood: str) -> int:
    return land.pareto_optima(neighbourhood, limit=1).attrs["total"]
