"""skewless info"""

import skewless as sk
from skewless.cli.options import Json, ModelFile, ReportOut
from skewless.cli.output import check_reports, present


def info(model: ModelFile, *, report: ReportOut = None, as_json: Json = False) -> None:
    """Where did a saved model come from, how good was it, and what does it hold?"""
    check_reports(report, (), [model])
    present(sk.load(model), as_json, reports=[report])
