"""The checks that every request passes. The launcher carries the user's logins, and any web page can call 127.0.0.1."""

import hmac

from werkzeug import Request

from icesonde.errors import ErrorKind, LauncherError

OPEN_THE_ADDRESS = "Open the address that the launcher printed. Each launch has a new one."


def check_host_and_origin(request: Request) -> None:
    """Refuses a host name that only resolves to this computer, and a call from another site's page."""
    port = request.environ["SERVER_PORT"]
    host = request.headers.get("Host", "").lower()
    if host not in (f"127.0.0.1:{port}", f"localhost:{port}"):
        detail = "the launcher refused a request for another host or port"
        raise LauncherError(ErrorKind.REFUSED, detail, f"{OPEN_THE_ADDRESS} A tunnel must keep the port's number.")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        raise LauncherError(ErrorKind.REFUSED, "the launcher refused a request from another site", OPEN_THE_ADDRESS)


def path_below_token(request: Request, token: str) -> str:
    """Gives the rest of the path as it was sent, still percent-encoded. The token is its first segment.

    A cookie would do worse, as the browser sends it to every port of 127.0.0.1.
    """
    path: str = request.environ["REQUEST_URI"].partition("?")[0]
    given, slash, rest = path.removeprefix("/").partition("/")
    if not hmac.compare_digest(given.encode(), token.encode()):
        raise LauncherError(ErrorKind.REFUSED, "the launcher refused a request without its token", OPEN_THE_ADDRESS)
    return slash + rest
