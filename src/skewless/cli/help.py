"""The headings under which --help lists a command's flags, commonest first."""

from collections.abc import Sequence
from typing import Any

#: The flags under each heading, in order. Any flag that is not named here ends the first heading.
HEADINGS = {
    "Common options": "labels drop output methods list_methods method policy confidence keep",
    "Results": "report export if_exists as_json",
    "Alerts": "cooldown past_alerts cost_column alert_cost",
    "Time and entities": "split time_column groups label_delay entity outcomes windows "
    "related horizon history",
    "Cross-validation": "folds repeats test fold_column half_splits paper",
    "Methods and scoring": "metric baseline classifier tune_thresholds p_adjust",
    "How the labels are written": "tags positive label_style tag_separator blank_labels unknown "
    "corrections",
    "Kinds of column": "ids numbers categories date_columns text ngrams smiles embed "
    "embedding_model",
    "Reading files": "stack sheet decimal dates date_format encoding no_header join on "
    "one_row_per transpose",
    "Reading databases": "table query",
    "Feature selection": "rank_by always_keep strategy filters aggregator filter_weights "
    "discretize redundancy",
    "Filters from the NaNUML paper": "min_positives max_imbalance top_columns",
    "Running": "max_rows time_limit cache jobs seed algorithm scheduler help",
}


def under_headings(flags: Sequence[Any]) -> dict[str, list[Any]]:
    """Sort a command's flags under the headings that have any."""
    unlisted = {flag.name: flag for flag in flags}
    sections = {
        heading: [unlisted.pop(name) for name in names.split() if name in unlisted]
        for heading, names in HEADINGS.items()
    }
    sections["Common options"] += unlisted.values()
    return {heading: members for heading, members in sections.items() if members}


def write_flags(parameters: Sequence[Any], context: Any, formatter: Any) -> None:
    """Write a command's arguments, and then its flags, with Typer's formatter."""
    arguments = [one for one in parameters if one.param_type_name == "argument"]
    flags = [one for one in parameters if one.param_type_name == "option"]
    for heading, members in ({"Arguments": arguments} | under_headings(flags)).items():
        if members:
            with formatter.section(heading):
                formatter.write_dl([member.get_help_record(context) for member in members])
