"""What figures and tables need of one landscape at one epsilon. Its size has a bound."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from fractions import Fraction
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.network import Network
from featscape.core.atomic import replacing


@dataclass(frozen=True, eq=False)
class Survey:
    feature_names: list[str]
    epsilon: Fraction
    # local_optima, global_optima, strict_optima, plateaus
    counts: dict[str, int]
    # The best optima, best first, in the columns of `Terrain.describe`.
    best: dict[str, NDArray]
    # The hinged map, indexed [x, y], with at most 1024 cells a side. Each cell has its best
    # `subset`, that subset's `error` and `energy` (NaN where it is no solution), and how many
    # `local_optima` and `global_optima` lie in it.
    cells: dict[str, NDArray]
    # How many optima (`count`) have each `distance` to a global optimum and each `energy`.
    spread: dict[str, NDArray]
    # For each feature, the share of the `local` and of the `global` optima that hold it.
    shares: dict[str, NDArray]
    # By kind of edge.
    networks: dict[str, Network]
    # A sampled survey knows only the optima that were found, and has no map. What the fields
    # above call global is then the best found.
    sampled: bool = False
    # How many local optima there are once the errors are dealt to the subsets at random.
    shuffled_optima: int | None = None

    @property
    def n(self) -> int:
        return len(self.feature_names)

    @property
    def correlation(self) -> float:
        """Pearson's r of distance and energy over the optima; NaN where either is constant."""
        distance, energy, count = (self.spread[name] for name in ("distance", "energy", "count"))
        if np.ptp(distance) == 0 or np.ptp(energy) == 0:
            return float("nan")
        covariance = np.cov(distance, energy, fweights=count)
        return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))

    def save(self, path: str | Path) -> None:
        arrays: dict[str, Any] = {}

        def keep(array: NDArray) -> str:
            arrays[name := f"array{len(arrays)}"] = array
            return name

        def encode(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return _pack(value, keep)
            if isinstance(value, Fraction):
                return str(value)
            return {field.name: getattr(value, field.name) for field in fields(value)}

        arrays["outline"] = np.array(json.dumps(self, default=encode))
        # NumPy's own savez_compressed has no quicker setting.
        with (
            replacing(path) as partial,
            ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1) as file,
        ):
            for name, array in arrays.items():
                with file.open(f"{name}.npy", "w") as member:
                    np.save(member, array)

    @classmethod
    def load(cls, path: str | Path) -> "Survey":
        with np.load(path) as file:
            parts = json.loads(
                file["outline"].item(),
                object_hook=lambda part: _unpack(part, file) if "array" in part else part,
            )
        parts["epsilon"] = Fraction(parts["epsilon"])
        parts["networks"] = {kind: Network(**part) for kind, part in parts["networks"].items()}
        return cls(**parts)


def _pack(array: NDArray, keep: Callable[[NDArray], str]) -> dict[str, str]:
    """A map has few distinct errors and small counts, so most cells need one byte."""
    packed = {"type": array.dtype.name}
    if array.dtype.kind == "f" and array.size > 1000:
        levels, codes = np.unique(array, return_inverse=True)
        packed["levels"], array = keep(levels), codes.reshape(array.shape)
    if array.dtype.kind == "i" and array.size > 1000 and (np.diff(array.ravel()) == 1).all():
        # As the subsets of a map are, if each has a cell of its own.
        packed["steps"], array = "yes", np.diff(array.ravel(), prepend=0).reshape(array.shape)
    if array.dtype.kind == "i" and array.size and array.min() >= 0:
        array = array.astype(np.min_scalar_type(array.max()))
    return packed | {"array": keep(array)}


def _unpack(packed: dict[str, str], file: Any) -> NDArray:
    array = file[packed["array"]]
    if "steps" in packed:
        array = array.cumsum().reshape(array.shape)
    return file[packed["levels"]][array] if "levels" in packed else array.astype(packed["type"])
