"""What a model's parts hold of its training data, and of a pretrained model."""

from collections.abc import Iterator

from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.encoder import TableEncoder
from skewless.columns.number import NumberSummary
from skewless.columns.pretrained import EmbeddingModel
from skewless.columns.target import TargetEncoder
from skewless.inspection.background import Background
from skewless.inspection.drift import ReferenceStats
from skewless.model.provenance import Provenance
from skewless.predictors.base import Predictor
from skewless.predictors.kernel import Distances, Kernel
from skewless.predictors.neighbors import NeighborCounts


def training_data_held(
    predictor: Predictor,
    encoding: TableEncoder,
    background: Background | None,
    reference: ReferenceStats | None,
    provenance: Provenance | None,
) -> dict[str, int]:
    """Count what of the training table is in the file, since people pass such files on.

    `rows` are scaled copies of training rows, at most, and `labelled_rows` those whose labels can
    be read too. `averaged_rows` are means of a few rows, and `centres` are made from ten or more.
    `median_rows` are the `rows` of its `Background`, and `example_rows` its `examples`, or
    `mixed_rows` in an older file. `categories`, `terms` and `substructures` are spelt out, unlike
    `hashes`. Before format 5, each of the `quantiles` was the value of some row. `statistics` are
    the rates of a label among the rows of one value.
    """
    held = _rows_held(predictor)
    held["median_rows"] = background.rows.shape[0] if background else 0
    held |= {"mixed_rows": 0, "example_rows": 0}
    if background is not None:
        name = "mixed_rows" if background.has_real_values else "example_rows"
        held[name] = background.examples.shape[0]
    if provenance is not None:
        held |= {name: min(held[name], provenance.rows) for name in ("rows", "labelled_rows")}
    held |= {"categories": 0, "terms": 0, "hashes": 0}
    for encoder in encoding.encoders:
        for name, count in encoder.names_held().items():
            held[name] = held.get(name, 0) + count
    if rates := [one.rates for one in encoding.encoders if isinstance(one, TargetEncoder)]:
        held["statistics"] = sum(one.size for one in rates)
    summaries = reference.columns if reference else []
    held["quantiles"] = sum(one.cuts.size for one in summaries if isinstance(one, NumberSummary))
    return held


def _rows_held(predictor: Predictor) -> dict[str, int]:
    held = {"rows": 0, "labelled_rows": 0, "averaged_rows": 0, "centres": 0}
    for part in _parts(predictor):
        if isinstance(part, Kernel) and part.rows_per_centre > 1:
            held["centres"] += part.centres.shape[0]
        elif isinstance(part, Kernel):
            # The sign of a row's coefficient gives its label away.
            held["rows"] += part.centres.shape[0]
            held["labelled_rows"] += part.centres.shape[0]
        elif isinstance(part, NeighborCounts):
            held["rows"] += part.rows.shape[0]
            held["labelled_rows"] += part.rows.shape[0]
        elif isinstance(part, Distances):
            held["averaged_rows"] += part.centres.shape[0]
    return held


def privacy_notes(predictor: Predictor) -> list[str]:
    """Return a warning if a predictor works by keeping training rows, or means of a few."""
    held = _rows_held(predictor)
    if not held["rows"] and not held["averaged_rows"]:
        return []
    what = "its training rows and their labels" if held["rows"] else "means of a few training rows"
    return [
        f"This method predicts from {what}, so anyone who has the model's file can read them. "
        "Guard the file as you do the table, or train auto, which keeps no row."
    ]


def embedding_model(encoding: TableEncoder) -> EmbeddingModel | None:
    """Return the pretrained model that embeds its texts, if it has one."""
    encoders = encoding.encoders
    return next((one.model for one in encoders if isinstance(one, EmbeddingEncoder)), None)


def _parts(predictor: Predictor) -> Iterator[Predictor]:
    yield predictor
    for member in getattr(predictor, "members", ()):
        yield from _parts(member)
