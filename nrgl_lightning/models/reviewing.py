"""Correcting all labels by the few that were re-checked."""

from dataclasses import replace

import torch

from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.labels.dependence import noise_dependence
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.noise import NoiseModel, is_mature
from nrgl_lightning.labels.reviews import class_rates, fit_truth
from nrgl_lightning.labels.selection import Predictions
from nrgl_lightning.models.boosting import fit_boosted_trees
from nrgl_lightning.models.review_findings import ReviewFindings, noise_inputs, with_answers

PILOT_FOLDS = 5
# Correcting each row by its features costs a little where errors are random, and gains much where they are not.
# So it takes weaker evidence than saying that errors depend on the features.
CORRECTION_LEVEL = 0.2


def learn_from_reviews(pipeline: FeaturePipeline, data: LabelledGraph, folds: Folds) -> tuple[Folds, ReviewFindings]:
    """The folds with corrected targets, and what the reviews show.

    A pilot learns the given labels as they are. The reviews then tell how the truth differs from them. Unless they
    suggest that this depends on the features, only the reviewed rows change, and each class keeps its one rate.
    """
    known = data.known
    reviews = data.known_reviews
    pilot_folds = data.folds(PILOT_FOLDS, learn_from_validation=True, whole_validation=True)
    pilot = fit_boosted_trees(pipeline, pilot_folds, None, data.seed)
    logits = pilot.out_of_fold([pipeline.transform(part.graph) for part in pilot_folds.splits()], pilot_folds)
    x, names = noise_inputs(pipeline, pilot_folds)
    given = known.labels.numpy()

    estimate = Predictions(logits, known).estimate_noise(None, data.copy_groups)
    fallback = NoiseModel(estimate.normal_as_anomaly.value, estimate.anomaly_as_normal.value)
    truth = fit_truth(given, logits.numpy(), x, reviews, fallback)
    dependence = noise_dependence(given, logits.numpy(), x, names, reviews)
    corrects_all = dependence is None or dependence.p_value < CORRECTION_LEVEL
    modelled = with_answers(replace(known, posterior=torch.from_numpy(truth.posterior)), reviews)
    corrected = modelled if corrects_all else with_answers(known, reviews)
    mature = is_mature(known).numpy()  # the noise model adds the lateness of the others
    rates = class_rates(modelled.targets.numpy()[mature], given[mature])
    findings = ReviewFindings(len(reviews), dependence, rates, truth.noise if corrects_all else None)
    return folds.with_posteriors(corrected), findings
