"""What each job does with a data set's row weights, in words for its user."""

from skewless.core.errors import InputError
from skewless.data.dataset import Dataset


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
