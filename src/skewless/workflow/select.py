"""`select`: which of this table's columns are worth keeping, and why?"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.checks import best_layout, is_count
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target, has_both_classes
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.parallel.threads import map_threads
from skewless.core.progress import Progress, no_progress
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.data.dataset import Dataset
from skewless.metrics.prediction import LOSSES, measure
from skewless.metrics.stability import Stability, stability
from skewless.model.column_ranking import (
    ColumnRanking,
    Size,
    forced_columns,
    near_copies,
    parse_size,
    rank_columns,
)
from skewless.selection.chance import HeldOut, auc_against_chance, beats_shadows, shuffled_rows
from skewless.selection.ensemble import EnsembleSelector, default_selector
from skewless.selection.resampling import random_halves
from skewless.selection.sizes import (
    AUTO_FOLDS,
    AUTO_SHARES,
    count_to_keep,
    predict_held_out,
    smallest_good_size,
)
from skewless.splitting.splitter import Splitter
from skewless.splitting.stratify import group_numbers
from skewless.stats.significance import corrected_t_test
from skewless.table.names import Names
from skewless.workflow.commands import compare_command
from skewless.workflow.common import check_learnable, refuse_history
from skewless.workflow.results import Call, Reportable
from skewless.workflow.split import SplitSummary, choose_split
from skewless.workflow.weights import unused_weights_notes

#: Sizes and chance are measured on at most so many rows and labels.
MOST_ROWS = 2500
MOST_LABELS = 20
#: A smaller difference in score is no reason for a warning.
NEGLIGIBLE = 0.005
#: The stability of chance is the mean over so many shuffles of the labels, each on so many halves.
CHANCE_SHUFFLES = 3
CHANCE_HALVES = 3


class Advice(NamedTuple):
    """What the size curve advises; see `Selection`."""

    keep: int
    kept_loses: bool
    command: str


def sample_rows(data: Dataset, seed: int) -> Array:
    """Draw at most `MOST_ROWS` rows. Up to half of the draw goes to the labels' rarer values."""
    if len(data) <= MOST_ROWS:
        return np.arange(len(data))
    Y = data.target().matrix
    weights = np.zeros(len(Y))
    for column in Y.T[has_both_classes(Y)]:
        rarer = column == int(np.nanmean(column) <= 0.5)
        weights += rarer / rarer.sum()
    labelled = ~np.isnan(Y).all(axis=1)
    weights = weights / weights.sum() + labelled / labelled.sum()
    count = min(MOST_ROWS, labelled.sum())
    rows = np.random.default_rng(seed).choice(len(Y), count, replace=False, p=weights / 2)
    return np.sort(rows)


def sample_labels(data: Dataset) -> Array:
    """Return at most `MOST_LABELS` of the target's columns, evenly from rare to common."""
    Y = data.target().per_class()
    rarer_counts = np.minimum((Y == 1).sum(axis=0), (Y == 0).sum(axis=0))
    if Y.shape[1] <= MOST_LABELS:
        return np.arange(Y.shape[1])
    # A label with under ten rows says little, so it is taken only to make up the number.
    by_count = np.argsort(-rarer_counts, kind="stable")
    n_usable = max(MOST_LABELS, int(np.sum(rarer_counts >= 10)))
    return np.sort(by_count[np.linspace(0, n_usable - 1, MOST_LABELS).astype(int)])


def columns_above_chance(
    data: Dataset, splitter: Splitter, seed: int, n_jobs: int | None
) -> set[str]:
    """Return the columns that have a feature which beats every shadow column."""
    encoder = TableEncoder.fit(data)
    if len(encoder.sources()) == 0:
        return set()
    X = encoder.transform(data.features)
    Y = data.target().per_class()[:, sample_labels(data)]
    groups = _shuffled_units(splitter, len(data))
    return set(encoder.sources()[beats_shadows(X, Y, groups, seed, n_jobs)])


def _shuffled_units(splitter: Splitter, n_rows: int) -> Array:
    """Number the rows that swap their labels together: an entity's, or those of a span of time."""
    return group_numbers(splitter.unordered().groups, n_rows)


def advise(
    data: Dataset, sizes: pd.DataFrame, selector: EnsembleSelector, kept: int, split: str
) -> Advice:
    """Read the advice from a size curve."""
    metric = selector.scoring
    keep = smallest_good_size(sizes.rename(columns={"error": "standard_error"}), metric)
    gains = (-1 if metric in LOSSES else 1) * sizes["mean"]
    margin = max(sizes["error"][gains.idxmax()], NEGLIGIBLE)
    kept_loses = bool(gains[scored_size(sizes, kept)] < gains.max() - margin)
    return Advice(keep, kept_loses, compare_command(data, keep, selector, split))


def scored_size(sizes: pd.DataFrame, kept: int) -> int:
    """Return the size that stands for the number kept: that number, or the next that was scored."""
    return int(sizes.index[sizes.index >= kept][0])


def measure_stability(
    data: Dataset,
    splitter: Splitter,
    columns: list[str],
    kept: int,
    selector: EnsembleSelector,
    resamples: int,
    random_state: int | None,
    step: Callable[[str], None],
) -> tuple[Stability, float]:
    """Return the stability on random halves of the rows, and the same with shuffled labels.

    Halves overlap, so even on noise they agree more than random choices would.
    """

    def on_halves(table: Dataset, count: int) -> Stability:
        chosen = []
        for rows in random_halves(table.target().matrix, count, splitter, random_state):
            step("Resampling")
            best = rank_columns(table.take(rows), selector, kept).columns[:kept]
            chosen.append(pd.Index(columns).isin(best))
        return stability(chosen)

    measured = on_halves(data, resamples)
    if math.isnan(measured.estimate):
        return measured, math.nan
    groups = _shuffled_units(splitter, len(data))
    shuffles = shuffled_rows(groups, CHANCE_SHUFFLES, np.random.default_rng(random_state))
    Y = data.Y.to_numpy(np.float32)
    by_chance = [on_halves(data.with_label_values(Y[rows]), CHANCE_HALVES) for rows in shuffles]
    low = min(max(measured.low, 0), measured.estimate)
    within_scale = measured._replace(low=low, high=min(measured.high, 1))
    return within_scale, float(np.mean([shuffled.estimate for shuffled in by_chance]))


@dataclass(frozen=True, eq=False)
class Selection(Reportable):
    """A ranking of a table's columns.

    Attributes
    ----------
    data : Dataset
        The smaller table, with the IDs and labels, ready for `write`.
    ranking : DataFrame
        A row per column, best first: whether it was kept, its score, each filter's score and
        contribution, the reason in words, whether it `beats_chance`, a kept column's
        `near_copies` and, after resampling, the `frequency` with which it was chosen.
    selector : EnsembleSelector
    signal : bool
        Whether any column, or any number of columns, does better than with shuffled labels.
    advice : named tuple or None
        `keep` is the fewest columns that score about as well as any number, `kept_loses` says
        whether the number kept scores worse, and `command` tests the advice with `compare`.
        None without a signal or a size curve.
    size_curve : DataFrame or None
        For each number of columns: its `share`, the `mean` held-out score with its standard
        `error` and 95% interval (`low`, `high`), and its `gain` over all columns with the
        interval of that. None if the rows are too few to hold some out.
    best_auc, chance_auc : float
        The best size's held-out macro-AUC, and what shuffled labels exceed once in 100 times.
    stability : Stability or None
    chance_stability : float
        The stability with shuffled labels.
    split : SplitSummary
        How rows were held out.
    notes : list of str
    """

    data: Dataset
    ranking: pd.DataFrame
    selector: EnsembleSelector
    signal: bool
    advice: Advice | None
    size_curve: pd.DataFrame | None
    best_auc: float
    chance_auc: float
    stability: Stability | None
    chance_stability: float
    split: SplitSummary
    notes: list[str]
    source: Dataset = field(repr=False)
    keep: Size | None = field(repr=False)
    min_stability: float | None = field(repr=False)
    call: Call = field(repr=False)

    @property
    def kept(self) -> list[str]:
        """The kept columns, best first."""
        return self.ranking.loc[self.ranking["kept"], "name"].tolist()

    @property
    def steadiness(self) -> str | None:
        """The stability in a word, judged by its lead over chance; None if it is not known."""
        if self.stability is None or math.isnan(self.stability.estimate):
            return None
        if not self.signal or self.stability.low <= self.chance_stability:
            return "not clearly steadier than chance"
        lead = (self.stability.estimate - self.chance_stability) / (1 - self.chance_stability)
        if lead > 0.75:
            return "steady"
        return "fairly steady" if lead >= 0.4 else "unsteady"

    def to_frame(self) -> pd.DataFrame:
        """Return a row per column."""
        return self.ranking.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the table as strict JSON values."""
        sizes = self.size_curve
        if sizes is not None:
            sizes = sizes.rename(columns={"error": "standard_error"}).reset_index()
        stability = None
        if self.stability is not None:
            stability = self.stability._asdict()
            del stability["frequency"]
            stability |= {"chance": self.chance_stability, "verdict": self.steadiness}
        return json_values(
            {
                "dataset": self.data.name,
                "split": asdict(self.split),
                "strategy": self.selector.strategy,
                "signal": self.signal,
                "advice": self.advice and self.advice._asdict(),
                "best_auc": self.best_auc,
                "chance_auc": self.chance_auc,
                "kept": self.kept,
                "features": self.ranking,
                "weights": self.selector.weights_.to_dict(),
                "sizes": sizes,
                "stability": stability,
                "notes": self.notes,
            }
        )


#: A table with at most this many columns is scored at every size.
FEW_COLUMNS = 12
#: To save time, each forest is small, and a fold picks only so many columns one at a time.
N_TREES = 32
FOLD_PICKS = 100


class SizeCurve(NamedTuple):
    """A row per size, with the best size's AUC and the AUC that shuffled labels seldom exceed."""

    sizes: pd.DataFrame
    best_auc: float
    chance_auc: float


def sizes_to_try(width: int, fewest: int, kept: int | None) -> list[int]:
    """List numbers of columns from `fewest` to all, with the number `kept` among them."""
    counts = {count_to_keep(share, width) for share in AUTO_SHARES} | {kept or width}
    counts |= {count for count in (1, 3, 10, 30) if 2 * count <= min(counts)}
    if width <= FEW_COLUMNS:
        counts = set(range(1, width + 1))
    return sorted({max(count, fewest) for count in counts})


def size_curve(
    data: Dataset,
    splitter: Splitter,
    labels: Array,
    counts: list[int],
    selector: EnsembleSelector,
    seed: int,
    step: Callable[[str], None],
) -> SizeCurve | None:
    """Cross-validate each count on some labels, or return None if the rows are too few for that."""
    if not splitter.can_split(len(data)):
        return None
    Y = data.target().per_class()[:, labels]
    folds = []
    values = []
    for train, test in splitter.folds(data.target().matrix, AUTO_FOLDS, seed):
        step("Scoring sizes")
        results = _predict_fold(data, train, test, labels, counts, selector, seed)
        if results is None or np.isnan(Y[test]).all():
            continue
        names = [""] * len(labels)
        values.append([measure(Y[test], *result, names)[selector.scoring] for result in results])
        groups = _shuffled_units(splitter.take(test), len(test))
        folds.append(HeldOut(Y[test], groups, np.array([scores for _, scores in results])))
    table = pd.DataFrame(values, columns=counts).dropna()
    if len(table) < 2:
        return None
    return SizeCurve(_summarise(table), *auc_against_chance(folds, seed))


def _predict_fold(
    data: Dataset,
    train: Array,
    test: Array,
    labels: Array,
    counts: list[int],
    selector: EnsembleSelector,
    seed: int,
) -> list[tuple[Array, Array]] | None:
    """Return predictions and scores for each count, or None if the training rows teach nothing."""
    training = data.take(train)
    try:
        ranking = rank_columns(training, selector, min(counts[-1], FOLD_PICKS))
        encoder = TableEncoder.fit(training)
        X = encoder.transform(training.features)
    except InputError:  # the whole table was ranked, so it is these rows that lack something
        return None
    X_test = encoder.transform(data.features.take(test))
    ranks = pd.Index(ranking.columns).get_indexer(encoder.sources())
    target = training.target()
    if target.classes is None:
        target = Target(target.matrix[:, labels], [""] * len(labels))

    def predict(count: int) -> tuple[Array, Array]:
        used = np.flatnonzero(ranks < max(count, ranks.min() + 1))
        part = X[:, used] if selector.estimator is not None else best_layout(X[:, used])
        predicted, scores = predict_held_out(
            selector.estimator, part, target, X_test[:, used], seed, N_TREES
        )
        scored = slice(None) if target.classes is None else labels
        return predicted[:, scored], scores[:, scored]

    # An unknown estimator may not be safe in threads.
    return map_threads(predict, counts, selector.n_jobs if selector.estimator is None else 1)


def _summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Turn folds × counts into a row per count, with intervals that allow for shared rows."""
    width = scores.columns[-1]
    test_to_train = 1 / (len(scores) - 1)
    rows = []
    for count, values in scores.items():
        mean = corrected_t_test(values.to_numpy(), test_to_train)
        gain = corrected_t_test((values - scores[width]).to_numpy(), test_to_train)
        rows.append(
            {
                "features": count,
                "share": count / width,
                "mean": mean.difference,
                "error": values.sem(),
                "low": max(mean.low, 0),
                "high": min(mean.high, 1),
                "gain": gain.difference,
                "gain_low": max(gain.low, -1),
                "gain_high": min(gain.high, 1),
            }
        )
    return pd.DataFrame(rows).set_index("features")


#: A filter is named in a reason when its contribution is at least this share of the strongest.
_NOTABLE = 0.25
#: Random halves for `min_stability`, unless `resamples` says otherwise.
PANEL_RESAMPLES = 20
#: The share that is kept with neither `keep` nor advice.
FALLBACK_SHARE = 0.1


def select(
    data: Dataset,
    keep: Size | None = None,
    *,
    selector: EnsembleSelector | None = None,
    strategy: str | None = None,
    always_keep: Names = None,
    resamples: int = 0,
    min_stability: float | None = None,
    split: str = "auto",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Selection:
    """Rank a table's own columns on all its rows, keep the best, and say how far to trust that.

    Each number of columns is also cross-validated, and compared with what shuffled labels give.
    The smaller table has seen every label, so scores on it are optimistic: ask
    `compare(data, keep=...)` whether it is as good.

    Parameters
    ----------
    data : Dataset
    keep : count, share, "10%" or "auto", optional
        By default the advice is followed: the fewest columns within one standard error of the best
        score. If there is no advice, 10% are kept. "auto" also follows the advice, but scores the
        sizes on all rows and labels, and not on a sample.
    selector : EnsembleSelector, optional
        By default, one with `strategy="greedy"`. Its `n_features_to_select` is replaced by `keep`.
    strategy, always_keep : optional
        As in `EnsembleSelector`, whose own they replace. Names may be globs.
    resamples : int, default=0
        Select again on this many random halves of the rows, to measure stability.
    min_stability : float, optional
        Keep the columns that are among the best `keep` on at least this share of the halves, of
        which there are then 20 by default.
    split : {"auto", "entity", "time", "random"}, default="auto"
        How rows are held out. "auto" finds the table's entities and its time, and splits by them.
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
    >>> data = sk.read(sk.make_sample(300), labels="faults", drop="remark")
    >>> selection = select(data, 2)
    >>> selection.kept, selection.signal, selection.advice.kept_loses
    (['temperature', 'hours'], True, True)
    """
    call = Call.of(select, locals())
    check_learnable(data)
    refuse_history(data, "select")
    weight_notes = unused_weights_notes(data, "select")
    resamples = _check_resamples(resamples, min_stability)
    data, splitter, _, summary = choose_split(data, split)
    given = {"strategy": strategy, "always_keep": always_keep, "n_jobs": n_jobs}
    selector = clone(selector or default_selector(random_state))
    selector.set_params(**{name: value for name, value in given.items() if value is not None})
    seed = draw_seeds(random_state, 1)[0]
    step = _counter(progress, resamples)
    size = None if keep is None else parse_size(keep)
    is_auto = size == "auto"
    width = len(data.learnt_columns)
    n_forced = len(forced_columns(data, selector))
    count = None if size is None or is_auto else max(count_to_keep(size, width), n_forced)

    rows = sample_rows(data, seed)
    sample, sample_splitter = data.take(rows), splitter.take(rows)
    scored = (data, splitter) if is_auto else (sample, sample_splitter)
    labels = np.arange(data.target().per_class().shape[1]) if is_auto else sample_labels(sample)
    curve = size_curve(*scored, labels, sizes_to_try(width, n_forced, count), selector, seed, step)

    step("Shuffling labels")
    above_chance = columns_above_chance(sample, sample_splitter, seed, selector.n_jobs)
    signal = bool(above_chance) or (curve is not None and curve.best_auc > curve.chance_auc)

    step("Ranking columns")
    if count is None and curve is not None and (signal or is_auto):
        ranked = _rank_to_advised_size(data, selector, curve)
    else:
        ranked = rank_columns(data, selector, count or FALLBACK_SHARE)
    if is_auto and curve is None:  # after the ranking, which refuses a faulty selector by name
        raise InputError('There are too few rows or groups to score sizes for `keep="auto"`.')
    ranking = _ranking_table(ranked)
    ranking["beats_chance"] = ranking["name"].isin(above_chance)

    stability = None
    chance_stability = math.nan
    if resamples:
        stability, chance_stability = measure_stability(
            data, splitter, ranked.columns, ranked.kept, selector, resamples, random_state, step
        )
        ranking["frequency"] = stability.frequency
    if min_stability is not None:
        ranking["kept"] = ranking["frequency"] >= min_stability - 1e-9
    kept = ranking.loc[ranking["kept"], "name"].tolist()
    copies = near_copies(data, kept, selector.n_jobs)
    ranking["near_copies"] = [copies.get(name, []) for name in ranking["name"]]

    dropped = set(ranked.columns) - set(kept)
    smaller = data.with_features([name for name in data.feature_names if name not in dropped])
    if data.time_column and data.time_column not in smaller.feature_names:
        smaller = smaller.with_ids([data.time_column])  # later folds will need it
    result = Selection(
        data=smaller,
        ranking=ranking,
        selector=ranked.selector,
        signal=signal,
        advice=advise(data, curve.sizes, selector, len(kept), split) if signal and curve else None,
        size_curve=curve.sizes if curve else None,
        best_auc=curve.best_auc if curve else math.nan,
        chance_auc=curve.chance_auc if curve else math.nan,
        stability=stability,
        chance_stability=chance_stability,
        split=summary,
        notes=_sampling_notes(ranked.selector, data, sample, is_auto) + weight_notes,
        source=data,
        keep=keep,
        min_stability=min_stability,
        call=call,
    )
    return replace(result, notes=[*_warnings(result), *result.notes])


def _check_resamples(resamples: int, min_stability: float | None) -> int:
    if resamples != 0 and not is_count(resamples, 2):
        raise InputError(f"`resamples` must be 0, or a whole number from 2, not {resamples!r}.")
    if min_stability is None:
        return resamples
    if not isinstance(min_stability, Real) or not 0 < min_stability <= 1:
        raise InputError(
            f"`min_stability` must be a share above 0 and at most 1, not {min_stability!r}."
        )
    return resamples or PANEL_RESAMPLES


def _counter(progress: Progress, resamples: int) -> Callable[[str], None]:
    """Return a function that reports the start of each next step."""
    total = 2 + AUTO_FOLDS + (resamples + CHANCE_SHUFFLES * CHANCE_HALVES if resamples else 0)
    done = itertools.count()
    return lambda doing: progress(next(done), total, doing)


def _rank_to_advised_size(
    data: Dataset, selector: EnsembleSelector, curve: SizeCurve
) -> ColumnRanking:
    scores = curve.sizes.rename(columns={"error": "standard_error"})[["mean", "standard_error"]]
    ranked = rank_columns(data, selector, smallest_good_size(scores, selector.scoring))
    ranked.selector.size_scores_ = scores
    return ranked


def _ranking_table(ranked: ColumnRanking) -> pd.DataFrame:
    selector = ranked.selector
    scores = selector.filter_scores_.iloc[ranked.features]
    contributions = selector.contributions_.iloc[ranked.features]
    if len(contributions) < selector.n_features_in_:
        contributions = (
            contributions - contributions.mean()
        )  # from the average column, not the average term of a text
    ranks = np.arange(1, len(ranked.columns) + 1)
    reasons = [_reason(list(contributions.columns), row) for row in contributions.to_numpy()]
    reasons[: ranked.n_forced] = ["always kept"] * ranked.n_forced
    return pd.DataFrame(
        {"rank": ranks, "name": ranked.columns, "kept": ranks <= ranked.kept}
        | {"score": selector.scores_[ranked.features]}
        | {name: column.to_numpy() for name, column in scores.items()}
        | {f"{name}_contribution": column.to_numpy() for name, column in contributions.items()}
        | {"reason": reasons}
    )


def _reason(filters: list[str], contributions: np.ndarray) -> str:
    strongest = np.abs(contributions).max()
    if strongest < 1e-12:
        return "no filter sets it apart"
    notable = [
        at
        for at in np.argsort(-np.abs(contributions))
        if abs(contributions[at]) >= _NOTABLE * strongest
    ]
    sides = {
        "strong on": [filters[at] for at in notable if contributions[at] > 0],
        "weak on": [filters[at] for at in notable if contributions[at] < 0],
    }
    words = "; ".join(f"{side} {', '.join(names)}" for side, names in sides.items() if names)
    return words.replace("_", " ")


def _warnings(result: Selection) -> Iterator[str]:
    """Say what a user of the smaller table must know, even one who reads nothing else."""
    if not result.kept:
        highest = result.ranking["frequency"].max()
        yield f"No column meets `min_stability`: the highest frequency is {highest:.0%}."
    elif not result.signal:
        yield "Nothing beats chance, so the kept columns may be no better than the others."
    elif result.advice and result.advice.kept_loses:
        advised = result.advice.keep
        remedy = f"use `keep={advised}`"
        if result.min_stability is not None:
            remedy += " or another `min_stability`"
        yield (
            f"Keeping {counted(len(result.kept), 'column')} scores worse on held-out rows than "
            f"keeping {advised:,}; {remedy}."
        )


def _sampling_notes(
    selector: EnsembleSelector, data: Dataset, sample: Dataset, is_auto: bool
) -> list[str]:
    notes = []
    used = _sizes(
        {"pairs of rows": selector.sampled_pairs_, "other features": selector.sampled_partners_}
    )
    if used:
        notes.append(f"Redundancy is estimated from a seeded sample of {used}.")
    if selector.sampled_rows_:
        notes.append(
            f"ReliefF is estimated from a seeded sample of {selector.sampled_rows_:,} rows."
        )
    n_rows = len(sample) if len(sample) < len(data) else None
    n_labels = MOST_LABELS if len(data.label_names) > MOST_LABELS else None
    used = _sizes({"rows": n_rows, "labels": n_labels})
    if used:
        subject = "Chance is" if is_auto else "Sizes and chance are"
        notes.append(f"{subject} measured on a sample of {used}.")
    return notes


def _sizes(samples: dict[str, int | None]) -> str:
    return " and ".join(f"{size:,} {what}" for what, size in samples.items() if size)
