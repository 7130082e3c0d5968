"""Related tables on the command line: from `init` to scores for other rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests import shop
from tests.helpers import refused
from tests.runs import fit, said

pytestmark = [pytest.mark.filterwarnings("ignore:Warning"), pytest.mark.usefixtures("own_folder")]


def proposed(tables):
    shop.written(tables, Path("export"))
    said("init", "--data.source=export")
    return yaml.safe_load(Path("data.yaml").read_text())["data"]


def layout(entries):
    return {
        Path(one["source"]).stem: (
            one["key"],
            one.get("main_key"),
            one.get("time_column"),
            layout(one.get("related", [])),
        )
        for one in entries
    }


def test_init_finds_the_tables_their_keys_and_a_time():
    data = proposed(shop.tables(400))
    assert Path(data["source"]).name == "orders.csv"
    assert layout(data["related"]) == {
        "customers": ("customer", None, None, {"regions": ("region", None, None, {})}),
        "items": ("order_id", "id", None, {"products": ("sku", None, None, {})}),
        "logins": ("user", "customer", "at", {"clicks": ("session_id", None, "at", {})}),
    }


@pytest.mark.parametrize("has_label_file", [False, True])
def test_init_tells_serial_ids_apart_and_drops_leaks(has_label_file):
    rng = np.random.default_rng(0)
    baskets = pd.DataFrame({"ID": np.arange(600), "fraud_flag": (rng.random(600) < 0.2).astype(int)})
    lines = pd.DataFrame({"line_id": np.arange(1200), "basket_ID": np.arange(1200) // 2, "price": rng.random(1200)})
    is_fraud = baskets.fraud_flag[lines.basket_ID].to_numpy()
    lines = lines.assign(refund=lines.price * is_fraud, state=np.where(is_fraud, "lost", "sent"))
    tables = {"baskets": baskets, "lines": lines, "weather": pd.DataFrame({"wind": [1, 2, 3], "sky": list("abc")})}
    if has_label_file:
        tables["baskets"] = baskets[["ID"]].assign(total=rng.random(600))
        tables["chargebacks"] = baskets[baskets.fraud_flag == 1][["ID"]]
    data = proposed(tables)
    assert (Path(data["source"]).name, "labels" in data) == ("baskets.csv", has_label_file)
    assert layout(data["related"]) == {"lines": ("basket_ID", "ID", None, {})}
    assert sorted(data["drop_columns"]) == ["lines.refund", "lines.state"]


@pytest.mark.parametrize(
    ("typed", "words"),
    [("[{source: a.csv, key: k", "cannot be read"), ("[{key: k}]", "needs a source"), ("&a [{related: *a}]", "no key")],
)
def test_a_mistyped_option_is_refused(typed, words):
    shop.written(shop.tables(), Path())
    assert words in refused("init", "--data.source=orders.csv", "--data.related", typed)


def test_a_run_keeps_its_tables_and_asks_for_them_beside_another_source(tmp_path, monkeypatch):
    found = shop.tables(500)
    found["items"] = found["items"].rename(columns={"order_id": "no"})  # which YAML would take for false
    shop.written(found, Path("tables"))
    typed = "[{source: tables/items.csv, key: no, main_key: id}, {source: tables/customers.csv, key: customer}]"
    run = fit(found["orders"], "--data.related", typed, "--data.link_by=[customer]", "--model.refit=false")
    saved = yaml.safe_load(Path("run/config.yaml").read_text())["data"]["related"]
    assert saved[0] == {"source": str(tmp_path / "tables/items.csv"), "key": "no", "main_key": "id"}
    assert "Related table 'items'" in run.output
    assert "items.price.max" in Path("run/importance.json").read_text()

    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    model = ("--ckpt_path", run.checkpoint)
    said("predict", *model, "--out=all.csv", "--reasons=2")
    said("predict", *model, "--config", tmp_path / "run/config.yaml", "--out=again.csv")
    scores = pd.read_csv("all.csv", index_col="id")
    assert scores.reason_1.str.startswith("items.price.").any()
    assert "is the input" in refused("predict", *model, "--out", saved[0]["source"], "--overwrite")
    assert "items." in json.dumps(said("explain", *model, "--id", scores.index[0]))

    found["orders"][400:].to_csv("new.csv", index=False)
    assert "--data.related" in refused("predict", *model, "--data.source=new.csv", "--data.history", run.source)
    again = "[../tables/customers.csv, ../tables/items.csv]"
    new = run.predict(found["orders"][400:], "--data.history", run.source, "--data.related", again)
    assert np.allclose(new.score, scores.score[new.index], atol=1e-6)

    more = found["items"][:3].assign(no="o9999")
    pd.concat([more, found["items"]]).to_csv(saved[0]["source"], index=False)
    assert len(run.audit())
    said("fit", "--ckpt_path", tmp_path / "run/last.ckpt", "--trainer.max_epochs=2")
