"""A `Scorer` warns as `predict` does, in the same words, and does not repeat itself."""

import warnings
from contextlib import contextmanager

import pandas as pd
import pytest

from nrgl_lightning import InputError, Scorer
from tests.helpers import fit, quiet_data
from tests.serving.logs import START, events, trained

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
ROW = {"id": "new", "time": 30, "card": "1", "shop": 1, "amount": 5, "channel": "Web"}
DATED = ROW | {"time": START + pd.Timedelta(days=30)}


@contextmanager
def heard():
    """The package's warnings in the block, each without the name of the table or row that it is about."""
    lines = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield lines
    messages = [str(each.message) for each in caught]
    lines += [message.split(": ", 2)[2] for message in messages if message.startswith("Warning: ")]


def serve(scorer, rows):
    for row in rows:
        scorer.score(row)
        scorer.add(row)


def unlabelled(table):
    return table.drop(columns=["label", "label_time"], errors="ignore")


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("kind", "change", "row", "message"),
    [
        ("delay", unlabelled, ROW, "nor its history has a known label"),
        ("silent", lambda table: table.assign(label=0), ROW, "nor its history has a known label"),
        ("delay", None, ROW | {"time": 60}, "gap of 31 units of time"),
        ("dates", None, ROW | {"time": START + pd.Timedelta(days=60)}, "gap of 31 days"),
        ("delay", None, ROW | {"channel": "Kiosk"}, "unknown to the model: 'kiosk'"),
        ("delay", None, ROW | {"time": 30.5}, "times have fractions"),
        ("delay", None, ROW | {"time": "3.05e1"}, "times have fractions"),
        ("silent", None, ROW | {"label": 1, "label_time": None}, "no time from which they are known"),
        ("dates", None, DATED | {"label": 1}, "count as known 2 days after"),
    ],
)
def test_it_gives_predicts_warning_once(kind, change, row, message, restarts, tmp_path):
    model = trained(kind)
    history = events(kind, 600).pipe(change or pd.DataFrame.copy)
    with heard() as expected:
        model.score(pd.DataFrame([row]), history=history)
    assert len(expected) == 1
    assert message in expected[0]
    options = {"max_gap": "40d" if kind == "dates" else 40}
    Scorer(model, history, **options).save(tmp_path / "state")
    with heard() as found:
        scorer = Scorer.load(model, tmp_path / "state") if restarts else Scorer(model, history, **options)
        serve(scorer, [row | {"id": number} for number in range(5)])
    assert found == expected


@pytest.mark.parametrize("kind", ["delay", "silent", "dates", "unlabelled"])
def test_a_sound_log_gives_none(kind):
    model = trained(kind)
    table = events(kind, 650)
    with heard() as found:
        serve(Scorer(model, table[:600]), table[600:].to_dict("records"))
        serve(Scorer(model, "none"), table[:50].to_dict("records"))
    assert found == []


@pytest.mark.parametrize("gets_a_label", [False, True])
def test_a_log_that_grows_without_labels_is_noticed_across_restarts(gets_a_label, tmp_path):
    model = trained("delay")
    table = unlabelled(events("delay", 600))
    with heard() as early:
        scorer = Scorer(model, table[:400], horizon=3)
        if gets_a_label:
            scorer.label(table.id[399], 1, None)
        scorer.save(tmp_path / "state")
        scorer = Scorer.load(model, tmp_path / "state")
    with heard() as later:
        for row in table[400:].to_dict("records"):
            scorer.add(row)
    assert early == []
    assert ["has a known label" in line for line in later] == ([] if gets_a_label else [True])


def test_endless_new_values_give_a_few_lines_and_then_predicts_refusal():
    table = events("plain", 400).drop(columns=["card", "time"])
    table.loc[:1, "channel"] = "fax"
    table["split"] = ["train"] * 300 + ["val"] * 100
    model = fit(quiet_data(table), epochs=1).ensemble
    renamed = pd.DataFrame([ROW | {"id": number, "channel": f"shop {number}"} for number in range(400)])
    with pytest.raises(InputError) as refusal:
        model.score(renamed[:200])
    with heard() as rare:
        serve(Scorer(model), [ROW | {"channel": "fax"}, ROW | {"channel": None}])
    with heard() as found:
        serve(Scorer(model), renamed.to_dict("records"))
    assert rare == []
    assert [f"'shop {number}' (1)" in line for number, line in enumerate(found[:-1])] == [True] * 5
    assert str(refusal.value).endswith(found[-1])
