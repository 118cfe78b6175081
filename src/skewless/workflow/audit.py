"""`audit`: which of the given labels are probably wrong?

It gathers `Evidence` on each label from everything but that label, turns the evidence into the
probability of a mistake (`suspect`), and lists the likeliest mistakes (`Listing`).
"""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from skewless.classify.auto.logistic import fit_weights
from skewless.classify.auto.rows import TrainingRows
from skewless.classify.base import score_scale
from skewless.core.arrays.checks import check_count
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.arrays.targets import has_both_classes
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.parallel.threads import serial_blas, thread_limit
from skewless.core.progress import Progress, no_progress
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.data.corrections import FINGERPRINT, copied_name, row_fingerprints
from skewless.data.dataset import Dataset
from skewless.io.output.tables import guard_formula
from skewless.methods.names import to_spec
from skewless.model.shared_work import SharedWork
from skewless.model.training_set import TrainingSet
from skewless.splitting.splitter import Splitter
from skewless.workflow.commands import command
from skewless.workflow.common import check_learnable, copy_sets, fit_seeds, warnings_as_notes
from skewless.workflow.profile import TOO_RARE
from skewless.workflow.results import Call, Reportable
from skewless.workflow.review import (
    MOST_ITEMS,
    Item,
    LabelColumn,
    Review,
    RowView,
    csv_cells,
    file_name,
    row_views,
)
from skewless.workflow.split import SplitSummary, choose_split
from skewless.workflow.weights import unused_weights_notes

#: Only this many of the commonest labels are related to each other, which takes cubic time.
RELATED_LABELS = 1000

_FOLDS = 5
#: Added to the variance of a label's residuals: a share of it, and a number of rows.
_RIDGE_SHARE = 0.1
_RIDGE_ROWS = 20
_STRONGEST_RELATION = 6
_MOST_COUNTED_TAGS = 20
#: The imagined neighbours that have each label at its usual rate.
_PRIOR_NEIGHBORS = 2


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of the labelled rows. Each array is rows × labels.

    Attributes
    ----------
    Y : array of 0, 1 and NaN
    held_out : array
        Probabilities from a model that did not learn from the row.
    neighbors_with, neighbors_without : int arrays, or None if no neighbours were searched
        The row's natural neighbours that have the label, and that are known not to.
    exclusive : bool
        Whether the labels are classes, of which a row has exactly one.
    """

    Y: Array
    held_out: Array
    neighbors_with: Array | None
    neighbors_without: Array | None
    exclusive: bool

    def combined_log_odds(self, n_jobs: int | None) -> Array:
        """Weigh the model, the neighbours and the row's other labels, by logistic regression."""
        n_rows = len(self.Y)
        layout = FeatureLayout.of_numbers(self.Y.shape[1])
        rows = TrainingRows(self.held_out, self.Y, np.ones(n_rows), np.arange(n_rows), layout)
        usual = log_odds(rows.rates)
        inputs = [log_odds(self.held_out) - usual]
        if self.neighbors_with is not None and self.neighbors_without is not None:
            voters = self.neighbors_with + self.neighbors_without + _PRIOR_NEIGHBORS
            votes = self.neighbors_with + _PRIOR_NEIGHBORS * rows.rates
            inputs.append(log_odds(votes / voters) - usual)
        if not self.exclusive and self.Y.shape[1] > 1:
            inputs.append(from_related_labels(self.Y, self.held_out))
            inputs.append(from_tag_count(self.Y, self.held_out))
        weights = fit_weights(inputs, rows, n_jobs).astype(np.float32)
        return sum((one * weights[:, at] for at, one in enumerate(inputs)), weights[:, -1])


def log_odds(probabilities: Array) -> Array:
    """Return finite log odds, in single precision."""
    return logit(np.clip(probabilities, 1e-6, 1 - 1e-6)).astype(np.float32)


def commonest_labels(Y: Array) -> Array:
    """Return the positions of the labels that are related to each other."""
    return np.sort(np.argsort(-(Y == 1).sum(axis=0), kind="stable")[:RELATED_LABELS])


def from_related_labels(Y: Array, held_out: Array) -> Array:
    """Return the log odds that each label gains from the residuals of the row's other labels.

    A residual is the given label minus its probability. The inverse of the residuals'
    covariance says how each pair of labels interacts. It is estimated on other folds, so that a
    wrong label cannot vouch for itself.
    """
    labels = commonest_labels(Y)
    residuals = np.nan_to_num(Y[:, labels] - held_out[:, labels])
    total = (residuals.T @ residuals).astype(float)
    gains = np.zeros(Y.shape, np.float32)
    for fold in range(_FOLDS):
        own = residuals[fold::_FOLDS]
        scatter = total - own.T @ own
        scatter += np.diag(_RIDGE_SHARE * scatter.diagonal() + _RIDGE_ROWS)
        precision = (len(Y) - len(own)) * np.linalg.inv(scatter)
        np.fill_diagonal(precision, 0)
        gains[fold::_FOLDS, labels] = -own @ precision.astype(np.float32)
    return np.clip(gains, -_STRONGEST_RELATION, _STRONGEST_RELATION)


def from_tag_count(Y: Array, held_out: Array) -> Array:
    """Return the log odds that each label gains from the number of other tags that its row has.

    Where nearly every row has a tag, for example, a row with none is probably missing one.
    """
    known = ~np.isnan(Y)
    positive = Y == 1
    others = positive.sum(axis=1, keepdims=True, dtype=np.int16) - positive
    others = np.minimum(others, _MOST_COUNTED_TAGS)
    counts = others[known]
    offsets = log_odds(held_out[known])
    size = _MOST_COUNTED_TAGS + 1
    observed = np.bincount(others[positive], minlength=size)
    gains = np.zeros(size, np.float32)
    for _ in range(8):  # Newton's method, under a standard normal prior
        probabilities = expit(offsets + gains[counts])
        gradient = observed - np.bincount(counts, probabilities, size) - gains
        curvature = np.bincount(counts, probabilities * (1 - probabilities), size) + 1
        gains += np.clip(gradient / curvature, -1.5, 1.5)
    return gains[others]


# From the evidence for each label to the probability that the given one is wrong.
#
# By Bayes' rule, the odds of a mistake are its prior odds times how much likelier the row would be
# without it. Before any evidence, each given tag is as likely to be wrong as any other, however
# rare its label. So a rare tag is suspected only where it is much less likely than usual.


#: The first guess at the missing, extra and swapped tags for each tag that is given.
PRIOR_RATES = (0.03, 0.03, 0.01)
#: Rounds in which those rates are estimated again from the mistakes that they imply.
ROUNDS = 5
#: Two labels whose scores correlate fully are mixed up e to this power times as often as others.
CONFUSION = 4
#: What a row's other labels say counts this much for a swap, which changes one of them too.
SWAP_CONTEXT = 0.3

_LARGEST_LOG_ODDS = 14
_BINS_PER_UNIT = 10


class Suspicion(NamedTuple):
    """Arrays of rows × labels.

    Attributes
    ----------
    wrong : the probability that the given value is wrong
    swapped : the part of that which is due to a mix-up with another of the row's labels
    context : the log odds that the neighbours and other labels add to the model's
    """

    wrong: Array
    swapped: Array
    context: Array


def suspect(evidence: Evidence, n_jobs: int | None = None) -> Suspicion:
    """Return the probability that each given label is wrong."""
    Y = evidence.Y
    floor = _least_log_odds(Y)
    by_model = np.maximum(without_noise(Y, log_odds(evidence.held_out)), floor)
    combined = np.maximum(without_noise(Y, evidence.combined_log_odds(n_jobs)), floor)
    confusion = _confusion(Y, evidence.held_out)
    if evidence.exclusive:
        wrong = _wrong_classes(Y, combined, confusion)
        return Suspicion(wrong, wrong, combined - by_model)
    return _wrong_tags(Y, by_model, combined, confusion)


def _rates(Y: Array) -> Array:
    return (((Y == 1).sum(axis=0) + 1) / ((Y >= 0).sum(axis=0) + 2)).astype(np.float32)


def _least_log_odds(Y: Array) -> Array:
    """Return the least log odds of each given tag.

    Some of a label's positives are unlike all the others, so no model could score them well. The
    fewer positives there are, the larger that share, and the less a low score counts against one.
    """
    novel_share = 1 / ((Y == 1).sum(axis=0) ** 1.5 + 1)
    return np.where(Y == 1, log_odds(_rates(Y) * novel_share), -np.inf)


def without_noise(Y: Array, given_log_odds: Array) -> Array:
    """Turn the log odds that a label is given into the log odds that it is true.

    Mistakes keep a model from being sure. So this fits a steeper logistic curve, with a floor for
    the extra tags and a ceiling for the missing ones, and returns the curve without them.
    """
    rates = _rates(Y)
    usual_odds = (rates / (1 - rates))[:, None]
    centres, positives, negatives = _histograms(Y, given_log_odds)
    prior = -4.0

    def loss(parameters: Array) -> float:
        missing, extra = expit(parameters[:2])
        slope, shift = parameters[2:]
        true = expit(slope * centres + shift)
        given = np.clip((1 - missing) * true + extra * usual_odds * (1 - true), 1e-9, 1 - 1e-9)
        likelihood = (positives * np.log(given) + negatives * np.log1p(-given)).sum()
        return ((parameters - [prior, prior, 1, 0]) ** 2).sum() / 2 - likelihood

    slope, shift = minimize(loss, [prior, prior, 1, 0], method="L-BFGS-B").x[2:].tolist()
    return np.clip(slope * given_log_odds + shift, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)


def _histograms(Y: Array, values: Array) -> tuple[Array, Array, Array]:
    """Return the centres of narrow bins, and each label's positives and negatives in each."""
    last = _LARGEST_LOG_ODDS * _BINS_PER_UNIT
    bins = np.clip(np.rint(values * _BINS_PER_UNIT), -last, last).astype(np.int16) + last
    counts = np.zeros((2, Y.shape[1], 2 * last + 1))
    for label in np.flatnonzero(has_both_classes(Y)):
        for value in (0, 1):
            own_bins = bins[Y[:, label] == value, label]
            counts[value, label] = np.bincount(own_bins, minlength=2 * last + 1)
    return np.arange(-last, last + 1) / _BINS_PER_UNIT, counts[1], counts[0]


class _Confusion(NamedTuple):
    """For some `labels`, how readily the true one (row) is given as another (column)."""

    labels: Array
    weights: Array


def _confusion(Y: Array, held_out: Array) -> _Confusion:
    labels = commonest_labels(Y)
    centred = held_out[:, labels] - held_out[:, labels].mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    weights = np.exp(CONFUSION * (centred.T @ centred))
    np.fill_diagonal(weights, 0)
    rates = _rates(Y)[labels]
    # Each label then receives swaps in proportion to how often it is given.
    return _Confusion(labels, weights * rates / (rates @ weights + 1e-9))


def _wrong_tags(Y: Array, by_model: Array, combined: Array, confusion: _Confusion) -> Suspicion:
    varied = has_both_classes(Y)
    absent = (Y == 0) & varied
    present = (Y == 1) & varied
    rates = _rates(Y)
    usual_odds = rates / (1 - rates)
    missing = absent * np.exp(combined)
    extra = present * usual_odds * np.exp(-combined)

    context = combined - by_model
    odds = np.exp(by_model + SWAP_CONTEXT * np.clip(context, -4, 4))
    labels, weights = confusion
    wanted = (absent * odds)[:, labels]
    unwanted = (present / odds)[:, labels]
    swapped = np.zeros_like(missing)
    swapped[:, labels] = unwanted * (wanted @ weights) + wanted * (unwanted @ weights.T)

    # A swap stands in two cells.
    by_row = np.column_stack([missing.sum(axis=1), extra.sum(axis=1), swapped.sum(axis=1) / 2])
    mistake_rates = _estimate_rates(by_row, PRIOR_RATES, present.sum())
    missing_rate, extra_rate, swap_rate = mistake_rates.tolist()
    # One mistake makes the row's other labels look odd too, so the explanations compete.
    total = 1 + (by_row @ mistake_rates).astype(np.float32)[:, None]
    swapped *= swap_rate / total
    wrong = (missing_rate * missing + extra_rate * extra) / total + swapped

    # Mistakes that show without the other labels do not compete, since a row may have several.
    alone = missing_rate * np.exp(np.minimum(by_model, combined)) * absent
    alone += extra_rate * usual_odds * np.exp(-np.maximum(by_model, combined)) * present
    return Suspicion(np.maximum(wrong, alone / (1 + alone)), swapped, context)


def _wrong_classes(Y: Array, combined: Array, confusion: _Confusion) -> Array:
    """Return the probability that each other class is true, and that the given one is not."""
    probabilities = softmax(-np.logaddexp(0, -combined), axis=1)
    labels, weights = confusion
    given = Y == 1
    odds = np.zeros_like(probabilities)
    odds[:, labels] = probabilities[:, labels] * (given[:, labels] @ weights.T)
    odds /= probabilities[given][:, None]
    odds *= has_both_classes(Y)
    by_row = odds.sum(axis=1, keepdims=True)
    rate = _estimate_rates(by_row, PRIOR_RATES[:1], len(Y)).item()
    return rate * np.where(given, by_row, odds) / (1 + rate * by_row)


def _estimate_rates(by_row: Array, prior: tuple[float, ...], n_tags: int) -> Array:
    """Estimate each kind of mistake's rate from its likelihood ratios, which are rows × kinds."""
    rates = np.array(prior)
    for _ in range(ROUNDS):
        odds = by_row * rates
        expected = (odds / (1 + odds.sum(axis=1, keepdims=True))).sum(axis=0)
        rates = (expected + 0.5) / (n_tags + 10)
    return rates


# The list to review: a line for each suspect label, with its reason and its row's own cells.


#: A line shows at most this many of its row's features.
SHOWN_COLUMNS = 20
#: Log odds from a row's context that are worth a mention.
_TELLING_CONTEXT = 1.5


@dataclass(frozen=True, eq=False)
class Listing:
    """What a list is made from. `rows` has the position in `data` of each row of the arrays."""

    data: Dataset
    rows: Array
    evidence: Evidence
    suspicion: Suspicion
    copy_sets: Array

    def lines(self, top: int) -> pd.DataFrame:
        """Return the `top` likeliest mistakes, likeliest first."""
        rows, labels = self._likeliest(top)
        names = np.array(self.data.label_names, object)
        given = self.evidence.Y[rows, labels].astype(int)
        lines = pd.DataFrame({"label": names[labels], "given": given, "suggested": 1 - given})
        if self.evidence.exclusive:
            column = self.data.codec.columns[0]
            classes = np.array(self.data.codec.values, object)
            lines["label"] = column
            lines["given"] = classes[labels]
            lines["suggested"] = classes[self._other_classes(rows)]
        lines["score"] = self.suspicion.wrong[rows, labels].astype(float).round(4)
        lines["reason"] = self._reasons(rows, labels)
        ids, features = (self._cells(rows, names) for names in shown_columns(self.data))
        numbers = pd.DataFrame({"row": self.rows[rows] + 1})
        lines = pd.concat([numbers, ids, lines, features], axis=1)
        fingerprints = row_fingerprints(self.data.table, self.rows[rows], self.data.codec)
        return lines.assign(**{FINGERPRINT: list(fingerprints)})

    def _likeliest(self, top: int) -> tuple[Array, Array]:
        scores = self.suspicion.wrong
        if self.evidence.exclusive:
            scores = scores * (self.evidence.Y == 1)  # one line for a row, under its given class
        flat = scores.ravel()
        cut = max(flat.size - top, 0)
        cells = np.flatnonzero((flat >= np.partition(flat, cut)[cut]) & (flat > 0))
        cells = cells[np.argsort(-flat[cells], kind="stable")[:top]]
        return np.divmod(cells, scores.shape[1])

    def _other_classes(self, rows: Array) -> Array:
        return np.where(self.evidence.Y[rows] == 1, -1, self.suspicion.wrong[rows]).argmax(axis=1)

    def _cells(self, rows: Array, names: list[str]) -> pd.DataFrame:
        cells = self.data.table.take(self.rows[rows]).select(names).frame()
        return cells.rename(columns=copied_name).reset_index(drop=True)

    def _reasons(self, rows: Array, labels: Array) -> list[str]:
        Y = self.evidence.Y
        is_copy = np.isin(self.copy_sets, self.copy_sets[rows])
        by_set = pd.DataFrame(Y[is_copy]).groupby(self.copy_sets[is_copy])
        copies_with = by_set.sum().loc[self.copy_sets[rows]].to_numpy(int)
        copies_known = by_set.count().loc[self.copy_sets[rows]].to_numpy(int)
        reasons = []
        for line, (row, label) in enumerate(zip(rows, labels, strict=True)):
            known = copies_known[line, label]
            having = copies_with[line, label]
            disagreeing = known - having if Y[row, label] else having
            parts = [self._model(row, label), self._neighbors(row, label)]
            if disagreeing:
                parts.append(f"it conflicts with {disagreeing} of the row's {known - 1} copies")
            if not self.evidence.exclusive:
                parts.append(self._other_labels(row, label))
            reasons.append("; ".join(filter(None, parts)))
        return reasons

    def _model(self, row: int, label: int) -> str:
        probabilities = self.evidence.held_out[row]
        if not self.evidence.exclusive:
            return f"the model gives it {_percent(probabilities[label])}"
        other = probabilities[self._other_classes(np.array([row]))[0]]
        given = probabilities[label]
        return f"the model gives it {_percent(given)}, and the suggested class {_percent(other)}"

    def _neighbors(self, row: int, label: int) -> str:
        if self.evidence.neighbors_with is None or self.evidence.neighbors_without is None:
            return ""
        having = self.evidence.neighbors_with[row, label]
        total = having + self.evidence.neighbors_without[row, label]
        return f"natural neighbours with it: {having} of {total}" if total else ""

    def _other_labels(self, row: int, label: int) -> str:
        given = self.evidence.Y[row]
        swapped = self.suspicion.swapped[row]
        if swapped[label] > self.suspicion.wrong[row, label] / 2:
            partner = np.where(given == 1 - given[label], swapped, -1).argmax()
            return f"perhaps mixed up with {self.data.label_names[partner]!r}"
        against_given = self.suspicion.context[row, label] * (1 - 2 * given[label])
        if len(given) == 1 or against_given < _TELLING_CONTEXT:
            return ""
        if given[label]:
            return "it is unusual beside the row's other labels"
        return "the row's other labels suggest it" if (given == 1).any() else "the row has no label"


def _percent(probability: float) -> str:
    return "under 1%" if probability < 0.01 else f"{probability:.0%}"


def shown_columns(data: Dataset) -> tuple[list[str], list[str]]:
    """Return the IDs, and the features that best let a reader, or `read`, recognise a row.

    Text comes first, and then the columns that are most often filled. Dates are left out, since a
    spreadsheet rewrites them.
    """
    ids = data.id_columns
    given = data.schema.given_columns
    names = [name for name in data.learnt_columns if name in given and given[name].kind != "date"]
    if len(names) > SHOWN_COLUMNS:
        table = data.features.select(names)
        if table.is_sparse:
            filled = table.values.getnnz(axis=0)
        else:
            filled = (table.values.notna() & (table.values != 0)).sum().to_numpy()
        names = [names[at] for at in np.argsort(-filled, kind="stable")]
    names.sort(key=lambda name: data.kinds[name] in ("number", "category"))
    return ids, names[:SHOWN_COLUMNS]


@dataclass(frozen=True, eq=False)
class Audit(Reportable):
    """The labels of a table that are probably wrong.

    Attributes
    ----------
    suspects : DataFrame
        The list to review, likeliest first: `row` (counted from 1), any IDs, `label`, `given`,
        `suggested`, `score` and `reason`, up to 20 of the row's features, and a `fingerprint` by
        which `corrections` recognises the row. For a column of classes, `label` is that column,
        and `given` and `suggested` are classes.
    estimated_wrong : float
        Roughly how many labels are wrong in the whole table. Where the features say little, a
        mistake cannot be told from a surprise, and this is little more than a guess.
    labels : DataFrame
        A row per label: its `name` and `positives`, and estimates of the rows on which it is
        `missing` and `extra`.
    conflicts : DataFrame
        A row per set of copies whose labels differ: their `rows`, and those `labels`.
    scores, held_out_scores : DataFrame
        For every row and label, the probability that the given value is wrong, and the label's
        probability from a model that did not learn from the row. NaN where it is unknown.
    split : SplitSummary
        How rows were held out.
    notes : list of str
    """

    suspects: pd.DataFrame = field(repr=False)
    estimated_wrong: float
    labels: pd.DataFrame = field(repr=False)
    conflicts: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    held_out_scores: pd.DataFrame = field(repr=False)
    split: SplitSummary
    notes: list[str]
    data: Dataset = field(repr=False)
    call: Call = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the list to review, which `read` takes back as `corrections`."""
        return self.suspects.copy()

    @property
    def review(self) -> Review:
        """The first 1,000 lines of the list, as its page shows and saves them."""
        data = self.data
        lines = self.suspects.head(MOST_ITEMS)
        classes = data.codec.values if data.codec.exclusive else []
        rows = lines["row"].to_numpy() - 1
        views = row_views(data.schema, data.table.take(rows))
        labels = [data.Y.columns[has].tolist() for has in data.Y.to_numpy()[rows] == 1]
        described = zip(lines.to_dict("records"), views, labels, csv_cells(lines), strict=True)
        items = [_item(*one, classes) for one in described]
        # A yes-or-no label has one option, which stands for "the row has it".
        parts = [(at, name, "") for at, name in enumerate(classes)] or [(0, "1", "0")]
        name = file_name(data.name, "corrections")
        corrections = (*(data.origin.arguments.get("corrections") or ()), name)
        python = f'sk.train(data.with_corrections("{name}")).save("model.skw")'
        return Review(
            items,
            [LabelColumn(lines.columns.get_loc("suggested"), parts)],
            [guard_formula(column) for column in lines.columns],
            name,
            command("train", data, {"corrections": corrections, "-o": "model.skw"}, python),
            options=classes,
            at_most_one=bool(classes),
            needs_one=bool(classes),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the scores of all rows, as strict JSON values."""
        return json_values(
            {
                "dataset": self.data.name,
                "rows": len(self.data),
                "split": asdict(self.split),
                "estimated_wrong": self.estimated_wrong,
                "labels": self.labels,
                "suspects": self.suspects,
                "conflicts": self.conflicts,
                "notes": self.notes,
            }
        )


def _item(
    line: dict[str, Any], view: RowView, labels: list[str], cells: list[str], classes: list[str]
) -> Item:
    """Put one line of the list as a question. Rejecting it keeps the given value."""
    label, given, suggested = line["label"], line["given"], line["suggested"]
    if classes:
        question = f"Its {label} is {given!r}. Change it to {suggested!r}?"
        proposed, otherwise = [classes.index(suggested)], [classes.index(given)]
    elif given:
        question = f"It has {label!r}. Remove that label?"
        proposed, otherwise = [], [0]
    else:
        question = f"It lacks {label!r}. Add that label?"
        proposed, otherwise = [0], []
    reasons = [f"the chance of a mistake is about {line['score']:.0%}", line["reason"]]
    if not classes:
        reasons.insert(0, f"its labels now: {listed(labels, 20) if labels else 'none'}")
    return Item(line["row"], question, view, reasons, proposed, otherwise, otherwise, cells)


#: Above this many rows no neighbours are searched, since that time grows with their square.
NEIGHBOR_ROWS = 30_000
_STEPS = 3


def audit(
    data: Dataset,
    top: int = 100,
    *,
    split: str = "auto",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """Rank the labels that are most likely wrong, for a person to review. Nothing is changed.

    Each label of each row is judged by the "auto" model's held-out score, by the row's natural
    neighbours, and by its other labels. Give the reviewed list to `read` as `corrections`.

    Parameters
    ----------
    data : Dataset
        Unknown labels are not judged.
    top : int, default=100
        How many to list.
    split : {"auto", "entity", "time", "random"}, default="auto"
        "auto" finds the table's entities and its time. A row is then scored by a model that saw no
        row of its entity or, under forward folds, of its span of time.
    random_state : int or None, default=0
    n_jobs : int, optional
        Threads; all cores by default.
    progress : callable, optional
        Called with the steps done, the steps in all, and what is being worked on.

    Returns
    -------
    Audit
        Its `to_frame` is the list.

    Examples
    --------
    >>> import numpy as np
    >>> import skewless as sk
    >>> table = sk.make_sample(300)[["id", "temperature"]]
    >>> table["hot"] = np.where(table["temperature"] > 78, 1, 0)
    >>> table.loc[table["temperature"].sort_values().index[-9], "hot"] = 0
    >>> review = sk.audit(sk.read(table, labels="hot"), top=1).to_frame()
    >>> review[["label", "given", "suggested"]].to_numpy().tolist()
    [['hot', 0, 1]]
    >>> sk.read(table, labels="hot", corrections=review).origin.notes
    ['1 label changed by `corrections`.']
    """
    call = Call.of(audit, locals())
    check_learnable(data)
    notes = unused_weights_notes(data, "audit")
    check_count("`top`", top)
    data, splitter, _, summary = choose_split(data, split, tests_every_row=True)
    rows = np.flatnonzero(data.Y.notna().any(axis=1))
    labelled = data if len(rows) == len(data) else data.take(rows)
    splitter = splitter.take(rows)
    if not splitter.can_split(len(rows)):
        raise InputError("An audit judges each group by the others, but there is only one.")
    with thread_limit(n_jobs), warnings_as_notes(notes):
        evidence = _gather(labelled, splitter, fit_seeds(random_state, 1)[0], progress)
        progress(2, _STEPS, "Weighing the evidence")
        with serial_blas():
            suspicion = suspect(evidence, n_jobs)
    sets = copy_sets(labelled)
    labels = _label_table(data.label_names, evidence.Y, suspicion.wrong)
    missing = 0 if evidence.exclusive else labels["missing"].sum()

    def for_all_rows(values: Array) -> pd.DataFrame:
        known = np.where(np.isnan(evidence.Y), np.nan, values)
        frame = pd.DataFrame(known, index=rows, columns=data.label_names)
        return frame.reindex(range(len(data)))

    return Audit(
        suspects=Listing(data, rows, evidence, suspicion, sets).lines(top),
        estimated_wrong=float(labels["extra"].sum() + missing),
        labels=labels,
        conflicts=_conflicts(labelled.Y, rows, sets),
        scores=for_all_rows(suspicion.wrong),
        held_out_scores=for_all_rows(evidence.held_out),
        split=summary,
        notes=notes + _limits(labels, evidence),
        data=data,
        call=call,
    )


def _gather(data: Dataset, splitter: Splitter, seed: int, progress: Progress) -> Evidence:
    method = to_spec("auto", None)
    training = TrainingSet(
        data.with_sample_weight(None), None, "exact", seed, SharedWork(), splitter
    )
    progress(0, _STEPS, "Scoring each row by the others")
    scale = score_scale(training.classifier(method))
    held_out = scale.per_class(training.held_out_scores(method), training.target)
    Y = training.target.per_class()
    exclusive = training.target.classes is not None
    if len(data) > NEIGHBOR_ROWS:
        return Evidence(Y, held_out, None, None, exclusive)
    progress(1, _STEPS, "Finding natural neighbours")
    search = training.neighbors(training.features(method))
    return Evidence(Y, held_out, search.count(Y == 1), search.count(Y == 0), exclusive)


def _label_table(names: list[str], Y: Array, wrong: Array) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "name": names,
            "positives": (Y == 1).sum(axis=0),
            "missing": wrong.sum(axis=0, where=Y == 0, dtype=float),
            "extra": wrong.sum(axis=0, where=Y == 1, dtype=float),
        }
    )


def _conflicts(Y: pd.DataFrame, rows: Array, sets: Array) -> pd.DataFrame:
    """List the sets of copies that disagree on a label."""
    is_copy = np.bincount(sets)[sets] > 1
    by_set = Y[is_copy].groupby(sets[is_copy])
    differs = by_set.max() > by_set.min()
    differs = differs[differs.any(axis=1)]
    numbers = rows[is_copy] + 1
    members = by_set.indices
    conflicts = [
        (numbers[members[number]].tolist(), Y.columns[marks].tolist())
        for number, marks in zip(differs.index, differs.to_numpy(), strict=True)
    ]
    return pd.DataFrame(conflicts, columns=["rows", "labels"])


def _limits(labels: pd.DataFrame, evidence: Evidence) -> list[str]:
    notes = []
    if rare := labels["name"][labels["positives"] < TOO_RARE].tolist():
        notes.append(f"Too rare to judge well, with under {TOO_RARE} positives: {listed(rare)}.")
    if evidence.neighbors_with is None:
        notes.append(f"Above {NEIGHBOR_ROWS:,} rows, natural neighbours are not consulted.")
    return notes
