"""`evaluate`: how good is a model on new labelled rows?"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skewless.core.arrays.targets import check_target
from skewless.core.errors import InputError, as_input_error
from skewless.core.json_values import json_values
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.data.schema import ReadOptions
from skewless.io.corrections import with_corrections
from skewless.io.loading import Source
from skewless.io.smiles import unparsed_notes
from skewless.metrics.estimates import (
    calibration,
    count_outcomes,
    label_estimates,
    leave_blocks_out,
    score_intervals,
)
from skewless.metrics.prediction import Scores, measure, predict_labels
from skewless.model.model import Model
from skewless.model.scoring import table_scores
from skewless.table.cells import cell_text
from skewless.table.names import name_key
from skewless.workflow.results import Reportable


@dataclass(frozen=True, eq=False)
class Evaluation(Reportable):
    """A model's measures on some rows.

    Attributes
    ----------
    rows : int
    scores : dict
        The measures of `score`, by name.
    notes : list of str
    intervals : DataFrame
        Each measure's 95% interval (`low`, `high`), for the luck of these rows.
    labels : DataFrame
        A row per label: its measures, their intervals, and a `status` that says if it was learnt.
    calibration : DataFrame or None
        For bands of probability, the mean that was `predicted` and the share of positives that was
        `observed`. None where the scores are not probabilities.
    exclusive : bool
        Whether the labels are the classes of one column.
    """

    rows: int
    scores: Scores
    notes: list[str]
    intervals: pd.DataFrame = field(repr=False)
    labels: pd.DataFrame = field(repr=False)
    calibration: pd.DataFrame | None = field(repr=False)
    exclusive: bool = False

    @property
    def covers(self) -> dict[str, list[str]]:
        """The labels that each mean over labels covers."""
        means = {"macro_f1": "f1", "macro_auc": "auc", "macro_pr_auc": "pr_auc"}
        return {
            mean: self.labels.dropna(subset=own)["name"].tolist() for mean, own in means.items()
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label."""
        return self.labels.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        return json_values(
            {
                "rows": self.rows,
                "scores": self.scores,
                "intervals": self.intervals.to_dict("index"),
                "covers": self.covers,
                "labels": self.labels,
                "calibration": self.calibration,
                "notes": self.notes,
            }
        )


def evaluate(
    model: Model | BaseEstimator,
    source: Source | Dataset,
    *,
    corrections: Source = None,
    **spelling: Any,
) -> Evaluation:
    """Score a model on labelled rows that it was not trained on.

    Parameters
    ----------
    model : Model or fitted estimator
        Your own scikit-learn classifier or pipeline gets the columns of a `Dataset` as they are.
    source : path, frame or Dataset
        Rows with the labels that the model was trained on.
    corrections : path, list of paths, or frame, optional
        Corrections to the labels of these rows, as in `read`.
    **spelling
        `read`'s arguments `sheet`, `decimal`, `dates` and `encoding`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import skewless as sk
    >>> model = sk.train(sk.read(sk.make_sample(300), labels="faults"), "plain")
    >>> result = sk.evaluate(model, sk.make_sample(300, random_state=1))
    >>> bool(result.intervals.loc["macro_auc", "low"] > 0.7)
    True
    """
    if not isinstance(model, Model):
        return _of_estimator(model, source, corrections)
    how = ReadOptions(**spelling)
    sheet = model.schema.load(source, how)
    truth, unseen = model.schema.labels(source, sheet, corrections)
    table = model.schema.features(sheet, how)
    scores = np.vstack(list(table_scores(model, table)))
    notes = [f"Labels that the model never saw are not scored: {listed(unseen)}."] if unseen else []
    notes += unparsed_notes(table, model.schema.kinds)
    answers = (model.decide(scores), scores)
    exclusive = model.schema.label_style == "class"
    groups = source.groups if isinstance(source, Dataset) else None
    return _evaluation(truth, *answers, groups, notes, bool(model.rule.scale.total), exclusive)


def _of_estimator(
    estimator: BaseEstimator, data: Source | Dataset, corrections: Source
) -> Evaluation:
    if not hasattr(estimator, "predict") or isinstance(estimator, type):
        raise InputError(f"Expected a Model or a fitted classifier, not {estimator!r}.")
    if not isinstance(data, Dataset):
        raise InputError(
            "Your own estimator does not know which columns are labels; give a Dataset."
        )
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError("This estimator is not fitted; pass it to train or compare.") from None
    data = with_corrections(data, corrections)
    target = data.target()
    if target.classes is not None:
        target = replace(target, classes=_own_classes(estimator, data))
    with as_input_error():
        predicted, scores = predict_labels(estimator, _own_columns(estimator, data), target)
        are_probabilities = bool(scores.min() >= 0 and scores.max() <= 1)
        are_probabilities &= hasattr(estimator, "predict_proba")
        truth = data.Y.astype(np.float32)
        exclusive = target.classes is not None
        if not exclusive and predicted.shape[1] == 1:
            predicted = check_target(predicted).matrix
        return _evaluation(truth, predicted, scores, data.groups, [], are_probabilities, exclusive)


def _own_columns(estimator: BaseEstimator, data: Dataset) -> Any:
    """Return the columns that an estimator was fitted on, by their names or their number."""
    if hasattr(estimator, "feature_names_in_"):
        names = list(estimator.feature_names_in_)
        if missing := [name for name in names if name not in data.table.names]:
            raise InputError(f"The new rows lack columns that training had: {listed(missing)}.")
        typed = data.features if set(names) <= set(data.feature_names) else data.table
        return typed.select(names).frame()
    takes_all = getattr(estimator, "n_features_in_", None) == len(data.feature_names)
    table = data.features if takes_all else data.features.select(data.learnt_columns)
    return table.values if table.is_sparse else table.values.to_numpy()


def _own_classes(estimator: BaseEstimator, data: Dataset) -> Array:
    """Return what an estimator calls each class: its value in the table, or else its position."""
    column = data.origin.label_columns[0]
    names = [name_key(name.removeprefix(f"{column}=")) for name in data.label_names]
    known = {name_key(cell_text(value)): value for value in estimator.classes_.tolist()}
    if known.keys() & set(names):
        return np.array([known.get(name, name) for name in names], dtype=object)
    return np.arange(len(names))


def _evaluation(
    labels: pd.DataFrame,
    predicted: Array,
    scores: Array,
    groups: Array | None,
    notes: list[str],
    are_probabilities: bool,
    exclusive: bool,
) -> Evaluation:
    truth = labels.to_numpy()
    names = labels.columns.tolist()
    result = measure(truth, predicted, scores, names)
    table = result.per_label.rename_axis("name").reset_index()
    estimates = label_estimates(count_outcomes(truth, predicted).join(table[["auc", "pr_auc"]]))
    table = table.join(estimates.drop(columns=table.columns, errors="ignore"))
    blocks = leave_blocks_out(truth, predicted, scores, groups)
    if unknown := int(np.isnan(truth).sum()):
        notes.append(f"Not scored: {counted(unknown, 'unknown label')}.")
    notes += [f"{key} leaves out {listed(out)}." for key, out in result.left_out.items() if out]
    bands = None
    if are_probabilities:
        table["expected_positives"] = np.where(truth >= 0, scores, 0).sum(axis=0)
        shown = slice(1, None) if exclusive and len(names) == 2 else slice(None)
        bands = calibration(truth[:, shown], scores[:, shown])
    intervals = score_intervals(result, blocks)
    return Evaluation(len(truth), result, notes, intervals, table, bands, exclusive)
