"""What a model's parts hold of its training data, and of a pretrained model."""

from collections.abc import Iterator

from skewless.columns.embeddings import EmbeddingEncoder
from skewless.columns.encoder import TableEncoder
from skewless.columns.molecule import FingerprintEncoder
from skewless.inspection.background import Background
from skewless.inspection.drift import ReferenceStats
from skewless.io.pretrained.model import EmbeddingModel
from skewless.model.provenance import Provenance
from skewless.predictors.base import Predictor
from skewless.predictors.kernel import Distances, Kernel
from skewless.predictors.neighbors import NeighborCounts


def training_data_held(
    predictor: Predictor,
    encoding: TableEncoder,
    background: Background | None,
    baseline: ReferenceStats | None,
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
    for name in ("categories", "terms"):
        held[name] = sum(len(getattr(encoder, name, ())) for encoder in encoding.encoders)
    for encoder in encoding.encoders:
        if isinstance(encoder, FingerprintEncoder):
            held["substructures"] = held.get("substructures", 0) + len(encoder.substructures)
    numbers = baseline.numbers.values() if baseline else ()
    held["quantiles"] = sum(summary.cuts.size for summary in numbers)
    return held


def embedding_model(encoding: TableEncoder) -> EmbeddingModel | None:
    """Return the pretrained model that embeds its texts, if it has one."""
    encoders = encoding.encoders
    return next((one.model for one in encoders if isinstance(one, EmbeddingEncoder)), None)


def _parts(predictor: Predictor) -> Iterator[Predictor]:
    yield predictor
    for member in getattr(predictor, "members", ()):
        yield from _parts(member)
