"""What the workflows share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from skewless.classify.base import ConstantLabelWarning
from skewless.core.arrays.copies import find_copies
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import has_both_classes
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.data.dataset import Dataset


def fit_seeds(random_state: int | None, count: int) -> list[int]:
    """Return a seed for each split's training. `train` takes the first, so it repeats that fit."""
    return draw_seeds(draw_seeds(random_state, 2)[1], count)


def check_labelled(data: Dataset) -> None:
    """Refuse a data set that has no known label."""
    if not isinstance(data, Dataset):
        raise InputError(
            f"Expected a Dataset, from read or Dataset(X, Y), not {type(data).__name__}."
        )
    if data.Y.isna().all(axis=None):
        raise InputError(
            f"Every label in {data.name} is unknown: these are rows to predict, not to train on."
        )


def check_learnable(data: Dataset) -> None:
    """Refuse also a data set that has no features, or in which no label varies."""
    check_labelled(data)
    if not data.learnt_columns:
        raise InputError(
            f"Every feature column of {data.name} looks like an ID ({listed(data.feature_names)}); "
            "say how to read one with `kinds`."
        )
    if not has_both_classes(data.target().matrix).any():
        raise InputError(f"No label in {data.name} has both classes, so there is nothing to learn.")


def refuse_history(data: Dataset, job: str) -> None:
    """Refuse history features in a job that writes a table, where they would go stale."""
    if data.schema.history:
        raise InputError(f"`entity` is not for {job}, which works on the table's own columns.")


def copy_sets(data: Dataset) -> Array:
    """Number the rows, giving one number to those that are equal in all that is learnt from."""
    table = data.features.select(data.learnt_columns)
    if table.is_sparse:
        return find_copies(table.values)[1]
    return pd.factorize(pd.util.hash_pandas_object(table.values, index=False))[0]


@contextmanager
def warnings_as_notes(notes: list[str]) -> Iterator[None]:
    """Add each distinct warning to `notes`. Workflows name constant labels themselves, once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore", ConstantLabelWarning)
        yield
    notes.extend(
        text for text in dict.fromkeys(str(w.message) for w in caught) if text not in notes
    )
