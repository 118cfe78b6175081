"""What each job does with a data set's row weights, in words for its user."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.data.dataset import Dataset
from skewless.data.weights import weights_note

if TYPE_CHECKING:  # it imports much of scikit-learn, which `profile` would wait for
    from skewless.methods.spec import MethodSpec


def sample_note(subject: str, n_rows: int, data: Dataset) -> str:
    """Say that a model, or several, learnt from a sample."""
    whole_rows = data.origin.whole_rows or len(data)
    more = '`max_rows="all"` learns from every row'
    if whole_rows > limits.ROWS:
        more = "a larger number in `max_rows` learns from more"
    return (
        f"{subject} learnt from a weighted sample of {n_rows:,} of the {whole_rows:,} rows, which "
        f"favours the rare ones; thresholds and figures are for the whole table, and {more}."
    )


def weights_notes(
    data: Dataset, methods: Mapping[str, "MethodSpec"], selects: bool, *, is_sampled: bool
) -> list[str]:
    """Say that the user's weights count, and name each step of training that cannot use weights."""
    is_drawn = data.sampling_weight is not None
    has_own = bool(data.schema.weight_column) or (data.sample_weight is not None and not is_drawn)
    notes = [weights_note(data.schema.weight_column)] * has_own
    unweighted = [name for name, method in methods.items() if not method.is_weighted]
    if unweighted and (has_own or is_drawn or is_sampled):
        notes.append(
            f"Fitting takes no row weights in {listed(unweighted)}, so there they count only in "
            "tuned thresholds and in figures."
        )
    if selects and (has_own or is_drawn):
        notes.append("Columns are ranked without the row weights.")
    return notes


def unused_weights_notes(data: Dataset, job: str) -> list[str]:
    """Say that a job counts every row once. Refuse a sample, whose rows would then mislead it."""
    if data.origin.whole_rows is not None:
        raise InputError(
            f"{job} needs every row, but {data.name} was read as a weighted sample; give it a "
            "smaller table."
        )
    if data.sample_weight is None:
        return []
    return [f"The row weights are not used by {job}: every row counts once."]
