"""Listening, and the signals that reload or end the service."""

import signal
import socket
from contextlib import suppress
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.serving.web.app import Service

FINISH_SECONDS = 20  # for the requests that are under way at a stop


def bound(host: str, port: int) -> socket.socket:
    """A socket with this address. It refuses connections until it is served."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another {option('host')} or {option('port')}."
        ) from error
    return listener


def serve(app: ASGIApp, listener: socket.socket, service: Service | None = None) -> None:
    """Print the URL, and answer until SIGTERM or Ctrl-C. SIGHUP reloads the model of any `service`."""
    server = uvicorn.Server(
        uvicorn.Config(app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=FINISH_SECONDS)
    )

    def reload() -> None:
        with suppress(InputError):  # the service has warned of it
            assert service is not None
            service.reload()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    if service and hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: Thread(target=reload).start())
    listener.listen()
    host, port = listener.getsockname()[:2]
    print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    server.run([listener])
