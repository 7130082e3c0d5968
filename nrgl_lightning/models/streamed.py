"""Scoring a log that is larger than memory, a window of time at once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.changes.drift import new_entity_shares
from nrgl_lightning.data.excerpt import Excerpt, Links
from nrgl_lightning.features.feature import FeatureGroup, FeatureMaker
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.makers import Encodings, Flows, History, Neighbours, Times
from nrgl_lightning.io.streaming.rings import Rings
from nrgl_lightning.io.streaming.sample import Sample
from nrgl_lightning.utils.process_group import ProcessGroup

if TYPE_CHECKING:
    from nrgl_lightning.models.ensemble import Ensemble


def suit_windows(makers: Iterable[FeatureMaker]) -> bool:
    """Whether these features, or the groups that they have made, read nothing of other rows but their history."""
    makers = list(makers)
    has_history = any(isinstance(one, History) for one in makers)
    return all(
        isinstance(one, History | HistoryFeatures | Flows | Times | Encodings)
        or (isinstance(one, Neighbours) and has_history)
        or (isinstance(one, FeatureGroup) and one.row_wise)
        for one in makers
    )


@dataclass(frozen=True)
class _Passing:
    """The `LongerLog` of the window that is passing, whose rows are numbered by their nodes."""

    found_links: Links
    histories: dict[HistoryFeatures, np.ndarray]

    def links(self, rows: np.ndarray) -> Links:
        return self.found_links.take(rows)

    def history(self, features: Any, rows: np.ndarray) -> np.ndarray:
        return self.histories[features][rows]

    def archives(self, features: Any, rows: np.ndarray) -> Any:
        return lambda view, place: None


def streamed_scores(ensemble: "Ensemble", sample: Sample, ranks: ProcessGroup) -> tuple[Tensor, dict[str, float]]:
    """The scores of all rows but those of history, in the source's order, and their `new_entity_shares`.

    Every rank follows the entities' histories, and the ranks take turns to score a window.
    """
    pipeline = ensemble.pipeline
    sweepers = {group: group.sweeper() for group in pipeline.groups if isinstance(group, HistoryFeatures)}
    rings = Rings(pipeline.inputs.relations, sample.max_links)
    scores = torch.zeros(sample.spool.num_scored, dtype=torch.float64)
    shares: dict[str, float] = {}
    turn = 0
    for piece in sample.spool.pieces("Scoring"):
        graph, rows = piece.graph, piece.graph.scored
        assert graph.log is not None
        links = rings.links(rings.add(graph, piece.order), graph.log)
        passing = _Passing(links, {group: group.swept(sweeper, graph) for group, sweeper in sweepers.items()})
        if not len(rows):
            continue
        graph = replace(graph, excerpt=Excerpt(passing, np.arange(graph.num_nodes)))
        for name, share in new_entity_shares(graph, rows).items():
            shares[name] = shares.get(name, 0) + share * len(rows) / len(scores)
        if turn % ranks.count == ranks.rank:
            logits = ensemble.fold_logits(pipeline.transform(graph), torch.from_numpy(rows))
            scores[piece.places[rows]] = ensemble.decision.probability(logits.mean(1))
        turn += 1
    return ranks.total(scores.to(ensemble.network.device)).cpu(), shares
