"""`nrgl predict`."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from nrgl_lightning.cli.parsing import Parser, model_parser, needs_training_options
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.inspection.scores import COLUMNS, REASON_COLUMNS, budget_threshold, check_alert_options, score_table
from nrgl_lightning.io.output import write_table
from nrgl_lightning.labels.summary import describe_graph, describe_scores


def run(argv: Sequence[str]) -> None:
    parser = model_parser("predict", "A .csv or .parquet file. Default: scores.csv.", needs_training_options(argv))
    parser.add_argument("--top", type=int | None, help="Write only this many rows, those with the highest scores.")
    parser.add_argument("--reasons", type=int, default=0, help="Give so many reasons for each top or flagged row.")
    parser.add_argument("--alerts_per_day", type=float | None, help="Set the threshold to flag so many a day.")
    trained = Trained.load(parser, argv)
    config = trained.config
    ensemble = trained.ensemble
    check_alert_options(config.top, config.reasons)
    trained.warn_of_unused()
    out = trained.table_path("scores.csv", (*COLUMNS, *REASON_COLUMNS))

    graph, scores = _with_trainer(parser, trained) if trained.module else _alone(trained)
    if scores is None:
        return
    if config.alerts_per_day is not None:
        ensemble.threshold = budget_threshold(graph, scores, config.alerts_per_day)
    threshold = ensemble.threshold
    table = score_table(ensemble, graph, scores, config.top, config.reasons)
    write_table(out, table)
    written = f"the top {len(table['id']):,} of " if config.top else ""
    flagged = int((scores >= threshold).sum())
    print(describe_scores(ensemble.decision))
    print(f"Wrote {written}{len(scores):,} scores to {out}; {flagged:,} are flagged, at {threshold:.4g} or more.")


def _alone(trained: Trained) -> tuple[Graph, Tensor | None]:
    data = trained.data()
    graph = data.unlabelled_graph
    if data.verbose:
        print(*describe_graph(graph), sep="\n", flush=True)
    return graph, trained.ensemble.predict(graph, data.history is not None)


def _with_trainer(parser: Parser, trained: Trained) -> tuple[Graph, Tensor | None]:
    """Share the work among the Trainer's devices. Only the first rank gets the scores."""
    from nrgl_lightning.cli.training_options import scoring_trainer

    data = trained.module.data(**trained.data_settings())
    trainer = scoring_trainer(parser, trained.config)
    data.trainer = trainer
    data.setup("predict")
    trained.ensemble.check(data.unlabelled_graph, data.history is not None)  # bad input stops before any rank starts
    trained.ensemble.pipeline.transform(data.unlabelled_graph)
    batches: Any = trainer.predict(trained.module, datamodule=data)
    return data.unlabelled_graph, batches[0] if trainer.is_global_zero else None
