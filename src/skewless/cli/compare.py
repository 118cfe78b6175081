"""skewless compare"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import skewless as sk
from skewless.cli.options import (
    Algorithm,
    Classifier,
    ColumnFlags,
    FilterFlags,
    Jobs,
    Json,
    PolicyFlags,
    ReadFlags,
    ReportOut,
    Scheduler,
    Seed,
    SelectorFlags,
    Stack,
    metric_name,
    split,
)
from skewless.cli.output import check_reports, check_table, present


@dataclass
class SplitFlags:
    """How rows are split. The names are `compare`'s arguments."""

    folds: Annotated[int, Option(metavar="N", help="Stratified folds, or steps in time.")] = 5
    repeats: Annotated[
        int | None, Option(metavar="N", help="Times to split afresh: 1, or 10 with --half-splits.")
    ] = None
    test: Annotated[Path | None, Option(help="Train on DATA, and test on this file.")] = None
    fold_column: Annotated[str | None, Option(metavar="NAME", help="A column of fold numbers.")] = (
        None
    )
    time_column: Annotated[
        str | None, Option(metavar="NAME", help="Train on the past, and test on what follows.")
    ] = None
    half_splits: Annotated[bool, Option("--half-splits", help="Use random halves.")] = False


def _list_methods(wanted: bool) -> None:
    if wanted:
        from skewless.report.documents import methods
        from skewless.report.terminal import show_document

        show_document(methods.document(sk.list_methods()))
        raise Exit


def compare(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="One file per data set.")],
    *,
    methods: Annotated[
        str | None,
        Option(metavar="NAMES", help="Such as plain,auto,ecc:n_chains=20,mlknn:n_neighbors=5/10."),
    ] = None,
    list_methods: Annotated[
        bool,
        Option(
            "--list-methods", callback=_list_methods, is_eager=True, help="Show them, and stop."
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
        bool | None,
        Option(help="Score only with thresholds tuned for F1, or only without; by default, both."),
    ] = None,
    policy: PolicyFlags,
    keep: Annotated[
        str | None,
        Option(metavar="SIZES", help="Also try fewer columns: 10%,15%,20%, counts or auto."),
    ] = None,
    stack: Stack = False,
    paper: Annotated[
        bool, Option("--paper", help="--half-splits --min-positives 20 --max-imbalance 50.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write each row's fold and out-of-fold scores.")
    ] = None,
    export: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Write the tables as .csv, .md or .tex.")
    ] = None,
    report: ReportOut = None,
    correction: Annotated[
        Literal["holm", "none"], Option(help="For testing every pair over several data sets.")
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
    filters_first: FilterFlags,
    columns: ColumnFlags,
    spelling: ReadFlags,
    selector: SelectorFlags,
    algorithm: Algorithm = "auto",
    scheduler: Scheduler = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Which treatment of skew works on this table?"""
    from skewless.model.features import PAPER_PROTOCOL
    from skewless.report.terminal import progress_bar

    check_table(output, *data, splits.test, *spelling.files)
    check_reports(report, export or (), [*data, splits.test, *spelling.files], output)
    thresholds = policy.arguments("f1" if tune_thresholds else None, tune=tune_thresholds)
    settings = vars(splits) | vars(filters_first)
    if paper:
        settings |= {name: value for name, value in PAPER_PROTOCOL.items() if not settings[name]}
    datasets = columns.read_each([data] if stack else data, spelling, jobs)
    with progress_bar() as progress:
        result = sk.compare(
            datasets,
            split(methods and methods.lower()),
            metric=metric_name(metric),
            classifier=classifier,
            tune_thresholds=False if tune_thresholds is False or paper else None,
            keep=split(keep),
            selector=selector.build(seed, jobs),
            predictions=output is not None,
            baseline=baseline and baseline.lower(),
            correction=None if correction == "none" else correction,
            time_limit=time_limit,
            cache=cache,
            algorithm=algorithm,
            scheduler=scheduler,
            random_state=seed,
            n_jobs=jobs,
            progress=progress,
            **thresholds,
            **settings,
        )
    reports = [report, *(export or ())]
    present(result, as_json, table=result.predictions, output=output, reports=reports)
