"""Prints, for each case, how far the pretend device's answers lie from the CPU's, or the error that it raised."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from nrgl_lightning import NRGL, Scorer, audit, explain
from nrgl_lightning.callbacks.run_folder import RunFolder
from nrgl_lightning.nn.binned import BinnedEncoder
from nrgl_lightning.recipes import paper_model
from nrgl_lightning.sampling import loaders
from nrgl_lightning.sampling.full_graph import FullGraphBlock
from nrgl_lightning.utils.seeding import stream
from tests.helpers import CPU, quiet_data, quiet_trainer, small_demo
from tests.pretend_device import FAR, far_options, pretending
from tests.stand_ins import small_log

ROOMY = 2**40
CONFIG = "{percentile: null, confidence: null, trainer: {}}"


def graph():
    return quiet_data(small_demo(300), noise_rate=0.2, batch_size=64)


def log():
    return quiet_data(small_log(), link_by=["card", "shop"], label_delay=5, batch_size=64)


def answers(recipe, make_data, device, folder):
    """Fit, resume, test, predict and inspect, by public calls alone, so that whatever those do is covered."""

    def trainer(epochs=1, **options):
        return quiet_trainer(epochs, limit_train_batches=2, **options, **(far_options() if device == FAR else {}))

    torch.manual_seed(0)
    data = make_data()
    trainer(2, callbacks=[RunFolder(folder, CONFIG)]).fit(recipe(), data)
    model = recipe()
    trainer(3, callbacks=[RunFolder(folder, CONFIG)]).fit(model, data, ckpt_path=folder / "last.ckpt")
    found = [list(trainer().test(model, data, verbose=False)[0].values()), trainer().predict(model, data)[0]]

    model = NRGL.load_from_checkpoint(folder / "best.ckpt", map_location=device)
    explained = explain(model, data, data.graph.ids[-1].decode())
    found.append([entry["effect"] for entry in explained["columns"] + explained["neighbours"]])
    found.append(audit(model, data, ordered=False)["suspicion"])
    if data.graph.is_log and recipe is NRGL:
        found.append([Scorer(model, small_log()).score(small_log().iloc[-1].to_dict() | {"id": "new"})])
    return np.concatenate(found)


def gap(name, recipe, make_data, free_bytes):
    with pretending(free_bytes):
        found = answers(recipe, make_data, FAR, Path(name, "far"))
    return float(np.abs(found - answers(recipe, make_data, CPU, Path(name, "cpu"))).max())


def error_with(planted):
    with planted, pretending(ROOMY):
        try:
            answers(lambda: NRGL(boosted_trees=False), graph, FAR, Path("planted"))
        except (RuntimeError, TypeError) as error:
            return str(error)
    return ""


CASES = {
    "default": (NRGL, graph, ROOMY),
    "paper": (paper_model, graph, ROOMY),
    "log": (NRGL, log, ROOMY),
    "paper on a log": (paper_model, log, 0),
    "graph on the host": (NRGL, graph, 0),
}
PLANTED = {
    "tensor": patch.object(FullGraphBlock, "seed_degree", property(lambda block: block.seeds(torch.ones(300, 1)))),
    "array": patch.object(BinnedEncoder, "light", lambda encoder, x: torch.from_numpy(x.numpy())),
    "generator": patch.object(loaders, "stream", lambda *path, device="cpu": stream(*path)),
}

if __name__ == "__main__":
    results = {name: gap(name, *case) for name, case in CASES.items()}
    results |= {name: error_with(planted) for name, planted in PLANTED.items()}
    Path(sys.argv[1]).write_text(json.dumps(results))
