import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import skewless as sk


def test_one_label_in_threads_prints_nothing_and_changes_nothing(skewed, capfd):
    X, y = skewed[0], skewed[1][:, 0]
    one, two = (sk.BoostingClassifier(random_state=0, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_scores(X), two.predict_scores(X))
    assert tuple(capfd.readouterr()) == ("", "")


def test_it_stops_early_on_noise_and_goes_on_where_there_is_more_to_learn():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 3))
    Y = np.column_stack([random.random(1000) < 0.2, X[:, 0] * X[:, 1] > 0.5])
    model = sk.BoostingClassifier(max_trees=100, random_state=0).fit(X, Y)
    assert model.n_trees_[0] == 10
    assert model.n_trees_[1] > 50
    held_out = roc_auc_score(Y, model.held_out_scores_, average=None)
    assert held_out == pytest.approx([0.5, 1], abs=0.06)


def test_features_that_never_vary_give_the_base_rate():
    model = sk.BoostingClassifier(random_state=0).fit(np.ones((80, 2)), np.arange(80) < 20)
    assert model.predict_scores(np.ones((1, 2))) == pytest.approx(0.25, abs=0.01)
