"""Every sentence of every history feature is parsed, and checked against the table's rows with plain Python."""

import math
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from statistics import median
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.label_events import LabelEvents
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.times import TimeFeatures
from tests.features.history.logs import with_events
from tests.features.sentences import NUMBER, UNIT, graph_of, read, sentences, shows

START = pd.Timestamp("2024-01-01")
LINKS = {"link_by": ["card", "{shop}"]}
KINDS = {
    "label times": {**LINKS, "blank_labels": "unknown"},
    "only frauds": LINKS,
    "reversals": {**LINKS, "label_delay": 7},
    "parties": {"parties": ["{shop}", "card"], "label_delay": "2d"},
    "numbers": {**LINKS, "label_delay": 7},
    "fractions": {**LINKS, "label_delay": 2.5},
    "years": {**LINKS, "label_delay": "30d"},
}


def raw_log(kind, size=220):
    """A table, and its rows with times in seconds or units. It has ties, hubs, rare entities and empty cells."""
    rng = np.random.default_rng(1)
    step = {"numbers": 1, "reversals": 1, "fractions": 0.25, "years": 20 * 86_400}.get(kind, 6 * 3600)
    time = rng.integers(160, size=size) * step
    label = rng.choice([0, 1, np.nan], size, p=[0.6, 0.3, 0.1])
    delay = {"parties": 2 * 86_400, "numbers": 7, "reversals": 7, "fractions": 2.5, "years": 30 * 86_400}.get(kind)
    known = time + (delay or rng.choice([0, 1, 4, 9, 70], size) * step)
    if kind == "only frauds":
        label[label == 0] = np.nan
    if not delay:
        known += known % 86_400 == 0  # a label at midnight would count from the end of its day
    known = np.where(np.isnan(label), np.nan, known)
    table = pd.DataFrame({"id": range(size), "time": time, "label": label})
    for name in LINKS["link_by"]:
        table[name] = [f"e{code % 25}" if rng.random() > 0.06 else None for code in rng.zipf(1.3, size)]
    table["amount"] = rng.lognormal(5, 2, size).round(2) * rng.choice(
        [1, -1, 0, np.nan], size, p=[0.7, 0.05, 0.05, 0.2]
    )
    rows = [SimpleNamespace(**row, cells=row) for row in table.assign(known=known).to_dict("records")]
    for row in rows:
        row.events = [] if math.isnan(row.label) else [(row.known, row.label)]
        while kind == "reversals" and row.events and rng.random() < 0.5:
            known, label = row.events[-1]
            row.events.append(
                (known + rng.integers(1, 30), rng.choice([other for other in (-1, 0, 1) if other != label]))
            )
    if kind not in ("numbers", "fractions", "reversals"):
        table["time"] = START + pd.to_timedelta(time, "s")
    if not delay:
        table["label_time"] = START + pd.to_timedelta(known, "s")
    return table, rows


def earlier(rows, row, key, by):
    """The rows before `row` whose `key` columns hold its values of `by`, in the order of time."""
    wanted = [row.cells[name] for name in by]
    found = [other for other in rows if other.time < row.time and [other.cells[name] for name in key] == wanted]
    return sorted(found, key=lambda other: other.time)


def at(row, time):
    """`row` with the label that it had at `time`, and from when that was known."""
    known, label = max((event for event in row.events if event[0] < time), default=(math.nan, -1))
    return SimpleNamespace(**vars(row) | {"known": known, "label": label})


class Check:
    """One row's past. Each method's docstring is a sentence, and the method says whether that sentence is true."""

    def __init__(self, rows, row, key, by):
        self.rows, self.row, self.key = rows, row, key
        self.past = earlier(rows, row, key, by)
        self.labelled = [then for other in self.past if (then := at(other, row.time)).label != -1]
        self.frauds = [other for other in self.labelled if other.label == 1]
        self.normal = [other for other in self.labelled if other.label == 0]

    def within(self, rows, span, clock="time"):
        return [other for other in rows if not span or self.row.time - getattr(other, clock) <= read(span)[0]]

    def amounts(self, rows, span=None):
        return [other.amount for other in self.within(rows, span) if not math.isnan(other.amount)]

    def ago(self, text, other):
        gap = self.row.time - other.time
        return gap > read(text.removeprefix("over "))[0] if text.startswith("over") else shows(text, gap)

    def gap(self, text):
        "<time> since the last event"
        return self.ago(text, self.past[-1])

    def age(self, text):
        "first seen <time> ago"
        return self.ago(text, self.past[0])

    def count(self, count, span):
        "<events>"
        return shows(count, len(self.within(self.past, span))) and count != "0"

    def rate(self, count, text):
        "<n> earlier events?, starting <time> ago"
        return shows(count, len(self.past)) and shows(text, self.row.time - self.past[0].time)

    def usual(self, count, span, middle):
        "the median of <amounts> is <n>"
        amounts = self.amounts(self.past, span)
        return shows(count, len(amounts)) and shows(middle, median(amounts))

    def against(self, amount, middle, count, span):
        "this amount is <n>, against a median of <n> for <amounts>"
        return read(amount)[0] == self.row.amount and self.usual(count, span, middle)

    def largest(self, count, span, most, middle):
        "the largest of <amounts> is <n>, against a median of <n> for all earlier ones"
        amounts = self.amounts(self.past, span)
        return (
            shows(count, len(amounts)) and shows(most, max(amounts)) and shows(middle, median(self.amounts(self.past)))
        )

    def no_amount(self):
        "this event has no amount"
        return math.isnan(self.row.amount)

    def no_amounts(self):
        "no earlier event has an amount"
        return not self.amounts(self.past)

    def share(self, frauds, count, span):
        "<n> of <events> (?:is a known fraud|are known frauds)"
        return shows(frauds, len(self.within(self.frauds, span))) and frauds != "0" and self.count(count, span)

    def reported(self, count, noun, span):
        "<n> (fraud|label)s? became known (?:in the last <span>|earlier)"
        reports = self.frauds if noun == "fraud" else self.labelled
        return shows(count, len(self.within(reports, span, "known"))) and count != "0"

    def no_frauds(self, count, what):
        "(?:none of <n> earlier events|no earlier event) (is a known fraud|has a known label)"
        return shows(count or "1", len(self.past)) and not (self.frauds if "fraud" in what else self.labelled)

    def last_fraud(self, text):
        "<time> since the last known fraud"
        return self.ago(text, self.frauds[-1])

    def last_normal(self, text):
        "<time> since the last event known to be normal"
        return self.ago(text, self.normal[-1])

    def no_normal(self):
        "no earlier event is known to be normal"
        return not self.normal

    def run(self, count, text):
        "the first of its last <n> known frauds was <time> ago"
        return self.ago(text, self.frauds[-int(count)])

    def fraud_amount(self, count, middle):
        "the median of <n> amounts? of known frauds is <n>"
        return shows(count, len(self.amounts(self.frauds))) and shows(middle, median(self.amounts(self.frauds)))

    def no_fraud_amount(self):
        "no known fraud has an amount"
        return self.frauds and not self.amounts(self.frauds)

    def partners(self, some, count, span, partner, what):
        "in <n> of <events>, the (.+) (was new to it|was seen for the first time.*|already had a known fraud)"
        key = (*self.key, partner) if "new" in what else (partner,)
        events = [other for other in self.within(self.past, span) if isinstance(other.cells[partner], str)]
        pasts = [Check(self.rows, other, key, key) for other in events]
        found = sum(bool(check.frauds) if "fraud" in what else not check.past for check in pasts)
        return shows(some, found) and self.count(count, span)

    def no_number(self):
        r"in its recent events, the activity of the \D+ (?:is (?:higher|lower) than usual|raises the score)"
        return True


# The sentences that each feature may give for an entity with a past. A feature that is not listed fails the test.
SAYS = {
    "gap": "gap",
    "age": "age",
    "count": "count",
    "usual count": "rate",
    "usual amount": "usual no_amounts",
    "amount ratio": "against no_amount no_amounts",
    "amount z-score": "against no_amount no_amounts",
    "high amounts": "largest no_amounts",
    "fraud share": "share no_frauds",
    "known frauds": "reported no_frauds",
    "known labels": "reported no_frauds",
    "last fraud": "last_fraud no_frauds",
    "last normal": "last_normal no_normal",
    "run of frauds": "run last_fraud no_frauds",
    "fraud amount": "fraud_amount no_fraud_amount no_frauds",
    "new partners": "partners",
    "unseen partners": "partners",
    "partners' activity": "no_number",
    "partners' fraud share": "partners",
}
PARTS = {
    "<events>": "<n> (?:earlier events?|events? in the last <span>)",
    "<amounts>": "<n> (?:earlier amounts?|amounts? in the last <span>)",
    "<time>": f"((?:over )?{NUMBER} {UNIT})",
    "<span>": f"((?:{NUMBER} )?{UNIT})",
    "<n>": f"({NUMBER})",
}


@cache
def pattern(method):
    text = getattr(Check, method).__doc__
    for part, meaning in PARTS.items():
        text = text.replace(part, meaning)
    return re.compile(text)


def subject(title, parties):
    """From a feature's title: the columns that earlier rows match in, those of the row, and the sentence for none."""
    if " as " in title:
        name, role = title.split(" as ")
        return (role,), (name,), f"this {name} has no earlier event as {role}"
    if " to " in title:
        pair = tuple(title.split(" to "))
        return pair, pair[::-1], f"no earlier event from this {pair[0]} to this {pair[1]}"
    if " and " in title:
        pair = tuple(title.split(" and "))
        if parties:
            return pair, pair, f"no earlier event from this {parties[0]} to this {parties[1]}"
        return pair, pair, f"first time this {pair[0]} and this {pair[1]} are seen together"
    return (title,), (title,), f"first time this {title} is seen" + (f" as {title}" if parties else "")


@cache
def worded(kind):
    table, rows = raw_log(kind)
    graph = graph_of(table, **KINDS[kind])
    if kind == "reversals":
        events = [(node, label, known, 1) for node, id in enumerate(graph.ids) for known, label in rows[int(id)].events]
        graph = replace(graph, log=with_events(graph.log, LabelEvents(*np.array(events, np.int64).T)))
    history = HistoryFeatures.of(graph)
    groups = [history, TimeFeatures(parts=("hour", "weekday"))] if graph.log.clock.dates else [history]
    found = sentences(graph, groups)
    values = np.hstack([group.compute(graph) for group in groups])[np.argsort(graph.ids.astype(int))]
    names = [feature.name for group in groups for feature in group.features]
    return rows, {name: found[name] for name in names}, dict(zip(names, values.T, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_every_sentence_is_true_of_the_rows(kind):
    rows, found, _ = worded(kind)
    check_of = cache(lambda index, key, by: Check(rows, rows[index], key, by))
    used = Counter()
    for name, lines in found.items():
        title, what, scale = re.fullmatch(r"(.+): ([^,]+)(?:, (.+))?", name).groups()
        for index, (row, line) in enumerate(zip(rows, lines, strict=True)):
            if title == "time":
                moment = START + pd.Timedelta(seconds=row.time)
                hours = f"between {moment.hour:02}:00 and {moment.hour + 1:02}:00"
                words = {"hour of event": hours, "weekday of event": f"on a {moment.day_name()}"}[what]
                assert line == f"time: {words}, in UTC"
                continue
            key, by, unseen = subject(title, KINDS[kind].get("parties"))
            check = check_of(index, key, by)
            if empty := [column for column in by if not isinstance(row.cells[column], str)]:
                assert line in [f"{column} is empty" for column in empty]
                used["empty"] += 1
            elif not check.past:
                assert line == unseen
                used["unseen"] += 1
            else:
                assert line.startswith(f"{title}: ")
                matches = {method: pattern(method).fullmatch(line[len(title) + 2 :]) for method in SAYS[what].split()}
                (method,) = [method for method, match in matches.items() if match]
                assert getattr(check, method)(*matches[method].groups()), (name, row.id, line)
                if window := re.search(f"in the last {PARTS['<span>']}", line):
                    assert read(window[1])[0] >= read(scale)[0]
                used[method] += 1
    absent = {"last_normal", "no_normal"} if kind == "only frauds" else set()
    assert set(used) == {"empty", "unseen", *" ".join(SAYS.values()).split()} - absent


@pytest.mark.parametrize("kind", ["label times", "fractions"])
@pytest.mark.parametrize("what", ["gap", "age", "last fraud", "last normal"])
def test_a_time_past_its_cap_is_over_the_cap(kind, what):
    _, found, values = worded(kind)
    name = f"card: {what}"
    unit = 1 if kind == "fractions" else 86_400
    cap = np.nanmax(values[name]) * unit
    times = [re.search(PARTS["<time>"], line) for line in found[name]]
    assert any(time and time[1].startswith("over") for time in times)
    for time, value in zip(times, values[name] * unit, strict=True):
        assert (time is None) == math.isnan(value)
        if time:
            assert shows(time[1].removeprefix("over "), value)
            assert value == cap or not time[1].startswith("over")


def test_a_table_without_labels_or_amounts_says_so():
    table, _ = raw_log("numbers")
    history = HistoryFeatures.of(graph_of(table, **KINDS["numbers"]))
    found = sentences(graph_of(table.drop(columns="amount"), **LINKS), [history])
    hub = table[table.card == "e1"].time.idxmax()
    assert re.fullmatch(r"card: none of \d+ earlier events has a known label", found["card: fraud share"][hub])
    assert found["card: amount ratio"][hub] == "card: this event has no amount"
    assert found["card: usual amount"][hub] == "card: no earlier event has an amount"
