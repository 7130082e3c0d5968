"""What a page's figures came from, so that a reviewer can tell whether another run had the same."""

from collections.abc import Mapping
from typing import Any

from nrgl_lightning import __version__
from nrgl_lightning.data.fingerprint import digest
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.utils.values import plain


def provenance(data: LabelledGraph, model_options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The version, hashes of all that was read, and the options that have a value."""
    graph = data.source_graph
    log, transfers = graph.log, graph.transfers
    details = [graph.time, graph.weights, graph.split, graph.verified, *graph.entities.values()]
    details += [log.ticks, log.amount] if log else []
    details += [] if transfers is None else [transfers.ticks, transfers.amount]
    hashes = {
        "ids, features and links": data.graph_fingerprint,
        "times, amounts, entities and weights": digest(*(values for values in details if values is not None)),
        "labels and their times": digest(*vars(data.dataset.events).values()),
    }
    given = {"data": data.settings(), "model": model_options or {}}
    options = {
        f"{group}.{name}": value
        for group, values in plain(given).items()
        for name, value in values.items()
        if value not in (None, [])
    }
    return {"version": __version__, "hashes": hashes, "options": options}
