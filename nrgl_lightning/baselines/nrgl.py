"""NRGL's two recipes, as benchmark methods."""

import torch

from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.callbacks.run_folder import EpochLog
from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.inspection.audit import audit, changed
from nrgl_lightning.module import NRGL
from nrgl_lightning.nn.paper import PaperNetwork
from nrgl_lightning.recipes import PAPER_EPOCHS, PAPER_RATE, paper_model, paper_thresholds
from nrgl_lightning.trainer import MAX_EPOCHS, make_trainer


class Recipe(Method):
    """NRGL: the default recipe, or any other that its arguments make."""

    def __init__(
        self,
        model: NRGL | None = None,
        percentile: PercentileThreshold | None = None,
        confidence: ConfidenceThreshold | None = None,
        max_epochs: int = MAX_EPOCHS,
    ) -> None:
        self.model = model or NRGL(refit=False)
        self.max_epochs = max_epochs
        self.callbacks = [callback for callback in (percentile, confidence) if callback]

    def train(self, data: GraphDataModule) -> EpochLog:
        """Fit `model`, and return what was logged."""
        log = EpochLog()
        quiet = {"logger": False, "enable_progress_bar": False}
        trainer = make_trainer(callbacks=[*self.callbacks, log], max_epochs=self.max_epochs, **quiet)
        trainer.fit(self.model, datamodule=data)
        return log

    def fit(self, data: GraphDataModule) -> Outcome:
        model = self.model
        log = self.train(data)
        labels = audit(model, data, ordered=False)
        ensemble = model.ensemble.measured
        return Outcome(
            val_scores=ensemble.stage_scores(data, "val"),
            scores=ensemble.scores_of(data.graph),
            threshold=model.threshold,
            suspicion=torch.from_numpy(labels["suspicion"]),
            suggested=torch.from_numpy(changed(labels)),
            figures={
                "best_epoch": model.best_epoch,
                "epochs": len(log.epochs),
                "corrected_for_noise": model.corrected_for_noise,
                **model.estimates,
            },
            epochs=log.epochs,
            model=ensemble,
        )


class PaperRecipe(Recipe):
    """NRGL as published, with switches for the ablations, the study of α, and tuning."""

    def __init__(
        self,
        alpha: float = 0.1,
        structure_augmentation: bool = True,
        label_division: bool = True,
        max_epochs: int = PAPER_EPOCHS,
        contrastive_step: bool = True,
        learning_rate: float = PAPER_RATE,
    ) -> None:
        model = paper_model(
            network=PaperNetwork(alpha=alpha),
            structure_augmentation=structure_augmentation,
            label_division=label_division,
            learning_rate=learning_rate,
            contrastive_rate=learning_rate if contrastive_step else 0.0,
        )
        super().__init__(model, *paper_thresholds(), max_epochs)
