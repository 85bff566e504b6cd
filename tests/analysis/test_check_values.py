"""Counts from a separate brute-force implementation, and the figures on the posters."""

import h5py
import naive_analysis as naive
import numpy as np
import pytest

import featscape as fs

BREAST, CREDIT = "01-breast-w_lr_F.h5", "credit-a_metrics.csv"


@pytest.mark.parametrize(
    ("table", "epsilon", "optima", "best", "basin", "edges"),
    [
        (BREAST, 0, 23, 463, 68, [289, 181, 249]),
        (BREAST, "1/32", 8, 128, 125, [56, 54, 46]),
        (BREAST, "1/16", 5, 128, 124, [25, 25, 25]),
        (BREAST, "1/8", 8, 128, 122, [64, 64, 64]),
        (CREDIT, 0, 469, 7287, 560, [30785, 6715, 16276]),
    ],
)
def test_an_imported_table_has_its_check_values(shared, table, epsilon, optima, best, basin, edges):
    land = fs.open(shared / "tables" / table)
    found = land.optima(epsilon)
    assert (len(found), found["subset"][0], found["basin_size"][0]) == (optima, best, basin)
    kinds = ("basin", "near", "escape")
    assert [land.lon(epsilon, kind).number_of_edges() for kind in kinds] == edges


def test_the_toy_has_its_check_values():
    toy = fs.Landscape.from_values(np.sin(2 * np.arange(64)))
    optima = toy.optima()
    assert (len(optima), optima.subset[0], optima.basin_size[0]) == (10, 62, 7)
    assert [toy.lon(0, kind).size() for kind in ("basin", "near", "escape")] == [76, 62, 73]


@pytest.mark.parametrize("epsilon", [0, "1/32", "1/16", "1/8"])
def test_a_table_of_the_same_form_made_here_equals_brute_force(tmp_path, epsilon):
    """It needs no file from elsewhere: float32 accuracies of breast-w, out of 205 test rows."""
    data = fs.load_dataset("breast-w")
    scored = fs.evaluate(data.X, data.y, repeats=5)
    with h5py.File(tmp_path / "table.h5", "w") as file:
        file["accuracies"] = (1 - scored.errors[:, 1:] / 205).astype(np.float32)
    land, energy = (
        fs.open(tmp_path / "table.h5"),
        naive.energies(scored.totals, 1025, epsilon, False),
    )
    assert set(land.optima(epsilon)["subset"]) == set(naive.local_optima(energy))
    for kind, distance in [("basin", 1), ("near", 3), ("escape", 2)]:
        assert set(land.lon(epsilon, kind).edges) == set(naive.lon(energy, kind, distance))


def test_every_optimum_of_averaged_credit_a_holds_the_ninth_feature():
    data = fs.load_dataset("credit-a")
    optima = fs.evaluate(data.X, data.y, repeats=32, ties="first", threads=2).optima()
    assert all(bits[8] == "1" for bits in optima["bits"])
    assert "000010001100000" in optima["bits"].tolist()


def test_the_posters_subset_of_credit_a_has_its_accuracy():
    data = fs.load_dataset("credit-a")
    land = fs.evaluate(data.X.iloc[:, [4, 8, 9]], data.y, repeats=1000)
    # The check value is from 32 splits, which leave a standard error of about 0.004.
    assert 1 - land.totals[0b111] / land.denominator == pytest.approx(0.868, abs=0.005)
