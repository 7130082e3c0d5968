"""The card log that the run in this folder was trained on, by nrgl 0.3.0, and the rows that came after it."""

import csv
import random
from datetime import datetime, timedelta

START = datetime(2024, 1, 1)
TRAINED = 900  # the rows of log.csv
SERVED = 960  # the rows that the Scorer had been given when it saved its state


def rows():
    """Python's own generator gives the same numbers in every release. Only frauds are reported, and not all."""
    rng = random.Random(0)
    for number in range(1000):
        fraud = rng.random() < 0.2
        time = START + timedelta(hours=3 * number, minutes=int(rng.random() * 180))
        known = time + timedelta(hours=1 + int(rng.random() * 48))
        reported = rng.random() < 0.85 and fraud
        yield {
            "id": f"t{number}",
            "time": time.isoformat(),
            "card": f"c{int(rng.random() * (6 if fraud else 20))}",
            "merchant": f"m{int(rng.random() * (3 if fraud else 6))}",
            "amount": round(100 * rng.random() + 60 * fraud, 2),
            "channel": ("web", "app", "till")[int(rng.random() * (2 if fraud else 3))],
            "label": int(reported),
            "label_time": known.isoformat() if reported else None,
        }


def write_log(folder):
    """Write the rows of training to log.csv, and the later ones to later.csv."""
    every = list(rows())
    for name, part in (("log.csv", every[:TRAINED]), ("later.csv", every[TRAINED:])):
        with (folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, every[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(part)
