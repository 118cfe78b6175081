"""Measures of prediction that cope with rare and unknown labels."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice, to_dense
from skewless.core.arrays.targets import Target, check_target
from skewless.core.arrays.weights import check_row_weights
from skewless.core.errors import InputError
from skewless.core.types import Array, TableLike
from skewless.core.words import listed
from skewless.metrics.ranking import rank_lines

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

PAPER_METRICS = ("macro_f1", "macro_auc", "label_ranking_average_precision", "ranking_loss")
METRICS = (
    *PAPER_METRICS,
    "micro_f1",
    "macro_pr_auc",
    "balanced_accuracy",
    "hamming_loss",
    "subset_accuracy",
    "row_f1",
)
#: The measures that depend on thresholds, by their names once those are tuned.
TUNED_METRICS = {
    f"tuned_{name}": name
    for name in (
        "macro_f1",
        "micro_f1",
        "balanced_accuracy",
        "hamming_loss",
        "subset_accuracy",
        "row_f1",
    )
}
#: Reported beside our own ranking loss on the NaNUML paper's half splits.
MULAN_LOSS = "mulan_ranking_loss"
LOSSES = ("ranking_loss", MULAN_LOSS, "hamming_loss", "tuned_hamming_loss")


class Scores(dict[str, float]):
    """Measures by name.

    Attributes
    ----------
    per_label : DataFrame
        A row per label: positives, precision, recall, f1, balanced_accuracy, hamming_loss and,
        if scores were given, auc and pr_auc. An undefined value is NaN.
    left_out : dict
        For "macro_f1" and "macro_auc", the labels that the mean leaves out.
    """

    per_label: pd.DataFrame
    left_out: dict[str, list[str]]


def score(
    Y: TableLike, predicted: TableLike, scores: TableLike = None, *, sample_weight: TableLike = None
) -> Scores:
    """Measure predictions against the truth. Unknown (NaN) entries of Y are not scored.

    Macro-F1 leaves out labels with no true and no predicted positive, and macro-AUC those with
    one class; a warning names them. The two label-ranking measures use the rows that have a
    relevant and an irrelevant label.

    Parameters
    ----------
    Y, predicted : label matrices, or 1-D targets
        Each class of a 1-D target counts as a label.
    scores : array of shape (rows, labels), optional
        Higher means likelier. Without them the ranking measures are not returned.
    sample_weight : array of shape (rows,), optional
        How much each row counts.

    Returns
    -------
    dict
        Each measure by name. Its `per_label` is a frame with each label's own, and its `left_out`
        names the labels that a mean leaves out.

    Examples
    --------
    >>> score([[1, 0], [0, 1], [1, 1]], [[1, 0], [0, 1], [0, 1]])["micro_f1"]
    0.8571428571428571
    """
    target = check_target(Y)
    if target.classes is None:
        truth = target.matrix
        names = target.names
        guessed = check_target(predicted, len(truth)).matrix
    else:
        classes = np.union1d(target.classes, predicted)
        truth = _one_hot(np.ravel(Y), classes)
        guessed = _one_hot(np.ravel(predicted), classes)
        names = [str(name) for name in classes]
    if scores is not None:
        scores = _per_class(to_dense(scores), len(names))
    weights = None if sample_weight is None else check_row_weights(sample_weight, len(truth))
    result = measure(truth, guessed, scores, names, weights)
    if any(result.left_out.values()):
        parts = [f"{key} leaves out {listed(out)}" for key, out in result.left_out.items() if out]
        message = "; ".join(parts) + ": the measure is undefined for them on these rows."
        from sklearn.exceptions import UndefinedMetricWarning

        warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
    return result


def measure(
    truth: Array,
    predicted: Array,
    scores: Array | None,
    names: list[str],
    weights: Array | None = None,
    reported: Array | None = None,
) -> Scores:
    """Do the work of `score` on checked matrices, without warnings.

    `weights` are how much each row counts. `reported` marks the labels to list and to average
    over; the measures of whole rows still see all of them.
    """
    for name, given in (("predicted", predicted), ("scores", scores)):
        if given is not None and given.shape != truth.shape:
            raise InputError(f"{name} has shape {given.shape}, but Y has {truth.shape}.")
        if given is not None and np.isnan(given).any():
            raise InputError(f"{name} contains NaN.")
    if weights is not None and not weights.all():
        truth = np.where(weights[:, None] > 0, truth, np.nan)
    positive = truth == 1
    negative = truth == 0
    flagged = predicted == 1
    known = positive | negative
    if not known.any():
        raise InputError("Every label is unknown, so there is nothing to score.")
    found = positive & flagged
    wrong = (positive & ~flagged) | (negative & flagged)
    shown = slice(None) if reported is None else reported
    names = np.array(names, object)[shown].tolist()
    true_positives, false_alarms, errors, positives, negatives = (
        count_rows_of(marks[:, shown], weights)
        for marks in (found, negative & flagged, wrong, positive, negative)
    )
    recall = _ratio(true_positives, positives)
    labels = {
        "positives": positives,
        "precision": _ratio(true_positives, true_positives + false_alarms),
        "recall": recall,
        "f1": _f1(true_positives, errors),
        "balanced_accuracy": (recall + 1 - _ratio(false_alarms, negatives)) / 2,
        "hamming_loss": _ratio(errors, positives + negatives),
    }
    rows = known.any(axis=1)
    row_errors = wrong.sum(axis=1)
    row_weights = rows if weights is None else rows * weights
    row_f1 = np.nan_to_num(_f1(found.sum(axis=1), row_errors), nan=1)
    values = {
        "macro_f1": _mean(labels["f1"], empty=1),
        "micro_f1": _mean(
            _f1(true_positives.sum(keepdims=True), errors.sum(keepdims=True)), empty=1
        ),
        "balanced_accuracy": _mean(labels["balanced_accuracy"]),
        "hamming_loss": float(errors.sum() / (positives + negatives).sum()),
        "subset_accuracy": _mean(row_errors == 0, row_weights),
        "row_f1": _mean(row_f1, row_weights),
    }
    if scores is not None:
        by_label = rank_lines(truth.T[shown], scores.T[shown], weights)
        by_row = rank_lines(truth, scores)
        labels |= {"auc": by_label.auc, "pr_auc": by_label.average_precision}
        values |= {
            "macro_auc": _mean(by_label.auc),
            "macro_pr_auc": _mean(by_label.average_precision),
            "label_ranking_average_precision": _mean(by_row.average_precision, weights),
            "ranking_loss": _mean(by_row.loss, weights),
        }
    result = Scores({name: values[name] for name in METRICS if name in values})
    result.per_label = pd.DataFrame(labels, index=pd.Index(names, name="label"))
    result.left_out = {
        f"macro_{key}": [names[label] for label in np.flatnonzero(np.isnan(labels[key]))]
        for key in ("f1", "auc")
        if key in labels
    }
    return result


def measure_split(
    truth: Array,
    predicted: Array,
    scores: Array | None,
    names: list[str],
    weights: Array | None = None,
    reported: Array | None = None,
) -> Scores:
    """Measure one set of test rows. A label without positives there has no F1.

    Such rows say nothing about finding positives, so they must not reward flagging nothing.
    """
    result = measure(truth, predicted, scores, names, weights, reported)
    labels = result.per_label
    labels["f1"] = labels["f1"].where(labels["positives"] > 0)
    result["macro_f1"] = _mean(labels["f1"].to_numpy())
    result.left_out["macro_f1"] = labels.index[labels["f1"].isna()].tolist()
    if not labels["positives"].any():
        result["micro_f1"] = np.nan
    return result


def count_rows_of(marks: Array, weights: Array | None) -> Array:
    """Count the marked rows in each column, each by its weight."""
    return marks.sum(axis=0) if weights is None else weights @ marks


def _ratio(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)


def _f1(true_positives: Array, errors: Array) -> Array:
    return _ratio(2 * true_positives, 2 * true_positives + errors)


def _mean(values: Array, weights: Array | None = None, empty: float = np.nan) -> float:
    is_defined = ~np.isnan(values)
    if not is_defined.any():
        return float(empty)
    weights = None if weights is None else weights[is_defined]
    return float(np.average(values[is_defined], weights=weights))


def _one_hot(values: Array, classes: Array) -> Array:
    matrix = (pd.Index(classes).get_indexer(values)[:, None] == np.arange(len(classes))).astype("f")
    matrix[pd.isna(values)] = np.nan
    return matrix


def _per_class(scores: Array, width: int) -> Array:
    """Give both of two classes a score, where only the second has one."""
    if scores.ndim == 2:
        return scores
    if width != 2:
        return scores[:, None]
    are_probabilities = scores.min() >= 0 and scores.max() <= 1
    return np.column_stack([int(are_probabilities) - scores, scores])


def predict_labels(estimator: "BaseEstimator", X: TableLike, target: Target) -> tuple[Array, Array]:
    """Return any classifier's predictions and scores, laid out as `target.per_class()` is."""
    predicted = to_dense(estimator.predict(X))
    methods = ("predict_scores", "decision_function", "predict_proba")
    method = next((name for name in methods if hasattr(estimator, name)), None)
    scores = getattr(estimator, method)(X) if method else None
    if target.classes is None:
        predicted = predicted.reshape(len(predicted), -1)
        if isinstance(scores, list):  # forests give a rows × classes array for each label
            pairs = zip(scores, estimator.classes_, strict=True)
            scores = np.column_stack([part @ (np.asarray(seen) == 1) for part, seen in pairs])
        scores = predicted if scores is None else to_dense(scores).reshape(len(predicted), -1)
        return predicted, scores[:, -predicted.shape[1] :]

    predicted = _one_hot(predicted, target.classes)
    if scores is None:
        return predicted, predicted
    scores = _per_class(scores, len(estimator.classes_))
    # A class that training never saw ranks last: position -1 is the added column.
    padded = np.column_stack([scores, np.full(len(scores), scores.min() - 1)])
    return predicted, padded[:, pd.Index(estimator.classes_).get_indexer(target.classes)]


@dataclass(frozen=True)
class _Scorer:
    metric: str

    def __call__(self, estimator: "BaseEstimator", X: TableLike, y: TableLike) -> float:
        target = check_target(y)
        if target.classes is None:
            truth = target.matrix
        else:
            target = check_target(np.union1d(target.classes, estimator.classes_))
            assert target.classes is not None
            truth = _one_hot(np.ravel(y), target.classes)
        predicted, scores = predict_labels(estimator, X, target)
        value = measure(truth, predicted, scores, [""] * truth.shape[1])[self.metric]
        return float(np.nan_to_num(-value if self.metric in LOSSES else value))


def scorer(metric: str) -> _Scorer:
    """Make a `scoring` argument for scikit-learn's searches from the name of a measure.

    It skips unknown labels. Losses are negated, so that higher is always better. A fold on
    which the measure is undefined scores 0 for every candidate, which leaves their order alone.

    Parameters
    ----------
    metric : str
        A key of what `score` returns, such as "macro_f1".

    Returns
    -------
    callable
        It takes a fitted estimator, X and y.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, Y = [[0], [1], [2]], [[1, 0], [0, 1], [1, 1]]
    >>> scorer("macro_f1")(DecisionTreeClassifier().fit(X, Y), X, Y)
    1.0
    """
    check_choice("metric", metric, METRICS)
    return _Scorer(metric)
