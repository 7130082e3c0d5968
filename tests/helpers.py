"""Small graphs, models and runs that many tests share."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from nrgl_lightning import NRGL, GraphDataModule
from nrgl_lightning.cli import main
from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.data.graph import Graph, row_ids
from nrgl_lightning.data.splits import Split
from nrgl_lightning.metrics import auroc
from nrgl_lightning.recipes import paper_model
from nrgl_lightning.sampling.block import SampledBlock
from nrgl_lightning.sampling.full_graph import FullGraphBlock
from nrgl_lightning.sampling.neighbours import NeighbourSampler
from nrgl_lightning.trainer import make_trainer
from nrgl_lightning.utils.process_group import ProcessGroup

ROOT = Path(__file__).parents[1]
CPU = torch.device("cpu")
ALL = [10**6]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
both_recipes = pytest.mark.parametrize("recipe", [NRGL, paper_model], ids=["default", "paper"])


def random_graph(num_nodes=12, num_edges=20, relations=1, features=3, seed=0):
    """Random features, labels and edges. The last node is isolated."""
    rng = np.random.default_rng(seed)
    edges = {
        f"r{index}": Adjacency.from_edges(*rng.integers(num_nodes - 1, size=(2, num_edges)), num_nodes, "test")
        for index in range(relations)
    }
    columns = tuple(Column(f"x{index}") for index in range(features))
    labels = (rng.permutation(num_nodes) % 3 == 0).astype(np.int8)
    return Graph("test", row_ids(num_nodes), rng.normal(size=(num_nodes, features)), columns, edges, labels)


def small_demo(num_nodes=600, seed=0):
    return demo_graph(num_nodes, seed, degree=6)


def without(graph, missing):
    """The graph with no edges, no relations or no features."""
    none = np.zeros(0, int)
    changes = {
        "edges": {"relations": {"edges": Adjacency.from_edges(none, none, graph.num_nodes, "test")}},
        "relations": {"relations": {}},
        "features": {"x": graph.x[:, :0], "columns": ()},
    }
    return replace(graph, **changes[missing])


def labelled(labels, verified=None, weights=None, **more):
    """Labels and any weights alone, as a split."""
    verified = torch.zeros(len(labels), dtype=torch.bool) if verified is None else verified
    graph = SimpleNamespace(weights=None if weights is None else np.asarray(weights, float))
    return Split(graph, torch.arange(len(labels)), labels, verified, **more)


def noisy(rates, count=30_000, prevalence=0.15, separation=3, unseen=0.0, seed=0):
    """Distorted logits, the true labels behind them, and labels flipped at `rates`."""
    generator = torch.Generator().manual_seed(seed)
    true = (torch.rand(count, generator=generator) < prevalence).long()
    visible = true * (torch.rand(count, generator=generator) >= unseen)
    logits = 2 * (torch.randn(count, generator=generator) + separation * visible) - 3
    return logits, true, true ^ (torch.rand(count, generator=generator) < torch.tensor(rates)[true])


def dense(edges):
    return torch.from_numpy(edges.matrix().toarray()).float()


def exact_block(graph, features, seeds=None):
    return FullGraphBlock(
        graph, features, torch.arange(graph.num_nodes) if seeds is None else seeds, CPU, ProcessGroup()
    )


def sampled_block(graph, features, seeds, hops, fan_out=ALL, seed=0, memory=None):
    tree = NeighbourSampler(graph, fan_out, CPU).sample(seeds, hops, torch.Generator().manual_seed(seed))
    return SampledBlock(tree, features, features[:, :0] if memory is None else memory, CPU)


def quiet_data(source, **settings):
    return GraphDataModule(source, **{"verbose": False, "seed": 0, **settings})


def quiet_trainer(epochs=2, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "accelerator": "cpu"}
    quiet["enable_checkpointing"] = any(hasattr(callback, "epochs") for callback in options.get("callbacks", []))
    return make_trainer(**{**quiet, "max_epochs": epochs, **options})


def fit(data, recipe=NRGL, epochs=2, **options):
    torch.manual_seed(0)
    model = recipe()
    quiet_trainer(epochs, **options).fit(model, datamodule=data)
    return model


def quality(model, data):
    """The model's test AUROC."""
    test = data.parts["test"]
    return auroc(model.score(data.graph)[test.nodes], test.labels)


def same_weights(first, second):
    pairs = zip(first.parameters(), second.parameters(), strict=True)
    return all(torch.equal(a, b) for a, b in pairs)


def nrgl(*arguments):
    """Run the command in this process."""
    main([str(argument) for argument in arguments])


def refused(*arguments):
    """The one line with which the command refuses these arguments."""
    with pytest.raises(SystemExit) as stop:
        nrgl(*arguments)
    assert isinstance(stop.value.code, str)
    assert "\n" not in stop.value.code
    return stop.value.code


def python(*arguments, **options):
    """Run Python in a new process, which must succeed."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
