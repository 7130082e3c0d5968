import pytest
from numba import njit

from nrgl_lightning.utils.compiled import compiled


def test_a_kernel_runs_where_no_folder_can_hold_its_cache():
    function = eval("lambda x: x + 1")  # it has no file, and so no folder either
    with pytest.raises(RuntimeError, match="cannot cache"):
        njit(cache=True)(function)
    assert compiled(function)(1) == 2
