"""Two real accuracy tables, against counts from a separate brute-force implementation."""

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
