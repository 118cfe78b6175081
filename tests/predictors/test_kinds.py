import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from skewless.core.parallel.kernels import can_compile
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Chain, Mean
from skewless.predictors.kernel import Distances, Kernel
from skewless.predictors.kinds import PREDICTORS
from skewless.predictors.linear import Constant, Linear, Scaler
from skewless.predictors.links import Link
from skewless.predictors.neighbors import NeighborCounts
from skewless.predictors.oblique import ObliqueTree
from skewless.predictors.trees import Tree, Trees

seeds = st.integers(0, 10**6)
forms = st.sampled_from([np.asarray, sparse.csr_matrix])


def rows(random, count):
    return random.normal(size=(count, 4)) * (random.random((count, 4)) < 0.6)


def descendants(kind):
    return {found for child in kind.__subclasses__() for found in (child, *descendants(child))}


def test_every_kind_can_be_read_from_a_file():
    """Those of `contributions` are made while explaining, and never saved."""
    packages = {kind: kind.__module__.rpartition(".")[0] for kind in descendants(Predictor)}
    ours = {kind for kind, package in packages.items() if package == "skewless.predictors"}
    assert {kind for kind in ours if hasattr(kind, "kind")} == set(PREDICTORS.values())


@settings(max_examples=25)
@given(seeds, forms, forms)
def test_kernels_and_distances_match_their_formulas(seed, form, centres_form):
    random = np.random.default_rng(seed)
    X, centres, coef = rows(random, 9), rows(random, 5), random.normal(size=(5, 2))
    apart = cdist(X, centres)
    for shape, exponent in (("gaussian", apart**2 / 4), ("exponential", apart / 2)):
        scores = Kernel(shape, 4.0, centres_form(centres), coef).scores(form(X))
        np.testing.assert_allclose(scores, np.exp(-exponent) @ coef, atol=1e-6)
    np.testing.assert_allclose(Distances(centres_form(centres)).scores(form(X)), apart, atol=1e-6)


def random_tree(random):
    features, left, right = [-1], [0], [0]
    for _ in range(random.integers(6)):
        node = random.choice(np.flatnonzero(np.array(features) < 0))
        features[node], left[node], right[node] = random.integers(4), len(left), len(left) + 1
        features, left, right = [*features, -1, -1], [*left, 0, 0], [*right, 0, 0]
    thresholds, values = (
        random.normal(size=len(left)).round(),
        random.normal(size=(features.count(-1), 2)),
    )
    return Tree(np.array(features), thresholds, np.array(left), np.array(right), values)


def walk(tree, row):
    node = 0
    while tree.features[node] >= 0:
        goes_left = row[tree.features[node]] <= tree.thresholds[node]
        node = (tree.left if goes_left else tree.right)[node]
    return tree.values[np.count_nonzero(tree.features[:node] < 0)]


@given(seeds, forms, st.sampled_from([0, 1000]))
def test_trees_match_a_plain_walk(seed, form, n_unused):
    """Sparse rows are made dense unless they are wide."""
    random = np.random.default_rng(seed)
    X = np.pad(rows(random, 12), [(0, 0), (0, n_unused)])
    trees = [random_tree(random) for _ in range(3)]
    leaves = np.array([[walk(tree, row) for row in X] for tree in trees])
    joined, voting = Trees.join(trees, average=True), random.random((3, 12)) < 0.5
    assert joined.count_outputs(4) == 2
    np.testing.assert_allclose(joined.scores(form(X)), leaves.mean(axis=0))
    np.testing.assert_allclose(
        joined.sum_leaves(form(X), voting), (leaves * voting[..., None]).sum(0)
    )


@settings(max_examples=25, deadline=None)
@given(seeds, st.sampled_from([1, 64, 150]))
def test_one_row_walks_many_trees_as_a_plain_walk_does(seed, n_trees):
    random = np.random.default_rng(seed)
    X, trees = rows(random, 1), [random_tree(random) for _ in range(n_trees)]
    assert can_compile()  # and with numba loaded, even one row takes the kernel
    scores = Trees.join(trees, average=False).scores(X)
    np.testing.assert_array_equal(scores[0], sum(walk(tree, X[0]) for tree in trees))


ONE = Constant(np.ones(1))


@pytest.mark.parametrize(
    "predictor",
    [
        Linear(np.ones((2, 3)), np.ones(2)),
        Scaler(np.ones(4), np.ones(1)),
        Link("eval"),
        Kernel("gaussian", 0.0, np.ones((2, 4)), np.ones((2, 1))),
        Distances(np.ones((0, 4))),
        Mean([ONE], np.array([1]), np.ones(1)),
        Chain([ONE, Linear(np.ones((1, 4)), np.ones(1))], 0.5),
        NeighborCounts(np.ones((2, 4)), np.ones((2, 1)), np.ones((1, 5)), "exact"),
        ObliqueTree(sparse.csr_matrix((3, 4)), np.ones(3), np.array([2, 0, 0]), np.ones((3, 1))),
        ObliqueTree(sparse.csr_matrix((3, 4)), np.ones(3), np.array([1, 1, 0]), np.ones((3, 1))),
    ],
    ids=lambda predictor: predictor.kind,
)
def test_arrays_that_do_not_fit_are_refused(predictor):
    with pytest.raises(ValueError, match="do not fit together"):
        predictor.count_outputs(4)
