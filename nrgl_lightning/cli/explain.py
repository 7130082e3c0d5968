"""`nrgl explain`."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from nrgl_lightning.cli.parsing import model_parser, needs_training_options
from nrgl_lightning.cli.trained import Trained
from nrgl_lightning.errors import require
from nrgl_lightning.inspection.explanation import explain


def run(argv: Sequence[str]) -> None:
    parser = model_parser("explain", training_options=needs_training_options(argv))
    parser.add_argument("--id", help="The node's id.")  # untyped, so that 007 or 1e3 stays as written
    parser.add_argument("--top", type=int, default=5, help="How many columns and neighbours to list.")
    parser.add_argument("--format", type=Literal["text", "json"], default="text", help="How to print it.")
    trained = Trained.load(parser, argv)
    config = trained.config
    require(config.id is not None, "id", None, "the id of the node to explain")
    trained.warn_of_unused()
    answer = explain(trained.ensemble, trained.data(), config.id, config.top)
    print(json.dumps(answer, indent=2) if config.format == "json" else _text(answer))


def _text(answer: dict[str, Any]) -> str:
    columns = []
    for column in answer["columns"]:
        value = "(empty)" if column["value"] is None else column["value"]
        columns.append(_line(column, f"{column['column']} = {value}"))
    neighbours = []
    for neighbour in answer["neighbours"]:
        description = f"{neighbour['id']} by {neighbour['relation']}"
        description += "" if neighbour["homophily"] is None else f", homophily {neighbour['homophily']:.2f}"
        neighbours.append(_line(neighbour, description))
    verdict = "flagged" if answer["flagged"] else "not flagged"
    lines = [
        f"{answer['id']} scores {answer['score']:.3f}, and is {verdict}.",
        "Each line gives the log-odds that an item added, and the score without it.",
        "Columns:",
        *(columns or ["  none"]),
        "Neighbours:",
        *(neighbours or ["  none"]),
        "Main reasons:",
        *(f"  {reason}" for reason in answer["reasons"] or ["none"]),
    ]
    return "\n".join(lines)


def _line(entry: dict[str, Any], description: str) -> str:
    return f"  {entry['effect']:+6.2f}  {entry['score_without']:.3f}  {description}"
