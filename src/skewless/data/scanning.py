"""Drawing rows from a file, a folder or a query that is too large to hold, a chunk at a time.

Each row gets a random number from 0 to 1, and is kept if that is under its *chance*. Rows whose
label cells are equal form a *stratum*, and the smaller the stratum, the higher the chance. So rare
labels are favoured before anything is known of how the labels are written.
"""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np
from pandas.util import hash_array

from skewless.core.errors import InputError
from skewless.core.locations import Location
from skewless.core.parallel.cluster import cluster_threads, run_jobs
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array
from skewless.io.formats.file import Hints
from skewless.io.formats.folder import Part, list_parts
from skewless.io.formats.registry import read_chunks
from skewless.labels.codec import distinct_cells
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable, stack

Job = TypeVar("Job")
Result = TypeVar("Result")

#: Strata are counted in so many buckets, by a hash. Two that share one are sampled as one.
_BUCKETS = 2**16
#: Beyond this many rows, a stratum's chance is at most so many times the lowest. More of its rows
#: would teach little, with so few of the others to set them against.
ENOUGH_ROWS = 20_000
MOST_FAVOURED = 10


@dataclass(frozen=True)
class Favour:
    """A further chance for rows that are worth more than their stratum says.

    Attributes
    ----------
    share : float
        The share of all rows that is looked at.
    chances : callable
        Gives each of those rows its chance, from 0 to 1.
    """

    share: float
    chances: Callable[[RawTable], Array]


@dataclass(frozen=True)
class Rule:
    """How rows are drawn.

    Attributes
    ----------
    labels : list of str
        The label columns.
    size : int
        The most rows to expect, apart from those of `favour`.
    whole_up_to : int
        A table of up to this many rows is kept whole.
    counts : array or None
        The size of each stratum, if an earlier pass has counted them.
    """

    labels: list[str]
    size: int
    whole_up_to: int
    counts: Array | None = None
    favour: Favour | None = None

    def chances(self, counts: Array) -> Array:
        """Return each stratum's chance. None rises as more rows are counted.

        Half of the places are shared equally between the strata, and what a small one cannot fill
        goes to the others. No row has less than an even chance of one of the other half.
        """
        if counts.sum() <= self.whole_up_to:
            return np.ones(len(counts))
        rising = np.sort(counts[counts > 0])
        places_left = self.size / 2 - (np.cumsum(rising) - rising)
        places_each = (places_left / np.arange(len(rising), 0, -1)).max()
        even = self.size / 2 / counts.sum()
        places = np.minimum(places_each, np.maximum(ENOUGH_ROWS, MOST_FAVOURED * even * counts))
        return np.clip(places / np.maximum(counts, 1), even, 1)


class Drawn(NamedTuple):
    """Some rows, their positions in the whole table, their chances, and all strata's sizes."""

    raw: RawTable
    positions: Array
    chances: Array
    counts: Array


class _Kept(NamedTuple):
    """The rows of one chunk that are still in the sample."""

    raw: RawTable
    positions: Array
    strata: Array
    numbers: Array
    favoured: Array

    def chances(self, of_strata: Array) -> Array:
        return np.maximum(of_strata[self.strata], self.favoured)

    def thinned(self, of_strata: Array) -> Self:
        rows = np.flatnonzero(self.numbers < self.chances(of_strata))
        if len(rows) == len(self.numbers):
            return self
        return type(self)(self.raw.take(rows), *(array[rows] for array in self[1:]))


@dataclass(frozen=True)
class LargeTable:
    """A file, a query or a Parquet folder. The parts of a folder are read side by side."""

    location: Location
    options: ReadOptions
    hints: Hints

    @cached_property
    def parts(self) -> list[Part]:
        """The files of a folder; none if it is not one."""
        return list_parts(Path(self.location)) if self.location.is_dir() else []

    def chunks(self) -> Generator[RawTable, None, None]:
        """Yield the rows in order."""
        if not self.parts:
            yield from read_chunks(self.location, self.options, self.hints)
        for part in self.parts:
            yield from part.chunks()

    def draw(self, rule: Rule, seed: int, chunks: Iterable[RawTable] | None = None) -> Drawn:
        """Draw the rows, which are the same with any threads or cluster.

        `chunks` are its own, if reading them has begun.
        """
        if not self.parts:
            kept, counts = _scan(rule, chunks or self.chunks(), seed, 0)
        else:
            if rule.counts is None:
                rule = replace(rule, counts=np.sum(_each(_count_part, rule, self.parts), axis=0))
            assert rule.counts is not None
            starts = np.cumsum([0, *(part.rows for part in self.parts)]).tolist()
            jobs = [(part, seed, start) for part, start in zip(self.parts, starts, strict=False)]
            kept = [chunk for chunks in _each(_scan_part, rule, jobs) for chunk in chunks]
            counts = rule.counts
        of_strata = rule.chances(counts)
        raw = stack([chunk.raw for chunk in kept])
        return Drawn(
            replace(raw, notes=list(dict.fromkeys(raw.notes)), share_read=1.0),
            np.concatenate([chunk.positions for chunk in kept]),
            np.concatenate([chunk.chances(of_strata) for chunk in kept]),
            counts,
        )


def _each(work: Callable[[Rule, Job], Result], rule: Rule, jobs: list[Job]) -> list[Result]:
    """Do the work on the cluster's workers, or else in threads."""
    if cluster_threads():
        return list(run_jobs(work, [(rule, job) for job in jobs]))
    return map_threads(lambda job: work(rule, job), jobs, None)


def _count_part(rule: Rule, part: Part) -> Array:
    counts = np.zeros(_BUCKETS, np.int64)
    for raw in part.chunks(rule.labels):
        counts += np.bincount(_strata(raw, rule.labels), minlength=_BUCKETS)
    return counts


def _scan_part(rule: Rule, job: tuple[Part, int, int]) -> list[_Kept]:
    part, seed, start = job
    return _scan(rule, part.chunks(), seed, start)[0]


def _scan(
    rule: Rule, chunks: Iterable[RawTable], seed: int, start: int
) -> tuple[list[_Kept], Array]:
    """Draw from rows that begin at the position `start`. Return those kept, and the strata's sizes.

    Unless those sizes are known, a row is kept while it passes the chances of the rows so far.
    """
    random = np.random.default_rng([seed, start])
    counts = np.zeros(_BUCKETS, np.int64) if rule.counts is None else rule.counts
    of_strata = rule.chances(counts)
    kept: list[_Kept] = []
    for raw in chunks:
        n_rows = len(raw.table)
        strata = _strata(raw, rule.labels)
        if rule.counts is None:
            counts += np.bincount(strata, minlength=_BUCKETS)
            of_strata = rule.chances(counts)
        numbers = random.random(n_rows)
        favoured = _favoured_chances(rule.favour, raw, numbers)
        chunk = _Kept(raw, np.arange(start, start + n_rows), strata, numbers, favoured)
        kept.append(chunk.thinned(of_strata))
        start += n_rows
        if rule.counts is None and sum(len(one.numbers) for one in kept) > 2 * rule.size:
            kept = [one.thinned(of_strata) for one in kept]
    return [one.thinned(of_strata) for one in kept], counts


def _favoured_chances(favour: Favour | None, raw: RawTable, numbers: Array) -> Array:
    """Return the chances that `favour` gives. A row whose number is too high is not looked at."""
    chances = np.zeros(len(numbers))
    if favour is not None and len(rows := np.flatnonzero(numbers < favour.share)):
        chances[rows] = favour.share * favour.chances(raw.take(rows))
    return chances


def _strata(raw: RawTable, labels: list[str]) -> Array:
    """Return each row's bucket."""
    strata = np.zeros(len(raw.table), np.uint16)
    for name in labels:
        if name not in raw.table.names:
            raise InputError(f"It lacks the label column {name!r}.", file=raw.place(0).file)
        codes, cells = distinct_cells(raw.table.column(name))
        texts = np.array([f"{name}={cell}" for cell in cells], object)
        strata += hash_array(texts, categorize=False).astype(np.uint16)[codes]
    return strata
