"""What the fronts of all catalogs share: the REST protocol's paths, and the locations that a table names."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from werkzeug import Request, Response

from icesonde.errors import ErrorKind, LauncherError
from icesonde.locations import Location
from icesonde.options import Properties
from icesonde.stores.forwarder import StoreForwarder
from icesonde.stores.signing import Grant

Json = dict[str, Any]

FOLDER_PROPERTIES = ["write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"]
# The only properties that reach the page. It must obey each, and none is a secret.
PUBLIC_PROPERTIES = [
    "namespace-separator",
    "nessie.is-nessie-catalog",
    "s3.delete-enabled",
    "s3.server-side-encryption",
    "s3.sse-kms-key-id",
    "s3.sse.type",
    "scan-planning-mode",
]
NAME = r"(?!\.+(?:/|$))[^/?#\\]+"
PATH = re.compile(
    rf"config|tables/rename|namespaces(?:/(?P<namespace>{NAME})"
    rf"(?:/(?P<collection>tables|views|register)(?:/(?P<name>{NAME}))?)?)?"
)


@dataclass(frozen=True)
class CatalogCall:
    """A request of the REST protocol. The parts of its path are still percent-encoded."""

    request: Request
    path: str
    namespace: str | None
    name: str | None
    route: str
    """The method and the path with its names left out, as in `GET namespaces/*/tables/*`."""


class CatalogFront(ABC):
    kind: str
    takes_commits: bool

    def __init__(self, name: str, properties: Properties) -> None:
        self.name = name
        self.uri = f"launcher://{re.sub(r'[^A-Za-z0-9_-]', '_', name)}"
        self.stores = StoreForwarder(properties)
        self.allow_named(properties.get("warehouse"))

    def answer(self, request: Request, path: str) -> Response:
        """Answers a request for `NAME/v1/…`."""
        name, _, rest = path.partition("/v1/")
        if f"launcher://{name}" != self.uri:
            detail = f"the launcher was started with the catalog {self.name}, but the link is for another catalog"
            raise LauncherError(ErrorKind.NOT_NAMED, detail, "Restart the launcher with that name after --catalog.")
        match = PATH.fullmatch(rest)
        if match is None or {".", ".."} & set(re.split(r"[/\\;]", unquote(rest))):
            raise unknown_call()

        parts = [rest.partition("/")[0], match["namespace"] and "*", match["collection"], match["name"] and "*"]
        route = "/".join(part for part in parts if part) if match["namespace"] else rest
        return self._answer(CatalogCall(request, rest, match["namespace"], match["name"], f"{request.method} {route}"))

    def grant(self, grant_id: str | None) -> Grant | None:
        """Gives the access that the catalog has given for a table, by the id that the page was sent with it."""
        return None

    def allow_named(self, *locations: object) -> None:
        for text in locations:
            if isinstance(text, str) and (location := Location.parse(text)):
                self.stores.allow(location)

    def allow_table_folders(self, metadata: object) -> None:
        """Allows the folders in which a table's metadata says that its files are."""
        if isinstance(metadata, dict):
            properties = metadata.get("properties")
            folders = [properties.get(name) for name in FOLDER_PROPERTIES] if isinstance(properties, dict) else []
            self.allow_named(metadata.get("location"), *folders)

    @abstractmethod
    def _answer(self, call: CatalogCall) -> Response: ...


def public_properties(properties: Properties) -> Properties:
    public = {name: properties[name] for name in PUBLIC_PROPERTIES if name in properties}
    # With any other type, this is the customer's own key, and not the id of one.
    if str(properties.get("s3.sse.type")).lower().endswith("kms") and "s3.sse.key" in properties:
        public["s3.sse.key"] = properties["s3.sse.key"]
    return public


def json_response(body: Json, status: int = 200) -> Response:
    return Response(json.dumps(body), status, mimetype="application/json")


def unknown_call() -> LauncherError:
    detail = "the launcher does not forward this request to a catalog"
    return LauncherError(ErrorKind.REFUSED, detail, "Use an engine such as Spark or Trino.")
