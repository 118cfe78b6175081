"""skewless train"""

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
)
from skewless.cli.output import check_outputs, save_model
from skewless.core.errors import InputError
from skewless.core.locations import Location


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
    dataset = columns.read(data, reading, jobs)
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
