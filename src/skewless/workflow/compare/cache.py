"""Finished folds on disk, so that a run that was stopped can go on."""

import json
import pickle
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import joblib
import numpy as np
import sklearn
from sklearn.base import clone

import skewless
from skewless.core.errors import InputError
from skewless.io.files import PathLike, atomic
from skewless.workflow.compare.trial import Outcome, Treatment, Trial

_ARRAYS = ("predicted", "scores", "thresholds")


def describe(trial: Trial, treatment: Treatment) -> str | None:
    """Return a key for all that decides a treatment's answers, or None if there is none."""
    method = trial.methods[treatment.method]
    setup = replace(trial.setup, n_jobs=None, metric=trial.setup.metric if method.grid else "")
    parts = [skewless.__version__, sklearn.__version__, setup, trial.top_columns, treatment[1:]]
    parts += [method.about, method.settings, method.grid]
    try:
        if method.foreign:
            parts.append(joblib.hash(clone(method.estimator)))
        if treatment.size is not None:
            parts += [trial.sizes, joblib.hash(clone(trial.selector).set_params(n_jobs=None))]
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return ascii(parts)


class Cache:
    """A folder with one file of plain arrays for each outcome."""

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
                return Outcome(**about, **{part: kept[part] for part in _ARRAYS})
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return None

    def put(self, key: str, outcome: Outcome) -> None:
        """Keep an outcome, atomically."""
        about = asdict(outcome)
        arrays = {part: about.pop(part) for part in _ARRAYS}
        arrays["predicted"] = arrays["predicted"] == 1
        with atomic(self._folder / f"{key}.npz") as draft, draft.open("wb") as stream:
            np.savez(stream, about=json.dumps(about), **arrays)
