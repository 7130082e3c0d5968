"""A state lasts, belongs to no one model, and is always what a table of its journal would give."""

import shutil
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import Ensemble, InputError, Scorer
from nrgl_lightning.inspection.alerting import alerts
from nrgl_lightning.serving import state as state_module
from nrgl_lightning.serving.errors import StorageError, UnknownId
from nrgl_lightning.serving.live_log import LiveLog
from nrgl_lightning.serving.store import streams
from tests import shop
from tests.helpers import fit, quiet_data
from tests.models.format2.log import SERVED, rows
from tests.models.test_format2 import BEST, FOLDER, RECORDED
from tests.serving import test_related_rows
from tests.serving.logs import KINDS, events, predicted, scores, trained

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
ROW = {"id": "new", "time": 30, "card": "1", "shop": 1, "amount": 5, "channel": "Web"}


def assert_as_table(scorer, table):
    np.testing.assert_allclose(scores(scorer, table), predicted(scorer.ensemble, table), atol=1e-5, rtol=0)


@pytest.fixture
def small_parts(monkeypatch):
    """So that a short log has many chunks, long changes, and writes to the disk."""
    monkeypatch.setattr(streams, "CHUNK_STEPS", 3)
    monkeypatch.setattr(state_module, "QUICK_CHUNKS", 6)
    monkeypatch.setattr(state_module, "UNWRITTEN_CHANGES", 7)


@pytest.mark.parametrize("kind", KINDS)
def test_threads_add_label_and_withdraw_in_any_order(kind, small_parts, tmp_path):
    table = events(kind, 160, seed=4)
    is_wrong = np.arange(len(table)) % 5 == 0

    def send(row, withdraws):
        label = row.pop("label")
        scorer.add(row)
        scorer.label(row["id"], label, row.get("label_time"))
        if withdraws:
            scorer.withdraw(row["id"])

    shuffled = table.assign(wrong=is_wrong)[40:].sample(frac=1, random_state=0)
    with Scorer(trained(kind), table[:40], state=tmp_path) as scorer, ThreadPoolExecutor(3) as pool:
        list(pool.map(send, shuffled.to_dict("records"), shuffled.wrong))
        list(pool.map(scorer.withdraw, table.id[:40][is_wrong[:40]]))
        assert_as_table(scorer, table[~is_wrong])
    with Scorer(trained(kind), state=tmp_path) as scorer:
        assert scorer.num_events == (~is_wrong).sum()
        assert_as_table(scorer, table[~is_wrong])


def test_a_long_change_holds_up_no_other(small_parts, monkeypatch):
    table = events("silent", 200)
    scorer = Scorer(trained("silent"), table[1:190], horizon=99)
    started, may_end = threading.Event(), threading.Event()
    make = LiveLog.make

    def slow(log, edits, shelf):
        make(log, edits, shelf)
        if threading.current_thread() is not threading.main_thread() and not started.is_set():
            started.set()
            assert may_end.wait(60)

    monkeypatch.setattr(LiveLog, "make", slow)
    with ThreadPoolExecutor(1) as pool:
        late = pool.submit(scorer.add, table.iloc[0].to_dict())
        assert started.wait(60)
        found = [scorer.assess(row)["score"] for row in table[190:].to_dict("records")]
        may_end.set()
        assert late.result()
    np.testing.assert_allclose(found, predicted(scorer.ensemble, table[1:])[189:], atol=1e-5, rtol=0)
    assert_as_table(scorer, table)


@pytest.mark.parametrize("loss", ["none", "all", "damage", "newer"])
def test_the_histories_follow_from_the_journal(loss, tmp_path):
    table = events("dates", 200)
    folder = tmp_path / "state"
    with Scorer(trained("dates"), table[:100], state=folder) as scorer:
        for row in table[100:].to_dict("records"):
            scorer.add(row)
        shutil.copytree(folder, tmp_path / "killed")
        scorer.add(ROW | {"time": table.time[150]})
    [histories] = (tmp_path / "killed").glob("histories-*.db")
    for path in histories.parent.glob("histories-*") if loss != "none" else ():
        path.unlink()
    if loss == "damage":
        histories.write_bytes(b"damage" * 1000)
    if loss == "newer":
        shutil.copy(folder / histories.name, histories)
    assert_as_table(Scorer(trained("dates"), state=tmp_path / "killed"), table)


@pytest.mark.parametrize("way", ["restart", "use", "load"])
@pytest.mark.parametrize("kind", ["delay", "dates"])
def test_a_retrained_model_takes_the_state_over(kind, way, tmp_path):
    table = events(kind, 200)
    table[:100].to_csv(tmp_path / "history.csv", index=False, sep=";", decimal=",")
    scorer = Scorer(trained(kind), tmp_path / "history.csv", state=tmp_path / "state")
    first = [scorer.assess(row) for row in table[100:].to_dict("records")]
    [old] = (tmp_path / "state").glob("histories-*.db")
    scorer.save(tmp_path / "saved")
    with pytest.warns(UserWarning, match="journal is too short"):
        if way == "use":
            scorer.use(trained(kind, 1))
        elif way == "load":
            scorer = Scorer.load(trained(kind, 1), tmp_path / "saved")
        else:
            scorer.close()
            scorer = Scorer(trained(kind, 1), state=tmp_path / "state")
    assert old.exists() == (way == "load")
    assert_as_table(scorer, table)
    assert [scorer.assess(row) for row in table[100:].to_dict("records")] == first


def test_a_model_that_needs_a_column_that_the_journal_lacks_is_refused(tmp_path):
    table = events("delay", 600, span=60)
    other = fit(quiet_data(table.assign(size=np.arange(600) % 7), **KINDS["delay"]), epochs=1)
    scorer = Scorer(trained("delay"), table[:99], state=tmp_path)
    with pytest.raises(InputError, match=r"cannot read the state's journal.*'size'"):
        scorer.use(other)
    scorer.add(table.iloc[99])
    with pytest.raises(InputError, match=r"rows that arrive.*has no 'size'"):
        scorer.use(fit(quiet_data(table.assign(size=np.arange(600) % 7), drop_columns=["card"]), epochs=1))
    assert len(list(tmp_path.glob("histories-*.db"))) == 1
    assert_as_table(scorer, table[:100])


def test_the_folder_is_private_and_has_one_writer(tmp_path):
    folder = tmp_path / "state"
    with pytest.raises(InputError, match="history='none'"):
        Scorer(trained("delay"), state=folder)
    with Scorer(trained("delay"), "none", state=folder) as scorer:
        scorer.add(ROW)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in folder.glob("*.db*")} == {0o600}
        with pytest.raises(InputError, match="is writing there"):
            Scorer(trained("delay"), state=folder)
    with pytest.raises(InputError, match="is closed"):
        scorer.add(ROW)
    for place, cause in {tmp_path: "holds other files", folder / "journal.db": "is a file"}.items():
        with pytest.raises(InputError, match=cause):
            Scorer(trained("delay"), state=place)
    with closing(sqlite3.connect(folder / "journal.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="later version"):
        Scorer(trained("delay"), state=folder)
    (folder / "journal.db").write_bytes(b"damage" * 1000)
    with pytest.raises(InputError, match="is damaged"):
        Scorer(trained("delay"), state=folder)


def test_a_full_disk_acknowledges_nothing(tmp_path):
    table = events("delay", 200)
    scorer = Scorer(trained("delay"), table[:100], state=tmp_path)
    scorer._state.journal._all("PRAGMA max_page_count = 1")
    waiting = table[100:].assign(note="x" * 900).to_dict("records")
    with pytest.raises(StorageError, match="cannot be written"):
        while scorer.assess(waiting[0]):
            del waiting[0]
    assert_as_table(scorer, table[: -len(waiting)])
    scorer._state.journal._all("PRAGMA max_page_count = 99999")
    assert all(map(scorer.add, waiting))
    assert_as_table(scorer, table)


def test_a_history_that_is_given_again_undoes_nothing(tmp_path):
    table = events("delay")
    table.to_csv(tmp_path / "history.csv", index=False)
    with Scorer(trained("delay"), tmp_path / "history.csv", state=tmp_path / "state") as scorer:
        scorer.withdraw(table.id[0])
        scorer.label(table.id[200], 1 - table.label[200], None)
        with pytest.raises(UnknownId):
            scorer.withdraw(table.id[0])
    corrected = table.assign(label=table.label.mask(table.index == 200, 1 - table.label))[1:]
    for history in (tmp_path / "history.csv", table[1:]):
        with Scorer(trained("delay"), history, state=tmp_path / "state") as scorer:
            assert_as_table(scorer, corrected)


@pytest.mark.parametrize("kind", ["delay", "silent", "dates"])
def test_reasons_are_those_of_predict(kind):
    model = Ensemble.from_state(trained(kind).state())
    model.threshold = 0
    table = events(kind, 220)
    expected = pd.DataFrame(alerts(model, table[200:], history=table[:200], reasons=3)).set_index("id")
    scorer = Scorer(model, table[:200])
    for row in table[200:].to_dict("records"):
        assert scorer.assess(row)["reasons"] == [line for line in expected.loc[row["id"]].iloc[2:] if line]


def test_related_rows_last_and_may_come_late(tmp_path):
    model = test_related_rows.trained("log")
    found = shop.tables(80)
    orders = found["orders"]
    start = found | {"logins": found["logins"][:20], "clicks": found["clicks"][:9]}
    with Scorer(model, orders[:70], related=shop.entries(start), state=tmp_path) as scorer:
        scorer.add_related("logins", found["logins"][20:].to_dict("records"))
        scorer.add_related("clicks", found["clicks"][9:])
    expected = model.score(orders[:71], history="none", related=shop.entries(found)).numpy()
    np.testing.assert_allclose(scores(Scorer(model, state=tmp_path), orders[:71]), expected, atol=1e-5, rtol=0)


def test_newer_related_tables_keep_the_added_rows_that_they_do_not_cover(tmp_path):
    model = test_related_rows.trained("log")
    found = shop.tables(80)
    orders, logins, items = found["orders"], found["logins"].sort_values("at"), found["items"]

    def export(count):
        own = {"logins": logins[: 3 * count], "items": items[items.order_id.isin(orders.id[:count])]}
        return shop.entries(found | own)

    with Scorer(model, orders, related=export(20), state=tmp_path) as scorer:
        scorer.add_related("logins", logins[60:].to_dict("records"))
        scorer.add_related("items", items[items.order_id.isin(orders.id[20:])])
        scorer.add_related(
            "customers", customers := found["customers"].assign(segment=found["customers"].segment[::-1].values)
        )
    expected = model.score(orders, history="none", related=shop.entries(found | {"customers": customers}))
    with Scorer(model, related=export(50), state=tmp_path) as scorer:
        np.testing.assert_allclose(scores(scorer, orders), expected, atol=1e-5, rtol=0)


def test_a_model_whose_related_tables_the_state_lacks_is_refused(tmp_path):
    found = shop.tables(500, seed=9)
    alone = fit(quiet_data(found["orders"], **test_related_rows.KINDS["log"]), epochs=1)
    joined = test_related_rows.trained("log")
    with Scorer(alone, found["orders"], state=tmp_path) as scorer, pytest.raises(InputError, match="the state lacks"):
        scorer.use(joined)
    with pytest.raises(InputError, match="related tables that were not given"):
        Scorer(joined, state=tmp_path)
    with Scorer(joined, related=shop.entries(found), state=tmp_path) as scorer:
        scorer.warm_up()
        scorer.use(joined)
        expected = joined.score(found["orders"], history="none", related=shop.entries(found))[-9:]
        np.testing.assert_allclose(scores(scorer, found["orders"][-9:]), expected, atol=1e-5, rtol=0)


def test_a_plain_tables_rows_are_kept_for_a_later_model(tmp_path):
    table = events("delay", 400)
    plain = fit(quiet_data(table, drop_columns=["card"]), epochs=1)
    with Scorer(plain, state=tmp_path) as scorer:
        scorer.warm_up()
        for row in table[:80].to_dict("records"):
            label = row.pop("label")
            assert scorer.assess(row) == scorer.assess(row)
            scorer.label(row["id"], label, None)
    assert_as_table(Scorer(trained("delay"), state=tmp_path), table[:80])


def test_a_state_file_of_the_last_release_becomes_a_folder(tmp_path):
    Scorer.load(BEST, FOLDER / "state.npz", state=tmp_path).close()
    for path in tmp_path.glob("histories-*"):
        path.unlink()
    every = list(rows())
    with Scorer(BEST, state=tmp_path) as scorer:
        scorer.label("t899", 1, every[SERVED]["time"])
        assert [scorer.assess(row)["score"] for row in every[SERVED:]] == pytest.approx(RECORDED["served"], abs=1e-5)
        with pytest.raises(InputError, match="since the state was taken over"):
            scorer.add(every[0])
    with pytest.raises(InputError, match="another model"):
        Scorer.load(trained("delay"), FOLDER / "state.npz")
    with pytest.raises(InputError, match="holds a state already"):
        Scorer.load(BEST, FOLDER / "state.npz", state=tmp_path)
