"""What `nrgl validate` and `nrgl test` share."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.cli.outputs import check_json_out
from nrgl_lightning.cli.parsing import FOR_FIGURES, budget_of, model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.cli.training_options import scoring_trainer
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import require
from nrgl_lightning.evaluation.measurement import figure_keys, measured_data
from nrgl_lightning.evaluation.text import as_json
from nrgl_lightning.utils.files import write_text


def evaluate(command: str, argv: Sequence[str]) -> None:
    """Measure a checkpoint, print the figures, and write them to any `--out`."""
    stage = "test" if command == "test" else "val"
    parser = model_parser(command, out="A JSON file for the figures, which are printed too.", budget=FOR_FIGURES)
    trained = Trained.load(parser, argv)
    ensemble, model = trained.ensemble, trained.module
    model.budget = budget_of(trained.config)
    out = None if trained.config.out is None else Path(trained.config.out).expanduser()
    if out:
        keys = ["threshold", "corrected_for_noise", *figure_keys(stage)]
        check_json_out(out, keys, trained.input_files(), trained.config.overwrite)
    data = measured_data(ensemble, GraphDataModule, trained.data_settings(), stage)
    trainer = scoring_trainer(parser, trained.config)
    require(trainer.limit_val_batches != 0, "trainer.limit_val_batches", 0, "more than 0")
    data.trainer = trainer
    data.setup(command)  # bad input stops here, before any other rank starts
    model.budget.check(data.graph, data.nodes[stage].numpy())
    getattr(trainer, command)(model, datamodule=data, verbose=False)
    if trainer.is_global_zero:
        if not len(data.parts["train"]) and data.test_from is None:
            print("This is not the training graph, so all of its labelled nodes are measured.")
        kind = {"threshold": ensemble.threshold, "corrected_for_noise": ensemble.corrected_for_noise}
        text = as_json(model.measurement.figures | kind)
        print(*model.measurement.lines(), text, sep="\n")
        if out:
            write_text(out, text)
