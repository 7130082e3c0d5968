import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from nrgl_lightning import Ensemble
from nrgl_lightning.callbacks.run_folder import EpochLog
from nrgl_lightning.data.columns import Column
from nrgl_lightning.report.findings import Findings
from nrgl_lightning.report.page import write_report
from tests.helpers import ROOT, fit, quiet_data, random_graph, small_demo

HOSTILE = "<script>document.title='run'</script>"


def report(path, graph, **settings):
    data, log = quiet_data(graph, **settings), EpochLog()
    write_report(Findings(fit(data, epochs=6, callbacks=[log]).ensemble, data), log.epochs, path)
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    graph, path = small_demo(), tmp_path_factory.mktemp("report") / "report.html"
    ids = np.array([f"<b>é{node}</b>".encode() for node in range(600)])
    columns = (Column(HOSTILE), Column("$x^$"), *graph.columns[2:])
    relations = dict(zip(("<i>pays</i>", "$y^$"), graph.relations.values(), strict=True))
    report(path, replace(graph, ids=ids, columns=columns, relations=relations))
    return path


def test_the_page_is_offline_and_says_that_labels_are_noisy(page):
    text = page.read_text(encoding="utf-8")
    assert [link[:18] for link in re.findall(r'(?:src|href)="([^"]*)', text)] == ["data:image/svg+xml"] * 4
    assert "measured against noisy labels" in text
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


@pytest.mark.parametrize(("doubt", "is_open"), [(0.01, False), (0.25, True), (1.0, False)])
def test_the_run_says_when_false_alarms_are_neither_shown_nor_ruled_out(doubt, is_open):
    ensemble = Ensemble.load(ROOT / "checkpoints/demo.ckpt")
    ensemble.fitted = replace(ensemble.decision, noise=replace(ensemble.decision.noise, doubt=doubt))
    lines = Findings(ensemble, quiet_data("demo", noise_rate=0.2)).closing_lines()
    assert any("is unknown" in line and "false_alarms" in line for line in lines) == is_open
