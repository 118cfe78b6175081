"""The command, or the line of Python, that a page tells its reader to run next."""

import shlex
from collections.abc import Mapping
from typing import Any

from skewless.io.dataset import Dataset
from skewless.workflow.compare.result import Comparison
from skewless.workflow.compare.trial import Treatment

_KIND_FLAGS = {
    "number": "numbers",
    "category": "categories",
    "date": "date-columns",
    "text": "text",
    "ngrams": "ngrams",
    "id": "ids",
}
_SELECTOR_FLAGS = ("filters", "aggregator", "weights", "discretize", "redundancy")


def command(name: str, data: Dataset, flags: Mapping[str, Any], python: str) -> str:
    """Return a command on the file that `data` came from, or `python` if it had not just one."""
    if len(data.origin.paths) != 1:
        return python
    given = dict(data.origin.arguments)
    for pattern, kind in given.pop("kinds", {}).items():
        given[_KIND_FLAGS[kind]] = [*given.get(_KIND_FLAGS[kind], ()), pattern]
    words = ["skewless", name, str(data.origin.paths[0])]
    for flag, value in (given | dict(flags)).items():
        flag = flag if flag.startswith("-") else f"--{flag.replace('_', '-')}"
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        words += [flag] if value is True else [flag, text] if value else []
    return shlex.join(words)


def train_command(result: Comparison, data: Dataset, treatment: Treatment) -> str:
    """Return what trains a treatment on all rows, as the comparison ran it."""
    trial = result.origins.trial
    method = trial.methods[treatment.method]
    flags: dict[str, Any] = {"method": method.text}
    usual = method.defaults()["threshold"]
    threshold = method.settings.get("threshold", trial.setup.threshold or usual)
    python = f"sk.train(data, {method.text!r}, threshold={threshold!r}"
    if threshold is None:
        flags["no-tune-thresholds"] = True
    elif threshold != "f1":
        measure, floor = threshold.replace(" ", "").split(">=")
        flags[f"min-{measure}"] = floor
    if treatment.size is not None:
        selector = trial.selector
        fresh = type(trial.selector)()
        selector = (
            fresh.set_params(filters=["anova_f"]) if treatment.chooser == "anova" else selector
        )
        given = selector.get_params()
        usual = type(selector)().get_params()
        changed = {
            key: given[key] for key in _SELECTOR_FLAGS if _spelt(given[key]) != _spelt(usual[key])
        }
        flags |= {"keep": treatment.name.rsplit("-", 1)[1], **changed}
        python += f", keep={flags['keep']!r}" + (f", selector=sk.{selector!r}" if changed else "")
    return command("train", data, flags | {"-o": "model.skw"}, f'{python}).save("model.skw")')


def _spelt(value: Any) -> str:
    return repr(list(value) if isinstance(value, tuple) else value)
