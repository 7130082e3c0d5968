"""A checkpoint holds no personal data in clear, and a column that gives the label away is named."""

import struct
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nrgl_lightning import GraphDataModule, InputError
from tests.helpers import refused
from tests.runs import customers, draw, fit

pytestmark = pytest.mark.usefixtures("own_folder")
PEOPLE = 25


@pytest.fixture(scope="module")
def payments():
    rng = np.random.default_rng(0)
    rows = customers(800)
    person = rng.integers(PEOPLE, size=len(rows))
    return rows.assign(
        id=[f"payment-{number:05}" for number in rows.index],
        plastic=(4 * 10**15 + rng.integers(10**14, size=PEOPLE))[person],
        user_id=(70_000_000 + rng.integers(10**6, size=PEOPLE))[person],
        street=[f"{number} Quillon Terrace" for number in person],
        email=[f"holder{number}@example.test" for number in person],
        seq=rows.index + 5000,
    )


def contents(path):
    """A checkpoint's bytes, unpacked."""
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def spellings(value):
    """The bytes that could stand for a value: its text, and a number's binary forms in a tensor or a pickle."""
    if isinstance(value, str):
        return [value.encode()]
    return [str(value).encode(), *(struct.pack(form, value) for form in ("<q", "<d", ">d"))]


@pytest.mark.parametrize(
    ("timed", "options"),
    [
        (False, []),
        (False, ["--data.category_columns=[plastic, user_id]"]),
        (False, ["--data.link_by=[plastic, email]"]),
        (True, ["--data.link_by=[plastic, email]", "--data.label_delay=10"]),
    ],
    ids=["defaults", "categories", "links", "log"],
)
def test_checkpoints_hold_no_identifier_or_address(timed, options, payments):
    run = fit(payments.assign(time=payments.index) if timed else payments, *options)
    secrets = {"payment-", "Quillon", "example.test", *payments.plastic.tolist(), *payments.user_id.tolist()}
    for name in ("best.ckpt", "last.ckpt"):
        stored = contents(run.checkpoint.with_name(name))
        assert b"street" in stored  # the search does see text
        assert [value for value in secrets if any(form in stored for form in spellings(value))] == []


def summary(rows, capsys, **options):
    data = GraphDataModule(rows, **options)
    data.setup("fit")
    return [column.name for column in data.graph.columns], capsys.readouterr().out


def test_identifiers_are_left_out_and_named(payments, capsys):
    columns, output = summary(payments, capsys)
    assert {"plastic", "user_id", "seq"}.isdisjoint(columns)
    assert "'plastic', 'user_id', 'seq'" in output
    assert "link_by=['plastic', 'user_id']" in output
    assert "seq" in summary(payments, capsys, keep_columns=["seq"])[0]


def with_gaps(numbers):
    return numbers.astype(float).mask(numbers.index % 9 == 0)


def in_groups(numbers):
    return numbers.astype(str).str.replace(r"(\d{4})(?=\d)", r"\1 ", regex=True)


def with_a_short_one(numbers):
    return numbers.mask(numbers.index == 3, 4111)


@pytest.mark.parametrize("change", [with_gaps, in_groups, with_a_short_one])
def test_untidy_card_numbers_are_no_numeric_feature(change, payments):
    graph = GraphDataModule(payments.assign(plastic=change(payments.plastic))).graph
    assert np.nanmax(graph.x) < 1e12


LEAKS = {
    "a word": lambda fraud, noise: np.where(fraud, "blocked", "active"),
    "a flag for normal rows": lambda fraud, noise: ~fraud,
    "a sum filled for frauds": lambda fraud, noise: np.where(fraud, 80 + 10 * noise, np.nan),
    "a sum filled for some frauds": lambda fraud, noise: np.where(fraud & (noise > 0), noise, np.nan),
    "a sum that is blank for frauds": lambda fraud, noise: np.where(fraud, np.nan, noise),
    "a sum that is zero for others": lambda fraud, noise: np.where(fraud, 80 + 10 * noise, 0),
    "a date filled for frauds": lambda fraud, noise: pd.to_datetime(19000 + 30 * noise, unit="D").where(fraud),
    "several reason codes": lambda fraud, noise: np.where(
        fraud, np.char.add("R", (noise * 3).astype(int).astype(str)), "ok"
    ),
    "another system's score": lambda fraud, noise: fraud + 0.05 * noise,
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_gives_the_true_label_away_is_named(kind):
    rows = customers(2500, 0.15, 0.8)
    rows["outcome"] = LEAKS[kind](rows.label.to_numpy(bool), np.random.default_rng(3).normal(size=len(rows)))
    rows["label"] ^= draw(rows, 0.03)
    assert [line.split()[0] for line in GraphDataModule(rows).warnings] == ["'outcome'"]


@pytest.mark.parametrize(("share", "flips", "missed"), [(0.01, 0.02, 0), (0.15, 0.1, 0), (0.15, 0, 0.3)])
def test_a_copy_of_the_true_label_is_named_under_other_noise(share, flips, missed):
    rows = customers(6000, share, 0.8)
    rows["outcome"] = np.where(rows.label, "blocked", "active")
    rows["label"] = (rows.label * ~draw(rows, missed)) ^ draw(rows, flips)
    assert [line.split()[0] for line in GraphDataModule(rows).warnings] == ["'outcome'"]


def test_a_link_that_only_frauds_have_is_named_in_the_terminal():
    rows = customers(800, gap=0.8)
    rows["dossier"] = np.where(rows.label, "D" + (rows.index % 20).astype(str), "")
    assert "Warning: 'dossier' links almost only anomalies" in fit(rows, "--data.link_by=[dossier]").output


def test_a_relation_that_only_frauds_have_is_named():
    rows = customers(800, gap=0.8)
    rng = np.random.default_rng(0)
    ends = np.concatenate([rng.choice(rows.id, (2000, 2)), rng.choice(rows.id[rows.label == 1], (200, 2))])
    edges = pd.DataFrame(ends, columns=["source", "target"]).assign(relation=["pays"] * 2000 + ["same case"] * 200)
    assert [line.split(" links")[0] for line in GraphDataModule(rows, edges).warnings] == ["'same case'"]


@pytest.mark.parametrize("name", ["label", "Label"])
def test_a_second_label_column_is_an_error(name):
    rows = customers(200)
    with pytest.raises(InputError, match="2 columns are called 'label'"):
        GraphDataModule(pd.concat([rows, rows.label.rename(name)], axis=1)).setup("fit")
    pq.write_table(pa.table(rows).append_column(name, [rows.label]), "rows.parquet")
    assert "2 columns are called 'label'" in refused("fit", "--data.source=rows.parquet")
