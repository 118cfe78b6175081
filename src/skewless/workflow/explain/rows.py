"""Which rows are explained: some of those that the model flags, in the data or in itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skewless.core.checks import best_layout
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix
from skewless.io.dataset import Dataset
from skewless.io.reading import Source
from skewless.model.explaining.explainer import ModelExplainer
from skewless.model.explaining.held_rows import held_rows
from skewless.model.model import Model
from skewless.model.rows import as_table
from skewless.model.schema import Spelling
from skewless.model.scoring import table_scores
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import Steps
from skewless.predictors.linear import Linear

#: The rows that are explained for one label, at most and at least, and for all labels together.
MOST_ROWS = 100
FEWEST_ROWS = 5
ROWS_IN_ALL = 1500


@dataclass(frozen=True)
class Candidates:
    """Rows that could be explained, with their scores. `encode` gives the features of some."""

    source: str
    scores: Array
    encode: Callable[[Array], Matrix]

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


def rows_of_data(model: Model, data: Source | Dataset, spelling: Spelling) -> Candidates:
    """Read and score the user's rows."""
    sheet = model.schema.load(as_table(data, model.schema), spelling)
    table = model.schema.features(sheet, spelling)
    scores = np.vstack(list(table_scores(model, table)))
    return Candidates("data", scores, lambda rows: model.encoding.transform(table.take(rows)))


def rows_of_model(model: Model, explainer: ModelExplainer) -> Candidates:
    """Score the rows that the model holds, or that can be made from what it holds."""
    source = "training rows"
    X = held_rows(model.predictor)
    if X is None and explainer.background.examples.shape[0]:
        source = "made-up rows"
        X = explainer.background.examples
    steps = model.predictor.members if isinstance(model.predictor, Steps) else [model.predictor]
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
    categories = [group.features for group in explainer.groups if group.kind == "category"]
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
