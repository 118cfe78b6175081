"""What results share: a page, and the call that made them."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skewless.core.locations import Database, location_of, may_hold_password
from skewless.core.reportable import Reportable as Reportable

#: Arguments that hold rows, even as a plain list or dict. Only a path is shown.
_DATA_ARGUMENTS = ("data", "source", "test", "pool", "groups", "sample_weight", "past_alerts")
#: Arguments that do not change the result.
_SKIPPED_ARGUMENTS = ("progress", "scheduler")
#: A longer list or dict is taken for data.
_MOST_ITEMS = 50


@dataclass(frozen=True)
class Call:
    """A workflow's call in Python, and its seed. Pages show it, so it never holds any data."""

    text: str
    seed: int | None

    @classmethod
    def of(cls, function: Callable[..., object], given: Mapping[str, Any]) -> Self:
        """Write out the settings that are not at their defaults, and only name the data."""
        arguments = ", ".join(_arguments(function, given))
        return cls(f"sk.{function.__name__}({arguments})", given.get("random_state", 0))


def _arguments(function: Callable[..., object], given: Mapping[str, Any]) -> list[str]:
    arguments = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in _SKIPPED_ARGUMENTS or name not in given:
            continue
        value = given[name]
        if parameter.default is parameter.empty and inspect.isfunction(function):
            arguments.append(name)
        elif value is not parameter.default:
            is_data = name in _DATA_ARGUMENTS and not isinstance(value, str | os.PathLike)
            text = name if is_data else format_argument(value, name)
            if text != repr(parameter.default):
                arguments.append(f"{name}={text}")
    return arguments


def format_argument(value: Any, name: str) -> str:
    """Return a setting as Python. What may be data, such as an array, stands as `name`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | os.PathLike):
        text = str(value) if isinstance(value, Database) else os.fspath(value)
        return repr(str(location_of(text)) if may_hold_password(text) else text)
    if value is None or isinstance(value, int | float):
        return repr(value)
    if isinstance(value, dict) and len(value) <= _MOST_ITEMS:
        items = (
            f"{format_argument(key, '...')}: {format_argument(item, '...')}"
            for key, item in value.items()
        )
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple) and len(value) <= _MOST_ITEMS:
        inner = ", ".join(format_argument(item, "...") for item in value)
        if isinstance(value, list):
            return f"[{inner}]"
        return f"({inner},)" if len(value) == 1 else f"({inner})"
    if inspect.isfunction(value) or inspect.isclass(value):
        return value.__name__
    if hasattr(value, "get_params"):
        settings = _arguments(type(value), value.get_params(deep=False))
        return f"{type(value).__name__}({', '.join(settings)})"
    return name
