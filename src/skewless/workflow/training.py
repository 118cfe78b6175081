"""`train`: one method fitted on all rows, as a model that can be saved."""

import numpy as np

from skewless.classify.base import CERTAIN_MARGIN, THRESHOLD_FOLDS
from skewless.classify.linear_svm import margins
from skewless.classify.thresholds import Aim, tune_thresholds
from skewless.core.checks import draw_seeds
from skewless.core.targets import has_both_classes
from skewless.core.words import listed
from skewless.io.dataset import Dataset
from skewless.model.encoding import Encoding
from skewless.model.schema import Schema
from skewless.model.trained import LinearScorer, Model
from skewless.selection.ensemble import EnsembleSelector
from skewless.splitting.folds import inner_folds
from skewless.workflow.common import Progress, check_learnable, no_progress, warnings_as_notes
from skewless.workflow.methods import find_method
from skewless.workflow.ranking import Size, parse_size, rank_columns


def train(
    data: Dataset,
    method: str = "nanuml-50",
    *,
    threshold: str | None = "f1",
    keep: Size | None = None,
    selector: EnsembleSelector | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Fit the encoding, any selection, a linear SVM per label, and thresholds.

    Parameters
    ----------
    method : str, default="nanuml-50"
        One of `compare`'s. The default may improve between releases.
    threshold : None, "f1", "precision>=P" or "recall>=R", default="f1"
        What to tune each threshold for. The scores come from three folds, in each of which
        every step is fitted again.
    keep : count, share, "10%" or "auto", optional
        Select this many columns with `selector` first. The model then needs only those.
    """
    check_learnable(data)
    aim = None if threshold is None else Aim.parse(threshold)
    chosen = find_method(method, len(data))
    target, seed = data.target(), draw_seeds(random_state, 1)[0]
    selector = selector or EnsembleSelector(random_state=seed, n_jobs=n_jobs)
    folds = inner_folds(target.matrix, THRESHOLD_FOLDS, data.groups, seed) if aim else []
    size = None if keep is None else parse_size(keep)

    def fit(rows: Dataset, size: Size | None) -> tuple[list[str], Encoding, LinearScorer]:
        columns = rows.learnt_columns
        if size is not None:
            ranking = rank_columns(rows, selector, size)
            columns = ranking.best(ranking.kept, rows)
        encoding = Encoding.fit(rows, columns)
        model = chosen.new_classifier("linear", seed, n_jobs)
        model.fit(encoding.transform(rows.features), rows.target().unchecked())
        scorer = LinearScorer(model.coef_, model.intercept_)
        if target.classes is not None:
            scorer = _per_class(scorer, model.classes_.astype(int), len(target.classes))
        return columns, encoding, scorer

    notes: list[str] = []
    thresholds, missed = np.zeros(len(data.label_names)), list[int]()
    with warnings_as_notes(notes):
        progress(0, 1 + len(folds), "Training")
        columns, encoding, scorer = fit(data, size)
        scores = np.empty(data.Y.shape)
        for done, (fitting, held_out) in enumerate(folds, start=1):
            progress(done, 1 + len(folds), "Tuning thresholds")
            _, encoded, part = fit(data.take(fitting), size and len(columns))
            X = encoded.transform(data.features.take(held_out))
            scores[held_out] = margins(X, part.coef, part.intercept)
    if aim is not None:
        cuts, missed = tune_thresholds(target, scores[:, -target.matrix.shape[1] :], aim, 0.0)
        thresholds = cuts if len(cuts) == len(thresholds) else np.append(-cuts, cuts)

    if len(constant := data.Y.columns[~has_both_classes(target.per_class())]):
        notes.append(
            f"Only one class occurs for {listed(constant)}, so the prediction is constant."
        )
    unreached = data.Y.columns[missed].tolist()
    return Model(
        method, threshold, thresholds, unreached, Schema.of(data, columns), encoding, scorer, notes
    )


def _per_class(scorer: LinearScorer, seen: np.ndarray, n_classes: int) -> LinearScorer:
    """Give every class its own line: both of two classes, and those that these rows lack."""
    signs = np.array([-1, 1]) if len(seen) == 2 else np.ones(len(seen))
    coef = np.zeros((n_classes, scorer.coef.shape[1]))
    intercept = np.full(n_classes, -CERTAIN_MARGIN)
    coef[seen], intercept[seen] = signs[:, None] * scorer.coef, signs * scorer.intercept
    return LinearScorer(coef, intercept)
