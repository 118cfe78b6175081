"""skewless info"""

from skewless.cli.options import Json, ModelFile, ReportOut
from skewless.cli.output import check_outputs, present


def info(model: ModelFile, *, report: ReportOut = None, as_json: Json = False) -> None:
    """Where did a saved model come from, how good was it, and what does it hold?"""
    from skewless.model.loading import read_model

    check_outputs([model], report=report)
    present(read_model(model), as_json, reports=[report])
