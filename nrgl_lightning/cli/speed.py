"""`nrgl speed`."""

from collections.abc import Sequence

from nrgl_lightning.benchmark.speed import Speed, Study, table
from nrgl_lightning.cli.parsing import command_parser


def run(argv: Sequence[str]) -> None:
    parser = command_parser("speed")
    parser.add_argument("studies", type=Study, nargs="+", help="The studies to run.")
    parser.add_class_arguments(Speed, instantiate=False)
    options = parser.parse_args(argv).as_dict()
    studies, _ = options.pop("studies"), options.pop("config")
    for study in (getattr(Speed(**options), name) for name in studies):
        print(study.__doc__, "", table(study()), sep="\n", flush=True)
