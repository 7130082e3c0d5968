"""The default feature encoder."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import require
from nrgl_lightning.features.numeric import neighbour_columns, numeric_columns, unit_of
from nrgl_lightning.features.ranks import MISSING, SPAN, bins_of, chi_squared, evidence, knots_of, rank_codes
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.utils.seeding import stream

GAIN = 2.5  # the norm of the columns' relevance
LEAST_RELEVANCE = 0.05  # of the best column's, so that a column that matters only with others can be found
LEAST_EVIDENCE = 0.1  # of the best column's, for a level of bins to be worth its weights
GATE_SPEED = 15.0
MAX_MEASURED = 200_000  # labels that relevance is measured on


class BinnedEncoder(Encoder):
    """Ranks each column, and sums learned vectors for where the rank falls.

    Every column has a piecewise-linear code, scaled by its relevance to the training labels (χ²) and by a
    learned gate. It gets a vector per bin at a finer level only if that level says more than chance would.
    So small or noisy data gets few, coarse columns, and large data fine ones, by one rule.
    """

    relevance: Tensor  # [C]
    centre: Tensor  # [pieces + 1, C]
    column: Tensor  # [T] for each table of bins: its column,
    count: Tensor  # [T] its number of bins,
    scale: Tensor  # [T] and its weight

    def __init__(
        self,
        pieces: int = 12,
        levels: Sequence[int] = (16, 64, 256),
        weigh_columns: bool = True,
        dropout: float = 0.15,
        max_columns: int = 512,
        max_neighbour_columns: int = 108,
    ) -> None:
        """
        Args:
            pieces: The linear pieces of each column's code.
            levels: Numbers of bins, rising, that a column may earn.
            weigh_columns: Scale columns by their relevance. Otherwise all start equal.
            dropout: The share of a node's columns that is hidden in training.
            max_columns: Keep at most this many of a node's own columns, the most relevant.
            max_neighbour_columns: Likewise, of the columns that summarise its neighbours. 0 makes none.
        """
        super().__init__()
        valid = min(pieces, max_columns, max_neighbour_columns + 1, *levels) >= 1 and 0 <= dropout < 1
        require(valid, "model.encoder", self.arguments, "positive counts, and a dropout below 1")
        self.pieces, self.levels, self.dropout, self.max_columns = pieces, levels, dropout, max_columns
        self.max_neighbour_columns, self.weigh_columns = max_neighbour_columns, weigh_columns

    def measure(self, graph: Graph, nodes: Tensor, labels: Tensor) -> Statistics:
        units = torch.tensor([unit_of(values) for values in numeric_columns(graph)], dtype=torch.float64)
        sample = torch.randperm(len(nodes), generator=stream("relevance"))[:MAX_MEASURED]
        nodes, labels, knots, coded = nodes[sample], labels[sample], [], []
        for values in self._columns(graph, units):
            knots.append(knots_of(values))
            coded.append(rank_codes(values[nodes.numpy()], knots[-1]))
        codes = torch.from_numpy(np.stack(coded)).T
        statistic, freedom = chi_squared(codes, labels, self.pieces)
        order = (statistic - freedom).argsort(descending=True, stable=True)
        own = order < len(units)
        kept = torch.cat([order[own][: self.max_columns], order[~own][: self.max_neighbour_columns]]).sort().values
        codes = codes[:, kept]
        return {
            "units": units,
            "kept": kept,
            "knots": torch.from_numpy(np.stack(knots, dtype=np.float64))[kept],
            "centre": sum(self._ramps(chunk).sum(0) for chunk in codes.split(4096)) / torch.tensor(len(codes)),
            **self._weigh(codes, labels, statistic[kept], freedom[kept]),
        }

    def _weigh(self, codes: Tensor, labels: Tensor, statistic: Tensor, freedom: Tensor) -> Statistics:
        coarse = evidence(statistic, freedom, margin=2)
        best = coarse.max().clamp(min=1)
        relevance = ((coarse / best) ** 0.425).clamp(min=LEAST_RELEVANCE if self.weigh_columns else 1)
        gain = GAIN / relevance.norm()
        earned = torch.zeros(len(self.levels), len(coarse))
        for index, count in enumerate(self.levels):
            finer, more = chi_squared(codes, labels, count)
            earned[index] = evidence(finer - statistic, more - freedom, margin=3) / best
            statistic, freedom = finer, more
        level, column = (earned > LEAST_EVIDENCE).nonzero().T
        counts = torch.tensor(self.levels, dtype=torch.long)[level]
        scale = 1.3 * gain * earned[level, column].clamp(max=2) ** 0.625 * (16 / counts) ** 0.4
        return {"relevance": (gain * relevance).float(), "column": column, "count": counts, "scale": scale.float()}

    def build(self, statistics: Statistics, members: int, width: int) -> None:
        self.units, self.kept, self.knots = statistics["units"], statistics["kept"], statistics["knots"]
        for name in ("relevance", "centre", "column", "count", "scale"):
            self.register_buffer(name, statistics[name], persistent=False)
        self.width, self.light_width = members * width, len(self.kept)
        self.weight = nn.Parameter(0.25 * torch.randn(self.pieces + 1, self.light_width, members, width))
        self.gate = nn.Parameter(torch.zeros(self.light_width, members, 1))
        self.bias = nn.Parameter(0.1 * torch.randn(self.width))
        self.table = nn.Parameter(torch.zeros(int((self.count + 1).sum()), self.width))

    def prepare(self, graph: Graph) -> Tensor:
        codes = np.empty((graph.num_nodes, len(self.kept)), np.int16)
        place = {index: position for position, index in enumerate(self.kept.tolist())}
        for index, values in enumerate(self._columns(graph, self.units)):
            if index in place:
                codes[:, place[index]] = rank_codes(values, self.knots[place[index]].numpy())
        return torch.from_numpy(codes)

    def light(self, x: Tensor) -> Tensor:
        return x.float().mul_(self.relevance * (1.5 / SPAN))

    def forward(self, x: Tensor) -> Tensor:
        kept = functional.dropout(torch.ones(x.shape, device=x.device), self.dropout, self.training)
        weight = (self.weight * (self.relevance[:, None, None] * (GATE_SPEED * self.gate).exp())).flatten(2)
        typical = (weight * self.centre[..., None]).sum(0)  # so that hiding a column is like giving it its mean
        if self.training:
            hidden = self._ramps(x).mul_(kept[:, None]).flatten(1) @ weight.flatten(0, 1) - kept @ typical + self.bias
        else:
            hidden = self._interpolate(x, weight) + (self.bias - typical.sum(0))
        if not len(self.column):
            return hidden
        rows = bins_of(x[:, self.column], self.count) + ((self.count + 1).cumsum(0) - self.count - 1)
        weights = kept[:, self.column] * self.scale
        return hidden + functional.embedding_bag(rows, self.table, mode="sum", per_sample_weights=weights)

    def _ramps(self, codes: Tensor) -> Tensor:
        """[n, pieces + 1, C]: ramps that rise from 0 to 1 one after another, then a marker for missing."""
        position = (codes.float() / SPAN + 0.5) * self.pieces
        ramps = (position[:, None] - torch.arange(self.pieces + 1.0, device=codes.device)[:, None]).clamp_(0, 1)
        ramps[:, -1] = codes == MISSING
        return ramps

    def _interpolate(self, codes: Tensor, weight: Tensor) -> Tensor:
        """The ramps times `weight`, from two look-ups per column. It is faster, except in the backward pass."""
        corners = functional.pad(torch.linspace(-SPAN / 2, SPAN / 2, self.pieces + 1), (0, 1), value=MISSING)
        table = self._ramps(corners.to(codes.device)[:, None])[..., 0] @ weight.flatten(1)
        position = torch.where(codes == MISSING, self.pieces + 1, (codes.float() / SPAN + 0.5) * self.pieces)
        left = position.floor().clamp(max=self.pieces)
        row = left.long() * self.light_width + torch.arange(self.light_width, device=codes.device)
        rows, shares = torch.cat([row, row + self.light_width], 1), torch.cat([left + 1 - position, position - left], 1)
        return functional.embedding_bag(rows, table.view(-1, self.width), mode="sum", per_sample_weights=shares)

    def _columns(self, graph: Graph, units: Tensor) -> Iterator[np.ndarray]:
        yield from numeric_columns(graph)
        if self.max_neighbour_columns:
            yield from neighbour_columns(graph, units.tolist())
