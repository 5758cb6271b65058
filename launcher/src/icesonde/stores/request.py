"""Reads the page's request to a store, and keeps only what the page has a use for."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote, unquote, urlencode

from werkzeug import Request

from icesonde.errors import ErrorKind, LauncherError
from icesonde.locations import Location, StoreKind

S3_LISTING = {"list-type", "prefix", "delimiter", "encoding-type", "max-keys", "continuation-token"}
AZURE_LISTING = {"restype", "comp", "include", "prefix", "delimiter", "maxresults", "marker"}
# Any other parameter, such as `acl` or `policy`, would turn the request into another call of the API.
OBJECT_QUERIES: dict[str, list[set[str]]] = {
    "GET": [set()],
    "PUT": [set(), {"partNumber", "uploadId"}],
    "POST": [{"uploads"}, {"uploadId"}],
    "DELETE": [set(), {"uploadId"}],
}
WRITE_HEADERS = [
    "if-match",
    "if-none-match",
    "x-amz-meta-ecs-object-property-version",
    "x-amz-meta-iceberg_properties_version",
    "x-amz-server-side-encryption",
    "x-amz-server-side-encryption-aws-kms-key-id",
]


@dataclass(frozen=True)
class StoreRequest:
    """A read or a write of one object or, if the location has no key, a listing of its bucket."""

    location: Location
    method: str = "GET"
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    body: IO[bytes] | None = None

    @property
    def is_listing(self) -> bool:
        return not self.location.key

    @property
    def subject(self) -> Location:
        """The object, or the prefix that is listed."""
        if self.is_listing:
            return Location(self.location.kind, self.location.bucket, self.query.get("prefix", ""))
        return self.location

    def url_below(self, bucket_url: str) -> str:
        url = bucket_url if self.is_listing else f"{bucket_url.rstrip('/')}/{quote(self.location.key)}"
        return f"{url}?{urlencode(sorted(self.query.items()), quote_via=quote)}" if self.query else url


@contextmanager
def read_store_request(request: Request, path: str) -> Iterator[StoreRequest]:
    """`path` is `kind/bucket/key`, still encoded. A body waits in a temporary file, as it may be sent twice."""
    location = parse_path(path)
    query = request.args.to_dict()
    if not is_known_call(request.method, location, query):
        detail = "the launcher forwards only listings, reads, and on S3 the writing and deleting of objects"
        raise LauncherError(ErrorKind.REFUSED, detail, "Use the object store's own tools for anything else.")

    names = ["range"] if request.method == "GET" else WRITE_HEADERS
    headers = {name: request.headers[name] for name in names if name in request.headers}
    if request.method == "GET" or not (request.content_length or "Transfer-Encoding" in request.headers):
        yield StoreRequest(location, request.method, query, headers)
        return
    with TemporaryFile() as body:
        shutil.copyfileobj(request.stream, body)
        yield StoreRequest(location, request.method, query, headers, body)


def parse_path(path: str) -> Location:
    kind_name, _, rest = path.partition("/")
    bucket, _, key = (unquote(part) for part in rest.partition("/"))
    kind = next((kind for kind in StoreKind if kind.value == kind_name), None)
    # An HTTP library would resolve a dot segment, and so reach another bucket.
    if kind is None or {".", ".."} & set(key.split("/")) or "\0" in key:
        raise LauncherError(ErrorKind.REFUSED, "the launcher does not forward this path", "Check the location.")
    return Location(kind, bucket, key)


def is_known_call(method: str, location: Location, query: dict[str, str]) -> bool:
    if method != "GET" and location.kind is not StoreKind.S3:
        return False
    if location.key:
        return bool(location.key.strip("/")) and set(query) in OBJECT_QUERIES.get(method, [])
    if location.kind is StoreKind.AZURE:
        return method == "GET" and query.get("comp") == "list" and set(query) <= AZURE_LISTING
    return method == "GET" and query.get("list-type") == "2" and set(query) <= S3_LISTING
