"""The arguments, features and members of checkpoint formats 1 and 2, in their current form."""

from typing import Any

import numpy as np
import torch

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.makers import Flows, History, Neighbours, Times
from nrgl_lightning.features.times import TimeFeatures
from nrgl_lightning.models.network_member import NetworkMember
from nrgl_lightning.models.parts import described
from nrgl_lightning.models.trees import BoostedTrees
from nrgl_lightning.utils.classes import class_path

EARLIER_TREES = "nrgl_lightning.models.boosted.BoostedTrees"
FEATURE_OPTIONS = ("history", "past_labels", "max_neighbour_columns")  # which the binned encoder had


def current_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `NRGL`, with the features that its encoder chose."""
    options = arguments["encoder"]["init_args"]
    makers: list[Any] = []
    if options.get("history"):
        makers += [History(options.get("past_labels", True), columns=False), Flows(), Times()]
    if options.get("max_neighbour_columns"):
        makers.append(Neighbours(options["max_neighbour_columns"]))
    encoder = _current_encoder(arguments["encoder"])
    return {**arguments, "encoder": encoder, "features": described(makers), "members": None, "folds": None}


def _current_encoder(encoder: dict[str, Any]) -> dict[str, Any]:
    options = encoder["init_args"]
    moved = FEATURE_OPTIONS if {"pieces", "max_neighbour_columns"} <= options.keys() else ()
    return {**encoder, "init_args": {name: value for name, value in options.items() if name not in moved}}


def current_groups(group: dict[str, Any]) -> list[dict[str, Any]]:
    """The history features ended with the hour and the weekday."""
    if group["class_path"] != class_path(HistoryFeatures) or not group["state"]["clock"]["dates"]:
        return [group]
    times = TimeFeatures(group["state"]["time_column"], ("hour", "weekday"))
    return [group, {"class_path": class_path(TimeFeatures), "state": times.state()}]


def current_member(member: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    """A member that scores as it did."""
    state = member["state"]
    if member["class_path"] == EARLIER_TREES:
        return {"class_path": class_path(BoostedTrees), "state": {"forest": _typed_trees(state, inputs), "plan": None}}
    if member["class_path"] != class_path(NetworkMember):
        return member
    template = {**state["template"], "encoder": _current_encoder(state["template"]["encoder"])}
    is_gated = "likeness" in state["weights"]  # every subclass of `GatedNetwork` stayed one on a log
    sizes = {**state["sizes"], "for_logs": state["sizes"]["for_logs"] and not is_gated}
    return {**member, "state": {**state, "template": template, "sizes": sizes}}


def _typed_trees(state: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    """The trees read a category as a 0/1 column for each code. A split on one becomes a split on a set of codes."""
    column, threshold, missing_right = (state[name].numpy() for name in ("column", "threshold", "missing_right"))
    counts = np.array([len(one.categories) + 1 if one.kind == "category" else 0 for one in inputs.columns], int)
    counts = np.append(counts, np.zeros(column.max(initial=0) + 1, int))  # enough for the derived features
    starts = np.cumsum(counts.clip(min=1)) - counts.clip(min=1)
    feature = starts.searchsorted(column, "right") - 1
    count = counts[feature]
    own = 1 << (column - starts[feature])
    codes_right = own * (threshold < 1) | ((1 << count) - 1 - own) * (threshold < 0) | (1 << count) * missing_right
    arrays = {
        "column": feature.astype(np.int32),
        "threshold": np.where(count > 0, np.float32(np.inf), threshold),
        "missing_right": missing_right & (count == 0),
        "codes_right": codes_right * (count > 0),
    }
    return state | {name: torch.from_numpy(values) for name, values in arrays.items()}
