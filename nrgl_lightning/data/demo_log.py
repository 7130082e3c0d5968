"""A generated log of card payments, with three kinds of fraud and labels that come late or never."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nrgl_lightning.errors import require

LINK_BY = ("card", "merchant")
PATTERNS = ("none", "stolen_card", "compromised_merchant", "large_amount")
CATEGORIES = ("groceries", "fuel", "restaurants", "clothing", "electronics", "travel")
CHANNELS = ("in store", "online")

START = np.datetime64("2024-01-01T00:00:00", "us")
DAY = 86_400  # seconds
DAYS = 120  # long enough that most reports arrive within the log
MIN_EVENTS = 1000  # fewer leave no room for each pattern
EVENTS_PER_CARD = 40
EVENTS_PER_MERCHANT = 100
FAVOURITES = 5  # merchants to which a card keeps returning
FAVOURITE_SHARE = 0.7
PRICE_LEVELS = np.array([0.8, 1.0, 0.7, 1.2, 1.8, 2.2])  # of CATEGORIES
ONLINE_SHARES = np.array([0.1, 0.0, 0.2, 0.4, 0.6, 0.8])  # of CATEGORIES

# The shares of all events. Those of the three patterns make 1% of fraud.
STOLEN_SHARE = 0.004
COMPROMISED_SHARE = 0.0035
LARGE_SHARE = 0.0025
SPREE_SHARE = 0.02  # honest bursts, so that speed alone does not give a thief away
SPLURGE_SHARE = 0.002  # honest large payments, for the same reason

STOLEN_BURST = 5  # events, on average
SPREE_BURST = 3
COMPROMISED_EVENTS = 20  # at one merchant, on average
COMPROMISED_DAYS = 25  # so that the first reports arrive while the fraud goes on

NEVER_REPORTED = 0.15
MEDIAN_REPORT_DAYS = 3
REPORT_SPREAD = 1.0  # of the delay's logarithm: one report in twenty takes over 15 days


@dataclass(frozen=True, eq=False)
class DemoLog:
    """A log, and the truth about it that a fraud team would not have."""

    columns: dict[str, np.ndarray]  # id, time, card, merchant, amount, category, channel, label, label_time
    fraud: np.ndarray  # bool: the true label
    pattern: np.ndarray  # int8: an index into PATTERNS


def demo_log(num_events: int = 40_000, seed: int = 0) -> DemoLog:
    """Generate 120 days of payments, in the order of time. About 1% are fraud.

    A stolen card makes a burst of payments at merchants that are new to it. A compromised merchant charges ordinary
    amounts to strangers' cards for some weeks. Other frauds are single payments that are large for their card.

    `label` is 1 for the frauds that were reported by the end of the log, and only those have a `label_time`.

    Example:
        >>> log = demo_log(2000)
        >>> int(log.fraud.sum()), len(log.columns["id"])
        (20, 2000)
    """
    require(num_events >= MIN_EVENTS, "num_events", num_events, f"{MIN_EVENTS} or more")
    rng = np.random.default_rng(seed)
    world = _World(num_events, rng)
    events = world.ordinary(num_events)
    shares = [STOLEN_SHARE, COMPROMISED_SHARE, LARGE_SHARE, SPREE_SHARE, SPLURGE_SHARE]
    bounds = np.rint(np.cumsum([0, *shares]) * num_events).astype(int)
    stolen, compromised, large, sprees, splurges = (np.arange(start, stop) for start, stop in pairwise(bounds))
    world.steal_cards(events, stolen)
    world.compromise_merchants(events, compromised)
    world.burst(events, sprees, SPREE_BURST, minutes=40)
    events.size[large] *= rng.uniform(7, 20, len(large))
    events.size[splurges] *= rng.uniform(3, 8, len(splurges))
    pattern = np.zeros(num_events, np.int8)
    for code, rows in enumerate((stolen, compromised, large), 1):
        pattern[rows] = code

    category = world.category[events.merchant]
    amount = world.spending[events.card] * PRICE_LEVELS[category] * events.size
    online = rng.random(num_events) < ONLINE_SHARES[category]
    seconds = events.seconds.astype(np.int64) % (DAYS * DAY)
    order = np.argsort(seconds)
    pattern = pattern[order]
    time = START + seconds[order].astype("timedelta64[s]")
    label_time = _report(time, pattern > 0, rng)
    columns = {
        "id": np.arange(num_events),
        "time": time,
        "card": events.card[order],
        "merchant": events.merchant[order],
        "amount": amount[order].round(2),
        "category": np.array(CATEGORIES, object)[category[order]],
        "channel": np.array(CHANNELS, object)[online[order].astype(np.int8)],
        "label": (~np.isnat(label_time)).astype(np.int8),
        "label_time": label_time,
    }
    return DemoLog(columns, pattern > 0, pattern)


@dataclass(frozen=True, eq=False)
class _Events:
    seconds: np.ndarray  # since START
    card: np.ndarray
    merchant: np.ndarray
    size: np.ndarray  # the amount, over what is usual for the card in this category


class _World:
    """Cards and merchants with their habits. The methods that plant a pattern rewrite some rows of the events."""

    def __init__(self, num_events: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.num_cards = num_events // EVENTS_PER_CARD
        self.num_merchants = num_events // EVENTS_PER_MERCHANT
        self.activity = rng.gamma(3, size=self.num_cards)
        self.spending = rng.lognormal(np.log(30), 0.7, self.num_cards)
        self.popularity = rng.lognormal(0, 1.2, self.num_merchants)
        self.category = rng.integers(len(CATEGORIES), size=self.num_merchants, dtype=np.int8)
        self.favourites = self._draw(self.popularity, self.num_cards * FAVOURITES).reshape(-1, FAVOURITES)

    def ordinary(self, count: int) -> _Events:
        """Honest payments, most of them by day."""
        rng = self.rng
        hour = rng.normal(14, 4.5, count) % 24
        seconds = (rng.integers(DAYS, size=count) + hour / 24) * DAY
        card = self._draw(self.activity, count)
        favourite = self.favourites[card, rng.integers(FAVOURITES, size=count)]
        merchant = np.where(rng.random(count) < FAVOURITE_SHARE, favourite, self._draw(self.popularity, count))
        return _Events(seconds, card, merchant, rng.lognormal(0, 0.45, count))

    def burst(self, events: _Events, rows: np.ndarray, size: int, minutes: float) -> None:
        """Gather `rows` into bursts of about `size` payments with one card, about `minutes` after the first."""
        first = self._leaders(rows, size)
        events.card[rows] = events.card[first]
        events.seconds[rows] = events.seconds[first] + self.rng.exponential(minutes * 60, len(rows))

    def steal_cards(self, events: _Events, rows: np.ndarray) -> None:
        """A thief is quick, keeps no hours, shops anywhere, and spends more than the owner."""
        events.seconds[rows] = self.rng.uniform(0, DAYS * DAY, len(rows))
        self.burst(events, rows, STOLEN_BURST, minutes=15)
        events.merchant[rows] = self.rng.integers(self.num_merchants, size=len(rows))
        events.size[rows] *= self.rng.uniform(1, 3, len(rows))

    def compromise_merchants(self, events: _Events, rows: np.ndarray) -> None:
        """Small merchants are the likelier victims."""
        first = self._leaders(rows, COMPROMISED_EVENTS)
        events.merchant[rows] = self._draw(1 / self.popularity, len(rows))
        events.merchant[rows] = events.merchant[first]
        day = events.seconds[first] // DAY + self.rng.integers(COMPROMISED_DAYS, size=len(rows))
        events.seconds[rows] = day * DAY + events.seconds[rows] % DAY

    def _leaders(self, rows: np.ndarray, size: int) -> np.ndarray:
        """For each of `rows`, the row that stands for its group. Groups have about `size` rows."""
        return rows[self.rng.integers(max(len(rows) // size, 1), size=len(rows))]

    def _draw(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Indices with chances in proportion to `weights`. For millions, this is quicker than `Generator.choice`."""
        counts = self.rng.multinomial(count, weights / weights.sum())
        return self.rng.permutation(np.repeat(np.arange(len(weights), dtype=np.int32), counts))


def _report(time: np.ndarray, fraud: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """When each fraud was reported. NaT for other rows, and for a fraud with no report by the end of the log."""
    rows = np.flatnonzero(fraud)
    delay = rng.lognormal(np.log(MEDIAN_REPORT_DAYS * DAY), REPORT_SPREAD, len(rows))
    arrival = time[rows] + delay.astype("timedelta64[s]")
    reported = (rng.random(len(rows)) >= NEVER_REPORTED) & (arrival <= time[-1])
    label_time = np.full(len(time), np.datetime64("NaT", "us"))
    label_time[rows[reported]] = arrival[reported]
    return label_time
