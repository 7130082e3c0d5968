"""Small logs of several kinds, and a model of each."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import torch

from nrgl_lightning import NRGL
from nrgl_lightning.models.checkpoint import ENSEMBLE_KEY, FORMAT_VERSION
from tests.helpers import fit, quiet_data

START = pd.Timestamp("2024-01-01")
KINDS = {
    "delay": {"link_by": ["card", "shop"], "label_delay": 3},
    "silent": {"link_by": ["card", "shop"]},
    "dates": {"parties": ["card", "shop"], "label_delay": "2d"},
    "unlabelled": {"link_by": ["shop"], "drop_columns": ["card"]},
}


def events(kind, count=300, seed=0, span=30):
    """Many equal times and equal rows, empty cells, a long key, and entities that keep coming."""
    rng = np.random.default_rng(seed)
    time = np.sort(rng.integers(span, size=count))
    shop = rng.integers(6 + time // 8)
    label = ((shop + time // 10) % 4 == 0) & (rng.random(count) < 0.8) | (rng.random(count) < 0.1)
    table = pd.DataFrame(
        {
            "id": [f"e{number}" for number in rng.permutation(count)],
            "time": time,
            "card": rng.choice([None, "x" * 80, "1", "1", "1", "2", "é"], count),
            "shop": shop,
            "amount": rng.choice([np.nan, 5, 5, 5, 19.99, -3], count),
            "channel": rng.choice(["Web", "Web", "Web", "till", None], count),
            "label": label.astype(int),
        }
    )
    table.loc[rng.random(count) < 0.1, "card"] = "c" + table.time.astype(str)
    known = time + rng.integers(8, size=count)
    if kind == "silent":
        table["label_time"] = np.where(label, known, np.nan)
    if kind == "dates":
        table["time"] = START + pd.to_timedelta(time, "D")
        table["label_time"] = (START + pd.to_timedelta(known, "D")).where(rng.random(count) < 0.7)
    return table


@cache
def trained(kind, seed=9):
    """Both members count, and the network's messages are loud, so that one wrong link shows.

    Another seed gives other time scales, and so other histories.
    """
    ensemble = fit(
        quiet_data(events(kind, 1200, seed, 120 if seed == 9 else 600), max_links=3, **KINDS[kind]), epochs=1
    ).ensemble
    weights = dict.fromkeys(ensemble.members, 1 / len(ensemble.members))
    ensemble.fitted = replace(ensemble.decision, weights=weights, calibrates=False)
    ensemble.network.best_network.low.mix.mul_(5)
    return ensemble


def write_checkpoint(model, path):
    checkpoint = {"nrgl_format": FORMAT_VERSION, "state_dict": {ENSEMBLE_KEY: model.state()}}
    torch.save(checkpoint | {"hyper_parameters": dict(NRGL().hparams)}, path)
    return path


def predicted(model, table):
    return model.score(table, history="none").numpy()


def scores(scorer, table):
    return np.array([scorer.score(row) for row in table.to_dict("records")])
