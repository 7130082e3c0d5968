import json

import numpy as np
import pytest

from nrgl_lightning.changes.drift import Reference
from nrgl_lightning.data.columns import Column, unnamed_columns

DRAWS = {
    "amount": lambda rng, n: rng.lognormal(3, 1.5, n).round(2),
    "balance": lambda rng, n: rng.normal(0, 1, n),
    "ratio": lambda rng, n: rng.random(n),
    "items": lambda rng, n: rng.poisson(0.7, n),
    "price": lambda rng, n: rng.choice([4.99, 9.99, 19.99], n),
    "age": lambda rng, n: rng.integers(18, 80, n),
    "income": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.gamma(3, 1000, n)),
    "country": lambda rng, n: rng.choice(4, n, p=[0.6, 0.25, 0.1, 0.05]),
    "shop": lambda rng, n: rng.choice(32, n, p=np.arange(32, 0, -1) / 528),
    "online": lambda rng, n: rng.random(n) < 0.1,
}
KINDS = {"country": "category", "shop": "category", "online": "boolean"}
COLUMNS = tuple(Column(name, KINDS.get(name, "number")) for name in DRAWS)
NUMBERS = [index for index, column in enumerate(COLUMNS) if column.kind == "number"]


def batch(rng, n, copies=1):
    x = np.column_stack([draw(rng, n) for _ in range(copies) for draw in DRAWS.values()])
    return x, rng.beta(0.2, 5, n), {"card": rng.binomial(n, 0.1) / n}


@pytest.fixture(scope="module")
def reference():
    made = Reference.of(COLUMNS, *batch(np.random.default_rng(0), 5000))
    return Reference.from_state(json.loads(json.dumps(made.state(), allow_nan=False)))


def named(lines):
    return [line.split("'")[1] for line in lines]


@pytest.mark.parametrize("training_rows", [200, 5000])
def test_unchanged_batches_of_100_columns_seldom_warn(training_rows):
    rng = np.random.default_rng(1)
    wide = Reference.of(COLUMNS * 10, *batch(rng, training_rows, 10))
    assert sum(bool(wide.compare(*batch(rng, n, 10))) for n in (50, 100, 500, 5000) * 10) <= 1


@pytest.mark.parametrize("n", [50, 5000])
@pytest.mark.parametrize("factor", [100, 0.01, np.nan])
def test_a_scaled_or_emptied_column_is_named_each_time(reference, n, factor):
    rng = np.random.default_rng(2)
    for index in range(len(COLUMNS)) if np.isnan(factor) else NUMBERS:
        if factor < 1 and COLUMNS[index].name in ("age", "balance"):
            continue  # shrunk, they stay in range: one passes for a counter, and the other is centred on 0
        for _ in range(5):
            x, scores, shares = batch(rng, n)
            x[:, index] *= factor
            assert named(reference.compare(x, scores, shares)) == [COLUMNS[index].name]


@pytest.mark.parametrize(
    ("name", "recode", "n"),
    [
        ("country", lambda codes: 3 - codes, 50),
        ("country", lambda codes: (codes + 1) % 4, 50),
        ("country", lambda codes: 0 * codes + 4, 50),
        ("online", lambda codes: 1 - codes, 50),
        ("items", lambda codes: codes + 10, 50),
        ("shop", lambda codes: 31 - codes, 1000),
    ],
)
def test_a_recoded_column_is_named_each_time(reference, name, recode, n):
    rng = np.random.default_rng(3)
    index = list(DRAWS).index(name)
    for _ in range(10):
        x, scores, shares = batch(rng, n)
        x[:, index] = recode(x[:, index])
        assert named(reference.compare(x, scores, shares)) == [name]


def test_a_line_says_how_much(reference):
    x, scores, _ = batch(np.random.default_rng(4), 1000)
    x[:, 0] *= 100
    scores[:50] = 0.9
    column, entity, score = reference.compare(x, scores, {"card": 0.8})
    assert f"Its median is {np.median(x[:, 0]):,.6g}, and was " in column
    assert entity.startswith("Column 'card' has a new entity in 80.0% of rows, against ")
    assert score.startswith("The score is above ")


def test_a_scaled_sparse_column_shows_in_a_large_batch():
    rng = np.random.default_rng(5)
    x = (rng.random((10_000, 1)) < 0.04) * rng.lognormal(size=(10_000, 1))
    sparse = Reference.of(unnamed_columns(1), x[:5000], rng.random(5000), {})
    assert sparse.compare(x[5000:], rng.random(5000), {}) == []
    assert named(sparse.compare(100 * x[5000:], rng.random(5000), {})) == ["x0"]


def test_small_batches_and_mild_shifts_raise_no_alarm(reference):
    rng = np.random.default_rng(6)
    for n in (0, 1, 20):
        assert reference.compare(np.full((n, len(COLUMNS)), 1e6), np.ones(n), {"card": 1.0}) == []
    x, scores, _ = batch(rng, 50_000)
    x[:, [0, 2, 4, 6]] *= 1.08
    x[:, 1] += 0.3
    x[:2500, 7] = 4
    x[:2500, 3] = np.nan
    assert reference.compare(x, 1.15 * scores, {"card": 0.2}) == []


@pytest.mark.parametrize("timed", [True, False])
def test_dates_and_counters_may_move_on_but_not_jump(timed):
    rng = np.random.default_rng(7)
    columns = [Column("opened", "date"), Column("day"), Column("epoch"), Column("serial")]
    columns += [Column("weekday", "category"), Column("visits")] * timed

    def rows(time):
        days = time // 1
        values = [19_000 + time, days, (1.7e9 + 86_400 * time) // 1, 40 * time // 1, days % 7, rng.poisson(time / 3)]
        return np.column_stack(values[: len(columns)]), rng.random(len(time)), {}

    time = rng.uniform(0, 90, 3000)
    past = Reference.of(columns, *rows(time), time=time if timed else None)
    assert past.compare(*rows(rng.uniform(90, 120, 3000))) == []
    assert past.compare(*rows(rng.uniform(200, 201, 3000))) == []
    x, scores, shares = rows(rng.uniform(90, 120, 50))
    x[:, 0] = 0
    x[:, 1:4] *= 100
    lines = past.compare(x, scores, shares)
    assert named(lines) == ["opened", "day", "epoch", "serial"]
    assert lines[0].endswith("Its median is 1970-01-01.")


def test_no_long_number_is_stored_and_odd_columns_are_quiet():
    rng = np.random.default_rng(8)
    phones = rng.integers(2_000_000_000, 9_000_000_000, 500)
    x = np.column_stack([phones, np.full(500, np.nan), np.full(500, 0.1), np.full(500, 123456789)])
    odd = Reference.of(unnamed_columns(4), x, rng.random(500), {})
    assert not set(odd.columns[0].values.cuts) & set(phones.tolist())
    assert odd.compare(x.astype(np.float32), rng.random(500), {}) == []
