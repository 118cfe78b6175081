"""skewless check"""

from typing import Annotated

from typer import Exit, Option

import skewless as sk
from skewless.cli.options import (
    Data,
    EmbeddingSource,
    Jobs,
    Json,
    ModelFile,
    NewRowFlags,
    ReportOut,
)
from skewless.cli.output import check_outputs, present

#: The exit code for a finding under --strict.
FOUND = 3


def check(
    model: ModelFile,
    data: Data,
    *,
    strict: Annotated[bool, Option("--strict", help="Exit with 3 if there is a finding.")] = False,
    report: ReportOut = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Are new rows like those that a saved model learnt from?"""
    check_outputs([model, data, *reading.files], report=report)
    result = sk.load(model, embedding_model=embedding_model).check(data, **vars(reading))
    present(result, as_json, reports=[report])
    if strict and result.findings:
        raise Exit(FOUND)
