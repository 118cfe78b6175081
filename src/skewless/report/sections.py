"""The evidence of a page, as sections of figures and tables for the template to lay out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skewless.core.json_values import json_values
from skewless.metrics.ranking import RECALLS
from skewless.report import tables
from skewless.report.figures import features, methods
from skewless.report.figures import table as table_figures
from skewless.report.figures.style import MOST_NAMED
from skewless.report.labels import label_rows, overall_rows
from skewless.report.svg import Picture, picture
from skewless.report.tables import Grid
from skewless.report.words import number, visible
from skewless.stats.ranking import Ranking
from skewless.workflow.compare.result import Comparison
from skewless.workflow.compare.verdict import Advice
from skewless.workflow.profile.run import Profile
from skewless.workflow.select.run import Selection

#: What keeps a page small: rows of a long table, labels in a picker, and points × labels.
MOST_ROWS = 2000
MOST_PICKED = 1000
MOST_MARKS = 1_200_000


@dataclass(frozen=True)
class Section:
    """Figures, short tables, one long table to sort and search, and the data of a label picker."""

    title: str
    lead: str
    pictures: Sequence[Picture] = ()
    grids: Sequence[Grid] = ()
    long: Grid | None = None
    picker: dict[str, Any] | None = None
    warnings: Sequence[str] = field(default_factory=list)


def of_table(profile: Profile) -> Section:
    """Show how often labels occur, alone and together, and how far their classes mingle."""
    count = len(profile.labels)
    rows = count if count <= MOST_NAMED else 9

    def draw(title: str, caption: str, plot: Any, height: float) -> Picture:
        return picture(title, caption, partial(plot, profile), height)

    pictures = [draw("How rare the labels are", "", table_figures.plot_label_frequencies, rows)]
    if profile.labels["overlap"].notna().any():
        caption = (
            "The other class’s share of the natural neighbours of a label’s rarer rows. Near the "
            "mark for random mixing, closeness says little about the label."
        )
        pictures.append(draw("Overlap", caption, table_figures.plot_overlap, rows + 1))
    if count > 1 and profile.summary["cardinality"] and profile.data.origin.label_style != "class":
        which = "the 15 commonest labels" if count > 15 else "each label"
        caption = f"For {which} on the left, the share of its rows that also have the label below."
        pictures.append(
            draw(
                "Labels that go together",
                caption,
                table_figures.plot_co_occurrence,
                min(count, 15) + 5,
            )
        )
    overall = Grid(
        "The whole table", ["measure", "value", "meaning"], overall_rows(profile), (0, 2)
    )
    return Section("The table", "", pictures, [overall], warnings=profile.warnings)


def of_methods(result: Comparison, standings: pd.DataFrame) -> Section:
    """Show one data set's differences, spread and times."""
    name = standings["dataset"].iloc[0]
    count = len(standings)
    splits = result.datasets.set_index("dataset").loc[name, "splits"]
    lead = (
        f"Every method had the same splits: {splits}; {tables.learners(standings)}. Scaling, "
        "selection, sampling and thresholds were fitted on training rows alone."
    )

    def draw(title: str, caption: str, plot: Any, height: float) -> Picture:
        return picture(title, caption, partial(plot, result, dataset=name), height)

    pictures = []
    grids = [tables.scores(result, standings)]
    if count > 1 and standings["difference"].notna().any():
        caption = (
            "Lines are 95% intervals. Where one crosses zero, these splits cannot tell the method "
            "from the baseline."
        )
        pictures.append(
            draw("Difference from the baseline", caption, methods.plot_differences, count)
        )
        grids.append(tables.differences(result, standings))
    if standings["mean"].notna().any():
        pictures.append(
            draw("Spread over the splits", "Each dot is one split.", methods.plot_folds, count)
        )
        caption = "A filled mark is a method that no other beats on both."
        pictures.append(
            draw("Quality against time", caption, methods.plot_quality_time, max(count, 7))
        )
        if result.origins.trial.sizes:
            caption = "The best method, on the columns that each way of choosing keeps."
            pictures.append(draw("Score against share kept", caption, features.plot_sizes, 8))
    return Section("Methods", " ".join([lead, *tables.grid_choices(result, name)]), pictures, grids)


def of_datasets(result: Comparison, ranking: Ranking) -> Section:
    """Show the methods over all the data sets."""
    pictures = []
    count = len(ranking.mean_ranks)
    if not np.isnan(ranking.critical_difference):
        caption = "A thick bar joins methods whose mean ranks are too close to tell apart."
        draw = partial(methods.plot_critical_difference, ranking)
        pictures.append(picture("Critical difference", caption, draw, 1.3 * count + 2))
    grids = [
        tables.ranks(result, ranking),
        tables.by_dataset(result, result.metric),
        tables.duels(ranking),
    ]
    return Section("Over all data sets", "", pictures, grids)


def of_labels(profile: Profile) -> Section:
    """Show each label of a profile."""
    headings, rows = label_rows(profile)
    lead = (
        "Imbalance is a label’s larger class over its smaller. IRLbl is the commonest label’s "
        "count over its own."
    )
    return Section(
        "Labels", lead, long=_long("Labels", headings, rows), picker=_picker(profile, 0.5, 1)
    )


def of_label_scores(result: Comparison, advice: Advice, profile: Profile) -> Section:
    """Show each label before and after, and what NaNUML does to it."""
    titles = {"precision": "precision", "recall": "recall", "f1": "F1", "auc": "AUC"}
    scores = advice.labels
    sides = advice.sides
    columns = [(side, key) for key in titles for side in sides]
    positives = profile.labels.set_index("name")["positives"]
    gains = scores["after", "f1"] - scores["before", "f1"]
    rows = [
        [
            label,
            f"{positives[label]:,}",
            number(gains[label], "+z.2f"),
            *(number(v, ".2f") for v in row),
        ]
        for label, row in zip(scores.index, scores[columns].to_numpy(), strict=True)
    ]
    headings = [
        "label",
        "positives",
        "F1 change",
        *(f"{titles[key]} {side}" for side, key in columns),
    ]
    alpha = 1.0 if sides["after"].startswith("nanuml-100") else 0.5
    picker = _picker(profile, alpha, len(result.datasets))
    name = advice.choice["dataset"]
    picker["recalls"] = RECALLS
    picked = _picked(profile)["name"]
    picker["sides"] = [
        {
            "method": visible(method),
            "curves": result.curves.loc[name].loc[method].loc[picked].round(2).to_numpy(),
            "points": scores.loc[picked, side][["recall", "precision", "threshold"]]
            .round(3)
            .to_numpy(),
        }
        for side, method in sides.items()
    ]
    lead = (
        f"Before is {sides['before']} and after is {sides['after']}, as means over the splits. A "
        "dash means undefined, as precision is when nothing was flagged."
    )
    return Section("Labels", lead, long=_long("Labels", headings, rows), picker=json_values(picker))


def _picked(profile: Profile) -> pd.DataFrame:
    return profile.labels.nlargest(MOST_PICKED, "positives").sort_index()


def _picker(profile: Profile, alpha: float, sharers: int) -> dict[str, Any]:
    """Return what the script draws for a chosen label. It starts on a middling one."""
    labels = _picked(profile)
    names = labels["name"].tolist()
    sizes = labels["positives"].to_numpy()
    first = np.argsort(sizes)[(len(sizes) + np.count_nonzero(sizes < 20) - 1) // 2]
    picker: dict[str, Any] = {"labels": [*map(visible, names)], "first": int(first)}
    points = np.clip(MOST_MARKS // (len(names) * sharers), 300, 1500)
    if (found := profile.undersampling(alpha, int(points))) is not None:
        picker["nanuml"] = {
            "percent": round(100 * alpha),
            "points": (1000 * found.points).round().astype(int),
            "roles": [
                (found.roles[name].to_numpy() + ord("0")).tobytes().decode() for name in names
            ],
            "counts": found.counts.loc[names].round(3),
            "rows": int(found.counts.iloc[0].drop("decided").sum()),
        }
    return json_values(picker)


def of_features(result: Selection) -> Section:
    """Show the ranking, what each size scores, and how steady the choice is."""
    shown = min(len(result.ranking), 20)
    ranking = result.ranking
    caption = "Bars to the right raised a column’s rank, and bars to the left lowered it."
    pictures = [
        picture(
            "Why the best columns rank high",
            caption,
            partial(features.plot_ranking, result),
            shown + 2,
        )
    ]
    if steady := result.stability is not None:
        pictures.append(
            picture("Stability", "", partial(features.plot_stability, result), shown + 2)
        )
    if result.size_curve is not None:
        caption = "Columns were ranked, and extra trees trained, without the rows that scored them."
        pictures.append(
            picture("Score against share kept", caption, partial(features.plot_sizes, result))
        )
    filters = list(result.selector.weights_.index)
    rows = [
        [row["name"], f"{row['rank']:,}", "yes" if row["kept"] else "no", number(row["score"])]
        + [number(row[f"{name}_push"], "+z.2f") for name in filters]
        + ([f"{row['frequency']:.0%}"] if steady else [])
        for row in ranking.head(MOST_ROWS + 1).to_dict("records")
    ]
    headings = [
        "column",
        "rank",
        "kept",
        "score",
        *(name.replace("_", " ") for name in filters),
        *["chosen"] * steady,
    ]
    lead = (
        "Each filter’s figure is its push: how far it puts a column above or below the average "
        "one, weighted, as EDAS sees it."
    )
    return Section("Features", lead, pictures, long=_long("Columns", headings, rows))


def _long(title: str, headings: list[str], rows: list[list[str]]) -> Grid:
    cut = (
        f": the first {MOST_ROWS:,}; to_frame and --json give all" if len(rows) > MOST_ROWS else ""
    )
    return Grid(title + cut, headings, rows[:MOST_ROWS])
