"""Choosing the encodings, on the evidence of the training labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.admission import Admission
from nrgl_lightning.features.encodings.group import (
    BAG_KINDS,
    PARTS,
    Encoding,
    EncodingFeatures,
    Key,
    bag_of,
    encode,
    hashed_by,
    hashes_of,
    row_hashes,
    row_parts,
)
from nrgl_lightning.features.encodings.tallies import Tallies, short_hashes
from nrgl_lightning.features.keys import key_columns, likely_pairs
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.utils.arrays import sorted_set


def admitted_encodings(table: FeatureTable, folds: Folds) -> EncodingFeatures | None:
    """Try each category and bag, and then pairs of a category and another column. A bag is admitted as a whole."""
    has_history = table.is_log and table.log is not None and table.log.reports is not None
    categories = [one.name for one in table.columns if one.name in table.keys and (one.table or not has_history)]
    if not categories and not table.bags:
        return None
    labels = folds.fit_split
    rows = replace(table, relations={}, derived=None).subgraph(labels.nodes.numpy())
    weights = np.ones(len(labels)) if labels.fit_weights is None else labels.fit_weights.numpy()
    sums = np.stack([weights, weights * labels.targets.numpy()], 1)
    usual_share = labels.mean(labels.targets)
    admission: Admission[Encoding] = Admission(table, folds)
    judged = rows.subgraph(admission.rows)

    def offer(keys: Sequence[Key]) -> None:
        for key in tqdm(keys, "Trying features", leave=False, disable=None, delay=2):
            tallies = Tallies.count(bag_of(rows, key), admission.all_parts, sums)
            parts = admission.all_parts[admission.rows]
            for kind, values in encode(judged, key, tallies, parts, admission.sources, usual_share).items():
                if kind == "risk" or len(key) == 1:
                    admission.offer(Encoding(kind, key), values)

    names = key_columns(rows) if categories else []
    offer([(name,) for name in (*names, *table.bags) if name in table.bags or name in categories])
    names.sort(key=lambda name: -admission.strength(Encoding("risk", (name,))) if name in categories else np.inf)
    offer([pair for pair in likely_pairs(names, len(labels)) if pair[0] in categories])
    admitted = admission.admit()
    bags = dict.fromkeys(key for _, key in admitted if key[0] in table.bags)
    encodings = [one for one in admitted if one.key not in bags] + [
        Encoding(kind, key) for key in bags for kind in BAG_KINDS
    ]
    tallies = {
        key: Tallies.count(bag_of(rows, key), _stored_parts(rows, key), sums)
        for key in dict.fromkeys(one.key for one in encodings)
    }
    learned = {
        name: sorted_set(short_hashes(hashes_of(rows, name)))
        for name in dict.fromkeys(hashed_by(rows, key) for key in tallies)
    }
    return EncodingFeatures(encodings, tallies, usual_share, learned) if encodings else None


def _stored_parts(rows: Graph, key: Key) -> np.ndarray:
    """The part that each training row counts in.

    Rows with equal cells would all hide their value from one another. So where there are more than PARTS of them,
    they are dealt out to all parts. One label is then a small share of what its own row reads.
    """
    if key[0] in rows.bags:
        return row_parts(rows.bags[key[0]].holder)
    hashes = row_hashes(rows)
    _, copy_of, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    turn = np.argsort(np.argsort(copy_of, kind="stable")) % PARTS
    return np.where(counts[copy_of] > PARTS, turn, row_parts(hashes))
