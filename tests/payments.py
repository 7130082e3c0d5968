"""A generated card log whose frauds are reported late, in the forms in which teams keep such a log."""

import numpy as np
import pandas as pd

from nrgl_lightning.sampling.options import DataOptions

START = pd.Timestamp("2025-03-01")
DAY = pd.Timedelta(days=1)
DAYS = 60
END = START + DAYS * DAY
LINKS = ["card", "shop"]


def payments(count=1500, seed=0):
    """Rows in the order of time. `label` is 1 for the frauds that were reported by END, and otherwise blank."""
    rng = np.random.default_rng(seed)
    time = pd.Series(START + DAY * np.sort(rng.uniform(0, DAYS, count))).dt.floor("s")
    shop = rng.integers(25, size=count)
    fraud = rng.random(count) < np.where(shop < 3, 0.5, 0.02)
    report = (time + DAY * rng.uniform(0.5, 8, count)).dt.floor("s")
    is_reported = fraud & (report < END)
    columns = {"id": [f"p{number}" for number in range(count)], "time": time}
    columns |= {"card": [f"c{card}" for card in rng.integers(90, size=count)], "shop": [f"s{one}" for one in shop]}
    columns["amount"] = rng.gamma(2, 20 + 30 * fraud).round(2)
    return pd.DataFrame(columns | {"label": np.where(is_reported, 1, np.nan), "label_time": report.where(is_reported)})


def with_verdicts(log, chosen, after):
    """The log in which the `chosen` unreported rows were cleared, so long `after` each took place."""
    chosen = chosen & log.label.isna() & (log.time + after < END)
    return log.assign(label=log.label.mask(chosen, 0), label_time=log.label_time.mask(chosen, log.time + after))


def apart(log):
    """The rows without labels, and the table of label events."""
    return log.drop(columns=["label", "label_time"]), log.loc[log.label.notna(), ["id", "label", "label_time"]]


def data_of(source, **options):
    return DataOptions(source, **{"link_by": LINKS, "seed": 0, "verbose": False, **options})


def taught(data):
    """All that a model is given: the features, the links, the evidence, and each part's rows, labels and maturity."""
    graph = data.graph
    found = {"x": graph.x, "ticks": graph.log.ticks, "evidence": evidence(graph), "confirmed": graph.confirmed_only}
    found["links"] = [edges.indices for edges in graph.relations.values()]
    for name, part in data.parts.items():
        maturity = None if part.maturity is None else part.maturity.numpy()
        found[name] = [part.nodes.numpy(), part.labels.numpy(), maturity]
    return found


def evidence(graph):
    """Each span in which later rows read a label: the id, the label, and from and until when."""
    log = graph.log
    if log.reports is None:
        return None
    rows = np.flatnonzero(~np.isnan(log.reports))
    spans = [(row, log.reports[row], log.report_ticks[row], None) for row in rows]
    if log.superseded:
        spans += zip(*vars(log.superseded).values(), strict=True)
    return sorted(
        (graph.ids[row].decode(), int(since), int(label), until and int(until)) for row, label, since, until in spans
    )


def tick(time):
    return (time - pd.Timestamp(0)) // pd.Timedelta(microseconds=1)
