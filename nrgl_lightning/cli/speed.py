"""`nrgl speed`."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.benchmark.speed import Speed, Study, table
from nrgl_lightning.cli import predict
from nrgl_lightning.cli.outputs import check_table_out
from nrgl_lightning.cli.parsing import add_overwrite, command_parser

STUDIES_THAT_SCORE = {"growth", "large"}


def run(argv: Sequence[str]) -> None:
    parser = command_parser("speed")
    parser.add_argument("studies", type=Study, nargs="+", help="The studies to run.")
    parser.add_class_arguments(Speed, instantiate=False)
    add_overwrite(parser)
    options = parser.parse_args(argv).as_dict()
    studies = options.pop("studies")
    overwrite = options.pop("overwrite")
    del options["config"]
    speed = Speed(**options)
    if STUDIES_THAT_SCORE.intersection(studies):
        source = Path(speed.source)
        inputs = [source] if source.exists() else []
        check_table_out(Path(speed.out, "scores.csv"), predict.COLUMNS, inputs, overwrite)
    for name in studies:
        study = getattr(speed, name)
        print(study.__doc__, "", table(study()), sep="\n", flush=True)
