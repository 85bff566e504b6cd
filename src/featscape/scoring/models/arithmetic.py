"""Float64 arithmetic on lanes that gives the same bits on every CPU, as the system's may not."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, WIDTH

_LOG_2 = math.log(2)
# Added to a small float, this rounds it to a whole number, which is then in the last bits.
_ROUNDER = 1.5 * 2**52
_ROOT_OF_HALF = np.float64(0.5**0.5).view(np.int64)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(8, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(15, 0, -2))


def aligned(*shape: int) -> NDArray[np.float64]:
    """Zeros that start at a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + 8)
    start = -room.__array_interface__["data"][0] // 8 % 8
    return room[start : start + size].reshape(shape)


@inline
def padded(count: int) -> int:
    return count + -count % WIDE


@inline
def _polynomial(x: Any, coefficients: tuple) -> Any:
    value = lanes.filled(x, coefficients[0])
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


@inline
def exp(x: Any) -> Any:
    """For x <= 0, to nine digits."""
    x = lanes.maximum(x, -200.0)
    rounded = x * (1 / _LOG_2) + _ROUNDER
    rest = _polynomial(x - (rounded - _ROUNDER) * _LOG_2, _EXP_SERIES)
    twos = lanes.viewed(rounded, np.int64) << 52
    return lanes.viewed(lanes.viewed(rest, np.int64) + twos, np.float64)


@inline
def log(x: Any) -> Any:
    bits = lanes.viewed(x, np.int64)
    twos = (bits - _ROOT_OF_HALF) >> 52
    rest = lanes.viewed(bits - (twos << 52), np.float64)
    ratio = (rest - 1.0) / (rest + 1.0)
    whole = lanes.converted(lanes.converted(twos, np.int32), np.float64)
    return whole * _LOG_2 + ratio * _polynomial(ratio * ratio, _LOG_SERIES)


@inline
def take_logs(numbers: NDArray, count: int) -> None:
    """In place. The array has room for whole vectors."""
    for at in range(0, count, WIDTH):
        lanes.store(numbers, at, log(lanes.load(numbers, at)))


@inline
def dot(one: NDArray, first: int, other: NDArray, second: int, count: int) -> float:
    """Of `count` numbers from an offset in each array, and on to the end of a wide vector."""
    sums = lanes.load_wide(one, first) * lanes.load_wide(other, second)
    for at in range(WIDE, count, WIDE):
        sums += lanes.load_wide(one, first + at) * lanes.load_wide(other, second + at)
    return lanes.total(sums)


@inline
def four_dots(
    one: NDArray, first: int, table: NDArray, rows: NDArray, start: int, count: int
) -> tuple:
    """With four `rows` of a table, which is quicker since `one` is read once."""
    room = table.shape[1]
    a = b = c = d = lanes.filled(lanes.load(one, first), 0)
    for at in range(0, count, WIDTH):
        numbers = lanes.load(one, first + at)
        a += numbers * lanes.load(table, rows[0] * room + start + at)
        b += numbers * lanes.load(table, rows[1] * room + start + at)
        c += numbers * lanes.load(table, rows[2] * room + start + at)
        d += numbers * lanes.load(table, rows[3] * room + start + at)
    return lanes.total(a), lanes.total(b), lanes.total(c), lanes.total(d)
