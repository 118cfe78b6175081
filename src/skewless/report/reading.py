"""How a file was read, so that the user can see a wrong guess and overrule it."""

import shlex
from typing import TYPE_CHECKING

from skewless.core.flags import with_flags
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.history.recipe import History
from skewless.report.terminal import tell, warn
from skewless.report.words import horizon_in_words

if TYPE_CHECKING:
    from skewless.model.model import Model


def show_reading(data: Dataset) -> None:
    """Say on standard error what became of the labels and of each column."""
    origin = data.origin
    rows = counted(origin.whole_rows or len(data), "row")
    tell(f"Read {data.name}: {rows}, {counted(len(data.label_names), 'label')}.")
    tell(f"  {data.codec.plural}: {listed(data.codec.columns)}")
    if data.schema.horizon:
        unknown = counted(int(data.Y.isna().all(axis=1).sum()), "row")
        tell(f"  predicting {horizon_in_words(data.schema)}; that is unknown for {unknown}")
    if origin.blank_labels:
        meaning = with_flags(data.codec.blank_meaning)
        tell(f"  {counted(origin.blank_labels, 'blank label cell')}, read as {meaning}")
    by_kind: dict[str, list[str]] = {}
    for name, own in data.schema.given_columns.items():
        by_kind.setdefault(own.plural, []).append(name)
    for heading, names in sorted(by_kind.items(), key=lambda kind: "left out" in kind[0]):
        tell(f"  {heading}: {listed(names, most=(4 if len(names) > 20 else 20))}")
    if history := data.schema.history:
        _show_history(history, data)
    if embedding := data.embedding:
        prefix = f", each after {embedding.prefix!r}" if embedding.prefix else ""
        recipe = f"{embedding.pooling} pooling of up to {embedding.max_tokens} tokens{prefix}"
        tell(f"  texts are also embedded by {embedding.name}: {recipe}")
    if set(data.kinds.values()) != {"number"}:
        tell("  To overrule: --numbers, --categories, --date-columns, --text, --ngrams, --ids.")
    warn(origin.notes)


def _show_history(history: History, data: Dataset) -> None:
    if history.features:
        made = counted(len(history.features), "feature")
        late = "with" if history.sources.labels else "without"
        tell(f"  history of {listed(history.sources.entities)}: {made}, {late} past labels")
    for table in history.related:
        time = f"and the time {table.time_column!r}" if table.time_column else "with no time"
        made = counted(len(table.features), "feature")
        tell(f"  from {table.name}, by the key {table.key!r} {time}: {made}")
    if history.features and data.label_delay is None and not data.schema.horizon:
        tell("  To learn from past labels too, say how long they take to come in --label-delay.")


def hint_at_embeddings(datasets: list[Dataset]) -> None:
    """Say once, if any of them has text that is not embedded, that it could be."""
    if any("text" in data.kinds.values() and not data.embedding for data in datasets):
        tell("Hint: --embed adds sentence embeddings of the text; it needs the extra [text].")


def hint_at_history(model: "Model") -> None:
    """Say how to learn from history, if the table has entities and a time."""
    entity, time = model.schema.group_column, model.schema.time_column
    if entity and time and not model.schema.history:
        flags = shlex.join(["--entity", entity, "--time-column", time])
        tell(f"Hint: {flags} also learns from earlier rows, which often gains much.")
