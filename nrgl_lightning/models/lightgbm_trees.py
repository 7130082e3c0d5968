"""From LightGBM's text format to arrays."""

from collections.abc import Sequence

import numpy as np

from nrgl_lightning.models.boosted import BoostedTrees

# The bits of a split's `decision_type`.
DEFAULT_LEFT = 0b0010
KNOWS_NAN = 0b1000  # without it, NaN counts as 0
LEAF = {"column": 0, "threshold": np.inf, "missing_right": False}
TYPES = {
    "fold": np.int32,
    "root": np.int32,
    "column": np.int32,
    "threshold": np.float32,
    "missing_right": bool,
    "left": np.int32,
    "value": np.float32,
}


def from_lightgbm(texts: Sequence[str]) -> BoostedTrees:
    """The member whose folds are the boosters that were saved as `texts`."""
    arrays: dict[str, list[np.ndarray]] = {name: [np.zeros(0)] for name in TYPES}
    start = 0
    for fold, text in enumerate(texts):
        for block in text.partition("end of trees")[0].split("\nTree=")[1:]:
            fields = dict(line.split("=") for line in block.splitlines() if "=" in line)
            if int(fields["num_leaves"]) > 1:
                tree = _tree(fields)
                tree |= {"fold": np.array([fold]), "root": np.array([start]), "left": tree["left"] + start}
                for name, values in tree.items():
                    arrays[name].append(values)
                start += len(tree["left"])
    joined = {name: np.concatenate(arrays[name]).astype(kind) for name, kind in TYPES.items()}
    return BoostedTrees(np.zeros(len(texts)), **joined)


def _tree(fields: dict[str, str]) -> dict[str, np.ndarray]:
    """One tree, with the root at 0 and the children of split i at 2i + 1 and 2i + 2."""

    def numbers(name: str, kind: type = float) -> np.ndarray:
        return np.array(fields[name].split(), kind)

    children = np.stack([numbers("left_child", int), numbers("right_child", int)], 1).ravel()
    nodes = np.append(0, children)  # a split's number, or the complement of a leaf's
    is_leaf = nodes < 0
    split = np.where(is_leaf, 0, nodes)
    leaf = np.where(is_leaf, ~nodes, 0)
    threshold = numbers("threshold")
    kind = numbers("decision_type", int)
    splits = {
        "column": numbers("split_feature", int),
        "threshold": _float32_below(threshold),
        "missing_right": np.where(kind & KNOWS_NAN, kind & DEFAULT_LEFT == 0, threshold < 0),
    }
    tree = {name: np.where(is_leaf, LEAF[name], values[split]) for name, values in splits.items()}
    tree["left"] = np.where(is_leaf, np.arange(len(nodes)), 2 * split + 1)

    count = (numbers("leaf_weight")[leaf] + np.finfo(float).tiny).tolist()
    total = (numbers("leaf_value")[leaf] * count).tolist()
    for node, left in reversed(list(enumerate(tree["left"].tolist()))):
        if left != node:
            count[node] = count[left] + count[left + 1]
            total[node] = total[left] + total[left + 1]
    return tree | {"value": np.divide(total, count)}


def _float32_below(values: np.ndarray) -> np.ndarray:
    """The greatest float32 up to each value. A float32 exceeds the one just if it exceeds the other."""
    limit = np.finfo(np.float32).max
    rounded = values.clip(-limit, limit).astype(np.float32)
    return np.where(rounded > values, np.nextafter(rounded, np.float32(-np.inf)), rounded)
