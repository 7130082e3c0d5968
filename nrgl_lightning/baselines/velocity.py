"""Velocity trees: XGBoost on the windowed counts and means that a fraud team makes by hand.

The columns share no code with the history features, so that a fault in one does not hide in the other.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from nrgl_lightning.baselines.trees import extra
from nrgl_lightning.data.events import EventLog, Superseded
from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.errors import InputError, option

SETTINGS = {
    "objective": "binary:logistic",
    "eval_metric": "aucpr",
    "eta": 0.05,
    "subsample": 0.8,
    "colsample_bytree": 0.5,
}
DEPTHS = (3, 6)
MIN_TREES = 50  # with few frauds to check on, the first trees can look best by chance
MAX_TREES = 1000
PATIENCE = 50
CHECK_SHARE = 0.2  # the latest labels, on which depth and size are chosen
FIRST_WEEKDAY = 3  # 1970 began on a Thursday, and Monday is 0


def velocity_table(graph: Graph, windows_in_ticks: Sequence[int]) -> np.ndarray:
    """Float32 [N, F]: the velocity columns of a log. NaN is unknown.

    Hour and weekday come first, where times are dates. Then, for each entity and for the pair of the first two: the
    time since its last event and, for each window w and for all time,
    - the count of its events in [t − w, t);
    - with amounts, their mean, and this amount over that mean;
    - with reports, the count of frauds reported in [t − w, t), and their share of the reports in that time. Where only
      frauds are reported, the share is of the events. A report that was superseded before t does not count.
    """
    log = graph.log
    if log is None or not graph.entities:
        raise InputError(
            f"{graph.origin}: is not an event log, which velocity trees need. "
            f"Give a time column, and name its entities with {option('data.link_by')}."
        )
    keys = [codes.astype(np.int64) for codes in graph.entities.values()]
    if len(keys) > 1:
        pairs = np.unique(keys[0] * (keys[1].max() + 1) + keys[1], return_inverse=True)[1]
        keys.append(np.where((keys[0] == NO_ENTITY) | (keys[1] == NO_ENTITY), NO_ENTITY, pairs))
    columns = []
    if log.clock.dates:
        days, rest = np.divmod(log.ticks, log.clock.ticks_per_unit)
        columns += [rest * 24 // log.clock.ticks_per_unit, (days + FIRST_WEEKDAY) % 7]
    for codes in keys:
        for column in _entity_columns(log, codes, windows_in_ticks):
            columns.append(np.where(codes == NO_ENTITY, np.nan, column).astype(np.float32))
    return np.stack(columns, 1, dtype=np.float32)


def fit_velocity_trees(
    table: np.ndarray, nodes: np.ndarray, labels: np.ndarray, ticks: np.ndarray, seeds: Sequence[int], threads: int
) -> np.ndarray:
    """Float64 [N]: each row's probability of fraud, as the mean of one model for each seed.

    Depth and size are chosen once, by average precision on the latest fifth of the labels. Then all labels train.

    Args:
        table: Float32 [N, F].
        nodes: [M]: the rows whose labels are known.
        labels: [M]: 1 for fraud and 0 for normal.
        ticks: [M]: the times of those rows.
        seeds: One for each model.
        threads: How many XGBoost may use.
    """
    xgboost = extra("xgboost")
    rows = table[nodes]
    late = np.zeros(len(nodes), bool)
    late[np.argsort(ticks, kind="stable")[int(len(nodes) * (1 - CHECK_SHARE)) :]] = True
    learn = xgboost.QuantileDMatrix(rows[~late], labels[~late], nthread=threads)
    check = xgboost.QuantileDMatrix(rows[late], labels[late], ref=learn, nthread=threads)
    candidates = []
    for depth in DEPTHS:
        settings = {**SETTINGS, "max_depth": depth, "nthread": threads, "seed": seeds[0]}
        booster = xgboost.train(settings, learn, MIN_TREES - 1)
        stopping = {"evals": [(check, "check")], "early_stopping_rounds": PATIENCE, "verbose_eval": False}
        booster = xgboost.train(settings, learn, MAX_TREES - MIN_TREES + 1, xgb_model=booster, **stopping)
        candidates.append((booster.best_score, booster.best_iteration + 1, settings))
    _, trees, settings = max(candidates, key=lambda candidate: candidate[0])
    known = xgboost.QuantileDMatrix(rows, labels, nthread=threads)
    scores = [xgboost.train({**settings, "seed": seed}, known, trees).inplace_predict(table) for seed in seeds]
    return np.array(scores, np.float64).mean(0)


class _Timeline:
    """Dated items, sorted by entity and tick, and the ranges of them that each event may see.

    Args:
        codes: [N]: the entity of each event.
        event_ticks: [N]: the time of each event.
        ticks: The time of each item, such as a report, or NEVER.
        rows: The event of each item. By default, each event has one.
    """

    def __init__(
        self, codes: np.ndarray, event_ticks: np.ndarray, ticks: np.ndarray, rows: np.ndarray | slice = slice(None)
    ) -> None:
        self.event_ticks = event_ticks
        self.distinct, ranks = np.unique(ticks, return_inverse=True)
        self.origins = codes * (len(self.distinct) + 1)
        keys = self.origins[rows] + ranks
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]
        self.stop = self._first_from(event_ticks)

    def start(self, window: int | None) -> np.ndarray:
        """Where each event's window begins. None is all time."""
        if window is None:
            return np.searchsorted(self.keys, self.origins)
        return self._first_from(self.event_ticks - window)

    def total(self, values: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The sum of the items' `values` in each event's window."""
        # A window is a difference of running sums over all entities, so these need all the precision there is.
        running = np.concatenate([[0], np.cumsum(values[self.order], dtype=np.longdouble)])
        return (running[self.stop] - running[start]).astype(np.float64)

    def _first_from(self, ticks: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.keys, self.origins + np.searchsorted(self.distinct, ticks))


class _Superseded:
    """The reports that were later taken back. The arguments are those of `_Timeline`, and the reports' `spans`."""

    def __init__(self, codes: np.ndarray, event_ticks: np.ndarray, spans: Superseded) -> None:
        self.spans = spans
        self.made = _Timeline(codes, event_ticks, spans.since, spans.rows)
        self.ended = _Timeline(codes, event_ticks, spans.until, spans.rows)

    def total(self, values: np.ndarray, window: int | None) -> np.ndarray:
        """The sum of `values` over the reports that were made in each event's window and still stand."""
        # A report counts until it leaves the window or until it ends, whichever comes first.
        ends_first = self.spans.until - self.spans.since < (np.inf if window is None else window)
        lasting = self.made.total(values * ~ends_first, self.made.start(window))
        made, ended = (each.total(values * ends_first, each.start(None)) for each in (self.made, self.ended))
        return lasting + made - ended


def _entity_columns(log: EventLog, codes: np.ndarray, windows: Sequence[int]) -> Iterator[np.ndarray]:
    events = _Timeline(codes, log.ticks, log.ticks)
    gaps = (log.ticks - log.ticks[events.order[events.stop - 1]]) / log.clock.ticks_per_unit
    yield np.where(events.stop > events.start(None), gaps, np.nan)
    reports = None if log.report_ticks is None else _Timeline(codes, log.ticks, log.report_ticks)
    superseded = None if log.superseded is None else _Superseded(codes, log.ticks, log.superseded)
    for window in (*windows, None):
        start = events.start(window)
        count = events.stop - start
        yield count
        if log.amount is not None:
            mean = _ratio(events.total(np.nan_to_num(log.amount), start), events.total(~np.isnan(log.amount), start))
            yield mean
            yield _ratio(log.amount, mean)
        if reports is not None and log.reports is not None:
            start = reports.start(window)
            frauds = reports.total(np.nan_to_num(log.reports), start)
            known = count if log.silent else reports.total(~np.isnan(log.reports), start)
            if superseded is not None:
                frauds += superseded.total(superseded.spans.labels, window)
                if not log.silent:
                    known += superseded.total(np.ones_like(superseded.spans.labels), window)
            yield frauds
            yield _ratio(frauds, known)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom != 0)
