"""`resample`: a less skewed table, for use in another tool."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.category import Category, category_codes
from skewless.columns.encoder import TableEncoder
from skewless.columns.number import Number, NumberEncoder
from skewless.core.arrays.checks import canonical
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.errors import InputError
from skewless.core.types import Matrix
from skewless.core.words import suggestion
from skewless.data.dataset import Dataset
from skewless.methods.build import Resources, choose_algorithm, new_estimator
from skewless.methods.names import find_method
from skewless.methods.table import METHODS
from skewless.sampling.table import TableSampler
from skewless.table.cells import TEXT
from skewless.table.names import name_key
from skewless.table.table import Table, with_columns
from skewless.workflow.common import check_learnable, refuse_history, warnings_as_notes
from skewless.workflow.weights import unused_weights_notes


def resample(
    data: Dataset,
    method: str = "nanuml-50",
    *,
    label: str | None = None,
    sources: bool = False,
    algorithm: str = "auto",
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Dataset:
    """Delete or add rows, keeping the table's own columns. Use it on training rows only.

    NaNUML and random-under keep different rows for each label. So unless there is one label, a
    class column, or a `label` picked from several, their result has all rows and a 0/1 column
    "keep_<label>" for each label. The other samplers return one table, in which a new row takes
    its text, dates and IDs from the row that it came from. Any notes are in `origin.notes`.

    Parameters
    ----------
    data : Dataset
    method : str, default="nanuml-50"
        One of `compare`'s samplers, with any settings.
    label : str, optional
        Sample for this label alone, and leave the others out.
    sources : bool, default=False
        Add the columns "source_row", counted from 1, and "synthetic".
    algorithm
        As in `compare`.
    random_state : int or None, default=0
    n_jobs : int, default=None
        Threads. None uses all cores.

    Returns
    -------
    Dataset
        Ready for `write`.

    Examples
    --------
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> len(resample(data, "nanuml-100", label="leak"))
    43
    """
    check_learnable(data)
    refuse_history(data, "resample")
    chosen = find_method(method)
    if not chosen.is_sampler:
        samplers = ", ".join(name for name, other in METHODS.items() if other.is_sampler)
        raise InputError(f"{method} removes no rows; choose from {samplers}.")
    if chosen.grid or {"C", "threshold", "per_label"} & set(chosen.settings):
        raise InputError(
            "resample trains nothing, so it takes only the sampler's own fixed settings."
        )
    if algorithm != "auto" and not chosen.uses_neighbors:
        raise InputError(f"`algorithm` has no effect, since {method} searches for no neighbours.")
    algorithm, notes = choose_algorithm(algorithm, len(data), {method: chosen})
    notes += unused_weights_notes(data, "resample")
    sampler = new_estimator(chosen, Resources(draw_seeds(random_state, 1)[0], algorithm, n_jobs))
    label = label and find_label(label, data.label_names)
    if label and (data.codec.exclusive or isinstance(sampler, TableSampler)):
        data = data.with_labels([label])

    with warnings_as_notes(notes):
        if isinstance(sampler, TableSampler):
            result = _one_table(data, sampler)
            rows = sampler.sample_indices_
            new = sampler.synthetic_
        else:
            X = TableEncoder.fit(data).transform(data.features)
            mask = sampler.fit(X, data.target().unchecked()).sample_mask_
            rows = np.arange(len(data))
            if label or mask.shape[1] == 1:
                rows = np.flatnonzero(mask[:, data.label_names.index(label) if label else 0])
                result = (data.with_labels([label]) if label else data).take(rows)
            else:
                names = [f"keep_{name}" for name in data.label_names]
                result = data.with_added(pd.DataFrame(mask.astype(np.int8), columns=names))
            new = np.zeros(len(rows), bool)
    if sources:
        result = result.with_added(pd.DataFrame({"source_row": rows + 1, "synthetic": new * 1}))
    result.origin = replace(result.origin, notes=notes)
    return result


def find_label(label: str, names: list[str]) -> str:
    """Return a label's own spelling."""
    if label in names:
        return label
    matches = [name for name in names if name_key(name) == name_key(label)]
    if not matches:
        raise InputError(f"There is no label {label!r}; {suggestion(label, names)}")
    return matches[0]


def _one_table(data: Dataset, sampler: TableSampler) -> Dataset:
    """Sample on encoded features, and turn the new rows back into the table's own columns."""
    types = {name: data.types[name] for name in data.learnt_columns}
    amounts = {
        name: own for name, own in types.items() if isinstance(own, Number) and not own.is_code
    }
    numbers = list(amounts)
    # A code such as a postcode is a category here, so that no new code is made up.
    categories = [
        n for n, own in types.items() if isinstance(own, Number | Category) and n not in amounts
    ]
    others = [name for name, own in types.items() if not isinstance(own, Number | Category)]
    span = NumberEncoder.fit(data.features, numbers).span if numbers else np.empty(0)
    values = data.features.numbers(numbers)
    codes = [category_codes(data.features.column(name))[:, None] for name in categories]
    blocks = [values @ sparse.diags(1 / span) if sparse.issparse(values) else values / span, *codes]
    blocks += [part.transform(data.features) for part in TableEncoder.fit(data, others).encoders]
    if any(map(sparse.issparse, blocks)):
        X = canonical(sparse.hstack([*map(sparse.csr_matrix, blocks)], format="csr"))
    else:
        X = np.hstack(blocks)
    sampler.categorical_features = len(numbers) + np.arange(len(categories))
    X_new, y = sampler.fit_resample(X, data.target().unchecked())

    rows = sampler.sample_indices_
    width = len(numbers) + len(codes)
    result = data.take(rows)
    moves = sparse.csc_matrix(X_new[:, :width] - X[:, :width][rows])
    moves.data = np.nan_to_num(moves.data)
    moves.eliminate_zeros()
    shifted = {}
    donors = {}
    for at in np.flatnonzero(np.diff(moves.indptr)):
        move = moves[:, at].toarray().ravel()
        if at < len(numbers):
            shifted[numbers[at]] = _shifted(result.features.column(numbers[at]), move * span[at])
        else:
            column_codes = codes[at - len(numbers)].ravel()
            first_rows = np.unique(column_codes, return_index=True)[1][
                (column_codes[rows] + move).astype(int)
            ]
            donors[categories[at - len(numbers)]] = np.where(move, first_rows, rows)
    written = {
        name: _written(
            result.table.column(name), result.features.column(name), values, amounts[name]
        )
        for name, values in shifted.items()
    }
    result.features, result.table = (
        _with(new, moved | {name: old.column(name).iloc[at] for name, at in donors.items()})
        for old, new, moved in (
            (data.features, result.features, shifted),
            (data.table, result.table, written),
        )
    )
    target = data.target()
    return result.with_label_values(
        y if target.classes is None else target.with_codes(y).per_class()
    )


def _shifted(column: pd.Series, by: Matrix) -> pd.Series:
    """Move numbers. A column of whole numbers, such as counts or flags, stays whole."""
    whole = (column.dropna() % 1 == 0).all()
    return (column + (by.round().astype(np.int64) if whole else by)).astype(column.dtype)


def _written(cells: pd.Series, before: pd.Series, after: pd.Series, own: Number) -> pd.Series:
    """Return a column to write. Where it holds text such as "12 EUR", unmoved cells stay."""
    if cells.dtype.kind in "iuf":
        return after.where(before.notna(), cells)  # an infinite value stays
    is_moved = (after != before).to_numpy(bool, na_value=False) & before.notna().to_numpy()
    texts = cells.to_numpy(object, copy=True)
    texts[is_moved] = [own.write(value) for value in after[is_moved]]
    return pd.Series(texts, dtype=TEXT)


def _with(table: Table, changed: dict[str, pd.Series]) -> Table:
    if not changed:
        return table
    index = pd.RangeIndex(len(table)) if table.is_sparse else table.values.index
    columns = {name: column.set_axis(index) for name, column in changed.items()}
    if not table.is_sparse:
        return replace(table, values=with_columns(table.values, columns))
    rest = table.select([name for name in table.names if name not in changed])
    for name in set(columns) & set(table.levels):
        columns[name] = columns[name].cat.codes.replace(-1, np.nan)
    added = sparse.hstack([sparse.csr_matrix(c.to_numpy(float)[:, None]) for c in columns.values()])
    values = sparse.hstack([rest.values, added], format="csr")
    return Table(values, [*rest.names, *columns], table.levels).select(table.names)
