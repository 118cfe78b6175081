"""Running the candidates on every split of every data set: here, from a cache, or on a cluster."""

import inspect
import json
import pickle
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

import skewless
from skewless.core.errors import InputError
from skewless.core.parallel.cluster import cluster_threads, finish_jobs
from skewless.core.types import PathLike
from skewless.data.dataset import fingerprint
from skewless.io.output.atomic import atomic
from skewless.workflow.common import fit_seeds
from skewless.workflow.compare.tasks import Task
from skewless.workflow.compare.trial import Answers, Candidate, Failure, Outcome, run_split

_LIBRARIES = ("scikit-learn", "lightgbm", "numpy", "scipy")
_EXTRAS = ("rdkit", "onnxruntime", "tokenizers")


@cache
def code_digest() -> str:
    """Return a hash of Skewless's source, so that edited code never reuses old answers."""
    files = sorted(Path(skewless.__file__).parent.rglob("*.py"))
    return fingerprint(*(path.read_text("utf-8") for path in files))


def describe(candidate: Candidate) -> str | None:
    """Return a key for all that decides a candidate's answers, or None if there is none."""
    parts: list[object] = [skewless.__version__, code_digest(), *map(version, _LIBRARIES)]
    parts += [installed.version for name in _EXTRAS for installed in distributions(name=name)]
    try:
        for pipeline in candidate.pipelines:
            parts += map(_described, pipeline.arguments().items())
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return ascii(parts)


def _described(argument: tuple[str, Any]) -> object:
    """Know an estimator by its arguments, and by the source of any class of the user's."""
    name, value = argument
    if not hasattr(value, "get_params"):
        return argument
    estimator = clone(value)
    if name == "selector":
        estimator.set_params(n_jobs=None)
    sources = []
    for part in [estimator, *estimator.get_params().values()]:
        if hasattr(part, "fit") or inspect.isfunction(part):
            with suppress(OSError, TypeError):  # a class typed at a prompt has no source
                sources.append(inspect.getsource(part if inspect.isfunction(part) else type(part)))
    return name, joblib.hash(estimator), sources


class Cache:
    """Finished folds on disk, so that a stopped run can go on. Each is a file of plain arrays."""

    def __init__(self, folder: PathLike) -> None:
        self._folder = Path(folder)
        if self._folder.is_file():
            raise InputError(f"{folder} is a file; give a folder to keep finished folds in.")
        self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str, name: str) -> Outcome | None:
        """Return what `put` kept, under today's name. A damaged file counts as none."""
        try:
            with (self._folder / f"{key}.npz").open("rb") as stream, np.load(stream) as kept:
                about = json.loads(kept["about"].item()) | {"method": name}
                arrays = zip(*(kept[part] for part in Answers._fields), strict=True)
                return Outcome(**about, answers=[Answers(*one) for one in arrays])
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return None

    def put(self, key: str, outcome: Outcome) -> None:
        """Keep an outcome, atomically."""
        about = vars(outcome).copy()
        stacked = map(np.array, zip(*about.pop("answers"), strict=True))
        arrays: dict[str, Any] = dict(zip(Answers._fields, stacked, strict=True))
        arrays["predicted"] = arrays["predicted"] == 1
        with atomic(self._folder / f"{key}.npz") as draft, draft.open("wb") as stream:
            np.savez(stream, about=json.dumps(about), **arrays)


class Place(NamedTuple):
    """The numbers of a task and of one of its splits."""

    task: int
    split: int


class _Job(NamedTuple):
    place: Place
    seed: int
    candidates: list[Candidate]


def run(
    candidates: list[Candidate],
    tasks: list[Task],
    random_state: int | None,
    cache: Cache | None,
    may_start: Callable[[Place], bool],
) -> Iterator[tuple[Place, Outcome | Failure, bool]]:
    """Yield each outcome as it comes, and whether it came from the cache.

    Without a cluster, `may_start` is asked just before each split whether to run it.
    """
    jobs = []
    keys = {}
    on_cluster = cluster_threads() > 0
    described = {one: describe(one) if cache else None for one in candidates}
    for number, task in enumerate(tasks):
        data = _task_key(task) if cache else ""
        for at, seed in enumerate(fit_seeds(random_state, len(task.splits))):
            place = Place(number, at)
            split = task.splits[at]
            missing = []
            rows = fingerprint(data, split.train, split.test, str(seed)) if cache else ""
            for one in candidates:
                if cache and described[one]:
                    key = keys[place, one.name] = fingerprint(rows, described[one])
                    if kept := cache.get(key, one.name):
                        yield place, kept, True
                        continue
                missing.append(one)
            batches = _batches(missing) if on_cluster else [missing]
            jobs += [_Job(place, seed, batch) for batch in batches if batch]

    wanted = (job for job in jobs if may_start(job.place))
    for place, outcome in _on_cluster(tasks, jobs) if on_cluster else _here(tasks, wanted):
        if cache and isinstance(outcome, Outcome) and (place, outcome.method) in keys:
            cache.put(keys[place, outcome.method], outcome)
        yield place, outcome, False


def _task_key(task: Task) -> str:
    """Return a hash of all the rows, with their weights and how they are split again inside."""
    data, splitter = task.data, task.splitter
    groups = None if splitter.groups is None else pd.factorize(splitter.groups)[0]
    settings = str([data.time_column, splitter.label_delay, task.seen is None])
    amounts = task.test.events.amount if task.test.events else None
    return fingerprint(
        data, task.test.features, data.sample_weight, groups, splitter.time, amounts, settings
    )


def _batches(candidates: list[Candidate]) -> list[list[Candidate]]:
    """Divide a split's candidates for a cluster, keeping together those that share work."""
    batches: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        key = "search" if candidate.pipeline.method.shares_neighbors else candidate.name
        batches.setdefault("selection" if candidate.chooser else key, []).append(candidate)
    return list(batches.values())


def _outcomes(task: Task, job: _Job) -> Iterator[Outcome | Failure]:
    return run_split(job.candidates, task, task.splits[job.place.split], job.seed)


def _here(tasks: list[Task], jobs: Iterator[_Job]) -> Iterator[tuple[Place, Outcome | Failure]]:
    failed: dict[tuple[int, str], Failure] = {}
    for job in jobs:
        task = job.place.task
        yield from (
            (job.place, failed[task, t.name]) for t in job.candidates if (task, t.name) in failed
        )
        left = [one for one in job.candidates if (task, one.name) not in failed]
        for outcome in _outcomes(tasks[task], job._replace(candidates=left)):
            if isinstance(outcome, Failure):
                failed[task, outcome.method] = outcome
            yield job.place, outcome


def _on_cluster(tasks: list[Task], jobs: list[_Job]) -> Iterator[tuple[Place, Outcome | Failure]]:
    for at, outcomes in finish_jobs(_all_outcomes, [(tasks[job.place.task], job) for job in jobs]):
        yield from ((jobs[at].place, outcome) for outcome in outcomes)


def _all_outcomes(task: Task, job: _Job) -> list[Outcome | Failure]:
    return list(_outcomes(task, job))
