"""Predicting from a file or a Parquet folder to another, without ever holding all of it."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from skewless.core.errors import InputError
from skewless.core.locations import location_of
from skewless.core.parallel.cluster import Scheduler, connect, run_jobs
from skewless.core.progress import Progress, no_progress
from skewless.core.types import Array, PathLike
from skewless.data.dataset import Dataset
from skewless.inspection.drift import BatchStats
from skewless.io.formats.folder import Part, list_parts
from skewless.io.loading import paths_of
from skewless.io.output.atomic import atomic_folder
from skewless.io.output.tables import check_table_output, open_table, write_part
from skewless.model.model import Model, predict_batches, predict_rows
from skewless.model.outputs import Outputs
from skewless.table.options import Source


class PredictedRows(NamedTuple):
    """How many rows were predicted, and how many of them got each label."""

    rows: int
    counts: pd.Series


def predict_file(
    model: Model,
    source: Source | Dataset,
    output: PathLike,
    *,
    if_exists: str = "fail",
    progress: Progress = no_progress,
    **how: Any,
) -> PredictedRows:
    """Predict a file a chunk at a time, into a file or a table that appears only once it is whole.

    CSV, JSON Lines, Parquet and databases of any length take bounded memory. Other sources are
    read whole. The rows are checked as one batch, and an `InputWarning` that is raised leaves no
    output.

    Parameters
    ----------
    model : Model
    source : path, URL, frame or Dataset
    output : str or path
        A name with one of the endings that `write` takes. JSON Lines gets "records", unless
        `format` is "columns". Or a database's table, such as "postgresql://host/shop#alerts", or
        "-" for CSV on standard output.
    if_exists : {"fail", "replace", "append"}, default="fail"
        What to do if the database has that table already.
    progress : callable, optional
        Called with the rows done, about how many there are, and a description.
    **how
        The arguments of `Model.predict`.

    Returns
    -------
    PredictedRows
        A named tuple of the number of `rows`, and the `counts` of those that got each label.

    Examples
    --------
    >>> import tempfile
    >>> import skewless as sk
    >>> table = sk.make_sample(200)
    >>> model = sk.train(sk.read(table, labels="faults"), "plain")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table.to_csv(f"{folder}/new.csv.gz", index=False)
    ...     result = sk.predict_file(model, f"{folder}/new.csv.gz", f"{folder}/out.parquet")
    >>> result.rows
    200
    """
    is_json = Path(location_of(output)).suffix.lower() == ".jsonl"
    outputs, options = Outputs.split(_with_format(how, is_json))
    inputs = [*paths_of(source, options), *paths_of(options.join), *paths_of(options.history)]
    inputs += paths_of(outputs.past_alerts)
    counts = pd.Series(0, model.label_names)
    stats = None
    notes = []
    with open_table(check_table_output(output, inputs, if_exists), if_exists) as writer:
        for rows, decision in model.alerter.decide_chunks(source, options, outputs):
            total = round((writer.rows + len(rows)) / rows.raw.share_read)
            progress(writer.rows, total, "Predicting")
            table = rows.raw.table
            front = writer.settle(table.select(outputs.carried(model.schema, table.names)).frame())
            notes += rows.notes
            for batch in predict_batches(model, rows.features, outputs, front, decision):
                writer.add(batch.frame)
                counts += batch.counts
                stats = batch.stats + stats
                progress(writer.rows, total, "Predicting")
        assert stats is not None
        model.monitor.warn(stats, notes, stacklevel=2)
    return PredictedRows(writer.rows, counts)


def predict_folder(
    model: Model, folder: PathLike, output: PathLike, *, scheduler: Scheduler = None, **how: Any
) -> PredictedRows:
    """Predict a Parquet folder part by part, into a new folder with the same layout.

    Parameters
    ----------
    model : Model
    folder, output : str or path
    scheduler : Dask Client or address, optional
        The cluster to spread the parts over. Its workers must see both folders.
    **how
        The arguments of `Model.predict`.

    Returns
    -------
    PredictedRows
        A named tuple of the number of `rows`, and the `counts` of those that got each label.

    Examples
    --------
    >>> import tempfile
    >>> import skewless as sk
    >>> table = sk.make_sample(200)
    >>> model = sk.train(sk.read(table, labels="faults"), "plain")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table.to_parquet(f"{folder}/parts", partition_cols="site")
    ...     result = sk.predict_folder(model, f"{folder}/parts", f"{folder}/predicted")
    >>> result.rows
    200
    """
    if model.schema.history:
        raise InputError(
            "This model learns from earlier rows, so the parts of a folder cannot be predicted "
            "apart; write the predictions to one file."
        )
    if model.rule.alerts and model.rule.alerts.spans_rows:
        raise InputError(
            "This model's alerts depend on other rows, so the parts of a folder cannot be "
            "predicted apart; write the predictions to one file."
        )
    parts = list_parts(folder)
    counts = pd.Series(0, model.label_names)
    stats = None
    notes = []
    with atomic_folder(output, folder) as draft, connect(scheduler):
        shared = (model, draft, _with_format(how, is_json=False))
        jobs = [(shared, part) for part in parts]
        for own_counts, own_stats, own_notes in run_jobs(_predict_part, jobs):
            counts += own_counts
            stats = own_stats + stats
            notes += own_notes
        assert stats is not None
        model.monitor.warn(stats, notes, stacklevel=2)
    return PredictedRows(stats.rows, counts)


def _with_format(how: dict[str, Any], is_json: bool) -> dict[str, Any]:
    """Settle the format of the answers, which depends on what the output can hold."""
    wanted = how.get("format")
    if is_json and wanted in (None, "tags"):
        return how | {"format": "records"}
    if wanted == "records" and not is_json:
        raise InputError('`format="records"` needs an output whose name ends in .jsonl.')
    return how | {"format": wanted or "columns"}


def _predict_part(
    shared: tuple[Model, Path, dict[str, Any]], part: Part
) -> tuple[Array, BatchStats, list[str]]:
    model, draft, how = shared
    outputs, options = Outputs.split(how)
    rows = model.schema.read(part.read(), options)
    frame, counts, stats = predict_rows(model, rows, outputs)
    in_path = [key for key in part.keys if key not in outputs.names(model.schema.codec)]
    own = frame.drop(columns=in_path, errors="ignore")
    write_part(pa.Table.from_pandas(own, preserve_index=False), draft, part.place)
    return counts, stats, rows.notes
