"""A selection: which columns to keep, and how far to trust that."""

import math
from collections.abc import Iterator
from functools import partial

from skewless.core.words import counted, listed
from skewless.report.document import (
    Answer,
    Block,
    Command,
    Document,
    Figure,
    PageOnly,
    Section,
    Table,
    Text,
    whole_row,
)
from skewless.report.words import METRIC_TITLES, number, shape_of
from skewless.workflow.commands import command
from skewless.workflow.select.run import Selection

_MOST_LISTED = 100
_MOST_DRAWN = 20


def document(result: Selection) -> Document:
    """Describe the kept columns, why each was kept, and what each size scores."""
    evidence = [
        PageOnly(partial(_figures, result)),
        *_kept(result),
        *_sizes(result),
        PageOnly(partial(_all_columns, result), exported=True),
    ]
    return Document(
        "selection",
        result.source.name,
        shape_of(result.source),
        [_answer(result), Section("Features", evidence)],
        result.notes,
        result.call,
        [result.source],
        frames=lambda: {"features": result.to_frame()},
    )


def _answer(result: Selection) -> Answer:
    kept = len(result.kept)
    points = {"The best": f"{listed(result.kept, 5)}.", "Stability": _stability(result)}
    purpose = "The smaller table has seen every label, so scores on it flatter. For a fair test:"
    line = command("compare", result.source, {"keep": kept}, f"sk.compare(data, keep={kept})")
    headline = f"Keep {kept:,} of {counted(len(result.ranking), 'column')}."
    return Answer(headline, points, Command(purpose, line))


def _stability(result: Selection) -> str:
    stability = result.stability
    if stability is None or math.isnan(stability.estimate):
        return "It was not measured; `resamples` measures it."
    word = "unsteady"
    if stability.estimate > 0.75:
        word = "steady"
    elif stability.estimate >= 0.4:
        word = "fairly steady"
    return (
        f"The choice is {word}: its stability on random halves of the rows is "
        f"{stability.estimate:.2f} (95% interval {stability.low:.2f} to {stability.high:.2f}), "
        "where 0 is chance and 1 is always the same."
    )


def _kept(result: Selection) -> Iterator[Block]:
    ranking = result.ranking
    resampled = result.stability is not None
    rows = []
    for column in ranking[ranking["kept"]].head(_MOST_LISTED).itertuples():
        chosen = [f"{column.frequency:.0%}"] if resampled else []
        rows.append([str(column.rank), column.name, number(column.score), *chosen, column.reason])
    headings = ["rank", "feature", "score", *(["chosen"] if resampled else []), "why"]
    title = f"Kept {len(result.kept):,} of {counted(len(ranking), 'feature')}"
    yield Text("A reason names the filters on which a feature is well above or below the average.")
    yield Table(title, headings, rows, left=(1, len(headings) - 1))
    if len(result.kept) > _MOST_LISTED:
        yield Text(f"These are the first {_MOST_LISTED}; to_frame and --json give every feature.")


def _sizes(result: Selection) -> Iterator[Block]:
    selector = result.selector
    scores = selector.size_scores_
    if scores is None:
        return
    headings = ["features", METRIC_TITLES[selector.scoring], "standard error"]
    rows = [[str(size), *map(number, row)] for size, row in scores.iterrows()]
    chosen = whole_row(scores.index.get_loc(selector.n_features_), len(headings))
    yield Table("Score of each size", headings, rows, left=(), strong=chosen)
    yield Text(f"{selector.n_features_:,} is the fewest within one standard error of the best.")


def _figures(result: Selection) -> Iterator[Block]:
    from skewless.report.figures import features

    curve = result.size_curve
    if curve is not None:
        share = len(result.kept) / len(result.ranking)
        nearest = curve.loc[(curve["share"] - share).abs().idxmin()]
        yield Text(
            f"On held-out rows, {METRIC_TITLES[result.selector.scoring]} is {nearest['mean']:.3f} "
            f"(± {nearest['error']:.3f}) with {nearest['share']:.0%} of the columns, and "
            f"{curve['mean'].iloc[-1]:.3f} with all."
        )
    height = min(len(result.ranking), _MOST_DRAWN) + 2
    caption = "Bars to the right raised a column’s rank, and bars to the left lowered it."
    draw = partial(features.plot_ranking, result)
    yield Figure("Why the best columns rank high", caption, draw, height)
    if result.stability is not None:
        yield Figure("Stability", "", partial(features.plot_stability, result), height)
    if curve is not None:
        caption = "Columns were ranked, and extra trees trained, without the rows that scored them."
        yield Figure("Score against share kept", caption, partial(features.plot_sizes, result))


def _all_columns(result: Selection) -> Iterator[Block]:
    filters = list(result.selector.weights_.index)
    resampled = result.stability is not None
    rows = []
    for column in result.ranking.to_dict("records"):
        row = [column["name"], f"{column['rank']:,}", "yes" if column["kept"] else "no"]
        row.append(number(column["score"]))
        row += [number(column[f"{name}_push"], "+z.2f") for name in filters]
        rows.append([*row, f"{column['frequency']:.0%}"] if resampled else row)
    headings = ["column", "rank", "kept", "score", *(name.replace("_", " ") for name in filters)]
    if resampled:
        headings.append("chosen")
    yield Text(
        "Each filter’s figure is its push: how far it puts a column above or below the average "
        "one, weighted, as EDAS sees it."
    )
    yield Table("Every column", headings, rows, searchable=True)
