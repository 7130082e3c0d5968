"""Keeping the backtest's rates in the model, so that later rows can be watched."""

from lightning import Callback, LightningModule, Trainer

from nrgl_lightning.callbacks.learner import learner
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.watch import expectation_of


class KeepExpectation(Callback):
    """Once a fit on data that is split by time has ended, scores its test period. No score depends on the result."""

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model = learner(pl_module)
        ensemble, data = model.ensemble.measured, model.datamodule
        if ensemble.fitted and len(data.parts["test"]) and data.is_split_by_time:
            ensemble.to(trainer.strategy.root_device)  # Lightning has moved the model to the CPU by now
            scores = ensemble.stage_scores(data, "test", model.ranks)
            outcomes = Outcomes.of(data.parts["test"], scores, ensemble.threshold, model.budget)
            ensemble.expectation = expectation_of(outcomes, data.dataset)
