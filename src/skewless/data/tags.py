"""What a list of tags adds to a table: descriptions, and labels that no row has yet."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.labels.codec import Labels, label_frame
from skewless.labels.tag_list import TAG_COLUMN
from skewless.table.cells import UNKNOWN, as_text
from skewless.table.raw import RawTable


def with_tag_column(raw: RawTable) -> RawTable:
    """Take the labels from the column of tags. If that is absent or blank, they are unknown."""
    table = raw.table
    if TAG_COLUMN not in table.names or (as_text(table.column(TAG_COLUMN)) == "").all():
        table = table.select([name for name in table.names if name != TAG_COLUMN])
        unknown = pd.DataFrame(UNKNOWN, range(len(raw.table)), [TAG_COLUMN])
        raw = replace(raw, table=table.hstack(unknown))
    return replace(raw, labels=[TAG_COLUMN], label_style="tags")


def with_listed_tags(labels: Labels, tags: Mapping[str, str], is_unreviewed: Array) -> Labels:
    """Give each label its description, and add the tags that the table never names.

    A row whose tags or class are written out does not have such a tag. Where each label is a
    column, one that has no column is unknown.
    """
    codec = labels.codec
    spellings = dict(zip(map(codec.key, codec.values), codec.names, strict=True))
    spellings |= {codec.key(name): name for name in [*codec.others, *codec.names]}
    descriptions = {spellings.get(codec.key(tag), tag): text for tag, text in tags.items()}
    added = [name for name in descriptions if name not in spellings.values()]
    if added and codec.positive:
        raise InputError(f"`tags` lists {added[0]!r}, but `positive` allows only one label.")

    Y = labels.frame.to_numpy(np.float32)
    is_unknown = np.isnan(Y).all(axis=1) if Y.size else is_unreviewed
    values = np.where(is_unknown | codec.has_column_each, np.float32("nan"), np.float32(0))
    names = [*codec.names, *added]
    frame = label_frame(np.column_stack([Y, *[values] * len(added)]), names)
    codec = replace(
        codec,
        names=names,
        columns=names if codec.has_column_each else codec.columns,
        descriptions=descriptions,
    )
    return replace(labels, frame=frame, codec=codec)
