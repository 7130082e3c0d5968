"""What a run found, for the terminal, the run folder and the report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.splits import Split
from nrgl_lightning.data.text import percent
from nrgl_lightning.errors import option
from nrgl_lightning.inspection.audit import audit, training_logits
from nrgl_lightning.inspection.chance import ALARM, no_better_than_chance
from nrgl_lightning.inspection.importance import importance
from nrgl_lightning.inspection.queue import Candidates
from nrgl_lightning.inspection.scores import reasons_for
from nrgl_lightning.labels.estimates import STATED
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.summary import describe_scores
from nrgl_lightning.metrics import total_in_top
from nrgl_lightning.models.ensemble import Ensemble

TOP_ROWS = 10
NUM_REASONS = 3
BUDGET_MULTIPLES = (0.25, 0.5, 1, 2, 4)  # of the number of anomalies, each rounded to one digit
REFITTED = "The figures are of a backtest. The saved model then learned from every known label of all three parts."
ASSUMED = (
    "The correction takes all contrary labels at that end of the ranking to be wrong. If the classes overlap there, "
    "the true rate is lower, anywhere in its range. Reviews tell which."
)
OPTIONS = {"normal_as_anomaly": "model.false_alarms", "anomaly_as_normal": "model.missed_anomalies"}
MEANINGS = {
    "normal_as_anomaly": "normal nodes labelled as anomalies",
    "anomaly_as_normal": "anomalies labelled as normal",
    "prevalence": "true share of anomalies",
    "precision": "true precision at the threshold of training",
    "recall": "true recall at the threshold of training",
}


@dataclass(frozen=True)
class Catch:
    """What some number of alerts catches, as shares of the anomalies and of their money."""

    alerts: int
    precision: float
    cases: float
    money: float | None


@dataclass
class Findings:
    """A model on the data that it was trained and measured on. Each result is computed when it is first needed."""

    ensemble: Ensemble
    data: LabelledGraph
    is_refitted: bool = False  # whether the saved model is another, which went on to learn from all labels

    @property
    def stage(self) -> str:
        """The part that measures the model."""
        return "test" if len(self.data.parts["test"]) else "val"

    @property
    def part(self) -> Split:
        """That part's nodes."""
        return self.data.parts[self.stage]

    @cached_property
    def measured(self) -> Tensor:
        """Their scores."""
        return self.ensemble.stage_scores(self.data, self.stage)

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

    @property
    def figure_notes(self) -> list[str]:
        """Whether the figures are weighted, and why any on money are left out."""
        part = self.part
        lines = []
        if part.weights is not None:
            lines.append(
                f"The figures are weighted: the {len(part):,} measured rows stand for {part.num_stood_for:,.0f}, "
                f"of which {part.total(part.labels):,.0f} have the anomaly label."
            )
        if part.num_currencies > 1:
            lines.append(
                f"There are no money figures, since the measured amounts are in {part.num_currencies} currencies. "
                f"Convert them to one in a new column, and name that column with {option('data.amount_column')}."
            )
        return lines

    def catches(self) -> list[tuple[Catch, Catch | None]]:
        """For several numbers of alerts: what the model catches, and what sorting by amount does."""
        num_anomalies = self.part.total(self.part.labels)
        rounded = {int(float(f"{multiple * num_anomalies:.1g}")) for multiple in BUDGET_MULTIPLES}
        budgets = sorted(count for count in rounded if 1 <= count <= self.part.num_stood_for)
        by_amount = self.part.amounts
        return [
            (self._catch(self.measured, count), None if by_amount is None else self._catch(by_amount, count))
            for count in budgets
        ]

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
        lines = [*([REFITTED] if self.is_refitted else []), *self.figure_notes, describe_scores(decision)]
        if decision.noise.basis:
            lines.append("Estimates, with 90% ranges:")
            for name, estimate in decision.estimates().items():
                lines.append(f"  {MEANINGS[name]}: {percent(estimate.value)} ({estimate.span})")
        return lines + self.label_notes + ([f"Warning: {ALARM}"] if self.at_chance else [])

    @cached_property
    def label_notes(self) -> list[str]:
        """What the estimates and the scores rest on."""
        is_assumed = self.ensemble.decision.noise.basis == STATED
        return self._uncorrected_notes() + ([ASSUMED] if is_assumed else []) + self._review_notes()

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

    def _catch(self, ranking: Tensor, count: int) -> Catch:
        part = self.part
        caught = total_in_top(ranking, part.labels, count, part.weights)
        share = None
        if (amounts := part.amounts) is not None and (money := amounts * part.labels).any():
            share = total_in_top(ranking, money, count, part.weights) / part.total(money)
        return Catch(count, caught / count, caught / part.total(part.labels), share)
