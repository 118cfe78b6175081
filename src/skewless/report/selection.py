"""A selection in the terminal."""

from skewless.core.words import counted
from skewless.report.terminal import say, show_table
from skewless.report.words import METRIC_TITLES, number
from skewless.workflow.select.run import Selection

_MOST_SHOWN = 100


def show_selection(result: Selection) -> None:
    """Print the kept columns and why each was kept."""
    ranking = result.ranking
    selector = result.selector
    say()
    say(
        f"{result.data.name}: kept {len(result.kept):,} of {counted(len(ranking), 'feature')}",
        "bold",
    )
    say("A reason names the filters on which a feature is well above or below the average.")
    say()
    resampled = result.stability is not None
    show_table(
        ["rank", "feature", "score", *["chosen"] * resampled, "why"],
        (
            [
                row.rank,
                row.name,
                number(row.score),
                *([f"{row.frequency:.0%}"] if resampled else []),
                row.reason,
            ]
            for row in ranking[ranking["kept"]].head(_MOST_SHOWN).itertuples()
        ),
        left=(1, 3 + resampled),
    )
    if len(result.kept) > _MOST_SHOWN:
        say(f"These are the first {_MOST_SHOWN}; --json gives every feature.")
    if selector.size_scores_ is not None:
        show_table(
            ["features", METRIC_TITLES[selector.scoring], "standard error"],
            ([size, *map(number, row)] for size, row in selector.size_scores_.iterrows()),
            left=(),
            bold=selector.n_features_,
        )
        say(f"{selector.n_features_:,} is the fewest within one standard error of the best.")
    if (steady := result.stability) is not None:
        interval = f"95% interval {number(steady.low, '.2f')} to {number(steady.high, '.2f')}"
        say(f"Stability, where 0 is chance: {number(steady.estimate, '.2f')} ({interval}).")
