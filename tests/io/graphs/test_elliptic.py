import pytest

from nrgl_lightning.io.graphs.elliptic import read_elliptic, read_elliptic_labelled
from tests.formats import neighbours, refusal


def row(transaction, step):
    return f"{transaction},{step}," + ",".join(str(step + column / 2) for column in range(165)) + "\n"


FILES = {
    "features": row(230425981, 1) + row(7, 2) + row(230425980, 49),
    "edges": "txId1,txId2\n230425980,230425981\n7,230425980\n",
    "classes": "txId,class\n7,unknown\n230425980,1\n230425981,2\n",
}


def write(folder, **changes):
    for name, text in (FILES | changes).items():
        (folder / f"{name}.csv").write_text(text)
    return [folder / f"{name}.csv" for name in FILES]


def test_files_are_joined_on_the_id_and_time_is_not_a_feature(tmp_path):
    graph = read_elliptic(*write(tmp_path))
    assert graph.ids.tolist() == [b"230425981", b"7", b"230425980"]
    assert (graph.labels.tolist(), graph.time.tolist()) == ([0, -1, 1], [1, 2, 49])
    assert graph.x[1].tolist() == [2 + column / 2 for column in range(165)]
    assert neighbours(graph.relations["edges"]) == [[2], [2], [0, 1]]


def test_the_labelled_graph_has_local_features_only(tmp_path):
    graph = read_elliptic_labelled(*write(tmp_path))
    assert (graph.ids.tolist(), graph.labels.tolist()) == ([b"230425981", b"230425980"], [0, 1])
    assert graph.x[1].tolist() == [49 + column / 2 for column in range(93)]
    assert (len(graph.columns), neighbours(graph.relations["edges"])) == (93, [[1], [0]])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("features", FILES["features"][:-100], "CSV file of 167 columns"),
        ("features", "", "lacks values"),
        ("features", FILES["features"] + row(7, 3), "transaction 7 more than once"),
        ("edges", "txId1,txId2\n7,999999999\n", "names transaction 999999999"),
        ("edges", "txId1,txId2\n7,\n", "column 'txId2' lacks values"),
        ("classes", FILES["classes"].replace("unknown", "3"), "has the class '3'"),
        ("classes", "txId,class\n7,1\n", "classes for 1 of 3"),
    ],
    ids=range(7),
)
def test_bad_files(tmp_path, name, text, cause):
    message = refusal(read_elliptic, *write(tmp_path, **{name: text}))
    assert message.startswith(f"{tmp_path / name}.csv: ") and cause in message
