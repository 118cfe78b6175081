"""The error for a user's mistake. Any other exception is a bug in Skewless."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A mistake in the data, a file or an argument. The message names the cause and the fix.

    A message names a Python argument in backticks, as in `labels` or `decimal="comma"`. The
    command line shows the matching flag in its place.

    Examples
    --------
    >>> import skewless as sk
    >>> try:
    ...     sk.read(sk.make_sample(50), labels="fault")
    ... except sk.InputError as error:
    ...     print(error)
    There is no column 'fault'; did you mean 'faults'?
    """


@contextmanager
def as_input_error() -> Iterator[None]:
    """Treat a refusal by another library's input check as the user's mistake."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error
