"""`nrgl validate`."""

from functools import partial

from nrgl_lightning.cli.evaluation import evaluate

run = partial(evaluate, "validate")
