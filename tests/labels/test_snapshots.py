"""A related table's value that was set after a key's fraud is named, and a risky one is not."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import GraphDataModule
from nrgl_lightning.inspection.proposal import propose

KEYS = np.arange(1500)
ROWS = 9000


def loans(risk=1.0, seed=0):
    """Frauds at random, with the `risk` of each customer as a factor."""
    rng = np.random.default_rng(seed)
    customer = rng.choice(KEYS, ROWS)
    chance = np.broadcast_to(risk, len(KEYS))[customer]
    time = pd.date_range("2025-01-01", periods=ROWS, freq="17min")
    label = (rng.random(ROWS) < 0.01 * chance / chance.mean()).astype(int)
    return pd.DataFrame({"time": time, "customer": customer, "amount": rng.random(ROWS), "label": label})


def customers(marked):
    segment = np.random.default_rng(1).choice(list("abc"), len(KEYS))
    return pd.DataFrame({"customer": KEYS, "segment": segment, "status": np.where(marked, "blocked", "active")})


def ever_fraud(rows):
    return np.isin(KEYS, rows.customer[rows.label == 1])


def named(rows, table, **entry):
    data = GraphDataModule(rows, related=[{"source": table, "name": "people", "key": "customer", **entry}])
    return [line.split()[0].strip("'") for line in data.warnings if "set after the frauds" in line]


@pytest.mark.parametrize("seed", range(3))
def test_a_status_that_follows_a_fraud_is_named(seed):
    rows = loans(seed=seed)
    assert named(rows, customers(ever_fraud(rows) | (KEYS % 50 == 0))) == ["people.status"]


def test_so_is_a_filled_cell_a_row_in_a_list_and_a_nested_table():
    rows = loans()
    bad = ever_fraud(rows)
    assert named(rows, customers(False).assign(loss=np.where(bad, KEYS % 97 + 0.5, np.nan))) == ["people.loss"]
    assert named(rows, customers(True)[["customer", "status"]][bad]) == ["people.status"]
    nested = {
        "source": customers(bad).assign(customer=KEYS + 7),
        "name": "files",
        "key": "customer",
        "main_key": "file",
    }
    assert named(rows, customers(False).assign(file=KEYS + 7), related=[nested]) == ["people.files.status"]


@pytest.mark.parametrize(("every", "factor"), [(20, 10), (20, 50), (7, 20), (3, 1000)])
def test_a_risky_value_is_not(every, factor):
    risky = KEYS % every == 0
    assert named(loans(np.where(risky, factor, 1)), customers(risky)) == []


def test_init_drops_it_and_a_cache_keeps_the_warning(tmp_path):
    rows = loans()
    rows.to_csv(tmp_path / "loans.csv", index=False)
    customers(ever_fraud(rows)).to_csv(tmp_path / "people.csv", index=False)
    source, related = tmp_path / "loans.csv", [{"source": tmp_path / "people.csv", "key": "customer"}]
    assert "people.status" in propose(source, related=related).options["drop_columns"]
    assert "'people.status'" in " ".join(GraphDataModule(source, related=related, cache=tmp_path / "cache").warnings)
