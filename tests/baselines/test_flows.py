import numpy as np
import pandas as pd

from nrgl_lightning.baselines.flows import flow_table
from nrgl_lightning.io.sources import load_graph


def test_the_columns_of_a_small_graph():
    nodes = pd.DataFrame({"id": range(4)})
    edges = pd.DataFrame({"source": [0, 0, 1], "target": [1, 1, 2], "time": [1, 3, 7], "amount": [10, 30, np.nan]})
    table = flow_table(load_graph(nodes, edges=edges))
    nan = np.nan
    np.testing.assert_equal(table[1, :16], [2, 1, 40, 20, 10, 30, 2, 1, 1, nan, nan, nan, nan, 0, 6, 4])
    np.testing.assert_equal(table[1, 16:], np.concatenate([table[0, :16], table[2, :16]]))
    assert np.nansum(table[3]) == 0
    assert flow_table(load_graph(nodes, edges=edges[["source", "target"]])).shape == (4, 48)
    assert flow_table(load_graph(nodes)).shape == (4, 0)
