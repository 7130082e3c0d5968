import numpy as np
import pytest

from nrgl_lightning.data.events import NEVER, Clock, EventLog
from nrgl_lightning.data.label_events import DATED, REVIEW, LabelEvents
from nrgl_lightning.data.spans import as_reports, standing_spans


def spans_of(*events):
    return standing_spans(*np.array(events, np.int64).reshape(-1, 4).T)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], []),
        ([(0, 0, 9, DATED), (0, 1, 5, DATED)], [(0, 1, 5, 9), (0, 0, 9, NEVER)]),
        ([(0, 1, 5, DATED), (0, 1, 9, DATED)], [(0, 1, 5, NEVER)]),
        ([(0, 1, 5, DATED), (0, 0, 5, DATED)], [(0, 0, 5, NEVER)]),
        ([(0, 1, 5, DATED), (0, 0, 9, 0)], [(0, 1, 5, NEVER)]),
        ([(0, 0, 5, REVIEW), (0, 1, 9, DATED), (0, 1, 2, DATED)], [(0, 1, 2, 5), (0, 0, 5, NEVER)]),
        ([(0, 1, 5, 0), (0, 0, NEVER, REVIEW), (1, 1, NEVER, 0)], [(0, 1, 5, NEVER)]),
    ],
)
def test_which_event_stands(events, expected):
    assert list(zip(*spans_of(*events), strict=True)) == expected


def test_a_row_has_its_highest_event_before_each_moment():
    events = np.random.default_rng(0).integers([0, -1, 0, 0], [200, 2, 8, 4], (600, 4))
    rows, labels, since, until = spans_of(*events)
    for now in range(10):
        ranked = sorted(events.tolist(), key=lambda event: (event[3], event[2]))
        expected = {row: label for row, label, tick, _ in ranked if tick < now}
        stands = (since < now) & (now <= until)
        assert list(zip(rows[stands], labels[stands], strict=True)) == sorted(expected.items())
    assert ((np.diff(rows) > 0) | (np.diff(labels) != 0)).all()


def test_reports_hold_only_evidence():
    spans = spans_of((0, 1, 2, 1), (0, 0, 4, 1), (1, 0, 3, 1), (1, -1, 5, 1), (3, 1, 6, 1))
    reports, ticks, superseded = as_reports(spans, 4, frauds_only=False)
    np.testing.assert_array_equal(reports, [0, np.nan, np.nan, 1])
    assert ticks.tolist() == [4, NEVER, NEVER, 6]
    assert [array.tolist() for array in vars(superseded).values()] == [[0, 1], [1, 0], [2, 3], [4, 5]]
    reports, ticks, superseded = as_reports(spans, 4, frauds_only=True)
    np.testing.assert_array_equal(reports, [np.nan, np.nan, np.nan, 1])
    assert ticks.tolist() == [NEVER, NEVER, NEVER, 6]
    assert [array.tolist() for array in vars(superseded).values()] == [[0], [1], [2], [4]]
    assert as_reports(spans_of((0, 1, 2, 1)), 1, frauds_only=True)[2] is None


def test_rows_take_their_events_with_them():
    events = LabelEvents(*np.array([(0, 1, 2, 1), (1, 1, 3, 0), (2, 1, 4, 1), (0, 0, 2, 3)]).T)
    taken = EventLog(Clock(), np.arange(4), events=events).take(np.array([3, 2, 0])).events
    assert list(zip(*vars(taken).values(), strict=True)) == [(2, 1, 2, 1), (1, 1, 4, 1), (2, 0, 2, 3)]
