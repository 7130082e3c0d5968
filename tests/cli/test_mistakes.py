"""A mistake in an option that names a class gets one plain line."""

import pytest

from nrgl_lightning.cli.parsing import model_parser
from nrgl_lightning.features.feature import FeatureMaker
from tests.helpers import refused


def trees(arguments):
    return f"--model.members={{trees: {{class_path: BoostedTrees, init_args: {{{arguments}}}}}}}"


class Broken(FeatureMaker):
    def __init__(self):
        raise KeyError("a bug")


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("--model.features=[Histroy]", "--model.features: no class is called 'Histroy' (nearest: 'History'"),
        ("--model.features=History", "--model.features is History. Give a list such as ["),
        ("--model.features=[absent.Mine]", "cannot import absent.Mine"),
        ("--model.features=[json.JSONDecoder]", "json.JSONDecoder is no FeatureMaker"),
        ("--model.members=[BoostedTrees]", "Give a mapping such as {name: BoostedTrees}"),
        ("--model.members={trees: BoostedTree}", "(nearest: 'BoostedTrees'"),
        ("--model.members={trees: {leaves: 3}}", "{class_path: "),
        (trees("leafs: 3"), "in BoostedTrees: 'leafs' is not an option (nearest: 'leaves'"),
        (trees("learning_rate: fast"), "in BoostedTrees: learning_rate is fast. Give a number."),
        ("--model.network=None", "(nearest: 'none'"),
        ("--data.split=tempral", "--data.split is tempral. Give random, temporal or given."),
        (trees("leaves: 1"), "BoostedTrees: leaves is 1. Give 2 or more."),
        ("--model.features=[{class_path: Neighbours, init_args: {max_columns: 0}}]", "max_columns is 0"),
        ("--model.network.width=0", "--model.network.width is 0"),
        ("--model.encoder.dropout=1", "--model.encoder.dropout is 1"),
        ("--trainer.callbacks=[{class_path: EarlyStopping, init_args: {monitor: a, mode: up}}]", "EarlyStopping: "),
    ],
)
def test_the_line_names_the_mistake(typed, words):
    line = refused("fit", typed)
    assert words in line
    assert not any(internal in line for internal in ("Parser key", "Union", "<class", "Namespace"))


def test_another_command_says_the_same():
    assert "leaves is 1" in refused("backtest", "--data.source=demo_log", trees("leaves: 1"))


def test_a_bug_in_a_constructor_keeps_its_own_error():
    parser = model_parser("fit")
    with pytest.raises(KeyError, match="a bug"):
        parser.instantiate(parser.parse_args([f"--model.features=[{__name__}.Broken]"]))
