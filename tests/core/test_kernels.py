import pickle

import numba
import pytest

from skewless.core.parallel.kernels import kernel
from skewless.neighbors.points import distance


def test_a_kernel_runs_where_numba_has_no_place_for_its_cache():
    names = {}
    exec("def double(x): return 2 * x", names)  # it has no file, so no folder beside one
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(names["double"])
    assert kernel(names["double"])(21) == 42


def test_a_kernel_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(distance)) is distance
