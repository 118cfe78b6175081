"""Training within a time limit: on ever larger samples, of which the last to finish is kept.

Each model's time says how large the next sample can be, as the trials of `compare` do. If that
proves too hopeful, the work is given up at the deadline, and the model before it stands.

The time of "auto" can grow far more slowly than its rows, which small samples do not show. Its
steps are short, so it can be given up at once. So it gets one attempt at the full size, as soon as
that could be done in time.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from time import monotonic

import numpy as np

from skewless.classify.auto.classifier import AutoClassifier
from skewless.core.errors import InputError
from skewless.core.parallel.threads import OutOfTimeError, deadline
from skewless.data.dataset import Dataset
from skewless.model.model import Model
from skewless.model.pipeline import Pipeline
from skewless.stats.weighted_sample import draw_sample
from skewless.workflow.compare.time_budget import (
    FILLED,
    PASSED_PER_FITTED,
    SMALLEST_SAMPLE,
    Timing,
    growth_powers,
)
from skewless.workflow.split import SplitChoice

#: Each sample is between these many times as large as the one before it.
GROWTH = (1.3, 10)
#: The first has at least this many rows.
FEWEST_ROWS = 200
#: The time is foreseen for at most this many times as many rows as were last timed.
FARTHEST = 30
#: At best, the time of "auto" grows with this power of the rows. Its attempt may take so many
#: times as long as that.
SLOWEST_POWER = 0.4
ATTEMPT_SLACK = 1.5


def fit_in_time(
    fit: Callable[[Pipeline, SplitChoice], Model],
    pipeline: Pipeline,
    whole: SplitChoice,
    seed: int,
    end: float,
) -> tuple[Model, int]:
    """Return the best model that is done by the `monotonic` time `end`, and its number of rows.

    With time enough, that is the model that there would be without a limit.
    """
    most = pipeline.fitted_rows(whole.data)
    size = int(np.clip(most // GROWTH[1], FEWEST_ROWS, SMALLEST_SAMPLE))
    size = most if most <= 2 * size else size
    alerts = pipeline.alert_rule(whole.data)
    needs_every_row = bool(alerts and alerts.spans_rows)
    best = None
    timings: list[Timing] = []
    has_attempt = isinstance(pipeline.method.estimator, AutoClassifier)
    with suppress(OutOfTimeError), deadline(end):
        while size:
            start = monotonic()
            if size == most:
                return fit(pipeline, whole), most
            rows = whole if needs_every_row else _thinned(whole, PASSED_PER_FITTED * size, seed)
            best = fit(replace(pipeline, max_rows=size), rows), size
            timings.append(Timing(size, np.array([monotonic() - start])))
            least, left = _least_seconds(timings[-1], most), end - monotonic()
            if has_attempt and least < left and _next_size(timings, most, left) < most:
                has_attempt = False
                allowed = min(ATTEMPT_SLACK * least, left)
                with suppress(OutOfTimeError), deadline(monotonic() + allowed):
                    return fit(pipeline, whole), most
            size = _next_size(timings, most, end - monotonic())
    if best is None:
        raise InputError(
            f"`time_limit` is too short to train on even {size:,} rows of {whole.data.name}; allow "
            "more time, above all on a first run, which compiles, or choose a quicker `method`."
        )
    return best


def _least_seconds(timing: Timing, n_rows: int) -> float:
    """Return the least time that so many rows may take; infinity if they are too many to tell."""
    growth = n_rows / timing.rows
    return float(timing.seconds[0] * growth**SLOWEST_POWER) if growth <= FARTHEST else np.inf


def _next_size(timings: list[Timing], most: int, seconds: float) -> int:
    """Return the most rows that should take under so many seconds; 0 if those are hardly more."""
    rows, (taken,) = timings[-1]
    (power,) = growth_powers(timings)
    allowed = FILLED * max(seconds, 0)
    affordable = rows * (allowed / taken) ** (1 / power)
    # Much of a small sample's time is the same at any size. Two timings show how much.
    if len(timings) == 1 and allowed > taken:
        affordable = max(affordable, 2 * rows)
    elif power == 1 and allowed > taken:
        earlier_rows, (earlier_taken,) = timings[-2]
        per_row = max((taken - earlier_taken) / (rows - earlier_rows), taken / rows / 4)
        affordable = rows + (allowed - taken) / per_row
    if min(affordable, FARTHEST * rows) >= most:
        return most
    size = int(min(affordable, GROWTH[1] * rows))
    return size if size >= GROWTH[0] * rows else 0


def _thinned(whole: SplitChoice, size: int, seed: int) -> SplitChoice:
    """Return a weighted sample of a table, so that encoding and checking it are quicker too."""
    data, splitter, seen, summary = whole
    if size >= len(data):
        return whole
    weights = draw_sample(data.target().matrix, size, seed, data.sample_weight)
    rows = np.flatnonzero(weights)
    part = data.take(rows)
    inverse_chances = weights[rows] / (1 if part.sample_weight is None else part.sample_weight)
    earlier = 1 if part.sampling_weight is None else part.sampling_weight
    part = part._with(sample_weight=weights[rows], sampling_weight=earlier * inverse_chances)
    return SplitChoice(part, splitter.take(rows), seen and seen.take(rows), summary)


def time_limit_note(n_rows: int, data: Dataset) -> str:
    """Say what the limit changed."""
    return (
        f"To meet `time_limit`, it learnt from a weighted sample of {n_rows:,} of the "
        f"{data.origin.whole_rows or len(data):,} rows; thresholds and figures are for the whole "
        "table, and a longer limit learns from more."
    )
