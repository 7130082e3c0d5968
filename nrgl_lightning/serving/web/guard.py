"""Who may call the service, and how much they may send."""

import ipaddress
import json
import secrets
from typing import Any
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

TOKEN_VARIABLE = "NRGL_TOKEN"
MAX_BODY_BYTES = 1_000_000
OPEN_PATH = "/health"


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def as_json(content: Any, status: int = 200, headers: Any = None) -> Response:
    """An answer in ASCII, which can quote any text that came in."""
    return Response(json.dumps(content), status, headers, "application/json")


class Guard:
    """With a token, only its bearers are served. Without one, a web page in this machine's browser is not."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app = app
        self.token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_guarded = scope["type"] == "http" and scope["path"] != OPEN_PATH
        refusal = self._refusal(dict(scope["headers"])) if is_guarded else None
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, headers: dict[bytes, bytes]) -> Response | None:
        if self.token:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() == b"bearer" and secrets.compare_digest(given.strip(), self.token.encode()):
                return None
            cause = f"Send the service's {TOKEN_VARIABLE} in the header Authorization: Bearer TOKEN."
            return as_json({"error": cause}, 401, {"WWW-Authenticate": "Bearer"})
        host = headers.get(b"host", b"localhost").decode("latin-1")
        origin = headers.get(b"origin", b"").decode("latin-1")
        if is_loopback(_name(host)) and origin in ("", f"http://{host}"):
            return None
        cause = f"The request names another host, or comes from another site. To serve those, set {TOKEN_VARIABLE}."
        return as_json({"error": cause}, 403)


async def json_body(request: Request) -> Any:
    """A request's body. Reading stops at MAX_BODY_BYTES."""
    too_large = HTTPException(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY_BYTES:
                raise too_large
        return json.loads(body, object_pairs_hook=_once_each)
    except (ValueError, RecursionError, ClientDisconnect) as error:
        raise HTTPException(400, f"The body is not valid JSON ({error}). Correct it.") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
