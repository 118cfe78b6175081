"""`profile`: how skewed is this table, and what is wrong with it?"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.checks import check_count
from skewless.core.copies import find_copies
from skewless.core.json_values import json_values
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.encoding.table import TableEncoder
from skewless.io.dataset import Dataset
from skewless.methods.search import settle_algorithm
from skewless.metrics.imbalance import label_imbalance, table_imbalance
from skewless.neighbors.natural import MANY_ISOLATED, NaturalNeighbors
from skewless.workflow.common import check_labelled
from skewless.workflow.profile import pictures
from skewless.workflow.profile.leaks import find_leaks
from skewless.workflow.profile.pictures import Undersampling
from skewless.workflow.results import Call, Reportable

#: A label with fewer rows than this in its smaller class is too rare to learn.
TOO_RARE = 10
_LEAKS_NAMED = 8


@dataclass(frozen=True, eq=False)
class Profile(Reportable):
    """The skew of a table.

    Attributes
    ----------
    summary : dict
        The shape, cardinality, density, labelsets, mean_ir, max_ir, cvir, scumble, copied_rows,
        conflicting_rows, beta, lambda and isolated_share.
    labels : DataFrame
        A row per label. `overlap` is the share of the other class among the natural neighbours
        of the rarer class's rows, averaged over those rows.
    kinds : dict
        How each column was read.
    leaks : dict
        The labels that each suspect column gives away.
    warnings : list of str
    """

    summary: dict[str, Any]
    labels: pd.DataFrame
    kinds: dict[str, str]
    leaks: dict[str, list[str]]
    warnings: list[str]
    data: Dataset = field(repr=False)
    neighbors: NaturalNeighbors | None = field(repr=False)
    searched_rows: Array | slice = field(repr=False)
    call: Call = field(repr=False)

    @property
    def too_rare(self) -> list[str]:
        """The labels that have too few rows in one class to be learnt."""
        return _too_rare(self.labels)

    def co_occurrence(self, most: int = 15) -> pd.DataFrame:
        """Return, for the commonest labels, the share of each row's rows that have each column."""
        return pictures.co_occurrence(self.data.Y, most)

    def undersampling(self, alpha: float = 0.5, most_rows: int = 1500) -> Undersampling | None:
        """Return what NaNUML does to each label, or None if neighbours were not searched."""
        if self.neighbors is None:
            return None
        X = TableEncoder.fit(self.data).transform(self.data.features)
        rows = self.searched_rows
        return pictures.undersampling(
            X[rows], self.data.Y.iloc[rows], self.neighbors, alpha, most_rows
        )

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label."""
        return self.labels.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        parts = {"labels": self.labels, "columns": self.kinds, "leaks": self.leaks}
        return json_values(self.summary | parts | {"warnings": self.warnings})


def profile(
    data: Dataset,
    *,
    algorithm: str = "exact",
    sample: int | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Profile:
    """Measure a table's skew, and warn of rare labels, conflicting copies and leaking columns.

    `algorithm` is as in `compare`. With `sample`, neighbours are searched among at most that many
    seeded random rows; everything else is measured on all.
    """
    call = Call.of(profile, locals())
    check_labelled(data)
    rows: Array | slice = slice(None)
    check_count("sample", count := len(data) if sample is None else sample)
    algorithm, notes = settle_algorithm(algorithm, count := min(count, len(data)))
    if count < len(data):
        rows = np.sort(np.random.default_rng(random_state).permutation(len(data))[:count])
        notes.append(f"Overlap, β, λ and NaNUML's picture are of a random {count:,} of the rows.")
    Y = data.Y.to_numpy(np.float32)
    encoding = TableEncoder.fit(data)
    X = encoding.transform(data.features)
    labels = label_imbalance(Y)
    labels.insert(0, "name", data.label_names)
    copied, conflicting = _copies(data, Y)
    summary: dict[str, Any] = {"dataset": data.name, "rows": len(data)}
    summary |= {"features": len(data.learnt_columns), **table_imbalance(Y)}
    summary |= {"copied_rows": copied, "conflicting_rows": conflicting}

    search = None
    if count <= limits.SEARCHED_ROWS or algorithm == "approximate":
        search = NaturalNeighbors(algorithm=algorithm, n_jobs=n_jobs).fit(X[rows])
        summary |= {"beta": search.beta_ or np.nan, "lambda": search.lambda_}
        summary["isolated_share"] = search.isolated_share_
        labels["overlap"] = _overlap(search, Y[rows])
    else:
        summary |= dict.fromkeys(("beta", "lambda", "isolated_share"), np.nan)
        labels["overlap"] = np.nan
    leaks = find_leaks(data, X, encoding.sources(), n_jobs)
    warnings = _warnings(summary, labels, leaks) + notes
    return Profile(summary, labels, data.kinds, leaks, warnings, data, search, rows, call)


def _copies(data: Dataset, Y: Array) -> tuple[int, int]:
    """Count the rows that repeat an earlier one, and the rows whose copies disagree on a label."""
    table = data.features.select(data.learnt_columns)
    if table.is_sparse:
        sets = find_copies(table.values)[1]
    else:
        sets = pd.factorize(pd.util.hash_pandas_object(table.values, index=False))[0]
    sizes = np.bincount(sets)
    shared = sizes[sets] > 1
    by_set = pd.DataFrame(Y[shared]).groupby(sets[shared])
    disagree = (by_set.max() > by_set.min()).any(axis=1)
    return len(sets) - len(sizes), int(sizes[disagree.index[disagree]].sum())


def _overlap(search: NaturalNeighbors, Y: Array) -> Array:
    rarer = ((Y == 1).sum(axis=0) <= (Y == 0).sum(axis=0)).astype(int)
    own = search.count(rarer == Y)
    other = search.count(1 - rarer == Y)
    rows, labels = np.nonzero((rarer == Y) & (own + other > 0))
    shares = pd.Series(other[rows, labels] / (own[rows, labels] + other[rows, labels]))
    return shares.groupby(labels).mean().reindex(range(Y.shape[1])).to_numpy()


def _too_rare(labels: pd.DataFrame) -> list[str]:
    return labels["name"][labels[["positives", "negatives"]].min(axis=1) < TOO_RARE].tolist()


def _warnings(
    summary: dict[str, Any], labels: pd.DataFrame, leaks: dict[str, list[str]]
) -> list[str]:
    found = [
        f"The column {column!r} gives away {listed(leaks[column])}: drop it unless it is known "
        "before the labels are."
        for column in list(leaks)[:_LEAKS_NAMED]
    ]
    if more := list(leaks)[_LEAKS_NAMED:]:
        found.append(f"More columns give a label away: {listed(more, most=20)}.")
    if rare := _too_rare(labels):
        found.append(
            f"Too rare to learn, with under {TOO_RARE} rows in one class: {listed(rare, 12)}."
        )
    if conflicting := summary["conflicting_rows"]:
        found.append(f"{counted(conflicting, 'row')} are copies with conflicting labels.")
    if (share := summary["isolated_share"]) > MANY_ISOLATED:
        found.append(f"{share:.0%} of the rows have no natural neighbour to guide NaNUML.")
    if np.isnan(share):
        found.append(f"Exact neighbours are not searched above {limits.SEARCHED_ROWS:,} rows.")
    return found
