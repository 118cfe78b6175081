"""skewless train"""

from pathlib import Path
from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import (
    Algorithm,
    ColumnFlags,
    Data,
    Jobs,
    Json,
    Scheduler,
    Seed,
    SpellingFlags,
)
from skewless.cli.selector_flags import SelectorFlags
from skewless.core.errors import InputError


def train(
    data: Data,
    *,
    output: Annotated[Path, Option("--output", "-o", help="The model file, such as model.skw.")],
    method: Annotated[
        str, Option(metavar="NAME", help="auto, or one of compare's linear methods.")
    ] = "auto",
    min_precision: Annotated[
        float | None,
        Option(metavar="P", help="ThresholdPolicy each threshold at this precision, not at F1."),
    ] = None,
    min_recall: Annotated[
        float | None,
        Option(metavar="R", help="ThresholdPolicy each threshold at this recall, not at F1."),
    ] = None,
    tune_thresholds: Annotated[
        bool, Option(help="Without tuning, a probability turns at 0.5 and a margin at 0.")
    ] = True,
    keep: Annotated[
        str | None, Option(metavar="SIZE", help="Select columns first: a share, a count, or auto.")
    ] = None,
    columns: ColumnFlags,
    spelling: SpellingFlags,
    selector: SelectorFlags,
    algorithm: Algorithm = "auto",
    scheduler: Scheduler = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Fit a method on all rows, and save the model."""
    from skewless.core.words import counted, listed
    from skewless.io.files import check_output
    from skewless.report.terminal import progress_bar, say, show_json, warn

    check_output(output, [data])
    threshold = _threshold(min_precision, min_recall, tune_thresholds)
    dataset = columns.read(data, spelling, jobs)
    with progress_bar() as progress:
        model = sk.train(
            dataset,
            method.lower(),
            threshold=threshold,
            keep=keep,
            selector=selector.build(seed, jobs),
            algorithm=algorithm,
            scheduler=scheduler,
            random_state=seed,
            n_jobs=jobs,
            progress=progress,
        )
    model.save(output)
    warn(model.notes)
    if as_json:
        show_json(model.to_dict())
        return
    shape = (
        f"{counted(len(model.feature_names), 'column')}, {counted(len(model.label_names), 'label')}"
    )
    say(
        f"Saved {output}: {model.method} on {shape}; thresholds tuned for "
        f"{model.threshold or 'nothing'}."
    )
    if missed := model.unreached_labels:
        say(
            f"Cannot reach {model.threshold}, so not tuned for it: {listed(missed, len(missed))}.",
            "yellow",
        )


def _threshold(precision: float | None, recall: float | None, tuned: bool) -> str | None:
    if (precision is not None) + (recall is not None) + (not tuned) > 1:
        raise InputError("Choose one of --min-precision, --min-recall and --no-tune-thresholds.")
    for measure, floor in (("precision", precision), ("recall", recall)):
        if floor is not None:
            if not 0 < floor <= 1:
                raise InputError(f"--min-{measure} must be above 0 and at most 1, not {floor:g}.")
            return f"{measure}>={floor:g}"
    return "f1" if tuned else None
