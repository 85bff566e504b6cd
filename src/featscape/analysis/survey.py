"""A survey holds what figures and tables need of a landscape at one epsilon, in a bounded size.

Its file is plain HDF5. Each dict is a group, each array a dataset, and each other value an
attribute, under the name that it has here. A value of None is left out.
"""

import io
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featscape.analysis.network import Network
from featscape.core.atomic import replacing
from featscape.core.subsets import printable, read_short_form

if TYPE_CHECKING:
    import h5py

# From HDF5 1.10 on, a file's own structure has checksums, so that damage to it is noticed.
_HDF5_VERSIONS = ("v110", "v110")
_GZIP_LEVEL = 4
# A brief survey skips these groups, and then reads only the first few rows of `best`.
_SLOW_GROUPS, _BRIEF_OPTIMA = ("cells", "networks", "best"), 10


class Bounds(NamedTuple):
    """Bounds say how much a survey holds.

    Attributes:
        max_optima: How many of the best optima it lists.
        max_nodes: How many of them each network keeps.
        near: The distance of the `near` edges.
        escape: The distance of the `escape` edges.
    """

    max_optima: int = 100_000
    max_nodes: int = 100
    near: int = 3
    escape: int = 2


@dataclass(frozen=True, eq=False)
class Survey:
    """A survey summarises the optima of one landscape at one epsilon.

    Attributes:
        feature_names: The names of the features.
        epsilon: The price of one feature.
        counts: How many `local_optima`, `global_optima`, `strict_optima` and `plateaus` there are.
        best: The best optima, best first, in the columns of `Terrain.describe`.
        cells: The hinged map, indexed [x, y], with at most 1024 cells a side. Each cell has its
            best `subset`, that subset's `error` and `energy` (NaN where it is no solution), and
            how many `local_optima` and `global_optima` lie in it.
        spread: How many optima (`count`) have each `distance` to a global optimum and each
            `energy`. Past 262,144 such pairs, close energies are merged at their mean.
        shares: For each feature, the share of the `local` and of the `global` optima that hold it.
        networks: The networks of the best optima, by kind of edge.
        sampled: Whether it is of a sample, which knows only the optima that were found and has no
            map. What the other fields call global is then the best found.
        shuffled_optima: How many local optima there are once the errors are shuffled. Only a
            whole landscape under `flip` has this.
        neighbourhood: Which subsets are neighbours: `flip` or `swap`.
        max_size: The cap of a capped space, or None. Such a survey has no map, and its `counts`
            and `best` also have `at_cap`. Its `spread` and `shares` are those of the optima in
            `best`. It has no `escape` network if that would try over ten million subsets.
        is_certified: Whether the best optimum is proven to be the best of all 2**n subsets.
        certified_above: In a capped space, the epsilon above which it is.
        pairs: For a cap of 2 or more, the columns of `Landscape.pairs`, with the features as
            positions in `feature_names`.
    """

    feature_names: list[str]
    epsilon: Fraction
    counts: dict[str, int]
    best: dict[str, NDArray]
    cells: dict[str, NDArray]
    spread: dict[str, NDArray]
    shares: dict[str, NDArray]
    networks: dict[str, Network]
    sampled: bool = False
    shuffled_optima: int | None = None
    neighbourhood: str = "flip"
    max_size: int | None = None
    is_certified: bool = True
    certified_above: float | None = None
    pairs: dict[str, NDArray] = field(default_factory=dict)

    @property
    def is_capped(self) -> bool:
        """Tell whether it is of a space of only the subsets up to `max_size`."""
        return self.max_size is not None

    @property
    def n(self) -> int:
        """Return the number of features."""
        return len(self.feature_names)

    @property
    def correlation(self) -> float:
        """Return Pearson's r of the optima's distance and energy, or NaN if either is constant."""
        distance, energy = self.spread["distance"], self.spread["energy"]
        if np.ptp(distance) == 0 or np.ptp(energy) == 0:
            return float("nan")
        covariance = np.cov(distance, energy, fweights=self.spread["count"])
        return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))

    def save(self, path: str | Path) -> None:
        """Write the survey as a compressed HDF5 file. Equal surveys give equal bytes.

        Args:
            path: The file to write or replace, with any suffix.
        """
        import h5py

        fields = vars(self) | {
            "epsilon": str(self.epsilon),
            "networks": {kind: vars(network) for kind, network in self.networks.items()},
        }
        # Given memory and not a path, HDF5 takes no file lock, which would fail on NFS.
        image = io.BytesIO()
        with h5py.File(image, "w", libver=_HDF5_VERSIONS) as file:
            _write_group(file, fields)
        with replacing(path) as partial:
            partial.write_bytes(image.getbuffer())

    @classmethod
    def load(cls, path: str | Path, *, brief: bool = False) -> "Survey":
        """Read a survey that `save` wrote.

        Args:
            path: The file to read.
            brief: Whether to leave out what takes longest to read: the `cells`, the `networks`, and
                all but the first ten of `best`.

        Returns:
            The survey, with every value that is read as it was saved.

        Raises:
            OSError: If the file cannot be read.
            ValueError: If it is damaged, or holds something other than a survey.
        """
        import h5py

        image = io.BytesIO(Path(path).read_bytes())
        try:
            with h5py.File(image, "r") as file:
                fields = _read_group(file, skipped=_SLOW_GROUPS if brief else ())
                if brief:
                    best = _read_group(file["best"], rows=slice(_BRIEF_OPTIMA))
                    fields |= {"cells": {}, "networks": {}, "best": best}
            fields["epsilon"] = Fraction(fields["epsilon"])
            fields["networks"] = {
                kind: Network(**({"distance": None} | network))
                for kind, network in fields["networks"].items()
            }
            return cls(**fields)
        # h5py raises any of these, according to the part of the file that is damaged.
        except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"{path} is damaged, or is not a survey: {error}") from error


def _write_group(group: "h5py.Group", fields: Mapping[str, Any]) -> None:
    """Write dicts as groups, arrays as datasets, and other values as attributes."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            _write_group(group.create_group(name, track_order=True), value)
        elif isinstance(value, np.ndarray):
            _write_array(group, name, value)
        elif isinstance(value, str | list):
            # Text of a fixed length is covered by the checksums, and that of varying length is not.
            group.attrs[name] = np.strings.encode(value, "utf-8")
        elif value is not None:
            group.attrs[name] = value


def _write_array(group: "h5py.Group", name: str, array: NDArray) -> None:
    if array.dtype == object:  # wide subsets become decimal digits, or their short form
        array = np.array([str(subset) for subset in array], bytes)
    group.create_dataset(
        name,
        data=array,
        chunks=array.shape if array.size else True,
        compression="gzip",
        compression_opts=_GZIP_LEVEL,
        # Errors take few distinct values, which compress best when their bytes stay together.
        shuffle=array.dtype.kind == "i",
        track_times=False,
    )


def _read_group(
    group: "h5py.Group", skipped: Container[str] = (), rows: slice = slice(None)
) -> dict[str, Any]:
    """Read what `_write_group` wrote, without the `skipped` members and with only some `rows`."""
    import h5py

    fields: dict[str, Any] = {}
    for name in group.attrs:
        value = np.asarray(group.attrs[name])
        if value.dtype.kind == "S":
            value = np.strings.decode(value, "utf-8")
        fields[name] = value.tolist()
    for name in group:
        if name in skipped:
            continue
        member = group[name]
        if isinstance(member, h5py.Group):
            fields[name] = _read_group(member)
        elif member.dtype.kind == "S":
            fields[name] = np.array([_read_subset(text.decode()) for text in member[rows]], object)
        else:
            fields[name] = member[rows]
    return fields


def _read_subset(text: str) -> int:
    """Read an index from its decimal digits or its short form."""
    short_form = read_short_form(text)
    return int(text) if short_form is None else printable(*short_form)
