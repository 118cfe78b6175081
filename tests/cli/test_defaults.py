"""A flag is the Python argument of the same name, with the same default."""

import inspect

import pytest
from typer.main import get_command

import skewless as sk
from skewless.cli.app import app
from skewless.cli.options import SelectorFlags
from skewless.core.flags import KIND_FLAGS, flag_name
from skewless.table.options import ReadOptions

COMMANDS = get_command(app).commands

#: The functions whose arguments each command's flags stand for.
CALLS = {
    "profile": [sk.profile, sk.read],
    "compare": [sk.compare, sk.read],
    "train": [sk.train, sk.read],
    "select": [sk.select, sk.read],
    "audit": [sk.audit, sk.read],
    "resample": [sk.resample, sk.resample_folder, sk.read],
    "predict": [
        sk.Model.predict,
        sk.predict_file,
        sk.predict_folder,
        sk.load,
        sk.read,
        ReadOptions,
    ],
    "evaluate": [sk.evaluate, sk.load, sk.read, ReadOptions],
    "check": [sk.load, sk.read, ReadOptions],
    "explain": [sk.explain, sk.load, sk.read, ReadOptions],
    "retune": [sk.Model.retune, sk.load, sk.read, ReadOptions],
    "suggest": [sk.suggest, sk.load, sk.read, ReadOptions],
    "info": [],
    "serve": [sk.serve, sk.load, sk.read, ReadOptions],
    "export": [sk.export],
    "sample": [sk.make_sample],
}

#: Flags that choose what is printed or written, or that stand for other arguments.
OWN_FLAGS = {
    *("--output", "--report", "--export", "--json", "--strict", "--list-methods"),
    *("--stack", "--paper", *(f"--{flag}" for flag in KIND_FLAGS.values())),
}
#: `train` spells --no-tune-thresholds as threshold=None, and a file's name settles its format.
EXCEPTIONS = {("train", "--tune-thresholds"), ("predict", "--format")}
SELECTOR_FLAGS = {flag_name(name) for name in vars(SelectorFlags())}


def as_typed(default):
    """Write a default as it would be typed, with nothing for an empty one."""
    if isinstance(default, list | tuple):
        return ",".join(default)
    return "" if default is None else str(default)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_flag_has_the_default_of_its_python_argument(name):
    arguments = [one for call in CALLS[name] for one in inspect.signature(call).parameters.values()]
    for option in COMMANDS[name].params:
        flag = next((one for one in option.opts if one.startswith("--")), None)
        if not flag or option.required or flag in OWN_FLAGS | SELECTOR_FLAGS:
            continue
        defaults = {as_typed(one.default) for one in arguments if flag_name(one.name) == flag}
        assert defaults == {as_typed(option.default)} or (name, flag) in EXCEPTIONS, flag


@pytest.mark.slow
def test_the_selector_flags_make_the_selector_that_python_defaults_to():
    data = sk.read(sk.make_sample(150), labels="faults", drop="remark")
    compared = sk.compare(data, ["plain"], keep=2, folds=2).origins.candidates.values()
    used = [sk.select(data, 2).selector]
    used += [one.pipeline.columns.selector for one in compared if one.pipeline.columns]
    of_flags = SelectorFlags().build(seed=0, jobs=None)
    for setting in ("strategy", "filters", "aggregator", "weights", "discretize", "redundancy"):
        assert {as_typed(getattr(one, setting)) for one in used} == {
            as_typed(getattr(of_flags, setting))
        }
    trained = sk.train(data, "plain", keep=2)
    assert trained.feature_names == sk.train(data, "plain", keep=2, selector=of_flags).feature_names
