import pytest

from nrgl_lightning import NRGL, ConfidenceThreshold, InputError, PercentileThreshold
from nrgl_lightning.callbacks.run_folder import EpochLog
from nrgl_lightning.recipes import paper_thresholds
from tests.helpers import fit, quiet_data, small_demo


def test_the_papers_schedules_fall_by_half_over_the_horizon_and_then_hold():
    for threshold in paper_thresholds():
        assert [threshold.after_epoch(epoch) for epoch in (0, 24, 49, 80)] == pytest.approx([0.99, 0.75, 0.5, 0.5])


def test_a_subclass_replaces_the_built_in_and_drives_the_division():
    class AllClean(PercentileThreshold):
        def schedule(self, progress):
            return 1.0

    data, built_in, replaced = quiet_data(small_demo(), noise_rate=0.2), EpochLog(), EpochLog()
    fit(data, callbacks=[built_in])
    model = fit(data, callbacks=[AllClean(), replaced])
    assert built_in.epochs[-1]["size/clean"] < replaced.epochs[-1]["size/clean"] == 360
    assert sum(isinstance(callback, PercentileThreshold) for callback in model.trainer.callbacks) == 1


def test_without_label_division_every_label_stays_clean():
    model = fit(quiet_data(small_demo(), noise_rate=0.2), lambda: NRGL(label_division=False))
    assert (model.division.sample_weight == 1).all()


def test_a_schedule_out_of_range_is_refused():
    with pytest.raises(InputError, match="from 0 to 1"):
        ConfidenceThreshold(1, final=50).after_epoch(0)
