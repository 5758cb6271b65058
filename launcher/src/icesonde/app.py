"""Routes each request that passes the guards: to a store, to the catalog, to Trino, or to the site's files."""

import json
import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import unquote

from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException
from werkzeug.utils import redirect

from icesonde.errors import ErrorKind, LauncherError
from icesonde.guards import check_host_and_origin, path_below_token
from icesonde.site import Site
from icesonde.stores.request import read_store_request
from icesonde.target import Target

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIEnvironment

# Whatever a bucket holds must never run as a page of this origin, where it could use the token.
NOT_A_PAGE = {"Content-Security-Policy": "sandbox; default-src 'none'", "Cache-Control": "no-store"}
ON_EVERY_REPLY = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}
# The page asks for files that may be absent, and a browser asks for an icon without the token.
LOGGED_KINDS = {ErrorKind.LOGIN, ErrorKind.UNREACHABLE, ErrorKind.UNUSABLE}

log = logging.getLogger(__name__)


class App:
    """The launcher's WSGI application."""

    def __init__(self, token: str, site: Site, target: Target) -> None:
        self._token = token
        self._site = site
        self._target = target
        self._last_logged = ""

    def __call__(self, environ: "WSGIEnvironment", start_response: "StartResponse") -> Iterable[bytes]:
        request = Request(environ)
        try:
            response = self._answer(request)
        except HTTPException as error:
            response = Response(status=error.code, headers=dict(error.get_headers()))
        except LauncherError as error:
            response = self._error_response(request, error)
        except Exception as error:
            # Its text may quote a secret. The status says that a write may have landed.
            detail = f"the launcher failed with {type(error).__name__}"
            response = self._error_response(request, LauncherError(ErrorKind.UNREACHABLE, detail, "Try again."))
        response.headers.update(ON_EVERY_REPLY)
        return response(environ, start_response)

    def _answer(self, request: Request) -> Response:
        check_host_and_origin(request)
        path = path_below_token(request, self._token)
        if not path:
            return redirect(f"/{self._token}/")

        target = self._target
        area, _, rest = path.removeprefix("/").partition("/")
        if area == "trino" and target.trino:
            response = target.trino.answer(request, rest)
        elif request.method != "GET" and target.write_refusal:
            raise target.write_refusal
        elif area == "store" and target.stores:
            grant = target.catalog.grant(request.headers.get("Icesonde-Grant")) if target.catalog else None
            with read_store_request(request, rest) as store_request:
                response = target.stores.forward(store_request, grant)
        elif area == "catalog" and target.catalog:
            response = target.catalog.answer(request, rest)
        elif area in ("store", "catalog"):
            detail = f"the launcher was started with no {area}"
            raise LauncherError(ErrorKind.NOT_NAMED, detail, "Restart the launcher with a location, or with --catalog.")
        else:
            return self._site.answer(request, unquote(path.removeprefix("/")))
        response.headers.update(NOT_A_PAGE)
        return response

    def _error_response(self, request: Request, error: LauncherError) -> Response:
        # Many requests fail at once for one cause.
        if error.kind in LOGGED_KINDS and str(error) != self._last_logged:
            self._last_logged = str(error)
            log.warning("%s", error)

        if request.headers.get("Sec-Fetch-Mode") == "navigate":
            return Response(f"Icesonde: {error}\n", error.status, NOT_A_PAGE, mimetype="text/plain")
        body = json.dumps({"launcher-error": error.as_json()})
        return Response(body, error.status, NOT_A_PAGE, mimetype="application/json")
