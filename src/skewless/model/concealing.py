"""Keeping rare categories, words and substructures, IDs and extreme numbers out of a model."""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress

import pandas as pd

from skewless.columns.category import Category, CategoryEncoder, category_key
from skewless.columns.encoder import TableEncoder
from skewless.columns.molecule import FingerprintEncoder
from skewless.columns.number import NumberEncoder
from skewless.columns.rare import FEWEST_SPELT, count_owners, is_hashed
from skewless.columns.text import TextEncoder
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.data.schema import Layout, TableSchema

#: Fewer groups than this are sites or batches, and nearly every value would be rare among them.
_FEWEST_ENTITIES = 10


def conceal_encoders(encoding: TableEncoder, data: Dataset) -> TableEncoder:
    """Return encoders that spell out nothing rare. Their features change, so fit a method after."""
    entities = entities_of(data)
    encoders = [
        encoder.concealed(data.features, entities)
        if isinstance(encoder, NumberEncoder | CategoryEncoder | TextEncoder | FingerprintEncoder)
        else encoder
        for encoder in encoding.encoders
    ]
    return replace(encoding, encoders=encoders)


def without_rare_columns(data: Dataset, columns: list[str]) -> list[str]:
    """Leave out the columns whose name, mean or weight gives a few rows away, unless all do."""
    rare = _rare_items(data, columns) | _hardly_filled(data, columns) | _of_one_row(data, columns)
    return [name for name in columns if name not in rare] or columns


def _rare_items(data: Dataset, columns: list[str]) -> set[str]:
    """Return the columns that are named after a rare item of a list."""
    nesting = data.schema.layout.nesting
    parts = {part for name in nesting.lists for part in nesting.parts(name)}
    items = [name for name in columns if name in parts and data.kinds[name] == "number"]
    if not items:
        return set()
    owners = count_owners(data.features.numbers(items), entities_of(data))
    return {name for name, count in zip(items, owners, strict=True) if count < FEWEST_SPELT}


def _hardly_filled(data: Dataset, columns: list[str]) -> set[str]:
    """Return the columns of numbers or dates that are blank in all but a few rows."""
    if data.features.is_sparse:
        return set()
    names = [name for name in columns if data.kinds[name] in ("number", "date")]
    filled = data.features.select(names).frame().count()
    return set(filled.index[filled < min(FEWEST_SPELT, len(data) / 2)])


def _of_one_row(data: Dataset, columns: list[str]) -> set[str]:
    """Return the columns that are 0, or one category, in all rows but one, like a one-hot ID."""
    table = data.features
    numbers = [name for name in columns if data.kinds[name] == "number" or name in table.levels]
    marks = set(compress(numbers, table.select(numbers).count_nonzero() == 1))
    for name in columns:
        if data.kinds[name] == "category" and not table.is_sparse:
            counts = table.column(name).value_counts(dropna=False)
            if counts.max() == len(table) - 1:
                marks.add(name)
    return marks


def entities_of(data: Dataset) -> Array | None:
    """Number each row's entity, if a value is rare by the count of entities and not of rows."""
    if data.groups is None:
        return None
    numbers, distinct = pd.factorize(data.groups, use_na_sentinel=False)
    return numbers if len(distinct) >= _FEWEST_ENTITIES else None


def conceal_schema(schema: TableSchema, encoding: TableEncoder) -> TableSchema:
    """Remove the names that reading kept, and that the model's encoders do not spell out."""
    if not encoding.encoders:
        return schema  # the user's pipeline encodes the columns, and cannot be saved
    columns = dict(schema.columns)
    levels = {name: [*map(_unused, range(len(own)))] for name, own in schema.layout.levels.items()}
    # Of a column's two encoders, the later has target statistics, and so knows the more values.
    for name, encoder in {one.columns[0]: one for one in encoding.encoders}.items():
        if isinstance(encoder, CategoryEncoder) and isinstance(own := columns[name], Category):
            columns[name] = own.limited_to(encoder.categories)
            if name in levels:
                levels[name] = _concealed_levels(schema.layout.levels[name], encoder)
    layout = _without_unused_items(replace(schema.layout, levels=levels), columns)
    return replace(schema, columns=columns, layout=layout)


def _concealed_levels(levels: list[str], encoder: CategoryEncoder) -> list[str]:
    """Give each level of a sparse column a distinct name that leads to the same feature."""
    names: dict[str, None] = {}
    for at, level in enumerate(levels):
        feature = encoder.position(category_key(level))
        name = encoder.categories[feature] if is_hashed(encoder.categories[feature]) else level
        names[_unused(at) if feature < 0 or name in names else name] = None
    return list(names)


def _without_unused_items(layout: Layout, columns: Collection[str]) -> Layout:
    nesting = layout.nesting
    unused = {part for name in nesting.lists for part in nesting.parts(name)} - set(columns)
    lists = {
        name: [item for item in items if f"{name}={item}" not in unused]
        for name, items in nesting.lists.items()
    }
    names = [_unused(at) if one in unused else one for at, one in enumerate(layout.feature_names)]
    return replace(layout, feature_names=names, nesting=replace(nesting, lists=lists))


def _unused(position: int) -> str:
    """Return a name that only holds a place, since a bare matrix is read by position."""
    return f"(unused {position})"
