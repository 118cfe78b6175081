"""The command, or the line of Python, that a result tells its reader to run next."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from skewless.core.flags import KIND_FLAGS, flag_name
from skewless.core.system import command_line
from skewless.data.dataset import Dataset
from skewless.workflow.results import format_argument

if TYPE_CHECKING:  # it imports much of scikit-learn, which `profile` would wait for
    from skewless.selection.ensemble import EnsembleSelector

#: The arguments of a selector that have flags, and those that follow from the command's own.
_SELECTOR_FLAGS = (
    "filters",
    "aggregator",
    "weights",
    "discretize",
    "redundancy",
    "always_keep",
    "strategy",
)
_SUPPLIED = ("n_features_to_select", "categorical_features", "random_state", "n_jobs")


def command(name: str, data: Dataset, flags: Mapping[str, Any], python: str) -> str:
    """Return a command on the files that `data` came from, or `python` if it came from none.

    `flags` are by their Python names. A tuple repeats its flag, and a list is joined by commas.
    """
    paths = [str(path) for path in data.origin.paths]
    if not paths or (len(paths) > 1 and name not in ("compare", "train")):
        return python
    given = {name: _as_list(value) for name, value in data.origin.arguments.items()}
    given |= {name: tuple(given.get(name) or ()) for name in ("corrections", "related")}
    if None in given["related"]:  # a table in memory
        return python
    for pattern, kind in given.pop("kinds", {}).items():
        given[KIND_FLAGS[kind]] = [*(given.get(KIND_FLAGS[kind]) or ()), pattern]
    words = ["skewless", name, *map(path_word, paths)]
    for argument, value in ({"stack": len(paths) > 1} | given | dict(flags)).items():
        flag = argument if argument.startswith("-") else flag_name(argument)
        for one in value if isinstance(value, tuple) else [value]:
            if one is True:
                words.append(flag)
            elif one is not None and one is not False and one != []:
                words += [flag, ",".join(map(str, one)) if isinstance(one, list) else str(one)]
    return command_line(words)


def path_word(path: str) -> str:
    """Write a path so that it is not taken for a flag. A dash alone is standard input."""
    return f"./{path}" if path.startswith("-") and path != "-" else path


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def train_command(data: Dataset, arguments: Mapping[str, Any], variable: str = "data") -> str:
    """Return what calls `train` with these arguments, and saves the model.

    `variable` is the Python expression for `data`.
    """
    flags = dict(arguments)
    selector = flags.pop("selector", None)
    selector_flags: dict[str, Any] | None = {}
    if selector is not None:
        selector_flags = _selector_flags(selector, flags.get("random_state", 0))
    if selector_flags and "rank_by" in flags and flags["keep"] != "auto":
        # ANOVA takes only `always_keep` from the selector, and a random choice takes nothing.
        used = {"always_keep"} if flags["rank_by"] == "anova" else set()
        selector_flags = {name: selector_flags[name] for name in used & selector_flags.keys()}
    in_python = flags if selector_flags == {} else flags | {"selector": selector}
    keywords = [f", {name}={format_argument(value, name)}" for name, value in in_python.items()]
    call = f"sk.train({variable}{''.join(keywords).replace('method=', '', 1)})"
    python = f'{call}.save("model.skw")'
    if not isinstance(flags["method"], str) or not isinstance(flags.get("classifier", ""), str):
        return f"model = {call}"  # the user's own estimator may not be one that can be saved
    event_flags = _event_flags(data)
    if selector_flags is None or event_flags is None:
        return python
    threshold = flags.get("threshold", "")
    if threshold is None:
        flags["no_tune_thresholds"] = True
    elif isinstance(threshold, list):
        flags["threshold"] = tuple(threshold)
    return command(
        "train", data, event_flags | flags | selector_flags | {"-o": "model.skw"}, python
    )


def _event_flags(data: Dataset) -> dict[str, Any] | None:
    """Return flags for what was set after reading, such as groups, or None if no flag can."""
    given = data.origin.arguments
    file_has_weights = data.schema.weight_column or data.schema.layout.format == "arff"
    if data.sample_weight is not None and not (file_has_weights or data.origin.whole_rows):
        return None
    if data.groups is not None and not (data.group_column or given.get("groups")):
        return None
    delay: object = None if data.schema.horizon else data.label_delay
    if isinstance(delay, np.timedelta64):
        delay = f"{delay // np.timedelta64(1, 's')}s"
    flags = {"groups": data.group_column, "time_column": data.time_column, "label_delay": delay}
    return {name: value for name, value in flags.items() if given.get(name) is None}


def compare_command(
    data: Dataset, keep: int, selector: "EnsembleSelector", split: str = "auto"
) -> str:
    """Return what tests a selection of `keep` columns fairly."""
    given = {"keep": keep} if split == "auto" else {"keep": keep, "split": split}
    keywords = [f"{name}={format_argument(value, name)}" for name, value in given.items()]
    keywords.append(f"selector={format_argument(selector, 'selector')}")
    python = f"sk.compare(data, {', '.join(keywords)})"
    seed = selector.random_state
    flags = _selector_flags(selector, seed) if isinstance(seed, int) else None
    if flags is None:
        return python
    return command("compare", data, given | flags | {"random_state": seed or None}, python)


def _selector_flags(selector: "EnsembleSelector", seed: object) -> dict[str, Any] | None:
    """Return the flags that make a selector, or None if it has a setting that no flag gives."""
    from skewless.selection.ensemble import default_selector

    given = {name: _as_list(value) for name, value in selector.get_params(deep=False).items()}
    usual = {name: _as_list(value) for name, value in default_selector(None).get_params().items()}
    changed = {name: value for name, value in given.items() if repr(value) != repr(usual[name])}
    flags = {name: value for name, value in changed.items() if name not in _SUPPLIED}
    items = [
        item for value in flags.values() for item in (value if isinstance(value, list) else [value])
    ]
    is_plain = all(isinstance(item, str | int | float) for item in items)
    if not is_plain or not set(flags) <= set(_SELECTOR_FLAGS) or selector.random_state != seed:
        return None
    return flags
