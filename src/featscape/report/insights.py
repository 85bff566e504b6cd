"""The tables and figures of the analyses that span all epsilons or measure difficulty."""

import math
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from featscape.analysis.noise import summarise_noise
from featscape.csvtext import write_csv
from featscape.epsilon import EpsilonLike, parse_epsilons
from featscape.errors import FeatscapeError

if TYPE_CHECKING:
    from featscape.landscape import Landscape

# Written only for a landscape with two repeats or more.
REPEAT_TABLES = ("stability.csv", "contenders.csv")

# Contenders, and optima for each epsilon.
MAX_SUBSETS = 1000
MAX_STEPS = 10_000


def save_insights(
    land: "Landscape", epsilons: Iterable[EpsilonLike], folder: str | Path, title: str
) -> None:
    """Write `INSIGHT_TABLES` and, given repeats, `REPEAT_TABLES`.

    `title` fills the `case` column of the metrics and searches, so that cases can be joined.
    """
    epsilons = parse_epsilons(epsilons)
    has_repeats = len(land.errors) > 1
    # One epsilon at a time, as the landscape keeps only the last one's basins.
    parts = [_tables_at(land, epsilon, has_repeats) for epsilon in epsilons]
    tables = {name: pd.concat(part[name] for part in parts) for name in parts[0]}
    for name in ("metrics.csv", "searches.csv"):
        tables[name].insert(0, "case", title)
    names, pairs = np.array(land.feature_names, object), np.triu_indices(land.n, 1)
    tables |= {
        "optima-by-epsilon.csv": _thinned(land.optima_by_epsilon(), epsilons),
        "global-path.csv": land.global_path(),
        "interactions.csv": pd.DataFrame(
            {
                "feature": names[pairs[0]],
                "other": names[pairs[1]],
                "interaction": land.interactions().to_numpy()[pairs],
            }
        ),
    }
    if has_repeats:
        contenders = land.contenders(limit=MAX_SUBSETS)
        tables["contenders.csv"] = contenders.assign(total=contenders.attrs["total"])
    save_essentials(land, folder)
    for name, table in tables.items():
        _write(Path(folder, name), table)
    for name in set(REPEAT_TABLES) - set(tables):
        Path(folder, name).unlink(missing_ok=True)  # an earlier landscape's


def save_essentials(land: "Landscape", folder: str | Path) -> None:
    """Write `ESSENTIAL_TABLES`."""
    _write(Path(folder, "best-by-size.csv"), land.best_by_size())
    _write(Path(folder, "shapley.csv"), land.shapley().reset_index())


def _tables_at(land: "Landscape", epsilon: Fraction, has_repeats: bool) -> dict[str, pd.DataFrame]:
    tables = {
        "metrics.csv": pd.DataFrame([land.metrics(epsilon)]).astype(
            {"compressed_optima": int, "funnels": int}
        ),
        "searches.csv": land.searches(epsilon),
        "walsh.csv": land.walsh_spectrum(epsilon).reset_index(),
    }
    if has_repeats:
        tables["stability.csv"] = land.stability(epsilon, limit=MAX_SUBSETS)
    for table in tables.values():
        table.insert(0, "epsilon", str(epsilon))
    return tables


def _thinned(steps: pd.DataFrame, epsilons: list[Fraction]) -> pd.DataFrame:
    """At most `MAX_STEPS` evenly spaced rows, and the rows in which `epsilons` lie."""
    spaced = np.linspace(0, len(steps) - 1, min(len(steps), MAX_STEPS)).round().astype(int)
    holding = np.searchsorted(steps["epsilon"].to_numpy(), np.array(epsilons), side="right") - 1
    return steps.iloc[np.union1d(spaced, holding)]


def save_insight_figures(folder: str | Path, epsilons: Iterable[EpsilonLike], title: str) -> None:
    """Draw `INSIGHT_FIGURES` from the tables that `save_insights` left in `folder`."""
    from featscape.plots import difficulty, style, sweep

    folder, epsilons = Path(folder), parse_epsilons(epsilons)
    shapley = _read(folder / "shapley.csv").set_index("feature")["shapley"]
    names = shapley.index.tolist()
    matrix = np.zeros((len(names), len(names)))
    matrix[np.triu_indices(len(names), 1)] = _read(folder / "interactions.csv")["interaction"]
    spectra = _read(folder / "walsh.csv").pivot(index="order", columns="epsilon", values="share")

    # In inches. The height gives each feature's name a line.
    tall = max(2.8, 0.14 * len(names))

    def panels(*places: tuple[float, float]) -> list:
        width, height = sum(places[-1]) + 0.25, tall + 1.6
        figure = style.blank_figure(width, height)
        heading = style.literal(title, 120)
        figure.text(0.15 / width, 1 - 0.3 / height, heading, size=12, color=style.INK)
        return [style.place_axes(figure, left, 0.7, wide, tall) for left, wide in places]

    left, middle, right = panels((0.8, 3.2), (5.5, 2.8), (9.1, 2.7))
    sweep.optima_by_epsilon(_read(folder / "optima-by-epsilon.csv"), epsilons, left)
    sweep.global_path(_read(folder / "global-path.csv"), names, middle)
    sweep.best_by_size(_read(folder / "best-by-size.csv"), right)
    style.save_figure(left.figure, folder / "sweep")

    left, middle, right = panels((1.7, 2.5), (4.7, tall), (tall + 6.3, 2.7))
    difficulty.shapley(shapley, left)
    difficulty.interactions(pd.DataFrame(matrix + matrix.T, names, names), middle, names=False)
    difficulty.walsh_spectrum(spectra.loc[:, spectra.columns.isin(epsilons)], right)
    style.save_figure(left.figure, folder / "difficulty")


def save_noise(table: pd.DataFrame, folder: str | Path) -> None:
    """Write noise.csv and its figure, from counts in the columns that `summarise_noise` takes."""
    from featscape.plots import noise, style

    summary = summarise_noise(table)
    _write(Path(folder, "noise.csv"), summary)
    style.save_figure(noise.noise_figure(summary), Path(folder, "noise"))


def _write(path: Path, table: pd.DataFrame) -> None:
    if "features" in table:
        table = table.assign(features=table["features"].map(", ".join))
    cells = table.astype(object).where(table.notna(), "")
    write_csv(path, list(table.columns), cells.itertuples(index=False, name=None))


def _read(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise FeatscapeError(f"{path} is missing; save_insights writes it")
    converters = dict.fromkeys(("epsilon", "next_epsilon", "low", "high"), _exact)
    table = pd.read_csv(
        path, converters=converters, dtype={"feature": str}, keep_default_na=False, na_values=[""]
    )
    if "feature" in table:
        # Undo the guard that keeps a spreadsheet from reading a name as a formula.
        names = table["feature"].fillna("")
        table["feature"] = names.str.replace(r"^'([-=+@\t\r])", r"\1", regex=True)
    return table


def _exact(text: str) -> Fraction | float:
    return math.inf if text == "inf" else Fraction(text)
