"""How new rows differ from those that a model was trained on."""

import math

from skewless.core.words import counted, listed
from skewless.inspection.drift import FEWEST_TO_TELL, Check
from skewless.report.document import Answer, Block, Document, Table
from skewless.stats.shares import percent

#: The findings that a terminal prints.
_BRIEF = 100
#: The title of each kind of finding, and what to do about it.
_KINDS = {
    "scale": (
        "unit or scale",
        "Look for a changed unit or decimal mark, and convert the values back to training's. Do "
        "not trust these rows' scores until then.",
    ),
    "range": (
        "extreme values",
        "Look for a placeholder such as -999 or 1970-01-01, or for a typing error. Make such cells "
        "blank, which is read as missing.",
    ),
    "stuck": (
        "stuck",
        "Look for a failed sensor, or a default that an export fills in. If these rows were chosen "
        "to have this value, nothing is wrong.",
    ),
    "gaps": (
        "missing values",
        "Look for a broken join or export, or for values that arrive only later. If they will "
        "stay missing, train again with the column in `drop`.",
    ),
    "unseen": (
        "unseen category",
        "If a category was renamed, give it its old name. The model knows nothing of one that is "
        "really new: label some of its rows, and train again.",
    ),
    "vocabulary": (
        "vocabulary",
        "Look for another language or `encoding`, or for boilerplate in the text. If the subject "
        "has changed, label some of these rows and train again.",
    ),
    "unparsed": (
        "not SMILES",
        "Look for names, InChI or cut-off strings in the column, and convert them to SMILES.",
    ),
    "chemistry": (
        "chemistry",
        "The scores of unfamiliar molecules are guesses. Test some of them and evaluate the model, "
        "or train again.",
    ),
    "shift": (
        "shift",
        "Look for a change in which rows are collected, or how. If the change is real, label some "
        "of these rows and evaluate the model, or train again.",
    ),
    "alert_rate": (
        "alert rate",
        "Mend any changed columns first, since the rate follows them. If it stays changed, review "
        "some alerts to see whether they are right, and retune the thresholds on those labels.",
    ),
}


def document(result: Check) -> Document:
    """List the findings, and each label's alert rate beside the expected one."""
    blocks: list[Block] = [_answer(result)]
    if result.findings:
        rows = [
            [finding.column or "all", _KINDS[finding.kind][0], finding.message]
            for finding in result.findings
        ]
        headings = ["column", "change", "what was seen"]
        title = "Findings, the most serious first"
        blocks.append(Table(title, headings, rows, left=(0, 1, 2), brief=_BRIEF))
    rates = [
        [name, percent(seen), "not recorded" if math.isnan(expected) else percent(expected)]
        for name, seen, expected in result.labels.itertuples(index=False)
    ]
    blocks.append(Table("Each label", ["label", "alert rate", "expected"], rates, searchable=True))
    frames = {"findings": result.to_frame(), "labels": result.labels}
    shape = counted(result.rows, "row")
    about = {"Model": result.model, "File": result.source}
    return Document(
        "check",
        "Check of new rows",
        shape,
        blocks,
        result.notes,
        frames=lambda: frames,
        about=about,
    )


def _answer(result: Check) -> Answer:
    if not result.findings and result.too_few:
        rows = "1 row is" if result.rows == 1 else f"{result.rows} rows are"
        return Answer(
            f"No finding, but {rows} too few to tell whether the data has changed.",
            {"What to do": f"Check at least {FEWEST_TO_TELL} rows together, and ideally 200."},
        )
    if not result.findings:
        return Answer("No finding: these rows are like those that the model was trained on.")
    columns: dict[str, list[str | None]] = {}
    for finding in result.findings:
        columns.setdefault(finding.kind, []).append(finding.column)
    points = {}
    for kind, names in columns.items():
        title, advice = _KINDS[kind]
        where = f"In {listed(dict.fromkeys(names))}. " if any(names) else ""
        points[title[0].upper() + title[1:]] = where + advice
    count = counted(len(result.findings), "finding")
    headline = f"{count}: these rows are unlike those that the model was trained on."
    return Answer(headline, points, warning=True)
