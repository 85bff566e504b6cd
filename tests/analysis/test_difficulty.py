from collections import Counter
from fractions import Fraction
from itertools import combinations, product
from math import factorial, nan

import naive_analysis as naive
import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from known_landscapes import additive, bits, exact, needle, nk, trap
from strategies import epsilons, landscapes

import featscape as fs
from featscape.analysis import walsh

pytestmark = pytest.mark.filterwarnings("error")
# Beyond a float's digits, exact ties and float arithmetic part ways.
plain_epsilons = st.sampled_from(["0", "1/32", "1/10", "2"])


def close(expected):
    return pytest.approx(expected, abs=1e-9, nan_ok=True)


def pearson(pairs):
    if len({x for x, _ in pairs}) < 2 or len({y for _, y in pairs}) < 2:
        return nan
    return np.corrcoef(np.array(pairs, float).T)[0, 1]


def share(flags):
    return sum(flags) / len(flags) if flags else nan


@given(landscapes(), plain_epsilons)
def test_metrics_equal_brute_force(land, epsilon):
    energy = exact(land, epsilon)
    best = naive.global_optima(energy)
    far = {b: min((b ^ g).bit_count() for g in best) for b in energy}
    moves = [(b, o) for b in energy for o in naive.neighbours(b, energy)]
    expected = {
        "fdc": pearson([(energy[b], far[b]) for b in energy]),
        "autocorrelation": pearson([(energy[b], energy[o]) for b, o in moves]),
        "neutrality": share([energy[b] == energy[o] for b, o in moves]),
        "global_basin": share([naive.climb(b, energy) in best for b in energy]),
        "deception": share([far[o] > far[b] for b, o in moves if energy[o] < energy[b]]),
    }
    assert land.metrics(epsilon)[list(expected)].to_dict() == close(expected)


@given(landscapes(), epsilons, st.integers(1, 3))
def test_funnels_equal_brute_force(land, epsilon, distance):
    energy = exact(land, epsilon)
    monotonic = nx.empty_graph(naive.local_optima(energy), nx.DiGraph)
    for i, j in naive.lon(energy, "escape", distance):
        if energy[j] <= energy[i]:
            monotonic.add_edges_from([(i, j), (j, i)] if energy[i] == energy[j] else [(i, j)])

    def rank(b):
        return energy[b], b.bit_count(), b

    sinks = {min(group, key=rank): len(group) for group in nx.attracting_components(monotonic)}
    drain = {b: min(({b} | nx.descendants(monotonic, b)) & set(sinks), key=rank) for b in monotonic}
    solutions = Counter(drain[naive.climb(b, energy)] for b in energy)

    table, order = land.funnels(epsilon, distance), sorted(sinks, key=rank)
    assert table.subset.tolist() == order
    assert table.sink_optima.tolist() == [sinks[b] for b in order]
    assert table.optima.tolist() == [Counter(drain.values())[b] for b in order]
    assert table.share.tolist() == close([solutions[b] / len(energy) for b in order])
    if distance == 2:
        metrics = land.metrics(epsilon)
        assert metrics.compressed_optima == nx.number_strongly_connected_components(monotonic)
        assert metrics.funnels == len(sinks)
        assert metrics.global_funnel == close(table.share[table.is_global].sum())


@given(landscapes(), plain_epsilons)
def test_spectrum_equals_brute_force(land, epsilon):
    energy = {b: float(e) for b, e in exact(land, epsilon).items()}
    is_flat = len(set(energy.values())) == 1
    if not land.with_empty:
        design = np.c_[np.ones(len(energy)), bits(land.n)[1:]]
        energy[0] = np.linalg.lstsq(design, list(energy.values()))[0][0]
    power = Counter()
    for term in range(1, len(energy)):
        signed = (e * (-1) ** (b & term).bit_count() for b, e in energy.items())
        power[term.bit_count()] += sum(signed) ** 2
    expected = {k: nan if is_flat else p / power.total() for k, p in power.items()}
    assert land.walsh_spectrum(epsilon).to_dict() == close(expected)


def shapley_index(land, features):
    """The weighted mean of the discrete derivative in `features`."""
    flips = [1 << (land.n - 1 - feature) for feature in features]
    others, total = land.n - len(flips), 0
    for b in range(2**land.n):
        if not b & sum(flips):
            weight = factorial(b.bit_count()) * factorial(others - b.bit_count())
            for chosen in product([0, 1], repeat=len(flips)):
                error = float(land.totals[b + np.dot(chosen, flips)]) / land.denominator
                total += weight * (-1) ** chosen.count(0) * error
    return total / factorial(others + 1)


@given(landscapes())
def test_shapley_values_and_interactions_equal_their_definitions(land):
    assume(land.has_baseline)
    assert land.shapley().tolist() == close([shapley_index(land, [i]) for i in range(land.n)])
    expected = np.zeros((land.n, land.n))
    for i, j in combinations(range(land.n), 2):
        expected[i, j] = expected[j, i] = shapley_index(land, [i, j])
    assert land.interactions().to_numpy() == close(expected)


def test_blocks_do_not_change_the_decomposition(monkeypatch):
    whole = walsh.decompose(nk(11, 4).totals, 1, False)
    values = nk(11, 4).shapley().tolist()
    monkeypatch.setattr("featscape.core.subsets.BLOCK", 64)
    assert nk(11, 4).shapley().tolist() == close(values)
    pieces = walsh.decompose(nk(11, 4).totals, 1, False)
    for part in ["power", "interactions"]:
        assert getattr(pieces, part) == close(getattr(whole, part))


def greedy_ends(subset, energy, forward):
    """Follow every way to break the ties."""
    n = max(energy).bit_length()
    options = [subset ^ (1 << bit) for bit in range(n) if bool((subset >> bit) & 1) != forward]
    options = {o: energy[o] for o in options if o in energy}
    here, lowest = energy.get(subset, np.inf), min(options.values(), default=np.inf)
    if lowest > here or (forward and lowest == here):
        return {subset: Fraction(1)}
    ends, tied = Counter(), naive.global_optima(options)
    for option in tied:
        ends.update({b: p / len(tied) for b, p in greedy_ends(option, energy, forward).items()})
    return ends


@given(landscapes(max_features=5), epsilons)
def test_searches_equal_brute_force(land, epsilon):
    energy = exact(land, epsilon)
    climbs = [naive.climb(b, energy) for b in energy]
    rank = {b: (energy[b], b.bit_count()) for b in climbs}
    twice = Counter(min(pair, key=rank.get) for pair in product(climbs, repeat=2))
    outcomes = [
        greedy_ends(0, energy, forward=True),
        greedy_ends(max(energy), energy, forward=False),
        {b: count / len(climbs) for b, count in Counter(climbs).items()},
        {b: count / len(climbs) ** 2 for b, count in twice.items()},
    ]
    for row, ends in zip(land.searches(epsilon, [1, 2]).itertuples(), outcomes, strict=True):
        gap = {b: energy[b] - min(energy.values()) for b in ends}
        assert row.success == close(float(sum(p for b, p in ends.items() if gap[b] == 0)))
        assert row.mean_gap == close(float(sum(p * gap[b] for b, p in ends.items())))
        assert row.worst_gap == close(float(max(gap.values())))
        assert row.mean_size == close(float(sum(p * b.bit_count() for b, p in ends.items())))


def test_an_additive_landscape_is_easy():
    weights = [1, -1, -1, 1, -1, 1, 1, -1]
    land = additive(weights)
    assert land.metrics(extended=False).to_dict() == close(
        {"fdc": 1, "autocorrelation": 1 - 2 / 8, "neutrality": 0, "global_basin": 1}
        | {"deception": 0, "compressed_optima": 1, "funnels": 1, "global_funnel": 1}
        | {"walsh_linear": 1, "walsh_order": 1}
    )
    assert land.shapley().tolist() == close(weights)
    assert not land.interactions().to_numpy().any()
    assert land.searches().success.tolist() == [1] * 5


def test_a_needle_is_neutral_and_of_every_order():
    land = needle(6)
    assert land.metrics()[["neutrality", "global_basin"]].tolist() == close([31 / 32, 7 / 64])
    assert land.walsh_spectrum().tolist() == close([c / 63 for c in (6, 15, 20, 15, 6, 1)])
    assert land.shapley().tolist() == close([-1 / 6] * 6)
    assert land.interactions().loc["x1", "x6"] == close(-1 / 5)
    assert land.searches(restarts=10).success.tolist() == close([0, 1, 1 - (57 / 64) ** 10])


def test_a_trap_deceives():
    metrics = trap(8).metrics()
    assert metrics.fdc < -0.9
    assert metrics.deception == close(1 - 8 / (8 * 2**7))
    assert (metrics.funnels, metrics.global_funnel) == close((2, 9 / 256))
    assert trap(8).searches().mean_gap.tolist()[:3] == close([1, 0, 247 / 256])


def test_nk_landscapes_stop_at_order_k_plus_one_and_roughen_with_k():
    correlations = []
    for k in [0, 2, 5]:
        land = nk(10, k)
        spectrum, metrics = land.walsh_spectrum(), land.metrics()
        assert spectrum[k + 1] > 1e-3 and spectrum.loc[k + 2 :].sum() == close(0)
        assert metrics.autocorrelation == close(1 - 2 * metrics.walsh_order / 10)
        correlations.append(metrics.autocorrelation)
    assert correlations == sorted(correlations, reverse=True)
    assert nk(10, 2).interactions().loc["x1", ["x4", "x8"]].tolist() == close([0, 0])


@pytest.mark.parametrize(("weight", "epsilon"), [(0, 0), (-1, "1/10")])
def test_a_flat_landscape_has_undefined_metrics(weight, epsilon):
    land = fs.Landscape.from_values((additive([weight] * 5).totals + 7) / 10)
    metrics = land.metrics(epsilon)
    undefined = ["fdc", "autocorrelation", "deception", "walsh_linear", "walsh_order"]
    defined = ["tied_squares", "evolvability_enhancing", "accessibility", "mean_path_length"]
    undefined += metrics.index[10:].drop([*defined, "mean_distance", "optima_share"]).tolist()
    assert metrics.index[metrics.isna()].tolist() == undefined
    assert (metrics.neutrality, metrics.global_basin, metrics.funnels) == (1, 1, 1)


def test_the_baseline_moves_shapley_values_but_no_metric():
    errors = np.random.default_rng(0).integers(1, 9, (1, 32), dtype=np.uint8)
    land, other = fs.Landscape(errors, [10]), fs.Landscape(errors * (np.arange(32) > 0), [10])
    assert land.metrics().to_dict() == close(other.metrics().to_dict())
    assert (other.shapley() - land.shapley()).tolist() == close([errors[0, 0] / 10 / 5] * 5)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_metrics_ignore_the_unit(scale):
    scaled = fs.Landscape.from_values(nk(6, 2).totals * scale)
    assert scaled.metrics().to_dict() == close(nk(6, 2).metrics().to_dict())


def test_bad_arguments_to_the_measures_are_named():
    with pytest.raises(fs.FeatscapeError, match="restarts"):
        trap(3).searches(restarts=[1, 0])
    with pytest.raises(fs.FeatscapeError, match="distance"):
        trap(3).funnels(distance=0)
