"""A trained model: from raw rows to predicted labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skewless.columns.encoder import TableEncoder
from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.json_values import json_values
from skewless.core.types import Array, PathLike
from skewless.data.dataset import Dataset
from skewless.data.schema import NewRows, TableSchema, stated_options
from skewless.data.weights import is_weights_note
from skewless.history.features import rounded
from skewless.history.recipe import Past
from skewless.inspection.background import Background
from skewless.inspection.drift import BatchStats, Check, DriftMonitor, ReferenceStats
from skewless.inspection.explainer import ModelExplainer
from skewless.model import archive, retuning, summary
from skewless.model.alert_terms import AlertTerms, check_probabilities
from skewless.model.alerter import Alerter, Decision
from skewless.model.outputs import Outputs, ScoresAlone
from skewless.model.provenance import Provenance
from skewless.model.scoring import batches, score
from skewless.predictors.base import Predictor
from skewless.table.names import Names
from skewless.table.options import ReadOptions, Source
from skewless.table.table import Table
from skewless.thresholds.backtest import TestedRows, backtest, tuned_for_money
from skewless.thresholds.policy import Policies, Threshold
from skewless.thresholds.rule import DecisionRule

#: Reasons are slow, so with them fewer rows make a batch, and progress can be shown.
_EXPLAINED_ROWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model, which `train` returns and `load` opens. Threads can share it.

    New rows may be a frame, a path, a `Dataset`, a dict for one row, or a list of dicts; their
    columns are matched by name. A bare array has the columns of the training X, or just
    `feature_names`. Methods also take those arguments of `read` in which a new file may differ,
    such as `sheet`, `decimal`, `dates` and `encoding`. A model that was trained with `entity`, or
    has a cooldown or a "top" policy, also takes `history`: the earlier rows, as a frame, a
    `Dataset` or paths. One that was trained with `related` tables takes those too.

    Attributes
    ----------
    method : str
    split : dict
        How rows were held out: its `kind`, `entity_column`, `time_column`, and a `sentence` that
        says why. Empty in files from before format 5.
    notes : list of str
        What its user should know.
    path : Path or None
        The file that it was opened from.

    Examples
    --------
    >>> import skewless as sk
    >>> rows = sk.make_sample(300)
    >>> model = sk.train(sk.read(rows, labels="faults"), "plain")
    >>> model.predict(rows.iloc[0].to_dict()).columns.tolist()
    ['leak', 'misalignment', 'overheating', 'wear']
    >>> model.retune({"leak": "off", "*": "recall>=0.9"}).threshold
    ['recall>=0.9', 'leak:off']
    """

    method: str
    schema: TableSchema
    encoding: TableEncoder
    predictor: Predictor
    rule: DecisionRule
    split: dict[str, str | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    provenance: Provenance | None = None
    reference: ReferenceStats | None = None
    background: Background | None = None
    path: Path | None = field(default=None, metadata={"saved": False})

    def __post_init__(self) -> None:
        spans_rows = bool(self.rule.alerts and self.rule.alerts.spans_rows)
        if self.schema.replays_history != spans_rows:
            object.__setattr__(self, "schema", replace(self.schema, replays_history=spans_rows))

    @property
    def title(self) -> str:
        """What names it on a page: its file, its method, and when and on what it was trained."""
        made = self.provenance
        about = f"{self.method}, trained on {made.dataset}, {made.date}" if made else self.method
        return f"{self.path.name} ({about})" if self.path else about

    @property
    def label_names(self) -> list[str]:
        """The labels, in the order of the outputs."""
        return self.schema.codec.names

    @property
    def feature_names(self) -> list[str]:
        """The columns that it learnt from. New rows must have them, but for history features."""
        return list(self.schema.columns)

    @property
    def threshold(self) -> str | list[str] | None:
        """The policy that the thresholds were tuned for."""
        return self.rule.policy

    @property
    def confidence(self) -> float | None:
        """The probability with which that policy's bounds hold on new rows."""
        return self.rule.confidence

    @property
    def thresholds(self) -> Array:
        """Each label's threshold. A label that is never flagged has 1e300."""
        return self.rule.thresholds

    @property
    def unreached_labels(self) -> list[str]:
        """The labels whose policy could not be met on held-out rows."""
        return self.rule.unreached_labels

    @property
    def alerts(self) -> pd.DataFrame | None:
        """Each label's alerts on held-out rows, by entity, by day and in money; or None."""
        return self.alerter.reader.frame(self.rule.backtest.figures) if self.rule.backtest else None

    @cached_property
    def alerter(self) -> Alerter:
        """What applies its whole rule, with any cooldown, costs or "top" policy."""
        return Alerter(self.schema, self.rule, self.score_batches)

    @cached_property
    def monitor(self) -> DriftMonitor:
        """What compares new rows with the training rows."""
        history = self.schema.history
        unchecked = history.unsteady_names if history else ()
        return DriftMonitor(self.reference, self.encoding, self.rule, unchecked)

    @cached_property
    def explainer(self) -> ModelExplainer:
        """What works out the contributions to its scores."""
        nesting = self.schema.layout.nesting
        made = self.schema.history.by_name if self.schema.history else {}
        return ModelExplainer(self.encoding, self.predictor, self.background, nesting, made)

    def predict_scores(self, source: Source | Dataset, **reading: Any) -> pd.DataFrame:
        """Return a score for each row and label. Above its threshold, the label is predicted.

        The scores of "auto" and "boosting" are probabilities, and a linear method's are margins.
        """
        rows = self.schema.read(source, stated_options(reading))
        return self._answer(source, rows, _predict_rows(self, rows, ScoresAlone(), None))

    def predict(
        self,
        source: Source | Dataset,
        *,
        top_k: int | None = None,
        at_least_one: bool = False,
        scores: bool = False,
        ids: bool = False,
        carry: Names = None,
        why: int | None = None,
        format: str = "columns",
        past_alerts: Source = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Return a 0/1 column for each label, named after it.

        Parameters
        ----------
        top_k : int, optional
            Give each row its k highest-scoring labels, whatever the thresholds say.
        at_least_one : bool, default=False
            Give a row that has no label its highest-scoring one.
        scores : bool, default=False
            Add a column "<label>_score" for each label.
        ids : bool, default=False
            Put training's IDs, its entity column and its time column first.
        carry : list of str, optional
            More columns to put first.
        why : int, optional
            Add a column "<label>_why" for each label. Where the label is flagged, it names up to
            this many of the columns or words that raised its score most.
        format : {"columns", "tags", "records"}, default="columns"
            "tags" gives one column of tags, spelt as in the training file, in place of the 0/1
            columns. "records" gives a list of `tags`, a dict of their `scores` (of all labels, with
            `scores=True`), and with `why` a dict of their reasons as data.
        past_alerts : path, list of paths, or frame, optional
            Earlier predictions, with their IDs. Their alerts start cooldowns and fill the places
            of a "top" policy. Without them, those alerts are worked out again from any `history`.
        """
        outputs = Outputs(top_k, at_least_one, scores, ids, carry, why, format, past_alerts)
        rows = self.schema.read(source, stated_options(reading))
        return self._answer(source, rows, predict_rows(self, rows, outputs))

    def _answer(self, source: Any, rows: NewRows, predicted: "Predictions") -> pd.DataFrame:
        self.monitor.warn(predicted.stats, rows.notes, stacklevel=3)
        has_same_rows = isinstance(source, pd.DataFrame) and len(source) == len(rows)
        return predicted.frame.set_axis(source.index) if has_same_rows else predicted.frame

    def prepare_history(self, history: Source = None, related: Any = None, **reading: Any) -> Past:
        """Read earlier rows and related tables once, to give as `history` to many predictions.

        Each of those then takes time in proportion to the rows of its own entities. To add later
        rows, give `history=[prepared, rows]`.
        """
        return self.schema.read_past(ReadOptions(history=history, related=related, **reading))

    def check(self, source: Source | Dataset, **reading: Any) -> Check:
        """Compare new rows, which need no labels, with the training rows.

        It finds a change of unit or scale, a stuck sensor, more missing values, unseen categories,
        a vocabulary that has moved, and a shift in a label's alert rate. `predict` makes the same
        checks, and gives an `InputWarning`.

        Returns
        -------
        Check
            Its `findings` each have a `column`, a `kind` and a `message`, the most serious first.
        """
        self.monitor.require_reference()
        stats = None
        for rows in self.schema.read_chunks(source, stated_options(reading)):
            for batch in batches(rows.features, len(self.thresholds)):
                stats = self.monitor.count(batch, self._score(batch)) + stats
        assert stats is not None
        return self.monitor.check(stats, self.title, rows.name)

    def score_batches(self, features: Table) -> Iterator[Array]:
        """Yield the scores of rows that `schema.read` has parsed, a few rows at a time."""
        limits.check_limit(len(features) * len(self.thresholds), limits.CELLS, "predictions")
        for batch in batches(features, len(self.thresholds)):
            yield self._score(batch)

    def _score(self, batch: Table) -> Array:
        scores = score(self.encoding, self.predictor, batch)
        if self.schema.history is None:
            return scores
        # A matrix product's last bits depend on the other rows, and a backtest must not.
        return rounded(scores)

    def decide(self, scores: Array, top_k: int | None = None, at_least_one: bool = False) -> Array:
        """Turn scores into 0 and 1. Of the classes of a class column, exactly one is chosen.

        Only the thresholds are applied. A cooldown, costs and a "top" policy need `predict`.
        """
        return self.rule.decide(scores, top_k, at_least_one)

    def retune(
        self,
        threshold: Threshold = (),
        data: Source | Dataset | None = None,
        *,
        confidence: float | None = None,
        cooldown: str | float | None = None,
        cost_column: str | None = None,
        alert_cost: float | None = None,
        corrections: Source = None,
        weight_column: str | None = None,
        **reading: Any,
    ) -> "Model":
        """Return a model with the same scores and another policy, without training again.

        Parameters
        ----------
        threshold, confidence
            As in `train`. If `threshold` only names single labels, the others keep their policies.
        cooldown, cost_column, alert_cost
            As in `train`. What is not given stays as it was, and "off" takes a cooldown or a cost
            column away. Such a rule, or a "top" policy, is measured only if there is `data`.
        data : path, frame or Dataset, optional
            Labelled rows that the model was not trained on; training rows are refused. By default
            the held-out scores from training are used, which files of formats 1 and 2 lack.
        corrections : path, list of paths, or frame, optional
            Corrections to the labels of `data`, as in `read`.
        weight_column : str, optional
            The column of `data` that holds its rows' weights; by default, that of training.
        """
        given = AlertTerms(cooldown, cost_column, alert_cost)
        if threshold == () and data is None and confidence is None and not given.arguments():
            raise InputError("There is nothing to change; give `threshold`, `cooldown` or costs.")
        policies = self.rule.updated_policies(threshold, confidence)
        terms, policies = given.retuned(self.rule.alerts, policies, is_new_policy=threshold != ())
        if data is None:
            if corrections is not None:
                raise InputError("`corrections` apply to labelled rows, so give those rows too.")
            if weight_column is not None:
                raise InputError("`weight_column` weighs labelled rows, so give those rows too.")
            return self._with_rule(self.rule, policies, terms, None)
        rows = self.schema.read(data, stated_options(reading))
        truth = rows.labels(corrections)[0].to_numpy()
        splitter = retuning.splitter_of_new_rows(self.split, rows)
        retuning.refuse_training_rows(self.provenance, rows.features, rows.groups)
        scores = np.vstack(list(self.score_batches(rows.features)))
        weights, weight_notes = rows.weights(weight_column)
        rule = self.rule.with_new_rows(truth, scores, splitter, weights)
        notes = [note for note in self.notes if not is_weights_note(note)] + weight_notes
        split = self.split | {
            "tested_on": "the rows that it was retuned on",
            "also_tested_on": None,
        }
        model = self._with_rule(rule, policies, terms, rows.raw.table)
        rule, reader = model.rule, model.alerter.reader
        if reader.has_figures:
            tested = TestedRows.of(truth, scores, reader.of_new_rows(rows), weights)
            rule = tuned_for_money(rule, tested)
            rule = replace(rule, backtest=backtest(rule, tested, splitter, chose_thresholds=True))
        return replace(model, rule=rule, split=split, notes=notes)

    def _with_rule(
        self, rule: DecisionRule, policies: Policies | None, terms: AlertTerms, table: Table | None
    ) -> "Model":
        rule = rule.tuned(policies)
        assert rule.held_out is not None
        alerts = terms.rule(self.schema, policies, rule.held_out.positives, table, rule.alerts)
        check_probabilities(alerts, rule.scale, self.method)
        return replace(self, rule=replace(rule, alerts=alerts), path=None)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per label: its policy, threshold, and held-out measures with intervals."""
        return self.rule.to_frame()

    def to_dict(self) -> dict[str, Any]:
        """Describe the model in strict JSON values. What an older file lacks is None."""
        embedding = summary.embedding_model(self.encoding)
        return json_values(
            {
                "method": self.method,
                "threshold": self.threshold,
                "confidence": self.confidence,
                **vars(AlertTerms.of(self.rule.alerts)),
                "columns": self.schema.kinds,
                "embedding_model": embedding and vars(embedding),
                "split": self.split or None,
                "labels": self.to_frame(),
                "seen_labels": self.rule.seen_frame(),
                "alerts": self.alerts,
                "periods": self.rule.period_frame(),
                "provenance": self.provenance and self.provenance.to_dict(),
                "holds": summary.training_data_held(
                    self.predictor, self.encoding, self.background, self.reference, self.provenance
                ),
                "notes": self.notes,
            }
        )

    def save(self, path: PathLike) -> None:
        """Write the model, whole or not at all, as a zip of JSON and arrays.

        Raises
        ------
        InputError
            If it has an estimator of yours that cannot be reduced to arrays, and why.
        """
        try:
            predictor = self.predictor.to_plain()
        except InputError as reason:
            raise InputError(f"This model predicts, but cannot be saved: {reason}.") from None
        archive.write(path, replace(self, predictor=predictor))

    def __repr__(self) -> str:
        shape = f"{len(self.feature_names)} columns, {len(self.label_names)} labels"
        return f"<Model {self.method!r}: {shape}>"


class Predictions(NamedTuple):
    """The answers for some rows, how many of the rows got each label, and their drift counts."""

    frame: pd.DataFrame
    counts: Array
    stats: BatchStats


def predict_batches(
    model: Model,
    features: Table,
    outputs: Outputs,
    front: pd.DataFrame | None,
    decision: Decision | None,
) -> Iterator[Predictions]:
    """Yield the answers for a few rows at a time, after their carried columns in `front`.

    Without a `decision`, each batch is scored as it comes, and its thresholds decide.
    """
    start = 0
    for batch in batches(features, len(model.thresholds), _EXPLAINED_ROWS if outputs.why else None):
        rows = slice(start, start + len(batch))
        if decision is None:
            scores = model._score(batch)
            flags = model.decide(scores, outputs.top_k, outputs.at_least_one)
        else:
            scores, flags = decision.scores[rows], decision.flags[rows]
        accounts = model.explainer.accounts(batch, flags, outputs.why) if outputs.why else []
        frame = outputs.answers(model.schema.codec, scores, flags, accounts)
        if front is not None:
            frame = pd.concat([front.iloc[rows].reset_index(drop=True), frame], axis=1)
        yield Predictions(frame, flags.sum(axis=0), model.monitor.count(batch, scores))
        start += len(batch)


def predict_rows(model: Model, rows: NewRows, outputs: Outputs) -> Predictions:
    """Return the answers for all the rows in one frame."""
    outputs.check_rule(model.rule.alerts)
    decision = model.alerter.decide(rows, outputs.past_alerts) if model.rule.alerts else None
    return _predict_rows(model, rows, outputs, decision)


def _predict_rows(
    model: Model, rows: NewRows, outputs: Outputs, decision: Decision | None
) -> Predictions:
    limits.check_limit(len(rows) * len(model.thresholds), limits.CELLS, "predictions")
    table = rows.raw.table
    carried = outputs.carried(model.schema, table.names)
    front = table.select(carried).frame() if carried else None
    (frame, counts, stats), *others = predict_batches(
        model, rows.features, outputs, front, decision
    )
    for batch in others:
        counts, stats = counts + batch.counts, batch.stats + stats
    if others:
        frame = pd.concat([frame, *(batch.frame for batch in others)], ignore_index=True)
    return Predictions(frame, counts, stats)
