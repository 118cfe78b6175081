"""`train`: one method fitted on all rows, as a model that can be saved."""

from dataclasses import replace
from functools import cache
from time import monotonic

from sklearn.base import BaseEstimator

from skewless.columns.encoder import precompute
from skewless.core.arrays.checks import check_choice
from skewless.core.arrays.targets import has_both_classes
from skewless.core.errors import InputError
from skewless.core.parallel.cluster import Scheduler, connect
from skewless.core.parallel.threads import thread_limit
from skewless.core.progress import Progress, no_progress
from skewless.core.words import listed
from skewless.data.dataset import Dataset
from skewless.inspection.background import Background
from skewless.inspection.drift import ReferenceStats
from skewless.inspection.leaks import leak_warnings
from skewless.methods.build import choose_algorithm
from skewless.methods.names import to_spec
from skewless.methods.spec import MethodSpec
from skewless.metrics.prediction import METRICS
from skewless.model.alert_terms import AlertTerms
from skewless.model.column_ranking import Size, parse_size
from skewless.model.concealing import conceal_schema
from skewless.model.features import ColumnChoice, filter_labels
from skewless.model.model import Model
from skewless.model.name_prior import model_from_names
from skewless.model.pipeline import Pipeline
from skewless.model.provenance import Provenance
from skewless.model.summary import privacy_notes
from skewless.selection.ensemble import EnsembleSelector, default_selector
from skewless.stats.weighted_sample import MaxRows
from skewless.thresholds.policy import Threshold
from skewless.workflow.common import check_learnable, fit_seeds, warnings_as_notes
from skewless.workflow.compare.time_budget import check_time_limit
from skewless.workflow.results import Call
from skewless.workflow.rounds import training_flags
from skewless.workflow.split import SplitChoice, choose_split
from skewless.workflow.time_limit import fit_in_time, time_limit_note
from skewless.workflow.weights import sample_note, weights_notes


def train(
    data: Dataset,
    method: str | BaseEstimator = "auto",
    *,
    threshold: Threshold = "f1",
    confidence: float | None = None,
    cooldown: str | float | None = None,
    cost_column: str | None = None,
    alert_cost: float | None = None,
    split: str = "auto",
    classifier: str | BaseEstimator | None = None,
    keep: Size | None = None,
    selector: EnsembleSelector | None = None,
    rank_by: str = "selector",
    top_columns: int | None = None,
    min_positives: int | None = None,
    max_imbalance: float | None = None,
    metric: str = "macro_f1",
    max_rows: MaxRows = "auto",
    time_limit: float | None = None,
    algorithm: str = "auto",
    scheduler: Scheduler = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Fit the encoding, any selection, a method and its thresholds on all rows.

    These are the very steps that `compare` scores. On text, "auto" also learns from the names of
    labels that have few positives. If `read` was given `tags`, no row need have a label at all.

    Parameters
    ----------
    data : Dataset
    method : str or estimator, default="auto"
        A name from `list_methods` with any settings, or your own scikit-learn classifier, pipeline
        or sampler. The default, and what "auto" does, may improve between releases.
    threshold : policy, default="f1"
        What each label's threshold is tuned for, on held-out scores: "f1", "precision>=0.8",
        "recall>=0.9", "cost=20" (a miss costs 20 false alarms), "rate<=0.01" (the share of rows
        flagged), "balanced" (accuracy), a number, or "off". "top=20/day" flags the highest scores
        of each day, hour or week instead. A dict gives one for each label, with "*" for the rest.
        None keeps 0.5 for probabilities and 0 for margins.
    confidence : float, optional
        Make a bound on precision, recall or rate hold on new rows with this probability.
    cooldown : str or number, optional
        The least time between two alerts for one entity, such as "7d"; a number if the time is.
    cost_column : str, optional
        The column of what a missed case costs. In place of "f1", the policy is then "money": a row
        is flagged if its probability times that amount is over `alert_cost`. "top" ranks by it.
    alert_cost : float, optional
        What it costs to work one alert.
    split : {"auto", "random", "entity", "time"}, default="auto"
        How rows are held out. "auto" works out whether they belong to entities that recur, or are
        ordered in time, and the model's `split` says what it did.
    classifier : str or estimator, optional
        The base learner, as in `compare`.
    keep : count, share, "10%" or "auto", optional
        Select this many columns first. The model then needs only those.
    selector : EnsembleSelector, optional
        By default, that of `select`.
    rank_by : {"selector", "anova", "random"}, default="selector"
        What ranks the columns for `keep`.
    top_columns, min_positives, max_imbalance, algorithm, scheduler, n_jobs, progress
        As in `compare`.
    metric : str, default="macro_f1"
        The measure by which a grid of settings is chosen.
    max_rows : int, "auto" or "all", default="auto"
        The most rows to learn from. The rare rows are kept first, and the others are sampled and
        weighted to stand for the whole table. "auto" samples a table of over 100,000 rows, if that
        at least halves it.
    time_limit : float, optional
        Seconds to finish in. It trains on ever larger samples, and returns the last model that was
        finished in time, which can differ between runs.
    random_state : int or None, default=0

    Returns
    -------
    Model
        Its `to_frame` says how good each label was on held-out rows.

    Examples
    --------
    >>> import skewless as sk
    >>> from sklearn.linear_model import LogisticRegression
    >>> data = sk.read(sk.make_sample(300), labels="faults")
    >>> model = sk.train(data, LogisticRegression(), threshold="recall>=0.8")
    >>> model.threshold, model.unreached_labels
    ('recall>=0.8', [])
    """
    call = Call.of(train, locals())
    started = monotonic()
    check_time_limit(time_limit, scheduler)
    has_only_names = _has_only_names(data)
    if not has_only_names:
        check_learnable(data)
    check_choice("`metric`", metric, METRICS)
    data = filter_labels(data, min_positives, max_imbalance)
    spec = to_spec(method, classifier)
    _refuse_unused(spec, threshold, confidence, keep, selector, rank_by, metric, algorithm)
    columns = None
    if keep is not None:
        selector = selector or default_selector(random_state)
        columns = ColumnChoice(parse_size(keep), selector, rank_by)
    terms = AlertTerms(cooldown, cost_column, alert_cost)
    pipeline = Pipeline(spec, threshold, confidence, columns, top_columns, metric)
    pipeline = replace(pipeline, alert_terms=terms, max_rows=max_rows)
    n_fitted = pipeline.fitted_rows(data)
    algorithm, notes = choose_algorithm(algorithm, n_fitted, {spec.text: spec})
    pipeline = replace(pipeline, algorithm=algorithm)
    pipeline.check(data)
    others: dict[str, object] = {"min_positives": min_positives, "max_imbalance": max_imbalance}
    others |= {"split": None if split == "auto" else split, "random_state": random_state or None}
    changed = {name: value for name, value in others.items() if value is not None}
    flags = training_flags(data, pipeline.arguments() | changed)

    (seed,) = fit_seeds(random_state, 1)
    if has_only_names:
        if pipeline.arguments() != {"method": "auto"}:
            raise InputError(
                f"No row of {data.name} has a label yet, so only the default method and policy can "
                "be used; they go by the names of the tags."
            )
        with thread_limit(n_jobs):
            precompute(data, data.features, progress)
            model = model_from_names(data, spec.text)
            model = _with_summaries(model, data, seed)
        provenance = Provenance.of(data, model.feature_names, random_state, call.text, flags)
        return replace(model, notes=_name_notes(model), provenance=provenance)

    with connect(scheduler), thread_limit(n_jobs):
        with warnings_as_notes(notes):
            whole = choose_split(data, split)
        data = whole.data

        @cache
        def provenance_of(*columns: str) -> Provenance:
            return Provenance.of(data, columns, random_state, call.text, flags)

        def fit(pipeline: Pipeline, rows: SplitChoice) -> Model:
            model = _fit(pipeline, rows, seed, progress)
            return replace(model, provenance=provenance_of(*model.feature_names))

        if time_limit is None:
            model, n_rows = fit(pipeline, whole), n_fitted
        else:
            provenance_of(*data.learnt_columns)  # or its time would count as a sample's
            model, n_rows = fit_in_time(fit, pipeline, whole, seed, started + time_limit)
    is_sampled = n_rows < len(data)
    if n_rows < n_fitted:
        notes.append(time_limit_note(n_rows, data))
    elif is_sampled or data.origin.whole_rows:
        notes.append(sample_note("It", n_rows, data))
    notes += weights_notes(data, {spec.text: spec}, keep is not None, is_sampled=is_sampled)
    notes += model.notes
    constant = data.Y.columns[~has_both_classes(data.target().per_class())]
    constant = constant.difference(model.rule.name_only_labels, sort=False)
    if len(constant):
        notes.append(
            f"Only one class occurs for {listed(constant)}, so the prediction is constant."
        )
    summary = vars(whole.summary)
    described = {name: text for name, text in summary.items() if isinstance(text, str | None)}
    return replace(model, split=described, notes=notes)


def _fit(pipeline: Pipeline, rows: SplitChoice, seed: int, progress: Progress) -> Model:
    """Fit a pipeline, and add the summaries and the notes that a saved model has."""
    data, splitter, seen, _ = rows
    notes: list[str] = []
    with warnings_as_notes(notes):
        precompute(data, data.features, progress)
        progress(0, 2, "Training")
        fit = pipeline.fit(data, seed, hold_out=True, splitter=splitter, seen=seen)
        model = _with_summaries(fit.model, data.even_sample(), seed)
        progress(1, 2, "Looking for leaks")
        notes += leak_warnings(data.with_features(fit.model.feature_names))
    notes += model.notes + _name_notes(model) + privacy_notes(model.predictor)
    if fit.chosen:
        chosen = ", ".join(f"{name}={value}" for name, value in fit.chosen.items())
        notes.append(f"Inner folds chose {chosen}.")
    return replace(model, notes=notes)


def _has_only_names(data: Dataset) -> bool:
    """Whether `tags` listed the labels, and no row has any of them yet."""
    has_list = isinstance(data, Dataset) and bool(data.codec.descriptions)
    return has_list and not has_both_classes(data.target().matrix).any()


def _with_summaries(model: Model, data: Dataset, seed: int) -> Model:
    """Add what checks of new rows and explanations need of the training rows; drop rare names."""
    features = data.features.select(model.feature_names)
    return replace(
        model,
        schema=conceal_schema(model.schema, model.encoding),
        reference=ReferenceStats.of(model.encoding, features, model.score_batches),
        background=Background.fit(data, model.encoding, model.predictor, seed),
    )


def _name_notes(model: Model) -> list[str]:
    if not (names := model.rule.name_only_labels):
        return []
    return [
        f"No example yet of {listed(names)}: predicted by name alone, and nothing has measured "
        "how well."
    ]


def _refuse_unused(
    method: MethodSpec,
    threshold: Threshold,
    confidence: float | None,
    keep: Size | None,
    selector: EnsembleSelector | None,
    rank_by: str,
    metric: str,
    algorithm: str,
) -> None:
    """Refuse an argument that was changed from its default, and would have no effect."""
    name = method.text
    if "threshold" in {*method.settings, *method.grid} and (threshold != "f1" or confidence):
        raise InputError(f"`threshold` and `confidence` have no effect, since {name} has a policy.")
    if method.classifier is not None and method.learner == "own":
        raise InputError(f"`classifier` has no effect, since {name} has no base learner.")
    if keep is None and (selector is not None or rank_by != "selector"):
        raise InputError("`selector` and `rank_by` have no effect without `keep`.")
    if metric != "macro_f1" and not method.grid:
        raise InputError("`metric` has no effect without a grid of settings, as in plain:C=0.1/1.")
    if algorithm != "auto" and not method.uses_neighbors:
        raise InputError(f"`algorithm` has no effect, since {name} looks for no neighbours.")
