import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.output import write_table
from nrgl_lightning.io.read.reviews import has_answers, with_reviews
from nrgl_lightning.io.table_options import TableOptions

IDS = ["a", "b", "c", "d"]
HEADER = "id,chance,verified_label\n"


def read_reviews(sources, ids, options):
    graph = Graph("rows", ids, np.zeros((len(ids), 0)), (), {}, np.zeros(len(ids), np.int8))
    return with_reviews(Dataset.of(graph), sources, options).reviews


@pytest.fixture
def read(tmp_path):
    """Read files with these texts, and give each answered id's answer and chance."""

    def read(*texts, ids=IDS, **options):
        paths = [tmp_path / f"queue{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        reviews = read_reviews(paths, np.array([name.encode() for name in ids]), TableOptions(**options))
        chances = [None if np.isnan(chance) else round(chance, 6) for chance in reviews.chances.tolist()]
        return {ids[node]: pair for node, *pair in zip(reviews.nodes, reviews.answers.tolist(), chances, strict=True)}

    return read


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_a_written_queue_comes_back(tmp_path, suffix):
    names = ["=1+1", "-x", "@b", "+49", "-5", "'quoted", "007", "7", "a,b;c", 'say "x"', "Zoë", "NA", "1.0", "1"]
    ids = np.array([name.encode() for name in names])
    path = tmp_path / f"queue{suffix}"
    columns = {"id": ids[::-1], "chance": np.full(len(ids), 1e-5)}
    write_table(path, columns | {"verified_label": np.full(len(ids), np.nan)})
    assert not has_answers(path)
    assert len(read_reviews(path, ids, TableOptions())) == 0
    answers = np.arange(len(ids)) % 2
    write_table(path, columns | {"verified_label": answers[::-1]})
    assert has_answers(path)
    reviews = read_reviews(str(path), ids, TableOptions())
    assert reviews.nodes.tolist() == list(range(len(ids)))
    assert reviews.answers.tolist() == answers.tolist()
    assert reviews.chances == pytest.approx(1e-5)


def test_reads_what_a_spreadsheet_saves(read):
    text = (
        "\ufeffNote;Verified_Label;CHANCE;ID\r\nx; Fraud ;0,125;d\r\n;no;2,5E-01;a\r\n\r\n;TRUE;50%;c\r\n;0,0;1;b\r\n"
    )
    assert read(text) == {"a": [0, 0.25], "b": [0, 1], "c": [1, 0.5], "d": [1, 0.125]}


def test_reads_a_data_frame():
    frame = pd.DataFrame({"id": [2.0, 0.0, 1.0], "verified_label": [1, None, 0]})
    reviews = read_reviews(frame, np.array([b"0", b"1", b"2"]), TableOptions())
    assert (reviews.nodes.tolist(), reviews.answers.tolist()) == ([1, 2], [0, 1])
    assert not reviews.drawn.any()


def test_the_users_own_words_come_first(read):
    text = "id,verified_label\na,Chargeback\nb,1\nc,open\n"
    assert read(text, anomaly_label="chargeback", normal_label="1", unknown_label="open") == {
        "a": [1, None],
        "b": [0, None],
    }
    with pytest.raises(InputError, match="'0' is not an answer"):
        read("id,verified_label\na,0\n", anomaly_label="2", normal_label="1")


def test_rounds_and_unanswered_rows_change_the_chances(read):
    first = HEADER + "a,0.5,1\nb,0.5,\n"
    assert read(first) == {"a": [1, 0.25]}
    assert read(first, HEADER + "c,0.25,0\n") == {"a": [1, 0.4], "c": [0, 0.5]}
    assert read(first, "id,verified_label\nb,1\n") == {"a": [1, 0.25], "b": [1, None]}


def test_copies_of_a_queue_are_one_round(read):
    one = HEADER + "a,0.123456,1\nb,0.5,\n"
    assert read(one, one) == read(one)
    assert read(one, HEADER + "b,0.5,0\na,0.12345,\n") == {"a": [1, 0.123456], "b": [0, 0.5]}


def test_lost_leading_zeros_are_matched_or_refused(read):
    assert set(read(HEADER + "7,,1\n0,,1\n12,,0\n", ids=["007", "000", "12"])) == {"007", "000", "12"}
    with pytest.raises(InputError, match=r"line 2.*'7' fits several ids"):
        read(HEADER + "7,,1\n", ids=["007", "7"])
    assert set(read(HEADER + "'7,,1\n", ids=["007", "7"])) == {"7"}
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        read(HEADER + "1.23457E+15,,1\n", ids=["1234567890123456"])


def test_all_problems_are_named_by_file_and_line(read):
    first = HEADER + "a,0.5,1\n\nz,0.5,1\nb,1.5,0\nc,0.5,perhaps\nd,x,\n,0.5,1\n"
    with pytest.raises(InputError) as caught:
        read(first, HEADER + "b,0,\na,0.5,0\n", "id,answer\na,1\n")
    message = str(caught.value)
    assert "\n" not in message
    for part in (
        "6 problems",
        "queue0.csv, line 5, column 'chance': '1.5' is not a chance",
        "queue0.csv, line 6, column 'verified_label': 'perhaps' is not an answer",
        "queue0.csv, line 7, column 'chance'",
        "queue1.csv, line 2, column 'chance'",
        "queue1.csv, line 3, column 'verified_label': '0' contradicts",
        "queue0.csv, line 2. Keep",
        "queue2.csv: has no column 'verified_label'",
    ):
        assert part in message


def test_a_wrong_file_gives_a_short_message(read, tmp_path):
    with pytest.raises(InputError, match=r"100 of 100 rows name an id that is not in the data: .* and 95 more"):
        read(HEADER + "".join(f"x{number},0.5,1\n" for number in range(100)))
    with pytest.raises(InputError, match="cannot be read"):
        read_reviews(tmp_path / "absent.csv", np.array([b"a"]), TableOptions())
    assert read(HEADER) == read() == {}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", False),
        (b"id,score\na,1\n", False),
        (b"id;verified_label\na;\nb; \n", False),
        (b"ID;Verified_Label\na;\nb;ask Tom\n", True),
        ("id,verified_label\né,1\n".encode("cp1252"), True),
        ("id\tverified_label\na\t1\n".encode("utf-16"), True),
        (b'id,verified_label\na,1,"broken\n', True),
    ],
)
def test_has_answers(tmp_path, content, expected):
    path = tmp_path / "queue.csv"
    assert not has_answers(path)
    path.write_bytes(content)
    assert has_answers(path) == expected
