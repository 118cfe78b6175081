"""One label's alerts as a team meets them: by entity, by day, and in money.

`truth` holds 0, 1 and NaN (unknown), `flagged` marks the rows with an alert, and each row counts
as much as its weight.
"""

import numpy as np
import pandas as pd

from skewless.core.types import Array


def by_entity(
    truth: Array, flagged: Array, entity: Array, time: Array | None, weights: Array
) -> dict[str, float]:
    """Count the entities that have a positive row, those caught, and those alerted in vain.

    An entity is *caught* if one of its positive rows has an alert. Its *lead time* runs from the
    first such alert to the last of the positive rows that follow it without a break. `entity`
    numbers the entities from 0. Each weighs the mean of its positive rows, or if none, of all.
    """
    counts = (truth >= 0) & (weights > 0)
    truth, flagged, entity, weights = (own[counts] for own in (truth, flagged, entity, weights))
    n_entities = entity.max(initial=0) + 1

    def has_any(marked: Array) -> Array:
        return np.bincount(entity, marked, n_entities) > 0

    is_positive = truth == 1
    has_case = has_any(is_positive)
    is_caught = has_any(is_positive & flagged)
    is_weighed = is_positive | ~has_case[entity]
    n_weighed = np.bincount(entity, is_weighed, n_entities)
    entity_weights = np.bincount(entity, weights * is_weighed, n_entities) / n_weighed.clip(1)
    figures = {
        "entities": entity_weights.sum(),
        "entities_with_cases": entity_weights @ has_case,
        "entities_caught": entity_weights @ is_caught,
        "entities_falsely_alerted": entity_weights @ (has_any(flagged) & ~has_case),
    }
    if time is not None and is_caught.any():
        leads = _lead_times(is_positive, flagged, entity, time[counts])
        figures["lead_time"] = _median(leads[is_caught], entity_weights[is_caught])
    return figures


def _lead_times(is_positive: Array, flagged: Array, entity: Array, time: Array) -> Array:
    def of_each_entity(marked: Array, statistic: str) -> Array:
        times = pd.Series(time[marked], dtype=float).groupby(entity[marked]).agg(statistic)
        return times.reindex(range(entity.max() + 1), fill_value=np.inf).to_numpy()

    first_alert = of_each_entity(is_positive & flagged, "min")
    next_negative = of_each_entity(~is_positive & (time > first_alert[entity]), "min")
    last_positive = of_each_entity(is_positive & (time <= next_negative[entity]), "max")
    return last_positive - np.where(np.isfinite(first_alert), first_alert, 0)


def _median(values: Array, weights: Array) -> float:
    """Average the lower and the upper weighted median, as the plain median does."""
    lower, upper = (
        sign * np.quantile(sign * values, 0.5, weights=weights, method="inverted_cdf")
        for sign in (1, -1)
    )
    return float(lower + upper) / 2


def by_day(flagged: Array, day: Array, weights: Array) -> dict[str, float]:
    """Spread the alerts over the days that have rows, which `day` numbers from 0."""
    alerts = np.bincount(day, weights * flagged)
    return {
        "days": len(alerts),
        "days_without_alerts": np.count_nonzero(alerts == 0),
        "alerts_per_day": alerts.mean(),
    }


def gains(truth: Array, amount: Array, alert_cost: float, weights: Array) -> Array:
    """Return the money that an alert on each row would save; 0 if its label is unknown."""
    return np.where(truth >= 0, weights * ((truth == 1) * amount - alert_cost), 0)
