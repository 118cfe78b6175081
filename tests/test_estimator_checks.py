import pytest
from catalogue import CLASSIFIERS, TABLE_SAMPLERS
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import skewless as sk

TURNING_AT_HALF = ("check_classifier_multioutput", "check_classifiers_train")


def expected_failures(estimator):
    failures = {}
    plain = isinstance(estimator, sk.PerLabelClassifier) and estimator.sampler is None
    if not plain:
        reason = "repeating a row changes the neighbours, draws and folds; a weight does not"
        for kind in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{kind}_data"] = reason
    if hasattr(estimator, "predict_proba") and estimator.threshold:
        for name in TURNING_AT_HALF:
            failures[name] = "predictions turn at tuned thresholds, not at 0.5"
    if isinstance(estimator, sk.COCOA | sk.ECC | sk.ECCRU | sk.RAkEL):
        reason = "trees that all agree give exactly 0 or 1"
        failures["check_classifiers_multilabel_output_format_predict_proba"] = reason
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
        sk.EnsembleSelector(strategy="greedy"),
        sk.EnsembleSelector(0.5, redundancy="chosen", filters=["anova_f", "redundancy"]),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", TURNING_AT_HALF)
@pytest.mark.parametrize("model", [m for m in CLASSIFIERS if m.threshold], ids=repr)
def test_those_checks_pass_without_tuning(model, name):
    untuned = clone(model).set_params(threshold=None, random_state=0)
    getattr(estimator_checks, name)(type(model).__name__, untuned)
