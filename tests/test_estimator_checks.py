import pytest
from catalogue import CLASSIFIERS, TABLE_SAMPLERS
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import skewless as sk

TURNING_AT_HALF = ("check_classifier_multioutput", "check_classifiers_train")


#: Why checks fail, which they are, and for which classifiers. One that passes fails the suite.
EXPECTED_FAILURES = [
    (
        "repeating a row changes the neighbours, draws and folds; a weight does not",
        [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
        (
            sk.AutoClassifier,
            sk.BoostingClassifier,
            sk.NaNUMLClassifier,
            sk.PerLabelClassifier,
            sk.COCOA,
            sk.THRESHL,
            sk.IRUS,
            sk.ECC,
            sk.ECCRU,
        ),
    ),
    (
        "a label is predicted at its tuned threshold, not at a probability of 0.5",
        ["check_classifier_multioutput"],
        (sk.COCOA, sk.ECCRU, sk.HellingerForest),
    ),
    (
        "tuned thresholds can choose a class that is not the likeliest",
        ["check_classifiers_train"],
        (sk.COCOA, sk.HellingerForest),
    ),
    (
        "trees that all agree give exactly 0 or 1",
        ["check_classifiers_multilabel_output_format_predict_proba"],
        (sk.COCOA, sk.ECC, sk.ECCRU, sk.RAkEL),
    ),
]


def expected_failures(estimator):
    if isinstance(estimator, sk.PerLabelClassifier) and estimator.sampler is None:
        return {}
    applying = [row for row in EXPECTED_FAILURES if isinstance(estimator, row[2])]
    return {check: reason for reason, checks, _ in applying for check in checks}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        *(clone(model).set_params(random_state=0) for model in CLASSIFIERS),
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
    if isinstance(estimator, sk.AutoClassifier) and check.func.__name__ in TURNING_AT_HALF:
        pytest.skip("with tuned thresholds the outcome differs by machine; see the untuned test")
    check(estimator)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", TURNING_AT_HALF)
@pytest.mark.parametrize("model", [m for m in CLASSIFIERS if m.threshold], ids=repr)
def test_those_checks_pass_without_tuning(model, name):
    untuned = clone(model).set_params(threshold=None, random_state=0)
    getattr(estimator_checks, name)(type(model).__name__, untuned)
