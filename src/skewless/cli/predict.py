"""skewless predict"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

import skewless as sk
from skewless.cli.check import FOUND
from skewless.cli.locations import location
from skewless.cli.options import (
    Data,
    EmbeddingSource,
    Jobs,
    Json,
    ModelFile,
    NeededTableOut,
    NewRowFlags,
    Scheduler,
)
from skewless.cli.output import by_parts, check_outputs, destination, write_report
from skewless.core.errors import InputError
from skewless.core.locations import Location, selected
from skewless.core.words import counted


def predict(
    model: ModelFile,
    data: Data,
    *,
    output: NeededTableOut,
    if_exists: Annotated[
        Literal["fail", "replace", "append"],
        Option(help="What to do if the output is a table that the database has already."),
    ] = "fail",
    scores: Annotated[
        bool, Option("--scores", help="Add a <label>_score column per label.")
    ] = False,
    top_k: Annotated[
        int | None, Option(min=1, metavar="K", help="Give each row its K highest-scoring labels.")
    ] = None,
    at_least_one: Annotated[
        bool, Option("--at-least-one", help="Give a row without labels its highest-scoring one.")
    ] = False,
    carry: Annotated[
        str | None, Option(metavar="NAMES", help="Columns to copy to the output, besides the IDs.")
    ] = None,
    why: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Give up to N reasons for each label that is flagged."),
    ] = None,
    format: Annotated[
        Literal["columns", "tags"] | None,
        Option(
            help="A 0/1 column per label, or one column of tags written as in training. The "
            "default is columns, but a .jsonl file gets tags with their scores."
        ),
    ] = None,
    strict: Annotated[
        bool,
        Option(
            "--strict", help="If the rows are unlike training's, exit with 3 and write nothing."
        ),
    ] = False,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write a page on which to confirm or dismiss the alerts."),
    ] = None,
    past_alerts: Annotated[
        list[Location] | None,
        Option(
            metavar="FILE",
            parser=location,
            help="An earlier output, whose alerts start cooldowns and fill top places. May be "
            "repeated.",
        ),
    ] = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Write the labels that a saved model gives to new rows."""
    from skewless.report.terminal import progress_bar, show_json, tell

    deciding: dict[str, Any] = {"top_k": top_k, "at_least_one": at_least_one, **vars(reading)}
    deciding["past_alerts"] = past_alerts
    how = deciding | {"scores": scores, "ids": True, "carry": carry, "why": why, "format": format}
    is_folder = by_parts(data, output, scheduler)
    if is_folder and if_exists != "fail":
        raise InputError("--if-exists has no effect on a folder.")
    earlier = [] if if_exists == "append" else past_alerts or []  # a table of them may grow
    rows_read = selected(data, reading.table, reading.query)
    inputs: list[Location] = [model, rows_read, *reading.files, *earlier]
    check_outputs(inputs, table=None if is_folder else output, if_exists=if_exists, report=report)
    trained = sk.load(model, embedding_model=embedding_model)
    if strict:
        trained.monitor.require_reference()
    if report is not None:  # first, since the output may add to the past alerts
        with progress_bar() as progress:
            alerts = sk.alerts(trained, data, why=why or 3, progress=progress, **deciding)
    with _telling_findings(strict, as_json) as findings, progress_bar() as progress:
        if is_folder:
            rows, counts = sk.predict_folder(trained, data, output, scheduler=scheduler, **how)
        else:
            rows, counts = sk.predict_file(
                trained, data, output, if_exists=if_exists, progress=progress, **how
            )
    place = f"the folder {output}" if is_folder else destination(output)
    tell(f"Wrote {counted(rows, 'row')} to {place}.")
    if report is not None:
        write_report(alerts, report)
    if as_json:
        labels = [{"name": name, "predicted": int(count)} for name, count in counts.items()]
        show_json({"rows": rows, "labels": labels, "findings": findings})


@contextmanager
def _telling_findings(strict: bool, as_json: bool) -> Iterator[list[dict[str, str | None]]]:
    """Print the findings of the block, and add them to the list. If `strict`, they end the run."""
    from skewless.report.terminal import show_json, tell

    findings: list[dict[str, str | None]] = []

    def report(message: Any, *_: Any, **__: Any) -> None:
        if not isinstance(message, sk.InputWarning):
            tell(f"Warning: {message}", "yellow")
            return
        findings.extend(finding.to_dict() for finding in message.findings)
        for sentence in message.sentences():
            tell(f"Warning: {sentence}", "yellow")

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error" if strict else "always", sk.InputWarning)
            warnings.showwarning = report
            yield findings
    except sk.InputWarning as warning:
        report(warning)
        tell("No predictions were written, because of --strict.", "red")
        if as_json:
            show_json({"findings": findings})
        raise Exit(FOUND) from None
