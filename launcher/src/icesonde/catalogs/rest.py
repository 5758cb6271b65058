"""Forwards the page's calls to a REST catalog, and takes the secrets out of its replies."""

import hashlib
from urllib.parse import quote

import requests
from werkzeug import Response

from icesonde import redaction
from icesonde.catalogs.front import CatalogCall, CatalogFront, Json, json_response, public_properties, unknown_call
from icesonde.catalogs.rest_grant import TableGrant
from icesonde.catalogs.rest_session import DELEGATION_HEADER, RestSession
from icesonde.errors import ErrorKind, LauncherError
from icesonde.options import Properties

# The calls that the page makes, each with the members of its reply that the page reads.
ROUTES = {
    "GET namespaces": ["namespaces", "next-page-token", "nextPageToken"],
    "GET namespaces/*": ["namespace", "properties"],
    "GET namespaces/*/tables": ["identifiers", "next-page-token", "nextPageToken"],
    "GET namespaces/*/tables/*": ["metadata", "metadata-location"],
    "GET namespaces/*/views": ["identifiers", "next-page-token", "nextPageToken"],
    "GET namespaces/*/views/*": ["metadata"],
    "POST namespaces": [],
    "POST namespaces/*/register": [],
    "POST namespaces/*/tables": ["metadata", "metadata-location"],
    "POST namespaces/*/tables/*": [],
    "POST tables/rename": [],
    "DELETE namespaces/*": [],
    "DELETE namespaces/*/tables/*": [],
}
QUERY_PARAMETERS = ["parent", "pageToken", "snapshots"]


class RestFront(CatalogFront):
    kind = "REST"
    takes_commits = True

    def __init__(self, name: str, properties: Properties) -> None:
        super().__init__(name, properties)
        self._own = properties
        self._session = RestSession(name, properties)
        self._grants: dict[str, TableGrant] = {}

    def grant(self, grant_id: str | None) -> TableGrant:
        """With no table's id, the grant holds only what the catalog says of its store in general."""
        return self._grants.get(grant_id or "") or self._new_grant("")

    def _answer(self, call: CatalogCall) -> Response:
        catalog = self._session.catalog
        if call.route == "GET config":
            endpoints = [endpoint for endpoint in catalog.endpoints if not endpoint.endswith(("/credentials", "/sign"))]
            config = public_properties(catalog.properties)
            return json_response({"defaults": {}, "overrides": config, "endpoints": endpoints})
        if call.route not in ROUTES:
            raise unknown_call()

        request = call.request
        # PyIceberg's SigV4 leaves an empty parameter out of the signature, which then fails.
        query = {name: request.args[name] for name in QUERY_PARAMETERS if request.args.get(name)}
        if call.route == "DELETE namespaces/*/tables/*":
            # Lakekeeper deletes a dropped table's files unless it is told not to.
            query["purgeRequested"] = "false"
        body = request.get_data() if request.method == "POST" else None
        delegation = request.headers.get(DELEGATION_HEADER)
        reply = self._session.send(request.method, self._session.url(call.path), query, body, delegation)

        if not 200 <= reply.status_code < 300:
            response = error_response(reply)
        elif ROUTES[call.route]:
            response = json_response(self._public_members(call, reply, delegation))
        else:
            response = json_response({})
        response.headers.update(
            {name: reply.headers[name] for name in ("Date", "Retry-After") if name in reply.headers}
        )
        return response

    def _public_members(self, call: CatalogCall, reply: requests.Response, delegation: str | None) -> Json:
        members = json_object(reply)
        if members is None:
            remedy = "Check the catalog's uri in .pyiceberg.yaml. The uri ends just before /v1."
            # A change that got such a reply may have landed.
            kind = ErrorKind.UNUSABLE if call.request.method == "GET" else ErrorKind.UNREACHABLE
            raise LauncherError(kind, f"the response of {self.name} is not from a REST catalog", remedy)

        public = {name: members[name] for name in ROUTES[call.route] if name in members}
        if call.route == "GET namespaces/*/tables/*":
            public["config"] = self._keep_grant(call.path, members, delegation)
        elif call.route == "POST namespaces/*/tables":
            name = quote(call.request.get_json(force=True)["name"], safe="")
            public["config"] = self._keep_grant(f"{call.path}/{name}", members, delegation)
        return public

    def _keep_grant(self, table_path: str, reply: Json, delegation: str | None) -> Properties:
        """Keeps what a reply vends, and gives the table's config as the page may see it."""
        self.allow_named(reply.get("metadata-location"))
        self.allow_table_folders(reply.get("metadata"))

        grant_id = hashlib.sha256(table_path.encode()).hexdigest()[:16]
        grant = self._grants.setdefault(grant_id, self._new_grant(table_path))
        # A load that asks for no access, as the page's polling does, must not take the place of one that got some.
        if delegation or grant.generation == 0:
            grant.adopt(reply, delegation)
        return public_properties(self._own | grant.config) | {"launcher.grant": grant_id}

    def _new_grant(self, table_path: str) -> TableGrant:
        properties = self._session.catalog.properties
        from_catalog = {name: value for name, value in properties.items() if self._own.get(name) != value}
        return TableGrant(self._session, self._session.url(table_path), from_catalog)


def json_object(reply: requests.Response) -> Json | None:
    try:
        members = reply.json()
    except (ValueError, RecursionError):
        return None
    return members if isinstance(members, dict) else None


def error_response(reply: requests.Response) -> Response:
    """Keeps the status, and the first line of the message without its secrets. A stack trace is left out."""
    members = json_object(reply) or {}
    error = members.get("error")
    message = error.get("message") if isinstance(error, dict) else members.get("message")
    if 300 <= reply.status_code < 400:
        remedy = "In .pyiceberg.yaml, set the catalog's uri to the address that it redirects to."
        raise LauncherError(ErrorKind.UNUSABLE, "the catalog redirects, and credentials are not forwarded", remedy)
    return json_response({"error": {"message": redaction.scrub(message or "")}}, reply.status_code)
