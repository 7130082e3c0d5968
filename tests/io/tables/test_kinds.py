import numpy as np
import pytest
from numpy import nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2.5", "3e-2", ".5", "+4"], [1, -2.5, 0.03, 0.5, 4]),
        (["1", "NA", "n/a", "NULL", "", "-", "\\N"], [1, nan, nan, nan, nan, nan, nan]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1\u00a0234,5", "2 000"], [1234.5, 2000]),
        (["(20.5)", "3-", "−4"], [-20.5, -3, -4]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["1,5 €", "2 €"], [1.5, 2]),
        (["$ (20.00)", "$ 5.00"], [-20, 5]),
        (["€ -5,00", "(3,50) €", "€ 1.200,00"], [-5, -3.5, 1200]),
        (["50%", "12.5 %"], [0.5, 0.125]),
        (["36 months", "60 months"], [36, 60]),
        (["1 year", "2 years", "3\u00a0Years"], [1, 2, 3]),
    ],
)
def test_numbers(read, table, cells, values):
    graph = read(table(cells))
    assert graph.columns[0].kind == "number"
    np.testing.assert_array_equal(graph.x[:, 0], values)


def test_an_open_decimal_mark(read, refusal, table):
    assert "'1,234' could have a decimal mark" in refusal(table(["5", "1,234"]))
    assert "decimal='comma' reads it as 1234" in refusal("id;v\na;1.234\n")
    assert read(table(["1,234"]), decimal="point").x.item() == 1234
    assert read(table(["1,234"]), decimal="comma").x.item() == 1.234
    assert read("id;v;w\na;1.234;0,5\n").x.tolist() == [[1234, 0.5]]
    assert read('id,v,w\na,"1,234",0.5\n').x.tolist() == [[1234, 0.5]]


@pytest.mark.parametrize(
    ("cells", "moment"),
    [
        (["2024-01-31", "2024/1/31", "31.01.2024", "31.01.24"], "2024-01-31"),
        (["31 Jan 2024", "31-JAN-24", "January 31, 2024", "31/01/2024", "31-1-24"], "2024-01-31"),
        (["1/31/2024 6:30 PM", "1/31/24 18:30", "2024-01-31 18:30:00"], "2024-01-31T18:30"),
        (["2024-01-31T18:30:00.000Z", "2024-01-31 20:30:00+02:00", "2024-01-31 18:30 UTC"], "2024-01-31T18:30"),
        (["2024-01-31T20:30+02:00", "2024-01-31 13:30:00 -0500", "2024-01-31 20:30:00.0 +02:00"], "2024-01-31T18:30"),
        (["2024-07-31 20:30:00 Europe/Berlin", "2024-07-31 14:30:00 America/New_York"], "2024-07-31T18:30"),
        (["2024-07-31 14:30:00 EDT", "2024-07-31 20:30 CEST", "7/31/2024 11:30 AM PDT"], "2024-07-31T18:30"),
        (["2024-07-31 10:30:00 PST", "2024-08-01T04:00:00 acst", "2024-07-31 18:30:00"], "2024-07-31T18:30"),
        (["02/02/2024"], "2024-02-02"),
    ],
)
def test_dates(read, table, cells, moment):
    graph = read(table([*cells, "NaT"]))
    days = (np.datetime64(moment) - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    assert graph.columns[0].kind == "date"
    np.testing.assert_array_equal(graph.x[:, 0], [days] * len(cells) + [nan])


def test_day_or_month_first(read, refusal, table):
    assert "'01/02/1970' could have the day or the month first" in refusal(table(["01/02/1970"]))
    assert read(table(["01/02/1970", "13/01/1970"])).x[0] == 31
    cells = ["01/02/1970", "01/02/1970 12:00", "1970-01-05"]
    assert read(table(cells), date_format="%m/%d/%Y").x[:, 0].tolist() == [1, 1.5, 4]
    assert read(table(["19700103"]), date_format="%Y%m%d").x.item() == 2
    assert "is not a date" in refusal(table(["01/02/70"]), date_format="%m/%d/%Y")
    assert "not a strptime format" in refusal(table(cells), date_format="%Q')")


def test_a_format_of_digits_alone_leaves_shorter_numbers_as_they_are(read):
    graph = read("id,day,income\na,19700103,123456\nb,19700201,2543211\n", date_format="%Y%m%d")
    assert graph.x.tolist() == [[2, 123456], [31, 2543211]]


@pytest.mark.parametrize("cells", [["TRUE", "false", ""], ["Yes", "no", "NA"], ["t", "f", ""]])
def test_booleans(read, table, cells):
    graph = read(table(cells))
    assert graph.columns[0].kind == "boolean"
    np.testing.assert_array_equal(graph.x[:, 0], [1, 0, nan])


@pytest.mark.parametrize(
    "cells", [["F", "F", "M"], ["yes", "no", "maybe"], ["4G", "5G"], ["1.2.10", "10.15.7"], ["a", "b", "1"]]
)
def test_text_that_only_resembles_another_kind(read, table, cells):
    assert read(table(cells)).columns[0].kind == "category"


@pytest.mark.parametrize(
    ("good", "typo", "problem"),
    [
        ("12", "1O", "is not a number"),
        ("12", "#DIV/0!", "is not a number"),
        ("12", "1e999", "is infinite"),
        ("1.5", "2,5", "is not a number"),
        ("$5", "€5", "is not a number in $"),
        ("2024-01-31", "2024-02-30", "is not a date"),
        ("2024-01-31", "2024-01-31 25:61", "is not a date"),
        ("2024-01-31", "soon", "is not a date"),
        ("31/01/2024", "01/31/2024", "is not a date"),
        ("true", "ture", "is not true or false"),
    ],
)
def test_a_typo_never_makes_a_category(refusal, table, good, typo, problem):
    assert f"line 4, column 'v': '{typo}' {problem}" in refusal(table([good, good, typo]))


def test_a_typo_outside_the_sample_is_found(refusal, table):
    assert "line 6002" in refusal(table([*range(3000), *range(3000), "x"]))


@pytest.mark.parametrize(
    "text",
    [
        "id,v\na,5.577 €\nb,307 €\n",
        "id\tv\na\t5.577 EUR\nb\t307 EUR\n",
        "id,v,w\na,5.577 €,0.25\nb,307 €,0.5\n",
        "id,v\na,5.577 km\nb,307 km\n",
    ],
)
def test_three_digits_after_a_point_are_open_beside_a_unit(read, refusal, text):
    assert "could have a decimal mark or a thousands separator" in refusal(text)
    assert read(text, decimal="comma").x[:, 0].tolist() == [5577, 307]
    assert read(text, decimal="point").x[:, 0].tolist() == [5.577, 307]


@pytest.mark.parametrize("zone", ["BST", "IST", "CST", "ast"])
def test_an_ambiguous_zone_is_refused(read, refusal, table, zone):
    cells = ["1970-01-02 12:00:00 UTC", f"1970-01-02 13:00:00 {zone}"]
    for options in ({}, {"date_format": "%Y-%m-%d %H:%M:%S %Z"}):
        message = refusal(table(cells), **options)
        assert "line 3" in message
        assert f"the time zone {zone.upper()}, which means different zones" in message
    for remedy in ("+01:00", "Europe/London"):
        assert read(table(cells).replace(zone, remedy)).x[:, 0].tolist() == [1.5, 1.5]


def test_a_zone_inside_a_format(read, table):
    graph = read(table(["Fri Jan 02 08:00:00 EDT 1970"]), date_format="%a %b %d %H:%M:%S %Z %Y")
    assert graph.x.item() == 1.5


@pytest.mark.parametrize(
    "cells",
    [
        ["0"] * 60 + ["acorn", "birch"] * 20,
        ["2 years", "3 years", "4 years", "over 5"] * 25,
        ["1", "2", "3"] * 30 + ["4+"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["6 months", "1 year", "2 years"] * 10,
        ["true", "false", "unknown"] * 10,
    ],
)
def test_bands_and_words_beside_a_few_numbers_are_categories(read, table, cells):
    assert read(table(cells)).columns[0].categories == tuple(sorted(set(cells)))


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2, 3] * 100 + ["twp"] * 2,
        [1, 2, 3] * 20 + ["1O"] * 10,
        [1, 2, 3] * 20 + ["#DIV/0!"] * 10,
        ["$1", "$2"] * 20 + ["€2"] * 10,
        [*range(100)] * 2 + ["unknown"] * 20,
    ],
)
def test_repeated_typos_are_no_bands(refusal, table, cells):
    assert f"'{cells[-1]}' is not a number" in refusal(table(cells))
