"""Runs the pages' examples, in order. A block with a title is appended to the file of that name.

Blocks marked `sh` need real data, several machines or a long time, and are not run.
"""

import doctest
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import nrgl_lightning
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*.md")]
FOLLOWED_ALONE = {"tutorial.md", "extending.md", "logs.md", "serving.md", "evidence.md"}  # each has its own test
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.S | re.M)
COMMANDS = {"bash": ["bash", "-ec"], "python": ["python", "-c"]}


def follow(page, folder):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for name in ("checkpoints", "configs"):
        (folder / name).symlink_to(ROOT / name)
    for language, name, code in BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8")):
        if name:
            with (folder / name).open("a") as file:
                file.write(code)
        elif language in COMMANDS:
            command = [*COMMANDS[language], code]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@pytest.mark.slow
def test_the_tutorial_goes_from_two_tables_to_scores_for_new_accounts(tmp_path):
    follow("tutorial.md", tmp_path)
    accounts = pd.read_csv(tmp_path / "april_accounts.csv", index_col="account")
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="id")
    assert sorted(scores.index) == sorted(accounts.index)
    assert scores.flagged[accounts.refunds > 6].mean() > 0.8  # only fraudsters have so many
    assert scores.flagged.mean() < 0.25
    assert len(pd.read_csv(tmp_path / "labels.csv")) == 360
    assert pd.read_csv(tmp_path / "new_scores.csv").id.tolist() == ["new"]
    assert "estimated/precision_low" in (tmp_path / "march_reviewed/metrics.json").read_text()


def test_the_log_tutorial_ends_in_alerts_with_reasons(tmp_path):
    follow("logs.md", tmp_path)
    alerts = pd.read_csv(tmp_path / "alerts.csv")
    assert list(alerts) == ["id", "score", "flagged", "reason_1", "reason_2", "reason_3"]
    assert len(alerts) == 20
    assert set(alerts.id) <= set(pd.read_csv(tmp_path / "today.csv").id)
    assert alerts.reason_1.notna().all()


@pytest.mark.slow
def test_a_team_gets_from_its_export_to_a_verdict(tmp_path):
    follow("evidence.md", tmp_path)
    assert len(json.loads((tmp_path / "backtest/metrics.json").read_text())["periods"]) == 2
    assert json.loads((tmp_path / "comparison.json").read_text())["difference/auroc_low"] > 0
    assert json.loads((tmp_path / "watch.json").read_text())["watch/warnings"] == 0
    assert pd.read_csv(tmp_path / "alerts.csv").expected_loss.is_monotonic_decreasing


def has_examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return any(language in COMMANDS and not name for language, name, _ in blocks)


OTHER_PAGES = [page for page in PAGES if has_examples(page) and page.name not in FOLLOWED_ALONE]


@pytest.mark.parametrize("page", OTHER_PAGES, ids=lambda path: path.name)
def test_every_other_pages_examples_run(page, tmp_path):
    follow(page, tmp_path)


@pytest.mark.parametrize("name", nrgl_lightning.__all__)
def test_every_public_name_has_an_example_that_runs(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    thing = getattr(nrgl_lightning, name)
    (example,) = doctest.DocTestFinder(recurse=False).find(thing)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted
    assert not result.failed


def test_the_api_reference_is_up_to_date():
    assert runpy.run_path(ROOT / "docs/make_api.py")["page"]() == (ROOT / "docs/api.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_extensions_run(tmp_path):
    follow("extending.md", tmp_path)
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 4000
    assert pd.read_csv(tmp_path / "comparison/results.csv")["test/auroc"].min() > 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
