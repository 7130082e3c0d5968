import subprocess
import sys

# Three ranks, so that the numbers do not divide evenly. Rank 1 has no gradient for the second weight.
RANKS = """
import os, sys, torch
from torch import distributed
from nrgl_lightning.utils.gradients import GradientExchange, SharedMemoryExchange
from nrgl_lightning.utils.process_group import ProcessGroup

def gradients(rank, step):
    values = torch.randn(11, generator=torch.Generator().manual_seed(10 * step + rank))
    return values[:6].view(3, 2).T, values[6:] * (rank != 1)

def work(rank):
    distributed.init_process_group("gloo", f"file://{sys.argv[1]}/store", rank=rank, world_size=3)
    for kind in (GradientExchange, SharedMemoryExchange):
        weights = [torch.zeros(2, 3), torch.zeros(5)]
        exchange = kind(optimizer(weights), ProcessGroup(rank, 3))
        for step in range(20):
            weights[0].grad, weights[1].grad = gradients(rank, step)
            if rank == 1:
                weights[1].grad = None
            exchange.average()
            for weight, *own in zip(weights, *(gradients(other, step) for other in range(3))):
                torch.testing.assert_close(weight.grad, sum(own) / 3)
                weight.grad.zero_()

def optimizer(weights):
    return type("Optimizer", (), {"param_groups": [{"params": [weight]} for weight in weights]})

torch.multiprocessing.start_processes(work, nprocs=3, start_method="fork")
"""


def test_every_rank_gets_the_mean_gradient_and_no_file_is_left(tmp_path, monkeypatch, loopback):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    subprocess.run([sys.executable, "-c", RANKS, tmp_path], check=True, timeout=120)
    assert not list(scratch.iterdir())
