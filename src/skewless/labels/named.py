"""What tags and classes share: each is named in a cell, and `positive` can pick one of them."""

from dataclasses import dataclass, replace

import numpy as np

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import suggestion
from skewless.labels.answers import same_value
from skewless.labels.codec import LabelCodec, Labels, labelled_cells
from skewless.labels.tag_text import may_be_mixes
from skewless.table.cells import NULLS
from skewless.table.raw import RawTable


@dataclass(frozen=True)
class NamedLabels(LabelCodec):
    """Labels whose names stand in the cells."""

    def _label_cells(self, raw: RawTable) -> tuple[Array, list[str], Array, Array]:
        """Return `distinct_cells` with "" for blank and unknown ones, and a mask of each."""
        codes, cells = self._distinct_cells(raw)
        unknown = np.array([self.is_unknown(cell) for cell in cells])
        blank = np.array([cell.lower() in NULLS for cell in cells]) & ~unknown
        cells = [
            "" if is_void else cell for cell, is_void in zip(cells, blank | unknown, strict=True)
        ]
        return codes, cells, blank, unknown

    def _distinct_cells(self, raw: RawTable) -> tuple[Array, list[str]]:
        return labelled_cells(raw, self.columns[0])

    def decode_items(self, raw: RawTable) -> Labels:
        labels = super().decode_items(raw)
        if raw.long:
            return labels
        n_unlabelled = 0 if raw.unlabelled is None else int(raw.unlabelled.sum())
        labels = replace(labels, blanks=max(0, labels.blanks - n_unlabelled))
        return self._only_positive(labels) if self.positive and not self.names else labels

    def _only_positive(self, labels: Labels) -> Labels:
        """Keep one class or tag, as a label of its own."""
        column, positive = self.columns[0], self.positive or ""
        values = {name: name.removeprefix(f"{column}=") for name in labels.frame}
        matches = [n for n in values if same_value(values[n], positive) or same_value(n, positive)]
        if not matches:
            choices = suggestion(positive, values.values())
            raise InputError(
                f"{column!r} has no class {positive!r} to be the `positive`; {choices}"
            )
        others = [name for name in values if name != matches[0]]
        codec = replace(labels.codec, others=others, exclusive=False)
        return replace(labels, frame=labels.frame[matches[:1]], codec=codec)

    def _notes_on_mixes(self, names: list[str], separator: str = "") -> list[str]:
        """Point out a label that may be several tags, if the labels share their parts."""
        separator = next((mark for mark in " /+" if may_be_mixes(names, mark)), separator)
        if not separator or self.names:
            return []
        example = max(names, key=lambda name: name.count(separator))
        typed = "space" if separator == " " else separator
        return [
            f"A cell of {self.columns[0]!r} such as {example[:60]!r} is read as one label; if its "
            f'parts are separate tags, say `tag_separator="{typed}"`.'
        ]
