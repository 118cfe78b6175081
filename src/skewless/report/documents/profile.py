"""A profile: how skewed a table is, and what is wrong with it."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from skewless.columns.kinds import types_by_kind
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
    Warnings,
)
from skewless.report.documents.labels import profile_picker
from skewless.report.words import number, shape_of
from skewless.workflow.profile import TOO_RARE, Profile

#: The columns and the pairs of labels that a terminal prints.
_BRIEF_COLUMNS = 40
_BRIEF_PAIRS = 10

#: The key, title, format and meaning of each measure of the whole table.
_OVERALL = [
    ("cardinality", "cardinality", ".3f", "labels per row"),
    ("density", "density", ".3f", "cardinality over the number of labels"),
    ("labelsets", "labelsets", ",", "different combinations of labels"),
    ("mean_ir", "MeanIR", ".2f", "mean IRLbl: the commonest label's count over each label's"),
    ("max_ir", "MaxIR", ".2f", "largest IRLbl"),
    ("cvir", "CVIR", ".3f", "how much IRLbl varies"),
    ("scumble", "SCUMBLE", ".3f", "how far rare and common labels share rows"),
    ("copied_rows", "copied rows", ",", "rows that repeat an earlier row's features"),
    ("featureless_rows", "rows with no features", ",", "such as an empty text"),
    ("beta", "β", ",", "least k at which every row has a mutual neighbour"),
    ("lambda", "λ", ",", "the k of natural neighbours"),
]


def document(result: Profile) -> Document:
    """Describe the labels, the overall measures and the warnings."""
    return Document(
        "profile",
        result.data.name,
        shape_of(result.data),
        [
            _answer(result),
            _events(result),
            _labels(result),
            _columns(result),
            table_section(result),
        ],
        call=result.call,
        data=[result.data],
        frames=lambda: {"labels": result.to_frame()},
    )


def _answer(result: Profile) -> Answer:
    labels = result.labels.sort_values("positives", kind="stable")
    skewed = int((labels["imbalance_ratio"].fillna(math.inf) >= 10).sum())
    headline = "No label is skewed by as much as ten to one."
    if len(labels) == 1 and skewed and labels["imbalance_ratio"].notna().all():
        label = labels.iloc[0]
        rarer, commoner = sorted(["positive", "negative"], key=lambda side: label[f"{side}s"])
        headline = f"There are {label['imbalance_ratio']:,.0f} {commoner}s for each {rarer}."
    elif skewed:
        verb = "is" if skewed == 1 else "are"
        headline = (
            f"{skewed:,} of {counted(len(labels), 'label')} {verb} skewed by ten to one or more."
        )

    def frequency(label: pd.Series) -> str:
        share = label["positives"] / result.summary["rows"]
        return f"{listed([label['name']])} is on {counted(label['positives'], 'row')} ({share:.1%})"

    extremes = dict.fromkeys([frequency(labels.iloc[-1]), frequency(labels.iloc[0])])
    points = {"The range" if len(labels) > 1 else "Positives": "; ".join(extremes) + "."}
    if rare := result.too_rare:
        points["Too rare to learn"] = (
            f"{counted(len(rare), 'label')}, with under {TOO_RARE} rows in one class: "
            f"{listed(rare, 8)}."
        )
    if result.leaks:
        points["Check first"] = f"{listed(result.leaks)} may give labels away."
    if (line := result.command) is None:
        return Answer(headline, points)
    without = f", without {listed(result.leaks)}" if result.leaks else ""
    return Answer(headline, points, Command(f"To find the method that works{without}:", line))


def _events(result: Profile) -> Section:
    """Describe the entities and the time, if the table has either."""
    sentences = []
    if entities := result.entities:
        what = f"values of {entities.column!r}" if entities.column else "groups"
        sentences.append(
            f"There are {entities.number:,} {what}, with a median of {entities.median_rows:g} rows "
            f"each and at most {entities.most_rows:,}. Of them, {entities.with_positives:,} have a "
            "positive row."
        )
    if time := result.time:
        again = ", and starts again for each entity" if time.restarts else ""
        sentences.append(f"{time.column!r} runs from {time.first} to {time.last}{again}.")
    blocks: list[Block] = [Text(text) for text in (result.split.sentence, *sentences) if text]
    if time:
        rows = [
            [period, f"{count:,}", f"{positives:,}", f"{positives / count:.1%}"]
            for period, count, positives in result.periods.itertuples(index=False)
        ]
        blocks.append(Table("Each period", [time.column, "rows", "positive", "rate"], rows))
    return Section("Entities and time", blocks)


def _labels(result: Profile) -> Section:
    labels = result.labels
    columns = {
        "label": labels["name"],
        "positives": labels["positives"].map("{:,}".format),
        "unknown": labels["unknown"].map("{:,}".format),
        "imbalance": [number(value, ".1f") for value in labels["imbalance_ratio"]],
        "IRLbl": [number(value, ".1f") for value in labels["irlbl"]],
        "overlap": [number(value, ".0%") for value in labels["overlap"]],
    }
    meanings = {
        "imbalance": "Imbalance is a label's larger class over its smaller.",
        "IRLbl": "IRLbl is the commonest label's count over its own.",
        "overlap": "Overlap says how hard a label is: of the neighbours of its rarer rows, it is "
        "the share that are in the other class.",
    }
    if "mean_ir" not in result.summary:
        del columns["IRLbl"], meanings["IRLbl"]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    table = Table("Each label", list(columns), rows, searchable=True)
    picker = PageOnly(partial(profile_picker, result))
    return Section("Labels", [Text(" ".join(meanings.values())), table, *_pairs(result), picker])


def _pairs(result: Profile) -> Iterator[Block]:
    pairs = result.label_pairs()
    if pairs.empty:
        return
    rows = [
        [pair.label, pair.other, f"{pair.rows:,}", f"{pair.share:.0%}", f"{pair.lift:,.1f}"]
        for pair in pairs.itertuples()
    ]
    headings = ["label", "goes with", "rows with both", "share of its rows", "times chance"]
    yield Table("The pairs that go together most", headings, rows, left=(0, 1), brief=_BRIEF_PAIRS)


def _columns(result: Profile) -> Section:
    """Show how each column was read. Of a wide table, plain numbers come last."""
    columns = result.columns
    has_problem = columns["problem"].notna()
    is_plain_number = (columns["kind"] == "number") & ~has_problem
    if len(columns) > _BRIEF_COLUMNS:
        columns = columns.loc[is_plain_number.sort_values(kind="stable").index]
    rows = [
        [
            column.name,
            types_by_kind()[column.kind].plural,
            f"{column.blank_share:.0%}",
            f"{column.distinct:,}",
            f"copy of {column.copy_of}" if column.copy_of else column.problem,
        ]
        for column in columns.fillna("").itertuples()
    ]
    headings = ["column", "read as", "blank", "distinct", "problem"]
    table = Table(
        "Each column", headings, rows, left=(0, 1, 4), searchable=True, brief=_BRIEF_COLUMNS
    )
    notes = PageOnly(lambda: map(Text, result.data.origin.notes), exported=True)
    return Section("Columns", [table, notes])


def table_section(result: Profile) -> Section:
    """Show how often labels occur, alone and together, and how far their classes mingle."""
    rows = [
        [title, number(result.summary[key], form), meaning]
        for key, title, form, meaning in _OVERALL
        if key in result.summary
    ]
    overall = Table("Overall measures", ["measure", "value", "meaning"], rows, left=(0, 2))
    figures = PageOnly(partial(_figures, result))
    return Section("The table", [Warnings(result.warnings), figures, overall])


def _figures(result: Profile) -> Iterator[Block]:
    from skewless.report.figures import table
    from skewless.report.figures.style import MOST_NAMED

    count = len(result.labels)
    height = count if count <= MOST_NAMED else 9
    yield Figure(
        "How rare the labels are", "", partial(table.plot_label_frequencies, result), height
    )
    if result.labels["overlap"].notna().any():
        caption = (
            "The other class’s share of the natural neighbours of a label’s rarer rows. Near the "
            "mark for random mixing, closeness says little about the label."
        )
        yield Figure("Overlap", caption, partial(table.plot_overlap, result), height + 1)
    if result.summary.get("cardinality") and not result.data.codec.exclusive:
        which = "the 15 rarest labels" if count > 15 else "each label"
        caption = (
            f"For {which} on the left, with its count: the share of its rows that also have the "
            "label below."
        )
        draw = partial(table.plot_co_occurrence, result)
        yield Figure("Labels that go together", caption, draw, min(count, 15) + 8)
