import numpy as np
import pytest

from nrgl_lightning.utils.arrays import is_in, sorted_set


@pytest.mark.parametrize("sizes", [(0, 0), (0, 5), (5, 0), (1, 1), (60, 7), (7, 60)])
@pytest.mark.parametrize("start", [np.int64(-20), np.uint64(2**64 - 41)])
def test_sets_by_sorting_equal_pythons(sizes, start):
    rng = np.random.default_rng(0)
    values, wanted = (start + rng.integers(40, size=size).astype(start.dtype) for size in sizes)
    assert sorted_set(values).tolist() == sorted(set(values.tolist()))
    assert is_in(values, wanted).tolist() == [value in set(wanted.tolist()) for value in values.tolist()]
