"""All options of the data, without Lightning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nrgl_lightning.errors import require
from nrgl_lightning.labels.labelled_graph import LabelledGraph


@dataclass(kw_only=True, eq=False, repr=False)
class DataOptions(LabelledGraph):
    """A labelled graph, and how it is batched.

    Args:
        batch_size: Seed nodes per batch, over all devices.
        fan_out: Neighbours sampled per node and relation, hop by hop. The paper's third hop only
            estimates degrees, and the default network takes just the first.
        verbose: Print what was loaded.
    """

    batch_size: int = 512
    fan_out: Sequence[int] = (10, 5, 2)
    verbose: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.batch_size >= 2, "data.batch_size", self.batch_size, "2 or more")
        require(min(self.fan_out, default=0) >= 1, "data.fan_out", self.fan_out, "positive counts, such as [10, 5]")

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in super().settings().items() if name != "verbose"}
