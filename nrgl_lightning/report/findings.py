"""What a run found, for the terminal, the run folder and the report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, UNLABELLED
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import option
from nrgl_lightning.inspection.audit import audit, training_logits
from nrgl_lightning.inspection.chance import ALARM, no_better_than_chance
from nrgl_lightning.inspection.importance import importance
from nrgl_lightning.inspection.queue import Candidates
from nrgl_lightning.inspection.scores import reasons_for
from nrgl_lightning.labels.estimates import OPEN_DOUBT
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.metrics import fraud_money, total_in_top
from nrgl_lightning.models.ensemble import Ensemble

TOP_ROWS = 10
NUM_REASONS = 3
BUDGET_MULTIPLES = (0.25, 0.5, 1, 2, 4)  # of the number of anomalies, each rounded to one digit
MEANINGS = {
    "normal_as_anomaly": "normal nodes labelled as anomalies",
    "anomaly_as_normal": "anomalies labelled as normal",
    "prevalence": "true share of anomalies",
    "precision": "true precision at the threshold",
    "recall": "true recall at the threshold",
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
    """A trained model on its training data. Each result is computed when it is first needed."""

    ensemble: Ensemble
    data: LabelledGraph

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
    def scores(self) -> Tensor:
        """The scores of all nodes."""
        return self.ensemble.scores_of(self.data.graph)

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
    def amounts(self) -> np.ndarray | None:
        """The measured nodes' amounts, if they have any."""
        log = self.part.graph.log
        return None if log is None or log.amount is None else log.amount[self.part.nodes.numpy()]

    def catches(self) -> list[tuple[Catch, Catch | None]]:
        """For several numbers of alerts: what the model catches, and what sorting by amount does."""
        num_anomalies = int(self.part.labels.sum())
        rounded = {int(float(f"{multiple * num_anomalies:.1g}")) for multiple in BUDGET_MULTIPLES}
        budgets = sorted(count for count in rounded if 1 <= count <= len(self.part))
        by_amount = None if self.amounts is None else torch.from_numpy(self.amounts).abs().nan_to_num()
        return [
            (self._catch(self.measured, count), None if by_amount is None else self._catch(by_amount, count))
            for count in budgets
        ]

    def alerts(self) -> list[tuple[str, float, bool, list[str]]]:
        """Id, score, whether it was labelled in training, and reasons, for the highest scores.

        Known anomalies are left out. So are the rows of a log before the measured period.
        """
        graph = self.data.graph
        given = self.data.given_labels
        candidates = self.data.nodes[self.stage] if graph.is_log else torch.from_numpy(graph.scored)
        candidates = candidates[given[candidates] != ANOMALY]
        top = candidates[self.scores[candidates].topk(min(TOP_ROWS, len(candidates))).indices]
        found = reasons_for(self.ensemble, graph, top.numpy(), NUM_REASONS)
        return [
            (graph.ids[node].decode(), float(self.scores[node]), bool(given[node] != UNLABELLED), lines)
            for node, lines in zip(top.tolist(), found, strict=True)
        ]

    def closing_lines(self) -> list[str]:
        """What the labels are estimated to be, what that rests on, and any alarm."""
        lines = ["Estimates, with 90% ranges:"]
        for name, estimate in self.ensemble.decision.estimates().items():
            lines.append(f"  {MEANINGS[name]}: {estimate} ({estimate.span})")
        return lines + self.label_notes + ([f"Warning: {ALARM}"] if self.at_chance else [])

    @cached_property
    def label_notes(self) -> list[str]:
        """What the estimates and the scores rest on."""
        return self._doubt_notes() + self._review_notes()

    def _doubt_notes(self) -> list[str]:
        if not OPEN_DOUBT <= self.ensemble.decision.noise.doubt < 1:
            return []
        return [
            "Many rows that look normal have anomaly labels. Whether those are false alarms, or anomalies that the "
            "columns do not show, is unknown. The scores take the labels as right, and are too high if they are not. "
            f"If you know which it is, say so with {option('model.false_alarms', True)} or false."
        ]

    def _review_notes(self) -> list[str]:
        reviews = self.ensemble.reviews
        if reviews is None or reviews.dependence is None:
            needed = Candidates.of(self.ensemble, self.data).reviews_needed()
            untested = "The answers are too few, or not a random part of a queue, to show"
            untested = untested if reviews else "Without reviews, nothing shows"
            return [
                f"{untested} whether labels are wrong at random within each class. The scores and the ranges rest "
                f"on that assumption. About {needed:,} reviews would test it: nrgl queue {option('size', needed)}"
            ]
        basis = f"The ranges come from {reviews.count:,} reviews, and hold whatever the model."
        if not reviews.dependence.found:
            return [f"{basis} They show no sign that wrong labels depend on the features."]
        columns = ", ".join(dict.fromkeys(reviews.dependence.columns))
        named = f", most clearly on {columns}" if columns else ""
        return [f"{basis} Wrong labels depend on the features{named}. All labels were corrected for that."]

    def _catch(self, ranking: Tensor, count: int) -> Catch:
        labels = self.part.labels
        caught = total_in_top(ranking, labels, count)
        money = None if self.amounts is None else fraud_money(self.amounts, labels)
        share = total_in_top(ranking, money, count) / float(money.sum()) if money is not None and money.any() else None
        return Catch(count, caught / count, caught / int(labels.sum()), share)
