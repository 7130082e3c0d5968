"""The exact pass that ends each epoch."""

from dataclasses import dataclass

import torch
from torch import Tensor

from nrgl_lightning.detector import Detector
from nrgl_lightning.labels.noise import FlipRates, anchor_rates
from nrgl_lightning.labels.selection import Judged, Selection, select_on_given_labels, select_through_noise
from nrgl_lightning.metrics import auroc, best_threshold, detection_metrics, macro_f1


@dataclass
class Survey:
    """What the averaged network makes of the training and validation labels."""

    step: int
    train: Tensor  # [n, 2] each view's logits, from the member that held the node out
    memory: Tensor  # [N, width] what the network recalls of each node of the training graph
    rates: FlipRates | None  # to train with, if the model allows for noise
    selection: Selection
    figures: dict[str, float]


def take_survey(model: Detector) -> Survey:
    data, network, ranks = model.datamodule, model.average, model.ranks
    train, val = data.parts["train"], data.val_sample
    together = val.graph is train.graph
    block = model.block(train.graph, torch.cat([train.nodes, val.nodes]) if together else train.nodes, ranks)
    logits = model.exact(network, block)
    val_logits = logits[len(train) :] if together else model.exact(network, model.block(val.graph, val.nodes, ranks))
    train_views, val_views = model.held_out(logits[: len(train)], data), val_logits.mean(2)
    training = Judged(network.decide(train_views), train.labels, train.verified)
    validation = Judged(network.decide(val_views), val.labels, val.verified)

    rates = None
    if not model.noise_correction:
        selection = select_on_given_labels(model.current_epoch, validation, training + validation)
    else:
        unseen = network.members > 1  # a lone member has learned from every training label
        selection = select_through_noise(model.current_epoch, training + validation if unseen else validation)
        rates = anchor_rates(*(training if unseen else validation).unverified())
    selection = model.trainer.strategy.broadcast(selection)  # machines may round differently, but must stop together

    scores = model.probability(validation.logits, selection)
    figures = {"merit": selection.merit, **detection_metrics(scores, val.labels, selection.threshold)}
    for name, view in zip(("low_pass", "high_pass"), val_views.double().sigmoid().T, strict=True):
        figures[f"{name}_auroc"] = auroc(view, val.labels)
        figures[f"{name}_macro_f1"] = macro_f1(view >= best_threshold(view, val.labels), val.labels)
    figures = {f"val/{name}": value for name, value in figures.items()}
    return Survey(model.global_step, train_views, block.memory, rates, selection, figures)
