"""What a trained model needs from any graph that it scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nrgl_lightning.data.columns import Column, unnamed_columns
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError, nearest

MAX_CATEGORIES = 32  # per column; rarer values are pooled
MIN_CATEGORY_ROWS = 5  # so that the checkpoint names no single person


@dataclass(frozen=True)
class Schema:
    """Feature columns and relations, by name."""

    columns: tuple[Column, ...]
    relations: tuple[str, ...]
    timed: bool | None = None  # whether the nodes had times, which links from shared values follow. None is unknown

    @classmethod
    def of(cls, graph: Graph) -> "Schema":
        """The graph's schema, with only the common values of each category column."""
        if not graph.columns and not graph.relations:
            raise InputError(f"{graph.origin}: has neither features nor edges to learn from. Add some.")
        columns = (_common(column, graph.x[:, index]) for index, column in enumerate(graph.columns))
        return cls(tuple(columns), tuple(graph.relations), graph.time is not None)

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Schema":
        """The inverse of `dataclasses.asdict`."""
        columns = tuple(Column(**column) for column in plain["columns"])
        return cls(columns, tuple(plain["relations"]), plain.get("timed"))

    def unused_relations(self, graph: Graph) -> list[str]:
        return [name for name in graph.relations if name.casefold() not in map(str.casefold, self.relations)]

    def conform(self, graph: Graph) -> Graph:
        """The graph with this schema's columns, codes and relations. Other categories get the next code."""
        graph = graph.with_relations(self.relations)
        if graph.columns == self.columns:
            return graph
        position = {column.name: index for index, column in enumerate(graph.columns)}
        if len(position) > len(self.columns) and graph.columns == unnamed_columns(len(position)):
            raise InputError(
                f"{graph.origin}: has {len(position)} unnamed features, so there is no telling which are the "
                f"{len(self.columns)} that the model was trained on. Supply just those, in order."
            )
        for column in self.columns:
            if column.name not in position:
                raise InputError(
                    f"{graph.origin}: lacks the feature {column.name!r} (nearest: {nearest(column.name, position)}). "
                    f"It has {len(position)} features; supply the {len(self.columns)} that the model was trained on."
                )
        x = graph.x[:, [position[column.name] for column in self.columns]]
        for index, wanted in enumerate(self.columns):
            x[:, index] = _recode(x[:, index], graph.columns[position[wanted.name]], wanted, graph.origin)
        return replace(graph, x=x, columns=self.columns)


def _common(column: Column, codes: np.ndarray) -> Column:
    if column.kind != "category":
        return column
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    top = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    return replace(column, categories=tuple(column.categories[i] for i in top if counts[i] >= MIN_CATEGORY_ROWS))


def _recode(values: np.ndarray, found: Column, wanted: Column, origin: str) -> np.ndarray:
    if (found.kind == "category") != (wanted.kind == "category"):
        raise InputError(
            f"{origin}: column {found.name!r} holds {found.kind} values, but the model was trained on "
            f"{wanted.kind} values. Export it as for training."
        )
    if wanted.kind != "category":
        return values
    code = {name: index for index, name in enumerate(wanted.categories)}
    table = np.array([*(code.get(name, len(code)) for name in found.categories), np.nan])
    return table[np.nan_to_num(values, nan=-1).astype(int)]
