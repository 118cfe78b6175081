import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score

from skewless.selection.chance import HeldOut, auc_against_chance, beats_shadows, shuffled_rows


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(0, 999))
def test_each_group_takes_the_labels_of_one_other(groups, seed):
    groups = np.array(groups)
    (rows,) = shuffled_rows(groups, 1, np.random.default_rng(seed))
    assert (
        len(set(zip(groups, groups[rows], strict=True)))
        == len(set(groups[rows]))
        == len(set(groups))
    )


def test_without_groups_a_shuffle_is_a_permutation():
    shuffles = shuffled_rows(np.arange(9), 5, np.random.default_rng(0))
    assert (np.sort(shuffles) == np.arange(9)).all()
    assert len(np.unique(shuffles, axis=0)) == 5


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_slopes_bends_and_interactions_beat_the_shadows_and_noise_does_not(container):
    X = np.random.default_rng(0).normal(size=(500, 12))
    Y = np.column_stack([X[:, 0] > 1, np.abs(X[:, 1]) > 1, X[:, 2] * X[:, 3] > 0]).astype(float)
    Y[::7, 0] = np.nan
    beats = beats_shadows(container(X), Y, np.arange(500), 0, 1)
    assert np.flatnonzero(beats).tolist() == [0, 1, 2, 3]


def test_rows_of_one_subject_are_not_taken_for_independent_evidence():
    random = np.random.default_rng(0)
    subjects = random.integers(16, size=160)
    X = random.normal(size=(16, 20))[subjects] + 0.1 * random.normal(size=(160, 20))
    Y = (subjects[:, None] < 6).astype(float)
    assert beats_shadows(X, Y, np.arange(160), 0, 1).any()
    assert not beats_shadows(X, Y, subjects, 0, 1).any()


def test_the_best_auc_is_scikit_learns_and_chance_is_below_it(skewed):
    X, Y = skewed
    halves = [slice(0, 100), slice(100, 200)]
    folds = [HeldOut(Y[h], np.arange(100), np.array([X[h, 3:], X[h, :3].round()])) for h in halves]
    best, chance = auc_against_chance(folds, 0)
    assert best == pytest.approx(np.mean([roc_auc_score(Y[h], X[h, :3].round()) for h in halves]))
    assert 0.55 < chance < 0.7 < best
