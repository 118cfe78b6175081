"""Undersampling a partitioned Parquet folder, without ever holding all of it."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from skewless.columns.base import ColumnEncoder
from skewless.columns.category import MOST_CATEGORIES, CategoryEncoder, category_keys
from skewless.columns.date import DateEncoder
from skewless.columns.encoder import TableEncoder
from skewless.columns.number import NumberEncoder
from skewless.core.arrays.checks import check_choice, to_dense
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.errors import InputError
from skewless.core.parallel.cluster import Scheduler, connect, require_dask, run_jobs
from skewless.core.parallel.threads import thread_count
from skewless.core.types import Array, PathLike
from skewless.core.words import listed
from skewless.data.dataset import Dataset
from skewless.data.reading import label_columns, read
from skewless.data.schema import TableSchema
from skewless.io.formats.folder import Part, list_parts
from skewless.io.output.atomic import atomic_folder
from skewless.io.output.tables import write_part
from skewless.methods.build import Resources, new_estimator
from skewless.methods.names import find_method
from skewless.neighbors.approximate import ALGORITHMS
from skewless.table.raw import stack
from skewless.workflow.common import refuse_history
from skewless.workflow.resample.run import find_label

#: The kinds of column whose encoders can be put together from the summaries of parts.
_MERGEABLE: dict[str, type[ColumnEncoder]] = {
    encoder.kind: encoder for encoder in (NumberEncoder, DateEncoder, CategoryEncoder)
}
_LABEL_ARGUMENTS = (
    "label_style",
    "tag_separator",
    "positive",
    "unknown",
    "blank_labels",
)


class ResampledRows(NamedTuple):
    """How many rows a folder had, how many were written, and any columns that were added."""

    rows: int
    rows_written: int
    keep_columns: list[str]


def resample_folder(
    folder: PathLike,
    output: PathLike,
    method: str = "nanuml-50",
    *,
    label: str | None = None,
    algorithm: str = "auto",
    scheduler: Scheduler = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    **reading: Any,
) -> ResampledRows:
    """Run NaNUML on a Parquet folder, as `resample` does, into a new folder.

    Only the labels and each row's neighbours come to this process. The kinds of the columns are
    guessed from the first part, and text is not taken. All columns are written.

    Parameters
    ----------
    folder, output : paths
    method, label, random_state
        As in `resample`.
    algorithm : {"auto", "exact", "approximate"}, default="auto"
        How neighbours are found. Here "auto" is exact, since a cluster is what makes that fit.
    n_jobs : int, default=None
        Threads in this process. None uses all cores.
    scheduler : Dask Client or address, optional
        The cluster that compares the parts. Its workers must see both folders.
    **reading
        The arguments of `read`.

    Returns
    -------
    ResampledRows
        A named tuple of `rows`, `rows_written`, and the names of any `keep_columns` it added.

    Examples
    --------
    >>> import tempfile
    >>> import skewless as sk
    >>> with tempfile.TemporaryDirectory() as place:
    ...     sk.make_sample(300).to_parquet(f"{place}/in", partition_cols=["site"])
    ...     reading = {"labels": "faults", "drop": "remark"}
    ...     resample_folder(f"{place}/in", f"{place}/out", label="leak", **reading)
    ResampledRows(rows=300, rows_written=165, keep_columns=[])
    """
    require_dask()
    import dask.array

    check_choice("`algorithm`", algorithm, ("auto", *ALGORITHMS))
    algorithm = "exact" if algorithm == "auto" else algorithm
    chosen = find_method(method)
    parts = list_parts(folder)
    if not chosen.shares_neighbors or not chosen.is_sampler or chosen.grid:
        raise InputError(f"Only NaNUML works part by part; write one file to use {method}.")
    labels = _labels(parts, reading)
    if label and labels.codec.exclusive:
        label = find_label(label, labels.label_names)
        labels = labels.with_labels([label])
    # The first part gives only the features' kinds, and may lack the positive class.
    reading.update(label_style=labels.codec.kind, positive=None)
    first = read(parts[0].read(), **reading)
    refuse_history(first, "resample")
    if first.sample_weight is not None:
        raise InputError("resample does not use `weight_column`; name that column in `drop`.")
    schema = first.schema.select(first.learnt_columns)
    if others := [name for name, kind in schema.kinds.items() if kind not in _MERGEABLE]:
        what = schema.columns[others[0]].plural.capitalize()
        raise InputError(
            f"{what} cannot be encoded part by part; leave out {listed(others)} with `drop`."
        )
    threads = dask.config.set(num_workers=thread_count(n_jobs))
    with threads, atomic_folder(output, folder) as draft, connect(scheduler):
        summaries = list(run_jobs(_summarise, [(schema, part) for part in parts]))
        encoding = TableEncoder([_merge(key, [s[key] for s in summaries]) for key in summaries[0]])
        encoder = dask.delayed((schema, encoding), traverse=False)
        width = len(encoding.sources())
        blocks = [dask.delayed(_encode)(encoder, dask.delayed(p, traverse=False)) for p in parts]
        shapes = zip(blocks, parts, strict=True)
        X = dask.array.concatenate(
            [dask.array.from_delayed(b, (p.rows, width), float) for b, p in shapes]
        )
        sampler = new_estimator(
            chosen, Resources(draw_seeds(random_state, 1)[0], algorithm, n_jobs)
        )
        mask = sampler.fit(X, labels.target().unchecked()).sample_mask_
        names = labels.label_names
        if label:
            mask = mask[:, [names.index(find_label(label, names))]]
        added = [f"keep_{name}" for name in names if mask.shape[1] > 1]
        masks = np.split(mask, np.cumsum([part.rows for part in parts])[:-1])
        target = (draft, added)
        written = sum(
            run_jobs(_write_kept, [(target, job) for job in zip(parts, masks, strict=True)])
        )
    return ResampledRows(len(mask), written, added)


def _labels(parts: list[Part], reading: dict[str, Any]) -> Dataset:
    """Read the labels of all parts, as a data set with no real features."""
    if any(reading.get(key) for key in ("join", "one_row_per", "transpose")):
        raise InputError("`join`, `one_row_per` and `transpose=True` need one file as the output.")
    if reading.get("corrections") is not None:
        raise InputError("`corrections` need one file as the output.")
    names = label_columns(reading.get("labels"), parts[0].read(), "the folder")
    raw = stack([part.read(names) for part in parts])
    blank = pd.DataFrame({" ": np.zeros(len(raw.table))})
    styles = {key: reading[key] for key in _LABEL_ARGUMENTS if key in reading}
    return read(replace(raw, table=raw.table.hstack(blank)), names, **styles)


def _summarise(schema: TableSchema, part: Part) -> dict[tuple[str, ...], Any]:
    """Return what each encoder needs to know of a part, by its kind and columns."""
    table = schema.read(part.read()).features
    numbers = [name for name, kind in schema.kinds.items() if kind == "number"]
    keys = [("number", *numbers)] * bool(numbers)
    summary: dict[tuple[str, ...], Any] = {}
    for key in keys + [(kind, name) for name, kind in schema.kinds.items() if kind != "number"]:
        encoder = _MERGEABLE[key[0]]
        if issubclass(encoder, NumberEncoder):
            values = pd.DataFrame(encoder.values(table, list(key[1:])))
            summary[key] = np.array([values.min(), values.max(), values.sum(), values.count()])
        else:
            summary[key] = Counter(category_keys(table.column(key[1])))
    return summary


def _merge(key: tuple[str, ...], summaries: list[Any]) -> ColumnEncoder:
    kind, *columns = key
    encoder = _MERGEABLE[kind]
    if not issubclass(encoder, NumberEncoder):
        commonest = sum(summaries, Counter[str]()).most_common(MOST_CATEGORIES)
        return CategoryEncoder(columns, sorted(name for name, _ in commonest), normalise=True)
    lows, highs, sums, counts = np.stack(summaries, axis=1)
    low, high = np.nan_to_num([np.fmin.reduce(lows), np.fmax.reduce(highs)])
    fill = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    return encoder(columns, fill, low, np.where(high > low, high - low, 1))


def _encode(shared: tuple[TableSchema, TableEncoder], part: Part) -> Array:
    schema, encoding = shared
    return to_dense(encoding.transform(schema.read(part.read()).features))


def _write_kept(shared: tuple[Path, list[str]], job: tuple[Part, Array]) -> int:
    draft, added = shared
    part, mask = job
    table = parquet.ParquetFile(part.path).read()
    for name, marks in zip(added, mask.T, strict=False):
        table = table.append_column(name, pa.array(marks.astype(np.int8)))
    if not added:
        table = table.filter(mask[:, 0])
    write_part(table, draft, part.place)
    return table.num_rows
