"""A saved model's scores on labelled rows."""

from skewless.core.words import counted
from skewless.report.document import Document, Table
from skewless.report.words import LABEL_METRIC_TITLES, METRIC_TITLES, number
from skewless.workflow.evaluate import Evaluation


def document(result: Evaluation) -> Document:
    """Describe each label's measures, and the overall ones."""
    rows = []
    for label in result.to_frame().to_dict("records"):
        scores = [number(label[metric]) for metric in LABEL_METRIC_TITLES]
        rows.append([label["name"], f"{label['positives']:,}", *scores])
    headings = ["label", "positives", *LABEL_METRIC_TITLES.values()]
    labels = Table("Each label", headings, rows, searchable=True)
    means = [[METRIC_TITLES[metric], number(value)] for metric, value in result.scores.items()]
    overall = Table("All labels", [f"on {counted(result.rows, 'row')}", "value"], means)
    shape = f"{counted(result.rows, 'row')}, {counted(len(rows), 'label')}"
    return Document("evaluation", "Scores of the model", shape, [labels, overall], result.notes)
