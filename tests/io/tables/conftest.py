import pytest

from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.reader import read_tables
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.workspace import workspace


@pytest.fixture
def read(tmp_path):
    """Read a graph from the text of a node file and an edge file."""

    def read(nodes, edges=None, expected=None, timed=None, **options):
        paths = [tmp_path / "nodes.csv", None if edges is None else tmp_path / "edges.csv"]
        for path, text in zip(paths, (nodes, edges), strict=True):
            if path:
                path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_tables(*paths, TableOptions(**options), None if expected is None else Schema(expected, (), timed))

    return read


@pytest.fixture
def refusal(read):
    """The message with which `read` refuses its input."""

    def refusal(*args, **options):
        with pytest.raises(InputError) as caught:
            read(*args, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def table():
    """The text of a node file with ids and one more column, whose first value is on line 2."""
    return lambda values, name="v": f"id,{name}\n" + "".join(f'n{i},"{v}"\n' for i, v in enumerate(values))


@pytest.fixture
def pairs():
    """A relation's edges, as a set of sorted pairs of ids."""

    def pairs(graph, relation):
        ids = [name.decode() for name in graph.ids]
        ends = zip(*graph.relations[relation].matrix().nonzero(), strict=True)
        return {(ids[i], ids[j]) for i, j in ends if ids[i] < ids[j]}

    return pairs


@pytest.fixture
def load():
    """Load any source as a `Table`, in a workspace that lasts for the test."""
    with workspace() as space:
        yield lambda source, keys=("id", "label"), ends=(): space.load(locate(source).nodes, "nodes", keys, ends)


@pytest.fixture
def texts():
    """A table's cells as text, under each column's name."""
    return lambda table: {cells.name: cells.fetch(f"coalesce({cells.text}, '')").tolist() for cells in table.columns}
