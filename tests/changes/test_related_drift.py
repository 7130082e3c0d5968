"""A related table that is empty or out of date gets one line."""

import warnings
from functools import cache

import pandas as pd

from nrgl_lightning import NRGL
from tests import shop
from tests.helpers import fit, quiet_data


@cache
def trained():
    found = shop.tables(800)
    data = quiet_data(found["orders"], related=shop.entries(found), link_by=["customer"])
    with warnings.catch_warnings(action="ignore"):
        return fit(data, lambda: NRGL("none", refit=False)).ensemble


def lines_on_logins(found, cut=400):
    orders = found["orders"]
    with warnings.catch_warnings(record=True, action="always") as caught:
        trained().score(orders[cut:], history=orders[:cut], related=shop.entries(found))
    return [str(one.message) for one in caught if "logins" in str(one.message)]


def test_a_stale_table_is_named_with_its_last_date():
    found = shop.tables(800)
    assert not any("ends on" in line for line in lines_on_logins(found))
    logins = found["logins"][found["logins"]["at"] < shop.START + pd.Timedelta(days=7)]
    (line,) = lines_on_logins(found | {"logins": logins})
    assert f"'logins' ends on {logins['at'].max():%Y-%m-%d %H:%M}, well before the rows" in line


def test_a_table_without_rows_gets_one_line():
    found = shop.tables(800)
    for logins in ("none", found["logins"][:0]):
        (line,) = lines_on_logins(found | {"logins": logins})
        assert "'logins' has no rows" in line
