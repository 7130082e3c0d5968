"""Several CPU processes, on loopback."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL
from nrgl_lightning.data.demo_log import demo_log
from nrgl_lightning.io.output import write_table
from tests.helpers import ROOT, nrgl, python, small_demo

SPY = """
import torch
from nrgl_lightning import PercentileThreshold

class Spy(PercentileThreshold):
    def schedule(self, progress):
        return 0.75

    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        self.rows = batch.rows

    def on_train_end(self, trainer, pl_module):
        weights = [weight.detach() for weight in pl_module.parameters()]
        torch.save((self.rows, weights, pl_module.division.sample_weight), f"rank{trainer.global_rank}.pt")
"""
PLAIN = """
import torch
from lightning import Trainer
from nrgl_lightning import GraphDataModule
from nrgl_lightning.data import adjacency
from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.recipes import paper_model
from nrgl_lightning.sampling import full_graph
from spy import Spy

adjacency.CHUNK_EDGES, full_graph.CHUNK_NODES = 500, 100
model, module = paper_model(), GraphDataModule(demo_graph(600, degree=6))
trainer = Trainer(devices=2, accelerator="cpu", max_epochs=2, callbacks=[Spy()])
trainer.fit(model, module)
trainer.save_checkpoint("plain.ckpt")
torch.save(trainer.predict(model, module)[0], f"scores{trainer.global_rank}.pt")
"""
SPAWNED = """
import sys
import torch
from lightning import Trainer
from nrgl_lightning import NRGL, GraphDataModule

if __name__ == "__main__":
    model = NRGL()
    graph = sys.argv[2]
    Trainer(devices=2, accelerator="cpu", max_epochs=1, strategy=sys.argv[1]).fit(model, GraphDataModule(graph))
    torch.save(model.score(graph), "scores.pt")
"""
SHARED = """
import sys
import torch
from lightning import Trainer, seed_everything
from nrgl_lightning import NRGL, GraphDataModule
from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.features.makers import Neighbours

devices, threads = map(int, sys.argv[1:])
torch.set_num_threads(threads)
seed_everything(0)
model, data = NRGL("none", features=[Neighbours(max_columns=20)]), GraphDataModule(demo_graph(1500), noise_rate=0.2)
trainer = Trainer(devices=devices, accelerator="cpu", logger=False, enable_checkpointing=False)
trainer.fit(model, data)
table = model.ensemble.pipeline.transform(data.parts["train"].graph)
trees = model.ensemble.members["trees"]
logits = trees.fold_logits(table, torch.arange(1499), model.ranks)
found = torch.from_numpy(table.derived), trees.forest.state(), logits
torch.save(found, f"{devices}-{threads}-{trainer.global_rank}.pt")
"""
CPU = "--trainer.accelerator=cpu"


@pytest.fixture(autouse=True)
def spy(loopback):
    Path("spy.py").write_text(SPY)


def assert_ranks_differ_in_batches_only():
    (rows0, weights0, trust0), (rows1, weights1, trust1) = (torch.load(f"rank{rank}.pt") for rank in (0, 1))
    assert len(rows0) == len(rows1) == 256
    assert not torch.equal(rows0, rows1)
    assert all(map(torch.equal, [*weights0, trust0], [*weights1, trust1]))


def assert_one_process_agrees(run):
    nrgl("test", "--ckpt_path", run / "best.ckpt", "--out=one.json")
    one, two = (json.loads(path.read_text()) for path in (Path("one.json"), run / "metrics.json"))
    assert one == pytest.approx({name: two[name] for name in one})


def test_two_devices_train_with_a_callback_from_the_current_folder_and_predict(source):
    command = [Path(sys.executable).with_name("nrgl")]
    two = ["--trainer.devices=2", CPU]
    python(*command, "fit", "--data.source", source, "--percentile=spy.Spy", "--trainer.max_epochs=2", *two)
    assert_ranks_differ_in_batches_only()
    (run,) = Path("runs").iterdir()
    assert_one_process_agrees(run)
    python(*command, "predict", "--ckpt_path", run / "best.ckpt", *two)
    scores = pd.read_csv("scores.csv").sort_values("id")
    assert scores.id.tolist() == list(range(600))
    assert scores.score.tolist() == pytest.approx(NRGL.load_from_checkpoint(run / "best.ckpt").score(source).tolist())


@pytest.mark.slow
def test_a_plain_trainer_shares_out_chunks_and_scores_as_one_process():
    Path("plain.py").write_text(PLAIN)
    python("plain.py")
    assert_ranks_differ_in_batches_only()
    expected = NRGL.load_from_checkpoint("plain.ckpt").score(small_demo())
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(f"scores{rank}.pt"), expected, atol=1e-6, rtol=0)


@pytest.mark.slow
def test_features_and_trees_do_not_depend_on_who_did_which_share():
    Path("shared.py").write_text(SHARED)
    for devices, threads in ((1, 1), (1, 3), (2, 1)):
        python("shared.py", devices, threads)
    expected = torch.load("1-1-0.pt")
    assert expected[0].shape[1] == 20
    assert len(expected[1]["root"]) >= 100
    for name in ("1-3-0.pt", "2-1-0.pt", "2-1-1.pt"):
        torch.testing.assert_close(torch.load(name), expected, atol=0, rtol=0, equal_nan=True)


@pytest.mark.slow
def test_two_ranks_fit_and_score_a_streamed_log():
    write_table(Path("log.parquet"), demo_log(6000).columns)
    two = "--trainer.devices=2", CPU
    log = "--data.source=log.parquet", "--data.link_by=[card, merchant]", "--data.max_rows=4000"
    assert "weighted sample" in python("-m", "nrgl_lightning", "fit", *log, "--trainer.max_epochs=1", "--out=run", *two)
    python("-m", "nrgl_lightning", "predict", "--ckpt_path=run/best.ckpt", "--out=two.csv", *two)
    nrgl("predict", "--ckpt_path=run/best.ckpt", "--out=one.csv", "--data.max_rows=null")
    one, shared = (pd.read_csv(name).sort_values("id") for name in ("one.csv", "two.csv"))
    assert len(one) == 6000
    assert shared.score.tolist() == pytest.approx(one.score.tolist(), abs=1e-6)


@pytest.mark.slow
def test_ddp_trains_on_one_device_too(source):
    options = ["--data.source", source, "--trainer.strategy=ddp", "--trainer.max_epochs=1", "--out=run"]
    python("-m", "nrgl_lightning", "fit", *options)
    assert_one_process_agrees(Path("run"))


@pytest.mark.slow
def test_two_machines_under_torchrun(source):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]

    def machine(rank):
        launch = [
            "--nnodes=2",
            "--nproc-per-node=1",
            f"--node-rank={rank}",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
        ]
        options = ["--config", ROOT / "configs/demo.yaml", "--data.source", source, "--data.cache=cache", "--out=run"]
        options += ["--percentile=spy.Spy", "--trainer.max_epochs=2", CPU]
        python("-m", "torch.distributed.run", *launch, "-m", "nrgl_lightning", "fit", *options)

    with ThreadPoolExecutor() as pool:
        list(pool.map(machine, (0, 1)))
    assert_ranks_differ_in_batches_only()
    assert_one_process_agrees(Path("run"))


def test_the_ranks_of_torchrun_are_followed_into_one_folder(source):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    options = ["--data.source", source, "--percentile=spy.Spy", "--trainer.max_epochs=1", CPU]
    printed = python("-m", "torch.distributed.run", *launch, "-m", "nrgl_lightning", "fit", *options)
    assert_ranks_differ_in_batches_only()
    assert printed.count("The run is in") == 1
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize("strategy", ["ddp_spawn", "ddp_notebook"])
@pytest.mark.slow
def test_a_plain_trainer_that_spawns_or_forks_hands_back_the_trained_model(strategy, source):
    Path("spawned.py").write_text(SPAWNED)
    python("spawned.py", strategy, source)
    (checkpoint,) = Path().rglob("*.ckpt")
    torch.testing.assert_close(torch.load("scores.pt"), NRGL.load_from_checkpoint(checkpoint).score(source))
