"""How a file was read, so that the user can see a wrong guess and overrule it."""

from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.report.terminal import tell, warn

KIND_WORDS = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "text": "text",
    "ngrams": "character n-grams",
    "smiles": "molecules",
    "id": "IDs, left out",
}


def show_reading(data: Dataset) -> None:
    """Say on standard error what became of the labels and of each column."""
    origin = data.origin
    tell(
        f"Read {data.name}: {counted(len(data), 'row')}, {counted(len(data.label_names), 'label')}."
    )
    style = origin.label_rules.style if origin.label_rules else None
    source = {"columns": "labels", "tags": "tags", "class": "classes"}[style or origin.label_style]
    tell(f"  {source}: {listed(origin.label_columns)}")
    if origin.label_style == "tags" and origin.blank_tags == "none":
        meaning = "no tags (--blank-tags unknown if they are not labelled yet)"
    elif origin.label_rules and origin.label_rules.blank_labels == "no":
        meaning = "no"
    else:
        meaning = "unknown, so neither trained on nor scored"
    if origin.blank_labels:
        tell(f"  {counted(origin.blank_labels, 'blank label cell')}, read as {meaning}")
    for kind, heading in KIND_WORDS.items():
        if names := [name for name in data.kinds if data.kinds[name] == kind]:
            tell(f"  {heading}: {listed(names, most=(4 if len(names) > 20 else 20))}")
    if embedding := data.embedding:
        prefix = f", each after {embedding.prefix!r}" if embedding.prefix else ""
        recipe = f"{embedding.pooling} pooling of up to {embedding.max_tokens} tokens{prefix}"
        tell(f"  texts are also embedded by {embedding.name}: {recipe}")
    if set(data.kinds.values()) != {"number"}:
        tell("  To overrule: --numbers, --categories, --date-columns, --text, --ngrams, --ids.")
    warn(origin.notes)


def hint_at_embeddings(datasets: list[Dataset]) -> None:
    """Say once, if any of them has text that is not embedded, that it could be."""
    if any("text" in data.kinds.values() and not data.embedding for data in datasets):
        tell("Hint: --embed adds sentence embeddings of the text; it needs the extra [text].")
