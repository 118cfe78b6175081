"""skewless evaluate"""

import skewless as sk
from skewless.cli.options import (
    Corrections,
    Data,
    EmbeddingSource,
    Jobs,
    Json,
    ModelFile,
    ReadFlags,
    ReportOut,
)
from skewless.cli.output import check_reports, present


def evaluate(
    model: ModelFile,
    data: Data,
    *,
    report: ReportOut = None,
    corrections: Corrections = None,
    embedding_model: EmbeddingSource = None,
    spelling: ReadFlags,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How good is a saved model on new labelled rows?"""
    check_reports(report, (), [model, data, *spelling.files])
    result = sk.evaluate(
        sk.load(model, embedding_model=embedding_model),
        data,
        corrections=corrections,
        **vars(spelling),
    )
    present(result, as_json, reports=[report])
