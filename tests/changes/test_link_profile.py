import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.changes.link_profile import LinkProfile
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import refusal


def rows(seed):
    return pd.DataFrame({"id": range(400), "card": np.random.default_rng(seed).integers(100, size=400)})


def linked(frame):
    return load_graph(frame, options=TableOptions(link_by=["card"]))


def test_a_log_that_starts_later_lacks_its_history():
    log = rows(0).assign(time=range(400))
    profile = LinkProfile(**json.loads(json.dumps(asdict(LinkProfile.of(linked(log))))))
    assert profile.check(linked(log)) == profile.check(linked(log[:5])) == []
    assert "history='none'" in refusal(profile.check, linked(log[1:]))


@pytest.mark.parametrize("count", [1, 50])
def test_without_times_far_fewer_links_lack_their_history(count):
    profile = LinkProfile.of(linked(rows(0)))
    assert "links a row by 'card'" in refusal(profile.check, linked(rows(1)[:count]))
    assert profile.check(linked(rows(1))) == profile.check(linked(rows(1)[:count].assign(card=None))) == []


def test_few_edges_and_an_unknown_profile_only_warn():
    edges = pd.DataFrame({"source": range(399), "target": range(1, 400)})
    profile = LinkProfile.of(load_graph(rows(0), edges=edges))
    assert "by 'edges'" in profile.check(load_graph(rows(0), edges=edges[:20]))[0]
    assert "cannot tell" in LinkProfile().check(linked(rows(0)))[0]
