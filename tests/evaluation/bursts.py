"""Simulated logs whose frauds come in bursts, with simulated scores."""

from dataclasses import dataclass

import numpy as np
import torch

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.events import NEVER, TICKS_PER_DAY, Clock, EventLog
from nrgl_lightning.data.graph import Graph, row_ids
from nrgl_lightning.data.splits import Split
from nrgl_lightning.evaluation.budget import Budget
from nrgl_lightning.evaluation.outcomes import Outcomes


@dataclass(frozen=True)
class World:
    """A burst is on one card within a day, or a campaign on many cards. Its frauds are alike in score and size."""

    bursts_a_day: float = 1.0
    burst_size: float = 5.0
    rows_a_day: int = 150
    gap: float = 2.5
    campaigns: bool = False
    delay: float = 0.0  # the mean days until a report

    def log(self, days, seed, budget=None, models=1, mature=True):
        """The `Outcomes` of so many equally good models, and then the `Dataset`."""
        rng = np.random.default_rng(seed)
        normals = days * self.rows_a_day
        sizes = rng.geometric(1 / self.burst_size, rng.poisson(self.bursts_a_day * days))
        burst = np.repeat(np.arange(len(sizes)), sizes)
        count = normals + len(burst)
        labels = (np.arange(count) >= normals).astype(np.int8)

        def shared(values):
            return np.append(np.zeros(normals), values[burst])

        day = np.append(rng.integers(days, size=normals), rng.integers(days, size=len(sizes))[burst])
        ticks = ((day + rng.random(count)) * TICKS_PER_DAY).astype(np.int64)
        cards = rng.integers(normals // 5, size=count).astype(np.int32)
        if not self.campaigns:
            cards[normals:] = rng.integers(normals // 5, size=len(sizes))[burst]
        amounts = np.exp(3.5 + 0.8 * rng.normal(size=count) + shared(0.5 + 0.8 * rng.normal(size=len(sizes))))
        reported = np.where(
            labels, ticks + (rng.exponential(self.delay, count) * TICKS_PER_DAY).astype(np.int64), NEVER
        )
        reported[reported >= (NEVER if mature else days * TICKS_PER_DAY)] = NEVER
        given = (reported != NEVER).astype(np.int8)
        log = EventLog(Clock(), ticks, amounts, np.where(given, 1, np.nan).astype(np.float32), reported, silent=True)
        graph = Graph(
            "log",
            row_ids(count),
            np.zeros((count, 0)),
            (),
            {},
            given,
            time=ticks / TICKS_PER_DAY,
            log=log,
            entities={"card": cards},
            confirmed_only=True,
        )
        part = Split(graph, torch.arange(count), torch.from_numpy(given).long(), torch.zeros(count, dtype=torch.bool))

        def signal():
            spread = np.where(labels, 0.6, 1) * rng.normal(size=count)
            return spread + shared(0.8 * rng.normal(size=len(sizes)))

        common = signal()
        prior = np.log(self.bursts_a_day * self.burst_size / self.rows_a_day)
        found = []
        for _ in range(models):
            logits = 2.5 * (0.8 * common + 0.6 * signal() + self.gap * labels - 1.25) + prior
            found.append(Outcomes.of(part, torch.from_numpy(logits).sigmoid(), 0.3, Budget(budget)))
        return *found, Dataset.of(graph)
