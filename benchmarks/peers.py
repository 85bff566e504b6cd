"""Time featscape beside other tools that do part of its job, on one core."""

import multiprocessing
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import featscape as fs
from benchmarks.timing import format_duration, format_ratio, print_header, print_row, time_call
from featscape.analysis.accessibility import measure_paths
from featscape.analysis.effects import Effects
from featscape.analysis.epistasis import measure_epistasis
from featscape.analysis.terrain import Terrain
from featscape.analysis.transitions import build_network
from featscape.analysis.walsh import decompose
from featscape.core import passes
from featscape.core.subsets import bit_table
from featscape.scoring.arguments import make_problem
from featscape.scoring.splits import Splits

# GraphFLA is stopped if one stage takes longer than this.
_TIMEOUT_SECONDS = 60
_EPSILON = "1/32"
_NETWORK_STAGES = ("optima", "basins", "LON")
_MEASURE_STAGES = {
    "moves": "diminishing returns, increasing costs and three more measures of moves",
    "squares": "kinds of epistasis, gamma and gamma\\*",
    "paths": "accessibility and mean path length",
    "fit": "roughness over slope",
}


def mlxtend() -> None:
    """Print the time of an exhaustive selection by mlxtend and by featscape."""
    from mlxtend.feature_selection import ExhaustiveFeatureSelector

    print_header("table", "subsets", "mlxtend", "featscape", "ratio")
    for name in ("glass", "wine"):
        data = fs.load_dataset(name)
        problem = make_problem(data.X, data.y)
        split = [Splits(problem).get(0)[:2]]
        tree = DecisionTreeClassifier(random_state=0)
        peer = ExhaustiveFeatureSelector(tree, 1, problem.n, print_progress=False, cv=split)
        theirs = time_call(peer.fit, problem.X, problem.y)
        selector = fs.ExhaustiveSelector(split=split, epsilon=0)
        selector.fit(problem.X, problem.y)  # This compiles the kernels.
        ours = time_call(selector.fit, problem.X, problem.y)
        print_row(
            name,
            f"{2**problem.n - 1:,}",
            format_duration(theirs),
            format_duration(ours),
            format_ratio(theirs / ours),
        )


def graphfla(n: int = 19) -> None:
    """Print the time of each analysis with GraphFLA and with featscape, on `n` of the features."""
    data = fs.load_dataset("hepatitis")
    land = fs.evaluate(np.asarray(data.X)[:, :n], data.y, split="per-subset", threads=2)
    with patch.object(passes, "threads", 1):
        dict(_featscape_stages(land))  # This compiles the kernels.
        ours = dict(_featscape_stages(land))
    theirs = _time_graphfla(land.energy(np.arange(1, 2**n), _EPSILON))

    def print_sum(label: str, stages: Sequence[str]) -> None:
        our_time = sum(ours[stage] for stage in stages)
        if all(stage in theirs for stage in stages):
            their_time = sum(theirs[stage] for stage in stages)
            cells = (format_duration(their_time), format_ratio(their_time / our_time))
        else:
            cells = (f"none in {_TIMEOUT_SECONDS} s", "")
        print_row(label, cells[0], format_duration(our_time), cells[1])

    print_header(f"hepatitis at {_EPSILON}, up to", "GraphFLA", "featscape", "ratio")
    for step, stage in enumerate(_NETWORK_STAGES):
        print_sum(stage, _NETWORK_STAGES[: step + 1])
    print()
    print_header("with the optima known", "GraphFLA", "featscape", "ratio")
    for stage, label in _MEASURE_STAGES.items():
        print_sum(label, [stage])
    print_sum("all of these", list(_MEASURE_STAGES))
    print_sum("all of these, from the energies", ["optima", *_MEASURE_STAGES])
    print(
        "\nGraphFLA classifies a sample of the squares if all would take over 15 s, and draws the "
        "control of its idiosyncrasy. featscape is exact, and its times include the "
        "evolvability, the skewness and the kurtosis, which GraphFLA is spared."
    )


def _featscape_stages(land: fs.Landscape) -> Iterator[tuple[str, float]]:
    """Yield the name and the seconds of each stage."""
    start = time.perf_counter()
    terrain = Terrain(land.energy_at(_EPSILON))
    yield "optima", time.perf_counter() - start
    yield "basins", time_call(terrain.basins)
    start = time.perf_counter()
    effects = Effects(terrain.energy)
    effects.measures()
    yield "moves", time.perf_counter() - start
    yield "squares", time_call(measure_epistasis, effects)
    yield "paths", time_call(measure_paths, terrain, effects)
    yield "fit", time_call(decompose, land.totals, land.denominator, land.with_empty)
    yield "LON", time_call(build_network, terrain, "escape", 2)


def _graphfla_stages(energies: np.ndarray) -> Iterator[tuple[str, float]]:
    """Yield the name and the seconds of each stage, given the energies of subsets 1 and up."""
    from graphfla import analysis
    from graphfla.landscape import BooleanLandscape

    bits = pd.DataFrame(bit_table(len(energies).bit_length())[1:].astype(bool))
    peer = BooleanLandscape(maximize=False)
    yield "optima", time_call(peer.build_from_data, bits, energies, verbose=False)
    yield "basins", time_call(lambda: peer.basins)
    calls = {
        "moves": [
            analysis.diminishing_returns_index,
            analysis.increasing_costs_index,
            analysis.gradient_intensity,
            analysis.neighbor_fitness_correlation,
            partial(analysis.global_idiosyncratic_index, n_jobs=1, seed=0),
        ],
        "squares": [
            partial(analysis.classify_epistasis, seed=0),
            partial(analysis.gamma, n_jobs=1),
            partial(analysis.gamma_star, n_jobs=1),
        ],
        "paths": [
            analysis.global_optima_accessibility,
            analysis.mean_path_length_to_global_optimum,
        ],
        "fit": [analysis.r_s_ratio],
    }
    for stage, measures in calls.items():
        yield stage, sum(time_call(measure, peer) for measure in measures)
    yield "LON", time_call(peer.get_lon, mlon=False, min_edge_freq=0, verbose=False)


def _time_graphfla(energies: np.ndarray) -> dict[str, float]:
    """Return the seconds of GraphFLA's stages, up to the first that takes too long."""
    finished = multiprocessing.Queue()
    peer = multiprocessing.Process(target=_run_graphfla, args=(energies, finished))
    peer.start()
    seconds = {}
    with suppress(Empty):
        while "LON" not in seconds:
            stage, duration = finished.get(timeout=_TIMEOUT_SECONDS)
            seconds[stage] = duration
    has_crashed = bool(peer.exitcode)
    peer.kill()
    if has_crashed:
        raise RuntimeError("GraphFLA failed, so it has no time to report")
    return seconds


def _run_graphfla(energies: np.ndarray, finished: "multiprocessing.Queue") -> None:
    """Put each stage on the queue as it ends."""
    warnings.simplefilter("ignore")  # It warns of large landscapes.
    # A small landscape comes first, for whatever GraphFLA compiles or imports on first use.
    list(_graphfla_stages(energies[: 2**8 - 1]))
    for stage in _graphfla_stages(energies):
        finished.put(stage)
