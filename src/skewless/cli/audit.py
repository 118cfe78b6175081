"""skewless audit"""

from typing import Annotated

from typer import Argument, Option

import skewless as sk
from skewless.cli.locations import location
from skewless.cli.options import (
    ColumnFlags,
    Jobs,
    Json,
    ReadFlags,
    ReportOut,
    Seed,
    Split,
    Stack,
    TableOut,
)
from skewless.cli.output import check_outputs, present
from skewless.core.errors import InputError
from skewless.core.locations import Location


def audit(
    data: Annotated[
        list[Location],
        Argument(metavar="DATA...", parser=location, help="One file, or more with --stack."),
    ],
    *,
    output: TableOut = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many labels to list.")] = 100,
    report: ReportOut = None,
    stack: Stack = False,
    split: Split = "auto",
    columns: ColumnFlags,
    reading: ReadFlags,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Which labels are probably wrong? Review the list, and pass it to --corrections."""
    from skewless.report.terminal import progress_bar

    check_outputs([*data, *columns.files, *reading.files], table=output, report=report)
    if len(data) > 1 and not stack:
        raise InputError("An audit is of one table; add --stack to read these files as one.")
    if columns.label_delay is not None:
        raise InputError(
            "An audit judges each row by both earlier and later ones, so --label-delay has no "
            "effect; leave it out."
        )
    dataset = columns.read(data, reading, jobs)
    with progress_bar() as progress:
        result = sk.audit(
            dataset, top, split=split, random_state=seed, n_jobs=jobs, progress=progress
        )
    present(result, as_json, table=result.suspects, output=output, reports=[report])
