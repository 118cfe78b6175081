"""Saying how long a comparison will take, and making it fit a time limit.

The candidates are timed on small samples, and those times are extrapolated. A task that would take
too long gets fewer splits, or a weighted sample of its rows that keeps those of rare labels.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

import numpy as np

from skewless.core.arrays.checks import check_positive
from skewless.core.arrays.weights import rarest_class_sizes
from skewless.core.errors import InputError
from skewless.core.progress import Notice, Progress
from skewless.core.types import Array
from skewless.core.words import counted, duration
from skewless.data.dataset import Dataset
from skewless.model.pipeline import Pipeline
from skewless.workflow.compare.jobs import Place
from skewless.workflow.compare.records import Records
from skewless.workflow.compare.tasks import Split, Task
from skewless.workflow.compare.trial import Candidate, run_split, warm_up
from skewless.workflow.weights import weights_notes

#: Time grows at least in step with the rows, and at worst with their square, as an exact search.
POWERS = (1, 2)
#: So many rows can be encoded or scored in the time that it takes to learn from one.
PASSED_PER_FITTED = 40


class Timing(NamedTuple):
    """The seconds that each candidate took on one split of so many rows."""

    rows: int
    seconds: Array


def check_time_limit(time_limit: float | None, scheduler: object) -> None:
    """Refuse a limit that is not positive, or that comes with a cluster."""
    if time_limit is not None:
        check_positive("`time_limit`", time_limit)
        if scheduler is not None:
            raise InputError("`time_limit` plans for this machine alone, so leave out `scheduler`.")


def split_rows(split: Split) -> int:
    """Return the rows on both sides of a split, less the time that a sample saves on them."""
    n_rows = len(split.train) + len(split.test)
    if split.fitted_rows is None or split.fitted_rows >= len(split.train):
        return n_rows
    return min(n_rows, n_rows * split.fitted_rows // len(split.train) + n_rows // PASSED_PER_FITTED)


def largest_split(task: Task) -> Split:
    """Return the split with the most rows."""
    return max(task.splits, key=split_rows)


def time_candidates(
    candidates: list[Candidate], task: Task, clock: Callable[[], float], deadline: float
) -> Timing:
    """Fit and score on a task's largest split. Those not begun by the deadline count as 0.

    Only the time is kept, so nothing is learnt from the test rows.
    """
    split = largest_split(task)
    records = Records(candidates, [replace(task, splits=[split])], False)
    for candidate in candidates:
        warm_up(candidate.pipeline)
    times = [clock()]
    for outcome in run_split(candidates, task, split, 0):
        records.add(Place(0, 0), outcome)
        times.append(clock())
        if times[-1] > deadline:
            break
    seconds = np.pad(np.diff(times), (0, len(candidates) + 1 - len(times)))
    return Timing(split_rows(split), seconds)


def growth_powers(timings: list[Timing]) -> Array:
    """Return the power of the rows with which each candidate's time grew between the last two."""
    last = timings[-1]
    if len(timings) == 1 or timings[-2].rows >= last.rows:
        return np.full(len(last.seconds), POWERS[0])
    before = timings[-2]
    growth = np.log((last.seconds + 1e-9) / (before.seconds + 1e-9))
    return np.clip(growth / math.log(last.rows / before.rows), *POWERS)


def split_seconds(task: Task, timing: Timing, powers: Array | int) -> Array:
    """Return the seconds that each of a task's splits should take."""
    sizes = np.array([split_rows(split) for split in task.splits]) / timing.rows
    # Some of the time is the same at any size, so a smaller split is not that much quicker.
    return (timing.seconds * np.maximum(sizes[:, None] ** powers, np.sqrt(sizes[:, None]))).sum(1)


#: Each class of each label keeps its share of half of the sample, but between these many rows.
_KEPT_OF_CLASS = (20, 1000)
_MORE_TIME = "a longer `time_limit`"


class RowSampler:
    """Draws one in every few rows of a label matrix, and more of those with a rare class.

    A row that is drawn with probability 1/w weighs w, so every weighted count is unbiased.
    """

    def __init__(self, Y: Array, random: np.random.Generator) -> None:
        self._n_labels = Y.shape[1]
        self._class_sizes = rarest_class_sizes(Y)
        # Rows line up by that size, and otherwise at random. Taking every wth one, from a random
        # start, then gives each rare class its exact share.
        shuffled = random.permutation(len(Y))
        in_line = shuffled[np.argsort(self._class_sizes[shuffled], kind="stable")]
        self._places = np.empty(len(Y), np.int64)
        self._places[in_line] = np.arange(len(Y)) + random.integers(2**40)

    def weights(self, step: int) -> Array:
        """Return each row's weight, or 0 if it is not drawn. Common rows weigh `step`."""
        kept = int(np.clip(len(self._places) // (2 * step * self._n_labels), *_KEPT_OF_CLASS))
        steps = np.clip(self._class_sizes // kept, 1, step)
        return np.where(self._places % steps == 0, steps, 0)


class TaskSampler:
    """Thins out a task's splits. No row changes sides, so groups and the order in time hold."""

    def __init__(self, task: Task, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.task = task
        self._train = RowSampler(task.data.Y.to_numpy(np.float32), random)
        self._test = RowSampler(task.test.labels, random) if task.separate_test else None

    def sample(self, step: int, n_splits: int) -> Task:
        """Return the task with its first splits, and one in `step` of its common rows."""
        task = first_splits(self.task, n_splits)
        if step == 1:
            return task
        train_weights = self._train.weights(step)
        test_weights = train_weights if self._test is None else self._test.weights(step)

        def thinned(split: Split) -> Split:
            train = split.train[train_weights[split.train] > 0]
            test = split.test[test_weights[split.test] > 0]
            return split._replace(train=train, test=test)

        n_rows = int(np.count_nonzero(train_weights))
        if task.data.sample_weight is not None:
            train_weights = train_weights * task.data.sample_weight
        if task.test.weights is not None:
            test_weights = test_weights * task.test.weights
        return replace(
            task,
            data=task.data.with_sample_weight(train_weights),
            test=task.test._replace(weights=test_weights),
            more_splits=_MORE_TIME,
            splits=[thinned(split) for split in task.splits],
            description=f"{task.description}, on a weighted sample of {n_rows:,} rows",
            sampled_rows=n_rows,
        )


def first_splits(task: Task, count: int) -> Task:
    """Return a task with at most so many of its splits."""
    if count >= len(task.splits):
        return task
    description = f"the first {count} of {task.description}"
    return replace(
        task, splits=task.splits[:count], description=description, more_splits=_MORE_TIME
    )


def sampled_data(task: Task) -> Dataset:
    """Return a task's data set or, if it is sampled, the sampled rows of its last split."""
    if task.sampled_rows is None:
        return task.data
    split = task.splits[-1]
    return task.data.take(split.train if task.separate_test else np.append(split.train, split.test))


#: From this many rows, a run without a limit is timed first on one in so many of them.
LARGE_ROWS = 50_000
_LARGE_STEPS = (30, 10)
#: The smallest sample takes about this many common rows.
SMALLEST_SAMPLE = 1000
#: With fewer splits than this the t-test can tell next to nothing. A sample gets the usual number.
FEWEST_SPLITS = 3
_USUAL_SPLITS = 5
#: A timing is trusted for up to this many times its rows.
_TRUSTED_GROWTH = 3
#: The share of the time left that a plan may fill.
FILLED = 0.85


class TimeBudget:
    """Plans a run, and watches the clock while it goes. `notes` say what the limit changed."""

    def __init__(self, time_limit: float | None, progress: Progress) -> None:
        self.progress = progress
        self.notes: list[str] = []
        self._limit = time_limit
        self._start = monotonic()
        self._deadline = self._start + (time_limit or math.inf)
        self._candidates: list[Candidate] = []
        self._tasks: list[Task] = []
        #: For each task, the seconds that each of its splits should take.
        self._expected: list[Array] = []
        self._begun: list[Place] = []
        self._run_start = self._start
        #: The number of splits that were run, for each task that had to stop early.
        self._stopped: dict[int, int] = {}

    def plan(self, candidates: list[Candidate], tasks: list[Task], seed: int) -> list[Task]:
        """Return the tasks as they are to be run, and say how long that should take."""
        if self._limit is None and max(len(task.data) for task in tasks) < LARGE_ROWS:
            return tasks
        self._candidates = candidates
        tasks = [_with_fitted_rows(task, candidates[0].pipeline) for task in tasks]
        self._tasks = list(tasks)
        self._expected = [np.zeros(0)] * len(tasks)
        # Each gets an equal part of the time left, so what small tables spare goes to large ones.
        by_size = sorted(range(len(tasks)), key=lambda number: len(tasks[number].data))
        for planned, number in enumerate(by_size):
            sampler = TaskSampler(tasks[number], seed)
            if self._limit is None:
                self._expected[number] = self._estimate_seconds(sampler)
                continue
            left = self._deadline - monotonic() - sum(map(np.sum, self._expected))
            task, self._expected[number] = self._fit(sampler, left / (len(tasks) - planned))
            self._tasks[number] = task
            self.notes += self._plan_notes(tasks[number], task)
        if self._limit is not None or not any(map(_is_sampled, tasks)):
            self._announce(sum(map(np.sum, self._expected)))
        return self._tasks

    def may_start(self, place: Place) -> bool:
        """Whether there is time for a split, at the pace of those so far."""
        if not self._tasks:
            return True
        if place.task in self._stopped:
            return False
        now = monotonic()
        if not self._begun:
            self._run_start = now
        expected_so_far = sum(self._expected[task][split] for task, split in self._begun)
        slowness = (now - self._run_start) / expected_so_far if expected_so_far else 1
        own = self._expected[place.task][place.split :]
        later = sum(map(np.sum, self._expected[place.task + 1 :]))
        if len(self._begun) == 1 and self._limit is None:
            self._announce(slowness * (own.sum() + later))
        if place.split >= FEWEST_SPLITS and now + slowness * (own[0] + later) > self._deadline:
            self._stopped[place.task] = place.split
            return False
        self._begun.append(place)
        return True

    def has_left(self, seconds: float) -> bool:
        """Whether work of so many seconds would end within the limit."""
        return monotonic() + seconds / FILLED < self._deadline

    def finish(self) -> dict[int, Task]:
        """Note where the plan did not hold. Return the tasks that stopped early, by number."""
        for number, count in self._stopped.items():
            task = self._tasks[number]
            self.notes.append(
                f"{task.data.name}: the run was slower than planned, so to meet `time_limit` it "
                f"stopped after {count} of {len(task.splits)} splits."
            )
        if monotonic() > self._deadline:
            self.notes.append(
                f"It took {duration(monotonic() - self._start)}, which is past `time_limit`: the "
                "methods were slower than their trial runs suggested."
            )
        return {at: first_splits(self._tasks[at], count) for at, count in self._stopped.items()}

    def _time(self, task: Task, deadline: float = math.inf) -> Timing:
        rows = split_rows(largest_split(task))
        total = len(self._candidates) * sum(len(one.splits) for one in self._tasks)
        self.progress(0, total, f"{task.data.name}: timing the methods on {rows:,} rows")
        return time_candidates(self._candidates, task, monotonic, deadline)

    def _announce(self, seconds: float) -> None:
        done = len(self._candidates) * len(self._begun)
        total = len(self._candidates) * sum(len(task.splits) for task in self._tasks)
        text = f"This should take about {duration(seconds)} more"
        if self._limit is not None:
            text += ": " + "; ".join(dict.fromkeys(task.description for task in self._tasks))
        elif not self._begun:
            text += ", judging by a tenth of the rows; `time_limit` can shorten it"
        self.progress(done, total, Notice(f"{text}."))

    def _estimate_seconds(self, sampler: TaskSampler) -> Array:
        """Return the seconds that each split of the whole task should take."""
        n_splits = len(sampler.task.splits)
        if any(map(_is_sampled, self._tasks)):
            # A trial would take as long as a split, so the first split sets the pace.
            return np.array([split_rows(split) for split in sampler.task.splits], float)
        timings = [self._time(sampler.sample(step, n_splits)) for step in _LARGE_STEPS]
        return split_seconds(sampler.task, timings[-1], growth_powers(timings))

    def _fit(self, sampler: TaskSampler, seconds: float) -> tuple[Task, Array]:
        """Time ever larger samples, until the largest plan that fits is near one that was timed."""
        deadline = monotonic() + seconds
        plans = list(_plans(sampler))
        sizes = [split_rows(largest_split(plan)) for plan in plans]

        def largest_fitting(powers: Array | int) -> int | None:
            allowed = FILLED * (deadline - monotonic())
            totals = (split_seconds(plan, timings[-1], powers).sum() for plan in plans)
            return next((at for at, total in enumerate(totals) if total <= allowed), None)

        timings = [self._time(plans[-1], deadline)]
        if largest_fitting(POWERS[0]) is None and monotonic() + timings[0].seconds.sum() < deadline:
            timings = [self._time(plans[-1], deadline)]  # the first may have waited for a compiler
        while True:
            powers = growth_powers(timings)
            chosen = largest_fitting(powers)
            if chosen is None and len(timings) == 1:
                raise self._refusal(plans[-1], timings[0])
            chosen = len(plans) - 1 if chosen is None else chosen
            timed = timings[-1].rows
            wanted = min(_TRUSTED_GROWTH * timed, sizes[chosen] // 2)
            trial = next(at for at, size in enumerate(sizes) if size <= max(wanted, timed))
            is_trusted = sizes[chosen] <= _TRUSTED_GROWTH * timed or sizes[trial] <= timed
            if is_trusted or largest_fitting(POWERS[1]) == 0:
                return plans[chosen], split_seconds(plans[chosen], timings[-1], powers)
            timings.append(self._time(plans[trial]))

    def _refusal(self, smallest: Task, timing: Timing) -> InputError:
        needed = monotonic() - self._start + split_seconds(smallest, timing, 1).sum() / FILLED
        slowest = self._candidates[timing.seconds.argmax()].name
        return InputError(
            f"`time_limit={self._limit:g}` is too short for {smallest.data.name}: even "
            f"{smallest.description} would need at least {duration(needed)}. Allow more, or "
            f"compare fewer `methods`; the slowest so far is {slowest}."
        )

    def _plan_notes(self, whole: Task, task: Task) -> list[str]:
        opening = f"{task.data.name}: to meet `time_limit`, every method ran on"
        notes = []
        if len(task.splits) < len(whole.splits):
            notes.append(f"{opening} {len(task.splits)} of the {len(whole.splits)} splits.")
        if task.sampled_rows is None:
            return notes
        notes.append(
            f"{opening} the same {task.sampled_rows:,} of {counted(len(task.data), 'row')}. The "
            "sample favours rare labels, and is weighted so that the measures, counts and tuned "
            "thresholds are those of the whole table's mix."
        )
        if whole.data.sample_weight is None and not _is_sampled(whole):
            methods = {one.method: one.pipeline.method for one in self._candidates}
            notes += weights_notes(whole.data, methods, False, is_sampled=True)
        return notes


def _with_fitted_rows(task: Task, pipeline: Pipeline) -> Task:
    splits = [s._replace(fitted_rows=pipeline.fitted_rows(task.data, s.train)) for s in task.splits]
    return replace(task, splits=splits)


def _is_sampled(task: Task) -> bool:
    return any(len(split.train) != split.fitted_rows for split in task.splits)


def _plans(sampler: TaskSampler) -> Iterator[Task]:
    """Yield the ways to run a task, from all of it down to the least that is worth running."""
    task = sampler.task
    n_splits = len(task.splits)
    # Given folds and steps in time each test something different, so all are kept.
    fewest = min(n_splits, FEWEST_SPLITS) if task.is_random else n_splits
    usual = min(n_splits, _USUAL_SPLITS) if task.is_random else n_splits
    for count in range(n_splits, fewest - 1, -1):
        yield first_splits(task, count)
    step = 2
    while step * SMALLEST_SAMPLE <= max(len(s.train) + len(s.test) for s in task.splits):
        plan = sampler.sample(step, usual)
        yield plan
        last_step = step
        step = max(step + 1, round(1.25 * step))
    if step > 2 and fewest < usual:
        yield sampler.sample(last_step, fewest)
