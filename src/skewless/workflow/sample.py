"""A synthetic table to try things on."""

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import is_count
from skewless.core.errors import InputError

_FAULTS = {
    "overheating": ("hot casing", 0.12),
    "wear": ("grinding noise", 0.07),
    "leak": ("oil on the floor", 0.05),
    "misalignment": ("shaft wobbles", 0.03),
}
_REMARKS = ["routine check", "no change since last visit", "filter replaced", "operator called"]


def make_sample(rows: int = 1200, random_state: int | None = 0) -> pd.DataFrame:
    """Generate made-up machine inspections: an ID, readings, a site, a remark and rare "faults".

    Parameters
    ----------
    rows : int, default=1200
        At most 1,000,000.
    random_state : int or None, default=0

    Returns
    -------
    DataFrame
        "faults" holds each row's labels, with "|" between them.

    Examples
    --------
    >>> make_sample(100).shape
    (100, 10)
    """
    if not is_count(rows) or rows > 1_000_000:
        raise InputError(f"`rows` must be a whole number from 1 to 1,000,000, not {rows!r}.")
    random = np.random.default_rng(random_state)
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
