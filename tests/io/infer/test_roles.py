"""Each column's role is guessed from names and values, and training adopts only what is plain."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.errors import Problems
from nrgl_lightning.io.infer.roles import currency_column, guess_roles, person_column, with_plain_roles
from nrgl_lightning.io.table_options import TableOptions
from tests.exports import DAY, START, payments, seconds, tables

LOG = payments()
ROWS = len(LOG)
RNG = np.random.default_rng(1)
CARD = LOG.card.str[1:].astype(int)
ELAPSED = seconds(LOG.time) - seconds(START)
NOISE = RNG.normal(size=ROWS)
MCC = RNG.choice(np.arange(5400, 5440), ROWS, p=np.tile([0.045, 0.005], 20))
BARE = LOG[["amount", "label"]]

EXPORTS = {
    "mobile money": (
        {
            **{"step": ELAPSED // 3600, "type": "CASH_OUT", "amount": LOG.amount, "nameOrig": LOG.card},
            **{"oldbalanceOrg": LOG.amount * 3, "nameDest": LOG.card.to_numpy()[::-1], "isFraud": LOG.label},
            "isFlaggedFraud": (NOISE > 3).astype(int),
        },
        {"time_column": "step", "label_column": "isFraud"}
        | {"link_by": ["nameOrig", "nameDest"], "parties": ["nameOrig", "nameDest"]},
    ),
    "anonymised": (
        {
            **{"TransactionID": LOG.index + 2987000, "isFraud": LOG.label, "TransactionDT": ELAPSED + 86400},
            **{"TransactionAmt": LOG.amount, "card1": CARD + 1000, "card4": "visa", "C1": RNG.poisson(3, ROWS)},
            **{"id_01": CARD % 7, "V1": NOISE},
        },
        {"id_column": "TransactionID", "label_column": "isFraud", "time_column": "TransactionDT"}
        | {"amount_column": "TransactionAmt", "link_by": ["card1"]},
    ),
    "card holders": (
        {
            **{"Unnamed: 0": LOG.index, "trans_date_trans_time": LOG.time, "cc_num": CARD + 4 * 10**15},
            **{"merchant": LOG.merchant, "amt": LOG.amount, "street": LOG.card + " Lane", "zip": CARD + 28000},
            **{"dob": START - DAY * (7000 + 60 * CARD), "trans_num": LOG.id, "unix_time": seconds(LOG.time)},
            "is_fraud": LOG.label,
        },
        {"id_column": "trans_num", "label_column": "is_fraud", "time_column": "trans_date_trans_time"}
        | {"amount_column": "amt", "link_by": ["cc_num", "merchant"]}
        | {"category_columns": ["zip"], "drop_columns": ["unix_time"]},
    ),
    "events in capitals": (
        {
            **{"EVENT_ID": LOG.id, "EVENT_TIMESTAMP": LOG.time, "LABEL_TIMESTAMP": LOG.time + 9 * DAY},
            **{"EVENT_LABEL": np.where(LOG.label, "fraud", "legit"), "order_price": LOG.amount},
            "email_address": LOG.card + "@example.test",
            "ip_address": ("10.0.0." + LOG.merchant.str[1:]).mask(NOISE > 1, "0.0.0.0"),
        },
        {"id_column": "EVENT_ID", "label_column": "EVENT_LABEL", "time_column": "EVENT_TIMESTAMP"}
        | {"label_time_column": "LABEL_TIMESTAMP", "amount_column": "order_price"}
        | {"link_by": ["email_address", "ip_address"], "missing_values": ["0.0.0.0"]},
    ),
    "processor": (
        {
            **{"id": LOG.id, "Created (UTC)": LOG.time, "Amount": LOG.amount, "Amount Refunded": 0.0},
            **{"Customer ID": LOG.card, "Customer Email": LOG.card + "@example.test", "Disputed": LOG.label == 1},
            **{"Dispute Date (UTC)": LOG.label_time, "Card Exp Year": 2025 + CARD % 5},
        },
        {"label_column": "Disputed", "time_column": "Created (UTC)", "label_time_column": "Dispute Date (UTC)"}
        | {"link_by": ["Customer ID"]},
    ),
    "first purchases": (
        {
            **{"user_id": RNG.permutation(9 * ROWS)[:ROWS], "signup_time": LOG.time - 9 * DAY},
            **{"purchase_time": LOG.time, "purchase_value": LOG.amount.round(), "device_id": LOG.card},
            **{"age": 18 + CARD % 50, "class": LOG.label},
        },
        {"label_column": "class", "time_column": "purchase_time", "amount_column": "purchase_value"}
        | {"link_by": ["device_id"]},
    ),
    "components": ({"Time": ELAPSED, "V1": NOISE, "Amount": LOG.amount, "Class": LOG.label}, {"label_column": "Class"}),
    "another language": (
        {
            **{"Beleg": LOG.id, "Geburtstag": START - DAY * (7000 + 60 * CARD), "Zeitpunkt": LOG.time},
            **{"Karte": LOG.card, "Laden": LOG.merchant, "Branche": MCC, "Betrag": LOG.amount},
            **{"Versuche": RNG.poisson(4, ROWS), "Betrug": LOG.label, "Online": CARD % 2, "Gemeldet": LOG.label_time},
        },
        {"id_column": "Beleg", "label_column": "Betrug", "time_column": "Zeitpunkt", "label_time_column": "Gemeldet"}
        | {"amount_column": "Betrag", "link_by": ["Karte", "Laden"], "category_columns": ["Branche"]},
    ),
}


def guessed(rows, *label_tables, **options):
    with tables(rows, *label_tables) as (table, *labels):
        return {name: guess.value for name, guess in guess_roles(table, TableOptions(**options), labels).items()}


def plain(rows, *label_tables, split=None, **options):
    """The options that training adds, the fixes of its questions, and its warnings."""
    problems = Problems()
    given = TableOptions(**options)
    with tables(rows, *label_tables) as (table, *labels):
        adopted, _, warnings = with_plain_roles(table, given, problems, labels, split=split)
    added = {name: value for name, value in adopted.given().items() if name not in given.given()}
    return added, [error.fix for error in problems.errors], warnings


@pytest.mark.parametrize("name", EXPORTS)
def test_the_roles_in_an_export_are_found_in_a_frame_and_in_text(name, tmp_path):
    columns, roles = EXPORTS[name]
    rows = pd.DataFrame(columns)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert guessed(rows) == roles
    assert guessed(tmp_path / "rows.csv") == roles


def test_row_order_does_not_change_guesses_from_dates():
    columns, roles = EXPORTS["another language"]
    assert guessed(pd.DataFrame(columns).sample(frac=1, random_state=0)) == roles


def test_what_is_given_is_not_guessed():
    assert guessed(LOG, link_by=["card"]) == {}
    assert guessed(LOG, keep_columns=["merchant"]) == {"link_by": ["card"]}


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"timestamp": LOG.time, "posted": LOG.time.dt.date}, "timestamp"),
        ({"TransactionDT": seconds(LOG.time).to_numpy()[::-1]}, "TransactionDT"),
        ({"Time": LOG.time.dt.strftime("%H:%M"), "Date": LOG.time.dt.strftime("%Y-%m-%d")}, ["Date", "Time"]),
        ({"Zeitpunkt": LOG.time}, "Zeitpunkt"),
    ],
)
def test_a_plain_time_is_adopted(columns, time):
    assert plain(BARE.assign(**columns)) == ({"data.time_column": time}, [], [])


@pytest.mark.parametrize(
    "columns",
    [
        {"Buchung": LOG.time.dt.date},
        {"Buchung": LOG.time, "Wertstellung": LOG.time + DAY},
        {"Buchung": ELAPSED // 3600},
        {"updated_at": LOG.time},
        {"step": RNG.integers(700, size=ROWS)},
    ],
)
def test_a_log_whose_time_is_not_plain_is_asked_about(columns):
    rows = BARE.assign(**columns)
    first = next(iter(columns))
    assert plain(rows) == ({}, [{"data.time_column": first}], [])
    assert plain(rows, split="random") == ({}, [], [])
    assert plain(rows.assign(split="train")) == ({}, [], [])
    assert plain(rows, keep_columns=list(columns)) == ({}, [], [])
    assert plain(rows, drop_columns=list(columns)) == ({}, [], [])


def test_a_table_of_accounts_is_no_log():
    dates = {"signup_date": LOG.time, "card_expiry": LOG.time + 900 * DAY, "Geboren": START - DAY * 60 * CARD}
    assert plain(BARE.assign(**dates)) == ({}, [], [])
    accounts = BARE.assign(account_id=LOG.id, created_at=LOG.time)
    assert plain(accounts) == ({"data.id_column": "account_id"}, [], [])
    assert plain(accounts, id_column="none") == ({}, [], [])


def test_only_a_date_that_follows_the_event_and_the_label_dates_the_label():
    log = LOG.drop(columns=["label_time", "card", "merchant"])
    assert plain(log.assign(noticed=LOG.label_time))[0] == {"data.label_time_column": "noticed"}
    assert plain(log.assign(noticed=LOG.label_time - 30 * DAY))[0] == {}
    assert plain(log.assign(shipped=(LOG.time + DAY).where(LOG.label == 0)))[0] == {}
    assert guessed(log.assign(LABEL_TIMESTAMP=START + 400 * DAY)) == {"drop_columns": ["LABEL_TIMESTAMP"]}


def test_two_likely_labels_are_not_chosen_between():
    rows = LOG[["amount"]].assign(is_fraud=LOG.label, previous_fraud=CARD % 2)
    assert plain(rows)[0] == {"data.label_column": "is_fraud"}
    assert plain(rows.assign(Class=CARD % 2))[0] == {}


def test_a_weight_is_a_row_weight_only_if_its_name_or_the_label_says_so():
    assert plain(BARE.assign(weight=np.where(LOG.label, 1, 5)))[0] == {"data.weight_column": "weight"}
    assert plain(BARE.assign(SamplingWeight=1 + CARD))[0] == {"data.weight_column": "SamplingWeight"}
    assert plain(BARE.assign(weight=1 + CARD))[0] == {}


def test_unused_entities_and_amounts_are_named_and_never_adopted():
    rows = LOG.rename(columns={"card": "customer_email", "amount": "transaction_amount"})
    added, _, (warning,) = plain(rows)
    assert added == {}
    assert all(word in warning for word in ("'customer_email', 'merchant'", "'transaction_amount'", "nrgl init"))
    assert plain(rows, link_by=["merchant"], amount_column="transaction_amount")[2] == []


def test_label_files_choose_the_id_and_need_no_label_column():
    rows = pd.DataFrame({"order_id": LOG.index + 10**6, "Beleg": LOG.id, "online": CARD % 2, "status": CARD % 3})
    frauds = pd.DataFrame({"Nummer": LOG.id[LOG.label == 1]})
    assert plain(rows, frauds)[0] == {"data.id_column": "Beleg"}
    assert guessed(rows, frauds) == {"id_column": "Beleg"}


def test_serial_numbers_that_overlap_are_not_parties():
    rows = LOG.assign(card=CARD, merchant=LOG.merchant.str[1:].astype(int))
    assert guessed(rows) == {"link_by": ["card", "merchant"]}


def test_zero_is_a_placeholder_only_where_it_stands_out():
    assert "missing_values" not in guessed(LOG.assign(card=CARD))
    assert guessed(LOG.assign(card=CARD.mask(NOISE > 1, 0)))["missing_values"] == ["0"]
    assert guessed(LOG.assign(card=CARD.astype(str).mask(NOISE > 2, "unknown")))["missing_values"] == ["unknown"]


@pytest.mark.parametrize(
    ("columns", "person"),
    [
        ({"card": LOG.card, "user_id": CARD // 2}, "user_id"),
        ({"Email": LOG.card + "@example.test"}, "Email"),
        ({"user_id": LOG.index, "merchant": LOG.merchant}, None),
        ({"card": np.where(CARD % 2, "visa", "amex"), "customer_age": 18 + CARD % 60, "orders_per_user": CARD}, None),
    ],
)
def test_the_person_of_a_row(columns, person):
    with tables(BARE.assign(**columns)) as (table,):
        assert person_column(table, TableOptions()) == person


def test_the_currency_of_an_amount():
    codes = np.where(CARD % 5, "USD", "JPY")
    two = {"Received": 1.0, "Receiving Currency": codes, "Paid": 1.0, "Payment Currency": codes, "amount_usd": 1.0}
    with tables(BARE.assign(**two), BARE.assign(Devise=codes), BARE.assign(country="USA")) as (named, unnamed, none):
        assert currency_column(named, TableOptions(), "Paid") == "Payment Currency"
        assert currency_column(named, TableOptions(), "amount_usd") is None
        assert currency_column(unnamed, TableOptions(), "amount") == "Devise"
        assert currency_column(none, TableOptions(), "amount") is None


@pytest.mark.parametrize("name", ["thing", "timestamp"])
def test_odd_values_under_any_name_take_no_role_from_the_others(name):
    rows = LOG[:300].drop(columns=["label_time", "amount", "id"])
    odd = [[[1, 2]] * 300, None, np.nan, np.inf, b"\xff", rows.time - START, Decimal("1.5"), "²"]
    for values in odd:
        assert guessed(rows.drop(columns="time").assign(**{name: values}))["link_by"] == ["card", "merchant"]
