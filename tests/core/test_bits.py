import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skewless.core.parallel.bits import kth_least, lowest_bit, popcount


@given(st.integers(1, 2**64 - 1))
def test_bits_are_counted_and_found(word):
    assert popcount(np.uint64(word)) == word.bit_count()
    assert lowest_bit(np.uint64(word)) == f"{word:b}"[::-1].index("1")


@pytest.mark.slow
@given(st.lists(st.integers(0, 2**63 - 1), min_size=1), st.integers(0, 3), st.data())
def test_the_limit_takes_in_the_k_least_and_few_more(keys, leeway, data):
    k = data.draw(st.integers(1, len(keys)))
    limit = kth_least(np.array(keys), k, leeway)
    within = sum(key <= limit for key in keys)
    assert k <= within <= k + leeway or limit == sorted(keys)[k - 1]
