import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from skewless.classify.boosting.classifier import BoostingClassifier
from skewless.core.arrays.layout import FeatureLayout
from skewless.deploy.onnx import predictors
from skewless.predictors import links
from skewless.predictors.blend import Blend, CoOccurrence
from skewless.predictors.compositions import Chain, compose, mean_of
from skewless.predictors.derived import Pairs, Subset
from skewless.predictors.kernel import Distances, Kernel
from skewless.predictors.kinds import PREDICTORS
from skewless.predictors.linear import Constant, Linear, Scaler
from skewless.predictors.trees import Tree, Trees

WIDTH = 3


def test_every_kind_of_predictor_is_exported_or_refused():
    kinds = [*predictors.CONVERTERS, *predictors.REFUSED]
    assert sorted(kind.kind for kind in kinds) == sorted(PREDICTORS)
    assert predictors.LINKS.keys() == links._FUNCTIONS.keys()


def random_tree(random, n_outputs):
    features, left, right = [-1], [0], [0]
    for _ in range(random.integers(5)):
        node = random.choice(np.flatnonzero(np.array(features) < 0))
        features[node], left[node], right[node] = random.integers(WIDTH), len(left), len(left) + 1
        features, left, right = [*features, -1, -1], [*left, 0, 0], [*right, 0, 0]
    values = random.normal(size=(features.count(-1), n_outputs))
    thresholds = random.normal(size=len(left)).round()
    return Tree(np.array(features), thresholds, np.array(left), np.array(right), values)


def examples(random):
    def normal(*shape):
        return random.normal(size=shape)

    def linear(n_outputs=WIDTH, width=WIDTH):
        return Linear(normal(n_outputs, width), normal(n_outputs))

    rates = np.array([0.1, 0.5, 0.9])
    together = sparse.csr_matrix(random.random((WIDTH, WIDTH)))
    co_occurrence = CoOccurrence(np.array([0, 0.3, 0.6]), together, 0.05, 0.01, 1e-9)
    wide = sparse.random(9000, WIDTH, 0.2, "csr", np.float32, random)
    yield Constant(normal(2))
    yield linear()
    yield Linear(wide, normal(9000))
    yield Scaler(np.zeros(WIDTH), normal(WIDTH), unit_length=True)
    yield Scaler(normal(WIDTH), normal(WIDTH), divisor=normal(WIDTH))
    yield Subset(np.array([0, 2]))
    yield Pairs(np.arange(3), np.array([1, 2, 0]), np.arange(3), normal(WIDTH), normal(WIDTH))
    yield Pairs(np.array([0]), np.array([1]), np.array([2]), np.zeros(WIDTH), np.ones(WIDTH))
    yield Trees.join([random_tree(random, 1) for _ in range(4)], average=False)
    yield Trees.join([random_tree(random, 3) for _ in range(4)], average=True)
    yield Kernel("gaussian", 2.0, normal(5, WIDTH), normal(5, 2))
    yield Kernel("exponential", 3.0, sparse.csr_matrix(normal(5, WIDTH)), normal(5, 2))
    yield Distances(normal(5, WIDTH))
    yield from (links.Link(name) for name in predictors.LINKS if name != "sum_to_one")
    yield compose(links.Link("is_positive"), links.Link("sum_to_one"))
    yield links.VoteLogOdds(rates, 0.1)
    yield links.ResidualLogOdds(rates, 0.1)
    yield mean_of([linear(2), linear(1)], [[1, 0], [1]])
    yield Chain([linear(1), linear(1, WIDTH + 1)], 0.0)
    yield compose(links.Link("sigmoid"), co_occurrence)
    yield Blend([linear(), linear()], normal(WIDTH, 3), co_occurrence, normal(WIDTH, 4))


def test_the_examples_have_every_kind_that_is_exported():
    kinds = {type(one) for one in examples(np.random.default_rng(0))}
    assert kinds | {CoOccurrence} == predictors.CONVERTERS.keys()


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_each_kind_scores_as_in_numpy(compiled, seed):
    """Whole numbers fall exactly on the trees' thresholds."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(30, WIDTH))
    X = np.vstack([X, X.round(), np.zeros(WIDTH)])
    for predictor in examples(random):
        score = compiled(lambda X, predictor=predictor: predictors.scores(predictor, X), float)
        expected = predictor.scores(X)
        np.testing.assert_allclose(score(X), expected, 1e-9, 1e-9, err_msg=predictor.kind)


def test_a_factor_that_is_nearly_one_is_not_optimised_away(compiled):
    scaler = Scaler(np.zeros(1), np.array([1 + 1e-12]))
    score = compiled(lambda X: predictors.scores(scaler, X) + 1, float)
    assert score([[1.0]]) == 1 + 1e-12 + 1


@pytest.mark.slow
def test_boosted_splits_on_sets_of_categories_and_on_missing_values(compiled):
    random = np.random.default_rng(0)
    codes = random.integers(24, size=2000)
    numbers = np.where(random.random((2000, 2)) < 0.2, 0.5, random.random((2000, 2)))
    y = (codes % 3 == 0) | (numbers[:, 0] == 0.5) & ((numbers[:, 1] > 0.7) | (numbers[:, 1] == 0.5))
    X = np.column_stack([numbers, np.eye(24)[codes]])
    kinds = np.array(["number"] * 2 + ["category"] * 24)
    fills = np.array([0.5] * 2 + [np.nan] * 24)
    layout = FeatureLayout(kinds, (kinds == "category") * 1, fills, np.zeros(26), np.ones(26))
    predictor = BoostingClassifier(layout=layout, random_state=0).fit(X, y).export()
    trees = predictor.members[0]
    splits = np.flatnonzero(trees.features >= 0)
    children = np.append(trees.left[splits], trees.right[splits])
    has_shared_child = (np.bincount(children)[children] > 1).reshape(2, -1).any(axis=0)
    assert set(kinds[trees.features[splits[has_shared_child]]]) == {"number", "category"}
    X[:100, 2:] = 0
    score = compiled(lambda X: predictors.scores(predictor, X), float)
    np.testing.assert_allclose(score(X), predictor.scores(X), atol=1e-12)
