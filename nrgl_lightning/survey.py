"""The exact pass that ends each epoch."""

import torch

from nrgl_lightning.detector import Detector
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.noise import anchor_rates
from nrgl_lightning.labels.selection import Judged, select_on_given_labels, select_through_noise
from nrgl_lightning.labels.survey import Survey
from nrgl_lightning.metrics import auroc, best_threshold, detection_metrics, macro_f1


def take_survey(model: Detector, plan: Folds) -> Survey:
    network, train, val, taught = model.average, plan.train, plan.val, len(plan.taught)
    logits, memory = model.labelled(network, plan, model.ranks)
    views = plan.held_out(logits)
    labelled = Judged(
        network.decide(views), torch.cat([train.labels, val.labels]), torch.cat([train.verified, val.verified])
    )
    validation = labelled[len(train) :]

    rates = None
    if not model.noise_correction:
        selection = select_on_given_labels(model.current_epoch, validation, labelled)
    else:
        folded = network.members > 1  # a lone member has learned from every training label
        selection = select_through_noise(model.current_epoch, labelled if folded else validation)
        rates = anchor_rates(*(labelled[:taught] if folded else validation).unverified())
    selection = model.trainer.strategy.broadcast(selection)  # machines may round differently, but must stop together

    scores = model.probability(validation.logits, selection)
    figures = {"merit": selection.merit, **detection_metrics(scores, val.labels, selection.threshold)}
    for name, view in zip(("low_pass", "high_pass"), views[len(train) :].double().sigmoid().T, strict=True):
        figures[f"{name}_auroc"] = auroc(view, val.labels)
        figures[f"{name}_macro_f1"] = macro_f1(view >= best_threshold(view, val.labels), val.labels)
    figures = {f"val/{name}": value for name, value in figures.items()}
    return Survey(model.global_step, logits[:taught], memory, rates, selection, figures)
