"""Do floating-point arithmetic on vectors, with the same bits on every CPU.

The system's exponential, logarithm and dot product do not promise that.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE, WIDTH

# A vector of `core.lanes` exists only in compiled code, so Python has no class for it.
Vector: TypeAlias = Any

_FLOATS_PER_CACHE_LINE = 8
_MANTISSA_BITS = 52
_LOG_2 = math.log(2)
# Added to a small float, this rounds it to a whole number, which is then in the lowest bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
# The exponential of anything lower is as good as 0, and far lower ones would underflow.
_MIN_EXPONENT = -200.0
_BITS_OF_SQRT_HALF = np.float64(0.5**0.5).view(np.int64)
# The coefficients of two Taylor series, the highest power first.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(8, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(15, 0, -2))

# These are for `short_exp`, in float32. The series is that of 2^r, the lowest power first.
_SHORT_MANTISSA_BITS = 23
_SHORT_ROUNDER = 1.5 * 2**_SHORT_MANTISSA_BITS
_SHORT_SERIES = tuple(math.prod([_LOG_2] * power) / math.factorial(power) for power in range(7))
# The square of 2^-60 does not yet underflow.
_MIN_SHORT_EXPONENT = -60.0


def aligned(*shape: int) -> NDArray[np.float64]:
    """Return zeros that start at a cache line, so that no vector straddles two lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + _FLOATS_PER_CACHE_LINE)
    address = buffer.__array_interface__["data"][0]
    start = -(address // buffer.itemsize) % _FLOATS_PER_CACHE_LINE
    return buffer[start : start + size].reshape(shape)


def aligned_float32(*shape: int) -> NDArray[np.float32]:
    """Do as `aligned` does, for float32."""
    size = math.prod(shape)
    return aligned((size + 1) // 2).view(np.float32)[:size].reshape(shape)


def round_up(count: int, multiple: int) -> int:
    """Round `count` up to a multiple of `multiple`."""
    return count + (-count % multiple)


@inline
def padded(count: int) -> int:
    """Round `count` up to whole wide vectors, in compiled code."""
    return count + (-count % WIDE)


@inline
def _polynomial(x: Vector, coefficients: tuple[float, ...]) -> Vector:
    """Evaluate a polynomial by Horner's rule. The highest power comes first."""
    value = lanes.filled(x, coefficients[0])
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


@inline
def exp(x: Vector) -> Vector:
    """Return the exponential of each lane, to nine digits. No lane may be positive."""
    # exp(x) = 2^k exp(r), where k = round(x / log 2) and r = x - k log 2
    x = lanes.maximum(x, _MIN_EXPONENT)
    k_in_low_bits = x * (1 / _LOG_2) + _ROUNDER
    k = k_in_low_bits - _ROUNDER
    exp_r = _polynomial(x - k * _LOG_2, _EXP_SERIES)
    # Adding k to a float's exponent field multiplies it by 2^k.
    k_in_exponent = lanes.viewed(k_in_low_bits, np.int64) << _MANTISSA_BITS
    return lanes.viewed(lanes.viewed(exp_r, np.int64) + k_in_exponent, np.float64)


@inline
def short_exp(x: Vector) -> Vector:
    """Return the exponential of each float32 lane, to nearly seven digits.

    No lane may be positive.
    """
    # exp(x) = 2^k 2^r, where k + r = x / log 2 and k is the nearest whole number
    exponents = lanes.maximum(x * (1 / _LOG_2), _MIN_SHORT_EXPONENT)
    k_in_low_bits = exponents + _SHORT_ROUNDER
    r = exponents - (k_in_low_bits - _SHORT_ROUNDER)
    # Estrin's scheme takes the powers in pairs, which need not wait for one another.
    c0, c1, c2, c3, c4, c5, c6 = _SHORT_SERIES
    square = r * r
    high_powers = ((r * c5 + c4) + square * c6) * (square * square)
    power_of_r = ((r * c3 + c2) * square + r * c1 + high_powers) + c0
    k_in_exponent = lanes.viewed(k_in_low_bits, np.int32) << _SHORT_MANTISSA_BITS
    return lanes.viewed(lanes.viewed(power_of_r, np.int32) + k_in_exponent, np.float32)


@inline
def log(x: Vector) -> Vector:
    """Return the natural logarithm of each lane. Every lane must be positive."""
    # x = 2^k m, with m between sqrt(1/2) and sqrt(2). Then, with s = (m - 1) / (m + 1),
    #   log(x) = k log 2 + 2 (s + s^3 / 3 + s^5 / 5 + ...)
    bits = lanes.viewed(x, np.int64)
    k = (bits - _BITS_OF_SQRT_HALF) >> _MANTISSA_BITS
    m = lanes.viewed(bits - (k << _MANTISSA_BITS), np.float64)
    s = (m - 1.0) / (m + 1.0)
    # Most CPUs convert only 32-bit integers to floats in one instruction.
    k_as_float = lanes.converted(lanes.converted(k, np.int32), np.float64)
    return k_as_float * _LOG_2 + s * _polynomial(s * s, _LOG_SERIES)


@inline
def take_logs(values: NDArray, count: int) -> None:
    """Replace the first `count` values by their logarithms, and on to the end of a vector."""
    for offset in range(0, count, WIDTH):
        lanes.store(values, offset, log(lanes.load(values, offset)))


@inline
def dot(a: NDArray, a_start: int, b: NDArray, b_start: int, count: int) -> float:
    """Return the dot product of `count` values from a flat offset in each of two arrays.

    The sum runs on to the end of a wide vector, so one of the two must hold zeros there.
    """
    sums = lanes.load_wide(a, a_start) * lanes.load_wide(b, b_start)
    for offset in range(WIDE, count, WIDE):
        sums += lanes.load_wide(a, a_start + offset) * lanes.load_wide(b, b_start + offset)
    return lanes.total(sums)


@inline
def four_dots(
    a: NDArray, a_start: int, matrix: NDArray, rows: NDArray, row_start: int, count: int
) -> tuple[float, float, float, float]:
    """Return the dot products of `a[a_start:]` with `matrix[row, row_start:]`, for four `rows`.

    This is quicker than four calls of `dot`, since `a` is read once. The sums take `count` values,
    and run on to the end of a vector.
    """
    stride = matrix.shape[1]
    sums_0 = sums_1 = sums_2 = sums_3 = lanes.filled(lanes.load(a, a_start), 0)
    for offset in range(0, count, WIDTH):
        values = lanes.load(a, a_start + offset)
        sums_0 += values * lanes.load(matrix, rows[0] * stride + row_start + offset)
        sums_1 += values * lanes.load(matrix, rows[1] * stride + row_start + offset)
        sums_2 += values * lanes.load(matrix, rows[2] * stride + row_start + offset)
        sums_3 += values * lanes.load(matrix, rows[3] * stride + row_start + offset)
    return lanes.total(sums_0), lanes.total(sums_1), lanes.total(sums_2), lanes.total(sums_3)
