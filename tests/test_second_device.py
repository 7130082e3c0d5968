"""What a GPU would show, on a device that the CPU pretends to be."""

import json
import os

import pytest
import torch

from tests.helpers import ROOT, fit, python, quiet_data, small_demo
from tests.stand_ins import silent_lerp


def test_it_gives_the_cpus_answers_and_catches_planted_mix_ups(tmp_path):
    python("-m", "tests.on_pretend_device", "results.json", cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)})
    results = json.loads((tmp_path / "results.json").read_text())
    errors = {name: results.pop(name) for name in ("tensor", "array", "generator")}
    assert results == pytest.approx(dict.fromkeys(results, 0), abs=1e-4)
    assert "same device" in errors["tensor"]
    assert "numpy" in errors["array"]
    assert "same device" in errors["generator"]


def test_a_fit_is_the_same_where_averaging_leaves_no_trace_in_versions(monkeypatch):
    def scores():
        data = quiet_data(small_demo(), noise_rate=0.2)
        return fit(data, epochs=3).score(data.graph)

    expected = scores()
    monkeypatch.setattr(torch, "_foreach_lerp_", silent_lerp)
    assert torch.equal(scores(), expected)
