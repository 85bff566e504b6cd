"""Landscapes whose answers are known, and their exact energies."""

import naive_analysis as naive
import numpy as np

import featscape as fs


def exact(land, epsilon=0):
    return naive.energies(land.totals, land.denominator, epsilon, land.with_empty)


def bits(n):
    return np.arange(2**n)[:, np.newaxis] >> np.arange(n)[::-1] & 1


def additive(weights):
    return fs.Landscape.from_values(bits(len(weights)) @ np.array(weights))


def needle(n):
    """Flat, but for the full subset."""
    return fs.Landscape.from_values(np.arange(2**n) != 2**n - 1)


def trap(n):
    """Every feature does harm, yet the full subset is best."""
    sizes = bits(n).sum(axis=1)
    return fs.Landscape.from_values(np.where(sizes == n, -1, sizes))


def nk(n, k, seed=0):
    """Each feature's contribution is random in itself and the next k."""
    tables = np.random.default_rng(seed).random((n, 2 ** (k + 1)))
    rows = [np.roll(bits(n), -i, axis=1)[:, : k + 1] @ 2 ** np.arange(k + 1) for i in range(n)]
    return fs.Landscape.from_values(np.take_along_axis(tables, np.array(rows), 1).mean(axis=0))
