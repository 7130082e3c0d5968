"""The table of scores or alerts."""

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.inspection.reasons import reasons
from nrgl_lightning.models.ensemble import Ensemble

COLUMNS = ("id", "score", "flagged")
MAX_REASONS = 20
REASON_COLUMNS = tuple(f"reason_{number + 1}" for number in range(MAX_REASONS))


def score_table(
    ensemble: Ensemble, graph: Graph, scores: Tensor, top: int | None = None, num_reasons: int = 0
) -> dict[str, np.ndarray]:
    """Id, score and flagged, highest score first, from the `scores` of `graph.scored`.

    With `top`, only so many rows. With `num_reasons`, each also gets `reason_1` and so on. Without `top`, only the
    flagged rows get reasons.
    """
    check_alert_options(top, num_reasons)
    ranked, order = scores.sort(descending=True, stable=True)
    nodes = graph.scored[order[:top].numpy()]
    flagged = (ranked[:top] >= ensemble.threshold).numpy()
    table = {"id": graph.ids[nodes], "score": ranked[:top].numpy(), "flagged": flagged.astype(np.int8)}
    if num_reasons:
        found = reasons_for(ensemble, graph, nodes if top else nodes[flagged], num_reasons)
        for place, name in enumerate(REASON_COLUMNS[:num_reasons]):
            table[name] = np.zeros(len(nodes), np.dtypes.StringDType())
            table[name][: len(found)] = [lines[place] if place < len(lines) else "" for lines in found]
    return table


def reasons_for(ensemble: Ensemble, graph: Graph, nodes: np.ndarray, count: int) -> list[list[str]]:
    """Up to `count` reasons for each of `nodes`, in a graph that has been read."""
    if not len(nodes):
        return []
    transformed = ensemble.pipeline.transform(graph)
    effects = ensemble.contributions(transformed, torch.from_numpy(nodes)).numpy()
    return reasons(ensemble, graph, transformed, nodes, transformed.values(nodes), effects, count)


def check_alert_options(top: int | None, num_reasons: int) -> None:
    """Refuse counts that make no table."""
    require(top is None or top >= 1, "top", top, "1 or more")
    require(0 <= num_reasons <= MAX_REASONS, "reasons", num_reasons, f"0 to {MAX_REASONS}")


def budget_threshold(graph: Graph, scores: Tensor, alerts_per_day: float) -> float:
    """The threshold that flags this many of `graph.scored` a day, on average. A shorter table counts as one day."""
    require(alerts_per_day > 0, "alerts_per_day", alerts_per_day, "more than 0")
    log = graph.log
    day = log and log.clock.day
    ticks = np.zeros(0) if log is None else log.ticks[graph.scored]
    ticks = ticks[ticks != NEVER]
    if not day or not len(ticks):
        raise InputError(
            f"{graph.origin}: has no dates, which {option('alerts_per_day')} needs. "
            f"Use {option('top')} or {option('model.threshold')} instead."
        )
    has_hours = (ticks % day).any()
    days = max(np.ptp(ticks) / day + (not has_hours), 1)
    count = min(max(round(alerts_per_day * days), 1), len(scores))
    return float(scores.topk(count).values[-1])
