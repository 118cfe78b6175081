"""Small kernels on the bits of integers, for other kernels to call."""

import numpy as np

from skewless.core.parallel.kernels import kernel
from skewless.core.types import Array


@kernel
def popcount(word: np.uint64) -> np.int64:
    """Count set bits. The compiler knows this idiom, and uses the processor's own instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    twos = np.uint64(0x3333333333333333)
    word = (word & twos) + ((word >> np.uint64(2)) & twos)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def lowest_bit(word: np.uint64) -> np.int64:
    """Return the position of the lowest set bit."""
    return popcount(~word & (word - np.uint64(1)))


@kernel
def kth_least(keys: Array, k: int, leeway: int | np.int64) -> int:
    """Return an upper limit on the k smallest keys, which up to `leeway` more, or ties, may meet.

    It bisects on the value, which vectorises. Non-negative floats sort as their bits do, so it
    works on them too.
    """
    low = keys[0]
    high = keys[0]
    for place in range(len(keys)):
        low = min(low, keys[place])
        high = max(high, keys[place])
    while low < high:
        middle = keys.dtype.type(low + (high - low) // 2)
        within = np.int32(0)
        for place in range(len(keys)):
            within = np.int32(within + (keys[place] <= middle))
        if within < k:
            low = middle + 1
        else:
            high = middle
            if within <= k + leeway:
                break
    return high
