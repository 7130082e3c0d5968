"""How well the training graph was linked, to tell when a scored table lacks its history."""

from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.errors import InputError, option

# A slice of a table keeps about its share of each row's links, and a fresh table of the same size keeps them all.
FAR_FEWER = 0.5


@dataclass(frozen=True)
class LinkProfile:
    """What a trained model remembers of its graph's links. The fields are plain values, and None is unknown.

    Args:
        first_time: When the training log began, if its rows were linked in the order of time.
        mean_links: For each relation, how many links a row had on average.
    """

    first_time: float | None = None
    mean_links: dict[str, float] | None = None

    @classmethod
    def of(cls, graph: Graph) -> "LinkProfile":
        """The profile of a training graph."""
        mean_links = {}
        for name in graph.relations:
            degree = _degree(graph, name)
            mean_links[name] = float(degree.mean()) if len(degree) else 0.0
        return cls(_first_time(graph), mean_links)

    def check(self, graph: Graph) -> list[str]:
        """Check a graph that is to be scored, and for which no history was named.

        Returns:
            Warnings about links that may be missing.

        Raises:
            InputError: The graph has `link_by` relations, and its rows plainly lack the earlier rows.
        """
        linked = [name for name in graph.relations if name in graph.entities]
        if self.mean_links is None:
            return [_unknown_profile(graph)] if linked else []
        start = _first_time(graph)
        if start is not None and self.first_time is not None and start > self.first_time:
            raise _lacks_history(graph, "starts later than the training table did")

        warnings = []
        for name, usual in self.mean_links.items():
            if name not in graph.relations or (name in linked and graph.relations[name].directed):
                continue
            degree = _degree(graph, name)
            if not len(degree) or degree.mean() >= FAR_FEWER * usual:
                continue
            finding = f"has {degree.mean():.2g} links a row by {name!r}, where training had {usual:.3g}"
            if name in linked:
                raise _lacks_history(graph, finding)
            warnings.append(
                f"{graph.origin}: {finding}. If earlier edges are missing, the scores are unreliable: "
                f"name the earlier nodes and edges with {option('data.history')}."
            )
        return warnings


def _degree(graph: Graph, name: str) -> np.ndarray:
    """The number of links of each scored row. No history could link a row with an empty cell, so it is left out."""
    rows = graph.scored
    if name in graph.entities:
        rows = rows[graph.entities[name][rows] != NO_ENTITY]
    return graph.degrees()[name][rows]


def _first_time(graph: Graph) -> float | None:
    """The earliest time of a graph whose rows are linked in the order of time."""
    timed = any(name in graph.entities and edges.directed for name, edges in graph.relations.items())
    if not timed or graph.time is None or np.isnan(graph.time).all():
        return None
    return float(np.nanmin(graph.time))


def _remedy() -> str:
    return (
        f"Name the table of earlier rows with {option('data.history')}, "
        f"or use {option('data.history', 'none')} to score these rows on their own."
    )


def _lacks_history(graph: Graph, finding: str) -> InputError:
    return InputError(f"{graph.origin}: {finding}, so it lacks the earlier rows that the model reads. {_remedy()}")


def _unknown_profile(graph: Graph) -> str:
    return f"{graph.origin}: the model reads linked rows, and cannot tell whether earlier ones are missing. {_remedy()}"
