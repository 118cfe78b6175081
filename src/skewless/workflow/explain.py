"""`explain`: which columns drive each label of a model, and in which direction?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.base import FeatureGroup
from skewless.columns.category import CategoryGroup
from skewless.core.arrays.checks import best_layout, to_dense
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.parallel.threads import thread_limit
from skewless.core.progress import Progress, no_progress
from skewless.core.types import Array, Matrix
from skewless.core.words import listed, suggestion
from skewless.data.dataset import Dataset
from skewless.data.schema import NewRows, TableSchema, stated_options
from skewless.inspection.background import held_rows
from skewless.inspection.explainer import ModelExplainer, in_words
from skewless.inspection.patterns import blank_cells, find_patterns
from skewless.model.model import Model
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Sequential
from skewless.predictors.linear import Linear
from skewless.table.cells import TEXT
from skewless.table.names import MissingColumnError, Names, resolve
from skewless.table.options import ReadOptions, Source
from skewless.table.table import Table
from skewless.thresholds.choice import NEVER
from skewless.workflow.results import Reportable
from skewless.workflow.review import RowView, row_views
from skewless.workflow.weights import unused_weights_notes

#: The rows that are explained for one label, at most and at least, and for all labels together.
MOST_ROWS = 100
FEWEST_ROWS = 5
ROWS_IN_ALL = 1500


@dataclass(frozen=True)
class Candidates:
    """Rows that could be explained, with their scores. `encode` gives the features of some.

    `read` has their cells, if they are the user's own.
    """

    source: str
    scores: Array
    encode: Callable[[Array], Matrix]
    read: NewRows | None = None

    def choose(self, label: int, is_flagged: Array, n_labels: int) -> Array:
        """Return flagged rows, spread evenly over their scores, or else the highest-scoring."""
        if self.source == "weights":
            return np.array([label])
        order = np.argsort(-self.scores[:, label], kind="stable")
        if not is_flagged.any():
            return np.sort(order[:FEWEST_ROWS])
        most = int(np.clip(ROWS_IN_ALL // n_labels, FEWEST_ROWS, MOST_ROWS))
        return np.sort(evenly(order[is_flagged[order]], most))


def evenly(values: Array, most: int) -> Array:
    """Return at most so many values, at even steps from the first to the last."""
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]


def rows_of_data(model: Model, data: Source | Dataset, options: ReadOptions) -> Candidates:
    """Read and score the user's rows."""
    read = model.schema.read(data, options)
    table = read.features
    scores = np.vstack(list(model.score_batches(table)))
    return Candidates("data", scores, lambda rows: model.encoding.transform(table.take(rows)), read)


def rows_of_model(model: Model, explainer: ModelExplainer) -> Candidates:
    """Score the rows that the model holds, or that can be made from what it holds."""
    source = "training rows"
    X = held_rows(model.predictor)
    if X is None and explainer.background.examples.shape[0]:
        source = "made-up rows"
        X = explainer.background.examples
    steps = (
        model.predictor.members if isinstance(model.predictor, Sequential) else [model.predictor]
    )
    if X is None and all(isinstance(step, Linear) for step in steps):
        source = "weights"
        X = _highest_scoring(model.predictor, explainer)
    if X is None:
        raise InputError(
            "This model holds no rows to explain, since no label had enough positives to make any "
            "up; give it some data."
        )
    X = best_layout(X)
    return Candidates(source, model.predictor.scores_in_batches(X), X.__getitem__)


def _highest_scoring(linear: Predictor, explainer: ModelExplainer) -> Matrix:
    """Return for each label the row that scores highest within the range of training."""
    categories = [group.features for group in explainer.groups if isinstance(group, CategoryGroup)]
    n_features = explainer.background.rows.shape[1]
    intercepts = linear.scores(np.zeros((1, n_features)))
    rows = []
    for weights in (linear.scores(sparse.eye(n_features, format="csr")) - intercepts).T:
        row = weights > 0
        for features in categories:
            row[features] = False
            row[features[weights[features].argmax()]] = True
        rows.append(sparse.csr_matrix(row, dtype=float))
    return sparse.vstack(rows, format="csr")


MOST_DRIVERS = 20
MOST_CURVES = 3
#: The explained rows that a curve is a mean of.
_CURVE_ROWS = 16


def top_drivers(
    explainer: ModelExplainer, X: Matrix, contributions: Matrix, table: Table | None
) -> Iterator[tuple[FeatureGroup, dict[str, Any]]]:
    """Yield the groups whose contributions to the rows `X` are largest, each with its figures.

    `table` has the cells of those rows, if they are real.
    """
    importances = to_dense(abs(contributions).mean(axis=0)).ravel().round(9)
    order = np.argsort(-importances, kind="stable")[:MOST_DRIVERS]
    for rank, number in enumerate(order[importances[order] > 0], start=1):
        group = explainer.groups[number]
        own = to_dense(contributions[:, number]).ravel()
        figures = {"rank": rank, "column": group.column, "word": group.word}
        figures |= {"importance": importances[number], "mean": own.mean().round(9)}
        features = group.features
        usual = to_dense(explainer.background.rows[:, features].mean(axis=0)).ravel()
        encoded = to_dense(X[:, features])
        raises = group.direction(encoded, own, usual, explainer.terciles[:, features])
        is_blank = blank_cells(None if group.word else table, group.column, len(own))
        if own[is_blank].sum() > np.abs(own[~is_blank]).sum():
            raises = "blank"
        yield group, figures | {"raises": raises}


def curve(
    predictor: Predictor, explainer: ModelExplainer, group: FeatureGroup, X: Matrix, sample: Matrix
) -> Iterator[tuple[Any, Array, Array]]:
    """Set a column to each of some values, in the rows `X` and in the background rows.

    Yield each value with both sets' mean scores for every label. The values are taken from `X` and
    from a `sample` of all rows.
    """
    points = group.curve_points(*(to_dense(rows[:, group.features]) for rows in (X, sample)))
    if points is not None:
        values, settings = points
        explained = X[evenly(np.arange(X.shape[0]), _CURVE_ROWS)]
        means = [
            _mean_scores(predictor, rows, group, settings)
            for rows in (explained, explainer.background.rows)
        ]
        yield from zip(values, *means, strict=True)


def _mean_scores(predictor: Predictor, X: Matrix, group: FeatureGroup, settings: Array) -> Array:
    n_rows, n_features = X.shape
    placing = sparse.eye(n_features, format="csr")[group.features]
    is_other = np.ones(n_features)
    is_other[group.features] = 0
    others = sparse.csr_matrix(X).multiply(is_other).tocsr()
    changed = sparse.csr_matrix(settings.repeat(n_rows, axis=0)) @ placing
    rows = others[np.tile(np.arange(n_rows), len(settings))] + changed
    return predictor.scores(best_layout(rows)).reshape(len(settings), n_rows, -1).mean(axis=1)


@dataclass(frozen=True, eq=False)
class Explanation(Reportable):
    """What drives each label of a model, on the rows that it flags.

    A contribution is how far one column, or one word of a text, moves a row's score from the
    label's `baseline`. A row's contributions and the baseline add up to its `total`.

    Attributes
    ----------
    scale : {"log odds", "raw score", "score"}
        What the totals are: the log odds of the score, a class's score before the classes are
        made to add up to 1, or the score itself.
    method : {"exact", "sampled", "propagated"}
        How the Shapley values were worked out.
    source : {"data", "training rows", "made-up rows", "weights"}
        What was explained. All but the first come from the model itself.
    rows : int
        How many rows that source has.
    labels : DataFrame
        A row per label: its `name`, `baseline` and `threshold`, how many rows were `flagged` and
        `explained`, and a `status` that says whether held-out rows showed it to be "learnt".
    patterns : DataFrame
        For each `label`, a few sets of `conditions` that raise its score together, and the number
        of explained `rows` that meet them all and fit no earlier set. A condition has a `column`,
        a `word` if that is text, and a `state` such as "high".
    drivers : DataFrame
        For each `label`, by `rank`: a `column`, a `word` if that is text, the mean size of its
        contributions (`importance`), their `mean`, and the values for which it `raises` the score.
    curves : DataFrame
        For the top columns of each `label`, the mean score when the `column` is set to a `value`:
        of the `explained` rows, and of the `background` rows.
    scores : DataFrame
        The `score` and `total` of each explained `row` (counted from 1) and `label`, and if data
        were given, its strongest `reasons`.
    contributions : DataFrame
        Each `contribution` that is not 0, by `row`, `label`, `column` and `word`.
    notes : list of str
    model, file : str
        The names of the model, and of the data if any were given.
    """

    scale: str
    method: str
    source: str
    rows: int
    labels: pd.DataFrame = field(repr=False)
    drivers: pd.DataFrame = field(repr=False)
    patterns: pd.DataFrame = field(repr=False)
    curves: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    contributions: pd.DataFrame = field(repr=False)
    notes: list[str] = field(repr=False)
    model: str = field(repr=False)
    file: str = field(repr=False)
    #: Returns what a page shows of each explained row, by its number. It is slow.
    row_views: Callable[[], dict[int, RowView]] | None = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the `drivers`."""
        return self.drivers.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the figures of single rows, as strict JSON values."""
        of_rows = ("scores", "contributions", "row_views", "model", "file")
        return json_values({key: value for key, value in vars(self).items() if key not in of_rows})


#: The rows from which a curve learns the values that its column takes.
_SAMPLE_ROWS = 500
_MOST_REASONS = 3
#: The columns of three frames, with the types that they have even if a label adds no row.
_DRIVER_TYPES = {"label": TEXT, "rank": int, "column": TEXT, "word": TEXT}
_DRIVER_TYPES |= {"importance": float, "mean": float, "raises": TEXT}
_PATTERN_TYPES = {"label": TEXT, "conditions": object, "rows": int}
_CURVE_TYPES = {"label": TEXT, "column": TEXT, "value": object}
_CURVE_TYPES |= {"explained": float, "background": float}


def explain(
    model: Model,
    data: Source | Dataset | None = None,
    *,
    labels: Names = None,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> Explanation:
    """Say which columns drive each label, by the Shapley values of rows that the model flags.

    A column of text is explained by its words, and any other column as a whole. For the reasons
    of each single row, see the argument `why` of `Model.predict`.

    Parameters
    ----------
    model : Model
    data : path, frame or Dataset, optional
        Rows to explain, which need no labels. By default the model's own are used: training rows
        if it holds any, and otherwise rows that were made up from them.
    labels : list of str, optional
        Explain only these.
    n_jobs, progress
        As in `compare`.
    **reading
        The arguments of `read` in which a new file may differ, such as `sheet` and `decimal`.

    Returns
    -------
    Explanation

    References
    ----------
    Lundberg and Lee, "A Unified Approach to Interpreting Model Predictions".

    Examples
    --------
    >>> import skewless as sk
    >>> rows = sk.make_sample(600)
    >>> model = sk.train(sk.read(rows, labels="faults", drop="remark"), "plain")
    >>> drivers = sk.explain(model, rows, labels="overheating").to_frame()
    >>> drivers.loc[0, ["column", "raises"]].tolist()
    ['temperature', 'high']
    """
    if not isinstance(model, Model):
        raise InputError(f"Expected a Model, from train or load, not {type(model).__name__}.")
    wanted = _label_numbers(model, labels)
    with thread_limit(n_jobs):
        progress(0, len(wanted) + 1, "Scoring rows")
        explainer = model.explainer
        if data is None:
            candidates = rows_of_model(model, explainer)
        else:
            candidates = rows_of_data(model, data, stated_options(reading))
        flagged = model.decide(candidates.scores) == 1
        sample = candidates.encode(evenly(np.arange(len(flagged)), _SAMPLE_ROWS))
        parts = []
        for done, label in enumerate(wanted, start=1):
            progress(done, len(wanted) + 1, f"Explaining {model.label_names[label]}")
            rows = candidates.choose(label, flagged[:, label], len(wanted))
            parts.append(_of_label(model, explainer, candidates, label, rows, sample))

    frames = {key: pd.concat([part[key] for part in parts], ignore_index=True) for key in parts[0]}
    table = pd.DataFrame({"name": model.label_names, "baseline": explainer.baseline})
    table["threshold"] = np.where(model.thresholds < NEVER, model.thresholds, np.nan)
    table["flagged"] = flagged.sum(axis=0)
    table["status"] = None if model.rule.held_out is None else model.to_frame()["status"]
    table = table.iloc[wanted].reset_index(drop=True)
    table["explained"] = [len(part["scores"]) for part in parts]
    read = candidates.read
    weight_notes = unused_weights_notes(data, "explain") if isinstance(data, Dataset) else []
    shown = np.unique(frames["scores"]["row"]) - 1
    return Explanation(
        explainer.scale,
        explainer.method,
        candidates.source,
        len(flagged),
        table,
        **frames,
        notes=_notes(table, candidates.source) + weight_notes,
        model=model.title,
        file=read.name if read else "",
        row_views=partial(_views, model.schema, read.raw.table.take(shown), shown)
        if read
        else None,
    )


def _views(schema: TableSchema, table: Table, rows: Array) -> dict[int, RowView]:
    return dict(zip((rows + 1).tolist(), row_views(schema, table), strict=True))


def _label_numbers(model: Model, labels: Names) -> list[int]:
    names = model.label_names
    try:
        return [names.index(name) for name in resolve(labels, names) or names]
    except MissingColumnError as error:
        choices = suggestion(error.name, names)
        raise InputError(f"The model has no label {error.name!r}; {choices}") from None


def _of_label(
    model: Model,
    explainer: ModelExplainer,
    candidates: Candidates,
    label: int,
    rows: Array,
    sample: Matrix,
) -> dict[str, pd.DataFrame]:
    """Return one label's part of each of an explanation's frames."""
    name = model.label_names[label]
    X = candidates.encode(rows)
    table = candidates.read.features.take(rows) if candidates.read else None
    if table is not None:
        explainer = explainer.with_names_from(table, X)
    values, totals = explainer.explain(X, np.arange(len(rows)), np.full(len(rows), label), table)
    drivers = list(top_drivers(explainer, X, values, table))

    points = []
    for group, _ in drivers[:MOST_CURVES]:
        if candidates.source != "weights":
            for value, explained, background in curve(model.predictor, explainer, group, X, sample):
                points.append((name, group.column, value, explained[label], background[label]))
    entries = values.tocoo()
    groups = [explainer.groups[number] for number in entries.col]
    contributions = {
        "row": rows[entries.row] + 1,
        "label": name,
        "column": pd.array([group.column for group in groups], TEXT),
        "word": pd.array([group.word for group in groups], TEXT),
        "contribution": entries.data,
    }
    scores = {"row": rows + 1, "label": name, "score": candidates.scores[rows, label]}
    if table is not None:
        labels = [label] * len(rows)
        reasons = explainer.reasons(table, X, np.arange(len(rows)), labels, values, _MOST_REASONS)
        scores["reasons"] = [*map(in_words, reasons)]
    patterns = [
        (name, [_condition(explainer.groups[at], state) for at, state in conditions], count)
        for conditions, count in find_patterns(explainer, X, values, sample, table)
    ]
    records = [figures | {"label": name} for _, figures in drivers]
    return {
        "drivers": pd.DataFrame(records, columns=list(_DRIVER_TYPES)).astype(_DRIVER_TYPES),
        "patterns": pd.DataFrame(patterns, columns=list(_PATTERN_TYPES)).astype(_PATTERN_TYPES),
        "curves": pd.DataFrame(points, columns=list(_CURVE_TYPES)).astype(_CURVE_TYPES),
        "scores": pd.DataFrame(scores | {"total": totals}),
        "contributions": pd.DataFrame(contributions),
    }


def _condition(group: FeatureGroup, state: str | None) -> dict[str, str | None]:
    return {"column": group.column, "word": group.word, "state": state}


def _notes(labels: pd.DataFrame, source: str) -> list[str]:
    notes = []
    unflagged = labels["name"][labels["flagged"] == 0]
    if len(unflagged) and source != "weights":
        notes.append(
            f"No row is flagged for {listed(unflagged)}, so the {FEWEST_ROWS} with the highest "
            "scores are explained."
        )
    unlearnt = labels["name"][labels["status"].isin(["not above chance", "too few to tell"])]
    if len(unlearnt):
        notes.append(
            f"Held-out rows did not show that the model beats chance for {listed(unlearnt)}, "
            "so those drivers may be all noise."
        )
    return notes
