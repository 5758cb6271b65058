"""Sends raw requests to a REST catalog under PyIceberg's login: a token, OAuth2, SigV4, or any other that it has."""

from collections.abc import Callable
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import requests
from pyiceberg.catalog.rest import RestCatalog

from icesonde import redaction
from icesonde.catalogs.failures import explain_catalog_error, refused_login
from icesonde.options import Properties

DELEGATION_HEADER = "X-Iceberg-Access-Delegation"
# In seconds, to connect and then between bytes. The page gives up after 30.
TIMEOUTS = (10, 25)


class RawRestCatalog(RestCatalog):
    """PyIceberg's own calls parse the metadata, and would drop what they do not know of it."""

    @property
    def session(self) -> requests.Session:
        return self._session

    @property
    def endpoints(self) -> list[str]:
        return sorted(str(endpoint) for endpoint in self._supported_endpoints)

    def _create_session(self) -> requests.Session:
        session = super()._create_session()
        # PyIceberg sets no timeout, and a catalog behind a VPN that is off never answers.
        for adapter in session.adapters.values():
            adapter.send = with_timeouts(adapter.send)  # type: ignore[method-assign]
        return session


def with_timeouts(send: Callable[..., requests.Response]) -> Callable[..., requests.Response]:
    return lambda request, **options: send(request, **options | {"timeout": TIMEOUTS})


class RestSession:
    def __init__(self, name: str, properties: Properties) -> None:
        self._name = name
        # A commit must never be sent twice.
        self._configured: Properties = properties | {"rest.sigv4.max-retries": "0"}
        self._lock = Lock()
        self.catalog = self._connect()

    def url(self, path: str) -> str:
        """Gives the URL of a path below the catalog's prefix."""
        return self.catalog.url("") + path

    def is_own_origin(self, url: str) -> bool:
        return urlsplit(url)[:2] == urlsplit(self.catalog.uri)[:2]

    def send(
        self,
        method: str,
        url: str,
        query: dict[str, str] | None = None,
        body: bytes | None = None,
        delegation: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> requests.Response:
        """Sends a request, and sends it again only after its login has been refused and renewed."""
        if delegation:
            delegation = self._configured.get(f"header.{DELEGATION_HEADER}", delegation)
        # None takes out the header that PyIceberg adds to every request.
        all_headers: dict[str, Any] = {**(headers or {}), DELEGATION_HEADER: delegation}

        for is_last_try in (False, True):
            catalog = self.catalog
            try:
                reply = catalog.session.request(
                    method, url, params=query, data=body, headers=all_headers, allow_redirects=False
                )
            except Exception as error:
                raise explain_catalog_error(error, self._name, self._configured) from None
            redaction.remember(str(reply.request.headers.get("Authorization", "")).removeprefix("Bearer "))
            if not is_refused_login(reply):
                return reply
            with self._lock:
                if not is_last_try and self.catalog is catalog:
                    self.catalog = self._connect()
        raise refused_login(self._name)

    def _connect(self) -> RawRestCatalog:
        try:
            catalog = RawRestCatalog(self._name, **self._configured)
        except Exception as error:
            raise explain_catalog_error(error, self._name, self._configured) from None
        redaction.remember_properties(catalog.properties)
        return catalog


def is_refused_login(reply: requests.Response) -> bool:
    """Amazon's catalogs answer 403 for keys that have expired."""
    return reply.status_code in (401, 419) or (
        reply.status_code == 403 and "token included in the request" in reply.text
    )
