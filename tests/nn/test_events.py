import pytest
import torch

from nrgl_lightning.nn.events import Events
from tests.features.history.logs import KINDS, random_log, reports_of


@pytest.mark.parametrize("kind", ["reversals", "silent reversals"])
def test_a_link_reads_the_label_that_stood_at_its_later_row(kind):
    log = random_log(**KINDS[kind]).log
    later, earlier = torch.from_numpy(log.ticks[:, None] > log.ticks).nonzero().T
    reports = [reports_of(log, row) for row in range(len(log.ticks))]
    expected = [
        next(([label, 1 - label] for label, since, until in reports[row] if since < now <= until), [0, 0])
        for now, row in zip(log.ticks[later].tolist(), earlier.tolist(), strict=True)
    ]
    assert Events.of(log).between(later, earlier.int())[:, 2:].tolist() == expected
