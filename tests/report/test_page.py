import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from nrgl_lightning.callbacks.run_folder import EpochLog
from nrgl_lightning.data.columns import Column
from nrgl_lightning.report.findings import Findings
from nrgl_lightning.report.pages import write_report
from tests.helpers import fit, quiet_data, random_graph, small_demo
from tests.runs import customers

HOSTILE = "<script>document.title='run'</script>"


def report(path, graph, **settings):
    data, log = quiet_data(graph, **settings), EpochLog()
    write_report(Findings(fit(data, epochs=6, callbacks=[log]).ensemble.measured, data), log.epochs, path)
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    graph, path = small_demo(), tmp_path_factory.mktemp("report") / "report.html"
    ids = np.array([f"<b>é{node}</b>".encode() for node in range(600)])
    columns = (Column(HOSTILE), Column("$x^$"), *graph.columns[2:])
    relations = dict(zip(("<i>pays</i>", "$y^$"), graph.relations.values(), strict=True))
    report(path, replace(graph, ids=ids, columns=columns, relations=relations))
    return path


def test_the_page_is_offline_and_claims_no_noise_that_was_not_found(page):
    text = page.read_text(encoding="utf-8")
    assert [link[:18] for link in re.findall(r'(?:src|href)="([^"]*)', text)] == ["data:image/svg+xml"] * 5
    assert "probably higher" not in text
    assert "the probability that a row has the anomaly label" in text
    assert "no better than chance" not in text


def test_injected_noise_leaves_the_test_labels_clean(tmp_path):
    assert "but not into these" in report(tmp_path / "r.html", small_demo(), noise_rate=0.1)


@pytest.mark.parametrize("fractions", [(0.4, 0.2, 0.4), (0.7, 0.3, 0)])
def test_a_model_of_random_labels_is_called_no_better_than_chance(tmp_path, fractions):
    text = report(tmp_path / "r.html", replace(random_graph(600), relations={}), fractions=fractions)
    assert "no better than chance" in text
    assert ("There are no test labels" in text) == (fractions[2] == 0)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_users_text_as_text(page, tmp_path):
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    command = ["chromium", "--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path}", *offline]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run([*command, "--dump-dom", page.as_uri()], capture_output=True, timeout=120).stdout.decode()
    assert "<title>nrgl report: demo</title>" in dom
    assert not re.search("<script|<b>|<i>", dom)
    for text in (HOSTILE, "$x^$", "$y^$", "<i>pays</i>", "<b>é"):
        assert text in unescape(dom)


def cells(text, table):
    """The rows of the table with this id, as lists of (colspan, text)."""
    rows = re.findall(r"<tr>(.*?)</tr>", re.search(f'id="{table}">(.*?)</table>', text, re.S)[1], re.S)
    cell = r'<t[dh](?:[^>]*?colspan="(\d)")?[^>]*>(.*?)</t[dh]>'
    return [[(int(span or 1), content) for span, content in re.findall(cell, row, re.S)] for row in rows]


def test_it_shows_only_rows_that_were_not_learned(tmp_path):
    data, log = quiet_data(small_demo()), EpochLog()
    model = fit(data, callbacks=[log])
    write_report(Findings(model.ensemble, data), log.epochs, tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    test = data.nodes["test"]
    scores = model.score(data.graph)[test]
    assert f"and {int((scores >= model.threshold).sum())} are flagged" in text
    assert [int(row[0][1]) for row in cells(text, "alerts")[1:]] == test[scores.topk(10).indices].tolist()


def test_each_heading_of_the_catches_spans_its_own_columns_and_few_frauds_are_counted(tmp_path):
    rows = customers(600, 0.025).assign(time=range(600)).rename(columns={"spend": "amount"})
    text = report(tmp_path / "r.html", rows, split="random")
    groups, names, *_ = cells(text, "catches")
    assert groups == [(1, ""), (3, "Sorted by score"), (2, "Sorted by expected loss"), (2, "Sorted by amount")]
    assert len(names) == 8
    assert text.count("From only 6 anomalies") == 5  # beside the catches, and beside each of the four figures
