"""From LightGBM's text format to arrays."""

from collections.abc import Sequence

import numpy as np

from nrgl_lightning.models.trees.forest import Forest

# The bits of a split's `decision_type`.
IS_CATEGORY = 0b0001
DEFAULT_LEFT = 0b0010
KNOWS_NAN = 0b1000  # without it, NaN counts as 0
LEAF = {"column": 0, "threshold": np.inf, "missing_right": False, "codes_right": 0}
TYPES = {
    "fold": np.int32,
    "root": np.int32,
    "column": np.int32,
    "threshold": np.float32,
    "missing_right": bool,
    "codes_right": np.int64,
    "left": np.int32,
    "value": np.float32,
}


def from_lightgbm(texts: Sequence[str]) -> Forest:
    """The forest whose folds are the boosters that were saved as `texts`."""
    arrays: dict[str, list[np.ndarray]] = {name: [np.zeros(0, kind)] for name, kind in TYPES.items()}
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
    return Forest(np.zeros(len(texts)), **joined)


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
    is_category = kind & IS_CATEGORY > 0
    codes_right = np.zeros(len(kind), np.int64)
    if is_category.any():  # the threshold is then the number of a set of codes that go left, in words of 32 bits
        sets = np.split(numbers("cat_threshold", int), numbers("cat_boundaries", int)[1:-1])
        codes_left = np.array([(words << 32 * np.arange(len(words))).sum() for words in sets])
        codes_right[is_category] = ~codes_left[threshold[is_category].astype(int)]
    splits = {
        "codes_right": codes_right,
        "column": numbers("split_feature", int),
        "threshold": np.where(is_category, np.inf, _float32_below(threshold)),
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
