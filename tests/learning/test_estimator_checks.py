import pytest
from catalogue import CLASSIFIERS, TABLE_SAMPLERS
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import skewless as sk


def expected_failures(estimator):
    failures = {}
    plain = isinstance(estimator, sk.PerLabelClassifier) and estimator.sampler is None
    if not plain:
        reason = "repeating a row changes the neighbours, draws and folds; a weight does not"
        for kind in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{kind}_data"] = reason
    return failures


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        *CLASSIFIERS,
        *TABLE_SAMPLERS,
        sk.NaturalNeighbors(),
        sk.NaNUML(),
        sk.NaNUMLClassifier(threshold="f1"),
        sk.PerLabelClassifier(LogisticRegression(), sampler=sk.NaNUML()),
        sk.EnsembleSelector(),
        sk.EnsembleSelector(0.5, redundancy="chosen", filters=["anova_f", "redundancy"]),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
