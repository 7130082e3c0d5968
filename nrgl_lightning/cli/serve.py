"""`nrgl serve`."""

import logging
import os
from collections.abc import Sequence

from nrgl_lightning.cli.parsing import command_parser
from nrgl_lightning.cli.text_options import StoreText
from nrgl_lightning.errors import InputError, option, require, warn
from nrgl_lightning.inspection.alerting import AlertRules
from nrgl_lightning.io.locations import NO_SOURCE
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.serving.scorer import REASONS, Scorer

TABLES = {
    "history": "The log so far. Rows that the state has count once.",
    "labels": "Label events of those rows, such as chargebacks.",
    "related": "The model's related tables. A changed one replaces the state's.",
}
MAX_PORT = 65_535


def run(argv: Sequence[str]) -> None:
    parser = command_parser("serve")
    parser.add_argument("--ckpt_path", action=StoreText, help="A run's best.ckpt. POST /reload reads it again.")
    parser.add_argument("--state", action=StoreText, help="The folder that keeps all events and labels.")
    parser.add_argument("--host", action=StoreText, default="127.0.0.1", help="Any but loopback needs NRGL_TOKEN.")
    parser.add_argument("--port", type=int, default=8000, help="With 0, a free one is picked.")
    parser.add_argument("--reasons", type=int, default=REASONS, help="Give so many reasons for a flagged row.")
    parser.add_argument("--max_gap", action=StoreText, help="Refuse a row that is so much later than all others.")
    parser.add_argument("--model.threshold", type=float | None, help="Flag from this score. Default: the model's.")
    for name, text in TABLES.items():
        parser.add_argument(f"--data.{name}", action=StoreText, metavar="TABLE", help=text)
    config = parser.parse_args(argv)
    for name, wanted in {"ckpt_path": "RUN/best.ckpt", "state": "FOLDER"}.items():
        if not config[name]:
            raise InputError(f"nrgl serve needs {option(name)} {wanted}.")
    require(0 <= config.port <= MAX_PORT, "port", config.port, f"0 to {MAX_PORT}")
    AlertRules(reasons=config.reasons)
    try:
        from nrgl_lightning.serving.web.app import Service, make_app
        from nrgl_lightning.serving.web.guard import TOKEN_VARIABLE, is_loopback
        from nrgl_lightning.serving.web.server import bound, serve
    except ModuleNotFoundError as error:
        raise InputError(f"nrgl serve needs {error.name}. In nrgl's folder, run: pip install '.[serve]'") from error
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token and not is_loopback(config.host):
        raise InputError(
            f"Other machines could reach {config.host}, so the service needs a bearer token. "
            f"Put a long random one in the environment variable {TOKEN_VARIABLE}, or leave out {option('host')}."
        )

    def load() -> Ensemble:
        ensemble = Ensemble.load(config.ckpt_path)
        if config.model.threshold is not None:
            ensemble.threshold = config.model.threshold
        return ensemble

    logging.basicConfig(format="%(asctime)s nrgl: %(message)s", level=logging.INFO)
    history, labels, related = (config.data[name] for name in TABLES)
    logging.getLogger("nrgl").info("Opening the state. A new history takes a few minutes for each million rows.")
    with (
        bound(config.host, config.port) as listener,
        Scorer(load(), history or NO_SOURCE, labels, related, state=config.state, max_gap=config.max_gap) as scorer,
    ):
        scorer.warm_up()
        service = Service(scorer, load, config.reasons)
        if scorer.ensemble.schema.is_log and not (history or scorer.num_events):
            warn([line := f"{config.state}: has no events, so every entity seems new. Give {option('data.history')}."])
            service.warnings.append(line)
        serve(make_app(service, token), listener, service)
