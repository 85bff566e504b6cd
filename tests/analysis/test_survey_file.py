"""A survey's file is plain HDF5 that gives back every value, or says that it is damaged."""

from dataclasses import asdict

import h5py
import numpy as np
import pytest

import featscape as fs
from featscape.analysis.survey import Survey
from featscape.samples import Sample
from featscape.sampling.findings import Findings, pack


def rugged(n=8):
    errors = np.random.default_rng(0).integers(0, 20, (1, 2**n), dtype=np.uint8)
    names = ["é", "Ж ", "", *(f"x{i}" for i in range(n - 3))]
    return fs.Landscape(errors, [64], names).survey("1/32")


def lone_solution():
    """Its networks have no edges."""
    return fs.Landscape(np.array([[1, 0]], np.uint8), [2]).survey()


def sampled(n=1000):
    """Its one optimum has an index of 1,000 bits, and its names fill more than 64 kB."""
    optimum = 2**n - 2
    subsets = [optimum, *(optimum ^ (1 << bit) for bit in range(n))]
    errors = np.array([[0] + [1] * n], np.uint8)
    findings = Findings(pack(subsets, n), errors, np.array([0]), np.array([[0, -1, 0]]))
    names = [f"{'long ' * 20}{i}" for i in range(n)]
    info = {"feature_names": names, "test_sizes": [9], "with_empty": False}
    return Sample(findings, info | {"sampling": {"epsilons": ["0"]}}).survey()


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for name in expected:
            assert_same(found[name], expected[name])
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert found == expected


@pytest.mark.parametrize("make", [rugged, lone_solution, sampled])
def test_a_survey_comes_back_whole_and_saves_to_the_same_bytes(make, tmp_path):
    make().save(tmp_path / "first.h5")
    loaded = Survey.load(tmp_path / "first.h5")
    assert_same(asdict(loaded), asdict(make()))
    loaded.save(tmp_path / "second.any")
    assert (tmp_path / "second.any").read_bytes() == (tmp_path / "first.h5").read_bytes()


def test_the_file_is_plain_compressed_hdf5_with_no_times(tmp_path):
    survey = rugged(16)
    survey.save(tmp_path / "survey.h5")
    with h5py.File(tmp_path / "survey.h5") as file:
        np.testing.assert_array_equal(file["cells/energy"], survey.cells["energy"])
        assert file["counts"].attrs["local_optima"] == survey.counts["local_optima"]
        names = ["/"]
        file.visit(names.append)
        assert {h5py.h5o.get_info(file[name].id).ctime for name in names} == {0}
    in_memory = sum(array.nbytes for array in survey.cells.values())
    assert (tmp_path / "survey.h5").stat().st_size < in_memory / 5


def test_a_file_that_another_has_locked_is_read(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    rugged().save(tmp_path / "survey.h5")
    with (tmp_path / "survey.h5").open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert Survey.load(tmp_path / "survey.h5").counts == rugged().counts


def test_a_changed_byte_is_noticed_or_changes_nothing(tmp_path):
    path, survey = tmp_path / "survey.h5", rugged()
    survey.save(path)
    whole = path.read_bytes()
    refused = 0
    for position in np.random.default_rng(0).integers(0, len(whole), 60):
        damaged = bytearray(whole)
        damaged[position] ^= 0x55
        path.write_bytes(damaged)
        try:
            loaded = Survey.load(path)
        except ValueError:
            refused += 1
        else:  # the byte was padding
            assert_same(asdict(loaded), asdict(survey))
    assert refused > 30


def test_what_is_no_survey_is_refused(tmp_path):
    path = tmp_path / "survey.h5"
    with pytest.raises(FileNotFoundError):
        Survey.load(path)
    rugged().save(path)
    fs.Landscape.from_values([1, 2]).save(tmp_path / "store.h5")
    for content in (b"", b"notes", path.read_bytes()[:-100], (tmp_path / "store.h5").read_bytes()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged, or is not a survey"):
            Survey.load(path)


def test_a_brief_survey_has_no_map_no_networks_and_only_the_first_optima(tmp_path):
    survey = rugged()
    survey.save(tmp_path / "survey.h5")
    found = Survey.load(tmp_path / "survey.h5", brief=True)
    first = {name: column[:10] for name, column in survey.best.items()}
    assert survey.counts["local_optima"] > 10
    assert_same(asdict(found), asdict(survey) | {"cells": {}, "networks": {}, "best": first})
