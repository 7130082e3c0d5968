"""Names and label words are text, on the way in and on the way out."""

import os
import shlex
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.cli import console
from nrgl_lightning.cli.flags import as_flag
from nrgl_lightning.cli.parsing import model_parser, parse
from nrgl_lightning.cli.text_options import LIST_OPTIONS, TEXT_OPTIONS
from nrgl_lightning.errors import InputError, Problems
from tests.helpers import nrgl, python, refused

BARE = ["yes", "no", "on", "1", "007", "1.0", "1.50", "1e3", "12:30", "2024-01-01", "a:b", "größe", "-1"]
ODD = ["null", "#day", "a: b", "a:", "~", "-x", "*a", "&a b", "!a", "{a}", "a, b", " a", "it's", 'a "b"', "%d/%m"]
QUICK = ["--trainer.max_epochs=1", "--trainer.limit_train_batches=1"]


@pytest.fixture(scope="module")
def parser():
    return model_parser("fit", out="")


def test_the_options_come_from_the_signature():
    assert {"source", "time_column", "normal_label", "unknown_label", "date_format", "cache"} <= set(TEXT_OPTIONS)
    assert {"relations", "drop_columns", "keep_columns", "link_by"} <= set(LIST_OPTIONS)


@pytest.mark.parametrize("word", [*BARE, *ODD, None])
def test_a_printed_fix_and_a_saved_config_parse_back(parser, word):
    values = dict.fromkeys(["time_column", "anomaly_label", "date_format", "cache"], word)
    values["relations"] = word and [word, "b"]
    typed = " ".join(as_flag(f"data.{name}", value) for name, value in values.items())
    config = parser.parse_args(shlex.split(typed))
    assert {name: config.data[name] for name in values} == values
    saved = parser.parse_string(parser.dump(config, skip_unset=False))
    assert {name: saved.data[name] for name in values} == values


def test_lists_as_people_type_them(parser):
    typed = ["--data.drop_columns", "[no, 2024, 1.50, \"#x\", on, a: b, #y, null, sum [eur], 'a, b']"]
    typed += ["--data.drop_columns+=007", "--data.link_by=card", "--data.keep_columns=[]"]
    data = parser.parse_args(typed).data
    assert data.drop_columns == ["no", "2024", "1.50", "#x", "on", "a: b", "#y", "null", "sum [eur]", "a, b", "007"]
    assert data.link_by == ["card"]
    assert list(data.keep_columns) == []


@pytest.mark.parametrize("word", BARE)
def test_a_config_file_needs_no_quotes(parser, word):
    text = f"data:\n  anomaly_label: {word}\n  link_by: [{word}, null]\ndata.id_column: {word}\n"
    Path("a.yaml").write_text(text, encoding="utf-8")
    data = parser.parse_args(["--config=a.yaml"]).data
    assert (data.anomaly_label, data.id_column, data.link_by) == (word, word, [word, "null"])


def test_hashes_colons_and_null_in_a_config_file(parser):
    lines = ["time_column: #day", "id_column: # none", "anomaly_label: null", "link_by:", "  - a: b", "  - #c"]
    Path("data.yaml").write_text("\n".join([*lines, "noise_rate: 1e-2"]))
    data = parser.parse_args(["--data=data.yaml"]).data
    assert (data.time_column, data.id_column, data.anomaly_label) == ("#day", None, None)
    assert (data.link_by, data.noise_rate) == (["a: b", "#c"], 0.01)
    Path("a.yaml").write_text("data: {id_column: [a, b]}")
    assert "--data.id_column" in refused("fit", "--config=a.yaml")


def test_a_components_options_need_no_class(parser):
    made = parser.instantiate(parser.parse_args(["--model.network.members=3", "--model.encoder.max_columns=9"]))
    assert made.model.network.members == 3
    assert made.model.encoder.arguments["max_columns"] == 9


def test_a_components_options_follow_a_saved_config(parser, run):
    config = parser.parse_args([f"--config={run / 'config.yaml'}", "--model.network.members=3"])
    assert config.model.network.init_args.members == 3


def test_another_class_keeps_its_own_defaults(parser):
    network = parser.instantiate(parser.parse_args(["--model.network=PaperNetwork"])).model.network
    assert network.arguments == type(network)().arguments


def write_table(path):
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 4 == 0
    columns = {"id": [f"北{row}" for row in range(200)], "label": np.where(labels, "null", "007"), "#日": range(200)}
    columns |= {"金额": rng.normal(size=200) + labels, "no": rng.normal(size=200), "1.50": rng.normal(size=200)}
    pd.DataFrame(columns).to_csv(path, index=False)
    return [
        "--data.source",
        path,
        "--data.time_column=#日",
        "--data.anomaly_label=null",
        "--data.drop_columns=[no, 1.50]",
    ]


def test_a_checkpoint_and_its_config_restore_the_words(parser):
    nrgl("fit", *write_table("a.csv"), "--out=#1", *QUICK)
    for arguments in (["--ckpt_path=#1/best.ckpt"], ["--config=#1/config.yaml"]):
        data = parse(parser, arguments).data
        assert (data.time_column, data.anomaly_label, data.drop_columns) == ("#日", "null", ["no", "1.50"])


def test_other_scripts_under_an_ascii_locale_and_a_cp1252_terminal():
    os.environ.update(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0", PYTHONIOENCODING="cp1252")
    printed = python("-m", "nrgl_lightning", "fit", *write_table("表.csv"), "--out=结果", *QUICK)
    assert "结果".encode("cp1252", "backslashreplace").decode() in printed
    assert "表.csv" in Path("结果/config.yaml").read_text(encoding="utf-8")
    assert "北" in Path("结果/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("terminal", "lines"), [(True, 4), (False, 1)])
def test_several_problems_stand_under_one_another_on_a_terminal(monkeypatch, terminal, lines):
    problems = Problems()
    problems.errors = [InputError("One."), InputError("Two.", {"data.decimal": "comma"})]
    with pytest.raises(InputError) as error:
        problems.stop()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert len(console.error_text(error.value).splitlines()) == lines


@pytest.mark.parametrize("ours", [True, False])
def test_only_our_warnings_are_one_plain_line(ours):
    file = console.PACKAGE / "reader.py" if ours else Path("library.py")
    shown = []
    with warnings.catch_warnings(action="always"), console.plain_warnings():
        warnings.formatwarning = lambda *_: "as Lightning would have it"
        warnings.showwarning("Anything.", UserWarning, "caller.py", 1)
        scope = {"format": warnings.formatwarning, "shown": shown}
        exec(compile("shown.append(format('Mind this.', UserWarning, 'caller.py', 1))", file, "exec"), scope)
    assert (shown == ["Warning: Mind this.\n"]) == ours
