"""From what a user names or passes to methods: "ecc:n_chains=20", a grid, or an estimator."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import pandas as pd
from sklearn.base import BaseEstimator

from skewless.core.arrays.checks import check_choice
from skewless.core.errors import InputError
from skewless.core.words import listed, suggestion
from skewless.methods.build import CLASSIFIERS
from skewless.methods.spec import MethodSpec
from skewless.methods.table import DEFAULT_METHODS, METHODS

Named: TypeAlias = str | BaseEstimator
Methods: TypeAlias = Named | Sequence[Named | tuple[str, Named]] | Mapping[str, Named] | None

_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}


def find_method(text: str) -> MethodSpec:
    """Read a name, then any settings after colons. Slashes separate the values of a grid."""
    name, *parts = (part.strip() for part in str(text).split(":"))
    # Papers write ML-kNN where code writes mlknn.
    names = {_bare(known): known for known in METHODS}
    if _bare(name) not in names:
        advice = suggestion(name, METHODS).removesuffix(".")
        ending = "" if advice.endswith("?") else "; `list_methods()` shows them all."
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


def to_spec(method: Named, classifier: str | BaseEstimator | None = None) -> MethodSpec:
    """Return the method that a name or an estimator stands for, on some base learner."""
    if isinstance(classifier, str):
        check_choice("`classifier`", classifier, CLASSIFIERS)
    elif classifier is not None and not _is_estimator(classifier, "predict"):
        raise InputError(
            f"`classifier` is a name or a scikit-learn classifier, not {classifier!r}."
        )
    if isinstance(method, str):
        return replace(find_method(method), classifier=classifier)
    if not _is_estimator(method, "predict") and not _is_estimator(method, "fit_resample"):
        raise InputError(f"A method is a name, a classifier or a sampler, not {method!r}.")
    text = type(method).__name__
    return MethodSpec("your own estimator", method, text=text, classifier=classifier, is_users=True)


def _is_estimator(given: object, action: str) -> bool:
    return not isinstance(given, type) and hasattr(given, action) and hasattr(given, "get_params")


def name_methods(
    methods: Methods, classifier: str | BaseEstimator | None = None
) -> dict[str, MethodSpec]:
    """Return methods by the names that results will show."""
    entries: list[Any]
    if isinstance(methods, Mapping):
        entries = list(methods.items())
    elif isinstance(methods, str) or hasattr(methods, "fit"):
        entries = [methods]
    else:
        entries = list(methods or ())
    named: dict[str, MethodSpec] = {}
    for entry in entries:
        name, given = entry if isinstance(entry, tuple) else (None, entry)
        method = to_spec(given, classifier)
        name = str(name or method.text)
        if method.is_users and name in named:
            name = f"{name} ({len(named) + 1})"
        named[name] = method
    return named


def list_methods() -> pd.DataFrame:
    """List the methods that `compare` and `train` take by name.

    Returns
    -------
    DataFrame
        A row for each `method`: what it is `about`, and its `settings`. `default` marks those that
        `compare` runs unless told otherwise, `train` those that can be saved (all of them), and
        `resample` the samplers.

    Examples
    --------
    >>> list_methods().query("default")["method"].tolist()[-3:]
    ['nanuml-100', 'boosting', 'auto']
    """
    return pd.DataFrame(
        {
            "method": name,
            "about": method.about,
            "settings": method.defaults(),
            "default": name in DEFAULT_METHODS,
            "train": True,
            "resample": method.is_sampler,
        }
        for name, method in METHODS.items()
    )
