"""Trees on a table that is sorted once, against trying every split and against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.tree import DecisionTreeClassifier

from skewless.classify.published.cocoa import grow_tree, sort_table
from skewless.predictors.trees import Trees


def split_entropy(classes, goes_left):
    sides = (classes[goes_left], classes[~goes_left])
    return sum(len(side) * stats.entropy(np.bincount(side)) for side in sides)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
def test_every_split_is_the_best_and_no_leaf_could_be_split(seed, leaf_rows, as_sparse):
    random = np.random.default_rng(seed)
    X = random.integers(-2, 3, (30, 3)) * (random.random((30, 3)) < [0.2, 0.7, 1]) / 2
    classes = random.integers(3, size=30)
    drawn = random.permutation(30)[:20]
    table = sort_table(sparse.csr_matrix(X) if as_sparse else X)
    tree = grow_tree(table, classes, drawn, leaf_rows, random)
    rows_of = {0: drawn}
    leaves = iter(tree.values)
    for node, feature in enumerate(tree.features):
        rows = rows_of[node]
        splits = [column <= value for column in X[rows].T for value in np.unique(column)]
        allowed = [one for one in splits if leaf_rows <= one.sum() <= len(rows) - leaf_rows]
        if feature < 0:
            assert not allowed or len(set(classes[rows])) == 1
            assert next(leaves) * len(rows) == pytest.approx(np.bincount(classes[rows], None, 3))
            continue
        goes_left = X[rows, feature] <= tree.thresholds[node]
        best = min(split_entropy(classes[rows], one) for one in allowed)
        assert split_entropy(classes[rows], goes_left) == pytest.approx(best)
        rows_of[tree.left[node]] = rows[goes_left]
        rows_of[tree.right[node]] = rows[~goes_left]


def test_it_predicts_new_rows_as_scikit_learn_does():
    random = np.random.default_rng(0)
    X = random.random((1000, 4)).astype(np.float32) * [1, -1, 1, -1]
    # With this much noise no leaf is nearly pure, so no two splits tie.
    classes = ((X[:, 0] - X[:, 1] + 4 * random.random(1000)) / 2).astype(int)
    ours = grow_tree(sort_table(X), classes, np.arange(500), 25, random)
    theirs = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=25, random_state=0)
    expected = theirs.fit(X[:500], classes[:500]).predict_proba(X[500:])
    assert Trees.join([ours], average=True).scores(X[500:]) == pytest.approx(expected)
