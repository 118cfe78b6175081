"""`select`: which of this table's columns are worth keeping, and why?"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from skewless.core.checks import is_count
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.io.dataset import Dataset
from skewless.metrics.stability import Stability, stability
from skewless.model.column_ranking import Size, parse_size, rank_columns
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.resampling import random_halves
from skewless.workflow.common import Progress, check_learnable, no_progress
from skewless.workflow.results import Call, Reportable
from skewless.workflow.select.size_curve import size_curve

#: A filter is named in a reason when its push is at least this share of the strongest.
_NOTABLE = 0.25


@dataclass(frozen=True, eq=False)
class Selection(Reportable):
    """A ranking of a table's columns.

    Attributes
    ----------
    data : Dataset
        The smaller table, with the IDs and labels, ready for `write`.
    ranking : DataFrame
        A row per column, best first: whether it was kept, its score, each filter's score and
        push, the reason in words and, after resampling, how often it was chosen.
    selector : EnsembleSelector
    stability : Stability or None
    notes : list of str
    """

    data: Dataset
    ranking: pd.DataFrame
    selector: EnsembleSelector
    stability: Stability | None
    notes: list[str]
    source: Dataset = field(repr=False)
    halves: list[tuple[np.ndarray, list[str]]] = field(repr=False)
    call: Call = field(repr=False)

    @cached_property
    def size_curve(self) -> pd.DataFrame | None:
        """The held-out score of each share of the columns, after "auto" or resampling."""
        if (sizes := self.selector.size_scores_) is not None:
            shares = sizes.index / self.selector.n_features_in_
            return pd.DataFrame(
                {"share": shares, "mean": sizes["mean"], "error": sizes["standard_error"]}
            )
        if not self.halves:
            return None
        return size_curve(self.source, self.halves, len(self.kept), self.selector)

    @property
    def kept(self) -> list[str]:
        """The kept columns, best first."""
        return self.ranking.loc[self.ranking["kept"], "name"].tolist()

    def to_frame(self) -> pd.DataFrame:
        """Return a row per column."""
        return self.ranking.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the table as strict JSON values."""
        sizes = self.selector.size_scores_
        measured = self.stability
        return json_values(
            {
                "dataset": self.data.name,
                "kept": self.kept,
                "features": self.ranking,
                "weights": self.selector.weights_.to_dict(),
                "sizes": None if sizes is None else sizes.reset_index(),
                "stability": measured and dict(zip(measured._fields[:-1], measured, strict=False)),
                "notes": self.notes,
            }
        )


def select(
    data: Dataset,
    keep: Size = 0.1,
    *,
    selector: EnsembleSelector | None = None,
    resamples: int = 0,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Selection:
    """Rank a table's own columns on all its rows, and keep the best.

    The smaller table has seen every label, so scores on it are optimistic: ask
    `compare(data, keep=...)` whether it is as good.

    Parameters
    ----------
    data : Dataset
    keep : count, share, "10%" or "auto", default=0.1
    selector : EnsembleSelector, optional
        Its own `n_features_to_select` is replaced by `keep`.
    resamples : int, default=0
        Select again on this many random halves, to measure stability and what each size scores.
    random_state : int or None, default=0
    n_jobs : int, default=None
        Threads. None uses all cores.
    progress : callable, optional
        Called with the steps done, the steps in all, and what is being worked on.

    Returns
    -------
    Selection

    Examples
    --------
    >>> import skewless as sk
    >>> select(sk.read(sk.make_sample(300), labels="faults", drop="remark"), 2).data.feature_names
    ['id', 'temperature', 'hours']
    """
    call = Call.of(select, locals())
    check_learnable(data)
    if resamples != 0 and not is_count(resamples, 2):
        raise InputError(f"`resamples` must be 0, or a whole number from 2, not {resamples!r}.")
    selector = selector or EnsembleSelector(random_state=random_state)
    if n_jobs is not None:
        selector = clone(selector).set_params(n_jobs=n_jobs)
    progress(0, 1 + resamples, "Ranking columns")
    ranked_columns = rank_columns(data, selector, parse_size(keep))
    fitted = ranked_columns.selector
    ranks = np.arange(1, len(ranked_columns.columns) + 1)
    scores, pushes = (
        f.iloc[ranked_columns.features] for f in (fitted.filter_scores_, fitted.pushes_)
    )
    ranking = pd.DataFrame(
        {"rank": ranks, "name": ranked_columns.columns, "kept": ranks <= ranked_columns.kept}
        | {"score": fitted.scores_[ranked_columns.features]}
        | {name: column.to_numpy() for name, column in scores.items()}
        | {f"{name}_push": column.to_numpy() for name, column in pushes.items()}
        | {"reason": [_reason(list(pushes.columns), row) for row in pushes.to_numpy()]}
    )

    measured = None
    halves = list[tuple[np.ndarray, list[str]]]()
    if resamples:
        for rows in random_halves(data.target().matrix, resamples, data.groups, random_state):
            progress(1 + len(halves), 1 + resamples, "Resampling")
            halves.append(
                (rows, rank_columns(data.take(rows), selector, ranked_columns.kept).columns)
            )
        measured = stability(
            [ranking["name"].isin(ranked[: ranked_columns.kept]) for _, ranked in halves]
        )
        ranking["frequency"] = measured.frequency

    dropped = set(ranked_columns.columns[ranked_columns.kept :])
    smaller = data.with_features([name for name in data.feature_names if name not in dropped])
    return Selection(smaller, ranking, fitted, measured, _notes(fitted), data, halves, call)


def _reason(filters: list[str], pushes: np.ndarray) -> str:
    strongest = np.abs(pushes).max()
    if strongest == 0:
        return "no filter sets it apart"
    notable = [at for at in np.argsort(-np.abs(pushes)) if abs(pushes[at]) >= _NOTABLE * strongest]
    sides = {
        "strong on": [filters[at] for at in notable if pushes[at] > 0],
        "weak on": [filters[at] for at in notable if pushes[at] < 0],
    }
    words = "; ".join(f"{side} {', '.join(names)}" for side, names in sides.items() if names)
    return words.replace("_", " ")


def _notes(selector: EnsembleSelector) -> list[str]:
    samples = {
        "pairs of rows": selector.sampled_pairs_,
        "other features": selector.sampled_partners_,
    }
    used = " and ".join(f"{size:,} {what}" for what, size in samples.items() if size)
    notes = [f"Redundancy is estimated from a seeded sample of {used}."] if used else []
    if rows := selector.sampled_rows_:
        notes.append(f"ReliefF is estimated from a seeded sample of {rows:,} rows.")
    return notes
