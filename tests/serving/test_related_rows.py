"""A Scorer that is told of related rows gives the scores of `predict`."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL, InputError, Scorer
from nrgl_lightning.metrics import average_precision
from tests import shop
from tests.helpers import fit, quiet_data
from tests.serving.logs import scores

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


def test_a_looked_up_category_counts_and_may_be_told_after_earlier_events():
    rng = np.random.default_rng(0)
    shops = pd.DataFrame({"shop": [f"s{number}" for number in range(3000)], "code": rng.integers(45, size=3000)})
    picked = shops.sample(4000, replace=True, random_state=0)
    log = pd.DataFrame({"id": range(4000), "time": range(4000), "card": rng.integers(200, size=4000)})
    log = log.assign(shop=picked.shop.to_numpy(), label=(picked.code % 9 == 0).to_numpy().astype(int))
    shops["code"] = "c" + shops.code.astype(str)
    related = [{"source": shops, "key": "shop", "name": "shops"}]
    data = quiet_data(log, link_by=["card"], label_delay=5, related=related)
    model = fit(data, lambda: NRGL("none", refit=False)).ensemble
    expected = model.score(log, history="none", related=related)
    assert average_precision(expected[3000:], torch.tensor(log.label[3000:].to_numpy())) > 0.95
    scorer = Scorer(model, log, related="none")
    scorer.add_related("shops", shops)
    np.testing.assert_allclose(scores(scorer, log[-30:]), expected[-30:], atol=1e-5, rtol=0)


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
