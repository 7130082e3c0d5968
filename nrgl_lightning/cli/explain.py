"""`nrgl explain`."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.errors import require
from nrgl_lightning.review.explanation import explain


def run(argv: Sequence[str]) -> None:
    parser = model_parser("explain")
    parser.add_argument("--id", help="The node's id.")  # untyped, so that 007 or 1e3 stays as written
    parser.add_argument("--top", type=int, default=5, help="How many columns and neighbours to list.")
    parser.add_argument("--format", type=Literal["text", "json"], default="text", help="How to print it.")
    trained = Trained.load(parser, argv)
    require(trained.config.id is not None, "id", None, "the id of the node to explain")
    answer = explain(trained.model, trained.data(), trained.config.id, trained.config.top)
    print(json.dumps(answer, indent=2) if trained.config.format == "json" else _text(answer))


def _text(answer: dict[str, Any]) -> str:
    def line(entry: dict[str, Any], what: str) -> str:
        return f"  {entry['effect']:+6.2f}  {entry['score_without']:.3f}  {what}"

    columns = [line(c, f"{c['column']} = {'(empty)' if c['value'] is None else c['value']}") for c in answer["columns"]]
    neighbours = [
        line(n, f"{n['id']} by {n['relation']}, homophily {n['homophily']:.2f}") for n in answer["neighbours"]
    ]
    return "\n".join(
        [
            f"{answer['id']} scores {answer['score']:.3f}, and is {'' if answer['flagged'] else 'not '}flagged.",
            "Each line gives the log-odds that an item added, and the score without it.",
            "Columns:",
            *(columns or ["  none"]),
            "Neighbours:",
            *(neighbours or ["  none"]),
        ]
    )
