"""skewless explain"""

from typing import Annotated

from typer import Argument, Option

import skewless as sk
from skewless.cli.locations import location
from skewless.cli.options import EmbeddingSource, Jobs, Json, ModelFile, NewRowFlags, ReportOut
from skewless.cli.output import check_outputs, present
from skewless.core.locations import Location


def explain(
    model: ModelFile,
    data: Annotated[
        Location | None,
        Argument(
            metavar="[DATA]",
            parser=location,
            help="Rows to explain; by default, those that the model holds.",
        ),
    ] = None,
    *,
    labels: Annotated[str | None, Option(metavar="NAMES", help="Explain only these.")] = None,
    report: ReportOut = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Which columns drive each label of a saved model?"""
    from skewless.report.terminal import progress_bar

    check_outputs([model, data, *reading.files], report=report)
    trained = sk.load(model, embedding_model=embedding_model)
    with progress_bar() as progress:
        result = sk.explain(trained, data, labels=labels, progress=progress, **vars(reading))
    present(result, as_json, reports=[report])
