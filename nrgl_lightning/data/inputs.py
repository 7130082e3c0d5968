"""The columns, categories and relations that a model knows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.bags import NO_KEY, category_keys
from nrgl_lightning.data.categories import (
    HASH_LENGTH,
    MAX_LISTED,
    RARE_HASH_LENGTH,
    UNKNOWN,
    Vocabulary,
    count_values,
    hash_value,
    listed_and_rare,
)
from nrgl_lightning.data.columns import Column, unnamed_columns
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.text import fold
from nrgl_lightning.data.unknown import MOST, Unknown, judge_edges, judge_values, unknown_edges
from nrgl_lightning.errors import InputError, Problems, nearest


@dataclass(frozen=True)
class Inputs:
    """What a model needs from any graph that it scores, and the codes that it gives to categories.

    Args:
        columns: The features. A category column lists only its common values.
        relations: The relations' names.
        salt: What the categories are hashed with. Without it they are text.
        rare: For each category column, short hashes of the values that training saw but did not list.
        val_unlisted: For each category column, the share of validation's filled cells whose value is not listed.
        val_unknown_edges: The share of validation's edges whose relation is not in `relations`.
    """

    columns: tuple[Column, ...]
    relations: tuple[str, ...]
    salt: str | None = None
    rare: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    val_unlisted: dict[str, float] = field(default_factory=dict, hash=False)
    val_unknown_edges: float = 0.0

    @classmethod
    def of(cls, graph: Graph) -> "Inputs":
        """The graph's inputs, with hashes of the common values of each category column."""
        if not graph.columns and not graph.relations:
            raise nothing_to_learn(graph, "has neither features nor edges to learn from. Add some.")
        columns = list(graph.columns)
        rare = {}
        for index, column in enumerate(graph.columns):
            if column.kind == "category":
                listed, rare[column.name] = listed_and_rare(column, graph.x[:, index])
                columns[index] = replace(column, categories=listed)
        return cls(tuple(columns), tuple(graph.relations)).hashed(rare)

    def hashed(self, rare: Mapping[str, tuple[str, ...]] | None = None) -> "Inputs":
        """The inputs with hashes in place of their categories' text. They give every value the same code as before.

        The salt follows from the categories, so the same data gives the same inputs. `rare` has the text of each
        column's unlisted values, where they are known.
        """
        if self.salt is not None:
            return self
        content = [(column.name, column.categories) for column in self.columns]
        salt = sha256(ascii((content, rare)).encode()).hexdigest()[:HASH_LENGTH]
        columns = []
        for column in self.columns:
            hashes = tuple(hash_value(salt, column.name, value) for value in column.categories)
            columns.append(replace(column, categories=hashes))
        short_hashes = {}
        for name, values in (rare or {}).items():
            short_hashes[name] = tuple(sorted({hash_value(salt, name, value)[:RARE_HASH_LENGTH] for value in values}))
        return replace(self, columns=tuple(columns), salt=salt, rare=short_hashes)

    def validated(self, graph: Graph, nodes: ArrayLike) -> "Inputs":
        """The inputs with a record of how much they do not list among the validation `nodes`, for `check`."""
        rows = np.asarray(nodes)
        shares = {}
        for found, codes, counts in self._categories(graph, rows):
            unlisted = np.isin(codes, [UNKNOWN, self._vocabularies[found.name].pooled])
            shares[found.name] = float(counts[unlisted].sum() / max(counts.sum(), 1))
        edges = unknown_edges(graph, rows, self.unused_relations(graph))
        return replace(self, val_unlisted=shares, val_unknown_edges=edges.share)

    def check(self, graph: Graph, nodes: ArrayLike) -> list[str]:
        """Lines that count and name the categories and relations of `nodes` that training did not see.

        The graph must be as it was read, since `conform` removes the names.

        Raises:
            InputError: They are most of a column or of the edges, unlike in validation, or a relation seems renamed.
        """
        rows = np.asarray(nodes)
        problems = Problems()
        lines = []
        for found, codes, counts in self._categories(graph, rows):
            unseen = np.flatnonzero((codes == UNKNOWN) & (counts > 0))
            if len(unseen):
                values = Unknown({found.categories[index]: int(counts[index]) for index in unseen}, int(counts.sum()))
                with problems.collect():
                    lines.append(judge_values(graph.origin, found.name, values, self._val_share(found.name)))
        edges = unknown_edges(graph, rows, self.unused_relations(graph))
        if edges.count:
            usual = self.val_unknown_edges if self.relations else 1.0  # without relations, none can be renamed
            matched = self._matched_relations(graph)
            silent = [name for name in self.relations if name not in matched or not matched[name].degree[rows].any()]
            with problems.collect():
                lines.append(judge_edges(graph.origin, edges, silent, usual))
        problems.stop()
        return lines

    def unused_relations(self, graph: Graph) -> list[str]:
        """The graph's relations that are not among the model's."""
        known = set(map(fold, self.relations))
        return [name for name in graph.relations if fold(name) not in known]

    def conform(self, graph: Graph) -> Graph:
        """The graph with the model's columns, codes and relations. Unlisted categories get the next code.

        Every value is still told apart in `keys`.
        """
        graph = replace(with_keys(graph), relations=self._conformed_relations(graph))
        if graph.columns == self.columns:
            return graph
        positions = self._positions(graph)
        x = graph.x[:, positions]
        for index, position in enumerate(positions):
            x[:, index] = self._recode(x[:, index], graph.columns[position], self.columns[index], graph.origin)
        return replace(graph, x=x, columns=self.columns)

    def category_code(self, name: str, value: str, typed: bool = False) -> int:
        """The code that `conform` gives one value, in standard spelling. A `typed` one was a number, and not text."""
        vocabulary = self._vocabularies[name]
        found = Column(name, "category", (value,), stored_as="typed" if typed else "text")
        code = int(vocabulary.codes(found, "the row")[0])
        return vocabulary.pooled if code == UNKNOWN else code

    @cached_property
    def _vocabularies(self) -> dict[str, Vocabulary]:
        return {
            column.name: Vocabulary(column, self.salt, frozenset(self.rare.get(column.name, ())))
            for column in self.columns
            if column.kind == "category"
        }

    def _categories(self, graph: Graph, rows: np.ndarray) -> Iterator[tuple[Column, np.ndarray, np.ndarray]]:
        """The graph's category columns that the model uses, with each value's code and its count among `rows`."""
        for index, found in enumerate(graph.columns):
            vocabulary = self._vocabularies.get(found.name)
            if vocabulary is None or found.kind != "category":
                continue
            if self.salt is not None and found == vocabulary.trained:
                continue  # it conforms already, so its names are gone
            yield found, vocabulary.codes(found, graph.origin), count_values(found, graph.x[rows, index])

    def _val_share(self, name: str) -> float:
        """The share of a column that was unlisted in validation, or else what it may have been."""
        listed = len(self._vocabularies[name].trained.categories)
        if name in self.val_unlisted:
            return self.val_unlisted[name]
        if name in self.rare:
            return 0.0
        # Rare values cannot be told from new ones here, so only a short list that no cell matches is alarming.
        return MOST if 0 < listed < MAX_LISTED else 1.0

    def _matched_relations(self, graph: Graph) -> dict[str, Adjacency]:
        """The graph's edges under each of the model's relations that it has, in any spelling."""
        folded = {fold(name): edges for name, edges in graph.relations.items()}
        return {name: graph.relations.get(name, folded[fold(name)]) for name in self.relations if fold(name) in folded}

    def _conformed_relations(self, graph: Graph) -> dict[str, Adjacency]:
        """This schema's relations. One that the graph lacks is empty, unless its edges were not supplied at all."""
        matched = self._matched_relations(graph)
        absent = [name for name in self.relations if name not in matched]
        if not absent:
            return matched
        # An edge table gives every expected relation, so tables lack one only if that table is missing.
        from_tables = not graph.columns or any(column.stored_as for column in graph.columns)
        if from_tables or not matched:
            raise InputError(
                f"{graph.origin}: has no relation {absent[0]!r} (nearest: {nearest(absent[0], graph.relations)}). "
                "Check the name, and that its edges are supplied."
            )
        empty = Adjacency.empty(graph.num_nodes)
        return {name: matched.get(name, empty) for name in self.relations}

    def _positions(self, graph: Graph) -> list[int]:
        """Where the graph has each of the model's columns."""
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
        return [position[column.name] for column in self.columns]

    def _recode(self, values: np.ndarray, found: Column, wanted: Column, origin: str) -> np.ndarray:
        """The `values` of the column `found`, with the codes of `wanted` if they are categories."""
        if (found.kind == "category") != (wanted.kind == "category"):
            raise InputError(
                f"{origin}: column {found.name!r} holds {found.kind} values, but the model was trained on "
                f"{wanted.kind} values. Export it as for training."
            )
        if wanted.kind != "category" or found == wanted:
            return values
        vocabulary = self._vocabularies[wanted.name]
        codes = vocabulary.codes(found, origin)
        codes[codes == UNKNOWN] = vocabulary.pooled
        with_empty = np.append(codes, np.nan)
        return with_empty[np.nan_to_num(values, nan=-1).astype(int)]


def with_keys(graph: Graph) -> Graph:
    """The graph with its `keys`, which are made while its categories still have their names."""
    if graph.keys:
        return graph
    keys = {
        column.name: np.append(category_keys(column.categories), np.uint64(NO_KEY))[
            np.nan_to_num(codes, nan=-1).astype(int)
        ]
        for column, codes in zip(graph.columns, graph.x.T, strict=True)
        if column.kind == "category"
    }
    return replace(graph, keys=keys) if keys else graph


def nothing_to_learn(graph: Graph, problem: str) -> InputError:
    """The error for a graph that shows nothing, with the notes on the columns that were not used."""
    reasons = [note for note in graph.notes if note.startswith(("Left out", "Dropped", "To link"))]
    return InputError(" ".join([f"{graph.origin}: {problem}", *reasons]))
