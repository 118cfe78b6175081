"""From a file's plain values to dataclasses, checking each value against its field's type."""

from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from skewless.core.types import Array, Matrix
from skewless.encoding.base import ColumnEncoder
from skewless.encoding.kinds import ENCODERS
from skewless.predictors.base import Predictor
from skewless.predictors.kinds import PREDICTORS

#: The only classes that a file can choose between, by their `kind`.
_FAMILIES: dict[type, dict[str, Any]] = {ColumnEncoder: ENCODERS, Predictor: PREDICTORS}
_field_types = cache(get_type_hints)


def rebuild(expected: Any, value: Any) -> Any:
    """Return `value` as the type that is expected, or raise TypeError or KeyError."""
    container = get_origin(expected)
    if container in (UnionType, Union):
        return rebuild(_matching(get_args(expected), value), value)
    if not _matches(expected, value):
        raise TypeError(f"it has {type(value).__name__} in the wrong place")
    if container is list:
        return [rebuild(get_args(expected)[0], item) for item in value]
    if container is dict:
        return {key: rebuild(get_args(expected)[1], item) for key, item in value.items()}
    if not is_dataclass(expected):
        return value
    saved = dict(value)
    if hasattr(expected, "kind") or expected in _FAMILIES:
        kind = saved.pop("kind")
        expected = _FAMILIES[expected][kind] if expected in _FAMILIES else expected
    types = _field_types(expected)
    return expected(**{name: rebuild(types[name], item) for name, item in saved.items()})


def _matching(choices: tuple[Any, ...], value: Any) -> Any:
    return next((choice for choice in choices if _matches(choice, value)), choices[0])


def _matches(expected: Any, value: Any) -> bool:
    if expected == Matrix:
        return sparse.issparse(value) or isinstance(value, np.ndarray)
    if expected == Array:
        return isinstance(value, np.ndarray)
    if is_dataclass(expected):
        return isinstance(value, dict)
    if expected is float:
        return isinstance(value, int | float) and bool(np.isfinite(value))
    return isinstance(value, get_origin(expected) or expected)
