"""Reads reasons as an analyst would. Nothing here uses the package's own wording or arithmetic."""

import re
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.pipeline import FeaturePipeline, typical_values
from tests.helpers import quiet_data

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "time unit": 1}
NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"
UNIT = f"(?:{'|'.join(SECONDS)})s?"


def graph_of(source, **options):
    return quiet_data(source, **options).unlabelled_graph


def sentences(source, groups=(), **more):
    """For each feature's name the sentence about each row, in the order of the ids as numbers."""
    pipeline = FeaturePipeline(Inputs.of(source), groups, **more)
    graph = pipeline.transform(source)
    pipeline = replace(pipeline, typical=typical_values(graph))
    nodes = np.argsort(source.ids.astype(int))
    columns = zip(pipeline.wordings(source, graph, nodes), graph.values(nodes).T.tolist(), strict=True)
    return {wording.feature.name: list(map(wording.sentence, nodes.tolist(), values)) for wording, values in columns}


def read(text):
    """The value of a number, a percentage or a span, in seconds or time units, and half of its last digit."""
    number, unit = re.fullmatch(rf"({NUMBER})? ?(%|{UNIT})?", text).groups()
    digits, _, exponent = (number or "1").replace(",", "").partition("e")
    size = {None: 1, "%": 0.01}.get(unit) or SECONDS[unit.removesuffix("s")]
    size *= 10.0 ** int(exponent or 0)
    return float(digits) * size, size * 10.0 ** -len(digits.partition(".")[2]) / 2


def shows(text, truth):
    """Whether `text` is `truth`, rounded to the digits that it has, and to within 0.5%."""
    value, half = read(text)
    return abs(value - truth) <= min(half, abs(truth) / 200) * 1.001 + 1e-9
