"""The extended measures equal GraphFLA 0.4's, wherever the definitions are the same."""

import numpy as np
import pandas as pd
import pytest
from known_landscapes import bits, nk

import featscape as fs

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def analysis():
    reason = "GraphFLA is not installed; envs/requirements-bench.txt has it"
    return pytest.importorskip("graphfla.analysis", reason=reason)


def in_graphfla(land, epsilon):
    """Hand it the solutions, with minus the energy as their fitness."""
    from graphfla.landscape import BooleanLandscape

    subsets = np.arange(0 if land.with_empty else 1, 2**land.n)
    peer = BooleanLandscape(maximize=True)
    rows = pd.DataFrame(bits(land.n)[subsets].astype(bool))
    peer.build_from_data(rows, -land.energy(subsets, epsilon), verbose=False)
    assert peer.n_configs == len(subsets)
    return peer


def counts_of(land, levels):
    """Round a landscape to counts out of a power of two, whose energies are exact as floats."""
    errors = (land.totals * levels).astype(np.int64)
    return fs.Landscape(errors[np.newaxis], [levels])


def of_squares_and_moves(analysis, peer):
    kinds = analysis.classify_epistasis(peer, sample_cut_prob=0)
    shape = analysis.fitness_distribution(peer)
    return {
        "magnitude_epistasis": kinds["magnitude"],
        "sign_epistasis": kinds["sign"],
        "reciprocal_sign_epistasis": kinds["reciprocal_sign"],
        "positive_epistasis": kinds["positive"],
        "gamma": analysis.gamma(peer, n_jobs=1),
        "gamma_star": analysis.gamma_star(peer, n_jobs=1),
        "roughness_over_slope": analysis.r_s_ratio(peer),
        "diminishing_returns": analysis.diminishing_returns_index(peer),
        "increasing_costs": analysis.increasing_costs_index(peer),
        "gradient_intensity": -analysis.gradient_intensity(peer),
        "skewness": -shape["skewness"],
        "kurtosis": shape["kurtosis"],
    }


@pytest.mark.parametrize(
    ("land", "epsilon"), [(nk(8, 4), 0), (counts_of(nk(8, 5, seed=1), 2**30), "1/64")]
)
def test_all_agree_where_nothing_ties(analysis, land, epsilon):
    peer = in_graphfla(land, epsilon)
    expected = of_squares_and_moves(analysis, peer) | {
        "neighbour_correlation": analysis.neighbor_fitness_correlation(peer),
        "accessibility": analysis.global_optima_accessibility(peer),
        "mean_path_length": analysis.mean_path_length_to_global_optimum(peer),
        "flattening": analysis.fitness_flattening_index(peer, method="pearson"),
        "mean_distance": analysis.mean_distance_to_global_optimum(peer),
        "optima_share": analysis.local_optima_ratio(peer),
        "basin_correlation": analysis.basin_fitness_correlation(peer),
    }
    assert land.metrics(epsilon)[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9)
    bypass = analysis.extradimensional_bypass(peer, sample_cut_prob=0)
    theirs = [bypass[key] for key in ("total_motifs", "bypass_proportion", "average_bypass_length")]
    assert land.bypasses(epsilon).tolist() == pytest.approx(theirs)


def test_squares_and_moves_agree_where_much_ties(analysis):
    land = counts_of(nk(8, 3), 32)
    metrics, expected = (
        land.metrics("1/32"),
        of_squares_and_moves(analysis, in_graphfla(land, "1/32")),
    )
    assert metrics.tied_squares > 0.3
    assert metrics[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9)


def test_ours_are_exact_where_it_draws_or_tests(analysis):
    land = nk(10, 3)
    peer, metrics = in_graphfla(land, 0), land.metrics()
    drawn = analysis.global_idiosyncratic_index(peer, n_jobs=1, seed=0)
    assert metrics.idiosyncrasy == pytest.approx(drawn, rel=0.02)
    # Its own arithmetic leaves a tiny excess where the true one is 0.
    before_the_test = (analysis.evolvability_effects(peer)["excess"] > 1e-12).mean()
    assert metrics.evolvability_enhancing == pytest.approx(before_the_test)
