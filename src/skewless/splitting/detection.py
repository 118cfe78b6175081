"""Finding a table's entities and its time, from the values in its columns.

An *entity* is something that has several rows, such as a patient or a card. A *clock* is a column
that orders events. It is either shared by all rows, as a date is, or starts again for each entity,
as the hour of a stay does. docs/time-and-entities.md gives the rules in prose.
"""

import re
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pandas as pd

from skewless.columns.target import names_a_thing
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array
from skewless.splitting.dependence import (
    cheap_probabilities,
    is_key,
    ranks_better,
    resemblance,
    set_means,
)
from skewless.splitting.evidence import Column, Evidence, sample_sets
from skewless.splitting.splitter import Splitter, equal_spans

#: A smaller table cannot show that its rows depend on each other.
FEWEST_ROWS = 40
#: With fewer entities, or fewer moments, too little would be left to train on.
FEWEST_ENTITIES = 5
FEWEST_MOMENTS = 4
#: A column with more repeated values is not taken for an ordinary category, such as a region.
MOST_CATEGORIES = 100
#: A feature tells entities apart if this share of its variance lies between them.
_IDENTITY = 0.2
#: Dates that span longer may be dates of birth, so they need stronger evidence.
LONGEST_SPAN = 20 * 365.25 * 86_400
#: Seconds since 1970, from 1990 to 2100.
_EPOCH_RANGE = (6.3e8, 4.1e9)
#: The names that rule out a clock: those of a date of birth, and those of a row number.
_NOT_A_CLOCK = re.compile(
    r"(?i:birth|born|(^|[\W_])(dob|id|uid|udi|idx|index|key|row|unnamed)($|[\W_]))|[a-z](Id|ID)$"
)


@dataclass(frozen=True)
class Structure:
    """What was found in a table.

    Attributes
    ----------
    entity, time : str or None
        The main entity column, and the clock.
    time_restarts : bool
        Whether the clock starts again for each entity.
    goes_forward : bool
        Whether folds go forward in time, as they do if all rows share the clock.
    needs_new_entities : bool
        Whether folds must keep each entity whole. Forward folds may be honest without that.
    has_both_uses : bool
        Whether the model may also be used on entities that it has seen, and do better there.
    unlearnt, learnt : lists of str
        The entity columns that say nothing about the rows to come, and the others.
    """

    entity: str | None = None
    time: str | None = None
    time_restarts: bool = False
    goes_forward: bool = False
    needs_new_entities: bool = False
    has_both_uses: bool = False
    unlearnt: list[str] = field(default_factory=list)
    learnt: list[str] = field(default_factory=list)

    @property
    def entities(self) -> list[str]:
        """Every entity column."""
        return [*self.unlearnt, *self.learnt]


@dataclass(frozen=True, eq=False)
class _Entity:
    """A column that may name entities, with the evidence for it."""

    column: Column
    #: For each feature, the share of its variance that lies between entities; 0 if not clear.
    features: Array
    #: The label whose values go together most within an entity, and the same share for it.
    label: int
    label_share: float
    #: The columns with which it names a row, as a drive does with a date.
    keys: list[Column]

    @property
    def has_identity(self) -> bool:
        """Whether the other columns tell its entities apart."""
        return bool(np.any(self.features >= _IDENTITY))

    @property
    def has_fixed_label(self) -> bool:
        """Whether an entity's label hardly changes, so that only new entities are worth testing."""
        return self.label_share > 0.8

    @property
    def is_thing(self) -> bool:
        """Whether it is named like a postcode or a product, which new rows will have again."""
        return names_a_thing(self.column.name)


def find_structure(
    evidence: Evidence, groups: Column | None = None, time: Column | None = None
) -> Structure:
    """Find the entities and the clock of a table. `groups` and `time` are those already known."""
    clocks = [time] if time else [c for c in evidence.columns if _may_be_clock(c)]
    if evidence.n_rows < FEWEST_ROWS:
        entities = [_Entity(groups, np.zeros(0), 0, 0, [])] if groups else []
    elif groups:
        entities = [_examine(evidence, groups, clocks)]
    else:
        entities = _find_entities(evidence, clocks, time)
    main = entities[0] if entities else None
    clocks = [clock for clock in clocks if all(clock is not e.column for e in entities)]

    own = next((c for e in entities for c in clocks if _starts_again(evidence, c, e)), None)
    are_shared = map_threads(lambda c: c is not own and _is_shared(evidence, c, main), clocks, None)
    shared = compress(clocks, are_shared)
    clock = max(shared, key=lambda c: _clock_rank(c, main), default=None if own else time)
    if clock:
        return _forward_structure(evidence, entities, clock, groups is not None)
    if not (groups or own):
        entities = [e for e in entities if e.keys or _misleads_random_folds(evidence, e)]
    return _grouped_structure(entities, own, groups is not None)


def _grouped_structure(entities: list[_Entity], own: Column | None, is_given: bool) -> Structure:
    """Decide what to do about entities when no time is shared."""
    if not entities:
        return Structure()
    # An ID helps while it recurs. One that other columns tell apart may be a person's, and is not
    # learnt unless its name says otherwise.
    recurring = [] if is_given or own else [e for e in entities if not e.has_fixed_label]
    lasting = [e for e in recurring if e.is_thing or not e.has_identity]
    return Structure(
        entity=entities[0].column.name,
        time=own.name if own else None,
        time_restarts=own is not None,
        needs_new_entities=True,
        has_both_uses=entities[0] in lasting,
        unlearnt=[e.column.name for e in entities if e not in lasting],
        learnt=[e.column.name for e in lasting],
    )


def _forward_structure(
    evidence: Evidence, entities: list[_Entity], clock: Column, is_given: bool
) -> Structure:
    """Decide what to do about entities when folds go forward in time.

    Some pass, as a patient's stay does, so the rows to come will be of new ones. Others recur, and
    may have a lasting effect on the label, as a merchant does. Only then is the ID worth learning.
    """
    recurring = [e for e in entities if _recurs(e.column, clock) and not e.has_fixed_label]
    lasting = [e for e in recurring if _carries_over(evidence, e, clock)]
    passing = [e for e in entities if e not in recurring and e.label_share > 0]
    # Forward folds are honest about a column that recurs, so a lesser one is left as a category.
    small = [e for e in recurring if e.column.n_repeated <= 3 * MOST_CATEGORIES and not e.keys]
    main = next(iter(passing + lasting + [e for e in entities if e not in small] + small), None)
    learnt = lasting + [e for e in recurring if e.is_thing or (e in small and e is not main)]
    return Structure(
        entity=main.column.name if main else None,
        time=clock.name,
        goes_forward=True,
        needs_new_entities=bool(is_given or passing or lasting),
        has_both_uses=main in lasting,
        unlearnt=[e.column.name for e in entities if e not in learnt],
        learnt=[e.column.name for e in learnt],
    )


# Entities.


def _find_entities(evidence: Evidence, clocks: list[Column], time: Column | None) -> list[_Entity]:
    """Return the columns that name entities, the main one first."""
    candidates = [c for c in evidence.columns if c is not time and _may_be_entity(c)]
    examined = [_examine(evidence, column, clocks) for column in candidates]
    found = [e for e in examined if _is_entity(e) and not _has_bursts(evidence, e.column)]

    # Pass over an entity's clock and its fixed attributes, unless one is a larger entity.
    found.sort(key=_entity_rank, reverse=True)
    entities: list[_Entity] = []
    outer: list[_Entity] = []
    for entity in found:
        if any(entity.column in other.keys for other in entities):
            continue
        inner = next((e for e in entities if _contains(entity.column, e.column)), None)
        if inner and _links_entities(evidence, entity.column, inner.column):
            outer.insert(0, entity)
        elif not inner and not (entities and _may_be_measurement(entity)):
            entities.append(entity)
    return outer + sorted(entities, key=lambda e: (not e.keys, -min(e.label_share, 0.5)))


def _entity_rank(entity: _Entity) -> tuple[float, ...]:
    """Prefer the more distinctive half of a key, then the column with more values, then words.

    A drive's model is as fixed as its serial number, but has fewer values.
    """
    distinctness = 1 + entity.features.sum() if entity.keys else 0
    return distinctness, len(entity.column.sizes), entity.column.holds == "words"


def _may_be_entity(column: Column) -> bool:
    """Whether a column holds words or whole numbers that repeat, none of them very often."""
    if column.holds == "dates" or np.any(column.sample % 1) or _is_calendar_number(column):
        return False
    if _is_epoch(column) and not np.any(column.sample % 60):  # other numbers that large may be IDs
        return False
    n_rows, sizes = len(column.values), column.sizes
    repeats_enough = sizes[sizes > 1].sum() >= n_rows / 5
    return column.n_repeated >= FEWEST_ENTITIES and repeats_enough and sizes.max() <= n_rows / 3


def _examine(evidence: Evidence, column: Column, clocks: list[Column]) -> _Entity:
    """Measure how alike the rows are that share a value of a column."""
    keys = [c for c in clocks if c is not column and _is_key(column, c)]
    rows = sample_sets(column.codes)
    X = evidence.features(rows, without=[column, *keys])
    features, smooth = _shares(column, rows, X, 0.05, support=1.2)
    if not keys and smooth.max(initial=0) > 0.3 and smooth.sum() > features.sum():
        return _Entity(column, np.zeros_like(features), 0, 0, keys)  # a measurement

    # Once the features have shown entities, the labels need less support. Nor does their order
    # count, since IDs are often given out one class at a time.
    has_identity = np.any(features >= _IDENTITY)
    rows, least = np.arange(evidence.n_rows), _notable_share(evidence.labels)
    labels, smooth = _shares(column, rows, evidence.labels, least, 1.2 if has_identity else 2)
    if has_identity:
        labels += smooth
    return _Entity(column, features, int(labels.argmax()), float(labels.max()), keys)


def _shares(
    column: Column, rows: Array, values: Array, least: float | Array, support: float
) -> tuple[Array, Array]:
    """Return the share of each variance that a column explains as an ID, and as a measurement."""
    codes = column.codes[rows]
    in_all = resemblance(codes, values, is_ordered=False)
    total = np.where(in_all.is_clear(least, support), in_all.share, 0)
    if column.holds == "words" or not total.any():
        return total, np.zeros_like(total)
    is_smooth = resemblance(codes, values, is_ordered=True).share < total / 2
    return np.where(is_smooth, 0, total), np.where(is_smooth, total, 0)


def _notable_share(Y: Array) -> Array:
    """Return the least share of each label's variance that matters.

    A rare label has a small share even if its rate doubles for some entities, so less is enough.
    """
    return np.minimum(0.03, Y.mean(axis=0) / 2)


def _is_entity(entity: _Entity) -> bool:
    """Tell an entity from a category. The fewer its values, the more evidence it takes."""
    count = entity.column.n_repeated
    strong = int(np.sum(entity.features >= 0.3))
    if _may_be_measurement(entity):
        is_fixed = np.count_nonzero(entity.features >= 0.7) >= 2
        return count >= 20 and entity.label_share >= (0.03 if is_fixed else 0.2)
    if count > MOST_CATEGORIES or (entity.keys and count >= 20):
        return entity.has_identity or entity.label_share > 0
    if any(key.holds == "numbers" for key in entity.keys):
        return entity.has_identity or entity.label_share >= 0.1
    if count >= 20:
        is_small = bool(np.median(entity.column.sizes) <= 50)
        is_alike = strong >= 2 or int(np.sum(entity.features >= 0.12)) >= 3
        return is_alike or (entity.label_share >= 0.4 and (strong > 0 or is_small))
    return count >= 10 and strong >= 2 and bool(entity.features.mean() >= 0.3)


def _may_be_measurement(entity: _Entity) -> bool:
    """Whether numbers are spread as counts and sizes are, and not as IDs.

    Most rows share their ID with another row, and low and high IDs have about as many rows each.
    """
    if entity.column.holds == "words" or entity.keys:
        return False
    sizes = entity.column.sizes
    shares = np.cumsum(sizes) / sizes.sum()
    is_even = np.abs(shares - np.arange(1, len(sizes) + 1) / len(sizes)).max() < 0.25
    return not (is_even and sizes[sizes > 1].sum() > sizes.sum() / 2)


def _contains(outer: Column, inner: Column) -> bool:
    """Whether each value of `outer` stands for several whole entities of `inner`."""
    return len(outer.sizes) < 0.9 * len(inner.sizes) and _is_fixed_within(outer, inner)


def _links_entities(evidence: Evidence, outer: Column, inner: Column) -> bool:
    """Whether a fixed attribute of entities is an entity too, as a patient is of stays.

    It must still look like one in a table that has a single row for each inner entity.
    """
    rows = np.random.default_rng(0).permutation(evidence.n_rows)
    part = evidence.take(rows[np.unique(inner.codes[rows], return_index=True)[1]])
    entity = _examine(part, part.columns[evidence.columns.index(outer)], [])
    return entity.label_share >= 0.1 and entity.has_identity and _is_entity(entity)


def _is_fixed_within(column: Column, entity: Column) -> bool:
    """Whether nearly all rows of an entity have one value of a column."""
    rows = sample_sets(entity.codes)
    rows = rows[np.argsort(entity.codes[rows], kind="stable")]
    is_same_entity = np.diff(entity.codes[rows]) == 0
    changes = np.diff(column.codes[rows])[is_same_entity] != 0
    return bool(changes.sum() <= 0.01 * len(changes))


def _is_key(entity: Column, clock: Column) -> bool:
    """Whether an entity has at most one row for each moment, beyond what chance would give."""
    if entity.sizes.max() > 1.5 * len(clock.sizes) or clock.sizes.max() > 1.5 * len(entity.sizes):
        return False
    rows = sample_sets(entity.codes)
    return is_key(entity.codes[rows], clock.codes[rows])


def _misleads_random_folds(evidence: Evidence, entity: _Entity) -> bool:
    """Whether a model does better on a row for having seen other rows of its entity.

    Either its errors on new entities are shared by an entity's rows, so that the ID would help, or
    it recognises entities by their other columns, and scores higher on random folds.
    """
    column = entity.column
    rows = evidence.label_rows(entity.label, column.codes)
    # The model may use a numeric column, so that its errors hold no smooth effect of it.
    X = evidence.features(rows, without=[column] if column.holds == "words" else [])
    Y = evidence.labels[rows][:, [entity.label]]
    codes = column.codes[rows]
    if not Splitter(codes).can_split(len(rows)):
        return False
    on_new = cheap_probabilities(X, Y[:, 0], Splitter(codes).folds(Y, 2, 0))
    errors = resemblance(codes, Y - on_new[:, None], is_ordered=column.holds == "numbers")
    if entity.has_fixed_label and entity.has_identity:
        return True
    if entity.label_share > 0 and errors.is_clear(_notable_share(Y))[0]:
        return True
    on_seen = cheap_probabilities(X, Y[:, 0], Splitter().folds(Y, 2, 0))
    return ranks_better(Y[:, 0], on_seen, on_new)


def _recurs(entity: Column, clock: Column) -> bool:
    """Whether many of the last third of the rows belong to an entity that has earlier rows."""
    is_late = _spans(clock, 3) == 2
    late = entity.codes[is_late & (entity.codes >= 0)]
    return bool(np.isin(late, entity.codes[~is_late]).sum() > len(late) / 3)


def _carries_over(evidence: Evidence, entity: _Entity, clock: Column) -> bool:
    """Whether a model's errors on an entity foretell its errors on that entity some time later."""
    if entity.label_share == 0:
        return False
    column = entity.column
    rows = evidence.label_rows(entity.label, column.codes)
    Y = evidence.labels[rows][:, [entity.label]]
    codes = pd.factorize(column.codes[rows])[0]
    if not codes.any():
        return False
    X = evidence.features(rows, without=[column, clock])
    errors = Y[:, 0] - cheap_probabilities(X, Y[:, 0], Splitter(codes).folds(Y, 2, 0))
    spans = _spans(clock, 12)[rows]
    errors -= set_means(spans, errors[:, None])[spans, 0]
    sums, counts = np.zeros((2, codes.max() + 1, 12))
    np.add.at(sums, (codes, spans), errors)
    np.add.at(counts, (codes, spans), 1)
    # One span is skipped, since a run of positive rows may cross from a span into the next.
    products = sums[:, :-2] * sums[:, 2:]
    pairs = np.sum(counts[:, :-2] * counts[:, 2:])
    is_large = products.sum() > pairs * Y.var() * _notable_share(Y)[0]
    return bool(is_large and products.sum() > 3 * np.linalg.norm(products))


# Clocks.


def _may_be_clock(column: Column) -> bool:
    """Whether a column holds dates or numbers that vary and are hardly ever missing."""
    if column.holds == "words" or _NOT_A_CLOCK.search(column.name):
        return False
    most_missing = 0.05 if column.holds == "dates" else 0
    is_filled = np.isnan(column.values).mean() <= most_missing
    return bool(is_filled and len(np.unique(column.sample)) >= FEWEST_MOMENTS)


def _spans(clock: Column, count: int) -> Array:
    """Cut time into spans of about equally many rows. Rows with no time come first."""
    return equal_spans(clock.codes, count)


def _is_date(column: Column) -> bool:
    return column.holds == "dates" or _is_epoch(column) or _is_calendar_number(column)


def _is_calendar_number(column: Column) -> bool:
    """Whether numbers are like 20240131 or 202401, and span too few years to be dates of birth."""
    months = column.sample
    if column.holds != "numbers" or not len(months) or np.any(months % 1):
        return False
    if months[0] > 1e7 and np.all(np.isin(months % 100, range(1, 32))):
        months = months // 100
    is_in_range = months[0] > 190_000 and months[-1] < min(210_000, months[0] + 2000)
    return bool(is_in_range and np.all(np.isin(months % 100, range(1, 13))))


def _is_epoch(column: Column) -> bool:
    """Whether numbers could be seconds since 1970, or thousandths, millionths or billionths."""
    values = column.sample
    if column.holds != "numbers" or not len(values) or values[0] < _EPOCH_RANGE[0]:
        return False
    seconds = values[[0, -1]] / 1000 ** np.floor(np.log10(values[0] / _EPOCH_RANGE[0]) / 3)
    return bool(seconds[1] <= _EPOCH_RANGE[1] and 600 < seconds[1] - seconds[0] < LONGEST_SPAN)


def _is_sorted(column: Column) -> bool:
    """Whether the file is in a column's order, or the reverse."""
    steps = np.diff(column.values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) <= 0.02 * max(rises, falls))


def _is_steady(column: Column) -> bool:
    """Whether values are spread about evenly, as events are in time and measurements are not."""
    values = column.sample
    positions = (values - values[0]) / max(values[-1] - values[0], 1e-300)
    return bool(np.abs(positions - np.linspace(0, 1, len(values))).max() < 0.2)


def _starts_again(evidence: Evidence, clock: Column, entity: _Entity) -> bool:
    """Whether a column counts each entity's own time, from a start that they have in common."""
    if _is_date(clock):
        return False
    rows = sample_sets(entity.column.codes)
    by_entity = pd.Series(clock.values[rows]).groupby(entity.column.codes[rows])
    steps = by_entity.diff().dropna()
    rises = len(steps) >= 20 and (steps > 0).mean() > 0.95
    if not (rises or clock in entity.keys):
        return False
    starts, ends = by_entity.min(), by_entity.max()
    margin = 0.15 * (ends - starts).median()
    if (starts - starts.quantile(0.05)).median() > margin or starts.median() > 2 * margin + 1:
        return False
    if (ends.quantile(0.95) - ends).median() > margin:
        return True
    # All start and end together, so these may be the weeks of a calendar.
    by_moment = resemblance(clock.codes, evidence.labels, is_ordered=True)
    has_shocks = by_moment.is_clear(support=3).any()
    return not (_is_sorted(clock) or has_shocks or _rule_drifts(evidence, clock))


def _is_shared(evidence: Evidence, clock: Column, entity: _Entity | None) -> bool:
    """Whether a column is a time that all rows share, and on which they depend."""
    if evidence.n_rows < FEWEST_ROWS:
        return False
    if not (_is_date(clock) or _is_steady(clock)) or len(clock.sizes) < FEWEST_MOMENTS:
        return False
    if entity and _is_fixed_within(clock, entity.column):
        return False
    return _orders_events(evidence, clock, entity) and _can_go_forward(evidence, clock)


def _orders_events(evidence: Evidence, clock: Column, entity: _Entity | None) -> bool:
    """Whether the rows depend on a column as they would on the time."""
    if _has_bursts(evidence, clock):
        return True
    is_key = entity is not None and clock in entity.keys
    if not _is_date(clock):  # without more evidence, a number that the label follows is a feature
        is_ordered = _is_sorted(clock) and len(clock.sizes) >= 10
        if entity and (is_key or is_ordered):
            return True
        return is_ordered and _rule_drifts(evidence, clock)
    is_short = clock.holds != "dates" or np.ptp(clock.sample) < LONGEST_SPAN
    # A date is the time of the event if it orders an entity's rows, or the label changes with it.
    return (
        is_key
        or (is_short and entity is not None)
        or any(c.holds == "words" and _is_key(c, clock) for c in evidence.columns)
        or _label_drifts(evidence, clock, is_short)
        or _rule_drifts(evidence, clock)
    )


def _clock_rank(clock: Column, entity: _Entity | None) -> tuple[bool, ...]:
    """Among several clocks, prefer a date, then one that names rows, then the file's own order."""
    is_key = entity is not None and clock in entity.keys
    is_filled = not np.isnan(clock.values).any()
    return clock.holds == "dates", _is_date(clock), is_filled, is_key, _is_sorted(clock)


def _can_go_forward(evidence: Evidence, clock: Column) -> bool:
    """Whether some label has both classes early and late, to train on and to test on."""
    quarters = _spans(clock, 4)
    rates = set_means(quarters, evidence.labels)
    needed = 2 if clock.holds == "dates" else 3
    return bool(np.any((np.sum(rates > 0, axis=0) >= needed) & (rates < 1).all(axis=0)))


def _has_bursts(evidence: Evidence, clock: Column) -> bool:
    """Whether neighbouring moments resemble each other more than a smooth trend would explain.

    Readings wander and faults come in bursts, whereas a measurement's effect is smooth. Each moment
    counts once, since rows that share a value may only be copies, or of one category.
    """
    if clock.holds == "words" or len(clock.sizes) < 100:
        return False
    if not (_is_date(clock) or _is_steady(clock)):
        return False
    rows = np.flatnonzero(clock.codes >= 0)
    labels = set_means(clock.codes[rows], evidence.labels[rows])
    step = 1 + len(rows) // 20_000
    rows = rows[clock.codes[rows] % step == 0]
    features = set_means(clock.codes[rows] // step, evidence.features(rows, without=[clock]))
    for means, support in ((labels, 3), (features, 4)):
        for count in {min(len(means) // 3, most) for most in (100, 300, 2000)}:
            stretches = np.arange(len(means)) * count // len(means)
            in_order = resemblance(stretches, means, is_ordered=True)
            is_rough = in_order.is_clear(0.01, support)
            if not is_rough.any():
                continue
            # In a pattern that repeats, neighbours differ even more than other stretches do.
            at_random = resemblance(stretches, means, is_ordered=False)
            if np.any(is_rough & (in_order.share < 1.4 * at_random.share)):
                return True
    return False


def _label_drifts(evidence: Evidence, clock: Column, counts_trend: bool) -> bool:
    """Whether a label's rate changes over time. A smooth trend may be an effect of age."""
    is_filled = clock.codes >= 0
    for count in (6, 50, 1000):
        spans = equal_spans(clock.values[is_filled], count)
        labels = resemblance(spans, evidence.labels[is_filled], is_ordered=not counts_trend)
        if labels.is_clear(support=1 if counts_trend else 4).any():
            return True
    return False


def _rule_drifts(evidence: Evidence, clock: Column) -> bool:
    """Whether a model ranks late rows better when it learns from late rows than from early ones."""
    rows = evidence.label_rows(0, np.where(clock.codes < 0, -1, np.arange(evidence.n_rows)))
    X, y = evidence.features(rows, without=[clock]), evidence.labels[rows, 0]
    is_late = equal_spans(clock.values[rows], 2) == 1
    early, late = np.flatnonzero(~is_late), np.flatnonzero(is_late)
    n_positives = int(min(y[early].sum(), y[late].sum()))
    if n_positives < 10:
        return False

    # Neither model may win by having more positives, or by a feature that stands in for the time.
    late_positives = np.random.default_rng(0).permutation(late[y[late] == 1])
    late = np.setdiff1d(late, late_positives[2 * n_positives :])
    X = X[:, np.abs(X[late].mean(axis=0) - X[early].mean(axis=0)) < X.std(axis=0)]
    halves = [(late[train], late[test]) for train, test in Splitter().folds(y[late, None], 2, 0)]
    from_late = cheap_probabilities(X, y, halves)
    from_early = cheap_probabilities(X, y, [(early, late)])
    return ranks_better(y[late], from_late[late], from_early[late])
