"""XGBoost's call for one row. Run as a module, this serves it with the framework of `nrgl serve`, and nothing else."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nrgl_lightning.errors import InputError

PEER_TREES = 300
PEER_COLUMNS = 60
PEER_ROWS = 5000


def peer(count: int) -> tuple[Callable[[Any], Any], list[Any]]:
    """`predict_proba` on one thread, and so many data frames of one row."""
    try:
        import pandas as pd
        from xgboost import XGBClassifier
    except ImportError as error:
        raise InputError(f"The latency studies need {error.name}. Install it.") from error
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(PEER_ROWS, PEER_COLUMNS))).add_prefix("x")
    model = XGBClassifier(n_estimators=PEER_TREES, n_jobs=1).fit(table, table.x0 > rng.normal(size=PEER_ROWS))
    return model.predict_proba, [table.iloc[[row]] for row in range(count)]


def _serve() -> None:
    from fastapi import FastAPI, Request

    from nrgl_lightning.serving.web.server import bound, serve

    predict, [frame] = peer(1)
    app = FastAPI()

    @app.post("/score")
    async def score(request: Request) -> dict[str, float]:
        await request.json()
        return {"score": float(predict(frame)[0, 1])}

    serve(app, bound("127.0.0.1", 0))


if __name__ == "__main__":
    _serve()
