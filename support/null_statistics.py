"""The Mann-Whitney statistic of many streams at once, from which its thresholds are simulated."""

import numba
import numpy as np

STEP = 1e-3


@numba.njit(fastmath=True)
def statistics(values, window):
    """The statistic after each row of `values`, in units of STEP, for every column as its own stream.

    The detector takes one stream at a time. Running many abreast fills the vector registers, which
    is what makes a billion values affordable.
    """
    length, lanes = values.shape
    result = np.zeros((length, lanes), np.int16)
    ranks = np.zeros((length, lanes), np.float32)
    one, zero = np.float32(1), np.float32(0)
    below, total, best = np.zeros((3, lanes), np.float32)
    for now in range(length):
        first = max(0, now + 1 - window)
        held = now + 1 - first
        new, old = values[now], values[max(0, first - 1)]
        leaving = one if first else zero
        below[:], total[:], best[:] = 0, 0, 0
        for split in range(1, held):
            row = np.uint64(first + split - 1)
            weight = np.float32(1 / (split * (held - split)) if 2 <= split <= held - 2 else 0)
            for lane in range(lanes):
                value = values[row, lane]
                sign = one if value > new[lane] else -one
                rank = ranks[row, lane] + sign - (leaving if old[lane] < value else -leaving)
                ranks[row, lane] = rank
                below[lane] -= sign
                total[lane] += rank
                score = total[lane] * total[lane] * weight
                best[lane] = score if score > best[lane] else best[lane]
        scale = np.float32(3 / (held + 1) / STEP**2)
        for lane in range(lanes):
            ranks[now, lane] = below[lane]
            result[now, lane] = np.int16(np.ceil(np.sqrt(best[lane] * scale)))
    return result
