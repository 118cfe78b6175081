from functools import partial

import numpy as np
import pytest
from splitting import event_tables as tables

import skewless as sk
from skewless.workflow.split import choose_split


def choose(table, split="auto", **arguments):
    return choose_split(sk.read(table, labels="y", **arguments), split)


def numbers(codes):
    return codes + 1


def scattered(codes):
    return np.random.default_rng(0).choice(10**7, codes.max() + 1, replace=False)[codes]


def without(make, column):
    return lambda random: make(random).drop(columns=column)


ENTITY, TIME, BOTH = "entity", "time", "entity and time"
DEPENDENT = {
    "patients": (tables.patients, ENTITY, "who", None),
    "numbered patients": (partial(tables.patients, spell=numbers), ENTITY, "who", None),
    "scattered numbers": (partial(tables.patients, spell=scattered), ENTITY, "who", None),
    "few patients": (partial(tables.patients, n_patients=15), ENTITY, "who", None),
    "few visits": (partial(tables.patients, n_patients=300, visits=3), ENTITY, "who", None),
    "alike only in label": (partial(tables.patients, alike=0), ENTITY, "who", None),
    "visits of patients": (tables.visits_of_patients, ENTITY, "who", None),
    "stays": (tables.stays, ENTITY, "who", "when"),
    "few stays": (partial(tables.stays, n_patients=12), ENTITY, "who", "when"),
    "stays of one length": (partial(tables.stays, is_ragged=False), ENTITY, "who", "when"),
    "stays with no hour": (without(tables.stays, "when"), ENTITY, "who", None),
    "payments": (tables.payments, BOTH, "who", "when"),
    "numbered merchants": (partial(tables.payments, spell=numbers), BOTH, "who", "when"),
    "undated payments": (without(tables.payments, "when"), ENTITY, "who", None),
    "machines": (tables.machines, TIME, "who", "when"),
    "three machines": (partial(tables.machines, n_machines=3), TIME, None, "when"),
    "admissions": (tables.admissions, BOTH, "who", "when"),
    "sensor": (tables.sensor, TIME, None, "when"),
    "short sensor": (partial(tables.sensor, n_rows=500), TIME, None, "when"),
    "sensor by step": (partial(tables.sensor, spell=lambda step: step), TIME, None, "when"),
    "outages": (tables.outages, TIME, None, "when"),
    "epoch": (partial(tables.outages, spell=tables.epoch), TIME, None, "when"),
    "epoch in ms": (
        partial(tables.outages, spell=partial(tables.epoch, per_second=1000)), TIME, None, "when"
    ),
    "elapsed days": (partial(tables.outages, spell=lambda day: day), TIME, None, "when"),
    "changing rule": (tables.changing_rule, TIME, None, "when"),
    "accounts": (tables.accounts, TIME, "who", "when"),
    "firms": (tables.firms, TIME, "who", "when"),
    "months as numbers": (
        partial(tables.firms, spell=lambda at: 202301 + at + 88 * (at // 12)), TIME, "who", "when"
    ),
    "pupils": (tables.pupils, ENTITY, "who", None),
}  # fmt: skip
INDEPENDENT = {
    "customers": tables.customers,
    "few customers": partial(tables.customers, n_rows=200),
    "fifty regions": partial(tables.customers, n_regions=50),
    "numbered regions": partial(tables.customers, n_regions=25, spell=numbers),
    "sorted by birth": lambda random: tables.customers(random).sort_values("d"),
    "births as numbers": lambda random: tables.customers(random).assign(
        d=lambda table: table["d"].dt.strftime("%Y%m%d").astype(int)
    ),
    "sorted by label": lambda random: tables.customers(random).sort_values("y"),
    "measurements": tables.measurements,
    "sorted measurements": lambda random: tables.measurements(random).sort_values("size"),
    "orders": tables.orders,
    "sample": lambda random: tables.orders(random, 60),
}


@pytest.mark.slow
@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("name", DEPENDENT)
def test_entities_and_time_are_found(name, is_shuffled):
    make, *expected = DEPENDENT[name]
    table = make(np.random.default_rng(0))
    summary = choose(table.sample(frac=1, random_state=0) if is_shuffled else table).summary
    assert [summary.kind, summary.entity_column, summary.time_column] == expected
    assert '`split="random"`' in summary.sentence


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_keep_random_folds(name, seed):
    data = sk.read(INDEPENDENT[name](np.random.default_rng(seed)), labels="y")
    choice = choose_split(data)
    assert choice.splitter.is_random
    assert (choice.summary.sentence, choice.data.kinds) == ("", data.kinds)
