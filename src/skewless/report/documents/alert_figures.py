"""Tables and sentences on alerts as a team works them: by entity, by day, and in money."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from skewless.core.words import count_text, counted, listed
from skewless.report.document import Block, Table
from skewless.report.words import number
from skewless.thresholds.alerts import AlertRule

Figures = Mapping[str, Any]

#: The most rows of a table that a terminal prints.
_BRIEF = 12


def rule_in_words(alerts: AlertRule) -> str:
    """Say what a rule does besides applying thresholds."""
    sentences = []
    if alerts.cost_column is not None:
        loss = f"its probability times its {alerts.cost_column!r}"
        sentences.append(f"A row is worth an alert if {loss} is over {alerts.alert_cost:g}.")
    for top in alerts.top_policies:
        period = top.period if top.period.isalpha() else f"period of {top.period}"
        order = "with the highest scores" if alerts.cost_column is None else "worth the most"
        sentences.append(f"Each {period}, it flags the {counted(top.value, 'row')} {order}.")
    if alerts.cooldown is not None:
        entity = listed([alerts.entity_column])
        sentences.append(f"After an alert, the same {entity} gets no other for {alerts.cooldown}.")
    return " ".join(sentences)


def alert_points(figures: pd.DataFrame | None) -> dict[str, str]:
    """Sum up the figures of a single label. Those of several are left to the tables."""
    if figures is None or len(figures) != 1:
        return {}
    own = figures.iloc[0].dropna().to_dict()
    points = {}
    if "entities" in own:
        points["By entity"] = _by_entity(own)
    if "alerts_per_day" in own:
        points["Alerts a day"] = f"{own['alerts_per_day']:,.1f} on average."
    if own.get("days_without_alerts"):
        points["Alerts a day"] += f" None on {_empty_days(own)} days."
    if "money_saved" in own:
        points["Money saved"] = (
            f"{_money(own['money_saved'])} against flagging nothing, after the cost of the alerts, "
            f"and {_money(_gain(own))} against one tuned threshold. The real cases came to "
            f"{_money(own['money_at_stake'])}."
        )
    return points


def _by_entity(own: Figures) -> str:
    lead = f", with a median lead time of {_lead_time(own)}" if "lead_time" in own else ""
    return (
        f"It catches {_caught(own)} values of {own['entity_column']!r} with a real case{lead}, and "
        f"raises alerts for {_falsely_alerted(own)} without one."
    )


def _money(value: float) -> str:
    return number(value, ",.0f" if abs(value) >= 100 else ".2f")


def _gain(own: Figures) -> float:
    return float(own["money_saved"] - own["money_saved_by_threshold"])


def _caught(own: Figures) -> str:
    return f"{count_text(own['entities_caught'])} of {count_text(own['entities_with_cases'])}"


def _falsely_alerted(own: Figures) -> str:
    others = own["entities"] - own["entities_with_cases"]
    return f"{count_text(own['entities_falsely_alerted'])} of {count_text(others)}"


def _empty_days(own: Figures) -> str:
    return f"{count_text(own['days_without_alerts'])} of {count_text(own['days'])}"


def _lead_time(own: Figures) -> str:
    lead = own["lead_time"]
    if "days" not in own:
        return f"{lead:,.10g} in {own['time_column']!r}"
    return counted(lead * 24, "hour") if 0 < lead < 1 else counted(lead, "day")


#: Each column of a table: the figure that it needs, its heading, and how it is written.
_Columns = list[tuple[str, str, Callable[[Figures], str]]]
_WORK: _Columns = [
    ("alerts", "alerts", lambda own: count_text(own["alerts"])),
    ("alerts_per_day", "a day", lambda own: number(own["alerts_per_day"], ",.1f")),
    ("days_without_alerts", "days with none", _empty_days),
    ("entities", "entities caught", _caught),
    ("lead_time", "median lead time", _lead_time),
    ("entities", "others alerted", _falsely_alerted),
]
_MONEY: _Columns = [
    ("money_saved", "at stake", lambda own: _money(own["money_at_stake"])),
    ("money_saved", "saved", lambda own: _money(own["money_saved"])),
    ("money_saved", "by one tuned threshold", lambda own: _money(own["money_saved_by_threshold"])),
    ("money_saved", "difference", lambda own: _money(_gain(own))),
]


def alert_tables(figures: pd.DataFrame | None, prefix: str = "") -> list[Block]:
    """Show a row for each label, or for each method and label. `prefix` starts the titles."""
    if figures is None:
        return []
    keys = {"name": "label"}
    if "method" in figures:
        keys = {"method": "method"} | (keys if figures["name"].nunique() > 1 else {})
    records = [own.dropna().to_dict() for _, own in figures.iterrows()]

    def table(title: str, columns: _Columns) -> Table:
        shown = [column for column in columns if column[0] in figures]
        rows = [
            [*(own[key] for key in keys), *(cell(own) if n in own else "-" for n, _, cell in shown)]
            for own in records
        ]
        headings = [*keys.values(), *(heading for _, heading, _ in shown)]
        return Table(prefix + title, headings, rows, range(len(keys)), brief=_BRIEF)

    entity = f" by {records[0]['entity_column']!r}" if "entities" in figures else ""
    tables: list[Block] = []
    if "entities" in figures or "days" in figures:
        tables.append(table(f"Alerts{entity}", _WORK))
    if "money_saved" in figures:
        tables.append(table("Money saved against flagging nothing", _MONEY))
    return tables
