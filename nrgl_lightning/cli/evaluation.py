"""What `nrgl validate` and `nrgl test` share."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.cli.outputs import check_json_out
from nrgl_lightning.cli.parsing import FOR_FIGURES, Parser, budget_of, model_parser, needs_training_options
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.errors import require
from nrgl_lightning.evaluation.measurement import Measurement, figure_keys, measured_data
from nrgl_lightning.evaluation.text import as_json
from nrgl_lightning.labels.summary import describe_data
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.utils.files import write_text

STAGES = {"validate": "val", "test": "test"}


def evaluate(command: str, argv: Sequence[str]) -> None:
    """Measure a checkpoint, print the figures, and write them to any `--out`."""
    help = "A JSON file for the figures, which are printed too."
    parser = model_parser(command, help, needs_training_options(argv), FOR_FIGURES)
    trained = Trained.load(parser, argv)
    ensemble = trained.ensemble
    out = None if trained.config.out is None else Path(trained.config.out).expanduser()
    if out:
        keys = ["threshold", "corrected_for_noise", *figure_keys(STAGES[command])]
        check_json_out(out, keys, trained.input_files(), trained.config.overwrite)
    data, measurement = _with_trainer(command, parser, trained) if trained.module else _alone(command, trained)
    if measurement is None:
        return
    if not len(data.parts["train"]) and data.test_from is None:
        print("This is not the training graph, so all of its labelled nodes are measured.")
    kind = {"threshold": ensemble.threshold, "corrected_for_noise": ensemble.corrected_for_noise}
    text = as_json(measurement.figures | kind)
    print(*measurement.lines(), text, sep="\n")
    if out:
        write_text(out, text)


def _alone(command: str, trained: Trained) -> tuple[DataOptions, Measurement | None]:
    stage, budget = STAGES[command], budget_of(trained.config)
    data = measured_data(trained.ensemble, DataOptions, trained.data_settings(), stage)
    data.require_parts(command)
    if data.verbose:
        print(*describe_data(data), sep="\n", flush=True)
    budget.check(data.graph, data.nodes[stage].numpy())
    return data, Measurement.of(trained.ensemble, data, stage, budget)


def _with_trainer(command: str, parser: Parser, trained: Trained) -> tuple[DataOptions, Measurement | None]:
    """Share the work among the Trainer's devices. Only the first rank gets the measurement."""
    from nrgl_lightning.cli.training_options import scoring_trainer
    from nrgl_lightning.datamodule import GraphDataModule

    stage, model = STAGES[command], trained.module
    model.budget = budget_of(trained.config)
    data = measured_data(trained.ensemble, GraphDataModule, trained.data_settings(), stage)
    trainer = scoring_trainer(parser, trained.config)
    require(trainer.limit_val_batches != 0, "trainer.limit_val_batches", 0, "more than 0")
    data.trainer = trainer
    data.setup(command)  # bad input stops here, before any other rank starts
    model.budget.check(data.graph, data.nodes[stage].numpy())
    getattr(trainer, command)(model, datamodule=data, verbose=False)
    return data, model.measurement if trainer.is_global_zero else None
