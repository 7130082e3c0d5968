from pathlib import Path

import numpy as np
import pandas as pd

from tests.helpers import nrgl, refused


def test_a_list_of_parts_is_fitted_and_scored_from_any_folder(tmp_path, monkeypatch):
    x = np.random.default_rng(0).normal(size=300)
    rows = pd.DataFrame({"id": [f"r{i}" for i in range(300)], "x": x, "label": x > 0.5})
    Path("daily").mkdir()
    rows[:100].to_csv("a.csv", index=False)
    rows[100:200].to_csv("daily/1.csv", index=False)
    rows[200:].to_parquet("daily/2.parquet")
    source = ["--data.source", "[a.csv, daily/*]"]
    assert "would be read as a part" in refused("fit", *source, "--out=daily/run")
    nrgl("fit", *source, "--out=run", "--trainer.max_epochs=1")
    assert "a.csv and 2 more" in Path("run/report.html").read_text(encoding="utf-8")

    monkeypatch.chdir("run")
    predict = ["predict", "--ckpt_path=best.ckpt", "--overwrite"]
    nrgl(*predict, "--out=../scores.csv")
    assert set(pd.read_csv("../scores.csv").id) == set(rows.id)
    assert "would be read as a part" in refused(*predict, "--out=../daily/scores.csv")
    assert "would be read as a part" in refused(*predict, "--data.source=../daily", "--out=../daily/new/scores.csv")
    assert "is the input" in refused(*predict, "--out=../daily/1.csv")
    nrgl(*predict, "--data.source=../daily/*.parquet", "--out=../daily/scores.csv")
    assert len(pd.read_csv("../daily/scores.csv")) == 100
