"""The keys by which rows are matched."""

import pandas as pd

from skewless.table.raw import as_text
from skewless.table.table import Table


def row_keys(table: Table, names: list[str], padless: bool = False) -> pd.Series:
    """Return each row's key as text, or "" if it is blank. With `padless`, 007 is 7."""
    pattern = r"^0*(\d+)(?:\.0+)?$" if padless else r"^(\d+)\.0+$"
    parts = [
        as_text(table.column(name)).str.replace(pattern, r"\1", regex=True).reset_index(drop=True)
        for name in names
    ]
    keys = parts[0].str.normalize("NFC")
    for part in parts[1:]:
        keys = (keys + " / " + part).mask((keys == "") | (part == ""), "")
    return keys
