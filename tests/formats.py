"""Small generated files under each public data set's published names and in its layout."""

from dataclasses import replace
from io import BytesIO
from itertools import cycle
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from scipy.io import savemat
from scipy.sparse import csc_array, triu
from torch_geometric.data import Data

from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.sources import load_graph

NODES = 800
AMAZON_UNLABELLED = 3305
ELLIPTIC_FIRST_ID = 230_425_980  # float32 cannot tell this from the next integer


def write_dataset(name, root, graph=None):
    """Write `graph`, by default a small learnable one, into `root` as the named set.

    Amazon loses the labels of its first 3,305 nodes. Elliptic repeats the features to fill its 165 columns.
    """
    root.mkdir(parents=True, exist_ok=True)
    graph = graph or default_graph(name)
    match name:
        case "yelp":
            write_mat(root / "YelpChi.mat", graph, ("net_rur", "net_rtr", "net_rsr"), graph.labels)
        case "amazon":
            labels = np.where(np.arange(graph.num_nodes) < AMAZON_UNLABELLED, 0.0, graph.labels)
            write_mat(root / "Amazon.mat", graph, ("net_upu", "net_usu", "net_uvu"), labels)
        case "elliptic" | "elliptic_labelled":
            write_elliptic(root, graph)
        case "tolokers" | "questions":
            write_npz(root / f"{name}.npz", graph)
        case "reddit":
            write_reddit(root / "reddit.pt.zip", graph)
        case _:
            assert name == "demo", name  # the one set that has no files


def default_graph(name):
    graph = demo_graph(NODES + AMAZON_UNLABELLED * (name == "amazon"))
    if name.startswith("elliptic"):
        return replace(graph, labels=np.where(np.arange(NODES) % 5, graph.labels, -1).astype(np.int8))
    return graph


def merged(graph):
    return graph.all_edges().matrix()


def edge_list(graph):
    """Each edge of any relation once, as [E, 2]."""
    return np.column_stack(triu(merged(graph)).nonzero()).astype(np.int64)


def write_mat(path, graph, names, labels):
    nets = {name: edges.matrix() for name, edges in zip(names, cycle(graph.relations.values()))}
    sparse = {"features": graph.x, "homo": merged(graph), **nets}
    label = labels[None].astype(np.promote_types(labels.dtype, np.int64))
    savemat(path, {"label": label, **{name: csc_array(value, dtype=float) for name, value in sparse.items()}})


def write_npz(path, graph):
    parts = np.random.default_rng(0).choice(3, (10, graph.num_nodes), p=(0.5, 0.25, 0.25))
    if graph.split is not None:
        parts[0] = graph.split
    masks = {f"{name}_masks": parts == part for part, name in enumerate(("train", "val", "test"))}
    labels = graph.labels.astype(np.int64)
    np.savez_compressed(path, node_features=graph.x, node_labels=labels, edges=edge_list(graph), **masks)


def write_reddit(path, graph):
    loops = np.tile(np.arange(graph.num_nodes), (2, 1))
    edge_index = torch.tensor(np.hstack([np.stack(merged(graph).nonzero()), loops]))
    saved = BytesIO()
    torch.save(Data(torch.tensor(graph.x), edge_index, y=torch.tensor(graph.labels).double()), saved)
    path.write_bytes(zipped({"reddit.pt": saved.getvalue()}))


def write_elliptic(root, graph):
    rng, count = np.random.default_rng(0), graph.num_nodes
    ids = ELLIPTIC_FIRST_ID + rng.permutation(count)
    steps = 1 + np.arange(count) * 49 // count if graph.time is None else graph.time
    table = np.column_stack([ids, steps, graph.x[:, np.arange(165) % graph.x.shape[1]]])
    classes = np.column_stack([ids, np.array(["unknown", "2", "1"])[graph.labels + 1]])
    for name, rows, form, header in (
        ("features", table, "%.9g", ""),
        ("edgelist", ids[edge_list(graph)], "%d", "txId1,txId2"),
        ("classes", rng.permutation(classes), "%s", "txId,class"),
    ):
        np.savetxt(root / f"elliptic_txs_{name}.csv", rows, form, ",", header=header, comments="")


def zipped(members):
    """The bytes of a zip archive of `members`, a mapping from name to bytes."""
    archive = BytesIO()
    with ZipFile(archive, "w") as writer:
        for name, content in members.items():
            writer.writestr(name, content)
    return archive.getvalue()


def neighbours(adjacency):
    return [row.tolist() for row in np.split(adjacency.indices, adjacency.indptr[1:-1])]


def refusal(function, *args, **kwargs):
    """The message of the one-line `InputError` that the call must raise."""
    with pytest.raises(InputError) as caught:
        function(*args, **kwargs)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def read_tables(nodes, edges, options, expected=None, history=None, need_labels=False):
    return load_graph(nodes, edges=edges, options=options, expected=expected, history=history, need_labels=need_labels)
