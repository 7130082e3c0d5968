"""Generated logs whose fraud shows in only one kind of feature."""

import numpy as np
import pandas as pd

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.features.makers import default_features
from nrgl_lightning.features.pipeline import FeaturePipeline
from tests.helpers import quiet_data

START = pd.Timestamp("2024-03-01")
DAY = pd.Timedelta(days=1)
AS_LOG = {"link_by": ["card", "shop"], "label_delay": "2d"}
SIGNALS = ("many codes", "signup", "new device", "local night", "pair", "far from home", "quick shipping")


def log_with(signal, count=5000, seed=0):
    """Ninety days of payments. With a `signal` that is none of SIGNALS, nothing predicts the labels."""
    rng = np.random.default_rng(seed)
    card = rng.integers(150, size=count)
    time = pd.Series(START + DAY * np.sort(rng.uniform(0, 90, count))).dt.floor("s")
    fraud = rng.random(count) < 0.05
    rows = pd.DataFrame({"id": [f"t{number}" for number in range(count)], "time": time})
    rows = rows.assign(card=[f"c{one}" for one in card], shop=[f"s{one}" for one in rng.integers(60, size=count)])
    rows = rows.assign(amount=rng.lognormal(3, 1, count).round(2))
    first, second = rng.integers(200, size=count), rng.integers(12, size=count)
    if signal == "many codes":
        rows["mcc"] = [f"k{code}" for code in first]
        fraud = rng.random(count) < np.where(first % 12 == 0, 0.95, 0.001)
    elif signal == "signup":
        rows["signup_time"] = time - DAY * np.where(fraud, rng.uniform(0, 0.04, count), rng.uniform(0.1, 60, count))
    elif signal == "new device":
        rows["device_type"] = [f"d{one}" for one in (card + fraud * rng.integers(1, 45, count)) % 45]
    elif signal == "local night":
        hours = card % 23 - 11
        local = time + pd.to_timedelta(hours, unit="h")
        rows["time"] = local.dt.strftime("%Y-%m-%dT%H:%M:%S") + [f"{one:+03}:00" for one in hours]
        fraud = local.dt.hour == 3
    elif signal == "pair":
        rows = rows.assign(origin=[f"o{one}" for one in first % 12], goods=[f"g{one}" for one in second])
        fraud = first % 12 == (5 * second + 3) % 12
    elif signal == "far from home":
        rows["distance"] = (np.exp(card % 7 + rng.normal(0, 0.1, count)) * np.where(fraud, np.e, 1)).round(3)
    elif signal == "quick shipping":
        ordered = time - DAY * rng.uniform(5, 300, count)
        rows = rows.assign(
            signup_time=ordered, first_order=ordered + DAY * np.where(fraud, 0.01, rng.uniform(1, 4, count))
        )
    return rows.assign(label=np.asarray(fraud, int))


def with_noise_columns(rows, count, seed=1):
    """The rows with so many useless categories, and as many useless numbers."""
    rng = np.random.default_rng(seed)
    noise = {f"kind{number}": [f"v{one}" for one in rng.integers(40, size=len(rows))] for number in range(count)}
    return rows.assign(**noise, **{f"size{number}": rng.normal(size=len(rows)) for number in range(count)})


def pipeline_of(rows, makers=None, **options):
    """The data, and the features that are fitted to it."""
    data = quiet_data(rows, **options)
    folds = data.folds(5, learn_from_validation=True)
    return data, FeaturePipeline.fit(Inputs.of(folds.fit_split.graph), makers or default_features(), folds)


def column_of(table, name):
    """The values of one feature."""
    place = [feature.name for feature in table.features].index(name)
    return table.values(np.arange(table.num_nodes))[:, place]
