import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from skewless.predictors.compositions import compose
from skewless.predictors.contributions.propagation import Inputs, multipliers
from skewless.predictors.contributions.sampling import sample_shapley
from skewless.predictors.derived import Pairs, Subset
from skewless.predictors.linear import weighted_sums

PAIRS = Pairs(*np.array([[0, 0, 1], [1, 2, 2], [0, 1, 2]]), np.array([1.0, 0, -2]), np.full(3, 2.0))


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_pairs_are_combined_in_the_users_units(layout):
    features = sparse.csr_matrix(PAIRS.scores(layout([[1.0, 0.5, 3.0]]))).toarray()
    assert features[0] == pytest.approx([1, 0.5, 3, 3 - 1, 3 * 4, 1 / (1 + 4)])


def test_pairs_of_zeros_and_of_huge_numbers_stay_finite():
    assert np.isfinite(PAIRS.combinations(np.array([[0, 0, 1], [1e308, -1e308, 1e308]]))).all()


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_multipliers_give_the_shapley_values_of_a_sum_of_pairs(seed):
    random = np.random.default_rng(seed)
    predictor = compose(Subset(np.array([0, 2, 3])), PAIRS, weighted_sums(random.normal(size=6)))
    inputs = Inputs.ungrouped(random.normal(size=(1, 4)), random.normal(size=(1, 4)))
    fast = multipliers(predictor, inputs, np.ones((1, 1, 1))) * inputs.differences()
    ((_, slow),) = sample_shapley(predictor, inputs.rows, inputs.background, inputs.groups)
    np.testing.assert_allclose(fast.ravel(), slow.ravel(), atol=1e-9)


@pytest.mark.parametrize("step", [Subset(np.array([0, 2])), Subset(np.array([1, 1])), PAIRS])
def test_steps_that_do_not_fit_the_features_are_refused(step):
    with pytest.raises(ValueError, match="do not fit together"):
        step.count_outputs(2)
