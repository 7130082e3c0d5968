import pytest

from nrgl_lightning.errors import InputError, Problems


def test_nested_problems_make_one_list_with_one_set_of_options():
    inner = Problems()
    inner.add(InputError("A.", {"data.drop_columns": ["a"]}))
    inner.add(InputError("B.", {"data.decimal": "comma"}))
    outer = Problems({"data.drop_columns": ("mine",), "data.link_by": ["card"]})
    with outer.collect():
        inner.stop()
    outer.add(InputError("C.", {"data.drop_columns": ["c"]}))
    with pytest.raises(InputError) as caught:
        outer.stop()
    closing = "To go on, use: drop_columns=['mine', 'a', 'c'] decimal='comma'"
    assert caught.value.lines == ["3 problems.", "(1) A.", "(2) B.", "(3) C.", closing]
