"""Answers the REST protocol's reads from a Glue, Hive or SQL catalog, which keeps only each table's pointer."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Callable
from functools import lru_cache
from threading import Lock
from typing import TypeVar
from urllib.parse import unquote

from pyiceberg.catalog import AVAILABLE_CATALOGS, Catalog, CatalogType, load_catalog
from werkzeug import Response

from icesonde.catalogs import pointer_io, sql
from icesonde.catalogs.failures import MISSING, explain_catalog_error
from icesonde.catalogs.front import CatalogCall, CatalogFront, json_response, public_properties, unknown_call
from icesonde.errors import ErrorKind, LauncherError
from icesonde.locations import Location, is_relative, made_absolute
from icesonde.options import Properties
from icesonde.stores.request import StoreRequest

T = TypeVar("T")

SEPARATOR = "\x1f"
# The page reads no larger file either.
MAX_METADATA_BYTES = 512 << 20
KIND_NAMES = {"glue": "Glue", "hive": "Hive", "sql": "SQL", "dynamodb": "DynamoDB", "bigquery": "BigQuery"}
# Otherwise a SQL catalog creates or migrates its own tables, and prints its statements.
READ_ONLY = {"init_catalog_tables": "false", "schema_version": "v0", "echo": "false"}
ENDPOINTS = [
    f"GET /v1/{{prefix}}/namespaces{path}" for path in ("", "/{namespace}/tables", "/{namespace}/tables/{table}")
]


class MetastoreFront(CatalogFront):
    takes_commits = False

    def __init__(self, name: str, kind: str, properties: Properties) -> None:
        super().__init__(name, properties)
        self.kind = KIND_NAMES.get(kind, kind)
        self._type = kind
        self._properties: Properties = {"glue.max-retries": 2} | properties | READ_ONLY | pointer_io.PROPERTIES
        self._catalog: Catalog | None = None
        # Hive's client has one socket.
        self._lock = Lock()
        # While the page follows a table, it asks for the same version again and again.
        self._metadata_text = lru_cache(maxsize=1)(self._read_metadata)
        self._call(lambda catalog: catalog.list_namespaces())

    def _answer(self, call: CatalogCall) -> Response:
        namespace = levels(unquote(call.namespace or ""))
        match call.route:
            case "GET config":
                config = public_properties(self._properties) | {"namespace-separator": "%1F"}
                return json_response({"defaults": {}, "overrides": config, "endpoints": ENDPOINTS})
            case "GET namespaces":
                parent = levels(call.request.args.get("parent", ""))
                return json_response({"namespaces": self._call(lambda catalog: catalog.list_namespaces(parent))})
            case "GET namespaces/*/tables":
                tables = self._call(lambda catalog: catalog.list_tables(namespace))
                return json_response(
                    {"identifiers": [{"namespace": table[:-1], "name": table[-1]} for table in tables]}
                )
            case "GET namespaces/*/tables/*":
                return self._load_table((*namespace, unquote(call.name or "")))
        raise unknown_call()

    def _load_table(self, table: tuple[str, ...]) -> Response:
        recorded = self._call(lambda catalog: pointer_io.metadata_location(catalog, table))
        location = made_absolute(recorded)
        config = ""
        if is_relative(recorded):
            check_is_here(recorded, location)
            config = ', "config": {"launcher.has-relative-paths": "true"}'
        self.allow_named(location)
        # The metadata goes to the page exactly as it is stored.
        body = f'{{"metadata-location": {json.dumps(location)}, "metadata": {self._metadata_text(location)}{config}}}'
        return Response(body, mimetype="application/json")

    def _read_metadata(self, text: str) -> str:
        location = Location.parse(text)
        if location is None or not location.key:
            detail = f"the table's metadata is in {text}, which is not in storage that the launcher supports"
            raise LauncherError(
                ErrorKind.UNUSABLE, detail, "Open the table in an engine, or copy its folder to this computer."
            )

        stored = io.BytesIO()
        with self.stores.forward(StoreRequest(location)) as reply:
            if reply.status_code != 200:
                raise unreadable_metadata(text, reply.status_code)
            for chunk in reply.iter_encoded():
                stored.write(chunk)
                check_size(text, stored.tell())

        try:
            content = stored.getvalue()
            if content.startswith(b"\x1f\x8b"):
                content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_METADATA_BYTES + 1)
                check_size(text, len(content))
            metadata = content.decode("utf-8-sig")
            self.allow_table_folders(json.loads(metadata))
        except (OSError, EOFError, ValueError, RecursionError, zlib.error):
            remedy = "Open that file or its folder with the launcher to see what is wrong with it."
            raise LauncherError(ErrorKind.UNUSABLE, f"the metadata file {text} is not valid JSON", remedy) from None
        return metadata

    def _call(self, work: Callable[[Catalog], T]) -> T:
        """Tries once more on a new connection, which reads the login again, if an old one fails."""
        with self._lock:
            while True:
                is_new = self._catalog is None
                try:
                    self._catalog = self._catalog or self._connect()
                    return work(self._catalog)
                except Exception as error:
                    is_missing = isinstance(error, MISSING)
                    if not is_missing:
                        self._catalog = None
                    if is_missing or is_new:
                        raise explain_catalog_error(error, self.name, self._properties) from None

    def _connect(self) -> Catalog:
        if self._type == "custom":
            return load_catalog(self.name, **self._properties)
        if self._type == "sql":
            return sql.connect(self.name, self._properties)
        # load_catalog would bring back the configured keys that --profile has replaced.
        return AVAILABLE_CATALOGS[CatalogType(self._type)](self.name, self._properties)


def levels(namespace: str) -> tuple[str, ...]:
    return tuple(namespace.split(SEPARATOR)) if namespace else ()


def check_is_here(recorded: str, location: str) -> None:
    if not os.path.exists(location.removeprefix("file://")):
        detail = f"the catalog records the relative path {recorded}, which is not below {os.getcwd()}"
        raise LauncherError(ErrorKind.UNUSABLE, detail, "Start the launcher in the folder where PyIceberg is run.")


def check_size(location: str, size: int) -> None:
    if size > MAX_METADATA_BYTES:
        detail = f"the metadata file {location} exceeds the limit of {MAX_METADATA_BYTES >> 20} MiB"
        raise LauncherError(ErrorKind.UNUSABLE, detail, "Expire old snapshots with Spark or Trino.")


def unreadable_metadata(location: str, status: int) -> LauncherError:
    detail = f"the catalog names the metadata file {location}, for which the object store returned HTTP {status}"
    if status in (401, 403):
        return LauncherError(ErrorKind.DENIED, detail, "Start the launcher with credentials that can read this file.")
    if status == 429 or status >= 500:
        return LauncherError(ErrorKind.UNREACHABLE, detail, "Try again in a moment.")
    remedy = "Check the storage endpoint. If the file is gone, open the table's folder to see its other versions."
    return LauncherError(ErrorKind.UNUSABLE, detail, remedy)
