"""`nrgl predict`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from nrgl_lightning.cli.parsing import Parser, budget_of, model_parser, needs_training_options
from nrgl_lightning.cli.text_options import StoreList, StoreText
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import option, warn
from nrgl_lightning.features.wording import counted
from nrgl_lightning.inspection.alerting import COLUMNS, AlertRules, Alerts
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.output import write_table
from nrgl_lightning.io.read.carried import carried_columns
from nrgl_lightning.io.streaming.sample import sample_of
from nrgl_lightning.labels.summary import describe_graph, describe_scores
from nrgl_lightning.models.ensemble import Ensemble

BUDGET = ("Set the threshold to flag so many a day.", "Flag the rows whose expected loss is this or more.")


def run(argv: Sequence[str]) -> None:
    parser = model_parser(
        "predict", "A .csv or .parquet file. Default: scores.csv.", needs_training_options(argv), BUDGET
    )
    parser.add_argument("--top", type=int | None, help="Write only this many rows, those with the highest scores.")
    parser.add_argument("--reasons", type=int, default=0, help="Give so many reasons for each top or flagged row.")
    parser.add_argument("--rank_by", metavar="score|loss", help="Order by score, or by loss: score times amount.")
    parser.add_argument("--columns", action=StoreList, default=[], help="Columns of the source to write out too.")
    parser.add_argument("--state", action=StoreText, help="A folder that keeps a log's earlier rows, and gains these.")
    trained = Trained.load(parser, argv)
    config = trained.config
    ensemble = trained.ensemble
    rules = AlertRules(config.top, config.reasons, config.rank_by, config.columns, budget_of(config))
    trained.warn_of_unused()
    cells = carried_columns(trained.data(), ensemble.schema, rules.carried)
    out = trained.table_path("scores.csv", (*COLUMNS, *cells))

    if config.state and ensemble.schema.is_log:
        from nrgl_lightning.serving.daily import daily_alerts

        data = SourceOptions.among(trained.data_settings())
        with daily_alerts(ensemble, data, config.state, rules, cells) as (found, counts):
            write_table(out, found.table)
        print(f"Rows for {config.state}: {', '.join(f'{count:,} {kind}' for kind, count in counts.items() if count)}.")
        return _report(ensemble, found, out, config.top)
    if config.state:
        warn([f"The model is not of a log, so {option('state')} has no effect."])
    graph, scores = _with_trainer(parser, trained) if trained.module else _alone(trained)
    if scores is not None:
        found = rules.apply(ensemble, graph, scores, cells)
        write_table(out, found.table)
        _report(ensemble, found, out, config.top)


def _report(ensemble: Ensemble, found: Alerts, out: Path, top: int | None) -> None:
    written = f"the top {len(found.table['id']):,} of " if top else ""
    print(describe_scores(ensemble.decision))
    scores = counted(found.num_scored, "score")
    print(f"Wrote {written}{scores} to {out}, with {found.num_flagged:,} flagged at {found.rule}.")


def _alone(trained: Trained) -> tuple[Graph, Tensor | None]:
    data = trained.data()
    graph = data.unlabelled_graph
    if data.verbose:
        sample = sample_of(graph)
        print(*([sample.spool.description] if sample else describe_graph(graph)), sep="\n", flush=True)
    return graph, trained.ensemble.predict(graph, data.history is not None)


def _with_trainer(parser: Parser, trained: Trained) -> tuple[Graph, Tensor | None]:
    """Share the work among the Trainer's devices. Only the first rank gets the scores."""
    from nrgl_lightning.cli.training_options import scoring_trainer

    data = trained.module.data(**trained.data_settings())
    trainer = scoring_trainer(parser, trained.config)
    data.trainer = trainer
    data.setup("predict")
    if not sample_of(data.unlabelled_graph):  # bad input stops before any rank starts
        trained.ensemble.check(data.unlabelled_graph, data.history is not None)
        trained.ensemble.pipeline.transform(data.unlabelled_graph)
    batches: Any = trainer.predict(trained.module, datamodule=data)
    return data.unlabelled_graph, batches[0] if trainer.is_global_zero else None
