"""A swap terrain holds the optima and basins of a whole cube under flips and swaps."""

import numpy as np
from numpy.typing import NDArray

from featscape.analysis import moves
from featscape.analysis.energy import Energy
from featscape.analysis.layered.layered_terrain import LayeredTerrain
from featscape.analysis.layered.layers import CubeLayers
from featscape.analysis.terrain import Terrain


class SwapTerrain(Terrain):
    """A swap terrain puts a layered one in the order of the indices, for all that takes a cube.

    Its `moves` have the marks of the optima, but name no bits.

    Attributes:
        layers: The layers of the cube, made from `energy.counts`.
        layered: The same terrain by id.
    """

    neighbourhood = "swap"

    def __init__(self, energy: Energy, layers: CubeLayers) -> None:
        self.layers = layers
        self.layered = LayeredTerrain(layers, energy.price, 1, self.neighbourhood)
        descent = self.layered.descent
        by_id = [descent.moves(around) for around in layers.around_all(self.neighbourhood)]
        self._slots = np.concatenate(by_id)[layers.ids]
        marks = np.zeros(len(self._slots), np.uint8)
        marks[self._slots == descent.strict] = moves.STRICT
        marks[self._slots == descent.on_plateau] = moves.ON_PLATEAU
        super().__init__(energy, marks)

    def counts(self) -> dict[str, int]:
        """Count the optima of each kind, and the plateaus."""
        return self.layered.counts()

    def _climb(self, optima: NDArray) -> tuple[NDArray, NDArray]:
        slot_labels = self.layered.descent.slot_labels(self.layers.ids[optima])
        labels = slot_labels.astype(np.uint32)[self._slots]
        labels[optima] = np.arange(len(optima))
        return labels, np.bincount(labels)[: len(optima)]
