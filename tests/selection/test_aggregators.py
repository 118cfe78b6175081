import json

import numpy as np
import pymcdm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import skewless as sk
from skewless.selection.aggregators import AGGREGATORS, criterion_weights


def test_published_cases(public):
    cases = json.loads((public.parent / "spec" / "edas-examples.json").read_text())
    assert len(cases) == 2
    for case in cases:
        assert_allclose(
            sk.edas(case["matrix"], case["cost"], case["weights"]), case["scores"], atol=1e-3
        )


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 999))
def test_methods_equal_pymcdm(seed):
    random = np.random.default_rng(seed)
    matrix, weights = random.random((8, 4)) + 0.1, random.dirichlet(np.ones(4))
    types = np.array([1, -1, 1, 1])
    gains, methods = matrix * types, pymcdm.methods
    assert_allclose(sk.edas(matrix, types < 0, weights), methods.EDAS()(matrix, weights, types))
    assert_allclose(AGGREGATORS["topsis"](gains, weights), methods.TOPSIS()(matrix, weights, types))
    assert_allclose(
        1 - AGGREGATORS["vikor"](gains, weights),
        methods.VIKOR()(matrix, weights, types),
        atol=1e-12,
    )
    assert_allclose(criterion_weights(matrix, "critic"), pymcdm.weights.critic_weights(matrix))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weights", [None, "entropy", "critic"])
@pytest.mark.parametrize("name", AGGREGATORS)
def test_the_best_on_every_criterion_ranks_first(name, weights):
    gains = np.array([[1, -2, 0.1, 5], [3, 0, 0.1, 9], [2, -1, 0.1, -14]])
    assert AGGREGATORS[name](gains, criterion_weights(gains, weights)).argmax() == 1
    assert np.isfinite(AGGREGATORS[name](gains[:1], criterion_weights(gains[:1], weights))).all()


def test_equal_scores_contribute_nothing():
    assert sk.edas([[0.1, 7], [0.1, 7], [0.1, 7]]).tolist() == [0.5] * 3


def test_entropy_weighs_the_criterion_that_singles_one_out():
    assert criterion_weights(
        np.array([[0.0, 0], [0, 1], [0, 1], [1, 1]]), "entropy"
    ) == pytest.approx(np.log([4, 4 / 3]) / np.log(16 / 3))


@pytest.mark.parametrize("bad", [{"cost": [True]}, {"weights": [1, -1]}, {"weights": "x"}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sk.edas(np.eye(2), **bad)
