"""One run of the launcher: its server on 127.0.0.1, and its token."""

import logging
import secrets
import threading
from concurrent.futures import Future
from urllib.parse import urlencode

from cheroot import wsgi

from icesonde import redaction
from icesonde.app import App
from icesonde.errors import ErrorKind, LauncherError
from icesonde.options import Options
from icesonde.site import Site
from icesonde.target import open_target

HOST = "127.0.0.1"
# The browser keeps saved queries and the theme for each port, so the same one is tried first.
DEFAULT_PORT = 8737
MAX_BODY_BYTES = 256 << 20
THREADS = 16

log = logging.getLogger(__name__)


class Server(wsgi.Server):
    max_request_body_size = MAX_BODY_BYTES
    max_request_header_size = 64 << 10
    keep_alive_conn_limit = 64

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        """Cheroot would print a traceback, whose values may be secret."""
        log.log(level, "%s", redaction.scrub(msg))


class Launch:
    """Checks the login, and then serves from threads of its own until it is stopped or the process ends."""

    def __init__(self, options: Options) -> None:
        target = open_target(options)
        token = secrets.token_urlsafe(24)
        redaction.remember(token)
        app = App(token, Site(target, options.may_be_framed), target)

        started: Future[Server] = Future()
        # The server's workers inherit from this thread that they do not keep the process alive.
        self._thread = threading.Thread(target=serve, args=[app, options.port, started], daemon=True)
        self._thread.start()
        self._server = started.result()

        port = self._server.bind_addr[1]
        self.url = f"http://{HOST}:{port}/{token}/#{urlencode(target.link, safe=':/@')}"
        self.description = f"{target.name}, {'read-only' if target.is_read_only else 'with writes allowed'}"

    def wait(self) -> None:
        self._thread.join()

    def stop(self) -> None:
        self._server.stop()


def serve(app: App, port: int | None, started: "Future[Server]") -> None:
    """Listens on the port or, with none given, on the default one or any that is free."""
    for candidate in [DEFAULT_PORT, 0] if port is None else [port]:
        server = Server((HOST, candidate), app, numthreads=THREADS, request_queue_size=128, shutdown_timeout=1)
        try:
            server.prepare()
        except (OSError, OverflowError):
            continue
        started.set_result(server)
        server.serve()
        return

    remedy = "Run the command again without --port, to use any free port."
    started.set_exception(LauncherError(ErrorKind.UNUSABLE, f"port {port} is in use, or is restricted", remedy))
