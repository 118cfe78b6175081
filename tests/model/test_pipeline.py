"""`compare` scores the very thing that `train` ships."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skewless as sk
from skewless.methods import build
from skewless.model import training_set

QUICK = {"hellinger": ":n_estimators=3", "irus": ":max_estimators=2", "boosting": ":max_trees=20"}
QUICK |= dict.fromkeys(("ecc", "eccru", "eccru2", "eccru3"), ":n_chains=2")
METHODS = [name + QUICK.get(name, "") for name in sk.list_methods()["method"]]
METHODS[METHODS.index("auto")] = pytest.param("auto", marks=pytest.mark.slow)


@pytest.fixture
def assert_ships_what_was_scored(tmp_path, monkeypatch):
    monkeypatch.setitem(build.CLASSIFIERS, "forest", lambda: RandomForestClassifier(3))
    table = sk.make_sample(260)
    table["hot"] = np.where(table["temperature"] + table["humidity"] > 130, "hot", "mild")

    def check(method, labels="faults", **how):
        data, test = sk.read(table[:180], labels), table[180:]
        result = sk.compare(data, [method], test=test, predictions=True, **how)
        assert result.failures.empty
        sk.train(data, method, **how).save(tmp_path / "m.skw")
        model = sk.load(tmp_path / "m.skw")
        name = result.folds["method"].iloc[1 if "keep" in how else 0]
        scored = result.predictions.query("method == @name").filter(like="_score")
        assert_allclose(model.predict_scores(test), scored, atol=1e-12)
        measured = result.folds.set_index("method").loc[name]
        assert sk.evaluate(model, test).scores["hamming_loss"] == measured["tuned_hamming_loss"]

    return check


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_every_named_method(assert_ships_what_was_scored, method):
    assert_ships_what_was_scored(method)


@pytest.mark.slow
@pytest.mark.parametrize("classifier", build.CLASSIFIERS)
@pytest.mark.parametrize(
    "method",
    [
        "class-weight",
        "nanuml-50",
        "mlsmote",
        "mlros:per_label=true",
        "cocoa:n_partners=1",
        "clr:soft=true",
        "ecc:n_chains=1",
        "rakel:n_subsets=2",
        "irus:max_estimators=1",
        "liiml",
        "threshl",
    ],
)
def test_every_base_learner(assert_ships_what_was_scored, method, classifier):
    assert_ships_what_was_scored(method, classifier=classifier)


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["site", "hot"])
@pytest.mark.parametrize("method", ["plain", "auto", "mlknn", "boosting", LogisticRegression()])
def test_a_column_of_classes(assert_ships_what_was_scored, method, labels):
    assert_ships_what_was_scored(method, labels)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "how"),
    [
        ("plain:C=0.1/10", {"top_columns": 5, "min_positives": 10, "random_state": 3}),
        ("nanuml-50", {"keep": 4, "threshold": "recall>=0.7", "confidence": 0.8}),
        (RandomForestClassifier(5), {"threshold": {"leak": "off", "*": "rate<=0.1"}}),
        (make_pipeline(StandardScaler(), LogisticRegression()), {}),
        ("nanuml-50", {"classifier": HistGradientBoostingClassifier(max_iter=5)}),
    ],
)
def test_other_steps_and_the_users_estimators(assert_ships_what_was_scored, method, how):
    assert_ships_what_was_scored(method, **how)


def test_an_estimator_that_cannot_be_saved_predicts_and_says_why(frame, tmp_path):
    model = sk.train(sk.read(frame, "faults"), KNeighborsClassifier(), threshold="recall>=0.5")
    assert sk.evaluate(model, frame).to_frame()["recall"].min() >= 0.5
    with pytest.raises(sk.InputError, match="cannot be saved: KNeighborsClassifier is not"):
        model.save(tmp_path / "m.skw")
    assert not list(tmp_path.iterdir())


def test_a_pipeline_that_names_columns_gets_them_as_they_are(frame):
    columns = make_column_transformer((OneHotEncoder(), ["site"]), (StandardScaler(), ["load"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    data = sk.read(frame, "faults")
    scores = sk.train(data, pipeline).predict_scores(frame)
    assert_allclose(scores["wear"], pipeline.fit(frame, data.Y["wear"]).decision_function(frame))


def test_an_estimator_decides_by_its_own_predict_until_it_is_tuned(skewed):
    class Eager(LogisticRegression):
        def predict(self, X):
            return np.ones(len(X), int)

    result = sk.compare(sk.Dataset(skewed[0], skewed[1][:, 0]), [Eager()], folds=2)
    assert result.per_label["recall"].tolist() == [1]
    assert result.per_label["tuned_recall"].min() > 0.6


def test_thresholds_are_not_tuned_on_columns_that_saw_their_rows():
    data = sk.Dataset(np.random.default_rng(0).normal(size=(90, 600)), np.arange(90)[:, None] % 2)
    assert sk.train(data, "plain", keep=10, rank_by="anova").to_frame()["auc"][0] < 0.68


@pytest.mark.parametrize(("enough", "refits"), [(1000, 3), (3, 1)])
def test_a_table_with_enough_positives_needs_one_refit(skewed, monkeypatch, enough, refits):
    fits, fit = [], LogisticRegression.fit
    monkeypatch.setattr(training_set, "ENOUGH_HELD_OUT", enough)
    monkeypatch.setattr(LogisticRegression, "fit", lambda *given: fits.append(1) or fit(*given))
    sk.train(sk.Dataset(skewed[0], skewed[1][:, 1]), LogisticRegression())
    assert len(fits) == 1 + refits
