"""What a model's parts hold of its training data, and of a pretrained model."""

from collections.abc import Iterator

from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.encoder import TableEncoder
from skewless.columns.number import NumberSummary
from skewless.columns.pretrained import EmbeddingModel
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

    `rows` are scaled copies of training rows, at most; `averaged_rows` are means of a few.
    Each of the `quantiles` is one value of one column.
    `median_rows` and `mixed_rows` are the `rows` and `examples` of its `Background`.
    """
    held = {"rows": 0, "labelled_rows": 0, "averaged_rows": 0}
    for part in _parts(predictor):
        if isinstance(part, Kernel):
            held["rows"] += part.centres.shape[0]
        elif isinstance(part, NeighborCounts):
            held["labelled_rows"] += part.rows.shape[0]
        elif isinstance(part, Distances):
            held["averaged_rows"] += part.centres.shape[0]
    held["median_rows"] = background.rows.shape[0] if background else 0
    held["mixed_rows"] = background.examples.shape[0] if background else 0
    if provenance is not None:
        held["rows"] = min(held["rows"], provenance.rows)
    held |= {"categories": 0, "terms": 0}
    for encoder in encoding.encoders:
        for name, count in encoder.names_held().items():
            held[name] = held.get(name, 0) + count
    summaries = reference.columns if reference else []
    held["quantiles"] = sum(one.cuts.size for one in summaries if isinstance(one, NumberSummary))
    return held


def embedding_model(encoding: TableEncoder) -> EmbeddingModel | None:
    """Return the pretrained model that embeds its texts, if it has one."""
    encoders = encoding.encoders
    return next((one.model for one in encoders if isinstance(one, EmbeddingEncoder)), None)


def _parts(predictor: Predictor) -> Iterator[Predictor]:
    yield predictor
    for member in getattr(predictor, "members", ()):
        yield from _parts(member)
