from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import skewless as sk
from skewless.predictors.trees import SmallTrees

EVERY_TREE = np.empty((0, 0), bool)


@pytest.fixture(scope="module")
def trees():
    X = np.random.default_rng(0).normal(size=(600, 3))
    Y = np.column_stack([X[:, 0] * X[:, 1] > 0.3, X[:, 2] > 1])
    return sk.BoostingClassifier(max_trees=20, random_state=0).fit(X, Y).export().members[0]


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), rows=st.sampled_from([1, 40, 1500]), is_sparse=st.booleans())
def test_it_gives_the_very_sums_that_walking_does(trees, seed, rows, is_sparse):
    random = np.random.default_rng(seed)
    on_thresholds = random.choice(trees.thresholds, (rows, 3))
    X = np.where(random.random((rows, 3)) < 0.5, on_thresholds, random.normal(size=(rows, 3)))
    X = sparse.csr_matrix(X) if is_sparse else X
    walked = trees.sum_leaves(X, EVERY_TREE)
    np.testing.assert_array_equal(SmallTrees.of(trees).sum_leaves(X), walked)


def test_trees_of_another_sort_are_left_to_walking(trees):
    into_the_next_tree = trees.left.copy()
    into_the_next_tree[0] = trees.roots[1]
    assert SmallTrees.of(replace(trees, left=into_the_next_tree)) is None
    assert SmallTrees.of(replace(trees, roots=trees.roots[::-1])) is None
    on_both_outputs = sparse.csr_matrix(trees.leaves.toarray() + 1)
    assert SmallTrees.of(replace(trees, leaves=on_both_outputs)) is None
