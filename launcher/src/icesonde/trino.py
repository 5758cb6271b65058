"""Forwards the requests of Trino's client protocol to one coordinator, under the user's login."""

import getpass
import ipaddress
import os
import re
from base64 import b64encode
from urllib.parse import urlsplit

import requests
from werkzeug import Request, Response
from werkzeug.exceptions import NotFound

from icesonde import redaction
from icesonde.errors import ErrorKind, LauncherError
from icesonde.options import Options

# In seconds, to connect and then between bytes. The page gives up after 30.
TIMEOUTS = (10, 25)
SESSION_HEADERS = [
    "X-Trino-Catalog",
    "X-Trino-Client-Capabilities",
    "X-Trino-Session",
    "X-Trino-Source",
    "X-Trino-Time-Zone",
]
REPLY_HEADERS = ["X-Trino-Set-Session", "Retry-After"]
NEXT_URI_PATH = re.compile(r"v1/statement(/[\w-]+)+", re.ASCII)
# As in Trino's grammar, a line comment ends at either line end, and block comments do not nest.
SQL_TOKEN = re.compile(r"(?P<skipped>\s+|--[^\r\n]*|/\*.*?\*/|\()|\w+|.", re.DOTALL)
QUERY_WORDS = {"SELECT", "WITH", "VALUES", "TABLE"}
EXPLAIN_WORDS = {"EXPLAIN", "ANALYZE", "VERBOSE"}


class TrinoForwarder:
    def __init__(self, address: str, options: Options) -> None:
        """Checks the address and the login. Nothing is sent to Trino."""
        self._root = root_url(address)
        user, self._login = login_headers(self._root, options.trino_user)
        self.label = f"{self._root}, as {user}" if user else self._root
        self.write_refusal = None
        if not options.allow_writes:
            detail = "the launcher is read-only, and forwards only queries to Trino"
            self.write_refusal = LauncherError(ErrorKind.REFUSED, detail, "Restart the launcher with --allow-writes.")
        self._session = requests.Session()

    def answer(self, request: Request, path: str) -> Response:
        """Takes a new statement, and the reads and the cancellation of its `nextUri`."""
        headers = dict(self._login)
        body = None
        if request.method == "POST" and path == "v1/statement":
            body = request.get_data()
            if self.write_refusal and not is_query(body.decode(errors="replace")):
                raise self.write_refusal
            headers |= {name: request.headers[name] for name in SESSION_HEADERS if name in request.headers}
            headers["Content-Type"] = "text/plain; charset=utf-8"
        elif request.method not in ("GET", "DELETE") or not NEXT_URI_PATH.fullmatch(path):
            raise NotFound

        reply = self._send(requests.Request(request.method, f"{self._root}/{path}", headers, data=body))
        passed = {name: reply.headers[name] for name in REPLY_HEADERS if name in reply.headers}
        if reply.status_code in (200, 204):
            return Response(reply.content, reply.status_code, passed, mimetype="application/json")
        if reply.status_code == 401:
            remedy = "Start the launcher again with --trino-user, and with TRINO_PASSWORD or TRINO_TOKEN set."
            raise LauncherError(ErrorKind.DENIED, f"Trino at {self._root} refused the login", remedy)
        if reply.is_redirect:
            remedy = "Give the coordinator's own address to --trino."
            raise LauncherError(ErrorKind.UNUSABLE, f"{self._root} redirects to another address", remedy)
        return Response(redaction.scrub(reply.text), reply.status_code, passed, mimetype="text/plain")

    def _send(self, request: requests.Request) -> requests.Response:
        try:
            # Prepared without the session, which would add a login from ~/.netrc.
            settings = self._session.merge_environment_settings(self._root, {}, False, None, None)
            return self._session.send(request.prepare(), allow_redirects=False, timeout=TIMEOUTS, **settings)
        except requests.exceptions.SSLError:
            detail = f"the launcher does not trust the certificate of {self._root}, or the server does not use TLS"
            remedy = "Check the address. For a private CA, start the launcher with REQUESTS_CA_BUNDLE set."
            raise LauncherError(ErrorKind.UNREACHABLE, detail, remedy) from None
        except OSError:
            detail = f"the launcher got no response from Trino at {self._root}"
            raise LauncherError(ErrorKind.UNREACHABLE, detail, "Check the address, and any VPN.") from None


def is_query(sql: str) -> bool:
    """Whether the first word is a query's. `EXPLAIN ANALYZE` runs what follows it, so that is what counts."""
    words = (token[0].upper() for token in SQL_TOKEN.finditer(sql) if not token["skipped"])
    return next((word for word in words if word not in EXPLAIN_WORDS), "") in QUERY_WORDS


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def root_url(typed: str) -> str:
    """With no scheme, this computer is reached by HTTP and any other by HTTPS. The web interface's path is dropped."""
    text = typed.strip()
    remedy = "Write the address as in --trino https://host:8443, and give the user with --trino-user."
    invalid = LauncherError(ErrorKind.UNUSABLE, "the address of Trino is not a web address", remedy)
    try:
        address = urlsplit(text if "://" in text else f"//{text}")
        if not address.hostname or address.port == 0 or "@" in address.netloc:
            raise invalid
    except ValueError:
        raise invalid from None

    scheme = address.scheme or ("http" if is_loopback(address.hostname) else "https")
    if scheme not in ("http", "https"):
        raise invalid
    path = re.sub(r"/(ui|v1)(/.*)?$", "", address.path).rstrip("/")
    return f"{scheme}://{address.netloc}{path}"


def login_headers(root: str, given_user: str | None) -> tuple[str | None, dict[str, str]]:
    """Gives the user, and the headers that log in. As for Trino's own command, the user is by default the system's."""
    password = os.environ.get("TRINO_PASSWORD")
    token = os.environ.get("TRINO_TOKEN", "").strip().removeprefix("Bearer ")
    redaction.remember(password, token)
    if password and token:
        raise LauncherError(ErrorKind.UNUSABLE, "TRINO_PASSWORD and TRINO_TOKEN are both set", "Unset one of them.")
    address = urlsplit(root)
    if (password or token) and address.scheme != "https" and not is_loopback(address.hostname or ""):
        detail = "the password or token would be sent to Trino unencrypted"
        raise LauncherError(ErrorKind.UNUSABLE, detail, "Give Trino's https:// address to --trino.")

    user = given_user or (None if token else getpass.getuser())
    headers = {"X-Trino-User": user} if user and not password else {}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if password:
        headers["Authorization"] = basic_authorization(f"{user}:{password}")
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        detail = "the user name or the token contains a character that HTTP does not allow"
        raise LauncherError(ErrorKind.UNUSABLE, detail, "Check --trino-user and TRINO_TOKEN.")
    return user, headers


def basic_authorization(user_and_password: str) -> str:
    try:
        encoded = b64encode(user_and_password.encode("latin-1")).decode()
    except UnicodeEncodeError:
        detail = "Trino accepts only Latin-1 characters in a user name and a password"
        raise LauncherError(ErrorKind.UNUSABLE, detail, "Check --trino-user and TRINO_PASSWORD.") from None
    redaction.remember(encoded)
    return f"Basic {encoded}"
