"""`nrgl fit`."""

import json
import sys
from collections.abc import Sequence
from functools import partial

from jsonargparse import Namespace
from lightning import Trainer, seed_everything
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

from nrgl_lightning.adapting import start_other_ranks
from nrgl_lightning.callbacks.run_folder import RunFolder
from nrgl_lightning.cli import stopping
from nrgl_lightning.cli.launch import follow_launcher
from nrgl_lightning.cli.outputs import input_files
from nrgl_lightning.cli.parsing import FOR_FIGURES, Parser, budget_of, model_parser, parse
from nrgl_lightning.cli.requeue import job_comment, requeued_folder
from nrgl_lightning.cli.run_folder import (
    CSV_LOGS,
    TENSORBOARD_LOGS,
    check_folder,
    choose_folder,
    hold_folder,
    resumes_in,
)
from nrgl_lightning.cli.training_options import check_seed, trainer_options
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import option, require
from nrgl_lightning.evaluation.text import SHOWN_DECIMALS, as_json
from nrgl_lightning.io.options import SOURCE_COMPANIONS
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.module import NRGL
from nrgl_lightning.report.findings import Findings
from nrgl_lightning.trainer import explained, make_trainer
from nrgl_lightning.utils.files import write_text

DEMO = ["--data.source=demo", "--data.noise_rate=0.2"]


def run(argv: Sequence[str]) -> None:
    parser = model_parser("fit", out="The run's folder. Default: a new one under runs/.", budget=FOR_FIGURES)
    config = _config(parser, argv)
    config.trainer.devices, num_nodes = follow_launcher(config.trainer.devices, config.trainer.num_nodes)
    inputs = input_files(config)
    resume = config.pop("ckpt_path")
    overwrite = config.pop("overwrite")
    folder = choose_folder(config.pop("out"), resume)

    seed_everything(config.seed_everything, verbose=False)
    made = parser.instantiate(config)
    data = GraphDataModule(**made.data.as_dict())
    model = NRGL(**made.model.as_dict())
    model.budget = budget_of(config)
    model.instruct(data)
    if resume:
        Ensemble.load(resume).instruct(data)
    _make_paths_absolute(config, data)
    saved_config = job_comment(argv) + parser.dump(config, skip_unset=False)
    writer = RunFolder(folder, saved_config, replaces=overwrite and not resumes_in(folder, resume))
    trainer = _trainer(made, writer, num_nodes)
    stopping.advice.set(partial(_how_to_resume, writer, resume))

    if not trainer.is_global_zero:
        _fit_and_test(trainer, model, data, resume)
        return
    with hold_folder(writer):
        check_folder(folder, resume, inputs, overwrite)
        start_other_ranks(trainer)
        data.setup("fit")  # bad input stops here, before any other rank reads or any file is written
        model.budget.check(data.graph, data.nodes["test" if len(data.parts["test"]) else "val"].numpy())
        figures = _fit_and_test(trainer, model, data, resume)
        write_text(folder / "metrics.json", as_json(figures))
        findings = Findings.of(model.ensemble, data, model.budget, model.hparams)
        write_text(folder / "importance.json", json.dumps(findings.importance, indent=2))
        _report(findings, writer)
    measured = {name: value for name, value in figures.items() if name not in model.estimates}
    print(as_json(measured, SHOWN_DECIMALS), *findings.closing_lines(), f"The run is in {folder}", sep="\n")


def _config(parser: Parser, argv: Sequence[str]) -> Namespace:
    """Parse the options, with the demo's if no data is named, and those that resume a requeued job."""
    config = parse(parser, argv, resuming=True)
    added = DEMO if config.data.source is None and config.ckpt_path is None else []
    earlier = requeued_folder(config.out, argv)
    if earlier and (earlier / "last.ckpt").exists():
        config = parse(parser, [*added, *argv, f"--ckpt_path={earlier / 'last.ckpt'}"], resuming=True)
    elif added:
        config = parse(parser, [*added, *argv])
    if earlier:
        config.out = str(earlier)
    require(config.data.source is not None, "data.source", None, "the data that the checkpoint was trained on")
    check_seed(config)
    return config


def _make_paths_absolute(config: Namespace, data: GraphDataModule) -> None:
    """Make the config name the same data from any folder."""
    settings = data.settings()
    for name in ("source", *SOURCE_COMPANIONS):
        if name in settings:
            config.data[name] = settings[name]


def _trainer(made: Namespace, writer: RunFolder, num_nodes: int) -> Trainer:
    options = trainer_options(made)
    options.update(callbacks=[*options["callbacks"], writer], enable_checkpointing=True, num_nodes=num_nodes)
    options["default_root_dir"] = options["default_root_dir"] or writer.folder  # for Lightning's own files
    if options["logger"] in (None, True):
        options["logger"] = [CSVLogger(writer.folder, CSV_LOGS), TensorBoardLogger(writer.folder, TENSORBOARD_LOGS)]
    return make_trainer(**options)


def _fit_and_test(trainer: Trainer, model: NRGL, data: GraphDataModule, resume: str | None) -> dict[str, float]:
    with explained():
        trainer.fit(model, datamodule=data, ckpt_path=resume)
    figures = {}
    if len(data.parts["test"]):
        trainer.test(model, datamodule=data, verbose=False)
        figures = model.measurement.figures
    chosen = {"threshold": model.threshold, "best_epoch": model.best_epoch}
    return {**figures, **chosen, "corrected_for_noise": model.corrected_for_noise, **model.estimates}


def _report(findings: Findings, writer: RunFolder) -> None:
    try:
        from nrgl_lightning.report.pages import write_report

        write_report(findings, writer.epochs, writer.folder / "report.html")
    except Exception as error:  # whatever went wrong, the run itself is complete
        print(f"The report could not be made ({error!r}). The model and its metrics are saved.", file=sys.stderr)


def _how_to_resume(writer: RunFolder, resume: str | None) -> str:
    last = writer.folder / "last.ckpt"
    if writer.started and last.exists():
        return f"The last whole epoch is saved. To resume: nrgl fit {option('ckpt_path', str(last))}"
    if resume:
        return "No further epoch was finished. To resume, run the same command again."
    return stopping.NOTHING_SAVED
