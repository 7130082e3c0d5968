"""The main reasons for high scores, in the user's own terms."""

import numpy as np

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.models.ensemble import Ensemble

LEAST_EFFECT = 0.01  # A feature that adds less than this to the log-odds is not given as a reason.


def reasons(
    ensemble: Ensemble,
    source: Graph,
    grouped: Graph,
    nodes: np.ndarray,
    values: np.ndarray,
    effects: np.ndarray,
    count: int,
) -> list[list[str]]:
    """For each of `nodes`, up to `count` different sentences on the features that raised its score most.

    Features of one `topic`, such as a card's counts over several spans, add up to one reason. The strongest of
    them words it, and one that has moved in its known direction of risk is preferred.

    Args:
        ensemble: The model.
        source: A whole graph, as it was read.
        grouped: The same graph with the features of the pipeline's groups.
        nodes: The nodes in that graph.
        values: Their features [n, F], as the members read them.
        effects: The log-odds [n, F] that each feature added.
        count: The most reasons for a node.
    """
    features = ensemble.pipeline.features
    wordings = ensemble.pipeline.wordings(source, grouped, nodes)
    topics = np.unique([feature.topic or feature.name for feature in features], return_inverse=True)[1]
    directions = np.array([feature.direction for feature in features])
    is_directed = directions * (values - np.nan_to_num([wording.usual for wording in wordings])) > 0
    found = []
    for row, node in enumerate(nodes.tolist()):
        by_topic = np.bincount(topics, effects[row])
        lines: list[str] = []
        for topic in np.argsort(-by_topic):
            if len(lines) == count or by_topic[topic] < LEAST_EFFECT:
                break
            raised = (topics == topic) & (effects[row] > 0)
            clearest = raised & is_directed[row] if (raised & is_directed[row]).any() else raised
            index = int(np.where(clearest, effects[row], -np.inf).argmax())
            line = wordings[index].sentence(node, float(values[row, index]))
            if line not in lines:  # a new card's activity, amounts and frauds all come down to its being new
                lines.append(line)
        found.append(lines)
    return found
