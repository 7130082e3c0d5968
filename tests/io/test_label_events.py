"""What the labels mean, in each of the ways in which teams keep them."""

import re

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError, Scorer
from tests.helpers import refused
from tests.payments import DAY, END, LINKS, apart, data_of, evidence, payments, taught, tick, with_verdicts
from tests.runs import fit, said

pytestmark = pytest.mark.usefixtures("own_folder")
LOG = payments()
SOME = np.random.default_rng(0).random(len(LOG)) < 0.01
ROWS, EVENTS = apart(LOG)
CHARGEBACKS = EVENTS.drop(columns="label")
LINKED = f"--data.link_by=[{', '.join(LINKS)}]"


def question(source, **options):
    with pytest.raises(InputError) as caught:
        _ = data_of(source, **options).parts
    return caught.value


@pytest.mark.parametrize(
    "log",
    [
        with_verdicts(LOG, True, 20 * DAY),
        with_verdicts(LOG, SOME, 0 * DAY),
        with_verdicts(LOG, SOME, 0 * DAY).fillna({"label": 0}),
        LOG.assign(label=LOG.label.fillna(0), label_time=LOG.label_time.fillna(LOG.time + 20 * DAY)),
        LOG.assign(label=LOG.label.map({1: "Chargeback"}).mask(SOME & LOG.label.isna(), "cleared")),
    ],
    ids=["all dated", "a few verdicts", "a few dated zeros", "dated in advance", "words"],
)
def test_verdicts_on_normal_rows_teach_what_the_reports_alone_do(log):
    np.testing.assert_equal(taught(data_of(log)), taught(data_of(LOG)))


def test_verdicts_without_times_raise_the_question_of_blanks():
    log = with_verdicts(LOG, SOME, DAY).drop(columns="label_time")
    assert question(log).fix == {"data.blank_labels": "unreported"}
    assert data_of(log, blank_labels="unreported").source_graph.labels.tolist() == LOG.label.fillna(0).tolist()
    assert data_of(log, blank_labels="unknown").source_graph.labels.tolist() == log.label.fillna(-1).tolist()


def test_a_mostly_blank_log_is_asked_about_and_a_mostly_blank_table_is_not():
    log = with_verdicts(LOG, LOG.index % 4 == 0, DAY).drop(columns="label_time")
    assert "blank_labels='unreported'" in str(question(log))
    assert data_of(log.drop(columns="time")).source_graph.labels.tolist() == log.label.fillna(-1).tolist()


@pytest.mark.parametrize("word", ["-1", "Pending"])
def test_an_open_case_is_unknown_beside_unreported_rows(word):
    is_open = SOME & LOG.label.isna()
    labels = data_of(LOG.assign(label=LOG.label.map({1: "1"}).mask(is_open, word))).source_graph.labels
    assert labels.tolist() == LOG.label.fillna(0).mask(is_open, -1).tolist()


def test_slow_verdicts_beside_unknown_blanks_leave_young_rows_out_whatever_their_class():
    data = data_of(with_verdicts(LOG, True, 20 * DAY), blank_labels="unknown")
    age = data.training_date - data.graph.log.ticks[data.known.nodes]
    assert age.min() >= 20 * 86_400_000_000
    old = LOG[LOG.time.map(tick) <= data.training_date - age.min()]
    assert float(data.known.labels.double().mean()) == pytest.approx(old.label.notna().mean())


@pytest.mark.parametrize("dated", [LOG.time, LOG.time.dt.floor("D")], ids=["to the second", "by day"])
@pytest.mark.parametrize("as_file", [False, True])
def test_labels_dated_at_their_events_ask_how_long_labels_take(dated, as_file):
    log = LOG.assign(label=LOG.label.fillna(0), label_time=dated)
    source, labels = apart(log) if as_file else (log, None)
    assert "how long labels really take" in str(question(source, labels=labels))
    for delay in ("0s", "5d"):
        wanted = taught(data_of(log.drop(columns="label_time"), label_delay=delay))
        np.testing.assert_equal(taught(data_of(source, labels=labels, label_delay=delay)), wanted)


def test_kinds_of_fraud_are_offered_and_read_as_a_list():
    log = LOG.assign(label=LOG.label.fillna(0) * (1 + LOG.index % 3))
    assert question(log).fix == {"data.anomaly_label": ["1", "2", "3"]}
    np.testing.assert_equal(taught(data_of(log, anomaly_label=[1, 2, 3])), taught(data_of(LOG)))


def test_a_word_of_no_known_class_is_never_offered_as_fraud_beside_frauds():
    log = LOG.assign(label=LOG.label.map({1: "fraud"}).mask(SOME, "refunded"))
    assert question(log).fix == {"data.unknown_label": "refunded"}


def test_a_reversal_undoes_a_chargeback_from_its_time_on():
    first = EVENTS.iloc[0]
    undone = END - 2.5 * DAY
    data = data_of(
        ROWS, labels=[CHARGEBACKS, pd.DataFrame({"id": [first.id], "label": "cleared", "label_time": undone})]
    )
    node = EVENTS.index[0]
    assert [span for span in evidence(data.graph) if span[0] == first.id] == [
        (first.id, tick(first.label_time), 1, tick(undone))
    ]
    assert (data.source_graph.labels[node], data.given_labels[node], data.with_all_labels().given_labels[node]) == (
        0,
        1,
        0,
    )


def undoing(label, when):
    """An event for the first fraud."""
    return pd.DataFrame({"id": EVENTS.id[:1], "label": label, "label_time": when})


def test_the_refit_learns_a_reversal_that_came_after_the_last_row():
    data = data_of(ROWS, labels=[CHARGEBACKS, undoing("Reversed", END + 3.5 * DAY)])
    assert (data.given_labels[EVENTS.index[0]], data.with_all_labels().given_labels[EVENTS.index[0]]) == (1, 0)


def test_a_case_that_is_reopened_later_leaves_the_backtest_as_it_was():
    data = data_of(ROWS, labels=[CHARGEBACKS, undoing("pending", END - 0.5 * DAY)])
    for name in ("train", "val"):
        np.testing.assert_equal(taught(data)[name], taught(data_of(LOG))[name])
    assert EVENTS.index[0] not in data.with_all_labels().known.nodes


@pytest.mark.parametrize("options", [{}, {"label_delay": "1h"}])
def test_a_label_file_dates_the_column_that_shows_todays_state(options):
    data = data_of(ROWS.assign(label=LOG.label.fillna(0)), labels=CHARGEBACKS, **options)
    np.testing.assert_equal(taught(data), taught(data_of(LOG)))


def test_a_reversal_keeps_its_time_beside_frauds_that_are_dated_at_their_rows():
    instant = CHARGEBACKS.assign(label_time=LOG.time)
    data = data_of(ROWS, labels=[instant, undoing(0, END - 2.5 * DAY)], label_delay="2d")
    first = LOG.loc[EVENTS.index[0]]
    assert (first.id, tick(first.time + 2 * DAY), 1, tick(END - 2.5 * DAY)) in evidence(data.graph)


def test_a_late_report_does_not_change_what_was_read_before_it():
    undated = LOG.drop(columns="label_time")
    late = pd.DataFrame({"id": ["p0"], "label": 1, "label_time": END - 2.5 * DAY})
    assert pd.isna(LOG.label[0])
    spans = evidence(data_of(undated, labels=late, label_delay="2d").graph)
    assert ("p0", tick(LOG.time[0] + 2 * DAY), 0, tick(END - 2.5 * DAY)) in spans


def test_a_saved_schema_reads_each_label_file_with_its_own_times():
    files = [EVENTS[:5].drop(columns="label_time"), EVENTS[5:]]
    trained = data_of(ROWS, labels=files, label_delay="1d")
    again = data_of(ROWS, labels=files)
    again.follow(trained.dataset.schema, trained.rules)
    assert evidence(again.graph) == evidence(trained.graph)


@pytest.mark.parametrize("column", [{"reversed_at": END}, {"is_reversed": np.arange(len(EVENTS)) % 9 == 0}, {}])
def test_reversals_that_are_no_rows_with_a_label_are_refused_without_an_option(column):
    name = "chargebacks.csv" if column else "reversals.csv"
    CHARGEBACKS.assign(**column).to_csv(name, index=False)
    error = question(ROWS, labels=name)
    assert "a row of its own" in str(error) and not error.fix


def test_a_usual_word_for_fraud_is_never_offered_as_normal():
    events = EVENTS.assign(label=np.where(np.arange(len(EVENTS)) % 4, "chargeback", "won"))
    assert question(ROWS, labels=events).fix == {"data.unknown_label": "won"}
    assert question(ROWS, labels=events.assign(label=1 + (events.label == "won"))).fix == {
        "data.anomaly_label": ["1", "2"]
    }


def test_an_undated_zero_never_undoes_a_chargeback():
    data = data_of(ROWS.assign(label=0), labels=CHARGEBACKS, label_delay="20d")
    assert evidence(data.graph) == evidence(data_of(LOG).graph)
    assert data.source_graph.labels.sum() == len(CHARGEBACKS)


def test_times_order_the_labels_of_rows_that_have_none():
    events = pd.DataFrame(
        {
            "id": ["p1", "p0", "p0", "p1"],
            "label": [1, 0, 1, 0],
            "label_time": ["2025-03-02", "2025-03-09"] + ["2025-03-01"] * 2,
        }
    )
    for labels in (events, [events[:2], events[2:]]):
        data = data_of(ROWS.drop(columns="time"), labels=labels, blank_labels="unknown")
        assert data.source_graph.labels[:3].tolist() == [0, 1, -1]


def test_unknown_ids_are_counted_and_named_and_stop_the_run_if_they_are_most():
    few = CHARGEBACKS.assign(id=["x1", "x2", *CHARGEBACKS.id[2:]])
    graph = data_of(ROWS, labels=few).source_graph
    assert graph.labels.sum() == len(few) - 2
    assert any(
        f"2 of {len(few)} rows name an id that is not in the data: 'x1', 'x2'" in line for line in graph.warnings
    )
    most = CHARGEBACKS.assign(id=CHARGEBACKS.id.where(np.arange(len(few)) % 3 == 0, "x" + CHARGEBACKS.id))
    assert "name an id that is not in the data" in str(question(ROWS, labels=most))


def test_a_long_list_of_chargebacks_serves_a_short_window_of_rows():
    recent = LOG.time > END - 20 * DAY
    assert (
        data_of(ROWS[recent], labels=CHARGEBACKS).source_graph.labels.tolist() == LOG.label[recent].fillna(0).tolist()
    )


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (pd.concat([EVENTS, EVENTS[:1].assign(label=0)]), "contradicts the label for the same id on row 1"),
        (
            EVENTS.assign(label_time=EVENTS.label_time - 30 * DAY),
            "row 1, column 'label_time'.* is before the row's 'time'",
        ),
        (EVENTS.assign(label=["huh", *EVENTS.label[1:].astype(str)]), "row 1, column 'label': 'huh' is not a label"),
    ],
)
def test_a_bad_label_file_is_refused_by_its_row(events, message):
    with pytest.raises(InputError, match=message):
        _ = data_of(ROWS, labels=events).parts


def test_labels_need_ids_to_name_their_rows():
    assert "a label file needs ids" in str(question(ROWS.drop(columns="id"), labels=CHARGEBACKS))


def test_the_cache_keeps_the_events_and_notices_a_grown_label_file():
    ROWS.to_csv("rows.csv", index=False)
    for events in (CHARGEBACKS[:-20], CHARGEBACKS):
        events.to_csv("labels.csv", index=False)
        for _ in range(2):
            cached = data_of("rows.csv", labels="labels.csv", cache="cache")
            np.testing.assert_equal(taught(cached), taught(data_of(ROWS, labels=events)))
            assert cached.dataset.schema == data_of("rows.csv", labels="labels.csv").dataset.schema


def test_a_review_outranks_a_report_from_its_time_on():
    fraud, normal = LOG[LOG.label == 1].iloc[0], LOG[LOG.label.isna()].iloc[0]
    when = [fraud.time + pd.Timedelta(hours=1), normal.time + DAY]
    reviews = pd.DataFrame({"ID": [fraud.id, normal.id], "Verified Label": ["ok", "fraud"], "Reviewed At": when})
    before, after = (set(evidence(data_of(LOG, reviews=given).graph)) for given in (None, reviews))
    assert (before - after, after - before) == (
        {(fraud.id, tick(fraud.label_time), 1, None)},
        {(normal.id, tick(when[1]), 1, None)},
    )


def test_a_backtest_does_not_learn_a_verdict_from_its_test_period():
    reviews = pd.DataFrame({"id": ["p0", "p1"], "verified_label": 1, "label_time": [LOG.time[1] + DAY, END + DAY]})
    data = data_of(LOG, reviews=reviews)
    assert (data.known_reviews.nodes.tolist(), data.with_all_labels().known_reviews.nodes.tolist()) == ([0], [0, 1])


@pytest.mark.parametrize("timed", [False, True])
def test_answers_for_unlabelled_rows_train(timed):
    table = LOG.drop(columns=["label_time", *([] if timed else ["time"])]).assign(label=LOG.label.fillna(0))
    table.loc[:19, "label"] = -1
    data = data_of(table, reviews=pd.DataFrame({"id": table.id[:10], "verified_label": [1, 0] * 5}))
    assert data.given_labels[:20].tolist() == [1, 0] * 5 + [-1] * 10
    assert sorted(data.known.nodes[data.known.verified].tolist()) == list(range(10))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from_files")
    CHARGEBACKS[CHARGEBACKS.label_time <= LOG.time[1199]].to_csv(folder / "chargebacks.csv", index=False)
    return fit(ROWS[:1200], LINKED, "--data.labels", folder / "chargebacks.csv", folder=folder)


def test_label_files_serve_every_command_and_python(run):
    CHARGEBACKS.to_csv("now.csv", index=False)
    today = ROWS[1200:]
    scores = run.predict(today, "--data.history", run.source, "--data.labels=now.csv").score
    joined = run.ensemble.score(LOG[1200:], history=LOG[:1200])
    assert scores.tolist() == pytest.approx(joined.tolist())
    assert run.ensemble.score(today, history=run.source, labels="now.csv").tolist() == joined.tolist()
    scorer = Scorer(run.checkpoint, run.source, labels="now.csv")
    assert scorer.score(today.iloc[0].to_dict()) == pytest.approx(float(joined[0]), abs=1e-5)

    later = ("--ckpt_path", run.checkpoint, "--data.source=new.csv", "--data.history", run.source)
    assert f'"test/anomalies": {LOG.label[1200:].sum()}' in said("test", *later, "--data.labels=now.csv")
    assert f"scores {joined[0]:.3f}" in said("explain", *later, "--data.labels=now.csv", "--id=p1200")
    assert "--data.labels" in refused("test", *later)
    with pytest.warns(UserWarning, match="has a known label.*--data.labels"):
        said("predict", *later)
    assert "is the input" in refused("predict", *later, "--data.labels=now.csv", "--out=now.csv", "--overwrite")


def test_reviews_are_evidence_in_predict(run):
    today = ROWS[1200:]
    shop = today.shop[~today.shop.isin(["s0", "s1", "s2"])].iloc[0]
    reviewed = ROWS[:1200].query("shop == @shop").tail(15)
    pd.DataFrame({"id": reviewed.id, "verified_label": 1}).to_csv("answers.csv", index=False)
    options = ("--data.history", run.source, "--data.labels", run.folder / "chargebacks.csv")
    plain, told = (run.predict(today, *options, *more).score for more in ((), ("--data.reviews=answers.csv",)))
    as_events = pd.DataFrame({"id": reviewed.id, "label_time": LOG.time[1199]})
    wanted = run.ensemble.score(today, history=run.source, labels=[run.folder / "chargebacks.csv", as_events])
    assert told.tolist() == pytest.approx(wanted.tolist())
    assert told[today.id[today.shop == shop]].mean() > plain[today.id[today.shop == shop]].mean()


def test_options_that_no_score_depends_on_are_named(recwarn):
    table = LOG.drop(columns="label_time").fillna({"label": 0})
    run = fit(table[:600], "--model.refit=false")
    pd.DataFrame({"id": ["p0"], "verified_label": 1}).to_csv("answers.csv", index=False)

    def named(*options):
        recwarn.clear()
        said("predict", "--ckpt_path", run.checkpoint, *options)
        return re.findall(r"do not depend on (--data.\w+)", " ".join(str(one.message) for one in recwarn))

    assert named("--data.reviews=answers.csv", "--data.noise_rate=0.1") == ["--data.reviews", "--data.noise_rate"]
    assert named("--config=run/config.yaml") == []
