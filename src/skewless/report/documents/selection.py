"""A selection: which columns to keep, and how far to trust that."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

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
from skewless.workflow.select import FALLBACK_SHARE, Selection, scored_size

#: The kept columns that a terminal prints.
_BRIEF = 100
_MOST_DRAWN = 20


def document(result: Selection) -> Document:
    """Describe the kept columns, why each was kept, and what each size scores."""
    columns = [
        *_kept(result),
        PageOnly(partial(_figures, result)),
        PageOnly(partial(_all_columns, result), exported=True),
    ]
    return Document(
        "selection",
        result.source.name,
        shape_of(result.source),
        [
            _answer(result),
            *([Text(result.split.sentence)] if result.split.sentence else []),
            Section("Which columns", columns),
            Section("How many", [*_sizes(result)]),
        ],
        result.notes,
        result.call,
        [result.source],
        frames=partial(_frames, result),
    )


def _frames(result: Selection) -> dict[str, pd.DataFrame]:
    features = result.to_frame()
    features["near_copies"] = features["near_copies"].str.join(", ")
    if result.size_curve is None:
        return {"features": features}
    return {"features": features, "sizes": result.size_curve.reset_index()}


def _answer(result: Selection) -> Answer:
    width = counted(len(result.ranking), "column")
    if result.advice:
        headline = f"Keep {result.advice.keep:,} of {width}."
    elif result.signal or result.size_curve is None:
        headline = f"There are too few rows or groups to say how many of {width} to keep."
    else:
        headline = f"Nothing in these {width} beats chance."
    points = {
        "Why": _why(result),
        "Kept": _what_was_kept(result),
        "Chance": _chance(result),
        "Stability": _stability(result),
    }
    return Answer(headline, {key: text for key, text in points.items() if text}, _next(result))


def _why(result: Selection) -> str:
    sizes = result.size_curve
    if result.advice is None or sizes is None:
        return ""
    metric = METRIC_TITLES[result.selector.scoring]
    row = sizes.loc[result.advice.keep]
    score = f"{number(row['mean'])} (95% interval {_interval(row['low'], row['high'])})"
    rows = result.split.tested_on
    if result.advice.keep == len(result.ranking):
        return f"On {rows}, {metric} is {score} with all of them, which is the best."
    return (
        f"On {rows}, {metric} is {score} with the best {result.advice.keep:,}, and "
        f"{number(sizes['mean'].iloc[-1])} with all."
    )


def _what_was_kept(result: Selection) -> str:
    kept = result.kept
    if not kept:
        return "No column was chosen often enough."
    rule = "the size that `keep` sets"
    if result.keep is None:
        rule = (
            "as advised" if result.advice else f"the best {FALLBACK_SHARE:.0%} for lack of advice"
        )
    if result.min_stability is not None:
        rule = f"chosen on at least {result.min_stability:.0%} of the random halves"
    text = f"{counted(len(kept), 'column')}, {rule}: {listed(kept, 5)}."
    sizes = result.size_curve
    if result.advice is None or sizes is None or len(kept) == result.advice.keep:
        return text
    size = scored_size(sizes, len(kept))
    judgement = "short of the best" if result.advice.kept_loses else "about as good"
    score = number(sizes["mean"][size])
    text = f"{text} With the best {size:,} the score is {score}, which is {judgement}."
    advised = result.ranking.head(result.advice.keep)
    if more := advised.loc[~advised["kept"], "name"].tolist():
        text += f" The advice adds {listed(more, 8)}."
    return text


def _chance(result: Selection) -> str:
    ranking = result.ranking
    lucky = ranking.loc[ranking["kept"] & ~ranking["beats_chance"], "name"].tolist()
    n_beating = int(ranking["beats_chance"].sum())
    sentences = ["No single column beats the shadow columns."]
    if n_beating:
        verb = "beats" if n_beating == 1 else "beat"
        sentences = [f"{counted(n_beating, 'column')} {verb} every shadow column."]
    sentences.append("A shadow is a column whose labels were shuffled.")
    if n_beating and lucky:
        sentences.append(f"Kept, but perhaps by luck: {listed(lucky, 5)}.")
    if result.size_curve is not None:
        sentences.append(
            f"The best held-out macro-AUC is {number(result.best_auc)}, where shuffled labels "
            f"give up to {number(result.chance_auc)}."
        )
    return " ".join(sentences)


def _stability(result: Selection) -> str:
    stability = result.stability
    if stability is None:
        return "It was not measured; `resamples` measures it."
    if result.steadiness is None:
        return "It has no meaning when every column is chosen."
    return (
        f"The choice is {result.steadiness}: on random halves of the rows it scores "
        f"{stability.estimate:z.2f} (95% interval {stability.low:z.2f} to {stability.high:z.2f}), "
        f"where shuffled labels give {result.chance_stability:z.2f} and 1 is always the same."
    )


def _next(result: Selection) -> Command | None:
    if result.advice is None or result.advice.keep == len(result.ranking):
        return None
    purpose = "The smaller table has seen every label, so scores on it flatter. For a fair test:"
    return Command(purpose, result.advice.command)


def _interval(low: float, high: float, form: str = ".3f") -> str:
    return f"{number(low, form)} to {number(high, form)}"


def _yes_or_no(mark: bool) -> str:
    return "yes" if mark else "no"


def _kept(result: Selection) -> Iterator[Block]:
    kept = result.ranking[result.ranking["kept"]]
    if kept.empty:
        return
    columns = {
        "rank": kept["rank"].map(str),
        "column": kept["name"],
        "score": kept["score"].map(number),
        "beats chance": kept["beats_chance"].map(_yes_or_no),
    }
    if result.stability is not None:
        columns["chosen"] = kept["frequency"].map("{:.0%}".format)
    n_figures = len(columns)
    columns["why"] = kept["reason"]
    if kept["near_copies"].map(len).any():
        columns["near-copies"] = [listed(names, 3) for names in kept["near_copies"]]
    how = "Each column was scored once, on its own."
    if result.selector.strategy == "greedy":
        how = "The choice is greedy: each column was scored by what it adds to those above it."
    yield Text(f"{how} A reason names the filters on which it is well above or below the average.")
    title = f"Kept {len(result.kept):,} of {counted(len(result.ranking), 'column')}"
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    words = (1, *range(n_figures, len(columns)))
    yield Table(title, list(columns), rows, left=words, brief=_BRIEF)


def _sizes(result: Selection) -> Iterator[Block]:
    sizes = result.size_curve
    if sizes is None:
        return
    metric = METRIC_TITLES[result.selector.scoring]
    headings = ["columns", metric, "95% interval", "against all", "its interval"]
    rows = []
    for size in sizes.itertuples():
        gain = [number(size.gain, "+z.3f"), _interval(size.gain_low, size.gain_high, "+z.3f")]
        row = [f"{size.Index:,}", number(size.mean), _interval(size.low, size.high)]
        rows.append(row + (gain if size.share < 1 else ["", ""]))
    advised = (
        whole_row(sizes.index.get_loc(result.advice.keep), len(headings)) if result.advice else ()
    )
    model = "extra trees" if result.selector.estimator is None else "the model"
    yield Text(
        f"In each fold, columns were ranked and {model} trained without the rows that scored them."
    )
    yield Table("Score of each size", headings, rows, left=(), strong=advised)
    if result.advice:
        yield Text(f"{result.advice.keep:,} is the fewest within one standard error of the best.")
    yield PageOnly(partial(_size_figure, result))


def _size_figure(result: Selection) -> Iterator[Block]:
    from skewless.report.figures import features

    caption = "The bars are 95% intervals, widened because the folds share training rows."
    yield Figure("Score against share kept", caption, partial(features.plot_sizes, result))


def _figures(result: Selection) -> Iterator[Block]:
    from skewless.report.figures import features

    height = min(len(result.ranking), _MOST_DRAWN) + 2
    caption = "A bar is a column’s score, split by its lead over the weakest on each filter."
    draw = partial(features.plot_ranking, result)
    yield Figure("Why the best columns rank high", caption, draw, height)
    if result.stability is not None:
        caption = "How often each column was chosen again, on random halves of the rows."
        yield Figure("Stability", caption, partial(features.plot_stability, result), height)


def _all_columns(result: Selection) -> Iterator[Block]:
    ranking = result.ranking
    columns = {
        "column": ranking["name"],
        "rank": ranking["rank"].map("{:,}".format),
        "kept": ranking["kept"].map(_yes_or_no),
        "beats chance": ranking["beats_chance"].map(_yes_or_no),
        "score": ranking["score"].map(number),
    }
    for name in result.selector.weights_.index:
        columns[name.replace("_", " ")] = ranking[f"{name}_contribution"].map("{:+z.2f}".format)
    if result.stability is not None:
        columns["chosen"] = ranking["frequency"].map("{:.0%}".format)
    yield Text(
        "Each filter’s figure is how far it puts a column above or below the average one, as EDAS "
        "sees it. Plus is always better, so a plus for redundancy means less redundant."
    )
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    yield Table("Every column", list(columns), rows, searchable=True)
