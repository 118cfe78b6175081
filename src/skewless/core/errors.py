"""The error for a user's mistake. Any other exception is a bug in Skewless."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A mistake in the data, a file or an argument. The message names the cause and the fix.

    A message names a Python argument in backticks, as in `labels` or `decimal="comma"`. The
    command line shows the matching flag in its place.

    Parameters
    ----------
    cause : str
        What is wrong, without where.
    file : str, optional
        The name of the file.
    line : int, optional
        The line of that file, counted from 1.
    column : str, optional
        The name of the column.
    unit : str, default="line"
        What `line` counts. It is "row" in a workbook, a Parquet file or a frame.

    Attributes
    ----------
    cause, file, line, column, unit
        As given, so that a program need not parse the message.

    Examples
    --------
    >>> import skewless as sk
    >>> try:
    ...     sk.read(sk.make_sample(50), labels="fault")
    ... except sk.InputError as error:
    ...     print(error)
    There is no column 'fault'; did you mean 'faults'?
    """

    def __init__(
        self,
        cause: str,
        *,
        file: str | None = None,
        line: int | None = None,
        column: str | None = None,
        unit: str = "line",
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.line = line
        self.column = column
        self.unit = unit

    def __str__(self) -> str:
        if self.line is not None:
            return f"{self.file or 'The table'}, {self.unit} {self.line}: {self.cause}"
        return f"{self.file}: {self.cause}" if self.file else self.cause


@contextmanager
def as_input_error() -> Iterator[None]:
    """Treat a refusal by another library's input check as the user's mistake."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error
