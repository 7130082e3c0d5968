"""Runs the pages' examples, in order. A block with a title is appended to the file of that name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*.md")]


def follow(page, folder):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for language, name, code in re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', text, re.S | re.M):
        if name:
            with (folder / name).open("a") as file:
                file.write(code)
            continue
        command = {"bash": ["bash", "-ec"], "python": ["python", "-c"]}[language]
        done = subprocess.run([*command, code], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, code + done.stderr


def test_the_tutorial_goes_from_two_tables_to_scores_for_new_accounts(tmp_path):
    follow("tutorial.md", tmp_path)
    accounts = pd.read_csv(tmp_path / "april_accounts.csv", index_col="account")
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="id")
    assert sorted(scores.index) == sorted(accounts.index)
    assert scores.flagged[accounts.refunds > 6].mean() > 0.8  # only fraudsters have so many
    assert scores.flagged.mean() < 0.25
    assert len(pd.read_csv(tmp_path / "labels.csv")) == 360


def test_the_extensions_run(tmp_path):
    follow("extending.md", tmp_path)
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 4000
    assert pd.read_csv(tmp_path / "comparison/results.csv")["test/auroc"].min() > 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
