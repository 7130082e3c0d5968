"""From checkpoints of earlier formats to the current one."""

from dataclasses import asdict
from typing import Any

import torch

from nrgl_lightning.data.assignment import FRACTIONS, SplitRules
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.neighbours import NeighbourFeatures, all_summaries
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.labels.decision import Calibration, Decision
from nrgl_lightning.labels.estimates import REVIEWED, SHARES, Estimate, NoiseEstimate
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.models.digest import NO_LOG, state_digest
from nrgl_lightning.models.earlier_parts import current_arguments, current_groups, current_member
from nrgl_lightning.models.earlier_schema import inputs_of, schema_of
from nrgl_lightning.models.network_member import NetworkMember
from nrgl_lightning.models.record import TrainingRecord
from nrgl_lightning.utils.classes import class_path

RULES = SplitRules(
    temporal_by_default=False, group_copies=False, time_folds=False, temporal_fractions=FRACTIONS, label_events=False
)
EARLIER_ESTIMATE = "an earlier version of nrgl estimated wrong labels"
NOT_REFITTED = {"schedule": None, "backtest": None}  # without a schedule, a resumed run ends as it would have
WHOLE = {"max_rows": None}  # these formats trained on all rows, and must repeat that to audit and to resume
TRAINED_COPIES = {"network": "network", "average": "ema_network"}


def from_format_2(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint of format 2 in the current format, with the same model, split and state of training."""
    state: dict[str, Any] = {**checkpoint["state_dict"]["_extra_state"], **NOT_REFITTED}
    record = state["record"]
    state["record"] = {
        **record,
        "settings": record["settings"] | WHOLE,
        "rules": {**record["rules"], "temporal_fractions": FRACTIONS, "label_events": False},
    }
    state["earlier_digest"] = state_digest(state)
    pipeline = dict(state["pipeline"])
    stored = pipeline.pop("schema")
    inputs = inputs_of(stored)
    groups = [new for group in pipeline["groups"] for new in current_groups(group)]
    state["pipeline"] = {**pipeline, "inputs": asdict(inputs), "groups": groups, "far_reaching": None}
    state["members"] = {name: current_member(member, inputs) for name, member in state["members"].items()}
    state["schema"] = asdict(schema_of(stored, record["settings"]))
    if state["decision"]:
        decision = state["decision"]
        alerts = {name: {key: one[key] for key in ("value", "low", "high")} for name, one in decision["alerts"].items()}
        state["decision"] = {**decision, "noise": _noise(decision["noise"], state["reviews"]), "alerts": alerts}
    state_dict = {**checkpoint["state_dict"], "_extra_state": state}
    return {
        **checkpoint,
        "hyper_parameters": current_arguments(checkpoint["hyper_parameters"]),
        "state_dict": state_dict,
    }


def _noise(stored: dict[str, Any], reviews: dict[str, Any] | None) -> dict[str, Any]:
    """The guesses become the rates that the scores were calibrated for, which reviews kept apart."""
    guesses = {name: stored[name]["value"] for name in SHARES} | (reviews["class_rates"] if reviews else {})
    shares = {name: Estimate.around(guesses[name], stored[name]["low"], stored[name]["high"]) for name in SHARES}
    is_corrected = guesses["normal_as_anomaly"] or guesses["anomaly_as_normal"]
    return asdict(NoiseEstimate(**shares, basis=REVIEWED if reviews else EARLIER_ESTIMATE if is_corrected else None))


def from_format_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint of format 1 in the current format, with the same model, split and state of training."""
    arguments = current_arguments({**checkpoint["hyper_parameters"], "boosted_trees": False})
    stored = checkpoint["state_dict"]["_extra_state"]
    inputs = inputs_of(stored["schema"]).hashed()
    record = _record(stored, arguments["learn_from_validation"])
    neighbours, statistics = _neighbour_features(stored["statistics"], inputs)
    weights: dict[str, dict[str, Any]] = {}
    for key, values in checkpoint["state_dict"].items():
        copy, _, name = key.partition(".")
        weights.setdefault(copy, {})[name] = values

    network = {
        "template": {
            "network": arguments["network"],
            "encoder": arguments["encoder"],
            "learned_edges": arguments["structure_augmentation"],
        },
        "sizes": {
            "statistics": statistics,
            "num_relations": len(inputs.relations),
            "prior": stored["prior"],
            "for_logs": False,
        },
        "weights": weights["selected"],
    }
    state_dict = {
        f"{new}.{name}": values for old, new in TRAINED_COPIES.items() for name, values in weights.get(old, {}).items()
    }
    state_dict["_extra_state"] = {
        "schema": asdict(schema_of(stored["schema"], record.settings)),
        "earlier_digest": NO_LOG,
        "pipeline": FeaturePipeline(inputs, neighbours=neighbours).state(),
        "members": {"network": {"class_path": class_path(NetworkMember), "state": network}},
        "record": record.state(),
        "noise_model": class_path(NoiseModel),
        "reference": None,
        "reviews": None,
        "decision": _decision(stored["selection"], arguments["noise_correction"]),
        "fixed_threshold": arguments["threshold"],
        **NOT_REFITTED,
    }
    migrated = {**checkpoint, "hyper_parameters": arguments, "state_dict": state_dict}
    if "callbacks" in checkpoint:
        migrated["callbacks"] = _callbacks(checkpoint["callbacks"], stored["selection"])
    return migrated


def _neighbour_features(statistics: dict[str, Any], inputs: Inputs) -> tuple[NeighbourFeatures, dict[str, Any]]:
    """The binned encoder made the neighbours' columns itself, and numbered them after the node's own."""
    if not {"units", "kept"} <= statistics.keys():
        return NeighbourFeatures(), statistics
    units = statistics["units"].tolist()
    kept = statistics["kept"]
    every = list(all_summaries(inputs.relations, len(units)))
    summaries = tuple(every[index - len(units)] for index in kept.tolist() if index >= len(units))
    kept = torch.cat([kept[kept < len(units)], len(units) + torch.arange(len(summaries))])
    for_all_folds = {name: statistics[name][:, None] for name in ("relevance", "scale")}
    return NeighbourFeatures(tuple(units), summaries), {**statistics, **for_all_folds, "kept": kept}


def _record(stored: dict[str, Any], learn_from_validation: bool) -> TrainingRecord:
    settings = stored["data"] | WHOLE
    timed = stored["schema"].get("timed")
    fingerprint = dict(stored["fingerprint"])
    if settings["link_by"] and timed is not False:
        fingerprint["graph"] = None  # links in time went both ways, so the graph as it is read now has another hash
    if settings["link_by"] and timed:
        settings["max_links"] = max(settings["max_links"] // 2, 1)  # the half that led to earlier rows
    return TrainingRecord(settings, RULES, learn_from_validation, fingerprint, stored.get("last_times", {}))


def _decision(selection: dict[str, Any], calibrates: bool) -> dict[str, Any] | None:
    """The estimates had no ranges, so each gets the widest."""
    if selection["epoch"] < 0:
        return None
    calibration = selection["calibration"]
    rates = {name: Estimate(value) for name, value in calibration["rates"].items()}
    decision = Decision(
        epoch=selection["epoch"],
        weights={"network": 1.0},
        calibration=Calibration(calibration["slope"], calibration["intercept"]),
        calibrates=calibrates,
        threshold=selection["threshold"],
        noise=NoiseEstimate(prevalence=Estimate(selection["prevalence"]), basis=EARLIER_ESTIMATE, **rates),
    )
    return asdict(decision)


def _callbacks(states: dict[str, Any], selection: dict[str, Any]) -> dict[str, Any]:
    states = {**states, "best_epoch": {"peak_epoch": selection["peak_epoch"], "val_score": selection["merit"]}}
    if division := states.get("label_division"):
        states["label_division"] = {
            "sets": division["sets"],
            "targets": division["targets"],
            "sample_weight": division["trust"],
        }
    return states
