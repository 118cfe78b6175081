import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from skewless.core.arrays.products import WIDE
from skewless.core.parallel.kernels import Demand
from skewless.predictors import kernel
from skewless.predictors.kernel import Kernel
from skewless.predictors.linear import weighted_sums
from skewless.predictors.oblique import ObliqueTree
from skewless.predictors.trees import Tree, Trees


@pytest.mark.parametrize("shape", ["gaussian", "exponential"])
@pytest.mark.parametrize("rows_as", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("centres_as", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("unused", [0, 100])
@pytest.mark.parametrize("few_rows", [0, 1000])
def test_kernels_follow_their_formula_from_a_centre_to_far_away(
    monkeypatch, shape, rows_as, centres_as, unused, few_rows
):
    monkeypatch.setattr(kernel, "FEW_ROWS", few_rows)
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, 5))
    offsets = np.append(0, np.geomspace(1e-9, 1e9, 399))[:, None] * random.normal(size=(400, 5))
    X = np.tile(centres, (10, 1)) + offsets
    X, centres = (np.pad(rows, [(0, 0), (0, unused)]) for rows in (X, centres))
    squares = cdist(X, centres, "sqeuclidean") / 1.7
    expected = np.exp(-(squares if shape == "gaussian" else np.sqrt(squares)))
    scores = Kernel(shape, 1.7, centres_as(centres), np.eye(40)).scores(rows_as(X))
    np.testing.assert_allclose(scores, expected, rtol=0, atol=5e-11)


def scores_by(monkeypatch, predictor, X, *, compiled):
    monkeypatch.setattr(Demand, "needs_kernel", lambda *_: compiled)
    return predictor.scores(X)


@given(st.integers(0, 10**6), st.sampled_from([np.array, sparse.csr_matrix]))
def test_trees_give_equal_bits_alone_in_a_batch_and_in_numpy(monkeypatch, seed, rows_as):
    random = np.random.default_rng(seed)
    X = random.integers(5, size=(60, 3)) / 2
    trees = []
    for depth in (1, 3, None):
        for targets in (random.normal(size=(60, 2)), np.ones((60, 2))):
            tree = DecisionTreeRegressor(max_depth=depth, random_state=0).fit(2 * X, targets).tree_
            leaves = tree.value[tree.feature < 0, :, 0]
            branches = (tree.children_left, tree.children_right)
            trees.append(Tree(tree.feature, tree.threshold, *branches, leaves))
    forest = Trees.join(trees, average=True)
    batch = scores_by(monkeypatch, forest, rows_as(X), compiled=True)
    np.testing.assert_array_equal(np.vstack([forest.scores(row[None]) for row in X]), batch)
    np.testing.assert_array_equal(scores_by(monkeypatch, forest, rows_as(X), compiled=False), batch)


@given(st.integers(0, 10**6), st.sampled_from([np.float32, np.float64]))
def test_one_wide_row_has_the_same_product_in_numpy(monkeypatch, seed, dtype):
    random = np.random.default_rng(seed)
    row = sparse.random(1, WIDE + 1, 0.1, random_state=random).toarray()
    linear = weighted_sums(sparse.random(7, WIDE + 1, 0.2, "csr", dtype, random))
    compiled = scores_by(monkeypatch, linear, row, compiled=True)
    np.testing.assert_array_equal(scores_by(monkeypatch, linear, row, compiled=False), compiled)
    np.testing.assert_allclose(compiled, row @ linear.coef.toarray().T)


@given(st.integers(0, 10**6), st.integers(0, 7), st.sampled_from([np.array, sparse.csr_matrix]))
def test_oblique_trees_reach_the_same_leaves_in_numpy(monkeypatch, seed, n_splits, rows_as):
    random = np.random.default_rng(seed)
    nodes = np.arange(2 * n_splits + 1)
    # With tenths, many rows lie on a plane but for rounding.
    planes = sparse.csr_matrix(random.integers(-1, 2, (len(nodes), 3)) / 10)
    intercepts = random.integers(-2, 3, len(nodes)) / 10
    children = np.where(nodes < n_splits, 2 * nodes + 1, 0)
    tree = ObliqueTree(planes, intercepts, children, nodes[:, None].astype(float))
    X = rows_as(random.integers(4, size=(50, 3)).astype(float))
    np.testing.assert_array_equal(
        scores_by(monkeypatch, tree, X, compiled=False),
        scores_by(monkeypatch, tree, X, compiled=True),
    )
