import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError
from tests.helpers import both_recipes, fit, quiet_data


@both_recipes
@pytest.mark.parametrize("columns", [{"flag": False}, {"size": 3.5, "land": "de"}])
def test_a_table_in_which_nothing_varies_is_refused(recipe, columns):
    table = pd.DataFrame({**columns, "label": np.arange(200) % 4 == 0})
    with pytest.raises(InputError, match="no feature varies"):
        fit(quiet_data(table), recipe)
