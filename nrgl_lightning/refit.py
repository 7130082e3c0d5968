"""After a backtest, training again on every known label, so that the saved model is not stale."""

from copy import copy
from dataclasses import replace

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import SingleDeviceStrategy

from nrgl_lightning.adapting import work_alone
from nrgl_lightning.callbacks.division import LabelDivision
from nrgl_lightning.callbacks.thresholds import Threshold
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.ensemble_module import EnsembleModule
from nrgl_lightning.models.assembly import fit_preprocessing
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.models.replay import Replay, with_reviews
from nrgl_lightning.utils.seeding import derive_seed


class Refit(Callback):
    """Once a fit on data that is split by time has ended, repeats it on all labels that the table knows.

    The refit holds no label out. It takes the backtest's numbers of steps and trees, its flip rates, blend,
    calibration and threshold. The backtest stays in the ensemble, and is what the old rows measure.
    """

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, EnsembleModule)
        data = pl_module.datamodule
        backtest = pl_module.ensemble
        if backtest.fitted is None or backtest.schedule is None or not data.is_split_by_time:
            return
        whole = data.with_all_labels()
        if len(whole.known) == len(backtest.folds(data).fit_split):
            return
        fresh = _train(trainer, pl_module, whole) if trainer.is_global_zero else None
        if trainer.world_size > 1:
            state = trainer.strategy.broadcast(fresh.state() if fresh else {})
            fresh = fresh or Ensemble.from_state(state, pl_module.template)
            fresh.backtest = backtest  # with the scores that it has kept, so that all ranks skip the same passes
        assert fresh is not None
        pl_module.deploy(fresh)
        for saver in trainer.checkpoint_callbacks:
            if isinstance(saver, ModelCheckpoint):  # one that monitors a figure has chosen another epoch as its best
                for path in filter(None, [saver.last_model_path, "" if saver.monitor else saver.best_model_path]):
                    trainer.save_checkpoint(path, saver.save_weights_only)


def _train(trainer: Trainer, model: EnsembleModule, whole: GraphDataModule) -> Ensemble:
    """Train a twin of `model` on the first rank's device. A subclass's steps and members so apply to it too."""
    backtest = model.ensemble
    assert backtest.schedule is not None
    if whole.verbose:
        print(f"Learning from all {len(whole.known):,} rows, with the labels known so far.", flush=True)
    torch.manual_seed(derive_seed(whole.seed, "refit"))
    template = model.template.for_refit()
    fresh = fit_preprocessing(whole, template, model.feature_makers, True, backtest.noise_model)
    folds = with_reviews(backtest, model.datamodule, whole, fresh.folds(whole))
    member_folds = replace(backtest.folds(whole), holds_out=True)
    if folds.known.posterior is not None:
        member_folds = member_folds.with_posteriors(folds.known)
    replay = Replay(backtest, backtest.schedule, fresh, folds, member_folds, model.hparams["noise_correction"])

    callbacks = getattr(trainer, "callbacks", [])
    second = Trainer(
        strategy=SingleDeviceStrategy(trainer.strategy.root_device, trainer.accelerator),
        devices=1,
        plugins=[LightningEnvironment(), copy(trainer.precision_plugin)],
        callbacks=[copy(callback) for callback in callbacks if isinstance(callback, Threshold | LabelDivision)],
        max_epochs=backtest.decision.epoch + 1,
        max_steps=trainer.max_steps,
        limit_train_batches=int(trainer.num_training_batches),
        limit_val_batches=0,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    work_alone(second)
    second.fit(model.twin(replay), datamodule=whole)
    return replay.finish()
