"""Made-up tables with a label `y`: some whose rows depend on each other, and some lookalikes."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2023-01-01")


def noise(random, n_rows, count=4):
    return pd.DataFrame(
        random.normal(size=(n_rows, count)), columns=[f"x{i}" for i in range(count)]
    )


def rare(random, score, rate=0.1, blur=0.7):
    score = np.asarray(score) + blur * random.normal(size=len(score))
    return (score > np.quantile(score, 1 - rate)).astype(int)


def dates(days):
    return START + pd.to_timedelta(days, "D")


def names(codes):
    return np.char.add("e", np.asarray(codes).astype(str))


# Entities.


def patients(random, n_patients=80, visits=12, spell=names, alike=2.0):
    """Each patient has typical readings and one diagnosis."""
    who = np.repeat(
        np.arange(n_patients), random.integers(visits // 2, visits * 3 // 2, n_patients)
    )
    table = noise(random, len(who)) + alike * noise(random, n_patients).to_numpy()[who]
    ill = random.permutation(n_patients) < 0.2 * n_patients
    age = random.integers(20, 90, n_patients)
    return table.assign(who=spell(who), age=age[who], y=ill[who].astype(int))


def stays(random, n_patients=60, is_ragged=True):
    """Hourly readings that wander. Some stays end in six positive hours."""
    lengths = random.integers(15, 60, n_patients) if is_ragged else np.full(n_patients, 30)
    who = np.repeat(np.arange(n_patients), lengths)
    hour = pd.Series(who).groupby(who).cumcount() + 1
    y = (random.random(n_patients) < 0.4)[who] & (hour > lengths[who] - 6)
    table = noise(random, len(who)).groupby(who).cumsum() / 3
    return table.assign(who=who + 1000, when=hour, x0=table["x0"] + y, y=y.astype(int))


def visits_of_patients(random):
    """Several rows for each visit, and several visits for each patient."""
    visit = np.repeat(np.arange(450), 4)
    who = visit // 3
    table = noise(random, len(who)) + 2 * noise(random, 150).to_numpy()[who]
    return table.assign(visit=names(visit), who=names(who), y=(random.random(150) < 0.2)[who] * 1)


def payments(random, n_rows=6000, n_merchants=200, spell=names):
    """Some merchants attract fraud all the time, and only their ID says which."""
    who = random.integers(n_merchants, size=n_rows)
    table = noise(random, n_rows)
    risk = 2.5 * (random.random(n_merchants) < 0.12)
    when = dates(np.sort(random.uniform(0, 120, n_rows))).round("s")
    return table.assign(who=spell(who), when=when, y=rare(random, table["x0"] + risk[who], 0.08))


def machines(random, n_machines=40, n_days=90):
    """A reading each day from each machine, whose level wanders."""
    who, day = np.divmod(np.arange(n_machines * n_days), n_days)
    table = noise(random, len(who)) + 2 * noise(random, n_machines).to_numpy()[who]
    y = rare(random, table["x0"] - table["x0"].groupby(who).transform("mean"))
    return table.assign(who=names(who), when=dates(day), y=y)


def admissions(random, n_patients=150):
    """Short stays, spread over two years."""
    table = patients(random, n_patients, 8)
    who = pd.factorize(table["who"])[0]
    day = random.integers(730, size=n_patients)[who] + table.groupby("who").cumcount()
    return table.assign(when=dates(day))


def accounts(random, n_accounts=300, n_rows=5000):
    """Payments with three dates, of which only `when` is that of the event."""
    who = random.integers(n_accounts, size=n_rows)
    table = noise(random, n_rows) + noise(random, n_accounts).to_numpy()[who]
    day = random.uniform(0, 200, n_rows)
    stolen = random.uniform(0, 900, n_accounts)[who]
    return table.assign(
        d1=dates(random.integers(-30_000, -7000, n_accounts))[who],
        d2=dates(random.integers(-2000, 0, n_accounts))[who],
        region=names(who % 6),
        who=1_000_000_000 + 7 * who,
        when=epoch(day),
        y=((day > stolen) & (day < stolen + 20)).astype(int),
    )


def firms(random, n_firms=120, spell=lambda step: 2010 + step):
    """A row for each firm and period."""
    who, step = np.divmod(np.arange(n_firms * 14), 14)
    table = noise(random, len(who)) + noise(random, n_firms).to_numpy()[who]
    return table.assign(who=who, when=spell(step), y=rare(random, table["x0"]))


def pupils(random, n_pupils=50, n_rows=2000):
    """Each pupil differs a little in many columns, and in how often the label occurs."""
    who = random.integers(n_pupils, size=n_rows)
    table = noise(random, n_rows, 12) + 0.5 * noise(random, n_pupils, 12).to_numpy()[who]
    return table.assign(who=names(who), y=rare(random, random.normal(size=n_pupils)[who], blur=1))


# Time alone.


def sensor(random, n_rows=3000, spell=lambda step: dates(step / 24)):
    """One machine, whose readings wander and whose faults last for hours."""
    table = noise(random, n_rows).ewm(alpha=0.05).mean()
    hidden = pd.Series(random.normal(size=n_rows)).ewm(alpha=0.05).mean()
    return table.assign(when=spell(np.arange(n_rows)), y=rare(random, hidden, blur=0.02))


def outages(random, n_rows=4000, spell=dates):
    """Independent requests, which fail far more often on a few days."""
    day = random.uniform(0, 100, n_rows)
    table = noise(random, n_rows)
    bad = 2.0 * (random.random(100) < 0.15)
    return table.assign(when=spell(day), y=rare(random, table["x0"] + bad[day.astype(int)]))


def changing_rule(random, n_rows=3000, spell=dates):
    """The rate is steady, but another column comes to decide the label."""
    day = np.sort(random.integers(365, size=n_rows))
    table = noise(random, n_rows)
    score = np.where(day < 200, table["x0"], table["x1"])
    return table.assign(when=spell(day), y=rare(random, score, blur=0.4))


def epoch(days, per_second=1):
    return ((1.67e9 + days * 86_400) * per_second).astype(np.int64)


# Independent rows.


def customers(random, n_rows=3000, n_regions=8, spell=names):
    """The label depends on age and on the region, which also shifts one column."""
    born = random.integers(-80 * 365, -18 * 365, n_rows)
    region = random.integers(n_regions, size=n_rows)
    table = noise(random, n_rows)
    table["x1"] += random.normal(size=n_regions)[region]
    score = table["x0"] - born / 7000 + 0.7 * random.normal(size=n_regions)[region]
    return table.assign(d=dates(born), age=-born // 365, r=spell(region), y=rare(random, score))


def measurements(random, n_rows=3000):
    """Whole numbers that repeat, and that other columns and the label follow closely."""
    size = random.integers(300, size=n_rows)
    count = random.poisson(np.exp(random.normal(2, 1, n_rows)))
    table = pd.DataFrame({"size": size, "count": count, "u": random.random(n_rows)})
    table = table.assign(area=size**2, weight=size + random.normal(0, 5, n_rows), twice=2 * count)
    return table.assign(y=rare(random, np.sin(size / 30) + (table["u"] > 0.9), blur=0.2))


def orders(random, n_rows=3000):
    """A date and a repeated code, neither of which has to do with anything."""
    table = noise(random, n_rows)
    when = dates(random.integers(700, size=n_rows))
    return table.assign(
        d=when, c=names(random.integers(300, size=n_rows)), y=rare(random, table.x0)
    )
