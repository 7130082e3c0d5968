"""The default feature encoder."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import require
from nrgl_lightning.features.numeric import num_own_columns, numeric_blocks, numeric_columns
from nrgl_lightning.features.ranks import (
    ALL_CODES,
    KNOTS,
    MISSING,
    RARE,
    SPAN,
    CodeCounts,
    bins_of,
    choice_evidence,
    evidence,
    knots_of,
    measured_labels,
    rank_codes,
    supervised_knots,
)
from nrgl_lightning.nn.dropout import dropout
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.lookup import weighted_rows

# A column's relevance follows from its evidence: how far its χ² against the labels exceeds chance. The gains and
# powers were tuned on validation scores. Powers under 1 keep the best column from drowning out the others.
RELEVANCE_NORM = 2.5  # The Euclidean norm of all columns' relevances.
RELEVANCE_POWER = 0.425
# Every column keeps this share of the best one's relevance, in case it matters together with others.
LEAST_RELEVANCE = 0.05
COLUMN_MARGIN = 2  # standard deviations of χ² that do not count as evidence

# A level of bins is scaled by the evidence that it adds to the coarser level.
LEVEL_MARGIN = 3  # Stricter than COLUMN_MARGIN, since bins can learn labels by heart.
LEAST_EVIDENCE = 0.1  # A level is dropped if it adds no more than this share of the best column's evidence.
MOST_EVIDENCE = 2.0
LEVEL_GAIN = 1.3
LEVEL_POWER = 0.625
USUAL_BINS = 16  # more bins than this get a smaller scale, since each sees fewer labels
BINS_POWER = 0.4

GATE_SPEED = 15.0  # lets a column's gate move much faster than the weights, at the same learning rate
WEIGHT_SPREAD = 0.25
BIAS_SPREAD = 0.1
LIGHT_RANGE = 1.5  # The width of the range that a light feature spans, at a relevance of 1.
CHUNK_ROWS = 4096  # ranked at once


class BinnedEncoder(Encoder):
    """Ranks each column, and sums learned vectors for where the rank falls.

    Every column has a piecewise-linear code, scaled by its relevance to the training labels (χ²) and by a
    learned gate. It gets a vector per bin at a finer level only if that level says more than chance would.
    So small or noisy data gets few, coarse columns, and large data fine ones, by one rule. Each fold
    measures relevance on its own labels, so that those which it holds out do not shape it.
    """

    relevance: Tensor  # [C, folds], or [C, 1] for all
    centre: Tensor  # [pieces + 1, C]
    column: Tensor  # [T] for each table of bins: its column,
    count: Tensor  # [T] its number of bins,
    scale: Tensor  # [T, folds] and its weight
    table_starts: Tensor
    row_scale: Tensor  # [bins of all tables, folds]
    corner_ramps: Tensor  # [C, pieces + 2, pieces + 1]: the ramps at each corner, less their means
    _frozen: tuple[Tensor, Tensor] | None = None

    def __init__(
        self,
        pieces: int = 12,
        levels: Sequence[int] = (16, 64, 256),
        weigh_columns: bool = True,
        dropout: float = 0.15,
        max_columns: int = 512,
    ) -> None:
        """
        Args:
            pieces: The linear pieces of each column's code.
            levels: Numbers of bins, rising, that a column may earn.
            weigh_columns: Scale columns by their relevance. Otherwise all start equal.
            dropout: The share of a node's columns that is hidden in training.
            max_columns: Keep at most this many of a node's own columns, the most relevant.
        """
        super().__init__()
        for name, count in {"pieces": pieces, "max_columns": max_columns}.items():
            require(count >= 1, f"model.encoder.{name}", count, "1 or more")
        require(all(level >= 1 for level in levels), "model.encoder.levels", levels, "counts of 1 or more")
        require(0 <= dropout < 1, "model.encoder.dropout", dropout, "a share from 0 to below 1")
        self.pieces = pieces
        self.levels = levels
        self.weigh_columns = weigh_columns
        self.dropout = dropout
        self.max_columns = max_columns

    def measure(self, graph: Graph, nodes: Tensor, labels: Tensor) -> Statistics:
        sample = measured_labels(len(nodes))
        rows = nodes[sample].numpy()
        anomalies = nodes[labels == 1].numpy()
        labels = labels[sample]
        knots = []
        coded = []
        choice = []
        for values in numeric_columns(graph):
            knots.append(knots_of(values))
            coded.append(rank_codes(values[rows], knots[-1]))
            choice.append(choice_evidence(coded[-1], labels))
            if choice[-1] > 0 and len(anomalies) < RARE * len(nodes):
                knots[-1] = supervised_knots(values, anomalies, len(anomalies) / len(nodes))
                coded[-1] = rank_codes(values[rows], knots[-1])
        codes = torch.from_numpy(np.array(coded, np.int16).reshape(-1, len(rows))).T
        order = torch.tensor(choice).argsort(descending=True, stable=True)
        is_own = order < num_own_columns(graph)
        kept = torch.cat([order[is_own][: self.max_columns], order[~is_own]]).sort().values
        counts = CodeCounts.of(codes.T[kept].T, labels, None if self.fold_index is None else self.fold_index[sample])
        frequency = counts.size.sum(2) / counts.size.sum((1, 2))[:, None]
        return {
            "kept": kept,
            "knots": torch.from_numpy(np.array(knots, np.float64).reshape(-1, KNOTS))[kept],
            "centre": (frequency.float() @ self._ramps(ALL_CODES[:, None])[..., 0]).T.contiguous(),
            **self._weigh(counts),
        }

    def _weigh(self, code_counts: CodeCounts) -> Statistics:
        """Each column's relevance, and the tables of bins that it has earned, by each fold's own labels."""
        statistic, freedom = code_counts.chi_squared(self.pieces)
        coarse = evidence(statistic, freedom, COLUMN_MARGIN)
        best = functional.pad(coarse, (0, 0, 0, 1), value=1).amax(0)
        relevance = ((coarse / best) ** RELEVANCE_POWER).clamp(min=LEAST_RELEVANCE if self.weigh_columns else 1)
        gain = RELEVANCE_NORM / relevance.norm(dim=0)

        earned = torch.zeros(len(self.levels), *coarse.shape)
        for index, count in enumerate(self.levels):
            finer_statistic, finer_freedom = code_counts.chi_squared(count)
            earned[index] = evidence(finer_statistic - statistic, finer_freedom - freedom, LEVEL_MARGIN) / best
            statistic = finer_statistic
            freedom = finer_freedom
        earned[earned <= LEAST_EVIDENCE] = 0
        level, column = earned.any(2).nonzero().T
        counts = torch.tensor(self.levels, dtype=torch.long)[level]
        strength = earned[level, column].clamp(max=MOST_EVIDENCE) ** LEVEL_POWER
        damping = (USUAL_BINS / counts[:, None]) ** BINS_POWER
        scale = LEVEL_GAIN * gain * strength * damping
        return {"relevance": (gain * relevance).float(), "column": column, "count": counts, "scale": scale.float()}

    def build(self, statistics: Statistics, members: int, width: int) -> None:
        self.kept = statistics["kept"]
        self.knots = statistics["knots"]
        for name in ("relevance", "centre", "column", "count", "scale"):
            self.register_buffer(name, statistics[name], persistent=False)
        self.register_buffer("table_starts", (self.count + 1).cumsum(0) - (self.count + 1), persistent=False)
        self.register_buffer("row_scale", self.scale.repeat_interleave(self.count + 1, 0), persistent=False)
        ends = functional.pad(torch.linspace(-SPAN / 2, SPAN / 2, self.pieces + 1), (0, 1), value=MISSING)
        centred = self._ramps(ends[:, None])[..., 0] - self.centre.T.contiguous()[:, None]
        self.register_buffer("corner_ramps", centred, persistent=False)
        self.width = members * width
        self.light_width = len(self.kept)
        self.weight = nn.Parameter(WEIGHT_SPREAD * torch.randn(self.pieces + 1, self.light_width, members, width))
        self.gate = nn.Parameter(torch.zeros(self.light_width, members, 1))
        self.bias = nn.Parameter(BIAS_SPREAD * torch.randn(self.width))
        self.table = nn.Parameter(torch.zeros(int((self.count + 1).sum()), self.width))
        self._frozen = None

    def prepare(self, graph: Graph) -> Tensor:
        """Int16 rank codes [N, C]."""
        codes = np.empty((graph.num_nodes, len(self.kept)), np.int16)
        for start in range(0, graph.num_nodes if len(self.kept) else 0, CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            columns = np.concatenate(list(numeric_blocks(graph, rows)))[self.kept.numpy()]
            codes[rows] = rank_codes(columns, self.knots.numpy()).T
        return torch.from_numpy(codes)

    def light(self, x: Tensor) -> Tensor:
        return x.float().mul_(self.relevance.amin(1) * (LIGHT_RANGE / SPAN))  # all folds share these

    def forward(self, x: Tensor) -> Tensor:
        """[n, members × width] from rank codes [n, C]: two corners of each column's code, and its bins."""
        position = torch.where(x == MISSING, self.pieces + 1, (x.float() / SPAN + 0.5) * self.pieces)
        left = position.floor().clamp(max=self.pieces)
        corner = left.long() + (self.pieces + 2) * torch.arange(self.light_width, device=x.device)
        bins = self.table_starts + bins_of(x.index_select(1, self.column), self.count)
        shares = [left + 1 - position, position - left, torch.ones(bins.shape, device=x.device)]
        if self.training:
            self._frozen = None
            shown = dropout(torch.ones_like(position), self.dropout, training=True)
            shares = [shown * shares[0], shown * shares[1], shown[:, self.column]]
        corners, vectors = self._frozen or self._make_tables()
        hidden = weighted_rows(corners, torch.cat([corner, corner + 1], 1), torch.cat(shares[:2], 1))
        if len(self.column):
            hidden += weighted_rows(vectors, bins, shares[2])
        return hidden.add_(self.bias)

    def freeze(self) -> None:
        """Keep the tables, which cost more than one row does, until the weights are loaded or moved.

        A copy is not frozen, since copies are made to be trained and averaged.
        """
        if self._frozen is None:
            with torch.no_grad():
                self._frozen = self._make_tables()

    @torch.no_grad()
    def coarsen(self) -> None:
        for values in (self.weight, self.table):
            values.copy_(values.half())
        self._frozen = None

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self._frozen = None

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self._frozen = None
        return super()._apply(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_frozen": None}

    def _make_tables(self) -> tuple[Tensor, Tensor]:
        """The weights as they are looked up.

        Returns:
            [C × (pieces + 2), width]: each column's code at the ends of its pieces, and if it is missing. Codes have
            a mean of 0, so that hiding a column is like giving it its mean. Then the vectors of all bins.
        """
        column_scale = self.relevance[..., None] * (GATE_SPEED * self.gate).exp()
        with torch.autocast(self.weight.device.type, enabled=False):
            corners = self.corner_ramps @ (self.weight.transpose(0, 1).contiguous() * column_scale[:, None]).flatten(2)
        vectors = self.table.unflatten(1, (self.row_scale.shape[1], -1)) * self.row_scale[..., None]
        return corners.flatten(0, 1), vectors.flatten(1)

    def _ramps(self, codes: Tensor) -> Tensor:
        """[n, pieces + 1, C]: ramps that rise from 0 to 1 one after another, then a marker for missing."""
        position = (codes.float() / SPAN + 0.5) * self.pieces
        ramps = (position[:, None] - torch.arange(self.pieces + 1.0, device=codes.device)[:, None]).clamp_(0, 1)
        ramps[:, -1] = codes == MISSING
        return ramps
