"""What only a GPU can show. Without one, these tests are skipped."""

import numpy as np
import pytest
import torch

from nrgl_lightning import NRGL, Scorer, audit, explain
from tests.helpers import both_recipes, fit, needs_gpu, quality, quiet_data, same_weights, small_demo, without
from tests.payments import DAY, LINKS, apart, payments
from tests.stand_ins import small_log

pytestmark = needs_gpu


@both_recipes
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
def test_each_precision_learns_as_the_cpu_does(recipe, precision):
    data = quiet_data(small_demo(2000), batch_size=128)
    on_gpu = fit(data, recipe, 5, accelerator="cuda", precision=precision)
    assert quality(on_gpu, data) == pytest.approx(quality(fit(data, recipe, 5), data), abs=0.03)


@both_recipes
def test_a_seed_fixes_the_training(recipe):
    data = quiet_data(small_demo(2000), noise_rate=0.2)
    assert same_weights(*(fit(data, recipe, 4, accelerator="cuda") for _ in range(2)))


@both_recipes
def test_scores_audit_and_explanations_are_the_cpus(recipe):
    data = quiet_data(small_demo(), noise_rate=0.2)
    model = fit(data, recipe)

    def answers():
        suspicion, explained = audit(model, data, ordered=False)["suspicion"], explain(model, data, "0")
        effects = [entry["effect"] for entry in explained["columns"] + explained["neighbours"]]
        return np.concatenate([model.score(data.graph), suspicion, effects])

    on_cpu = answers()
    model.cuda()
    np.testing.assert_allclose(answers(), on_cpu, atol=1e-5)


@both_recipes
def test_a_log_is_learned_and_scored_as_on_the_cpu(recipe):
    log = small_log(3000)
    data = quiet_data(log, link_by=["card", "shop"], label_delay=5, batch_size=128)
    model = fit(data, recipe, 5, accelerator="cuda")
    assert quality(model, data) == pytest.approx(quality(fit(data, recipe, 5), data), abs=0.03)
    on_cpu = model.cpu().score(log, history="none")
    np.testing.assert_allclose(model.cuda().score(log, history="none"), on_cpu, atol=1e-5)
    if recipe is NRGL:
        assert Scorer(model, log[:-1]).score(log.iloc[-1].to_dict()) == pytest.approx(float(on_cpu[-1]), abs=1e-5)


@both_recipes
def test_a_graph_too_large_for_the_gpu_stays_on_the_host(recipe, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 0))
    data = quiet_data(small_demo(2000), batch_size=128)
    model = fit(data, recipe, 5, accelerator="cuda")
    assert model._features.device.type == "cpu"
    assert quality(model, data) > 0.85


@both_recipes
@pytest.mark.parametrize("missing", ["edges", "relations", "features"])
def test_degenerate_graphs_train(recipe, missing):
    graph = without(small_demo(), missing)
    assert fit(quiet_data(graph), recipe, accelerator="cuda").cuda().score(graph).std() > 0


def test_row_weights_and_reversals_are_learned_as_on_the_cpu():
    rows, events = apart(payments(3000))
    reversals = events[::5].assign(label=0, label_time=events.label_time + DAY)
    weights = np.where(rows.index % 2, 3.0, 1.0)
    data = quiet_data(rows.assign(sample_weight=weights), labels=[events, reversals], link_by=LINKS, batch_size=128)
    on_gpu, on_cpu = (fit(data, NRGL, 3, accelerator=name).ensemble.measured for name in ("cuda", "cpu"))
    assert quality(on_gpu, data) == pytest.approx(quality(on_cpu, data), abs=0.03)
