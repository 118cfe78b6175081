"""Whether a model is worse than the one that it would replace, or than it was in training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from skewless.core.arrays.targets import text_key
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.metrics.estimates import FEWEST_TO_TELL, case_labels, reported_labels
from skewless.metrics.paired import Answers, paired_differences
from skewless.metrics.prediction import count_rows_of
from skewless.model.alert_terms import AlertTerms
from skewless.splitting.splitter import Splitter
from skewless.stats.intervals import Z
from skewless.stats.shares import SMALL, Share, cohens_h
from skewless.thresholds.alerts import AlertRule

#: With fewer spans of time than this, resampling them could not show even a broken model.
_FEWEST_SPANS = 5
#: The measures that are compared with training's.
_SINCE_TRAINING = ("recall", "precision", "pr_auc")
#: The chance of any false decline. It is strict because training's figures come from other fits,
#: with other thresholds, and their intervals do not allow for that.
_DECLINE_LEVEL = 0.01


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """One model's answers for labelled rows.

    Attributes
    ----------
    truth : DataFrame
        A column for each of the model's labels, with NaN where it is unknown.
    predicted, scores : array of shape (rows, labels)
    dependence : Splitter
        The rows' entities and times, where the model was validated by those.
    class_sizes : list of float
        Each label's positives, in training if that is known. They say which class is common.
    weights : array or None
        How much each row counts.
    training_rows : int
        About how many of the rows the model was trained on.
    decisions : DataFrame or None
        By label, the `policy`, the `threshold`, and whether the policy is `unreached`.
    alert_rule : AlertRule or None
    alerts : DataFrame or None
        Each label's alerts by entity, by day and in money.
    model, file : str
        The names of the model and of the rows.
    """

    truth: pd.DataFrame
    predicted: Array
    scores: Array
    dependence: Splitter
    are_probabilities: bool
    exclusive: bool
    class_sizes: list[float]
    model: str
    file: str
    notes: list[str] = field(default_factory=list)
    weights: Array | None = None
    training_rows: int = 0
    decisions: pd.DataFrame | None = None
    alert_rule: AlertRule | None = None
    alerts: pd.DataFrame | None = None

    @property
    def reported(self) -> Array:
        """Marks the labels that are measured: all, but of two classes only the rare one."""
        return reported_labels(self.class_sizes, exclusive=self.exclusive)

    @property
    def cases(self) -> Array:
        """Marks the labels that raise alerts: all, but the commonest of exclusive classes."""
        return case_labels(self.class_sizes, exclusive=self.exclusive)


@dataclass(frozen=True, eq=False)
class PairedComparison:
    """A new model against an old one, on the same rows.

    Attributes
    ----------
    overall : DataFrame
        A row for each `metric`: its `new` and `old` values, their `difference` with its 95%
        interval (`low`, `high`), and a `p_value` and `verdict` that allow for the number of tests.
        The verdict is "better", "worse", "cannot tell" or "too few to tell".
    labels : DataFrame
        The same for each label's `name` and `metric`. Precision and recall get no verdict.
    alerts : DataFrame
        For each label's `name`, the alerts of the `old` and the `new` model, those that `appear`
        and `vanish` with the new one, and how many of those are real (`appear_real`,
        `vanish_real`).
    resampled : str
        What the intervals resample: "rows", "entity", "time" or "entity and time".
    training_rows : int
        About how many of the rows one of the models was trained on. Unless it is 0, the test is
        not fair, and there are no intervals or verdicts.
    old_model : str
    """

    overall: pd.DataFrame = field(repr=False)
    labels: pd.DataFrame = field(repr=False)
    alerts: pd.DataFrame = field(repr=False)
    resampled: str
    training_rows: int
    old_model: str

    def labels_that_are(self, verdict: str) -> list[str]:
        """Name the labels that have this verdict on any measure."""
        return self.labels["name"][self.labels["verdict"] == verdict].unique().tolist()

    @property
    def verdict(self) -> str:
        """The worst news: "worse" on any measure of any label outweighs "better" on all others."""
        if self.training_rows:
            return "not a fair test"
        found = {*self.overall["verdict"], *self.labels["verdict"]}
        return next(
            one for one in ("worse", "better", "cannot tell", "too few to tell") if one in found
        )

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON values."""
        worse = self.labels_that_are("worse")
        return json_values({"verdict": self.verdict, "worse_labels": worse} | vars(self))


def compare_models(new: ScoredRows, old: ScoredRows) -> tuple[PairedComparison, list[str]]:
    """Compare two models on the old one's labels, and return notes on how they differ.

    A label that the new model lacks counts as one that it never flags.
    """
    if len(new.truth) != len(old.truth):
        raise InputError(
            f"The new model reads {len(new.truth):,} rows from this table and the old one "
            f"{len(old.truth):,}, so their answers cannot be paired."
        )
    in_new = _positions(old.truth.columns, new.truth.columns)
    if (in_new[old.reported] < 0).all():
        raise InputError(
            f"The two models share no label: the new one has {listed(new.truth)}, and the old "
            f"one {listed(old.truth)}."
        )
    is_kept = in_new >= 0
    truth = np.where(is_kept, new.truth.to_numpy()[:, in_new], old.truth.to_numpy())
    predicted = np.where(is_kept, new.predicted[:, in_new], 0)
    scores = np.where(is_kept, new.scores[:, in_new], np.nan)
    names = np.where(is_kept, new.truth.columns[in_new], old.truth.columns)
    units, notes = _units(new.dependence, old.dependence)

    shown = old.reported
    weights = old.weights if new.weights is None else new.weights
    overall, labels = paired_differences(
        truth[:, shown],
        Answers(predicted[:, shown], scores[:, shown]),
        Answers(old.predicted[:, shown], old.scores[:, shown]),
        list(units.values()),
        weights,
    )
    labels.insert(0, "name", names[shown][labels.pop("label")])
    if training_rows := max(new.training_rows, old.training_rows):
        untested = dict.fromkeys(["low", "high", "p_value", "verdict"], np.nan)
        overall, labels = overall.assign(**untested), labels.assign(**untested)

    is_added = new.cases & ~np.isin(np.arange(len(new.cases)), in_new)
    added = new.truth.loc[:, is_added]
    of_old = _alert_changes(names, truth, predicted, old.predicted, weights)[old.cases]
    flags = new.predicted[:, is_added]
    of_added = _alert_changes(added.columns, added.to_numpy(), flags, 0 * flags, weights)
    alerts = pd.concat([of_old, of_added], ignore_index=True)
    if is_added.any():
        notes.append(f"Only the new model has {listed(added)}, so there is no comparison there.")
    if dropped := names[shown & ~is_kept].tolist():
        notes.append(f"The new model lacks {listed(dropped)}, so it counts as flagging no row.")
    notes += _policy_notes(new, old, in_new)
    resampled = " and ".join(units) or "rows"
    return PairedComparison(overall, labels, alerts, resampled, training_rows, old.model), notes


def _positions(names: pd.Index, among: pd.Index) -> Array:
    """Find each label among another model's, whatever its letter case; -1 if it is not there."""
    keys = {text_key(name): at for at, name in enumerate(among)}
    return np.array(
        [among.get_loc(name) if name in among else keys.get(text_key(name), -1) for name in names]
    )


def _units(new: Splitter, old: Splitter) -> tuple[dict[str, Array], list[str]]:
    """Return the entities and the spans of time that either model knows of, and any note."""
    groups = old.groups if new.groups is None else new.groups
    time = old.time if new.time is None else new.time
    units = {} if groups is None else {"entity": groups}
    if time is None:
        return units, []
    spans = Splitter(time=time).blocks
    if spans is not None and spans.max() + 1 >= _FEWEST_SPANS:
        return units | {"time": spans}, []
    return units, ["These rows have too few different times to show how the comparison drifts."]


def _alert_changes(
    names: Any, truth: Array, new: Array, old: Array, weights: Array | None
) -> pd.DataFrame:
    """Count each label's alerts. Rows whose label is unknown raise alerts too."""
    appear, vanish, is_real = new > old, new < old, truth == 1
    marks = {"old": old == 1, "new": new == 1, "appear": appear, "vanish": vanish}
    marks |= {"appear_real": appear & is_real, "vanish_real": vanish & is_real}
    counts = {key: count_rows_of(one, weights) for key, one in marks.items()}
    return pd.DataFrame({"name": names} | counts)


def _policy_notes(new: ScoredRows, old: ScoredRows, in_new: Array) -> list[str]:
    if new.decisions is None or old.decisions is None:
        return []
    policies = new.decisions["policy"].iloc[in_new]
    differs = policies.to_numpy() != old.decisions["policy"].to_numpy()
    differs |= AlertTerms.of(new.alert_rule) != AlertTerms.of(old.alert_rule)
    if not (changed := policies.index[differs & (in_new >= 0) & old.reported].tolist()):
        return []
    return [
        f"The models have different policies, cooldowns or costs for {listed(changed)}, which "
        "alone changes F1. To judge just the models, retune the old one to match the new one."
    ]


def declines(
    labels: pd.DataFrame, truth: pd.DataFrame, in_training: list[pd.DataFrame]
) -> pd.DataFrame:
    """Return the measures that are clearly under training's, the largest fall first.

    `labels` measures the rows of `truth`. It and each of `in_training` have the columns of
    `label_estimates`. Of several figures, as for new entities and known ones, the lowest counts.

    A fall must be large, by Cohen's h, and beyond luck. Its standard error combines the two
    intervals, as in Newcombe, "Interval estimation for the difference between independent
    proportions", so it allows for entities and drift as they do.
    """
    now = labels[labels["name"].map((truth == 1).sum()) >= FEWEST_TO_TELL].set_index("name")
    figures = pd.concat(in_training)
    critical = -special.ndtri(_DECLINE_LEVEL / max(len(now) * len(_SINCE_TRAINING), 2))
    found = []
    for metric in _SINCE_TRAINING:
        lowest = figures.sort_values(metric).drop_duplicates("name").set_index("name")
        then = lowest.reindex(now.index)
        error = np.hypot(then[metric] - then[f"{metric}_low"], now[f"{metric}_high"] - now[metric])
        size = cohens_h(Share(then[metric].to_numpy(), 1), Share(now[metric].to_numpy(), 1))
        table = pd.DataFrame({"metric": metric, "training": then[metric], "now": now[metric]})
        table["training_rate"] = then["positives"] / then["rows"]
        table["rate"] = now["positives"] / now["rows"]
        is_clear = (then[metric] - now[metric] > critical * error / Z) & (size >= SMALL)
        found.append(table.assign(size=size)[is_clear])
    ordered = pd.concat(found).sort_values("size", ascending=False, kind="stable")
    return ordered.drop(columns="size").reset_index()
