"""A generated payments graph, on which a node's neighbours say more than its own features."""

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import Graph, row_ids

# Each feature is a standard score. The pair is its mean among fraudsters, and among resellers.
FEATURES = {
    "account_age": (-0.6, 0.3),
    "payment_count": (0.0, 1.5),
    "chargeback_rate": (0.6, 0.0),
    "distinct_payers": (0.0, 1.5),
    "night_activity": (0.5, 0.0),
    "failed_logins": (0.5, 0.0),
    "gift_card_share": (0.3, 1.5),
    "mean_amount": (0.4, -0.3),
    "profile_completeness": (-0.4, 0.0),
    "payout_speed": (0.0, 1.0),
    "support_tickets": (0.0, 0.0),
    "session_length": (0.0, 0.0),
}
ROLE_SHARES = (0.1, 0.12)  # fraudsters and resellers; all others are ordinary customers
FRAUDSTER = 0
RESELLER = 1
ISOLATED_SHARE = 0.02
DEGREE_SKEW = 1.6  # 1 would give every node the same expected degree
DEVICE_SHARE = 0.3  # of all edges
RING_SIZE = 12
RING_RATE = 0.6  # of a fraudster's shared devices, those that stay within the ring
CAMOUFLAGE_RATE = 0.6  # of a fraudster's transfers, those that are steered to resellers


def demo_graph(num_nodes: int = 4000, seed: int = 0, num_features: int = 12, degree: int = 12) -> Graph:
    """Generate accounts with true labels, and up to `num_nodes * degree / 2` edges.

    Fraudsters share devices within rings, and hide their transfers among resellers, who are normal.
    Features beyond the named ones are noise.
    """
    rng = np.random.default_rng(seed)
    roles = np.searchsorted(np.cumsum(ROLE_SHARES) * num_nodes, 1 + rng.permutation(num_nodes))
    is_fraud = roles == FRAUDSTER
    active = rng.permutation(num_nodes).astype(np.int32)[int(ISOLATED_SHARE * num_nodes) :]
    num_edges = num_nodes * degree // 2
    num_devices = int(DEVICE_SHARE * num_edges)
    relations = {
        "shared_device": _devices(rng, active, is_fraud, num_devices),
        "transfer": _transfers(rng, active, roles, num_edges - num_devices),
    }
    names = [*FEATURES, *(f"noise_{i}" for i in range(num_features - len(FEATURES)))][:num_features]
    x = rng.standard_normal((num_nodes, num_features), np.float32)
    means = np.array(list(FEATURES.values()), np.float32)[:num_features]
    for role in (FRAUDSTER, RESELLER):
        x[roles == role, : len(means)] += means[:, role]
    columns = tuple(map(Column, names))
    return Graph("demo", row_ids(num_nodes), x, columns, relations, is_fraud.astype(np.int8))


def _draw(rng: np.random.Generator, pool: np.ndarray, count: int) -> np.ndarray:
    """Draw from `pool` with a power-law preference for its start."""
    return pool[(rng.random(count) ** DEGREE_SKEW * len(pool)).astype(np.int32)]


def _random_edges(
    rng: np.random.Generator, active: np.ndarray, is_fraud: np.ndarray, count: int, rate: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sources, targets, and a share `rate` of the fraudsters' edges, whose targets are to be replaced."""
    source = _draw(rng, active, count)
    target = _draw(rng, active, count)
    turned = is_fraud[target]
    source[turned], target[turned] = target[turned], source[turned]
    fraudulent = np.flatnonzero(is_fraud[source])
    return source, target, fraudulent[rng.random(len(fraudulent)) < rate]


def _devices(rng: np.random.Generator, active: np.ndarray, is_fraud: np.ndarray, count: int) -> Adjacency:
    source, target, steered = _random_edges(rng, active, is_fraud, count, RING_RATE)
    members = rng.permutation(active[is_fraud[active]])  # each RING_SIZE in a row make a ring
    ring_start = np.zeros(len(is_fraud), np.int32)
    ring_start[members] = np.arange(len(members)) // RING_SIZE * RING_SIZE
    start = ring_start[source[steered]]
    target[steered] = members[rng.integers(start, np.minimum(start + RING_SIZE, len(members)))]
    return Adjacency.from_edges(source, target, len(is_fraud), "demo")


def _transfers(rng: np.random.Generator, active: np.ndarray, roles: np.ndarray, count: int) -> Adjacency:
    source, target, steered = _random_edges(rng, active, roles == FRAUDSTER, count, CAMOUFLAGE_RATE)
    target[steered] = _draw(rng, active[roles[active] == RESELLER], len(steered))
    return Adjacency.from_edges(source, target, len(roles), "demo")
