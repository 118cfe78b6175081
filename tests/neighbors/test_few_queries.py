import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from skewless.neighbors.knn import nearest_in_numpy

LAYOUTS = st.sampled_from([np.asarray, sparse.csr_matrix])


@given(
    st.integers(0, 10**6),
    st.integers(1, 8),
    LAYOUTS,
    LAYOUTS,
    st.sampled_from([(0, 1 / 7), (2**30, 1), (0, 1e200), (0, 1e-200)]),
)
def test_ties_go_to_the_earlier_row_at_any_scale(seed, k, rows_as, queries_as, placing):
    random = np.random.default_rng(seed)
    X, queries = random.integers(3, size=(2, random.integers(8, 40), 3)).astype(float)
    expected = np.argsort(cdist(queries, X), kind="stable")[:, :k]
    offset, scale = placing
    neighbors = nearest_in_numpy(
        queries_as(offset + scale * queries), rows_as(offset + scale * X), k
    )
    assert neighbors.tolist() == expected.tolist()
