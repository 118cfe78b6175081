"""Predicting a partitioned Parquet folder, without ever holding all of it."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from skewless.core.cluster import Scheduler, connect, run_jobs
from skewless.io.files import PathLike
from skewless.io.part_writer import write_part
from skewless.io.partitions import Part, atomic_folder, list_parts
from skewless.model.model import Model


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
    with atomic_folder(output, folder) as draft, connect(scheduler):
        shared = (model, draft, how)
        counts = sum(run_jobs(_predict_part, [(shared, part) for part in parts]))
    return sum(part.rows for part in parts), counts


def _predict_part(shared: tuple[Model, Path, dict[str, Any]], part: Part) -> pd.Series:
    model, draft, how = shared
    predicted = model.predict(part.read(), **how)
    own = predicted.drop(
        columns=[key for key in part.keys if key not in model.label_names], errors="ignore"
    )
    write_part(pa.Table.from_pandas(own, preserve_index=False), draft, part)
    return predicted[model.label_names].sum()
