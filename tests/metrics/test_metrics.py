import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression

import skewless as sk
from skewless.metrics.imbalance import label_imbalance, table_imbalance
from skewless.metrics.ranking import mulan_ranking_loss
from skewless.stats.significance import corrected_t_test


@pytest.mark.slow
@given(st.integers(0, 999))
def test_measures_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    Y = np.vstack([np.eye(4, dtype=int), random.integers(0, 2, (20, 4))])
    predicted, scores = random.integers(0, 2, Y.shape), random.integers(0, 4, Y.shape)
    mixed = np.ptp(Y, axis=1) > 0
    assert sk.score(Y, predicted, scores) == pytest.approx(
        {
            "macro_f1": metrics.f1_score(Y, predicted, average="macro"),
            "macro_auc": metrics.roc_auc_score(Y, scores),
            "label_ranking_average_precision": metrics.label_ranking_average_precision_score(
                Y[mixed], scores[mixed]
            ),
            "ranking_loss": metrics.label_ranking_loss(Y[mixed], scores[mixed]),
            "micro_f1": metrics.f1_score(Y, predicted, average="micro"),
            "macro_pr_auc": metrics.average_precision_score(Y, scores),
            "balanced_accuracy": np.mean([*map(metrics.balanced_accuracy_score, Y.T, predicted.T)]),
            "hamming_loss": metrics.hamming_loss(Y, predicted),
            "subset_accuracy": metrics.accuracy_score(Y, predicted),
            "row_f1": metrics.f1_score(Y, predicted, average="samples", zero_division=1),
        }
    )


def test_a_label_without_positives_is_left_out_and_named():
    Y = pd.DataFrame({"a": [1, 0, 0], "b": [0, 0, 0], "c": [0, 1, 0]})
    with pytest.warns(UndefinedMetricWarning, match="macro_auc leaves out 'b'"):
        found = sk.score(Y, Y, Y)
    assert found["macro_auc"] == found["macro_f1"] == found["row_f1"] == 1
    assert found.left_out == {"macro_f1": ["b"], "macro_auc": ["b"]}


def test_unknown_labels_are_not_scored(skewed):
    X, Y = skewed[0][:, :3], skewed[1].astype(float)
    Y[:50, 0] = np.nan
    found, known = sk.score(Y, X > 1, X), sk.score(Y[50:], X[50:] > 1, X[50:])
    pd.testing.assert_series_equal(found.per_label.iloc[0], known.per_label.iloc[0])


@pytest.mark.filterwarnings("ignore:macro_f1 leaves out")
def test_perfect_predictions_on_medical_score_one(public):
    Y = sk.read(public / "multilabel/medical.arff").Y
    folds = sk.MultilabelStratifiedKFold(10, random_state=0).split(Y, Y)
    assert {sk.score(Y.iloc[test], Y.iloc[test])["macro_f1"] for _, test in folds} == {1}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_column_of_classes(skewed, n_classes):
    X = skewed[0]
    y = np.array(["x", "b", "m"])[X[:, :n_classes].argmax(axis=1)]
    model = LogisticRegression().fit(X[:, 1:], y)
    expected = metrics.f1_score(y, predicted := model.predict(X[:, 1:]), average="macro")
    assert sk.score(y, predicted, model.decision_function(X[:, 1:]))["macro_f1"] == pytest.approx(
        expected
    )
    assert sk.scorer("macro_f1")(model, X[:, 1:], y) == pytest.approx(expected)


def test_scorers_negate_losses_and_read_forests(skewed):
    X, Y = skewed
    forest = RandomForestClassifier(10, max_depth=2, random_state=0).fit(X, Y)
    scores = np.column_stack([part[:, 1] for part in forest.predict_proba(X)])
    expected = sk.score(Y, forest.predict(X), scores)["ranking_loss"]
    assert sk.scorer("ranking_loss")(forest, X, Y) == -expected < 0


def test_imbalance_examples():
    Y = (np.arange(10)[:, None] < [8, 2]) * 1.0
    assert label_imbalance(Y)["irlbl"].tolist() == [1, 4]
    assert table_imbalance(Y)["mean_ir"] == 2.5
    toy = table_imbalance(np.array([[1.0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]))
    expected = [1.75, 1.75 / 3, 3, 7 / 3, 4, 0.6547, (0.0572 + 1 / 7) / 4]
    assert list(toy.values()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("yeast", [4.2371, 0.3026, 198, 7.1968, 53.4118, 1.8838, 0.1044]),
        ("cal500", [26.0438, 0.1497, 502, 20.5778, 88.8, 1.0871, 0.3372]),
        ("medical", [1.2454, 0.0277, 94, 89.5014, 266, 1.1476, 0.0471]),
    ],
)
def test_imbalance_of_public_sets(public, name, expected):
    Y = sk.read(public / f"multilabel/{name}.arff").Y.to_numpy(float)
    assert list(table_imbalance(Y).values()) == pytest.approx(expected, abs=1e-4)


def test_stability_examples():
    found = sk.stability([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0]])
    assert found[:4] == pytest.approx((1 / 3, 8 / 243, -0.0223, 0.6890), abs=1e-4)
    assert sk.stability([[1, 0], [1, 0]])[:2] == (1, 0)
    assert np.isnan(sk.stability([[1, 0]]).estimate)


def test_corrected_t_test_example():
    found = corrected_t_test(np.arange(1, 6) / 100, 1 / 4)
    assert found.p_value == pytest.approx(0.0474, abs=1e-4)
    assert 0 < found.low < found.difference < found.high
    assert [corrected_t_test(np.full(3, gap), 1).p_value for gap in (0.0, 1.0)] == [1, 0]


@given(st.integers(0, 10**6))
def test_mulans_ranking_loss_against_counting_pairs(seed):
    random = np.random.default_rng(seed)
    truth = random.choice([0, 1, np.nan], (12, 4), p=[0.6, 0.3, 0.1]).astype(np.float32)
    scores = random.integers(3, size=truth.shape)
    losses = []
    for y, row in zip(truth, scores, strict=True):
        pairs = [(a, b) for a in np.flatnonzero(y == 1) for b in np.flatnonzero(y == 0)]
        if not np.isnan(y).all():
            losses.append(np.mean([(row[a], a) < (row[b], b) for a, b in pairs] or [0]))
    assert mulan_ranking_loss(truth, scores) == pytest.approx(np.mean(losses))
