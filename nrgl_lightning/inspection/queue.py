"""The rows whose check would teach most."""

from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.content import id_hash
from nrgl_lightning.inspection.audit import judged_labels
from nrgl_lightning.io.read.row_keys import ROW_KEY, row_keys
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.queue import draw_queue
from nrgl_lightning.labels.ranges import reviews_needed
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of
from nrgl_lightning.utils.seeding import derive_seed

COLUMNS = ("id", "given_label", "suspicion", "chance", "verified_label")


@dataclass(frozen=True)
class Candidates:
    """The training and validation rows that have no answer yet."""

    nodes: np.ndarray
    ids: np.ndarray
    scores: np.ndarray
    given: np.ndarray  # as training knew it
    shown: np.ndarray  # as the table has it
    suspicion: np.ndarray

    @classmethod
    def of(cls, ensemble: Ensemble, data: LabelledGraph) -> "Candidates":
        """Judge them out of fold."""
        scores, suspicion = judged_labels(ensemble, data)
        rows = np.delete(np.arange(len(data.known)), data.known_reviews.nodes)
        nodes = data.known.nodes.numpy()[rows]
        columns = (scores, data.known.labels, data.known.labels | data.reported_later, suspicion)
        return cls(nodes, data.ids[nodes], *(values.numpy()[rows] for values in columns))

    def reviews_needed(self) -> int:
        """How many reviews would test whether labels are wrong at random."""
        return min(reviews_needed(self.scores, self.given, self.suspicion), len(self.ids))


def review_queue(model: Model, data: LabelledGraph, size: int) -> dict[str, np.ndarray]:
    """`size` training and validation rows to re-check, drawn with known chances, as the columns of COLUMNS.

    `verified_label` is empty. Fill it in, and give the table to the next training as `reviews`. Rows that the
    `reviews` of `data` have answered are not drawn again. A table without ids also gets the column `row_key`, by
    which its rows are found again after they have moved.

    Example:
        >>> from nrgl_lightning import NRGL
        >>> model = NRGL.load_from_checkpoint("checkpoints/demo.ckpt")
        >>> len(review_queue(model, model.data(), 200)["id"])
        200
    """
    ensemble = ensemble_of(model).measured
    data = ensemble.training_data(data)
    found = Candidates.of(ensemble, data)
    rng = np.random.default_rng(derive_seed(data.seed, "queue", len(found.ids)))
    rows, chances = draw_queue(found.scores, found.given, found.suspicion, size, rng, id_hash(found.ids))
    values = (found.ids[rows].astype(np.dtypes.StringDType()), found.shown[rows], found.suspicion[rows], chances)
    queue = dict(zip(COLUMNS, (*values, np.full(size, np.nan)), strict=True))
    if data.graph.has_ids or data.dataset.whole is not None:
        return queue
    return queue | {ROW_KEY: row_keys(data.graph)[found.nodes[rows]]}
