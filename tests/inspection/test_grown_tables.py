"""Audits, queues and answers, after the table has gained or lost rows."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError, audit, review_queue
from tests.helpers import fit, quiet_data
from tests.payments import LINKS, apart, data_of, payments
from tests.runs import customers

LOG = payments()
OLD = 1300
THEN = LOG.assign(**{name: LOG[name].where(LOG.label_time <= LOG.time[OLD - 1]) for name in ("label", "label_time")})[
    :OLD
]


def newest_first(log):
    return log.drop(columns="id")[::-1]


@pytest.fixture(scope="module")
def unnamed():
    """A model of a log without ids, and its queue, answered with the row's amount in place of a label."""
    model = fit(quiet_data(newest_first(THEN), link_by=LINKS), epochs=1)
    queue = pd.DataFrame(review_queue(model, model.data(newest_first(THEN)), 60))
    amounts = newest_first(THEN).amount.to_numpy()[queue.id.astype(int)]
    return model, queue.assign(verified_label=(amounts > 50).astype(int))


def test_answers_find_their_rows_after_the_row_numbers_have_shifted(unnamed):
    _, queue = unnamed
    later = newest_first(LOG)
    reviews = data_of(later, reviews=queue).dataset.reviews
    assert sorted(reviews.nodes) == sorted(queue.id.astype(int) + len(LOG) - OLD)
    assert reviews.answers.tolist() == (later.amount.to_numpy()[reviews.nodes] > 50).tolist()


def test_a_queue_without_keys_is_refused_once_the_rows_have_shifted(unnamed):
    queue = unnamed[1].drop(columns="row_key")
    assert len(data_of(newest_first(THEN), reviews=queue).dataset.reviews) == 60
    with pytest.raises(InputError, match="The rows have moved"):
        _ = data_of(newest_first(LOG), reviews=queue).dataset


def test_answers_for_rows_that_have_left_are_counted():
    reviews = pd.DataFrame({"id": LOG.id[95:120], "verified_label": 0})
    data = data_of(LOG[100:], reviews=reviews)
    assert data.known_reviews.nodes.tolist() == list(range(20))
    assert any("5 of 25 rows name an id that is not in the data: 'p95'" in line for line in data.source_graph.warnings)


def test_an_audit_of_a_grown_table_names_rows_by_their_new_numbers(unnamed):
    model, _ = unnamed
    before = audit(model, model.data(newest_first(THEN)), ordered=False)
    with pytest.warns(UserWarning, match="200 rows were added"):
        after = audit(model, model.data(newest_first(LOG)), ordered=False)
    assert (after["id"].astype(int) - before["id"].astype(int) == len(LOG) - OLD).all()
    np.testing.assert_equal(after["suspicion"], before["suspicion"])


@pytest.mark.filterwarnings("ignore:Warning")
@pytest.mark.parametrize("kind", ["log", "label file", "no test part", "plain table"])
def test_audit_and_queue_work_on_a_table_that_has_grown(kind):
    options = {"link_by": LINKS} | ({"fractions": (0.8, 0.2, 0)} if kind == "no test part" else {})
    old, new = ((table, {}) for table in (THEN, LOG))
    if kind == "label file":
        old, new = ((rows, {"labels": events}) for rows, events in map(apart, (THEN, LOG)))
    if kind == "plain table":
        old, new, options = (customers(900)[:700], {}), (customers(900), {}), {}
    model = fit(quiet_data(old[0], **old[1], **options), epochs=1)
    for answer in (audit, lambda model, data: review_queue(model, data, 30)):
        np.testing.assert_equal(*(answer(model, model.data(source, **more)) for source, more in (old, new)))
    with pytest.raises(InputError, match="Train on it first"):
        audit(model, model.data(new[0][5:], **new[1]))
