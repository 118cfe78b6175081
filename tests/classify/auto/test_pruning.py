"""With many labels, the linear members keep only their largest weights."""

import numpy as np
import pytest
from scipy import sparse

from skewless.classify.auto import pruning, ridge
from skewless.classify.auto.rows import TrainingRows
from skewless.classify.auto.sparse_logistic import fit_sparse_logistic
from skewless.predictors.linear import Linear


def test_the_largest_weights_stay_and_so_does_the_mean_score():
    random = np.random.default_rng(0)
    X = sparse.random(50, 600, 0.05, "csr", random_state=0)
    whole = Linear(random.normal(size=(3, 600)), random.normal(size=3))
    small = pruning.pruned(whole, X, np.array([1, 40, 9000]))
    for weights, kept, count in zip(whole.coef, small.coef.toarray(), [1, 40, 600], strict=True):
        least = np.sort(np.abs(weights))[-count]
        np.testing.assert_allclose(kept, weights * (np.abs(weights) >= least), rtol=2**-8)
    np.testing.assert_allclose(small.scores(X).mean(axis=0), whole.scores(X).mean(axis=0))
    np.testing.assert_allclose(small.scores(X[:1].toarray()), small.scores(X)[:1])


@pytest.mark.parametrize("member", ["logistic", "exact ridge", "iterative ridge"])
def test_a_member_in_blocks_is_sparse_and_scores_nearly_as_the_whole_one(member, monkeypatch):
    X = sparse.random(300, 200, 0.08, "csr", random_state=0, data_rvs=np.ones)
    training, _ = TrainingRows.of(X, X[:, :7].toarray().astype("f"), None, None)
    fit = fit_sparse_logistic if member == "logistic" else ridge.fit_linear
    if member == "iterative ridge":
        monkeypatch.setattr(ridge, "EXACT_ROWS", 10)
        monkeypatch.setattr(ridge, "CENTRES", 10)
    whole, held_out = fit(training, 0, 1)
    for name, value in {"MOST_DENSE": 600, "KEPT": 140, "KEPT_PER_LABEL": 1}.items():
        monkeypatch.setattr(pruning, name, value)
    small, held_out_in_blocks = fit(training, 0, 1)
    assert not sparse.issparse(whole.members[1].coef)
    assert 140 <= small.members[1].coef.nnz <= 147
    np.testing.assert_allclose(held_out_in_blocks, held_out, atol=0.1)
    assert np.corrcoef(small.scores(X).ravel(), whole.scores(X).ravel())[0, 1] > 0.95
