"""A logarithm and a sine in plain arithmetic, accurate to rounding.

Loops that call the C library's take one element at a time; loops that call these are vectorised.
"""

import math

import numpy as np

from echoic.compiled import vector_kernel

_ATANH_SERIES = tuple(1 / power for power in range(19, 0, -2))
_SINE_SERIES = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(15, 0, -2))
_MANTISSA_BITS = 52
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@vector_kernel
def _odd_series(coefficients: tuple[float, ...], x: float) -> float:
    square, total = x * x, 0.0
    for index in range(len(coefficients)):
        total = total * square + coefficients[index]
    return total * x


@vector_kernel
def log2(x: float) -> float:
    """For positive, normal x. Splits off a power of two to leave a mantissa between √½ and √2."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS
    mantissa = float(np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64))
    return float(exponent) + 2 / math.log(2) * _odd_series(_ATANH_SERIES, (mantissa - 1) / (mantissa + 1))


@vector_kernel
def small_sine(angle: float) -> float:
    """For angles within ±π/4."""
    return _odd_series(_SINE_SERIES, angle)
