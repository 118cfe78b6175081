"""`resample`: a table with fewer majority rows, for use in another tool."""

import numpy as np
import pandas as pd

from skewless.core.checks import draw_seeds
from skewless.core.words import suggestion
from skewless.io.dataset import Dataset
from skewless.io.names import name_key
from skewless.model.encoding import Encoding
from skewless.workflow.common import check_learnable
from skewless.workflow.methods import METHODS, find_method


def resample(
    data: Dataset,
    method: str = "nanuml-50",
    *,
    label: str | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Dataset:
    """Undersample a table, keeping its own values. Use it on training rows only.

    With one label, a class column, or a `label` picked from several, the result has the kept
    rows. Otherwise each label keeps different rows, so the result has all rows and a 0/1 column
    "keep_<label>" for each label.
    """
    check_learnable(data)
    sampler = find_method(method, len(data)).new_sampler(draw_seeds(random_state, 1)[0], n_jobs)
    if sampler is None:
        samplers = ", ".join(name for name, other in METHODS.items() if other.sampler)
        raise ValueError(f"{method} removes no rows; choose from {samplers}.")
    names = data.label_names
    if label is not None:
        matches = [n for n in names if n == label] or [
            n for n in names if name_key(n) == name_key(label)
        ]
        if not matches:
            raise ValueError(f"There is no label {label!r}; {suggestion(label, names)}")
        label = matches[0]
        if data.origin.label_style == "class":
            data = data.with_labels(names := [label])

    X = Encoding.fit(data).transform(data.features)
    mask = sampler.fit(X, data.target().unchecked()).sample_mask_
    if label is not None:
        return data.with_labels([label]).take(np.flatnonzero(mask[:, names.index(label)]))
    if mask.shape[1] == 1:
        return data.take(np.flatnonzero(mask[:, 0]))
    return data.with_added(pd.DataFrame(mask.astype(np.int8), columns=[f"keep_{n}" for n in names]))
