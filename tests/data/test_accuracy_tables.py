from fractions import Fraction

import h5py
import numpy as np
import pandas as pd
import pytest

import featscape as fs
from featscape import FeatscapeError
from featscape.data import accuracy_table
from featscape.data.accuracies import read_accuracies, write_accuracies

NAMES = ["höhe", "a, b", "NA", "4"]
SUFFIXES = [".h5", ".csv", ".parquet"]


def random_errors(sizes):
    return np.random.default_rng(0).integers(0, np.array(sizes)[:, None], (len(sizes), 16))


def local_optima(errors):
    energy = np.r_[np.inf, errors.sum(axis=0)[1:]]
    subsets = np.arange(len(energy))
    neighbours = subsets[:, None] ^ (1 << np.arange(len(energy).bit_length() - 1))
    return (energy <= energy[neighbours].min(axis=1)).sum(), energy.argmin()


def read_hdf5(tmp_path, accuracies):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file["accuracies"] = np.asarray(accuracies, np.float32)
    return read_accuracies(tmp_path / "t.h5")


def test_the_hdf5_sample_is_counts_out_of_205(shared):
    table = read_accuracies(shared / "tables" / "01-breast-w_lr_F.h5")
    assert table.test_sizes.tolist() == [205] * 32
    assert table.errors.dtype == np.uint8
    assert local_optima(table.errors) == (23, 463)


def test_the_csv_sample_is_taken_as_written(shared):
    table = read_accuracies(shared / "tables" / "credit-a_metrics.csv")
    assert table.test_sizes is None
    assert table.errors[0, 0] == 1
    assert local_optima(table.errors) == (469, 7287)


@pytest.mark.parametrize("sizes", [[64, 64], [21, 20, 20], [70_001], [30, 1000]])
def test_counts_are_recovered(sizes, tmp_path):
    errors = random_errors(sizes)
    table = read_hdf5(tmp_path, 1 - errors[:, 1:] / np.array(sizes)[:, None])
    if sizes == [30, 1000]:
        errors, sizes = errors * [[100], [3]], [3000, 3000]
    assert table.test_sizes.tolist() == sizes
    np.testing.assert_array_equal(table.errors, np.c_[sizes, errors[:, 1:]])


@pytest.mark.parametrize("subsets", [3, 7, 255])
def test_arbitrary_accuracies_are_not_mistaken_for_counts(subsets, tmp_path):
    accuracies = np.random.default_rng(0).uniform(0.5, 1, (2, subsets)).astype(np.float32)
    table = read_hdf5(tmp_path, accuracies)
    assert table.test_sizes is None
    assert table.errors[0, 1:].tolist() == [float(1 - Fraction(str(a))) for a in accuracies[0]]


@pytest.mark.parametrize(
    ("accuracies", "cause"),
    [
        (np.zeros((2, 14)), "missing"),
        (np.zeros((2, 17)), "out of range"),
        (np.zeros((15, 4)), "Transpose"),
        ([[0.5, np.nan, 0.5]], "subset 2 in repeat 1 is missing"),
        ([[0.5, 0.5, 95]], "subset 3 .* outside 0..1"),
    ],
)
def test_a_faulty_hdf5_table_is_refused(accuracies, cause, tmp_path):
    with pytest.raises(FeatscapeError, match=cause):
        read_hdf5(tmp_path, accuracies)


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("", "Subset 7 is missing"),
        ("3,0.5", "Subset 3 is repeated in line 8"),
        ("700,0.5", "line 8 is 700, out of range"),
        ("7,0.5\n8,0.5", "line 9 is 8, out of range"),
        ("-7,0.5", "out of range"),
        ("6.5,0.5", "not a whole number"),
        ("7,NaN", "line 8 is missing"),
        ("7,good", "not a number"),
        ("7,95", "outside 0..1"),
    ],
)
def test_a_faulty_csv_table_is_refused(last, cause, tmp_path):
    rows = "".join(f"{subset},0.5\n" for subset in range(1, 7))
    (tmp_path / "t.csv").write_text(f"index,mean_accuracy\n{rows}{last}")
    with pytest.raises(FeatscapeError, match=cause):
        read_accuracies(tmp_path / "t.csv")


def test_a_csv_table_from_a_spreadsheet(tmp_path):
    text = "\ufeffResults\r\nIndex;Mean accuracy\r\n3;0,875\r\n\r\n1;0,5\r\n2;1\r\n"
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_accuracies(tmp_path / "t.csv").errors.tolist() == [[8, 4, 0, 1]]


def open_csv(tmp_path, accuracies):
    rows = "".join(f"{subset},{value}\n" for subset, value in enumerate(accuracies, 1))
    (tmp_path / "t.csv").write_text(f"index,mean_accuracy\n{rows}")
    return fs.open(tmp_path / "t.csv")


@pytest.mark.parametrize("other", ["0.5", "0.123456789012"])
def test_accuracies_tie_as_they_are_written(other, tmp_path):
    assert open_csv(tmp_path, ["0.8", other, "0.9"]).counts("1/10")["global_optima"] == 2


@pytest.mark.parametrize(
    "spell", [repr, np.float32, lambda v: float(np.float32(v)), "{:.6f}".format]
)
def test_counts_are_recovered_from_a_csv_table(spell, tmp_path):
    errors = np.random.default_rng(0).integers(1, 60, 63)
    land = open_csv(tmp_path, [str(spell(1 - count / 89)) for count in errors.tolist()])
    assert land.test_sizes.tolist() == [89] and land.errors[0, 1:].tolist() == errors.tolist()


def test_shapley_values_need_no_invented_baseline(tmp_path):
    """The features add 0.05, -0.1 and 0 to the error, and the first two 0.02 more together."""
    bits = (np.arange(1, 8)[:, None] >> [2, 1, 0]) & 1
    errors = 0.3 + bits @ [0.05, -0.1, 0] + 0.02 * bits[:, 0] * bits[:, 1]
    land = open_csv(tmp_path, (1 - errors).round(2))
    # Of the orders in which it is not first, a feature follows the other in three of four.
    assert land.shapley().tolist() == pytest.approx([0.065, -0.085, 0])
    assert land.interactions().to_numpy() == pytest.approx(
        np.array([[0, 2, 0], [2, 0, 0], [0, 0, 0]]) / 100
    )
    assert open_csv(tmp_path, [0.7]).shapley().isna().all()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("sizes", [[205], [300, 70_000], [2**40 + 1], [2**60 + 1], None])
def test_writing_and_reading_back_is_exact(suffix, sizes, tmp_path, monkeypatch):
    monkeypatch.setattr(accuracy_table, "_BLOCK_VALUES", 6)
    errors = random_errors(sizes) if sizes else np.random.default_rng(0).random((2, 16))
    names = NAMES if sizes else None
    write_accuracies(tmp_path / f"t{suffix}", errors, sizes, names)
    table = read_accuracies(tmp_path / f"t{suffix}")
    assert table.errors.tolist() == errors.tolist()
    assert table.errors.dtype.kind == ("u" if sizes else "f")
    assert np.array_equal(table.test_sizes, sizes)
    assert table.feature_names == names


def test_other_programs_can_read_what_is_written(tmp_path):
    errors = random_errors([10, 30])
    for suffix in SUFFIXES:
        write_accuracies(tmp_path / f"t{suffix}", errors, [10, 30], NAMES)
    with h5py.File(tmp_path / "t.h5") as file:
        expected = (1 - errors[:, 1:] / [[10], [30]]).astype(np.float32)
        np.testing.assert_array_equal(file["accuracies"][()], expected, strict=True)
    csv = pd.read_csv(tmp_path / "t.csv", dtype={"bits": str})
    for rows in (csv, pd.read_parquet(tmp_path / "t.parquet")):
        assert rows.iloc[3, :3].tolist() == [3, "0011", 2]
        np.testing.assert_allclose(rows["mean_accuracy"], 1 - errors.sum(axis=0) / 40)

    csv.assign(mean_accuracy=0.5).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(FeatscapeError, match="disagrees"):
        read_accuracies(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "errors", "cause"),
    [
        ("t.json", np.zeros((1, 4)), "must end in"),
        ("t.csv", np.zeros((1, 5)), "shape"),
        ("t.h5", np.full((1, 4), -1.0), "outside 0..1"),
    ],
)
def test_a_refused_export_writes_nothing(name, errors, cause, tmp_path):
    with pytest.raises(FeatscapeError, match=cause):
        write_accuracies(tmp_path / name, errors, None, None)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".h5", ".csv", ".parquet"])
@pytest.mark.parametrize("with_empty", [False, True])
def test_an_export_says_whether_the_empty_subset_is_a_solution(tmp_path, suffix, with_empty):
    write_accuracies(tmp_path / f"t{suffix}", np.array([[1, 4, 7, 3]]), [9], None, with_empty)
    assert fs.open(tmp_path / f"t{suffix}").optima()["subset"][0] == (0 if with_empty else 3)
