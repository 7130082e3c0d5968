"""The options of the model and the Trainer. They need Lightning, which is slow to import."""

from typing import Any

from jsonargparse import ArgumentParser, Namespace, lazy_instance
from lightning import Trainer

from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold, lacking
from nrgl_lightning.cli.launch import follow_launcher
from nrgl_lightning.errors import InputError, require
from nrgl_lightning.features.makers import BuiltIn
from nrgl_lightning.module import NRGL
from nrgl_lightning.nn.binned import BinnedEncoder
from nrgl_lightning.nn.gated import GatedNetwork
from nrgl_lightning.trainer import DEFAULTS, make_trainer
from nrgl_lightning.utils.values import as_list

MAX_SEED = 2**32 - 1


def add_training_options(parser: ArgumentParser) -> None:
    """Add `--model.*`, `--percentile.*`, `--confidence.*` and `--trainer.*`."""
    parser.add_class_arguments(NRGL, "model", instantiate=False)
    # With these as defaults, their options need no class named first.
    parser.set_defaults({"model.network": lazy_instance(GatedNetwork), "model.encoder": lazy_instance(BinnedEncoder)})
    parser.set_defaults({"model.features": [BuiltIn().describe()]})  # which `--model.features+` adds to
    for name, kind in (("percentile", PercentileThreshold), ("confidence", ConfidenceThreshold)):
        parser.add_argument(f"--{name}", type=kind, default=lazy_instance(kind), help=str(kind.__doc__).splitlines()[0])
    parser.add_class_arguments(Trainer, "trainer", instantiate=False, fail_untyped=False, sub_configs=True)
    parser.set_defaults({f"trainer.{name}": value for name, value in DEFAULTS.items()})


def check_seed(config: Namespace) -> None:
    """Refuse a seed that NumPy would."""
    require(0 <= config.seed_everything <= MAX_SEED, "seed_everything", config.seed_everything, f"0 to {MAX_SEED}")


def trainer_options(made: Namespace) -> dict[str, Any]:
    """Return the Trainer's arguments from an instantiated config, with both thresholds among the callbacks."""
    options = made.trainer.as_dict()
    callbacks = as_list(options["callbacks"])
    callbacks += lacking(callbacks, {PercentileThreshold: made.percentile, ConfidenceThreshold: made.confidence})
    return options | {"callbacks": callbacks}


def load_module(parser: ArgumentParser, config: Namespace) -> NRGL:
    """Load the model that `--ckpt_path` names, and refuse options that would need new training."""
    model = NRGL.load_from_checkpoint(config.ckpt_path, threshold=config.model.threshold)
    asked = NRGL(**parser.instantiate(config).model.as_dict()).hparams
    for name, value in model.hparams.items():
        if asked[name] != value:
            raise InputError(
                f"{config.ckpt_path}: was trained with model.{name} = {value}, not {asked[name]}. "
                "Leave that option out: only --model.threshold can change after training."
            )
    return model


def scoring_trainer(parser: ArgumentParser, config: Namespace) -> Trainer:
    """Make a Trainer that writes no files."""
    options = parser.instantiate(config).trainer.as_dict()
    devices, num_nodes = follow_launcher(options["devices"], options["num_nodes"])
    options.update(devices=devices, num_nodes=num_nodes, logger=False, enable_checkpointing=False)
    return make_trainer(**options)
