"""The paper's graph filter."""

from torch import Tensor

from nrgl_lightning.nn.block import Block


class Filter:
    """H ↦ (I + gain × Ã) H, where Ã = D^-½ A D^-½ and D = 1 + the row sums of A. Relations are merged.

    `weight` holds A, for the edges of all nodes within `hops`. A gain of 1 is low-pass, and −α high-pass.
    """

    def __init__(self, block: Block, weight: Tensor, gain: float, hops: int) -> None:
        self.block = block
        self.weight = weight
        self.gain = gain
        self.norm = (1 + block.degree(weight, hops).sum(1, keepdim=True)).rsqrt()

    def __call__(self, h: Tensor, hops: int) -> Tensor:
        """The result within `hops`, from `h` within one hop more."""
        total = self.block.sum(self.weight, self.norm[: len(h)] * h, hops).sum(1)
        return h[: len(total)] + self.gain * self.norm[: len(total)] * total
