import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import skewless as sk


def expected_failures(estimator):
    failures = {}
    samples = isinstance(estimator, sk.NaNUMLClassifier) or getattr(estimator, "sampler", None)
    if samples or getattr(estimator, "threshold", None):
        reason = "repeating a row changes the neighbours, class sizes and folds; a weight does not"
        for kind in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{kind}_data"] = reason
    return failures


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        sk.NaturalNeighbors(),
        sk.NaNUML(),
        sk.NaNUMLClassifier(),
        sk.NaNUMLClassifier(threshold="f1"),
        sk.PerLabelClassifier(LogisticRegression()),
        sk.PerLabelClassifier(LogisticRegression(), sampler=sk.NaNUML()),
        sk.EnsembleSelector(),
        sk.EnsembleSelector(0.5, redundancy="chosen", filters=["anova_f", "redundancy"]),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
