import numpy as np
import pytest
from scipy import sparse

from skewless.classify.svm.solvers import gram_matrix


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_full", [0, 20])
@pytest.mark.parametrize("n_rows", [1, 128, 300])
def test_it_is_the_plain_product(layout, n_full, n_rows):
    random = np.random.default_rng(n_rows)
    X = random.normal(size=(n_rows, 50))
    X[:, n_full:] *= random.random((n_rows, 50 - n_full)) < 0.05
    np.testing.assert_allclose(gram_matrix(layout(X), 2), X @ X.T, rtol=1e-6, atol=1e-9)
