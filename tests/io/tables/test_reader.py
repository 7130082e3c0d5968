from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import read_tables

COUNT = 60
FRAUD = np.arange(COUNT) % 5 == 0


def other_names(nodes, edges):
    nodes.columns = [{"id": "transaction_id", "label": "isFraud"}.get(name, name) for name in nodes]
    edges.columns = [{"source": "from_account", "target": "to_account"}.get(name, name) for name in edges]


def label_words(nodes, edges):
    nodes[nodes.columns[1]] = np.where(FRAUD, "stolen", "paid")


def chance_names(nodes, edges):
    nodes["Verified"] = np.arange(COUNT) % 2 == 0
    nodes["split"] = "50/50"
    nodes["time"] = "noon"


def unknown_ids(nodes, edges):
    edges.iloc[3, 1] = "ghost"


def a_typo(nodes, edges):
    nodes["amount"] = [*map(str, np.arange(COUNT - 1) / 4), "1o"]


FAULTS = (other_names, label_words, chance_names, unknown_ids, a_typo)


@pytest.mark.parametrize(
    "faults", [*combinations(FAULTS, 1), FAULTS[:2], FAULTS], ids=lambda faults: "+".join(f.__name__ for f in faults)
)
def test_the_options_of_one_message_get_past_all_problems(tmp_path, faults):
    ids = [f"t{number}" for number in range(COUNT)]
    nodes = pd.DataFrame({"id": ids, "label": FRAUD, "age": np.arange(COUNT) % 7 / 2, "secret": 1})
    edges = pd.DataFrame({"source": ids[1:], "target": ids[:-1]})
    for fault in faults:
        fault(nodes, edges)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    edges.to_csv(tmp_path / "edges.csv", index=False)
    given = {"drop_columns": ["secret"]}
    with pytest.raises(InputError) as caught:
        read_tables(tmp_path, None, TableOptions(**given), need_labels=True)
    assert str(caught.value).count("To go on") == 1
    fix = {name.removeprefix("data."): value for name, value in caught.value.fix.items()}
    graph = read_tables(tmp_path, None, TableOptions(**given | fix), need_labels=True)
    assert graph.labels.tolist() == FRAUD.tolist()
    assert graph.relations["edges"].num_edges == COUNT - 1 - (unknown_ids in faults)
    assert "secret" not in [column.name for column in graph.columns]


def test_problems_that_no_option_mends_are_told_apart(refusal):
    message = refusal("id,split\na,soon\na,soon\n", "source,target\na,a,a\n")
    assert message.startswith("3 problems.")
    assert message.endswith("To go on, correct (1), (2) and use: drop_columns=['split']")


def test_labels_are_needed_only_on_request():
    frame = pd.DataFrame({"v": [0.5, 1.5, 2.5]})
    assert read_tables(frame, None, TableOptions()).labels.tolist() == [-1] * 3
    with pytest.raises(InputError, match="no column 'label'"):
        read_tables(frame, None, TableOptions(), need_labels=True)
