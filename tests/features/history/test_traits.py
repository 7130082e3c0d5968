"""The history of a log's other columns, against loops over the raw rows."""

import re
from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.history.settings import Trait
from nrgl_lightning.features.pipeline import FeaturePipeline
from tests.helpers import quiet_data
from tests.signals import AS_LOG, DAY, log_with

SHARE, UNIT = 0.09, 2.0
TRAITS = (
    Trait("count", ("mcc",)),
    Trait("risk", ("mcc",)),
    Trait("recent risk", ("mcc",)),
    Trait("risk", ("mcc", "size")),
    Trait("habit", ("card", "mcc")),
    Trait("level", ("card", "size"), UNIT),
)


@pytest.fixture(scope="module", params=range(2))
def computed(request):
    """Many equal times, empty cells, and more values than a model lists."""
    rng = np.random.default_rng(request.param)
    rows = log_with("none", 400, request.param)
    rows = rows.assign(time=rows.time.dt.floor("D"), card=rows.card.str[:2], label=(rng.random(400) < 0.3).astype(int))
    rows = rows.assign(
        mcc=rng.choice([f"k{code}" for code in range(40)] + [None], 400), size=rng.choice([1, 2.5, -4, np.nan], 400)
    )
    graph = quiet_data(rows, **AS_LOG).unlabelled_graph
    settings = replace(HistoryFeatures.of(graph).settings, traits=TRAITS, usual_share=SHARE)
    pipeline = FeaturePipeline(Inputs.of(graph), [HistoryFeatures.from_state(HistoryFeatures(settings).state())])
    return rows, graph, settings, pipeline


def slowly(rows, row, settings):
    scales = settings.scales["card"]
    past = rows[rows.time < row.time]
    ages = (row.time - past.time) / DAY * settings.clock.day
    same = past.mcc == row.mcc
    known = ages > 2 * settings.clock.day

    def risk(among, weights):
        weights = weights * among * known
        return ((weights * past.label).sum() + SHARE**0.5) / (weights.sum() + SHARE**-0.5)

    own = past.card == row.card
    levels = np.arcsinh(past["size"][own].dropna() / UNIT)
    spread = np.sqrt((len(levels) * levels.var(ddof=0) + 0.25) / (len(levels) + 1))
    by_mcc = [
        np.exp(-ages[same] / scales.events[-1]).sum(),
        risk(same, 1.0),
        risk(same, np.exp(-(ages - 2 * settings.clock.day) / scales.reports[1])),
        np.nan if np.isnan(row["size"]) else risk(same & (past["size"] == row["size"]), 1.0),
        ((same & own).sum() + 0.5) / (own.sum() + 1),
    ]
    return [
        *(by_mcc if isinstance(row.mcc, str) else [np.nan] * 5),
        (np.arcsinh(row["size"] / UNIT) - levels.mean()) / spread,
    ]


def test_the_values(computed):
    rows, graph, settings, pipeline = computed
    expected = [slowly(rows, row, settings) for _, row in rows.iterrows()]
    np.testing.assert_allclose(pipeline.transform(graph).derived[:, -len(TRAITS) :], expected, rtol=1e-4, atol=1e-5)


def test_the_numbers_in_reasons_are_those_of_the_rows(computed):
    rows, graph, _, pipeline = computed
    table = pipeline.transform(graph)
    *_, risk, _, _, habit, level = pipeline.wordings(graph, table, np.arange(len(rows)))
    checked = np.zeros(3, int)
    for node, row in rows.iterrows():
        past = rows[rows.time < row.time]
        own, same = past[past.card == row.card], past[past.mcc == row.mcc]
        frauds = same.label[same.time < row.time - 2 * DAY].sum()
        sizes = own["size"].dropna()
        patterns = [
            (risk, r"mcc: (\d+) of (\d+) earlier events? (?:is|are) .*", [frauds, len(same)]),
            (habit, r"card: (\d+) of (\d+) earlier events? had this mcc", [(own.mcc == row.mcc).sum(), len(own)]),
            (
                level,
                r"card: this size is (\S+), against a median of (\S+) for (\d+) .*",
                [row["size"], sizes.median(), len(sizes)],
            ),
        ]
        for place, (wording, pattern, numbers) in enumerate(patterns):
            if found := re.fullmatch(pattern, wording.sentence(node, 0.5)):
                assert list(map(float, found.groups())) == pytest.approx(numbers)
                checked[place] += 1
    assert checked.min() > 50
