"""Running a trial on every split of every data set: here, from a cache, or on a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from skewless.core.checks import draw_seeds
from skewless.core.cluster import cluster_threads, finish_jobs
from skewless.core.types import Array
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.io.fingerprint import fingerprint
from skewless.workflow.compare.cache import Cache, describe
from skewless.workflow.compare.splits import Split
from skewless.workflow.compare.trial import Failure, Outcome, Treatment, Trial


@dataclass(frozen=True)
class Task:
    """A data set, the rows that its test positions refer to, and its splits."""

    data: Dataset
    test_features: Columns
    test_labels: Array
    test_ids: pd.DataFrame
    splits: list[Split]
    description: str


class Place(NamedTuple):
    """The numbers of a task and of one of its splits."""

    task: int
    split: int


class _Job(NamedTuple):
    place: Place
    seed: int
    treatments: list[Treatment]


def run(
    trial: Trial, tasks: list[Task], seed: int, cache: Cache | None
) -> Iterator[tuple[Place, Outcome | Failure, bool]]:
    """Yield each outcome as it comes, and whether it came from the cache."""
    treatments = trial.treatments()
    jobs = []
    keys = {}
    spread = cluster_threads() > 0
    described = {one: describe(trial, one) if cache else None for one in treatments}
    for number, task in enumerate(tasks):
        data = fingerprint(task.data, task.test_features) if cache else ""
        for at, state in enumerate(draw_seeds(seed, len(task.splits))):
            place = Place(number, at)
            split = task.splits[at]
            missing = []
            rows = fingerprint(data, split.train, split.test, str(state)) if cache else ""
            for one in treatments:
                if cache and described[one]:
                    key = keys[place, one.name] = fingerprint(rows, described[one])
                    if kept := cache.get(key, one.name):
                        yield place, kept, True
                        continue
                missing.append(one)
            batches = _batches(trial, missing) if spread else [missing]
            jobs += [_Job(place, state, batch) for batch in batches if batch]

    for place, outcome in (_on_cluster if spread else _here)(trial, tasks, jobs):
        if cache and isinstance(outcome, Outcome) and (place, outcome.method) in keys:
            cache.put(keys[place, outcome.method], outcome)
        yield place, outcome, False


def _batches(trial: Trial, treatments: list[Treatment]) -> list[list[Treatment]]:
    """Part a split's treatments for a cluster, keeping together those that share work."""
    batches: dict[str, list[Treatment]] = {}
    for one in treatments:
        shared = (
            "selection" if one.size else "search" if trial.methods[one.method].shares_search else ""
        )
        batches.setdefault(shared or one.name, []).append(one)
    return list(batches.values())


def _outcomes(trial: Trial, task: Task, job: _Job) -> Iterator[Outcome | Failure]:
    split = task.splits[job.place.split]
    train = task.data.take(split.train)
    test = task.test_features.take(split.test)
    return trial.run(train, test, job.seed, job.treatments)


def _here(
    trial: Trial, tasks: list[Task], jobs: list[_Job]
) -> Iterator[tuple[Place, Outcome | Failure]]:
    failed: dict[tuple[int, str], Failure] = {}
    for job in jobs:
        task = job.place.task
        yield from (
            (job.place, failed[task, t.name]) for t in job.treatments if (task, t.name) in failed
        )
        left = [one for one in job.treatments if (task, one.name) not in failed]
        for outcome in _outcomes(trial, tasks[task], job._replace(treatments=left)):
            if isinstance(outcome, Failure):
                failed[task, outcome.method] = outcome
            yield job.place, outcome


def _on_cluster(
    trial: Trial, tasks: list[Task], jobs: list[_Job]
) -> Iterator[tuple[Place, Outcome | Failure]]:
    shared = [(trial, task) for task in tasks]
    for at, outcomes in finish_jobs(_all_outcomes, [(shared[j.place.task], j) for j in jobs]):
        yield from ((jobs[at].place, outcome) for outcome in outcomes)


def _all_outcomes(shared: tuple[Trial, Task], job: _Job) -> list[Outcome | Failure]:
    return list(_outcomes(*shared, job))
