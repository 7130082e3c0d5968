"""The routes. Their work is done in threads, so that a long request holds up no other."""

import logging
import traceback
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.utils import get_openapi
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from nrgl_lightning import __version__
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.row import Cells, called
from nrgl_lightning.io.tables.spelling import fold_name, quote
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.serving.errors import StorageError, TakenId, UnknownId
from nrgl_lightning.serving.scorer import Scorer
from nrgl_lightning.serving.web.description import ANSWER, ERROR, content, request_bodies
from nrgl_lightning.serving.web.guard import Guard, as_json, json_body
from nrgl_lightning.serving.web.metrics import Metrics, Timed

STATUSES = {StorageError: 503, UnknownId: 404, TakenId: 409, InputError: 400}
LABEL_KEYS = ("id", "label", "label_time", "review")
KEPT_WARNINGS = 100

log = logging.getLogger("nrgl")


class Service:
    """A `Scorer` with its metrics and its warnings. Those quote rows, so they are kept out of the log.

    Args:
        scorer: It has a state that lasts.
        load: Opens the checkpoint as it is now.
        reasons: The most that a flagged row gets.
    """

    def __init__(self, scorer: Scorer, load: Callable[[], Ensemble], reasons: int) -> None:
        self.scorer = scorer
        self.load = load
        self.reasons = reasons
        self.metrics = Metrics(scorer)
        self.warnings: deque[str] = deque(maxlen=KEPT_WARNINGS)
        self._is_failing = False
        scorer.warn = self.warn
        scorer.on_answer = self._count

    def reload(self) -> dict[str, Any]:
        """Change to the checkpoint as it is now, or keep the old model."""
        try:
            self.scorer.use(self.load())
        except InputError as error:
            self.metrics.reloads.labels("refused").inc()
            self.warn([f"The old model stays. {error}"])
            raise
        self.metrics.reloads.labels("done").inc()
        log.info("The new model is in use.")
        return {"threshold": self.scorer.threshold}

    def take_labels(self, body: Any) -> dict[str, Any]:
        labels = []
        for place, given in enumerate(body if isinstance(body, list) else [body], 1):
            with called(f"label {place}"):
                labels.append(_label(given, self.scorer.ensemble.schema.id))
        self.scorer.add_labels(labels)
        self.metrics.labels.inc(len(labels))
        return {"labels": len(labels)}

    def take_related(self, name: str, body: Any) -> dict[str, Any]:
        rows = body if isinstance(body, list) else [body]
        if not all(isinstance(row, dict) for row in rows):  # text would be taken for a file's name
            raise InputError("The body is not a list of rows. Give a JSON object for each.")
        self.scorer.add_related(name, rows)
        return {"rows": len(rows)}

    def withdraw(self, id: str) -> dict[str, Any]:
        self.scorer.withdraw(id)
        return {"withdrawn": id}

    async def answer(self, work: Callable[..., Any], *arguments: Any) -> Response:
        """The result of `work`, or the cause of its refusal."""
        try:
            result = await run_in_threadpool(work, *arguments)
        except RecursionError:
            return as_json({"error": "The body is nested too deeply. Give one value for each column."}, 400)
        except InputError as error:
            status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
            if isinstance(error, StorageError) and not self._is_failing:
                self._is_failing = True
                log.error("%s", error)
            return as_json({"error": str(error)}, status)
        except Exception as error:  # its message may quote the row
            log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            return as_json({"error": f"The service failed with {type(error).__name__}. Its log says where."}, 500)
        self._is_failing = False
        return as_json(result)

    def _count(self, answer: dict[str, Any]) -> None:
        self.metrics.scores.observe(answer["score"])
        self.metrics.flagged.inc(answer["flagged"])

    def warn(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.warnings.append(line)
            self.metrics.warnings.inc()
            log.warning("There is a new warning at /warnings.")


def make_app(service: Service, token: str | None) -> FastAPI:
    """The application, which asks for any `token`."""
    scorer = service.scorer
    refusals: Any = {"4XX": {"description": "Refused. Nothing has changed.", **content(ERROR)}}
    refusals[503] = {"description": "The state cannot be written. Nothing has changed.", **content(ERROR)}
    app = FastAPI(title="nrgl", version=__version__, redoc_url=None, responses=refusals)

    @app.post("/score", responses={200: content(ANSWER)})
    async def score(request: Request) -> Response:
        """Score a row and add it. A retry gets the first answer, and counts once."""
        return await service.answer(scorer.assess, await json_body(request), service.reasons)

    @app.post("/labels")
    async def labels(request: Request) -> Response:
        """Give events labels, each from its time on. All of them are taken, or none."""
        return await service.answer(service.take_labels, await json_body(request))

    @app.delete("/events/{id:path}")
    async def withdraw(id: str) -> Response:
        """Take an event and its labels back."""
        return await service.answer(service.withdraw, id)

    @app.post("/related/{name}")
    async def related(name: str, request: Request) -> Response:
        """Add rows to a related table."""
        return await service.answer(service.take_related, name, await json_body(request))

    @app.post("/reload")
    async def reload() -> Response:
        """Read the checkpoint again, and change to it without dropping a request."""
        return await service.answer(service.reload)

    @app.get("/health")
    async def health() -> Response:
        """Answers once the model and the state are ready."""
        return as_json({"status": "ok"})

    @app.get("/warnings")
    def warnings() -> Response:
        """The latest warnings, and then any drift in the latest rows."""
        return as_json([*service.warnings.copy(), *filter(None, scorer.drift().values())])

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def metrics() -> Response:
        """Figures for Prometheus."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return as_json({"error": error.detail}, error.status_code, error.headers)

    def openapi() -> dict[str, Any]:
        described = get_openapi(title=app.title, version=app.version, routes=app.routes)
        for path, body in request_bodies(scorer.ensemble.schema).items():
            described["paths"][path]["post"]["requestBody"] = {"required": True, **content(body)}
        return described

    app.openapi = openapi  # type: ignore[method-assign]
    app.add_middleware(Guard, token=token)
    app.add_middleware(Timed, metrics=service.metrics)
    return app


def _label(given: Any, id_column: str | None) -> tuple[Any, Any, Any, bool]:
    """The arguments of `Scorer.label`. Other keys are ignored, unless one may be a misspelled time."""
    cells = Cells(given)
    id, label, time, review = (cells.get(name, None) for name in LABEL_KEYS)
    id = cells.get(id_column, None) if id is None else id
    if id is None or label is None:
        raise InputError("the row: lacks the key id or the key label. Add it.")
    if cells.get("label_time", ...) is ... and (
        others := cells.values.keys() - {*LABEL_KEYS, fold_name(id_column or "")}
    ):
        raise InputError(f"the row: has {quote(min(others))} and no label_time. Give its time that name.")
    if review not in (None, True, False):
        raise InputError("the row: its review is neither true nor false. Correct it.")
    return id, label, time, bool(review)
