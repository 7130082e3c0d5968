"""A table that is scored is read by the rules of the one that trained the model."""

from dataclasses import asdict

import pandas as pd
import pytest

from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.utils.values import revived
from tests.formats import read_tables


def stored(graph):
    return revived(Schema, asdict(Schema.of(graph))).features


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["5.577 €", "307 €", "1.234.567 €"], {}),
        (["5.577 €", "1.234.567 €"], {"decimal": "point"}),
        (["5.577 €", "307 €"], {"decimal": "comma"}),
        (["1,234", "1,5"], {}),
        (["1,234", "1,234.5"], {}),
        (["1.234", "5"], {}),
        (["5", "12%", "0.5%", "0"], {}),
        (["01/02/2024", "13/02/2024"], {}),
        (["01/02/2024", "02/13/2024"], {}),
        (["01/02/2024", "03/04/2024"], {"date_format": "%m/%d/%Y"}),
    ],
)
def test_a_row_alone_has_its_value_in_the_table(read, table, cells, options):
    whole = read(table(cells * 2), **options)
    for cell, value in zip(cells, whole.x[:, 0], strict=False):
        assert read(table([cell]), expected=stored(whole), **options).x.item() == value
        assert read(table([cell]), expected=stored(whole)).x.item() == value


def test_a_mark_that_another_column_showed_is_kept(read):
    columns = stored(read("id;v;w;whole\na;1.234;0,5;7\n"))
    assert read("id,v,w,whole\na,1.234,1,2.000\n", expected=columns).x.tolist() == [[1234, 1, 2000]]


@pytest.mark.parametrize("options", [{}, {"decimal": "comma"}])
def test_an_export_that_proves_another_mark_is_read_by_it(read, options):
    columns = stored(read("id;v;w\na;1.234,5;0,5\n", **options))
    assert read("id,v,w\na,1.234,0.25\n", expected=columns, **options).x.tolist() == [[1.234, 0.25]]
    assert read("id,v,w\na,1.234,1\nb,2.5,1\n", expected=columns, **options).x[:, 0].tolist() == [1.234, 2.5]


def test_columns_keep_marks_that_differed_in_training(read):
    columns = stored(read("id,v,w\na,1.234.567 €,0.25\n"))
    assert read("id,v,w\na,5.577 €,0.25\n", expected=columns).x.tolist() == [[5577, 0.25]]


def test_a_newly_given_mark_overrules_the_trained_one(read, table):
    columns = stored(read(table(["1,5"])))
    assert read(table(["1.234"]), expected=columns, decimal="point").x.item() == 1.234


def test_an_export_that_proves_another_date_order_is_not_misread(read, refusal):
    columns = stored(read("id,v,w\na,13/01/1970,13/01/1970\n"))
    assert read("id,v,w\na,01/13/1970,01/14/1970\n", expected=columns).x.tolist() == [[12, 13]]
    assert "the day or the month first" in refusal("id,v,w\na,01/02/1970,01/14/1970\n", expected=columns)


@pytest.mark.parametrize(
    ("trained", "scored", "unit"),
    [
        ("5 months", "5 years", "years"),
        ("$5", "5 €", "€"),
        ("5", "5%", "%"),
        ("5", "5 kg", "kg"),
        ("5 m", "5 ms", "ms"),
    ],
)
def test_another_unit_is_refused_by_name(read, refusal, table, trained, scored, unit):
    message = refusal(table([scored]), expected=stored(read(table([trained]))))
    assert f"'{scored}' is in '{unit}', but the model was trained on numbers" in message


@pytest.mark.parametrize(("trained", "scored"), [("5 months", "1 Month"), ("5 months", "1"), ("5", "$1"), ("$5", "1")])
def test_the_same_unit_may_be_spelled_otherwise(read, table, trained, scored):
    assert read(table([scored]), expected=stored(read(table([trained])))).x.item() == 1


def test_typed_percentages(read, table):
    schema = Schema.of(read(table(["5%", "12%"])))

    def scored(values):
        return read_tables(pd.DataFrame({"id": ["a", "b"], "v": values}), None, TableOptions(), schema).x[:, 0].tolist()

    assert scored([5, 12]) == [0.05, 0.12]
    assert scored([0.0, 0.0]) == [0, 0]
    with pytest.raises(InputError, match="could be a percentage or a fraction"):
        scored([0.05, 0.12])
