"""The service's figures, for Prometheus. They hold the names of columns, and no value of any row."""

import time
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nrgl_lightning.serving.scorer import Scorer

SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2, 10)
SCORES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9)


class Metrics(Collector):
    """Counters start again with the process."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "nrgl", "registry": self.registry}
        self.requests = Histogram("request_seconds", "Time to answer.", ["route", "status"], buckets=SECONDS, **own)
        self.scores = Histogram("score", "Scores of new rows.", buckets=SCORES, **own)
        self.flagged = Counter("flagged", "New rows that were flagged.", **own)
        self.labels = Counter("labels", "Labels that were taken.", **own)
        self.warnings = Counter("warnings", "Warnings, which /warnings lists.", **own)
        self.reloads = Counter("reloads", "Changes of the model.", ["outcome"], **own)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("nrgl_events", "Events in the histories.", self.scorer.num_events)
        yield GaugeMetricFamily("nrgl_threshold", "The score from which a row is flagged.", self.scorer.threshold)
        drift = GaugeMetricFamily("nrgl_drift", "1 if the latest rows differ from training.", labels=["of", "column"])
        for subject, line in self.scorer.drift().items():
            drift.add_metric(subject, bool(line))
        yield drift


class Timed:
    """Counts each request under its route's pattern, which holds no id."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def noted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self.metrics.requests.labels(route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self.app(scope, receive, noted)
