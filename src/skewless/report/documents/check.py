"""How new rows differ from those that a model was trained on."""

import math

from skewless.core.words import counted
from skewless.inspection.drift import FEWEST_TO_TELL, Check
from skewless.report.document import Answer, Block, Document, Table, Text
from skewless.stats.shares import percent

_MOST_SHOWN = 100
_KINDS = {
    "scale": "unit or scale",
    "range": "extreme values",
    "stuck": "stuck",
    "gaps": "missing values",
    "unseen": "unseen category",
    "vocabulary": "vocabulary",
    "unparsed": "not SMILES",
    "chemistry": "chemistry",
    "shift": "shift",
    "alert_rate": "alert rate",
}


def document(result: Check) -> Document:
    """List the findings, and each label's alert rate beside the expected one."""
    blocks: list[Block] = [_answer(result)]
    if result.findings:
        rows = [
            [finding.column or "all", _KINDS[finding.kind], finding.message]
            for finding in result.findings[:_MOST_SHOWN]
        ]
        headings = ["column", "change", "what was seen"]
        blocks.append(Table("Findings, the most serious first", headings, rows, left=(0, 1, 2)))
    if len(result.findings) > _MOST_SHOWN:
        blocks.append(Text(f"These are the first {_MOST_SHOWN}. The JSON has them all."))
    rates = [
        [name, percent(seen), "not recorded" if math.isnan(expected) else percent(expected)]
        for name, seen, expected in result.labels.itertuples(index=False)
    ]
    blocks.append(Table("Each label", ["label", "alert rate", "expected"], rates, searchable=True))
    frames = {"findings": result.to_frame(), "labels": result.labels}
    shape = counted(result.rows, "row")
    return Document(
        "check", "Check of new rows", shape, blocks, result.notes, frames=lambda: frames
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
    advice = (
        "If this is a fault in the data, fix it at its source. If the change is real, label some "
        "of these rows and evaluate the model on them, or train it again."
    )
    count = counted(len(result.findings), "finding")
    headline = f"{count}: these rows are unlike those that the model was trained on."
    return Answer(headline, {"What to do": advice})
