"""Synthetic tables to try things on."""

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import is_count
from skewless.core.errors import InputError
from skewless.core.types import Array

_FAULTS = {
    "overheating": ("hot casing", 0.12),
    "wear": ("grinding noise", 0.07),
    "leak": ("oil on the floor", 0.05),
    "misalignment": ("shaft wobbles", 0.03),
}
_REMARKS = ["routine check", "no change since last visit", "filter replaced", "operator called"]
_DAYS = 120


def make_sample(
    rows: int | None = None, random_state: int | None = 0, *, events: bool = False
) -> pd.DataFrame:
    """Generate made-up machine inspections: an ID, readings, a site, a remark and rare "faults".

    Parameters
    ----------
    rows : int, optional
        At most 1,000,000. By default 1,200, or 12,000 events.
    random_state : int or None, default=0
    events : bool, default=False
        Generate 120 days of card payments instead: a time "at", a "card", a "terminal", an
        "amount", and "fraud", which shows in the history of the card or the terminal.

    Returns
    -------
    DataFrame
        "faults" holds each row's labels, with "|" between them.

    Examples
    --------
    >>> make_sample(100).shape
    (100, 10)
    """
    if rows is None:
        rows = 12_000 if events else 1200
    if not is_count(rows) or rows > 1_000_000:
        raise InputError(f"`rows` must be a whole number from 1 to 1,000,000, not {rows!r}.")
    random = np.random.default_rng(random_state)
    return _payments(rows, random) if events else _inspections(rows, random)


def _payments(rows: int, random: np.random.Generator) -> pd.DataFrame:
    """A thief spends more than the card's owner, and a hacked terminal stays so for weeks."""
    n_cards = n_terminals = max(rows // 100, 1)
    day = np.sort(random.uniform(0, _DAYS, rows))
    card = random.integers(n_cards, size=rows)
    terminal = random.integers(n_terminals, size=rows)

    def is_during_spell(entity: Array, share: float, days: int) -> Array:
        starts = random.uniform(-days, _DAYS / share, entity.max() + 1)[entity]
        return (starts <= day) & (day < starts + days)

    is_stolen = is_during_spell(card, share=0.5, days=4)
    is_hacked = is_during_spell(terminal, share=0.15, days=25) & (random.random(rows) < 0.7)
    usual = random.lognormal(3.5, 0.9, n_cards)[card]
    amount = usual * random.lognormal(0, 0.35, rows) * np.where(is_stolen, 4, 1)
    return pd.DataFrame(
        {
            "at": pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D").round("s"),
            "card": [f"C{number:04}" for number in card],
            "terminal": [f"T{number:04}" for number in terminal],
            "amount": amount.round(2),
            "fraud": (is_stolen | is_hacked).astype(int),
        }
    )


def _inspections(rows: int, random: np.random.Generator) -> pd.DataFrame:
    heat, shake, pressure, age, load, damp = random.normal(size=(6, rows))
    risks = np.array([heat + load / 2, age + shake / 2, age / 2 - pressure, shake + load / 3])
    risks += 0.7 * random.normal(size=risks.shape)
    remarks = random.choice(_REMARKS, rows).tolist()
    faults = [list[str]() for _ in range(rows)]
    for (fault, (sign, share)), risk in zip(_FAULTS.items(), risks, strict=True):
        for row in np.flatnonzero(risk > np.quantile(risk, 1 - share)):
            faults[row].append(fault)
        for row in np.flatnonzero(random.random(rows) < np.where(risk > 1.5, 0.4, 0.08)):
            remarks[row] += f", {sign}"
    return pd.DataFrame(
        {
            "id": [f"M{row:06}" for row in range(1, rows + 1)],
            "site": random.choice(["north", "south", "harbour"], rows),
            "temperature": (70 + 8 * heat).round(1),
            "vibration": (3 + 0.6 * shake).round(2),
            "pressure": (6 + 0.5 * pressure).round(2),
            "hours": np.exp(8 + age / 3).astype(int),
            "load": (0.6 + 0.1 * load).round(2),
            "humidity": (50 + 9 * damp).round(1),
            "remark": remarks,
            "faults": ["|".join(names) for names in faults],
        }
    )
