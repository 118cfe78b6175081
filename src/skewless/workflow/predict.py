"""Predicting from a file or a Parquet folder to another, without ever holding all of it."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from skewless.core.errors import InputError
from skewless.core.parallel.cluster import Scheduler, connect, run_jobs
from skewless.core.progress import Progress, no_progress
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.inspection.drift import BatchStats
from skewless.io.files import PathLike
from skewless.io.loading import Source, paths_of
from skewless.io.part_writer import write_part
from skewless.io.partitions import Part, atomic_folder, list_parts
from skewless.io.streaming.writers import open_table
from skewless.io.writing import check_table_output
from skewless.model.model import Model
from skewless.model.outputs import Outputs
from skewless.model.pieces import converted_pieces


def predict_file(
    model: Model,
    source: Source | Dataset,
    output: PathLike,
    *,
    progress: Progress = no_progress,
    **how: Any,
) -> tuple[int, pd.Series]:
    """Predict a file a piece at a time, into a new file that appears only once it is whole.

    CSV, JSON Lines and Parquet of any length take bounded memory. Other sources are read whole.
    The rows are checked as one batch, and an `InputWarning` that is raised leaves no output.

    Parameters
    ----------
    model : Model
    source : path, frame or Dataset
    output : str or path
        A name with one of the endings that `write` takes. JSON Lines gets "records", unless
        `format` is "columns".
    progress : callable, optional
        Called with the rows done, the rows in all, and a description.
    **how
        The arguments of `Model.predict`.

    Returns
    -------
    rows : int
    counts : Series
        How many of the rows got each label.

    Examples
    --------
    >>> import tempfile
    >>> import skewless as sk
    >>> table = sk.make_sample(200)
    >>> model = sk.train(sk.read(table, labels="faults"), "plain")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table.to_csv(f"{folder}/new.csv.gz", index=False)
    ...     rows, counts = sk.predict_file(model, f"{folder}/new.csv.gz", f"{folder}/out.parquet")
    >>> rows
    200
    """
    outputs, spelling = Outputs.split(_with_format(how, Path(output).suffix.lower() == ".jsonl"))
    carried = partial(outputs.carried, model)
    counts = pd.Series(0, model.label_names)
    tally = None
    with open_table(check_table_output(output, paths_of(source))) as writer:
        for piece, table in converted_pieces(model.schema, source, spelling, carried):
            progress(writer.rows, piece.total, "Predicting")
            raw = piece.sheet.table
            front = writer.settle(raw.select(carried(raw.names)).frame()).iloc[piece.rows]
            for predicted, own_counts, counted in outputs.batches(model, table, front):
                writer.add(predicted)
                counts += own_counts
                tally = counted + tally
                progress(writer.rows, piece.total, "Predicting")
        assert tally is not None
        tally.warn(model, stacklevel=2)
    return writer.rows, counts


def predict_folder(
    model: Model, folder: PathLike, output: PathLike, *, scheduler: Scheduler = None, **how: Any
) -> tuple[int, pd.Series]:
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
    rows : int
    counts : Series
        How many of the rows got each label.

    Examples
    --------
    >>> import tempfile
    >>> import skewless as sk
    >>> table = sk.make_sample(200)
    >>> model = sk.train(sk.read(table, labels="faults"), "plain")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table.to_parquet(f"{folder}/parts", partition_cols="site")
    ...     rows, counts = sk.predict_folder(model, f"{folder}/parts", f"{folder}/predicted")
    >>> rows
    200
    """
    parts = list_parts(folder)
    counts = pd.Series(0, model.label_names)
    tally = None
    with atomic_folder(output, folder) as draft, connect(scheduler):
        shared = (model, draft, _with_format(how, is_json=False))
        for own_counts, counted in run_jobs(_predict_part, [(shared, part) for part in parts]):
            counts += own_counts
            tally = counted + tally
        assert tally is not None
        tally.warn(model, stacklevel=2)
    return tally.rows, counts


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
) -> tuple[Array, BatchStats]:
    model, draft, how = shared
    outputs, spelling = Outputs.split(how)
    sheet = model.schema.load(part.read(), spelling)
    predicted, counts, tally = outputs.whole(model, sheet, spelling)
    own = predicted.drop(
        columns=[key for key in part.keys if key not in outputs.names(model)], errors="ignore"
    )
    write_part(pa.Table.from_pandas(own, preserve_index=False), draft, part)
    return counts, tally
