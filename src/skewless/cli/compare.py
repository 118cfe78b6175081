"""skewless compare"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import skewless as sk
from skewless.cli.locations import location
from skewless.cli.options import (
    AlertFlags,
    Algorithm,
    Classifier,
    ColumnFlags,
    Confidence,
    Exports,
    FilterFlags,
    Jobs,
    Json,
    MaxRows,
    Policy,
    ReadFlags,
    ReportOut,
    Scheduler,
    Seed,
    SelectorFlags,
    Split,
    Stack,
    items,
    metric_name,
    row_limit,
    rows_to_read,
)
from skewless.cli.output import check_outputs, present
from skewless.core.locations import Location


@dataclass
class SplitFlags:
    """How rows are split. The names are `compare`'s arguments."""

    split: Split = "auto"
    folds: Annotated[int, Option(metavar="N", help="Stratified folds, or steps in time.")] = 5
    repeats: Annotated[
        int | None,
        Option(metavar="N", help="How many times to split: 1, or 10 with --half-splits."),
    ] = None
    test: Annotated[
        Location | None,
        Option(metavar="FILE", parser=location, help="Train on DATA, and test on this file."),
    ] = None
    fold_column: Annotated[str | None, Option(metavar="NAME", help="A column of fold numbers.")] = (
        None
    )
    half_splits: Annotated[
        bool, Option("--half-splits", help="Use random halves in place of folds.")
    ] = False


def _list_methods(wanted: bool) -> None:
    if wanted:
        from skewless.report.documents import methods
        from skewless.report.terminal import show_document

        show_document(methods.document(sk.list_methods()))
        raise Exit


def compare(
    data: Annotated[
        list[Location], Argument(metavar="DATA...", parser=location, help="One file per data set.")
    ],
    *,
    methods: Annotated[
        str | None,
        Option(metavar="NAMES", help="Such as plain,auto,ecc:n_chains=20,mlknn:n_neighbors=5/10."),
    ] = None,
    list_methods: Annotated[
        bool,
        Option(
            "--list-methods",
            callback=_list_methods,
            is_eager=True,
            help="List the methods, and stop.",
        ),
    ] = False,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="The method to beat: plain, or else the first.")
    ] = None,
    metric: Annotated[
        str, Option(metavar="NAME", help="The measure that picks the best.")
    ] = "macro_f1",
    classifier: Classifier = None,
    tune_thresholds: Annotated[
        bool, Option(help="Also score each method with thresholds tuned on its training rows.")
    ] = True,
    policy: Policy = None,
    confidence: Confidence = None,
    alerts: AlertFlags,
    keep: Annotated[
        str | None,
        Option(metavar="SIZES", help="Also try fewer columns: 10%,15%,20%, counts or auto."),
    ] = None,
    stack: Stack = False,
    paper: Annotated[
        bool,
        Option(
            "--paper",
            help="The NaNUML paper's protocol: --half-splits --min-positives 20 --max-imbalance 50 "
            "--no-tune-thresholds.",
        ),
    ] = False,
    output: Annotated[
        Location | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            parser=location,
            help="Write each row's fold and out-of-fold scores.",
        ),
    ] = None,
    export: Exports = None,
    report: ReportOut = None,
    p_adjust: Annotated[
        Literal["holm", "none"],
        Option(
            help="How to adjust p-values when testing all pairs of methods over several data sets."
        ),
    ] = "holm",
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Finish in this time, by fewer folds or a weighted sample."),
    ] = None,
    cache: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keep finished folds here, and resume from them."),
    ] = None,
    splits: SplitFlags,
    paper_filters: FilterFlags,
    columns: ColumnFlags,
    reading: ReadFlags,
    selector: SelectorFlags,
    max_rows: MaxRows = "auto",
    algorithm: Algorithm = "auto",
    scheduler: Scheduler = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Which method works best on this table?"""
    from skewless.report.terminal import progress_bar

    inputs = [*data, splits.test, *columns.files, *reading.files]
    check_outputs(inputs, table=output, report=report, exports=export)
    to_read = rows_to_read(max_rows, policy, alerts)
    datasets = columns.read_each([data] if stack else data, reading, jobs, to_read, scheduler)
    with progress_bar() as progress:
        result = sk.compare(
            datasets,
            items(methods and methods.lower()),
            metric=metric_name(metric),
            classifier=classifier,
            threshold=policy,
            confidence=confidence,
            tune_thresholds=tune_thresholds,
            keep=items(keep),
            selector=selector.build(seed, jobs) if keep else None,
            predictions=output is not None,
            baseline=baseline and baseline.lower(),
            p_adjust=None if p_adjust == "none" else p_adjust,
            time_limit=time_limit,
            cache=cache,
            max_rows=row_limit(max_rows),
            algorithm=algorithm,
            scheduler=scheduler,
            random_state=seed,
            n_jobs=jobs,
            progress=progress,
            **vars(alerts),
            **vars(splits),
            **vars(paper_filters),
        )
    reports = [report, *(export or ())]
    present(result, as_json, table=result.predictions, output=output, reports=reports)
