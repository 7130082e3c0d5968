"""The id, the label and its time are found in a label file of any layout, or asked for."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError
from nrgl_lightning.io.infer.label_files import label_columns
from nrgl_lightning.io.table_options import TableOptions
from tests.exports import DAY, payments, tables

LOG = payments(1000).assign(id=np.arange(1000))
FRAUDS = LOG[LOG.label == 1].reset_index()
ID, EVENT, KNOWN = FRAUDS.id, FRAUDS.time, FRAUDS.label_time
SERIAL = FRAUDS.index + 1


def words(*values):
    return np.resize(values, len(FRAUDS))


def found(columns, compared=False, **options):
    with tables(pd.DataFrame(columns), LOG[["id", "time"]]) as (table, main):
        ids = LOG.id.to_numpy().astype("S")
        return label_columns(table, TableOptions(**options), "id", "time", ids, main if compared else None)


@pytest.mark.parametrize("compared", [False, True])
@pytest.mark.parametrize(
    ("columns", "roles"),
    [
        ({"reportedTime": KNOWN, "eventId": ID}, ("eventId", None, "reportedTime")),
        ({"id": SERIAL + (SERIAL > 9), "payment_id": ID}, ("payment_id", None, None)),
        ({"case_id": SERIAL + 40, "payment_ref": ID}, ("payment_ref", None, None)),
        ({"id": ID, "settlement_date": KNOWN, "posted": KNOWN}, ("id", None, None)),
        ({"id": ID, "settlement_date": KNOWN, "opened_at": KNOWN + DAY}, ("id", None, "opened_at")),
        ({"Nummer": ID}, ("Nummer", None, None)),
        ({"id": ID, "Verified Label": words(0, 1)}, ("id", "Verified Label", None)),
        ({"id": ID, "Verdict": words("bad", "fine"), "reviewed_at": KNOWN}, ("id", "Verdict", "reviewed_at")),
        ({"id": SERIAL, "transaction_id": ID, "transaction_date": EVENT}, ("transaction_id", None, None)),
        ({"id": "dp" + ID.astype(str), "charge": ID, "Stand": words("won", "lost")}, ("charge", "Stand", None)),
        (
            {"dispute_id": SERIAL + 7, "transaction_id": ID, "amount": SERIAL * 2, "reason": words("lost", "stolen")}
            | {"transaction_date": EVENT, "chargeback_date": KNOWN, "due_date": KNOWN + 9 * DAY},
            ("transaction_id", None, "chargeback_date"),
        ),
    ],
)
def test_plain_layouts(columns, roles, compared):
    assert found(columns, compared) == roles


@pytest.mark.parametrize(
    "column",
    [
        {"status": words("open", "lost")},
        {"Urteil": words("Betrug", "sauber")},
        {"reason": words("fraud", "not received")},
    ],
)
def test_possible_verdicts_are_asked_about_and_both_answers_work(column):
    (name,) = column
    columns = {"id": ID, **column}
    with pytest.raises(InputError, match="may say which rows are frauds") as caught:
        found(columns)
    assert caught.value.fix == {"data.label_column": name}
    assert found(columns, label_column=name) == ("id", name, None)
    assert found(columns, drop_columns=[name]) == ("id", None, None)


def test_a_date_with_a_vague_name_is_compared_with_the_event_or_asked_about():
    columns = {"id": ID, "Kauf": EVENT + pd.Timedelta(hours=2), "Eingang": KNOWN.dt.date}
    assert found({"id": ID, "date": EVENT.dt.date}, compared=True) == ("id", None, None)
    with pytest.raises(InputError, match="whether 'Eingang' says") as caught:
        found(columns, compared=True)
    assert caught.value.fix == {"data.label_time_column": "Eingang"}
    assert found(columns, label_time_column="Eingang") == ("id", None, "Eingang")
    with pytest.raises(InputError, match="rename it to 'label_time'"):
        found({"id": ID, "time": EVENT})


def test_a_list_of_ids_without_a_header_does_not_lose_its_first():
    with pytest.raises(InputError, match="has no header"):
        found({str(ID[0]): ID[1:]})


def test_two_columns_of_ids_are_asked_about():
    columns = {"first_id": ID, "second_id": 999 - ID}
    with pytest.raises(InputError, match="both 'first_id' and 'second_id' hold ids"):
        found(columns)
    assert found(columns, drop_columns=["first_id"]) == ("second_id", None, None)


def test_init_would_not_take_an_unexplained_yes_or_no_for_the_label():
    with pytest.raises(InputError, match="may say which rows are frauds") as caught:
        found({"id": ID, "Recovered": words("yes", "no")})
    assert caught.value.fix == {"data.drop_columns": ["Recovered"]}


def test_of_a_case_s_two_dates_the_one_that_all_have_is_offered():
    closed = (KNOWN + 20 * DAY).where(SERIAL % 3 > 0)
    with pytest.raises(InputError, match="not plain") as caught:
        found({"id": ID, "closed_at": closed, "opened_at": KNOWN}, compared=True)
    assert caught.value.fix == {"data.label_time_column": "opened_at"}
