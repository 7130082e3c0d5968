"""What a run found, for the terminal, the run folder and the report."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.splits import Split
from nrgl_lightning.data.text import percent
from nrgl_lightning.errors import option
from nrgl_lightning.evaluation.budget import NO_BUDGET, Budget
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.resampling import estimates
from nrgl_lightning.inspection.alerting import reasons_for
from nrgl_lightning.inspection.audit import audit, training_logits
from nrgl_lightning.inspection.chance import ALARM, no_better_than_chance
from nrgl_lightning.inspection.importance import importance
from nrgl_lightning.inspection.queue import Candidates
from nrgl_lightning.labels.estimates import FLIPPED, STATED, Estimate
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.summary import describe_scores
from nrgl_lightning.models.ensemble import Ensemble

TOP_ROWS = 10
NUM_REASONS = 3
REFITTED = "The figures are of a backtest. The saved model then learned from every known label of all three parts."
ASSUMED = {
    STATED: (
        "The correction takes all contrary labels at that end of the ranking to be wrong. If the classes overlap "
        "there, the true rate is lower, anywhere in its range. Reviews tell which."
    ),
    FLIPPED: (
        "The correction takes all contrary labels at both ends of the ranking to be wrong. If some are right, the true "
        "rates are lower, anywhere in their ranges. Reviews tell which. To take the labels as they are, add {}."
    ),
}
OPTIONS = {"normal_as_anomaly": "model.false_alarms", "anomaly_as_normal": "model.missed_anomalies"}
MEANINGS = {
    "normal_as_anomaly": "normal nodes labelled as anomalies",
    "anomaly_as_normal": "anomalies labelled as normal",
    "prevalence": "true share of anomalies",
    "precision": "true precision at the threshold of training",
    "recall": "true recall at the threshold of training",
}


@dataclass
class Findings:
    """A model on the data that it was trained and measured on. Each result is computed when it is first needed."""

    ensemble: Ensemble
    data: LabelledGraph
    budget: Budget = NO_BUDGET
    saved: Ensemble | None = None  # if the saved model is another, which went on to learn from all labels
    options: Mapping[str, Any] | None = None  # of the model

    @classmethod
    def of(cls, saved: Ensemble, data: LabelledGraph, budget: Budget, options: Mapping[str, Any]) -> "Findings":
        """The findings of a run that has saved this model."""
        return cls(saved.measured, data, budget, saved if saved.backtest else None, options)

    @property
    def stage(self) -> str:
        """The part that measures the model."""
        return "test" if len(self.data.parts["test"]) else "val"

    @property
    def part(self) -> Split:
        """The nodes that are measured: those of testing, or else of validation."""
        return self.data.parts[self.stage]

    @cached_property
    def measured(self) -> Tensor:
        """The scores of the measured nodes."""
        return self.ensemble.stage_scores(self.data, self.stage)

    @cached_property
    def outcomes(self) -> Outcomes:
        """The measured nodes with their scores."""
        return Outcomes.of(self.part, self.measured, self.ensemble.threshold, self.budget)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The figures of the measured nodes, with ranges."""
        return estimates(self.outcomes)

    @cached_property
    def audit(self) -> dict[str, np.ndarray]:
        """The labels, most suspect first."""
        return audit(self.ensemble, self.data)

    @cached_property
    def importance(self) -> dict[str, dict[str, float]]:
        """What drives the highest scores of the measured nodes."""
        return importance(self.ensemble, self.data.graph, self.data.nodes[self.stage], self.measured)

    @cached_property
    def at_chance(self) -> bool:
        """Whether nothing shows that the model beats chance. Under a random split, out-of-fold scores count too."""
        if not no_better_than_chance(self.measured, self.part.labels):
            return False
        folds = self.ensemble.folds(self.data)
        if self.data.split_kind != "random" or folds.count == 1:
            return True
        scores = torch.cat([training_logits(self.ensemble, self.data).sigmoid(), self.measured])
        labels = torch.cat([self.data.known.labels, self.part.labels])
        rows = slice(None if self.stage == "test" else len(self.data.known))
        return no_better_than_chance(scores[rows], labels[rows])

    def alerts(self) -> list[tuple[str, float, int, list[str]]]:
        """Id, score, label and reasons, for the highest scores among the measured nodes."""
        scores, rows = self.measured.topk(min(TOP_ROWS, len(self.part)))
        nodes = self.data.nodes[self.stage][rows].numpy()
        ids = [name.decode() for name in self.data.graph.ids[nodes]]
        reasons = reasons_for(self.ensemble, self.data.graph, nodes, NUM_REASONS)
        return list(zip(ids, scores.tolist(), self.part.labels[rows].tolist(), reasons, strict=True))

    def closing_lines(self) -> list[str]:
        """Which model was saved, what its scores are, what is known of the labels, and any alarm."""
        decision = self.ensemble.decision
        lines = [*([REFITTED] if self.saved else []), *self.outcomes.notes(), describe_scores(decision)]
        if decision.noise.basis:
            lines.append("Estimates, with 90% ranges:")
            for name, estimate in decision.estimates().items():
                lines.append(f"  {MEANINGS[name]}: {percent(estimate.value)} ({estimate.span})")
        return lines + self.label_notes + ([f"Warning: {ALARM}"] if self.at_chance else [])

    @cached_property
    def label_notes(self) -> list[str]:
        """What the estimates and the scores rest on."""
        assumed = ASSUMED.get(self.ensemble.decision.noise.basis or "")
        lines = [assumed.format(option("model.false_alarms", False))] if assumed else []
        return self._uncorrected_notes() + lines + self._review_notes()

    def _uncorrected_notes(self) -> list[str]:
        """The limits of the errors that may exist and are not corrected for, with the options that would."""
        noise = self.ensemble.decision.noise
        rates = {name: getattr(noise, name) for name in OPTIONS}
        limits = {name: rate.high for name, rate in rates.items() if rate.high and not rate.value}
        if not limits or self.ensemble.reviews:
            return []
        allowed = " and ".join(f"{percent(high)} of {MEANINGS[name]}" for name, high in limits.items())
        options = " or ".join(option(OPTIONS[name], True) for name in limits)
        return [
            f"The labels allow up to {allowed}, and there may be none. Scores are not corrected for that. "
            f"If you know that such errors exist, add {options}."
        ]

    def _review_notes(self) -> list[str]:
        reviews = self.ensemble.reviews
        if reviews is None or reviews.dependence is None:
            needed = Candidates.of(self.ensemble, self.data).reviews_needed()
            untested = "The answers are too few, or not a random part of a queue, to show"
            untested = untested if len(self.data.known_reviews) else "Without reviews, nothing shows"
            return [
                f"{untested} whether labels are wrong at random within each class. The figures on wrong labels rest "
                f"on that assumption. About {needed:,} reviews would test it: nrgl queue {option('size', needed)}"
            ]
        basis = f"The ranges come from {reviews.count:,} reviews, and hold whatever the model."
        if not reviews.dependence.found:
            return [f"{basis} They show no sign that wrong labels depend on the features."]
        columns = ", ".join(dict.fromkeys(reviews.dependence.columns))
        named = f", most clearly on {columns}" if columns else ""
        return [f"{basis} Wrong labels depend on the features{named}. All labels were corrected for that."]
