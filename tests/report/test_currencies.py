from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning.evaluation.figures import plain_figures
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.report.findings import Findings
from nrgl_lightning.report.pages import write_report
from tests.helpers import fit, quiet_data
from tests.runs import payments

ROWS = np.arange(400, dtype=np.int32)


def in_currencies(codes):
    graph = load_graph(payments(len(ROWS)))
    return quiet_data(replace(graph, currencies=codes))


@pytest.fixture(scope="module")
def ensemble():
    return fit(in_currencies(None), epochs=1).ensemble.measured


def shown(ensemble, codes, path):
    findings = Findings(ensemble, in_currencies(codes))
    write_report(findings, [{}], path)
    metrics = plain_figures(findings.outcomes)
    return metrics, "\n".join(findings.closing_lines()), path.read_text(encoding="utf-8")


def test_amounts_in_several_currencies_are_not_added_up(ensemble, tmp_path):
    metrics, lines, page = shown(ensemble, ROWS % 2, tmp_path / "report.html")
    assert "money_recall" not in metrics
    assert "Money caught" not in page
    assert "Sorted by amount" not in page
    for text in (lines, page):
        assert "in 2 currencies" in text
        assert "amount_column" in text


def test_one_currency_among_the_measured_rows_changes_nothing(ensemble, tmp_path):
    codes = np.where(ROWS < 100, 1, -(ROWS % 2))  # another in training, and empty cells
    metrics, lines, page = shown(ensemble, codes, tmp_path / "report.html")
    plain = Findings(ensemble, in_currencies(None))
    assert metrics["money_recall"] == plain_figures(plain.outcomes)["money_recall"]
    assert "Money caught" in page
    assert "currencies." not in lines + page
