"""`train`: one method fitted on all rows, as a model that can be saved."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skewless.classify.auto import AutoClassifier
from skewless.classify.base import THRESHOLD_FOLDS
from skewless.classify.blend.stacking import Blend
from skewless.classify.thresholds import ThresholdPolicy, tune_on_chances, tune_thresholds
from skewless.core.checks import draw_seeds
from skewless.core.cluster import Scheduler, connect, run_jobs
from skewless.core.errors import InputError
from skewless.core.targets import has_both_classes
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.encoding.table import TableEncoder
from skewless.io.dataset import Dataset
from skewless.methods.names import find_method
from skewless.methods.search import choose_algorithm
from skewless.methods.spec import Method, Setup
from skewless.methods.table import can_save
from skewless.model.column_ranking import Size, parse_size, rank_columns
from skewless.model.model import Model
from skewless.model.saving import linear_scorer
from skewless.model.schema import Schema
from skewless.model.scorers import Scorer
from skewless.selection.ensemble import EnsembleSelector
from skewless.splitting.folds import inner_folds
from skewless.workflow.common import Progress, check_learnable, no_progress, warnings_as_notes


def train(
    data: Dataset,
    method: str = "auto",
    *,
    threshold: str | None = "f1",
    keep: Size | None = None,
    selector: EnsembleSelector | None = None,
    algorithm: str = "exact",
    scheduler: Scheduler = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Fit the encoding, any selection, a method and its thresholds on all rows.

    Parameters
    ----------
    method : str, default="auto"
        "auto", or one of `compare`'s methods that is linear, with any settings. The default, and
        what "auto" does, may improve between releases.
    threshold : None, "f1", "precision>=P" or "recall>=R", default="f1"
        What to tune each threshold for. "auto" has held-out scores of its own. Otherwise, and
        with `keep`, they come from three folds, in each of which every step is fitted again.
    keep : count, share, "10%" or "auto", optional
        Select this many columns with `selector` first. The model then needs only those.
    algorithm, scheduler
        As in `compare`.
    """
    check_learnable(data)
    chosen = find_method(method)
    if not can_save(chosen) or "threshold" in chosen.grid:
        raise InputError(
            f"{method} does not reduce to what a model file holds; train auto, or one of the "
            "linear methods that compare --list-methods marks."
        )
    threshold = chosen.settings.get("threshold", threshold)
    aim = None if threshold is None else ThresholdPolicy.parse(threshold)
    algorithm, notes = choose_algorithm(algorithm, len(data), {method: chosen})
    target = data.target()
    seed = draw_seeds(random_state, 1)[0]
    selector = selector or EnsembleSelector(random_state=seed, n_jobs=n_jobs)
    size = None if keep is None else parse_size(keep)
    recipe = _Recipe(data, chosen, Setup(algorithm=algorithm, n_jobs=n_jobs), selector, seed)
    blended = isinstance(chosen.estimator, AutoClassifier)
    refitted = aim and (size or not blended)
    folds = inner_folds(target.matrix, THRESHOLD_FOLDS, data.groups, seed) if refitted else []

    with connect(scheduler):
        progress(0, 1 + len(folds), "Training")
        # The folds keep as many columns as "auto" finds on all rows, so they wait for it.
        parts = [_fit(recipe, (None, size))] if size == "auto" else []
        size = len(parts[0].columns) if parts else size
        jobs = [(recipe, (rows, size)) for rows in [None, *folds][len(parts) :]]
        for part in run_jobs(_fit, jobs):
            parts.append(part)
            progress(len(parts), 1 + len(folds), "Tuning thresholds")

    whole = parts[0]
    usual = 0.5 if blended else 0.0
    thresholds = np.full(len(data.label_names), usual)
    missed = list[int]()
    if aim is not None:
        aim = replace(aim, wary=getattr(chosen.estimator, "_wary", True))
        if folds:
            scores = np.empty(target.matrix.shape)
            for (_, held_out), part in zip(folds, parts[1:], strict=True):
                scores[held_out] = part.held_out[:, -len(target.names) :]
            cuts, missed = tune_thresholds(target, scores, aim, usual)
        else:
            cuts, missed = tune_on_chances(target, whole.held_out, aim)
        thresholds = cuts if len(cuts) == len(thresholds) else np.append(2 * usual - cuts, cuts)

    notes += dict.fromkeys(note for part in parts for note in part.notes)
    if len(constant := data.Y.columns[~has_both_classes(target.per_class())]):
        notes.append(
            f"Only one class occurs for {listed(constant)}, so the prediction is constant."
        )
    unreached = data.Y.columns[missed].tolist()
    schema = Schema.of(data, whole.columns)
    return Model(
        method, threshold, thresholds, unreached, schema, whole.encoding, whole.scorer, notes
    )


@dataclass(frozen=True)
class _Recipe:
    data: Dataset
    method: Method
    setup: Setup
    selector: EnsembleSelector
    seed: int


class _Fit(NamedTuple):
    columns: list[str]
    encoding: TableEncoder
    scorer: Scorer
    held_out: Array
    notes: list[str]


def _fit(recipe: _Recipe, job: tuple[tuple[Array, Array] | None, Size | None]) -> _Fit:
    """Fit every step on all rows, or on a fold's training rows and then score its others."""
    (fold, size) = job
    setup = recipe.setup
    seed = recipe.seed
    notes = list[str]()
    rows = recipe.data if fold is None else recipe.data.take(fold[0])
    columns = rows.learnt_columns
    target = rows.target()
    held_out = np.empty(0)
    scorer: Scorer
    with warnings_as_notes(notes):
        if size is not None:
            ranking = rank_columns(rows, recipe.selector, size)
            columns = ranking.best(ranking.kept, rows)
        encoding = TableEncoder.fit(rows, columns)
        X = encoding.transform(rows.features)
        if isinstance(recipe.method.estimator, AutoClassifier):
            scorer, held_out = Blend.fit(X, target, None, rows.groups, seed, setup.n_jobs)
        else:
            method = recipe.method.tuned(
                X, target, rows.groups, replace(setup, threshold="f1"), seed
            )
            if fold is None and recipe.method.grid:
                found = ", ".join(f"{key}={method.settings[key]}" for key in recipe.method.grid)
                notes.append(f"Inner folds chose {found}.")
            untuned = replace(method, settings={**method.settings, "threshold": None})
            scorer = linear_scorer(untuned.fit(X, target, rows.groups, setup, seed), target)
    if fold is not None:
        X = encoding.transform(recipe.data.features.take(fold[1]))
        held_out = scorer.scores(X, setup.n_jobs)
    return _Fit(columns, encoding, scorer, held_out, notes)
