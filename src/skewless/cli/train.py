"""skewless train"""

from time import monotonic
from typing import Annotated, Literal

from typer import Argument, Option

import skewless as sk
from skewless.cli.locations import location
from skewless.cli.options import (
    AlertFlags,
    Algorithm,
    Classifier,
    ColumnFlags,
    Confidence,
    FilterFlags,
    Jobs,
    Json,
    MaxRows,
    ModelOut,
    Policy,
    ReadFlags,
    ReportOut,
    Scheduler,
    Seed,
    SelectorFlags,
    Split,
    Stack,
    metric_name,
    row_limit,
    rows_to_read,
)
from skewless.cli.output import check_outputs, save_model
from skewless.cli.startup import started
from skewless.core.errors import InputError
from skewless.core.locations import Location
from skewless.core.words import duration


def train(
    data: Annotated[
        list[Location],
        Argument(metavar="DATA...", parser=location, help="One file, or more with --stack."),
    ],
    *,
    output: ModelOut,
    method: Annotated[
        str, Option(metavar="NAME", help="Any of compare --list-methods, with any settings.")
    ] = "auto",
    classifier: Classifier = None,
    policy: Policy = ["f1"],  # noqa: B006 (Typer copies it)
    confidence: Confidence = None,
    alerts: AlertFlags,
    tune_thresholds: Annotated[
        bool,
        Option(help="Without tuning, the threshold is 0.5 for a probability and 0 for a margin."),
    ] = True,
    keep: Annotated[
        str | None, Option(metavar="SIZE", help="Select columns first: a share, a count, or auto.")
    ] = None,
    rank_by: Annotated[
        Literal["selector", "anova", "random"], Option(help="What ranks the columns for --keep.")
    ] = "selector",
    metric: Annotated[
        str, Option(metavar="NAME", help="The measure that chooses from a grid of settings.")
    ] = "macro_f1",
    report: ReportOut = None,
    stack: Stack = False,
    paper_filters: FilterFlags,
    split: Split = "auto",
    columns: ColumnFlags,
    reading: ReadFlags,
    selector: SelectorFlags,
    max_rows: MaxRows = "auto",
    time_limit: Annotated[
        float | None,
        Option(
            metavar="SECONDS", help="Finish in this time, reading included, by a smaller sample."
        ),
    ] = None,
    algorithm: Algorithm = "auto",
    scheduler: Scheduler = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Fit a method on all rows, and save the model."""
    from skewless.model.archive import check_model_output
    from skewless.report.reading import hint_at_history
    from skewless.report.terminal import progress_bar

    inputs = [*data, *columns.files, *reading.files]
    check_model_output(output, inputs)
    check_outputs([*inputs, output], report=report)
    if len(data) > 1 and not stack:
        raise InputError("A model learns from one table; add --stack to read these files as one.")
    dataset = columns.read(data, reading, jobs, rows_to_read(max_rows, policy, alerts), scheduler)
    with progress_bar() as progress:
        model = sk.train(
            dataset,
            method.lower(),
            threshold=policy if tune_thresholds else None,
            confidence=confidence,
            classifier=classifier,
            keep=keep,
            selector=selector.build(seed, jobs) if keep else None,
            rank_by=rank_by,
            metric=metric_name(metric),
            max_rows=row_limit(max_rows),
            time_limit=_time_left(time_limit),
            algorithm=algorithm,
            scheduler=scheduler,
            split=split,
            random_state=seed,
            n_jobs=jobs,
            progress=progress,
            **vars(alerts),
            **vars(paper_filters),
        )
    save_model(model, output, as_json, report)
    hint_at_history(model)


def _time_left(time_limit: float | None) -> float | None:
    """Take the time that starting and reading took off a limit."""
    if time_limit is None or not time_limit > 0:
        return time_limit
    taken = monotonic() - started.get()
    if taken >= time_limit:
        raise InputError(f"`time_limit` is too short: starting and reading took {duration(taken)}.")
    return time_limit - taken
