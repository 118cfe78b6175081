"""Where a model came from, and whether new rows are the ones that it was trained on."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.util import hash_array

import skewless
from skewless.core.arrays.targets import text_key
from skewless.core.types import Array
from skewless.data.dataset import Dataset, fingerprint
from skewless.table.table import Table

#: A sketch has this many counters for each row, up to a limit that keeps it near 30 kB.
_COUNTERS_PER_ROW = 8
_MOST_COUNTERS = 65_536
#: The noise in a sketch lets it change the odds that a given row was in training at most this much.
MOST_ODDS = 3
#: Matches must pass chance by this many standard errors, as they do once in 30,000 times by luck.
_STANDARD_ERRORS = 4
#: An odd multiplier for the hash of a sequence of rows.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class RowSketch:
    """Tells how many of some rows were training rows, but not which, and holds none of them.

    It is a count sketch: each training row's hash picks a counter, and adds 1 or -1 to it. Random
    noise as large as that is added to every counter (the geometric mechanism of differential
    privacy). So one row's counter says little, while a few dozen rows together stand out. Of an
    entity's rows only one is counted, or they would together give the entity away.

    Attributes
    ----------
    counters : int8 array
    rows, entities : int
        The size of the training table. Without groups, each row is an entity.
    once, twice : int
        How many distinct rows occurred once, and twice. Only those that occurred once are counted.
        The others show how often a new row equals a training row by chance.
    sequence : str
        One hash of all the rows in their order. It finds the whole table inside another, even if
        it has too few entities or distinct rows for the counters.
    """

    counters: Array
    rows: int
    entities: int
    once: int
    twice: int
    sequence: str

    def __post_init__(self) -> None:
        has_counters = self.counters.ndim == 1 and self.counters.size > 0
        has_hash = 0 <= int(self.sequence, 16) < 2**64
        if not (has_counters and has_hash and 0 <= self.twice < self.entities <= self.rows):
            raise ValueError("its sketch of the training rows is not one that training makes")

    @classmethod
    def of(cls, table: Table, groups: Array | None = None) -> Self:
        """Sketch the parsed columns that a model uses."""
        return cls.of_hashes(row_hashes(table), groups)

    @classmethod
    def of_hashes(cls, hashes: Array, groups: Array | None) -> Self:
        """Sketch rows from their `row_hashes`."""
        distinct, times = np.unique(_one_per_entity(hashes, groups), return_counts=True)
        size = min(_COUNTERS_PER_ROW * int(times.sum()), _MOST_COUNTERS)
        counters = np.bincount(*_counters_and_signs(distinct[times == 1], size), minlength=size)
        # The noise can be repeated, but only by someone who has the whole table.
        seed = int.from_bytes(hashlib.sha256(hashes.tobytes()).digest())
        up, down = np.random.default_rng(seed).geometric(1 - 1 / MOST_ODDS, (2, size))
        return cls(
            counters=np.clip(counters + up - down, -127, 127).astype(np.int8),
            rows=len(hashes),
            entities=int(times.sum()),
            once=int((times == 1).sum()),
            twice=int((times == 2).sum()),
            sequence=f"{_window_hashes(hashes, len(hashes))[0]:016x}",
        )

    def count_in(self, table: Table, groups: Array | None = None) -> int:
        """Estimate how many rows of `table` were training rows; 0 unless that is beyond chance."""
        hashes = row_hashes(table)
        if np.uint64(int(self.sequence, 16)) in _window_hashes(hashes, self.rows):
            return self.rows
        by_entity = groups is not None and self.entities < self.rows
        chosen = _one_per_entity(hashes, groups if by_entity else None)
        positions, signs = _counters_and_signs(np.unique(chosen), len(self.counters))
        votes = signs * self.counters[positions]
        # Good and Turing's estimate of the new rows that equal one of those counted, by chance.
        per_pair = 2 * len(chosen) / self.entities
        by_chance = per_pair * self.twice
        variance = np.square(votes).sum() + by_chance * (1 + per_pair)
        excess = votes.sum() - by_chance
        # How much likelier a training row is to match than a new one.
        advantage = (self.once - 2 * self.twice) / self.entities
        if advantage <= 0 or excess <= _STANDARD_ERRORS * math.sqrt(variance):
            return 0
        rows_per_entity = len(hashes) / len(chosen) if by_entity else self.rows / self.entities
        return min(round(excess / advantage * rows_per_entity), len(hashes), self.rows)


def row_hashes(table: Table) -> Array:
    """Hash each row by its values, whatever the order of the columns or how they are stored.

    A row's hash is a sum over its cells that are not 0, so sparse and dense tables agree.
    """
    hashes = np.zeros(len(table), np.uint64)
    names = table.names
    if table.is_sparse:
        numeric = [name for name in names if name in table.numeric]
        cells = table.numbers(numeric).tocoo()
        columns = _text_hashes(numeric)[cells.col]
        np.add.at(hashes, cells.row, _cell_hashes(_number_bits(cells.data), columns))
        names = [name for name in names if name not in table.numeric]
    for name, column in zip(names, _text_hashes(names), strict=True):
        hashes += _cell_hashes(_value_bits(table.column(name)), column)
    return hash_array(hashes)


def _cell_hashes(values: Array, columns: Array) -> Array:
    return np.where(values == 0, np.uint64(0), hash_array(values ^ columns))


def _value_bits(column: pd.Series) -> Array:
    """Return 64 bits for each value. A category that reads as a number is that number."""
    if column.dtype.kind == "M":
        return column.to_numpy("datetime64[s]").view(np.uint64)
    if column.dtype.kind in "biuf":
        return _number_bits(column.to_numpy(np.float64, na_value=np.nan))
    codes, values = pd.factorize(column)
    texts = [*map(str, values), "nan"]  # a missing value has the code -1
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(np.float64)
    bits = np.where(np.isnan(numbers), _text_hashes(texts), _number_bits(numbers))
    bits[-1:] = _number_bits(numbers[-1:])
    return bits[codes]


def _number_bits(numbers: Array) -> Array:
    """Round to single precision, which survives a round trip through any file format."""
    with np.errstate(over="ignore"):
        single = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype(np.float32)
    return single.view(np.uint32).astype(np.uint64)


def _text_hashes(texts: Sequence[str]) -> Array:
    return hash_array(np.array([text_key(text) for text in texts], object), categorize=False)


def _one_per_entity(hashes: Array, groups: Array | None) -> Array:
    """Choose each entity's row with the lowest hash, which does not depend on the rows' order."""
    if groups is None:
        return hashes
    return pd.Series(hashes).groupby(pd.factorize(groups)[0]).min().to_numpy()


def _counters_and_signs(hashes: Array, size: int) -> tuple[Array, Array]:
    mixed = hash_array(hashes)
    return ((mixed >> 1) % size).astype(np.int64), np.where(mixed & 1, 1.0, -1.0)


def _window_hashes(hashes: Array, length: int) -> Array:
    """Return Karp and Rabin's hash of every run of so many consecutive rows."""
    count = max(len(hashes) - length + 1, 0)
    inverse = np.uint64(pow(int(_MULTIPLIER), -1, 2**64))
    terms = hashes * np.full(len(hashes), _MULTIPLIER).cumprod()
    sums = np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])
    return (sums[length:] - sums[:count]) * np.full(count, inverse).cumprod()


@dataclass(frozen=True, eq=False)
class Provenance:
    """The release, the day and the data that made a model.

    Attributes
    ----------
    call, flags : str
        The call in Python; and the flags of the same command, or "" if there is none.
    files : list of str
        The files that its labelled rows came from, as the user named them.
    sketch : RowSketch or None
        Of the labelled rows. A model from the names of its tags alone has none.
    hashes : array or None
        Their `row_hashes`. These tell whether any one row was among them, so they are never saved.
    """

    version: str
    date: str
    seed: int | None
    dataset: str
    rows: int
    data_sha256: str
    call: str
    sketch: RowSketch | None = None
    files: list[str] = field(default_factory=list)
    flags: str = ""
    hashes: Array | None = field(default=None, repr=False, metadata={"saved": False})

    @classmethod
    def of(
        cls, data: Dataset, columns: Sequence[str], seed: int | None, call: str, flags: str = ""
    ) -> Self:
        """Describe a model that is being trained on these columns of `data` now."""
        rows = np.flatnonzero(data.Y.notna().any(axis=1))
        hashes = row_hashes(data.features.select(columns))[rows]
        groups = None if data.groups is None else data.groups[rows]
        return cls(
            version=skewless.__version__,
            date=datetime.now(UTC).date().isoformat(),
            seed=seed if isinstance(seed, int) else None,
            dataset=data.name,
            rows=data.origin.whole_rows or len(data),
            data_sha256=fingerprint(data),
            call=call,
            sketch=RowSketch.of_hashes(hashes, groups) if len(rows) else None,
            files=[str(path) for path in data.origin.paths] if len(rows) else [],
            flags=flags,
            hashes=hashes,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Keep the hashes out of a pickle too."""
        return vars(self) | {"hashes": None}

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that are for people to read."""
        return {
            name: value for name, value in vars(self).items() if name not in ("sketch", "hashes")
        }


def count_training_rows(provenance: Provenance | None, table: Table, groups: Array | None) -> int:
    """Estimate how many of some parsed rows a model was trained on. Older files cannot tell."""
    if provenance is None or provenance.sketch is None:
        return 0
    return provenance.sketch.count_in(table, groups)
