import numpy as np

import skewless as sk


def test_a_promised_rate_holds_for_the_finished_linear_model(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(21_000, 10))
    Y = X + 0.7 * random.normal(size=X.shape) > 1.5
    data = sk.Dataset(X[:1000], Y[:1000])
    how = {"classifier": "logistic", "threshold": "rate<=0.05"}
    promised = sk.train(data, "plain", confidence=0.9, **how)
    assert (promised.predict(X[1000:]).mean() <= 0.05).sum() >= 8
    sk.train(data, "plain", **how).save(tmp_path / "model.skw")
    unpromised = sk.load(tmp_path / "model.skw")
    assert (unpromised.predict(X[1000:]).mean() <= 0.05).sum() <= 3
    retuned = unpromised.retune("rate<=0.05", confidence=0.9)
    np.testing.assert_array_equal(retuned.thresholds, promised.thresholds)
