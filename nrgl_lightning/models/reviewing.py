"""Correcting all labels by the few that were re-checked."""

from dataclasses import replace

import numpy as np
import torch

from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.data.splits import Split
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.labels.dependence import noise_dependence
from nrgl_lightning.labels.estimates import REVIEWED, SHARES, Estimate, KnownErrors, NoiseEstimate
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.noise import NoiseModel, is_mature
from nrgl_lightning.labels.ranges import noise_ranges
from nrgl_lightning.labels.reviews import class_rates, fit_truth
from nrgl_lightning.labels.selection import Predictions
from nrgl_lightning.models.member import Training
from nrgl_lightning.models.review_findings import ReviewFindings, noise_inputs, with_answers
from nrgl_lightning.models.trees import BoostedTrees

PILOT_FOLDS = 5
# Correcting each row by its features costs a little where errors are random, and gains much where they are not.
# So it takes weaker evidence than saying that errors depend on the features.
CORRECTION_LEVEL = 0.2


def learn_from_reviews(
    pipeline: FeaturePipeline, data: LabelledGraph, folds: Folds, errors: KnownErrors
) -> tuple[Folds, ReviewFindings, NoiseEstimate]:
    """The folds with corrected targets, what an answered queue shows, and how many labels it says are wrong.

    A pilot learns the given labels as they are. The reviews then tell how the truth differs from them. Unless they
    suggest that this depends on the features, only the reviewed rows change, and each class keeps its one rate.
    """
    known = data.known
    reviews = data.known_reviews
    pilot_folds = data.folds(PILOT_FOLDS, learn_from_validation=True, whole_validation=True)
    pilot = BoostedTrees()
    pilot.fit(Training(pipeline, pilot_folds, None, data.seed))
    logits = pilot.out_of_fold([pipeline.transform(part.graph) for part in pilot_folds.splits()], pilot_folds)
    x, names = noise_inputs(pipeline, pilot_folds)
    given = known.labels.numpy()

    unreviewed = Predictions(logits, known).estimate_noise(errors, data.groups)
    truth = fit_truth(given, logits.numpy(), x, reviews, NoiseModel(*unreviewed.guesses), known.fit_weights)
    dependence = noise_dependence(given, logits.numpy(), x, names, reviews)
    corrects_all = dependence is None or dependence.p_value < CORRECTION_LEVEL
    modelled = with_answers(replace(known, posterior=torch.from_numpy(truth.posterior)), reviews)
    corrected = modelled if corrects_all else with_answers(known, reviews)
    findings = ReviewFindings(len(reviews), dependence, truth.noise if corrects_all else None)
    return folds.with_posteriors(corrected), findings, _estimate(modelled, reviews, unreviewed)


def _estimate(modelled: Split, reviews: Reviews, unreviewed: NoiseEstimate) -> NoiseEstimate:
    """The truth model's guesses, within the ranges of the answers. A queue without chances has no ranges of its own."""
    rows = is_mature(modelled)  # the noise model adds the lateness of the others
    mature = modelled.take(rows)
    given, posterior, weights = mature.labels.numpy(), mature.targets.numpy(), mature.fit_weights
    prevalence = np.average(posterior, weights=weights)
    guesses = dict(zip(SHARES, (*class_rates(posterior, given, weights), prevalence), strict=True))
    if ranges := noise_ranges(given, reviews.among(np.flatnonzero(rows)), weights):
        return replace(ranges, **{name: getattr(ranges, name).guessing(guess) for name, guess in guesses.items()})
    shares = {name: Estimate.around(guess, 0, getattr(unreviewed, name).high) for name, guess in guesses.items()}
    return NoiseEstimate(**shares, basis=REVIEWED)
