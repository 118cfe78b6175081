"""Running a graph in ONNX Runtime, beside the model that it was made from."""

import re
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.core.types import Array
from skewless.data.schema import AS_TRAINING
from skewless.deploy.onnx.inputs import OUTPUTS, Inputs
from skewless.model.alerter import Alerter

#: The most by which a score of the graph may differ from the model's.
TOLERANCE = 1e-4
#: The graph's features are dense. This many are held at once.
_BATCH_FEATURES = 2_000_000
_BATCH_ROWS = 250
_LOG_ONLY_FATAL = 4
#: The sentence that `Tensor.unless` puts in an error.
_STOPPED = re.compile(r"Name:'(.+ .+) \(_+\d+\)' Status Message: indices")


def run(graph: bytes, inputs: Inputs, rows: pd.DataFrame) -> tuple[Array, Array]:
    """Return a graph's scores and labels, for rows that `Inputs.feed` takes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # most steps are too small to share between threads
    options.log_severity_level = _LOG_ONLY_FATAL
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    size = min(_BATCH_ROWS, 1 + _BATCH_FEATURES // len(inputs.model.encoding.sources()))
    feed = inputs.feed(rows)
    batches = [
        session.run(OUTPUTS, {name: values[batch] for name, values in feed.items()})
        for batch in spans(len(rows), size)
    ]
    scores, labels = map(np.vstack, zip(*batches, strict=True))
    return scores, labels


def verify(graph: bytes, inputs: Inputs, rows: pd.DataFrame) -> float:
    """Return the largest difference in a score, or refuse a graph that disagrees with its model."""
    model = inputs.model
    # The rows need none of the joining or merging that training's file may have had.
    parsed = replace(model.schema, options=AS_TRAINING).read(rows)
    expected = np.vstack(list(model.score_batches(parsed.features)))
    try:
        scores, labels = run(graph, inputs, rows)
    except Exception as error:  # ONNX Runtime's errors share no other base
        if cause := _STOPPED.search(str(error).rpartition("running ")[2]):
            raise InputError(f"ONNX cannot take this model's values. {cause[1]}.") from None
        raise
    differences = np.abs(scores - expected)
    # The labels are judged by the graph's own scores, since a score may lie on a threshold.
    flags = Alerter(model.schema, model.rule, lambda _: [scores]).decide(parsed).flags
    is_right = (differences <= TOLERANCE) & (labels == flags)
    if n_wrong := int((~is_right.all(axis=1)).sum()):
        raise InputError(
            f"The ONNX graph disagrees with the model on {n_wrong:,} of {len(rows):,} made-up "
            f"rows, by up to {differences.max():.2g} in a score, so nothing was written."
        )
    return float(differences.max())
