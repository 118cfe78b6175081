import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from skewless.workflow.audit import Evidence, from_related_labels, from_tag_count, suspect


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 30), st.integers(2, 5), st.booleans())
def test_scores_are_probabilities_whatever_the_labels(seed, n_rows, n_labels, exclusive):
    random = np.random.default_rng(seed)
    held_out = random.choice([0, 0.01, 0.5, 1], (n_rows, n_labels)).astype("f")
    Y = random.choice([0, 0, 1, np.nan], held_out.shape).astype("f")
    if exclusive:
        Y = np.eye(n_labels, dtype="f")[random.integers(n_labels, size=n_rows)]
    wrong = suspect(Evidence(Y, held_out, None, None, exclusive)).wrong
    assert ((wrong >= 0) & (wrong <= 1 + 1e-6)).all()
    assert not wrong[np.isnan(Y)].any()


def test_a_label_that_always_comes_with_another_is_missed_beside_it():
    Y = np.zeros((600, 3), "f")
    Y[::4, :2] = 1
    Y[::3, 2] = 1
    Y[8, 1] = 0
    knows_nothing = np.tile(Y.mean(axis=0), (600, 1))
    gains = from_related_labels(Y, knows_nothing)
    assert gains[8, 1] > 2 > abs(gains[:, 2]).max()
    wrong = suspect(Evidence(Y, knows_nothing, None, None, False)).wrong
    assert wrong.max(axis=1).argmax() == 8


def test_a_row_with_no_tag_stands_out_only_where_rows_have_one():
    random = np.random.default_rng(0)
    one_each = np.eye(5, dtype="f")[random.integers(5, size=1000)]
    independent = (random.random((1000, 5)) < 0.2).astype("f")
    one_each[0] = independent[0] = 0
    assert from_tag_count(one_each, np.full((1000, 5), 0.2))[0].min() > 3
    assert abs(from_tag_count(independent, np.full((1000, 5), 0.2))[0]).max() < 0.2


def test_neighbours_count_where_they_know_more_than_the_model():
    random = np.random.default_rng(0)
    truth = random.random((500, 1)) < 0.2
    Y = truth.astype("f")
    Y[:5] = 1 - Y[:5]
    held_out = expit(random.normal(-1.4, 0.1, Y.shape))
    wrong = suspect(Evidence(Y, held_out, 6 * truth, 6 * ~truth, False)).wrong
    assert set(np.argsort(-wrong[:, 0])[:5]) == set(range(5))
