"""Turning the arguments of `compare` into the pipelines that it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from skewless.methods.spec import MethodSpec
from skewless.model.column_ranking import Size, parse_size, size_name
from skewless.model.features import RANKINGS, ColumnChoice
from skewless.model.pipeline import Pipeline
from skewless.selection.ensemble import EnsembleSelector
from skewless.workflow.compare.trial import Treatment

#: The policy that serves a measure best, where that is not "f1". Classes allow only "f1".
_POLICY_FOR = {
    "balanced_accuracy": "balanced",
    "hamming_loss": "cost=1",
    "subset_accuracy": "cost=1",
}


def parse_sizes(keep: Size | Sequence[Size]) -> list[Size]:
    """Return the distinct sizes in `keep`. A count of 1 is not a share of 1.0."""
    sizes = map(parse_size, np.array(keep, dtype=object, ndmin=1))
    return list({size_name(size): size for size in sizes}.values())


def list_treatments(
    methods: Mapping[str, MethodSpec],
    template: Pipeline,
    sizes: list[Size],
    selector: EnsembleSelector,
    *,
    tune: bool,
    several_classes: bool,
) -> list[Treatment]:
    """Return each method on all columns and on each selection. `template` has what they share."""
    choices = [ColumnChoice(size, selector, by) for size in sizes for by in RANKINGS]
    policy = "f1" if several_classes else _POLICY_FOR.get(template.metric, "f1")

    def pipelines(method: MethodSpec, columns: ColumnChoice | None) -> list[Pipeline]:
        thresholds = [method.own_threshold, policy]
        if template.threshold is not None:
            thresholds = [template.threshold, template.threshold]
        asked = thresholds if tune else thresholds[:1]
        return [replace(template, method=method, columns=columns, threshold=one) for one in asked]

    return [
        Treatment(name, pipelines(method, columns))
        for columns in [None, *choices]
        for name, method in methods.items()
    ]
