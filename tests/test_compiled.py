import runpy

import pytest
from numba import njit

from nrgl_lightning.utils.compiled import compiled
from tests.stand_ins import room_for

DAMAGES = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: content[: len(content) // 2] + bytes(40) + content[len(content) // 2 + 40 :],
}


@pytest.fixture
def new_kernel(tmp_path, monkeypatch):
    """Makes the same kernel afresh, as each new process does."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "loop.py").write_text("def add_one(x):\n    return x + 1\n")
    return lambda: compiled(runpy.run_path(str(tmp_path / "loop.py"), run_name="builtins")["add_one"])


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_made_anew(new_kernel, tmp_path, files, damage):
    new_kernel()(1)
    (path,) = tmp_path.rglob(files)
    path.write_bytes(DAMAGES[damage](path.read_bytes()))
    for hits in (0, 1):
        kernel = new_kernel()
        assert kernel(1) == 2
        assert kernel.stats.cache_hits.total() == hits


def test_a_kernel_runs_where_its_cache_has_no_room(new_kernel):
    with room_for(10):
        assert new_kernel()(1) == 2


def test_a_kernel_runs_where_no_folder_can_hold_its_cache():
    function = eval("lambda x: x + 1")  # it has no file, and so no folder either
    with pytest.raises(RuntimeError, match="cannot cache"):
        njit(cache=True)(function)
    assert compiled(function)(1) == 2
