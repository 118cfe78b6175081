import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from skewless.predictors.kernel import Kernel
from skewless.predictors.trees import Tree, Trees


@pytest.mark.parametrize("shape", ["gaussian", "exponential"])
@pytest.mark.parametrize("rows_as", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("centres_as", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("unused", [0, 100])
def test_kernels_follow_their_formula_from_a_centre_to_far_away(shape, rows_as, centres_as, unused):
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, 5))
    offsets = np.append(0, np.geomspace(1e-9, 1e9, 399))[:, None] * random.normal(size=(400, 5))
    X = np.tile(centres, (10, 1)) + offsets
    X, centres = (np.pad(rows, [(0, 0), (0, unused)]) for rows in (X, centres))
    squares = cdist(X, centres, "sqeuclidean") / 1.7
    expected = np.exp(-(squares if shape == "gaussian" else np.sqrt(squares)))
    scores = Kernel(shape, 1.7, centres_as(centres), np.eye(40)).scores(rows_as(X))
    np.testing.assert_allclose(scores, expected, rtol=0, atol=5e-11)


def test_one_row_reaches_the_leaves_that_it_does_in_a_batch():
    random = np.random.default_rng(0)
    X = random.integers(5, size=(60, 3)) / 2
    trees = []
    for depth in (1, 3, None):
        for targets in (random.normal(size=(60, 2)), np.ones((60, 2))):
            tree = DecisionTreeRegressor(max_depth=depth, random_state=0).fit(2 * X, targets).tree_
            leaves = tree.value[tree.feature < 0, :, 0]
            branches = (tree.children_left, tree.children_right)
            trees.append(Tree(tree.feature, tree.threshold, *branches, leaves))
    forest = Trees.join(trees, average=True)
    alone = np.vstack([forest.scores(row[None]) for row in X])
    np.testing.assert_array_equal(alone, forest.scores(X))
