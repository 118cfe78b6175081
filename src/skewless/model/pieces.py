"""New rows for a model, in pieces of bounded size where the source allows it."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from skewless.data.dataset import Dataset
from skewless.data.schema import ReadOptions, TableSchema
from skewless.io.loading import Source
from skewless.io.streaming.context import Chunk, pieces_of
from skewless.model.rows import as_table
from skewless.table.table import Table


def converted_pieces(
    schema: TableSchema,
    source: Source | Dataset,
    spelling: ReadOptions,
    carried: Callable[[list[str]], Collection[str]] = lambda names: (),
) -> Iterator[tuple[Chunk, Table]]:
    """Yield each piece, and the needed columns of its own rows, converted.

    `carried` picks, from the names of the columns, those that will be written out again.
    """
    source = as_table(source, schema)
    pieces = pieces_of(source, schema.template(), spelling, schema.kinds, carried)
    for piece in pieces or [Chunk.whole(schema.load(source, spelling))]:
        table = schema.features(piece.sheet, spelling)
        own_rows = np.arange(len(table))[piece.rows]
        yield piece, table if len(own_rows) == len(table) else table.take(own_rows)
