"""skewless evaluate"""

import warnings

import skewless as sk
from skewless.cli.options import (
    BlankLabels,
    Corrections,
    Data,
    EmbeddingSource,
    Jobs,
    Json,
    ModelFile,
    NewRowFlags,
    ReportOut,
)
from skewless.cli.output import check_outputs, present


def evaluate(
    model: ModelFile,
    data: Data,
    *,
    report: ReportOut = None,
    blank_labels: BlankLabels = None,
    corrections: Corrections = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How good is a saved model on new labelled rows?"""
    check_outputs([model, data, *(corrections or ()), *reading.files], report=report)
    trained = sk.load(model, embedding_model=embedding_model)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* were training rows")  # the result says so at its top
        result = sk.evaluate(
            trained, data, blank_labels=blank_labels, corrections=corrections, **vars(reading)
        )
    present(result, as_json, reports=[report])
