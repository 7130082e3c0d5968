"""The main reasons for high scores, in the user's own terms."""

import math
from datetime import datetime, timedelta

import numpy as np
from torch import Tensor

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.feature import Feature
from nrgl_lightning.features.pipeline import typical_values
from nrgl_lightning.models.ensemble import Ensemble

LEAST_EFFECT = 0.01  # in log-odds; less is no reason
LARGE = 100  # from here on, a number is shown without decimals
EPOCH = datetime(1970, 1, 1)
SECONDS_PER_DAY = 86_400


def reasons(ensemble: Ensemble, transformed: Graph, nodes: Tensor, shown: Graph, count: int) -> list[list[str]]:
    """For each of `nodes`, up to `count` features that raised its score most, over all members.

    Features of one `topic`, such as a card's counts over several spans, add up to one reason. The strongest of
    them words it, and one that has moved in its known direction of risk is preferred.

    Args:
        ensemble: The model.
        transformed: A graph that has been through its pipeline.
        nodes: The nodes in that graph.
        shown: The same nodes as they were read, which still have their categories' names.
        count: The most reasons for a node.
    """
    features = ensemble.pipeline.features
    typical = ensemble.pipeline.typical or typical_values(transformed)
    effects = ensemble.contributions(transformed, nodes).numpy()
    topics = np.unique([feature.topic or feature.name for feature in features], return_inverse=True)[1]
    directions = np.array([feature.direction for feature in features])
    found = []
    for row, node in enumerate(nodes.tolist()):
        derived = [] if transformed.derived is None else transformed.derived[node]
        is_directed = directions * (np.concatenate([transformed.x[node], derived]) - np.nan_to_num(typical)) > 0
        by_topic = np.bincount(topics, effects[row])
        ranked = [topic for topic in np.argsort(-by_topic)[:count] if by_topic[topic] >= LEAST_EFFECT]
        lines = []
        for topic in ranked:
            raised = (topics == topic) & (effects[row] > 0)
            clearest = raised & is_directed if (raised & is_directed).any() else raised
            index = int(np.where(clearest, effects[row], -np.inf).argmax())
            if index < len(transformed.columns):
                lines.append(_own_reason(transformed.columns[index], shown, row, typical[index]))
            else:
                lines.append(_derived_reason(ensemble, transformed, node, index, typical[index]))
        found.append(lines)
    return found


def shown_value(graph: Graph, node: int, name: str) -> str | float | bool | None:
    """A node's value in the column `name`, as the user knows it."""
    index = [column.name for column in graph.columns].index(name)
    column = graph.columns[index]
    value = graph.x[node, index]
    if np.isnan(value):
        return None
    if column.kind == "category":
        return column.categories[int(value)]
    if column.kind == "date":
        moment = EPOCH + timedelta(seconds=round(value * SECONDS_PER_DAY))
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return bool(value) if column.kind == "boolean" else float(str(value))


def _own_reason(column: Column, shown: Graph, row: int, typical: float) -> str:
    value = shown_value(shown, row, column.name)
    if value is None:
        return f"{column.name} is empty"
    if not isinstance(value, float):
        return f"{column.name} is {str(value).lower() if isinstance(value, bool) else value}"
    usual = "" if math.isnan(typical) else f" (usually {_number(typical)})"
    return f"{column.name} is {_number(value)}{usual}"


def _derived_reason(ensemble: Ensemble, transformed: Graph, node: int, index: int, typical: float) -> str:
    assert transformed.derived is not None
    feature = ensemble.pipeline.features[index]
    value = float(transformed.derived[node, index - len(transformed.columns)])
    usual = "none" if math.isnan(typical) else _in_unit(typical, feature, transformed)
    shown = "none" if math.isnan(value) else _in_unit(value, feature, transformed)
    has_phrase = feature.phrase and not math.isnan(value)
    return f"{feature.phrase.format(shown) if has_phrase else f'{feature.name} is {shown}'} (usually {usual})"


def _in_unit(value: float, feature: Feature, graph: Graph) -> str:
    value *= feature.scale
    clock = (graph.transfers and graph.transfers.rules.clock) or (graph.log and graph.log.clock)
    if feature.unit == "share":
        return f"{value:.1%}"
    if feature.unit == "duration" and isinstance(clock, Clock) and value >= 0:
        return show_span(round(value * clock.ticks_per_unit), clock)
    return _number(value)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= LARGE else f"{round(value, 6):.3g}"
