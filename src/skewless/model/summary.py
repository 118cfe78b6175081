"""What a model can say of itself: how good each label was, and what it holds of its data."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.molecule import FingerprintEncoder
from skewless.io.pretrained.model import EmbeddingModel
from skewless.metrics.estimates import label_estimates
from skewless.predictors.base import Predictor
from skewless.predictors.kernel import Distances, Kernel
from skewless.predictors.neighbors import NeighborCounts
from skewless.thresholds.choice import NEVER, best_precision
from skewless.thresholds.held_out import assign_policies
from skewless.thresholds.policy import Policies, ThresholdPolicy

if TYPE_CHECKING:
    from skewless.model.model import Model


def label_table(model: "Model") -> pd.DataFrame:
    """Return a row per label. Without held-out scores, it has only the first five columns.

    `reachable` is the highest precision that could be asked of a label that misses its floor.
    """
    names = model.label_names
    policies = _policies(model)
    table = pd.DataFrame({"name": names, "threshold": model.thresholds})
    table["reached"] = ~table["name"].isin(model.unreached_labels)
    table["policy"] = [str(policies.get(label, "none")) for label in range(len(names))]
    table["off"] = model.thresholds >= NEVER
    if model.held_out is None:
        return table
    table = table.join(label_estimates(model.held_out.counts(model.thresholds)))
    table["reachable"] = np.nan
    for label in np.flatnonzero(~table["reached"]).tolist():
        if policies[label].goal == "precision":
            curve = model.held_out.curves[label]
            table.loc[label, "reachable"] = best_precision(curve, model.confidence)
    return table


def _policies(model: "Model") -> dict[int, ThresholdPolicy]:
    policies = Policies.parse(model.threshold)
    if policies is None:
        return {}
    names = model.label_names
    if model.held_out is None:
        return dict.fromkeys(range(len(names)), policies.default)
    positives = [curve.positives for curve in model.held_out.curves]
    return assign_policies(policies, names, positives, exclusive=model.held_out.exclusive)


def training_data_held(model: "Model") -> dict[str, int]:
    """Count what of the training table is in the file, since people pass such files on.

    `rows` are scaled copies of training rows, at most; `averaged_rows` are means of a few.
    Each of the `quantiles` is one value of one column.
    `median_rows` and `mixed_rows` are the `rows` and `examples` of its `Background`.
    """
    held = {"rows": 0, "labelled_rows": 0, "averaged_rows": 0}
    for part in _parts(model.predictor):
        if isinstance(part, Kernel):
            held["rows"] += part.centres.shape[0]
        elif isinstance(part, NeighborCounts):
            held["labelled_rows"] += part.rows.shape[0]
        elif isinstance(part, Distances):
            held["averaged_rows"] += part.centres.shape[0]
    held["median_rows"] = model.background.rows.shape[0] if model.background else 0
    held["mixed_rows"] = model.background.examples.shape[0] if model.background else 0
    if model.provenance is not None:
        held["rows"] = min(held["rows"], model.provenance.rows)
    for name in ("categories", "terms"):
        held[name] = sum(len(getattr(encoder, name, ())) for encoder in model.encoding.encoders)
    for encoder in model.encoding.encoders:
        if isinstance(encoder, FingerprintEncoder):
            held["substructures"] = held.get("substructures", 0) + len(encoder.substructures)
    numbers = model.baseline.numbers.values() if model.baseline else ()
    held["quantiles"] = sum(summary.cuts.size for summary in numbers)
    return held


def embedding_model(model: "Model") -> EmbeddingModel | None:
    """Return the pretrained model that embeds its texts, if it has one."""
    encoders = model.encoding.encoders
    return next((one.model for one in encoders if isinstance(one, EmbeddingEncoder)), None)


def _parts(predictor: Predictor) -> Iterator[Predictor]:
    yield predictor
    for member in getattr(predictor, "members", ()):
        yield from _parts(member)
