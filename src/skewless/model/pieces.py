"""New rows for a model, in pieces of bounded size where the source allows it."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.io.reading import Source
from skewless.io.streaming.context import Piece, pieces_of
from skewless.model.rows import as_table
from skewless.model.schema import Schema, Spelling


def converted_pieces(
    schema: Schema,
    source: Source | Dataset,
    spelling: Spelling,
    carried: Callable[[list[str]], Collection[str]] = lambda names: (),
) -> Iterator[tuple[Piece, Columns]]:
    """Yield each piece, and the needed columns of its own rows, converted.

    `carried` picks, from the names of the columns, those that will be written out again.
    """
    source = as_table(source, schema)
    pieces = pieces_of(source, schema.template(), spelling, schema.kinds, carried)
    for piece in pieces or [Piece.whole(schema.load(source, spelling))]:
        table = schema.features(piece.sheet, spelling)
        own_rows = np.arange(len(table))[piece.rows]
        yield piece, table if len(own_rows) == len(table) else table.take(own_rows)
