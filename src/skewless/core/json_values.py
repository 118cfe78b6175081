"""Results as strict JSON values."""

import json
from typing import Any

import numpy as np
import pandas as pd


def json_values(value: Any) -> Any:
    """Return frames as lists of records, and NaN as None, so that `value` is strict JSON."""

    def convert(part: Any) -> Any:
        return (
            part.to_dict("records") if isinstance(part, pd.DataFrame) else np.asarray(part).tolist()
        )

    return json.loads(json.dumps(value, default=convert), parse_constant=lambda _: None)
