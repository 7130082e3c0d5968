"""Tuning within a run."""

from dataclasses import replace

from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.metrics import auroc


class BestOf(Method):
    """Fits each candidate, and keeps the one with the best AUROC on the validation labels as given."""

    def __init__(self, candidates: list[Method]) -> None:
        if not candidates:
            raise InputError("BestOf: candidates is empty. List at least one method.")
        self.candidates = candidates

    def fit(self, data: GraphDataModule) -> Outcome:
        labels = data.parts["val"].labels
        outcomes = (method.fit(data) for method in self.candidates)
        index, best = max(enumerate(outcomes), key=lambda pair: auroc(pair[1].val_scores, labels))
        return replace(best, figures={**best.figures, "candidate": index})
