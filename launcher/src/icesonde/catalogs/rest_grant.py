"""Holds what a REST catalog vends for one table, so that none of it enters the tab."""

import json
from dataclasses import replace
from threading import Lock
from urllib.parse import urljoin, urlsplit

import requests

from icesonde import redaction
from icesonde.catalogs.front import Json
from icesonde.catalogs.rest_session import RestSession
from icesonde.errors import ErrorKind, LauncherError
from icesonde.locations import Location, StoreKind
from icesonde.options import Properties, first_value, is_on
from icesonde.stores.request import StoreRequest
from icesonde.stores.signing import SignedRequest

STORE_PREFIXES = {StoreKind.S3: "s3.", StoreKind.AZURE: "adls.", StoreKind.GOOGLE: "gcs."}
# What a storage credential replaces in the table's config.
SECRET_PREFIXES = ("s3.access-key-id", "s3.secret-", "s3.session-", "adls.sas-", "adls.token", "gcs.oauth2.")


class TableGrant:
    def __init__(self, session: RestSession, table_url: str, catalog_config: Properties) -> None:
        """`catalog_config` is what the catalog has said for all its tables, without the user's own settings."""
        self._session = session
        self._table_url = table_url
        self._catalog_config = catalog_config
        self._delegation: str | None = None
        self._reply: Json = {}
        self._lock = Lock()
        self.generation = 0

    def adopt(self, reply: Json, delegation: str | None) -> None:
        """Takes the access in a reply for the table, which was asked for with this delegation header."""
        self._reply = {name: reply.get(name) for name in ("config", "storage-credentials", "remote-signing-config")}
        self._delegation = delegation
        self.generation += 1
        for config in [self.config, *(credential.get("config") or {} for credential in self._credentials)]:
            redaction.remember_properties(config)

    def refresh(self, generation: int) -> None:
        with self._lock:
            if generation != self.generation:
                return
            reply = self._session.send("GET", self._table_url, {"snapshots": "refs"}, delegation=self._delegation)
            if reply.status_code == 200:
                self.adopt(reply.json(), self._delegation)

    @property
    def config(self) -> Properties:
        return self._catalog_config | dict(self._reply.get("config") or {})

    @property
    def _credentials(self) -> list[Json]:
        return self._reply.get("storage-credentials") or []

    def properties(self, location: Location) -> Properties:
        covering = [credential for credential in self._credentials if covers(credential, location)]
        if not covering:
            return self.config
        longest = max(covering, key=lambda credential: len(credential["prefix"]))
        kept = {name: value for name, value in self.config.items() if not name.startswith(SECRET_PREFIXES)}
        return kept | dict(longest["config"])

    def sign_remotely(self, request: StoreRequest, unsigned: SignedRequest, region: str) -> SignedRequest | None:
        if not is_on(self.config, "s3.remote-signing-enabled") and self._reply.get("remote-signing-config") is None:
            return None

        generation = self.generation
        reply = self._ask_signer(request, unsigned, region)
        # The address of Nessie's signer expires.
        if reply.status_code in (400, 403):
            self.refresh(generation)
            reply = self._ask_signer(request, unsigned, region)
        if reply.status_code != 200:
            kind = ErrorKind.UNREACHABLE if reply.status_code >= 500 else ErrorKind.DENIED
            what = "a listing" if request.is_listing else "the request"
            detail = f"the catalog would not sign {what} (HTTP {reply.status_code})"
            raise LauncherError(kind, detail, "Start the launcher with --profile, to sign with your own keys.")

        signed = reply.json()
        if urlsplit(signed["uri"])[:2] != urlsplit(unsigned.url)[:2]:
            raise LauncherError(ErrorKind.NOT_NAMED, "the catalog's signer names another host", "Check the catalog.")
        headers = {name.lower(): value for name, value in joined(signed.get("headers")).items()}
        headers.pop("host", None)
        return replace(unsigned, url=signed["uri"], headers=unsigned.headers | headers, is_granted=True)

    def _ask_signer(self, request: StoreRequest, unsigned: SignedRequest, region: str) -> requests.Response:
        signing = self._reply.get("remote-signing-config") or {}
        headers = {name: [value] for name, value in unsigned.headers.items() if name != "range"}
        body = {"region": region, "uri": unsigned.url, "method": request.method, "headers": headers}
        if "properties" in signing:
            body["properties"] = signing["properties"]
        url = self._signer_url()
        return self._session.send("POST", url, body=json.dumps(body).encode(), headers=joined(signing.get("headers")))

    def _signer_url(self) -> str:
        base = first_value(self.config, "signer.uri", "s3.signer.uri")
        path = first_value(self.config, "signer.endpoint", "s3.signer.endpoint")
        if base is None and path is None and self._reply.get("remote-signing-config") is not None:
            return f"{self._table_url}/sign"

        url = urljoin(f"{(base or self._session.catalog.uri).rstrip('/')}/", (path or "v1/aws/s3/sign").lstrip("/"))
        if not self._session.is_own_origin(url):
            detail = "the catalog names a signer on another host, but the catalog's token is sent only to the catalog"
            raise LauncherError(ErrorKind.NOT_NAMED, detail, "Start the launcher with --profile.")
        return url


def covers(credential: Json, location: Location) -> bool:
    """A credential's prefix may be only a word for its store, such as `s3`."""
    if not any(name.startswith(STORE_PREFIXES[location.kind]) for name in credential.get("config") or {}):
        return False
    _, _, prefix = credential["prefix"].partition("://")
    return f"{location.bucket}/{location.key}".startswith(prefix)


def joined(headers: dict[str, str | list[str]] | None) -> dict[str, str]:
    return {name: value if isinstance(value, str) else ",".join(value) for name, value in (headers or {}).items()}
