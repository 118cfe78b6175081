"""Batches of newly labelled rows, stacked below the rows that were labelled before."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.core.arrays.copies import find_copies
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.table.cells import UNKNOWN, as_text
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: The column in which `suggest` writes the model's guesses. It is never read.
GUESSES = "skewless_suggested"


def without_guesses(raw: RawTable) -> RawTable:
    """Drop the column of guesses, if the table is a batch from `suggest`."""
    if GUESSES not in raw.table.names:
        return raw
    return replace(raw, table=raw.table.select([n for n in raw.table.names if n != GUESSES]))


def is_unreviewed(table: Table, labels: Sequence[str]) -> Array:
    """Mark the rows in which every label cell is still a question mark."""
    rows = np.arange(len(table))
    for name in labels:
        if len(rows):
            cells = table.select([name]).take(rows).column(name)
            rows = rows[(as_text(cells) == UNKNOWN).to_numpy()]
    return np.isin(np.arange(len(table)), rows)


def each_row_once(raw: RawTable, features: Sequence[str], labels: Sequence[str]) -> RawTable:
    """Keep one copy of a row that several stacked files have, with the last labels it was given.

    Rows are the same if their `features`, which include any IDs, are equal. Copies within one file
    stay. So do copies between files, where they are as common as chance would make them.
    """
    sizes = [len(lines.numbers) for lines in raw.source_lines]
    rows = pd.DataFrame({"file": np.repeat(np.arange(len(sizes)), sizes)})
    rows["values"] = _copy_sets(raw.table.select(features))
    rows["copy"] = rows.groupby(["file", "values"]).cumcount()
    rows = rows[_is_in_several_files(rows)]
    if len(rows):
        own_labels = raw.table.select(labels).take(rows.index.to_numpy())
        rows["labels"] = _copy_sets(own_labels)
        rows["is_reviewed"] = ~is_unreviewed(own_labels, labels)
        by_row = rows.sort_values("is_reviewed", kind="stable").groupby(["values", "copy"])
        latest = rows[rows["labels"] == by_row["labels"].transform("last").sort_index()]
        # The earliest row with those labels stays, so that few rows change their numbers.
        repeats = rows.index.difference(latest.drop_duplicates(["values", "copy"]).index)
        raw = raw.take(np.delete(np.arange(len(raw.table)), repeats)).noting(
            f"Left out: {counted(len(repeats), 'row')} that another of the files has too. Where "
            "their labels differ, the later file's count."
        )
    if waiting := int(is_unreviewed(raw.table, labels).sum()):
        raw = raw.noting(
            f"Not learnt from: {counted(waiting, 'row')} whose labels are still {UNKNOWN!r}."
        )
    return raw


def _is_in_several_files(rows: pd.DataFrame) -> Array:
    """Mark the rows that files share, given each row's `file`, `values` and number as a `copy`."""
    # The copies within each file show how often two different rows are equal by chance.
    chance = rows.duplicated(["file", "values"], keep=False).mean()
    is_repeat = rows.duplicated(["values", "copy"])
    by_file = is_repeat.groupby(rows["file"])
    expected = chance * by_file.transform("size")
    is_repeat &= by_file.transform("sum") > 2 * (expected + np.sqrt(expected))
    is_shared = is_repeat.groupby([rows["values"], rows["copy"]]).transform("any")
    return is_shared.to_numpy()


def _copy_sets(table: Table) -> Array:
    """Give equal rows one number. A number equals its text, since file formats differ in that."""
    if table.is_sparse:
        return find_copies(table.values)[1]
    rows = np.arange(len(table))
    sets = np.zeros(len(table), np.int64)
    for name in table.names:
        cells = as_text(table.column(name).iloc[rows])
        as_numbers = pd.to_numeric(cells.to_numpy(object), errors="coerce")
        is_exact = np.abs(as_numbers) < 2**53
        codes = pd.factorize(np.where(is_exact, as_numbers, cells.to_numpy(object)))[0]
        sets = pd.factorize(sets * len(table) + codes)[0]
        has_copy = np.bincount(sets)[sets] > 1  # no further column can matter to the others
        rows, sets = rows[has_copy], sets[has_copy]
    numbers = len(table) + np.arange(len(table))
    numbers[rows] = sets
    return numbers
