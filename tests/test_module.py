import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from lightning.pytorch.plugins import MixedPrecision
from torch_geometric.data import Data

from nrgl_lightning import NRGL, GraphDataModule, InputError
from nrgl_lightning.callbacks.run_folder import EpochLog
from nrgl_lightning.data.adjacency import Adjacency
from tests.helpers import both_recipes, fit, quality, quiet_data, quiet_trainer, same_weights, small_demo, without


def test_it_learns_from_a_pyg_graph_with_a_plain_trainer_and_stops_by_itself(tmp_path):
    graph = small_demo(1500)
    edge_index = torch.from_numpy(np.stack(graph.merged().relations["edges"].matrix().nonzero())).long()
    pyg = Data(x=torch.from_numpy(graph.x), edge_index=edge_index, y=torch.from_numpy(graph.labels))
    torch.manual_seed(0)
    model, data, trainer = NRGL(), GraphDataModule(pyg), Trainer(default_root_dir=tmp_path, accelerator="cpu")
    trainer.fit(model, data)
    assert model.best_epoch < trainer.current_epoch < 200
    assert quality(model, data) > 0.85
    loaded = NRGL.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    assert torch.equal(loaded.score(Data(x=pyg.x, edge_index=edge_index)), model.score(pyg))
    assert torch.equal(copy.deepcopy(loaded).score(pyg), trainer.predict(model, data)[0])


@both_recipes
def test_steps_alternate_each_with_its_own_optimiser(recipe):
    class Order(Callback):
        seen = ()

        def on_before_optimizer_step(self, trainer, pl_module, optimizer):
            self.seen += (["label", "contrastive"][trainer.optimizers.index(optimizer)],)

    full, ablated = Order(), Order()
    fit(quiet_data(small_demo(), batch_size=128), recipe, 1, callbacks=[full], limit_train_batches=2)
    plain = partial(recipe, structure_augmentation=False)
    fit(quiet_data(small_demo(), batch_size=128), plain, 1, callbacks=[ablated], limit_train_batches=2)
    assert full.seen == ("contrastive", "label") * 2
    assert ablated.seen == ("label",) * 2


@pytest.mark.parametrize("switch", ["division_weights", "balanced_loss"])
def test_the_papers_weights_reach_the_corrected_loss_on_request(switch):
    data = quiet_data(small_demo(1500), noise_rate=0.2)
    plain, switched = (fit(data, partial(NRGL, boosted_trees=False, **{switch: on}), 8) for on in (False, True))
    assert not torch.allclose(plain.score(data.graph), switched.score(data.graph), atol=1e-3)
    assert quality(switched, data) == pytest.approx(quality(plain, data), abs=0.03)


@both_recipes
def test_test_labels_change_nothing(recipe):
    graph = replace(small_demo(), split=(np.arange(600) % 3).astype(np.int8))
    scrambled = graph.labels.copy()
    scrambled[2::3] = np.random.default_rng(0).integers(2, size=200)
    first, second = (
        fit(quiet_data(replace(graph, labels=labels), noise_rate=0.2, noise_kind="instance"), recipe, 3)
        for labels in (graph.labels, scrambled)
    )
    assert same_weights(first, second)
    assert first.ensemble.decision == second.ensemble.decision
    assert torch.equal(first.score(graph), second.score(graph))


@both_recipes
def test_the_injected_rate_and_ids_change_nothing(recipe):
    graph = replace(small_demo(), split=(np.arange(600) % 3).astype(np.int8))
    injected = quiet_data(graph, noise_rate=0.3)
    given = np.where(injected.given_labels >= 0, injected.given_labels, graph.labels).astype(np.int8)
    first, second = (
        fit(injected, recipe, 3),
        fit(quiet_data(replace(graph, labels=given, ids=graph.ids[::-1])), recipe, 3),
    )
    assert same_weights(first, second)
    assert torch.equal(first.ensemble.logits(graph), second.ensemble.logits(graph))


def test_the_injected_kind_is_known_and_its_rate_is_not():
    known = {quiet_data(small_demo(), noise_rate=rate).known_errors(None, None) for rate in (0.01, 0.4)}
    assert [(errors.false_alarms, errors.missed, errors.equal) for errors in known] == [(True, True, True)]


@both_recipes
def test_under_a_temporal_split_training_sees_no_later_node(recipe):
    time = np.random.default_rng(1).permutation(600).astype(float)
    graph = replace(small_demo(), time=time)
    later, x = np.flatnonzero(time >= 360), graph.x.copy()
    x[later] = x[later] * 50 + 9
    extra = Adjacency.from_edges(later, np.arange(len(later)), 600, "test")
    relations = {name: Adjacency.union([edges, extra], 600) for name, edges in graph.relations.items()}
    first, second = (
        fit(quiet_data(source, split="temporal"), recipe, 3)
        for source in (graph, replace(graph, x=x, relations=relations))
    )
    assert same_weights(first.network, second.network)


@both_recipes
@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
def test_mixed_precision_ranks_like_full_precision(recipe, precision):
    data = quiet_data(small_demo(), batch_size=64)
    mixed = fit(data, recipe, 3, plugins=[MixedPrecision(precision, "cpu")])
    full = fit(data, recipe, 3)
    assert not same_weights(mixed, full)
    assert quality(mixed, data) == pytest.approx(quality(full, data), abs=0.04)


@both_recipes
@pytest.mark.parametrize("missing", ["edges", "relations", "features"])
def test_degenerate_graphs_train(recipe, missing):
    graph = without(small_demo(), missing)
    scores = fit(quiet_data(graph), recipe).score(graph)
    assert ((scores > 0) & (scores < 1)).all()
    assert scores.std() > 0


@both_recipes
def test_every_epoch_logs_losses_thresholds_sets_and_views(recipe):
    log = EpochLog()
    fit(quiet_data(small_demo(), noise_rate=0.2), recipe, callbacks=[log])
    sets = [f"{what}/{name}" for what in ("size", "accuracy") for name in ("clean", "confident", "remaining")]
    views = [f"val/{view}_{metric}" for view in ("low_pass", "high_pass") for metric in ("auroc", "macro_f1")]
    assert len(log.epochs) == 2
    for epoch in log.epochs:
        assert {"loss/contrastive", "loss/label", "threshold/percentile", "threshold/confidence", *sets, *views} <= set(
            epoch
        )
        assert sum(epoch[name] for name in sets[:3]) == pytest.approx(360 if recipe is NRGL else 240)


def test_without_validation_runs_the_last_epoch_is_kept():
    assert fit(quiet_data(small_demo()), limit_val_batches=0).best_epoch == 1


def test_an_untrained_model_or_another_split_is_refused():
    with pytest.raises(InputError, match="not been trained"):
        quiet_trainer().test(NRGL(), quiet_data(small_demo()))
    model, reordered = fit(quiet_data(small_demo())), small_demo().subgraph(np.arange(600)[::-1])
    with pytest.raises(InputError, match="learned from some of these test nodes"):
        quiet_trainer().test(model, quiet_data(small_demo(), seed=1))
    with pytest.raises(InputError, match="is not the graph of training"):
        quiet_trainer().test(model, quiet_data(reordered))
    with pytest.raises(InputError, match="is not the graph of training"):
        quiet_trainer().validate(model, quiet_data(replace(reordered, split=(np.arange(600) % 3).astype(np.int8))))


def test_features_that_do_not_match_are_refused():
    graph = small_demo()
    model = fit(quiet_data(graph))
    with pytest.raises(InputError, match="lacks the feature 'account_age'"):
        model.score(replace(graph, x=graph.x[:, 1:], columns=graph.columns[1:]))
    with pytest.raises(InputError, match="has no relation 'shared_device'"):
        model.score(graph.with_relations([]))


def test_a_temporal_source_may_grow_but_not_put_learned_nodes_to_the_test():
    graph = replace(small_demo(), time=np.arange(600.0))

    def first(count):
        return quiet_data(graph.subgraph(np.arange(count)), split="temporal")

    model = NRGL()
    model.load_state_dict(fit(first(400)).state_dict())
    assert len(model.ensemble.stage_scores(first(600), "test")) == 150
    with pytest.raises(InputError, match="which test nodes the model learned from"):
        model.ensemble.stage_scores(first(390), "test")


def test_a_trained_model_forgets_its_weights_before_it_learns_another_split():
    other = quiet_data(small_demo(), seed=1)
    model = fit(quiet_data(small_demo()))
    torch.manual_seed(0)
    quiet_trainer().fit(model, other)
    assert same_weights(model, fit(other))
