"""`nrgl init` writes a config that `nrgl fit` runs as it is."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from nrgl_lightning import GraphDataModule
from nrgl_lightning.cli.parsing import model_parser
from tests.exports import payments
from tests.helpers import nrgl, python, refused

LOG = payments(2000)
NAMES = {"id": "eventId", "time": "transactionTime", "card": "accountNumber", "amount": "transactionAmount"}
UNDATED = LOG.drop(columns="label_time")


def init(rows, *options):
    """The options in the config, and its text."""
    rows.to_csv("rows.csv", index=False)
    nrgl("init", "--data.source=rows.csv", *options)
    text = Path("data.yaml").read_text(encoding="utf-8")
    return yaml.safe_load(text)["data"], text


def test_fit_runs_the_config_from_another_folder(capsys, monkeypatch, tmp_path):
    rows = LOG.assign(label=np.where(LOG.label, "Betrug", "sauber"), mcc=5400 + LOG.index % 9)
    data, text = init(rows.rename(columns=NAMES | {"label": "Urteil", "label_time": "Gemeldet"}), "--data.max_links=5")
    assert data == {
        **{"source": str(tmp_path / "rows.csv"), "max_links": 5, "id_column": "eventId", "label_column": "Urteil"},
        **{"time_column": "transactionTime", "label_time_column": "Gemeldet", "amount_column": "transactionAmount"},
        **{"link_by": ["accountNumber", "merchant"], "category_columns": ["mcc"]},
        **{"anomaly_label": "betrug", "normal_label": "sauber"},
    }
    assert "# UNSURE: No name says label" in text
    assert "nrgl fit --config data.yaml" in capsys.readouterr().out
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    nrgl("fit", "--config=../data.yaml", "--trainer.max_epochs=1", "--out=run")
    assert "Split (temporal)" in capsys.readouterr().out
    assert "test/auroc" in json.loads(Path("run/metrics.json").read_text())


def test_copies_of_the_label_are_dropped_and_a_strong_feature_is_only_named():
    rng = np.random.default_rng(0)
    rows = UNDATED.assign(
        gone=LOG.label,
        note=np.where(LOG.label & (LOG.index % 2), 3.0, np.nan),
        speed=rng.normal(5 * LOG.label),
        shop_losses=LOG.groupby("merchant").label.transform("sum"),
    )
    data, text = init(rows)
    assert sorted(data["drop_columns"]) == ["gone", "note", "shop_losses"]
    assert "almost perfectly: 'speed'" in text
    assert "label_delay" not in data
    assert '  # label_delay: "7d"' in text


def test_the_users_lists_are_kept():
    data, text = init(
        UNDATED.assign(gone=LOG.label, same=LOG.label), "--data.drop_columns=[amount]", "--data.keep_columns=[same]"
    )
    assert (data["drop_columns"], data["keep_columns"]) == (["amount", "gone"], ["same"])
    assert "'same' seems to be a copy" in text


def test_rows_without_times_are_not_linked():
    data, text = init(UNDATED.drop(columns="time"))
    assert "link_by" not in data
    assert '  # link_by: ["card", "merchant"]' in text


def test_any_text_stays_text():
    names = ['a: "b" #c\n  split: random\n- card', "null\u2028 \x7f [é], merchant"]
    init(UNDATED.rename(columns={"card": names[0], "merchant": names[1], "label": "no"}), "--data.label_column=no")
    data = model_parser("fit", training_options=False).parse_args(["--config=data.yaml"]).data
    assert (data.link_by, data.label_column, data.split) == (names, "no", None)


def test_no_input_is_replaced_and_another_file_only_on_request():
    _, text = init(UNDATED)
    assert "--overwrite" in refused("init", "--data.source=rows.csv")
    assert "is the input" in refused("init", "--data.source=rows.csv", "--out=rows.csv", "--overwrite")
    assert "is the input" in refused("init", "--config=data.yaml", "--overwrite")
    assert "ends in .yaml" in refused("init", "--data.source=rows.csv", "--out=labels.csv")
    assert Path("data.yaml").read_text() == text
    assert init(UNDATED, "--overwrite", "--data.link_by=[card]")[0]["link_by"] == ["card"]


def test_data_that_no_option_mends_gives_no_config():
    UNDATED.assign(label=0).to_csv("rows.csv", index=False)
    assert "no anomalies" in refused("init", "--data.source=rows.csv")
    assert "--data.source" in refused("init")
    assert not Path("data.yaml").exists()


def test_lightning_is_not_imported():
    UNDATED.to_csv("rows.csv", index=False)
    code = "from nrgl_lightning.cli import main, sys; main(['init', '--data.source=rows.csv'])"
    python("-c", f"{code}; assert 'lightning' not in sys.modules")


def test_accounts_and_their_transfers_in_one_folder():
    accounts = LOG[["id", "amount", "label"]].set_axis(["wallet", "balance", "is_fraud"], axis=1)
    accounts.to_csv("accounts.csv", index=False)
    ends = {"from": np.roll(LOG.id, 1), "to": np.roll(LOG.id, 7), "timestamp": LOG.time, "value": LOG.amount}
    LOG[[]].assign(**ends).sample(3000, replace=True, random_state=0).to_csv("transfers.csv", index=False)
    nrgl("init", "--data.source=.")
    assert yaml.safe_load(Path("data.yaml").read_text())["data"] == {
        **{"source": str(Path("accounts.csv").absolute()), "edges": str(Path("transfers.csv").absolute())},
        **{"id_column": "wallet", "label_column": "is_fraud", "source_column": "from", "target_column": "to"},
        **{"time_column": "timestamp", "amount_column": "value"},
    }


def test_another_labelled_table_is_no_label_file():
    UNDATED.assign(id=LOG.index).to_csv("payments.csv", index=False)
    LOG[["amount", "label"]][:500].rename_axis("id").to_csv("loans.csv")
    nrgl("init", "--data.source=.")
    text = Path("data.yaml").read_text()
    assert "labels" not in yaml.safe_load(text)["data"]
    assert "Not read: 'loans.csv'" in text


# This test needs the reader of `data.labels`.
@pytest.mark.parametrize("source", ["export", "export/transactions.csv"])
def test_a_label_file_is_found_beside_its_log(source):
    Path("export").mkdir()
    LOG.drop(columns=["label", "label_time"]).rename(columns=NAMES).to_csv("export/transactions.csv", index=False)
    reports = LOG[LOG.label == 1][["label_time", "id"]].set_axis(["reportedTime", "eventId"], axis=1)
    reports.to_csv("export/reports.csv", index=False)
    LOG[["id", "card"]][:900].to_csv("export/devices.csv", index=False)
    nrgl("init", "--data.source", source)
    data = yaml.safe_load(Path("data.yaml").read_text())["data"]
    assert (Path(data["source"]).name, Path(data["labels"]).name) == ("transactions.csv", "reports.csv")
    assert (data["id_column"], data["link_by"]) == ("eventId", ["accountNumber", "merchant"])
    assert (GraphDataModule(**data).source_graph.labels == LOG.label).all()
