"""Measuring a trained model on rows that it has not learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nrgl_lightning.data.clock import show_time
from nrgl_lightning.data.graph import TEST, exact_times
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import option, warn
from nrgl_lightning.evaluation.budget import Budget, amounts_of, days_of
from nrgl_lightning.evaluation.figures import FACTS, FIGURES, facts
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.resampling import estimates
from nrgl_lightning.evaluation.watch import WATCHED, Check, checks, stale_labels
from nrgl_lightning.labels.estimates import Estimate, flattened
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.summary import few_anomalies
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup

Data = TypeVar("Data", bound=DataOptions)
OF_BACKTEST = "These figures are of the backtest's model, since the saved one has learned rows as late as these."


@dataclass(frozen=True)
class Measurement:
    """A model's figures on the `val` or `test` rows.

    Args:
        stage: Which of the two.
        outcomes: The rows, with their scores.
        estimates: Each figure with its 90% range.
        checks: On rows that are later than the backtest, how they compare with it.
        notes: Lines on what was measured.
    """

    stage: str
    outcomes: Outcomes
    estimates: Mapping[str, Estimate]
    checks: Sequence[Check] = ()
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls, ensemble: Ensemble, data: LabelledGraph, stage: str, budget: Budget, ranks: ProcessGroup = ALONE
    ) -> "Measurement":
        """Score and measure a part of `data`. It warns of too few anomalies, and of rates out of their range."""
        part = data.parts[stage]
        budget = as_in_fit(budget, ensemble, part)
        outcomes = Outcomes.of(part, ensemble.stage_scores(data, stage, ranks), ensemble.threshold, budget)
        found: list[Check] = []
        notes = outcomes.notes()
        expectation = ensemble.measured.expectation
        if not ensemble.record.precedes(data, stage):
            notes += [OF_BACKTEST] * (ensemble.backtest is not None) + _unwatched(ensemble, data)
        elif expectation is None:
            notes.append(
                "The checkpoint holds no backtest to compare these rows with. Train again, with a test period."
            )
        else:
            found = checks(outcomes, data.dataset, expectation)
        if ranks.rank == 0:
            warnings = [str(check) for check in found if check.warns]
            warn(stale_labels(outcomes, data.dataset) + warnings if warnings else few_anomalies(data, [stage]))
        return cls(stage, outcomes, estimates(outcomes), found, notes)

    @property
    def warns(self) -> bool:
        """Whether a rate has left the backtest's range."""
        return any(check.warns for check in self.checks)

    @property
    def figures(self) -> dict[str, float]:
        """All figures under keys such as `test/auroc`, with `_low` and `_high` for their ranges."""
        figures = flattened(self.estimates, self.stage) | facts(self.outcomes, f"{self.stage}/")
        of_all = [check for check in self.checks if check.since is None]
        figures |= {f"watch/{check.name}": check.value for check in of_all}
        figures |= flattened({check.name: check.expected for check in of_all}, "expected")
        return figures | ({"watch/warnings": sum(check.warns for check in self.checks)} if self.checks else {})

    def lines(self) -> list[str]:
        """The notes, and the rates that give no warning."""
        return [*self.notes, *(str(check) for check in self.checks if not check.warns)]


def as_in_fit(budget: Budget, ensemble: Ensemble, part: Split) -> Budget:
    """The `budget`, with that of the model's backtest for whatever it leaves open and the rows allow."""
    expectation = ensemble.measured.expectation
    if expectation is None:
        return budget
    nodes = part.nodes.numpy()
    alerts = None if days_of(part.graph, nodes) is None else expectation.budget
    cost = None if amounts_of(part.graph, nodes) is None else expectation.cost_per_review
    return Budget(budget.alerts_per_day or alerts, budget.cost_per_review or cost)


def figure_keys(stage: str) -> list[str]:
    """All that `Measurement.figures` can hold."""
    return [
        *flattened(dict.fromkeys(FIGURES, Estimate()), stage),
        *flattened(dict.fromkeys(WATCHED, Estimate()), "expected"),
        *(f"{stage}/{name}" for name in FACTS),
        *(f"watch/{name}" for name in (*WATCHED, "warnings")),
    ]


def measure(
    model: Model,
    source: Any = None,
    *,
    alerts_per_day: float | None = None,
    cost_per_review: float | None = None,
    **options: Any,
) -> Measurement:
    """What `nrgl test` does: the model's `figures` with their ranges, and on recent rows whether it `warns`.

    Without a `source`, the rows are the test part of training. `options` are those of `GraphDataModule`.

    Example:
        >>> figures = measure(Ensemble.load("checkpoints/demo.ckpt")).figures
        >>> figures["test/auroc_low"] < figures["test/auroc"] < figures["test/auroc_high"]
        True
    """
    ensemble = ensemble_of(model)
    data = held_out(ensemble, source, options)
    return Measurement.of(ensemble, data, "test", Budget(alerts_per_day, cost_per_review))


def held_out(ensemble: Ensemble, source: Any, options: Mapping[str, Any]) -> DataOptions:
    """The data whose test part measures `ensemble`, from a DataModule or from a source and its options."""
    if isinstance(source, DataOptions):
        ensemble.instruct(source)
        data = source
    else:
        data = measured_data(ensemble, DataOptions, {"verbose": False, **ensemble.settings_for(source, **options)})
    data.require_parts("test")
    return data


def measured_data(ensemble: Ensemble, kind: type[Data], settings: Mapping[str, Any], stage: str = "test") -> Data:
    """The data as it was split in training. Another source is measured whole, unless a split is given or asked for."""
    data = kind(**settings)
    ensemble.instruct(data)
    data.need_labels = True
    record = ensemble.measured.record
    is_cut = data.test_from is not None or (data.split == "temporal" and data.shares[TEST] > 0)
    if data.split_kind == "given" or is_cut or record.has_files(data) or record.has_graph(data):
        return data
    whole = {"split": "random", "fractions": (0, 0, 1) if stage == "test" else (0, 1, 0), "noise_rate": 0.0}
    unsplit = kind(**{**settings, **whole})
    ensemble.instruct(unsplit)
    unsplit.dataset = data.dataset
    return unsplit


def _unwatched(ensemble: Ensemble, data: LabelledGraph) -> list[str]:
    """A line on how to watch the model, if the source has gained rows that are later than all it learned."""
    graph = data.graph
    if ensemble.measured.expectation is None or graph.time is None or ensemble.measured.record.has_graph(data):
        return []
    later = exact_times(graph)[graph.time > ensemble.record.last_time]
    if not len(later):
        return []
    cut = option("data.test_from", show_time(later.min(), graph.clock))
    return [f"{len(later):,} rows are later than all that the model learned. To watch it on those, add {cut}."]
