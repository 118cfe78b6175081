"""Reading a large table as a weighted sample: its rare rows, and some of the rest.

A first pass keeps the rare rows and an even sample of the others. Where rare rows are very rare,
that leaves too few of the common rows that resemble them. A second pass then favours those.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from skewless.columns.base import ColumnType
from skewless.columns.encoder import TableEncoder
from skewless.columns.parsing import parse_columns
from skewless.core import limits
from skewless.core.locations import database_at
from skewless.core.parallel.cluster import Scheduler, connect
from skewless.core.types import Array
from skewless.data.dataset import Dataset
from skewless.data.scanning import Drawn, Favour, LargeTable, Rule
from skewless.io.formats.registry import can_read_chunks, check_options
from skewless.io.shapes.annotations import without_tool_records
from skewless.io.shapes.batches import without_guesses
from skewless.stats.weighted_sample import MaxRows, Pilot, chance_per_importance, rare_rows
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable

#: The first pass has places for this many cells, but for a number of rows between these two. A
#: table of up to twice as many rows is read whole.
KEPT_CELLS = 50_000_000
KEPT_ROWS = (100_000, 1_000_000)
#: Take it that as many common rows resemble rare ones as there are rare rows. A second pass is made
#: if the sample has under half of this number of those, and aims at this number.
NEAR_MISSES = 2000
#: It scores at most this many rows with its pilot.
MOST_SCORED = 20_000_000
#: The kinds of columns that the pilot reads, which are quick to encode.
_PILOT_KINDS = ("number", "category", "date")
#: A smaller file is read whole without a look at its length.
_SMALL_BYTES = 2**20


@dataclass(frozen=True)
class Reader:
    """Reads one table, whole or as a sample.

    Attributes
    ----------
    to_dataset : callable
        Makes the data set of some rows; for None, of all.
    label_columns : callable
        Finds the label columns in a chunk.
    """

    table: LargeTable
    to_dataset: Callable[[RawTable | None], Dataset]
    label_columns: Callable[[RawTable], list[str]]

    def read(self, rows_needed: MaxRows | None, scheduler: Scheduler) -> Dataset:
        """Return the data set. The arguments are as in `read`."""
        if rows_needed is None:
            return self._whole_if_possible(scheduler)
        if rows_needed == "all" or self._is_small_file() or not self._has_chunks():
            return self.to_dataset(None)
        return self._sample_if_large(rows_needed, scheduler)

    def _whole_if_possible(self, scheduler: Scheduler) -> Dataset:
        try:
            return self.to_dataset(None)
        except limits.TooLargeError:
            if not self._has_chunks():
                raise
        data = self._sample_if_large("auto", scheduler)
        if n_rows := data.origin.whole_rows:
            message = (
                f"{data.name} is too large to hold, so of its {n_rows:,} rows this is a weighted "
                f"sample of {len(data):,}, which favours rare labels."
            )
            warnings.warn(message, stacklevel=4)
        return data

    def _has_chunks(self) -> bool:
        table = self.table
        return table.location.is_dir() or can_read_chunks(table.location, table.options)

    def _is_small_file(self) -> bool:
        path = self.table.location
        if not isinstance(path, Path) or not path.is_file() or database_at(path):
            return False
        return path.stat().st_size < _SMALL_BYTES

    def _sample_if_large(self, rows_needed: MaxRows, scheduler: Scheduler) -> Dataset:
        table = self.table
        with closing(table.chunks()) as chunks:
            first = next(chunks)
            check_options(first, table.options)
            size = int(np.clip(KEPT_CELLS // len(first.table.names), *KEPT_ROWS))
            size = max(size, 2 * rows_needed) if isinstance(rows_needed, int) else size
            if self._length(first) > 2 * size:
                rule = Rule(self.label_columns(first), size, whole_up_to=2 * size)
                with connect(scheduler if table.parts else None):
                    return self._sample(rule, chain([first], chunks))
        return self.to_dataset(None)

    def _length(self, first: RawTable) -> float:
        """Estimate the rows. A query may have any number, and is not run twice to find out."""
        if database_at(self.table.location):
            return np.inf
        return sum(part.rows for part in self.table.parts) or len(first.table) / first.share_read

    def _sample(self, rule: Rule, chunks: Iterator[RawTable]) -> Dataset:
        table = self.table
        drawn = table.draw(rule, 0, chunks)
        data = self._dataset(drawn)
        if favour := _favour(data, drawn, rule.size, table.options):
            data = self._dataset(table.draw(replace(rule, counts=drawn.counts, favour=favour), 1))
        return data

    def _dataset(self, drawn: Drawn) -> Dataset:
        data = self.to_dataset(without_tool_records(without_guesses(drawn.raw)))
        n_rows = int(drawn.counts.sum())
        if len(data) == n_rows:
            return data
        given = 1 if data.sample_weight is None else data.sample_weight
        return data._with(
            sample_weight=given / drawn.chances,
            sampling_weight=1 / drawn.chances,
            source_rows=drawn.positions,
            origin=replace(data.origin, whole_rows=n_rows),
        )


def _favour(data: Dataset, drawn: Drawn, size: int, options: ReadOptions) -> Favour | None:
    """Plan a second pass from the sample of the first, if one would add enough to it."""
    if data.sampling_weight is None:
        return None
    Y = data.target().matrix
    is_rare = rare_rows(Y)
    is_common = ~is_rare & ~np.isnan(Y).all(axis=1)
    in_file = set(drawn.raw.table.names).intersection(data.learnt_columns)
    types = {n: own for n, own in data.types.items() if n in in_file and own.kind in _PILOT_KINDS}
    if not (types and is_rare.any() and is_common.any()):
        return None
    n_rare, n_rows = data.sampling_weight @ is_rare, drawn.counts.sum()
    share = min(NEAR_MISSES / n_rare, MOST_SCORED / n_rows, 1)
    if share <= 2 * drawn.chances[is_common].mean():
        return None
    encoder = TableEncoder.fit(data, list(types))
    X = encoder.transform(data.features)
    pilot = Pilot.fit(X, Y, data.sampling_weight, np.random.default_rng(0))
    # Of the rows that are looked at, enough are kept to fill a fifth of the first pass's places.
    odds = pilot.odds(X[is_common])
    scale = chance_per_importance(odds, len(odds) * size / 5 / (share * n_rows))
    return Favour(share, _PilotChances(types, options, encoder, pilot, scale))


@dataclass(frozen=True)
class _PilotChances:
    """Gives raw rows chances in proportion to their odds of being rare."""

    types: dict[str, ColumnType]
    options: ReadOptions
    encoder: TableEncoder
    pilot: Pilot
    scale: float

    def __call__(self, raw: RawTable) -> Array:
        features, _ = parse_columns(raw, self.types, self.options)
        return np.minimum(self.scale * self.pilot.odds(self.encoder.transform(features)), 1)
