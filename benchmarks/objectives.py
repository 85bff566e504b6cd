"""Count the optima of the ten datasets under flips and under swaps, with one objective and two."""

from pathlib import Path

import featscape as fs
from benchmarks.timing import format_duration, print_header, print_row, time_call
from featscape.analysis import NEIGHBOURHOODS
from featscape.core.epsilon import PAPER_EPSILONS
from featscape.paper.published import TRANSCRIBED

# `make paper` leaves the stores of the `shared` study here.
_STUDY = Path("results/shared")
_TIMED_DATASET = "hepatitis"
_TIMED_RUNS = 5
# These are the headings and the formats of the measures of two objectives.
_MEASURES = {
    "optima": ("Pareto local optima", ",.0f"),
    "components": ("components", ",.0f"),
    "sinks": ("sinks", ",.0f"),
    "reach_front": ("reach the front", ".0%"),
    "front_components": ("components of the front", ",.0f"),
    "connected_points": ("connected points", ".0f"),
}


def _landscape(name: str) -> fs.Landscape:
    """Open a dataset's landscape in the `shared` study, or score it if no run has."""
    store = _STUDY / name / "fitness.h5"
    if store.exists():
        land = fs.open(store)
        assert isinstance(land, fs.Landscape)
        return land
    data = fs.load_dataset(name)
    return fs.evaluate(data.X, data.y, split="shared", repeats=1, seed=0)


def objectives() -> None:
    """Print what the `shared` study shows. A cell with two values has flips, and then swaps."""
    landscapes = {name: _landscape(name) for name in TRANSCRIBED}
    _print_optima(landscapes)
    print()
    _print_pareto_measures(landscapes)
    print()
    _print_times(landscapes[_TIMED_DATASET])


def _print_optima(landscapes: dict[str, fs.Landscape]) -> None:
    """Print the local optima of the energy, and their plateaus at an epsilon of 0."""
    columns = [(epsilon, "local_optima") for epsilon in PAPER_EPSILONS] + [(0, "plateaus")]
    print_header("dataset", *(f"ε = {epsilon}" for epsilon in PAPER_EPSILONS), "plateaus at 0")
    for name, land in landscapes.items():
        cells = [
            " / ".join(f"{land.counts(epsilon, kind)[count]:,}" for kind in NEIGHBOURHOODS)
            for epsilon, count in columns
        ]
        print_row(name, *cells)


def _print_pareto_measures(landscapes: dict[str, fs.Landscape]) -> None:
    headings = [heading for heading, _ in _MEASURES.values()]
    print_header("dataset", *headings, "points of the front", "hypervolume")
    for name, land in landscapes.items():
        both = [land.pareto_metrics(kind) for kind in NEIGHBOURHOODS]
        cells = [
            " / ".join(format(measures[measure], form) for measures in both)
            for measure, (_, form) in _MEASURES.items()
        ]
        print_row(name, *cells, len(land.pareto_front()), f"{land.hypervolume():.3f}")


def _print_times(land: fs.Landscape) -> None:
    """Print the least time to list each kind of optima under flips, with nothing kept."""
    print_header(f"{_TIMED_DATASET}, under flips", "time")
    for method in (fs.Landscape.optima, fs.Landscape.pareto_optima):
        copies = (fs.Landscape.from_header(land.errors, land.info) for _ in range(_TIMED_RUNS))
        seconds = min(time_call(method, copy, limit=100) for copy in copies)
        print_row(f"`{method.__name__}(limit=100)`", format_duration(seconds))
