"""Write the tables of a case that cover all its epsilons."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from featscape.analysis.noise import COLUMNS, summarise_noise
from featscape.core.csvtext import write_csv, write_frame
from featscape.pipeline.cases import Case
from featscape.report.objective_tables import best_pareto_optima, pareto_measures

if TYPE_CHECKING:
    from featscape.landscape import Landscape

# A table lists at most so many contenders, or optima for each epsilon.
MAX_SUBSETS = 1000
MAX_STEPS = 10_000


def save_insights(
    land: "Landscape",
    epsilons: Sequence[Fraction],
    paths: Mapping[str, Path],
    case: str,
    neighbourhood: str = "flip",
    after_epsilon: Callable[[Fraction], object] | None = None,
) -> None:
    """Write some tables of a landscape's difficulty. `paths` has the path of each, by its name.

    `after_epsilon` is called with each epsilon, while the landscape still holds its basins.
    """
    at_one_epsilon: dict[str, Callable[[Fraction], pd.DataFrame]] = {
        "metrics": lambda epsilon: pd.DataFrame([land.metrics(epsilon, neighbourhood)]).astype(
            {"compressed_optima": int, "funnels": int}
        ),
        "searches": lambda epsilon: land.searches(epsilon, neighbourhood=neighbourhood),
        "walsh": lambda epsilon: land.walsh_spectrum(epsilon).reset_index(),
        "stability": lambda epsilon: land.stability(epsilon, limit=MAX_SUBSETS),
    }
    at_all_epsilons: dict[str, Callable[[], pd.DataFrame]] = {
        "best-by-size": land.best_by_size,
        "shapley": lambda: land.shapley().reset_index(),
        "optima-by-epsilon": lambda: _thinned(land.optima_by_epsilon(neighbourhood), epsilons),
        "global-path": land.global_path,
        "pairs": land.pairs,
        "interactions": lambda: _pairs(land.interactions()),
        "pareto-metrics": lambda: pareto_measures(land, neighbourhood),
        "pareto-optima": lambda: best_pareto_optima(land, neighbourhood),
        "density": land.density,
        "contenders": lambda: _with_total(land.contenders(limit=MAX_SUBSETS)),
    }
    parts: dict[str, dict[str, pd.DataFrame]] = {n: {} for n in paths if n in at_one_epsilon}
    # The epsilons are the outer loop, since the landscape keeps only the last one's basins.
    for epsilon in epsilons:
        for name, by_epsilon in parts.items():
            by_epsilon[str(epsilon)] = at_one_epsilon[name](epsilon)
        if after_epsilon:
            after_epsilon(epsilon)
    for name, path in paths.items():
        if name in at_all_epsilons:
            table = at_all_epsilons[name]()
        else:
            table = pd.concat(parts[name], names=["epsilon"]).reset_index(level=0)
        if name in ("metrics", "searches"):
            table.insert(0, "case", case)  # so that the tables of several cases can be joined
        write_frame(path, table)


def _thinned(steps: pd.DataFrame, epsilons: Sequence[Fraction]) -> pd.DataFrame:
    """Keep at most `MAX_STEPS` evenly spaced rows, and the rows in which `epsilons` lie."""
    spaced = np.linspace(0, len(steps) - 1, min(len(steps), MAX_STEPS)).round().astype(int)
    holding = np.searchsorted(steps["epsilon"].to_numpy(), np.array(epsilons), side="right") - 1
    return steps.iloc[np.union1d(spaced, holding)]


def _pairs(matrix: pd.DataFrame) -> pd.DataFrame:
    """Turn a symmetric matrix of interactions into a row for each pair of features."""
    one, other = np.triu_indices(len(matrix), 1)
    names, values = matrix.index, matrix.to_numpy()[one, other]
    return pd.DataFrame({"feature": names[one], "other": names[other], "interaction": values})


def _with_total(contenders: pd.DataFrame) -> pd.DataFrame:
    return contenders.assign(total=contenders.attrs["total"])


def save_optima_by_repeats(
    case: Case, land: "Landscape", epsilons: Sequence[Fraction], path: Path
) -> None:
    """Count the local optima at each epsilon with the first 1, 2, 4, ... of the repeats pooled."""
    assert land.test_sizes is not None
    most, rows = land.repeats, []
    for repeats in sorted({most, *(2**power for power in range(most.bit_length()))}):
        header = land.info | {"test_sizes": land.test_sizes[:repeats]}
        part = land.from_header(land.errors[:repeats], header)
        study = (case.dataset, case.n, case.settings.split, repeats, case.settings.seed)
        rows += [(*study, epsilon, part.terrain(epsilon).local_optima) for epsilon in epsilons]
    write_csv(path, COLUMNS, rows)


def save_noise(counts: Sequence[Path], path: Path) -> pd.DataFrame:
    """Summarise the cases' tables of optima by repeats in one, write it, and return it."""
    tables = [pd.read_csv(each, converters={"dataset": str, "epsilon": str}) for each in counts]
    write_frame(path, summary := summarise_noise(pd.concat(tables)))
    return summary
