"""The tables that the checkpoints in this folder were trained on, by nrgl 0.2.0."""

import random


def write_tables(folder):
    """Python's own generator gives the same numbers in every release."""
    rng = random.Random(0)
    frauds = [rng.random() < 0.2 for _ in range(300)]
    rows = ["id,label,time,user_id,amount,refunds,land,device"]
    for row, fraud in enumerate(frauds):
        label = int(fraud != (rng.random() < 0.1))
        refunds = "" if rng.random() < 0.2 else int(rng.random() * (9 if fraud else 4))
        land = ("DE", "FR", "US")[int(rng.random() * (2 if fraud else 3))]
        device = int(rng.random() * (8 if fraud else 60))
        user = 1000 + int(rng.random() * 200)
        rows.append(f"a{row},{label},{row},{user},{100 * rng.random() + 60 * fraud:.2f},{refunds},{land},d{device}")
    (folder / "accounts.csv").write_text("\n".join(rows) + "\n")
    pairs = [f"a{int(rng.random() * 300)},a{int(rng.random() * 300)},{row},{row % 7 + 1}" for row in range(900)]
    (folder / "payments.csv").write_text("\n".join(["source,target,time,amount", *pairs]) + "\n")
