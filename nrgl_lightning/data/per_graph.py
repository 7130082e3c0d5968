"""A cache of what has been computed from a graph."""

from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

from nrgl_lightning.data.graph import Graph

T = TypeVar("T")


class PerGraph(WeakKeyDictionary[Graph, T]):
    """Keeps a value for as long as its graph lives. A copy or a pickle of it is empty."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def __deepcopy__(self, memo: Any) -> Self:
        return type(self)()
