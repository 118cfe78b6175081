"""Which columns of a sheet are the labels, the groups and the features."""

from collections.abc import Collection
from dataclasses import replace

from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.io.labels.advice import label_advice
from skewless.io.shapes.transpose import TRANSPOSING, has_row_of_classes, names_a_row
from skewless.table.names import MissingColumnError, Names, name_key, resolve
from skewless.table.raw import RawTable


def find_columns(patterns: Names, sheet: RawTable) -> list[str]:
    """Return the columns that a user means, or say where else in the file such a name is."""
    try:
        return resolve(patterns, sheet.table.names, sheet.beside)
    except MissingColumnError as error:
        start = f"There is no column {error.name!r}"
        elsewhere = {name_key(name): other for name, other in sheet.elsewhere.items()}
        if other := elsewhere.get(name_key(error.name)):
            raise InputError(
                f"{start} beside the features: the sheet {other!r} has other rows, or has them in "
                f'another order; match them by a key with `join="{other}"` and `on`.'
            ) from None
        if names_a_row(sheet.table, error.name):
            raise InputError(f"{start}, but a row has that name; {TRANSPOSING}") from None
        if error.name.isdecimal() and "1" not in sheet.table.names:
            raise InputError(
                f"{start}; name one of {listed(sheet.table.names)}, or if that first row is data, "
                "say `no_header=True` to number the columns from 1."
            ) from None
        raise


def label_columns(labels: Names, sheet: RawTable, name: str) -> list[str]:
    """Return the columns that the user names as labels, or else those that the file names."""
    columns = find_columns(labels, sheet) or sheet.labels
    if has_row_of_classes(sheet.table):
        raise InputError(
            f"{name} has a row of words among its rows of numbers; remove it if it holds units, "
            f"or {TRANSPOSING}"
        )
    if not columns:
        raise InputError(f"Name the labels of {name} with `labels`; {label_advice(sheet.table)}")
    return columns


def feature_columns(
    sheet: RawTable, labels: list[str], others: Collection[str], with_kinds: Collection[str]
) -> tuple[list[str], RawTable]:
    """Return the features: all but the labels, `others`, and what the sheet itself leaves out."""
    excluded = {*labels, *others, *(name for names in sheet.beside.values() for name in names)}
    left_out = sheet.left_out | set(sheet.labels if sheet.left_out else ())
    joined = sheet.joined[0].table.names if sheet.joined else []
    # What else stands beside the labels, such as who gave them, is seldom known beforehand.
    if set(joined) & set(labels):
        spare = [name for name in joined if name not in excluded and name not in with_kinds]
        left_out |= set(spare)
        if spare:
            sheet = sheet.noting(
                f"The columns beside the joined labels are not learnt from: {listed(spare)}; to "
                "learn from one, name it in `kinds`."
            )
    excluded |= left_out.difference(with_kinds)
    features = [name for name in sheet.table.names if name not in excluded]
    return features, replace(sheet, left_out=left_out)
