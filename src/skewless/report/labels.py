"""Results with a row per label, in the terminal: a profile and an evaluation."""

from skewless.core.words import counted
from skewless.report.terminal import say, show_table
from skewless.report.words import METRIC_TITLES, number
from skewless.workflow.evaluate import Evaluation
from skewless.workflow.profile.run import Profile

_OVERALL = [
    ("cardinality", "cardinality", ".3f", "labels per row"),
    ("density", "density", ".3f", "cardinality over the number of labels"),
    ("labelsets", "labelsets", ",", "different combinations of labels"),
    ("mean_ir", "MeanIR", ".2f", "mean IRLbl: the commonest label's count over each label's"),
    ("max_ir", "MaxIR", ".2f", "largest IRLbl"),
    ("cvir", "CVIR", ".3f", "how much IRLbl varies"),
    ("scumble", "SCUMBLE", ".3f", "how far rare and common labels share rows"),
    ("copied_rows", "copied rows", ",", "rows that repeat an earlier row's features"),
    ("beta", "β", ",", "least k at which every row has a mutual neighbour"),
    ("lambda", "λ", ",", "the k of natural neighbours"),
]


def show_profile(result: Profile) -> None:
    """Print the labels, the overall measures and the warnings."""
    summary = result.summary
    shape = [
        (summary["rows"], "row"),
        (summary["features"], "feature"),
        (len(result.labels), "label"),
    ]
    say()
    say(f"{summary['dataset']}: {', '.join(counted(*part) for part in shape)}", "bold")
    say("Overlap is the other class's share of a rare row's natural neighbours.")
    say()
    show_table(*label_rows(result))
    show_table(["overall", "value", "meaning"], overall_rows(result), left=(0, 2))
    for warning in result.warnings:
        say(f"Warning: {warning}", "yellow")


def label_rows(result: Profile) -> tuple[list[str], list[list[str]]]:
    """Return the headings, and a row of figures for each label."""
    return ["label", "positives", "unknown", "imbalance", "IRLbl", "overlap"], [
        [
            row.name,
            f"{row.positives:,}",
            f"{row.unknown:,}",
            number(row.imbalance_ratio, ".1f"),
            number(row.irlbl, ".1f"),
            number(row.overlap, ".0%"),
        ]
        for row in result.labels.itertuples()
    ]


def overall_rows(result: Profile) -> list[list[str]]:
    """Return each measure of the whole table, its value and its meaning."""
    return [
        [title, number(result.summary[key], form), about] for key, title, form, about in _OVERALL
    ]


def show_evaluation(result: Evaluation) -> None:
    """Print each label's measures, and the overall ones."""
    titles = {
        "precision": "precision",
        "recall": "recall",
        "f1": "F1",
        "auc": "AUC",
        "pr_auc": "PR-AUC",
    }
    show_table(
        ["label", "positives", *titles.values()],
        (
            [row["name"], f"{row['positives']:,}", *(number(row[key]) for key in titles)]
            for row in result.to_frame().to_dict("records")
        ),
    )
    overall = ([METRIC_TITLES[key], number(value)] for key, value in result.scores.items())
    show_table([f"on {counted(result.rows, 'row')}", "value"], overall)
