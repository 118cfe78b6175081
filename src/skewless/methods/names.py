"""From what a user names or passes to methods: "ecc:n_chains=20", a grid, or an estimator."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd
from sklearn.base import BaseEstimator

from skewless.core.errors import InputError
from skewless.core.words import listed, suggestion
from skewless.methods.spec import Method
from skewless.methods.table import DEFAULT_METHODS, METHODS, can_save

Named: TypeAlias = str | BaseEstimator
Methods: TypeAlias = Named | Sequence[Named | tuple[str, Named]] | Mapping[str, Named] | None

_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}


def find_method(text: str) -> Method:
    """Read a name, then any settings after colons. Slashes part the values of a grid."""
    name, *parts = (part.strip() for part in str(text).split(":"))
    # Papers write ML-kNN where code writes mlknn.
    names = {_bare(known): known for known in METHODS}
    if _bare(name) not in names:
        advice = suggestion(name, METHODS).removesuffix(".")
        ending = "" if advice.endswith("?") else "; compare --list-methods shows them all."
        raise InputError(f"There is no method {name!r}; {advice}{ending}")
    method = METHODS[names[_bare(name)]]
    known = {_bare(key): key for key in method.defaults()}
    given = {}
    for part in parts:
        key, _, values = (piece.strip() for piece in part.partition("="))
        if _bare(key) not in known:
            raise InputError(f"{name} has no setting {key!r}; it has {listed(known.values(), 12)}.")
        if not all(value.strip() for value in values.split("/")):
            raise InputError(f"Give {key} a value, as in {name}:{key}=1, or a grid, as in 1/2/4.")
        given[known[_bare(key)]] = [_value(value.strip().lower()) for value in values.split("/")]
    settings = {key: values[0] for key, values in given.items() if len(values) == 1}
    grid = {key: values for key, values in given.items() if len(values) > 1}
    return replace(method, settings=settings, grid=grid, text=str(text))


def _bare(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").removesuffix("%")


def _value(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text, text)


def name_methods(methods: Methods) -> dict[str, Method]:
    """Return methods by the names that results will show."""
    entries: list[Any]
    if isinstance(methods, Mapping):
        entries = list(methods.items())
    else:
        entries = (
            [methods]
            if isinstance(methods, str) or hasattr(methods, "fit")
            else list(methods or ())
        )
    found: dict[str, Method] = {}
    for entry in entries:
        name, given = entry if isinstance(entry, tuple) else (None, entry)
        if isinstance(given, str):
            found[str(name or given)] = find_method(given)
            continue
        usable = hasattr(given, "predict") or hasattr(given, "fit_resample")
        if isinstance(given, type) or not usable or not hasattr(given, "get_params"):
            raise InputError(f"A method is a name, a classifier or a sampler, not {given!r}.")
        name = str(name or type(given).__name__)
        name = f"{name} ({len(found) + 1})" if name in found else name
        found[name] = Method("your own estimator", given, foreign=True)
    return found


def list_methods() -> pd.DataFrame:
    """Return a row for each named method: what it does, its settings, and where it can be used.

    `default` marks those that `compare` runs unless told otherwise, `train` those that can be
    saved, and `resample` the samplers.
    """
    return pd.DataFrame(
        {
            "method": name,
            "about": method.about,
            "settings": method.defaults(),
            "default": name in DEFAULT_METHODS,
            "train": can_save(method),
            "resample": method.samples,
        }
        for name, method in METHODS.items()
    )
