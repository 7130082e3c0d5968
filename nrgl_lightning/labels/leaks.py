"""Columns and links that give the label away, as those made from the label would."""

import numpy as np

from nrgl_lightning.data.bags import NO_KEY, Bag
from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import option

SHORT_DELAY = 5e-5  # of the training period: four minutes in two months
LEAK_AUROC = 0.98
MAX_SAMPLED = 20_000  # rows of each class
NUM_BINS = 64
FEW_VALUES = 10  # a column with no more than this may be a verdict, and is judged value by value
# One value of such a column, or being filled at all, is suspect if nearly all its rows are anomalies. That leaves
# room for wrong labels, which keep even a true copy from ranking perfectly.
LEAK_PRECISION = 0.85
LEAK_RECALL = 0.25
TAIL_RECALL = 0.75  # the highest or lowest values of a good column are pure too, so they must hold most anomalies
# Or, as where many anomalies are missed, it holds nearly all anomaly labels, and those are most of its rows.
FULL_RECALL = 0.95
FULL_PRECISION = 0.5
LEAK_LIFT = 2.0  # over the share of anomalies among all other rows
LEAST_ANOMALIES = 10  # fewer can share a value by chance
COPY_RECALL = 0.9  # with LEAK_PRECISION, a value that marks this share of the anomalies is the label in other words
MIN_ENTITIES = 50  # a category with this many values may name entities, such as merchants
NUM_COMPARED = 5000  # rows on which a column must be the same for each entity
# A count of 0 means "no fraud" if its rows have at most this share of the anomalies that chance would give.
EMPTY_FLOOR = 0.02
# At least this share of the marked entities have an anomaly in training. The others have theirs later.
SEEN_SHARE = 0.25
CLEAR_SIGMAS = 3.0
RARE_SHARE = 0.2  # At most this share of the rows can have a value that was set after a fraud.


def leak_warnings(train: Split) -> list[str]:
    """A line for each column, `link_by` column or relation that alone predicts the labels almost perfectly."""
    remedy = f"If it is not known at scoring time, leave it out (for a table, with {option('data.drop_columns')})."
    dates = [column.name for column in train.graph.columns if column.kind == "date" and train.graph.log]
    lines = _short_delay(train.graph.log)
    later = written_later(train)
    lines += [f"{line} {remedy}" for line in later.values()]
    for name in leaky_columns(train):
        if name in later:
            continue
        line = f"{name!r} alone predicts the label almost perfectly. {remedy}"
        as_time = f" If it says when the label was known, use {option('data.label_time_column', name)}."
        lines.append(line + as_time * (name in dates))
    for name in leaky_links(train):
        lines.append(
            f"{name!r} links almost only anomalies. If it is filled in once a fraud is known, leave it out of "
            f"{option('data.link_by' if name in train.graph.entities else 'data.relations')}."
        )
    return lines


def _short_delay(log: EventLog | None) -> list[str]:
    """A delay in the wrong unit lets every row read the labels of the rows just before it."""
    if log is None or not log.delay:
        return []
    span = int(np.ptp(log.ticks[log.ticks != NEVER]))
    if log.delay >= SHORT_DELAY * span:
        return []
    return [
        f"{option('data.label_delay')} is {show_span(log.delay, log.clock)}, in a log of {show_span(span, log.clock)}. "
        "If labels take longer, the backtest will be far too good. Check the unit."
    ]


def leaky_columns(train: Split) -> dict[str, bool]:
    """The columns that rank the labels almost perfectly, or of which one value marks anomalies.

    Each comes with whether it is a plain copy or consequence of the label, which a strong honest feature is not.
    """
    labels = train.labels.numpy()
    if not 0 < labels.sum() < len(labels):
        return {}
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.permutation(np.flatnonzero(labels == label))[:MAX_SAMPLED] for label in (0, 1)])
    weights = (np.bincount(labels) / np.bincount(labels[rows]))[labels[rows]]
    x = train.graph.x[train.nodes.numpy()[rows]]
    leaky = {}
    for column, values in zip(train.graph.columns, x.T, strict=True):
        ranks = np.unique(values, return_inverse=True)[1]
        is_ordered = column.kind != "category"
        marks = _marks(values, ranks, labels[rows], is_ordered)
        marking = [mark for mark in marks if _marks_anomalies(mark, labels[rows], weights)]
        has_mark = bool(marking)
        if is_ordered and not has_mark:
            tails = [signed >= np.quantile(signed[labels[rows] == 1], 1 - TAIL_RECALL) for signed in (ranks, -ranks)]
            has_mark = any(_marks_anomalies(tail, labels[rows], weights) for tail in tails)
        if has_mark or _auroc_alone(values, ranks, labels[rows], is_ordered) >= LEAK_AUROC:
            is_filled_in_later = any(mark is marks[0] for mark in marking)
            leaky[column.name] = is_filled_in_later or any(_is_copy(mark, labels[rows], weights) for mark in marking)
    for name, bag in train.graph.bags.items():
        marks = _common_values(bag.take(train.nodes.numpy()[rows]), labels[rows])
        if marking := [mark for mark in marks if _marks_anomalies(mark, labels[rows], weights)]:
            leaky[name] = any(_is_copy(mark, labels[rows], weights) for mark in marking)
    return leaky


def _marks(values: np.ndarray, ranks: np.ndarray, labels: np.ndarray, is_ordered: bool) -> list[np.ndarray]:
    """Which cells are filled, which are empty, which differ from the commonest, and which hold each anomaly's value."""
    marks = [~np.isnan(values), np.isnan(values), ranks != np.bincount(ranks).argmax()]
    if ranks.max() < FEW_VALUES or not is_ordered:
        marks += [values == value for value in np.unique(values[labels == 1])[:NUM_BINS]]
    return marks


def _common_values(bag: Bag, labels: np.ndarray) -> list[np.ndarray]:
    """For each of the values that are commonest in the anomalies' bags, which rows have it."""
    starts, stops = (np.bincount(ends[labels == 1], minlength=len(bag.keys) + 1) for ends in (bag.start, bag.stop))
    values, codes = np.unique(bag.keys, return_inverse=True)
    counts = np.bincount(codes, np.cumsum(starts - stops)[:-1]) * (values != NO_KEY)
    common = [code for code in np.argsort(-counts)[:NUM_BINS] if counts[code] >= LEAK_RECALL * labels.sum()]
    totals = (np.append(0, np.cumsum(codes == code)) for code in common)
    return [total[bag.stop] > total[bag.start] for total in totals]


def leaky_links(train: Split) -> list[str]:
    """The relations that are filled in almost only for anomalies."""
    graph = train.graph
    leaky = []
    for name, edges in graph.relations.items():
        filled = graph.entities[name] != NO_ENTITY if name in graph.entities else edges.degree > 0
        if _marks_anomalies(filled[train.nodes.numpy()], train.labels.numpy(), np.ones(len(train))):
            leaky.append(name)
    return leaky


def written_later(train: Split) -> dict[str, str]:
    """The columns that describe an entity as it was after its frauds, each with what is wrong with it."""
    lines = {
        name: f"{name!r} has one rare value for nearly every key that ever had a fraud, even before its first. "
        f"The table {table!r} has no times, so it seems to show what was set after the frauds."
        for name, table in set_later(train).items()
    }
    return lines | {name: counted_later_line(name, entity) for name, entity in counted_later(train).items()}


def set_later(train: Split) -> dict[str, str]:
    """The columns that seem to be set once a key has had a fraud, such as a customer's status, each with its table.

    A related table without times is a snapshot. Its value also stands in the key's many normal rows, so it is judged
    key by key, and each key's frauds count once. A value that is merely risky leaves many keys with a fraud outside it.
    """
    graph = train.graph
    nodes, labels = train.nodes.numpy(), train.labels.numpy()
    found = {}
    for table, join in graph.joins.items():
        if join.holders is None:
            continue
        known = join.holders[nodes] != NO_ENTITY
        rows = nodes[known]
        _, first, codes, sizes = np.unique(
            join.holders[rows], return_index=True, return_inverse=True, return_counts=True
        )
        had_fraud = np.bincount(codes, labels[known]) > 0
        if had_fraud.sum() < LEAST_ANOMALIES or len(sizes) == len(rows):  # with one row a key, `leaky_columns` judges
            continue
        for index, column in enumerate(graph.columns):
            if column.table == table:
                values = graph.x[rows[first], index]
                marks = _marks(values, np.unique(values, return_inverse=True)[1], had_fraud, column.kind != "category")
                if any(_follows_frauds(mark, had_fraud, sizes) for mark in marks):
                    found[column.name] = table
    return found


def _follows_frauds(marked: np.ndarray, had_fraud: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether the `marked` keys have few of the rows, include nearly all keys with a fraud, and often have one."""
    is_rare = sizes[marked].sum() <= RARE_SHARE * sizes.sum()
    return bool(is_rare and had_fraud[marked].sum() >= max(COPY_RECALL * had_fraud.sum(), SEEN_SHARE * marked.sum()))


def counted_later(train: Split) -> dict[str, str]:
    """The columns that seem to count the frauds of an entity's whole life, each with the name of that entity.

    Such a count, sum or rate is the same in all rows of an entity, unlike a running count. It also fits the labels
    better than the entity's true risk could, since chance leaves no mark on it.
    """
    graph = train.graph
    nodes = train.nodes.numpy()
    labels = train.labels.numpy()
    entities = {name: codes[nodes] for name, codes in graph.entities.items()}
    for index, column in enumerate(graph.columns):
        if len(column.categories) >= MIN_ENTITIES:
            entities[column.name] = np.nan_to_num(graph.x[nodes, index], nan=NO_ENTITY).astype(np.int64)
    found: dict[str, str] = {}
    for entity, codes in entities.items():
        known = codes != NO_ENTITY
        rows, codes = nodes[known], codes[known]
        sizes = np.bincount(codes)
        anomalies = np.bincount(codes, labels[known])[sizes > 0]
        one_row = np.zeros(len(sizes), np.int64)
        one_row[codes] = rows
        repeats = np.flatnonzero(one_row[codes] != rows)
        if not len(repeats):
            continue
        compared = repeats[:: max(len(repeats) // NUM_COMPARED, 1)]
        same = np.nan_to_num(graph.x[rows[compared]]) == np.nan_to_num(graph.x[one_row[codes[compared]]])
        for index in np.flatnonzero(same.all(0)).tolist():
            values = np.nan_to_num(graph.x[one_row[sizes > 0], index]).astype(np.float64)
            if graph.columns[index].kind == "number" and _counts_anomalies(values, anomalies, sizes[sizes > 0]):
                found.setdefault(graph.columns[index].name, entity)
    return found


def counted_later_line(name: str, entity: str) -> str:
    """What is wrong with a column that `counted_later` found."""
    return (
        f"{name!r} seems to have been counted at export, over the whole life of each {entity!r}, "
        "so it tells that entity's later labels."
    )


def _counts_anomalies(values: np.ndarray, anomalies: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether one value for each entity is a count, a sum or a rate of its anomalies."""
    above = values > 0
    if values.min() < 0 or len(np.unique(values[above])) < 2 or anomalies.sum() < LEAST_ANOMALIES:
        return False
    by_chance = sizes[~above].sum() * anomalies.sum() / sizes.sum()
    zero_means_none = by_chance >= LEAST_ANOMALIES and anomalies[~above].sum() <= EMPTY_FLOOR * by_chance
    if zero_means_none and np.mean(anomalies[above] > 0) >= SEEN_SHARE:
        return True
    return any(_beats_chance(shares / shares.sum(), anomalies, sizes) for shares in (values, values * sizes))


def _beats_chance(shares: np.ndarray, anomalies: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether the entities' anomalies are clearly closer to their `shares` of the total than binomial draws are."""
    expected = shares * anomalies.sum()
    judged = (expected >= 1) & (expected <= sizes / 2)
    if anomalies[judged].sum() < anomalies.sum() / 2:
        return False
    errors = ((anomalies - expected)[judged]) ** 2 / (expected * (1 - expected / sizes))[judged]
    return bool((1 - errors.mean()) * np.sqrt(len(errors) / 2) >= CLEAR_SIGMAS)


def _is_copy(marked: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    precision = np.average(labels[marked], weights=weights[marked])
    return bool(precision >= LEAK_PRECISION and labels[marked].sum() >= COPY_RECALL * labels.sum())


def _marks_anomalies(marked: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    if marked.all() or labels[marked].sum() < max(LEAK_RECALL * labels.sum(), LEAST_ANOMALIES):
        return False
    precision = np.average(labels[marked], weights=weights[marked])
    elsewhere = np.average(labels[~marked], weights=weights[~marked])
    least = FULL_PRECISION if labels[marked].sum() >= FULL_RECALL * labels.sum() else LEAK_PRECISION
    return bool(precision >= max(least, LEAK_LIFT * elsewhere))


def _auroc_alone(values: np.ndarray, ranks: np.ndarray, labels: np.ndarray, is_ordered: bool) -> float:
    """The better of ranking by the value itself, and by the anomaly rate of the other nodes in its bin."""
    bins = ranks
    if is_ordered:
        counts = np.bincount(ranks)
        bins = np.where(np.isnan(values), NUM_BINS, (counts.cumsum() - counts)[ranks] * NUM_BINS // len(ranks))
    others = np.bincount(bins)[bins] - 1
    anomalies = np.bincount(bins, labels)[bins] - labels
    rate = (anomalies + labels.mean()) / (others + 1)
    by_bin = _auroc(np.unique(rate, return_inverse=True)[1], labels)
    by_value = _auroc(ranks, labels)
    return max(by_value, 1 - by_value, by_bin) if is_ordered else by_bin


def _auroc(ranks: np.ndarray, labels: np.ndarray) -> float:
    """The AUROC of whole-number `ranks`, by counting."""
    anomalies = np.bincount(ranks, labels)
    normals = np.bincount(ranks) - anomalies
    return float(anomalies @ (normals.cumsum() - normals / 2) / (anomalies.sum() * normals.sum()))
