"""A Scorer that is told of related rows gives the scores of `predict`."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError, Scorer
from tests import shop
from tests.helpers import fit, quiet_data

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
KINDS = {"log": {"link_by": ["customer"], "label_delay": "1d", "max_links": 2}, "plain": {"drop_columns": ["customer"]}}


@cache
def trained(kind):
    found = shop.tables(500, seed=9)
    ensemble = fit(quiet_data(found["orders"], related=shop.entries(found), **KINDS[kind]), epochs=1).ensemble
    weights = dict.fromkeys(ensemble.members, 1 / len(ensemble.members))
    ensemble.fitted = replace(ensemble.decision, weights=weights, calibrates=False)
    return ensemble


@pytest.mark.parametrize("kind", KINDS)
def test_scores_are_those_of_predict_as_rows_come_and_after_loading(kind, tmp_path):
    model = trained(kind)
    found = shop.tables(80)
    orders = found["orders"]
    expected = model.score(orders, history="none", related=shop.entries(found)).numpy()
    cut = orders.time[30]
    start = {name: table[table["at"] < cut] if "at" in table else table for name, table in found.items()}
    start["items"] = found["items"][found["items"].order_id.isin(orders.id[:30])]
    start["customers"] = found["customers"].assign(segment="old")
    scorer = Scorer(model, orders[:30], related=shop.entries(start))
    scorer.add_related("customers", found["customers"])
    for place, order in list(enumerate(orders.to_dict("records")))[30:]:
        scorer.add_related("items", found["items"][found["items"].order_id == order["id"]].to_dict("records"))
        until = order["time"] + pd.Timedelta(hours=12)
        for name in ("clicks", "logins"):
            for row in found[name][(found[name]["at"] >= cut) & (found[name]["at"] < until)].to_dict("records"):
                scorer.add_related(name, row)
        cut = until
        if place == 55:
            scorer.save(tmp_path / "state")
            scorer = Scorer.load(model, tmp_path / "state")
        assert scorer.score(order) == pytest.approx(expected[place], abs=1e-5)
        scorer.add(order)


def test_a_row_gets_the_very_cells_and_bags_of_its_table():
    model = trained("plain")
    found = shop.tables(60)
    found["logins"]["at"] = found["logins"]["at"].astype(str).where(np.arange(180) % 3 > 0, "2024-01-05")
    graph = model.read(found["orders"], related=shop.entries(found))
    x = model.pipeline.inputs.conform(graph).x
    scorer = Scorer(model, related="none")
    for name in found.keys() - {"orders"}:
        scorer.add_related(name, found[name].sample(frac=1, random_state=0).to_dict("records"))
    engine = scorer._state.engine
    for place, order in enumerate(found["orders"].to_dict("records")):
        row = engine.related.complete(engine.reader.row(order))
        np.testing.assert_array_equal(row.x, x[place])
        assert shop.bags(row) == shop.bags(graph.subgraph(np.array([place])))
        assert all(bag.holder[0] == graph.bags[name].holder[place] for name, bag in row.bags.items())


def test_bad_rows_are_refused_and_change_nothing():
    model = trained("plain")
    found = shop.tables(120)
    with pytest.raises(InputError, match="related tables that were not given"):
        Scorer(model)
    scorer = Scorer(model, related=shop.entries(found))
    order = found["orders"].dropna().to_dict("records")[-1]
    before = scorer.score(order)
    login = {"user": order["customer"], "at": "2024-01-02 10:00", "tries": 9e9, "browser": "fox", "session_id": "y1"}
    for changes, words in [
        ({"tries": "many"}, "column 'tries'"),
        ({"at": None}, "has no 'at'"),
        ({"user": 535, "session_id": "y2"}, "'535' is a number, but the table's keys are text such as 'c0'"),
        ({"user": None}, "'user' is empty"),
        ({"user": "C1", "session_id": "y2"}, "changed its letter case"),
        ({}, "'y1' is in 'logins' already"),
    ]:
        with pytest.raises(InputError, match=f"^row 2 for 'logins'(?!, row).*{words}"):
            scorer.add_related("logins", [login, login | changes])
    with pytest.raises(InputError, match=r"no related table 'login' .nearest: 'logins'"):
        scorer.add_related("login", login)
    for rows in (7, None, [login, 7]):
        with pytest.raises(InputError):
            scorer.add_related("logins", rows)
    with pytest.raises(InputError, match="changed its letter case"):
        scorer.score(order | {"customer": "C1"})
    assert scorer.score(order) == before
