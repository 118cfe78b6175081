"""The named methods, in the terminal."""

import pandas as pd

from skewless.report.terminal import say, show_table


def show_methods(methods: pd.DataFrame) -> None:
    """Print what `list_methods` returns."""

    def uses(row: pd.Series) -> str:
        return ", ".join(use for use in ("default", "train", "resample") if row[use])

    def settings(row: pd.Series) -> str:
        spelt = {
            key: "-" if isinstance(value, tuple) else value
            for key, value in row["settings"].items()
        }
        return " ".join(key if value == "-" else f"{key}={value}" for key, value in spelt.items())

    rows = (
        [row["method"], row["about"], uses(row), settings(row)] for _, row in methods.iterrows()
    )
    show_table(["method", "what it does", "also in", "settings"], rows, left=range(4))
    say("Settings follow colons, as in ecc:n_chains=20. Slashes make a grid, which is tuned inside")
    say("each training fold, as in nanuml-50:alpha=0.25/0.5/1:C=0.1/1.")
