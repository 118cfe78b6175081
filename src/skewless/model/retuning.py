"""Setting a model's thresholds from held-out scores."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.data.schema import ReadOptions
from skewless.io.loading import Source
from skewless.metrics.estimates import count_outcomes
from skewless.thresholds.held_out import HeldOutScores
from skewless.thresholds.policy import Policies, Threshold, names_labels_only

if TYPE_CHECKING:
    from skewless.model.model import Model

_ON_GIVEN_ROWS = (
    "Thresholds and held-out measures come from the rows that retuning was given. If the model "
    "was trained on those rows, they promise too much."
)


def with_policies(model: "Model", held_out: HeldOutScores, policies: Policies | None) -> "Model":
    """Return the model with thresholds that meet `policies`; for None, its default ones."""
    names = model.label_names
    thresholds = np.full(len(names), model.scale.default)
    missed: list[int] = []
    if policies is not None:
        thresholds, missed = held_out.choose(policies, names)
    elif held_out.exclusive and len(names) == 2:
        thresholds[0] = model.scale.total - thresholds[1]
    if not np.array_equal(thresholds, model.thresholds):
        held_out = replace(held_out, flagged=None, hits=None)
    return replace(
        model,
        threshold=policies.format() if policies else None,
        confidence=policies.confidence if policies else None,
        thresholds=thresholds,
        unreached_labels=[names[label] for label in missed],
        held_out=held_out,
    )


def with_exact_counts(model: "Model", truth: Array, scores: Array) -> "Model":
    """Record what the thresholds flag among the held-out rows that have scores."""
    assert model.held_out is not None
    scored = ~np.isnan(scores).any(axis=1)
    counts = count_outcomes(truth[scored], model.decide(scores[scored]))
    exact = {name: counts[name].to_numpy() for name in ("flagged", "hits")}
    return replace(model, held_out=replace(model.held_out, **exact))


def changed_policies(
    model: "Model", threshold: Threshold, confidence: float | None
) -> Policies | None:
    """Read `threshold`. If it only names single labels, the others keep the model's policies."""
    new = Policies.parse(threshold)
    if new is None or model.schema.label_style == "class" or not names_labels_only(threshold):
        return Policies.parse(threshold, confidence)
    old = Policies.parse(model.threshold) or Policies.parse(model.scale.default)
    assert old is not None
    names = model.label_names
    by_label = {names[at]: one for at, one in (old.named(names) | new.named(names)).items()}
    if confidence is None and any(one.is_promise for one in [old.default, *by_label.values()]):
        confidence = model.confidence
    return Policies.parse(Policies(old.default, by_label).format(), confidence)


def retune(
    model: "Model",
    policies: Policies | None,
    data: Source | Dataset | None,
    spelling: ReadOptions,
    corrections: Source,
) -> "Model":
    """Do the work of `Model.retune`."""
    if data is None:
        if corrections is not None:
            raise InputError("`corrections` apply to labelled rows, so give those rows too.")
        if model.held_out is None:
            raise InputError(
                "This model has no held-out scores, as files from earlier releases have none. "
                "Give it `data`, labelled rows that it was not trained on, or train it again."
            )
        return with_policies(model, model.held_out, policies)
    sheet = model.schema.load(data, spelling)
    truth = model.schema.labels(data, sheet, corrections)[0].to_numpy()
    scores = np.vstack(list(model.score_batches(sheet, spelling)))
    target = Target.of_columns(truth, model.label_names, model.schema.label_style == "class")
    # New rows may not be calibrated as the training rows were, so their labels decide.
    scale = replace(model.scale, f1_rule="guarded")
    held_out = HeldOutScores.of(target, scores[:, -len(target.names) :], scale)
    model = replace(model, notes=list(dict.fromkeys([*model.notes, _ON_GIVEN_ROWS])))
    return with_exact_counts(with_policies(model, held_out, policies), truth, scores)
