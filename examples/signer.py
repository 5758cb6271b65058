"""Presigns GET URLs under one S3 prefix: as a signer for an Icesonde site, or into a share bundle.

Needs boto3 and fastavro. Keys come from wherever boto3 finds them, such as AWS_ACCESS_KEY_ID.
The signer logs nobody in: whoever reaches it can read the prefix. Put it behind your site's login.
"""

import argparse
import gzip
import io
import json
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import boto3
import fastavro
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

Json = dict[str, Any]
VERSION = 1
MAX_BATCH = 100
MAX_BODY_BYTES = 1 << 20
MAX_SECONDS = 7 * 24 * 3600
DELETED = 2


class Refusal(Exception):
    """Its text is shown to the user."""


def split(location: object) -> tuple[str, str]:
    scheme, _, path = str(location).partition("://")
    bucket, _, key = path.partition("/")
    if scheme not in ("s3", "s3a", "s3n") or not bucket:
        raise Refusal("it is not an s3:// location")
    return bucket, key


class Store:
    def __init__(self, prefix: str, endpoint: str | None, region: str | None, seconds: int) -> None:
        self.bucket, folder = split(prefix)
        self.folder = folder.strip("/") + "/" if folder.strip("/") else ""
        self.seconds = seconds
        session = boto3.Session(region_name=region)
        credentials = session.get_credentials()
        if credentials is None:
            raise Refusal("no keys were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        self.is_temporary = credentials.token is not None
        config = Config(signature_version="s3v4", s3={"addressing_style": "path" if endpoint else "virtual"})
        self.s3 = session.client("s3", endpoint_url=endpoint, config=config)

    def key(self, location: object) -> str:
        bucket, key = split(location)
        # A browser or a proxy would resolve dot segments, and so leave the prefix.
        if bucket != self.bucket or not key.startswith(self.folder) or {".", ".."} & set(key.split("/")):
            raise Refusal(f"it is outside s3://{self.bucket}/{self.folder}")
        return key

    def presign(self, operation: str, **parameters: object) -> str:
        given = {name: value for name, value in parameters.items() if value is not None}
        return str(self.s3.generate_presigned_url(operation, {"Bucket": self.bucket, **given}, self.seconds))

    def url(self, location: object) -> str:
        return self.presign("get_object", Key=self.key(location))

    def read(self, location: str) -> bytes:
        try:
            return bytes(self.s3.get_object(Bucket=self.bucket, Key=self.key(location))["Body"].read())
        except (Refusal, ClientError, BotoCoreError) as error:
            raise Refusal(f"{location}: {error}") from error

    def answer(self, request: Json) -> Json:
        try:
            if "get" in request:
                return {"url": self.url(request["get"])}
            listing = self.presign(
                "list_objects_v2",
                Prefix=self.key(request.get("list")),
                Delimiter=request.get("delimiter"),
                MaxKeys=request.get("max-keys"),
                ContinuationToken=request.get("continuation-token"),
                EncodingType="url",
            )
            return {"url": listing}
        except Refusal as refusal:
            return {"error": str(refusal)}
        except BotoCoreError:
            return {"error": "the request is not valid"}


def serve(store: Store, origins: list[str], port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def reply(self, status: int, body: Json) -> None:
            text = json.dumps(body).encode()
            self.send_response(status)
            if self.headers["Origin"] in origins:
                self.send_header("Access-Control-Allow-Origin", self.headers["Origin"])
                self.send_header("Access-Control-Allow-Credentials", "true")
                self.send_header("Access-Control-Allow-Headers", "Content-Type")
                self.send_header("Access-Control-Max-Age", "600")
            self.send_header("Vary", "Origin")
            self.send_header("Cache-Control", "no-store")
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        def do_OPTIONS(self) -> None:
            self.reply(200, {})

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
                return self.reply(413, {"error": f"a body needs a length, of at most {MAX_BODY_BYTES} bytes"})
            text = self.rfile.read(int(length))
            if self.headers["Origin"] not in [None, *origins]:
                return self.reply(403, {"error": "this origin is not allowed"})
            try:
                body = json.loads(text)
            except (ValueError, RecursionError):
                body = None
            match body:
                case {"version": 1, "requests": list(requests)} if len(requests) <= MAX_BATCH:
                    results = [store.answer(one if isinstance(one, dict) else {}) for one in requests]
                    self.reply(200, {"version": VERSION, "expires-in": store.seconds, "results": results})
                case _:
                    self.reply(400, {"error": f"send version {VERSION}, with at most {MAX_BATCH} requests"})

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        print(f"Signing for s3://{store.bucket}/{store.folder} at http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


def records(store: Store, location: str) -> list[Any]:
    try:
        return list(fastavro.reader(io.BytesIO(store.read(location))))
    except (ValueError, EOFError) as error:
        raise Refusal(f"{location}: it is not a readable Avro file ({error})") from error


def files_of(store: Store, snapshots: list[Json], with_data: bool) -> Iterator[str]:
    seen: set[str] = set()
    for snapshot in snapshots:
        manifests = set(snapshot.get("manifests", []))
        if "manifest-list" in snapshot:
            yield snapshot["manifest-list"]
            manifests = {one["manifest_path"] for one in records(store, snapshot["manifest-list"])}
        for manifest in manifests - seen:
            yield manifest
            entries = records(store, manifest) if with_data else []
            yield from (entry["data_file"]["file_path"] for entry in entries if entry["status"] != DELETED)
        seen |= manifests


def bundle(store: Store, location: str, snapshot: str | None, with_data: bool) -> Json:
    """`snapshot` is an id, "current", or None for all history."""
    if "metadata.json" not in location.rpartition("/")[2]:
        raise Refusal(f"{location}: name the table's metadata file, such as …/metadata/v7.metadata.json")
    text = store.read(location)
    try:
        metadata = json.loads(gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text)
    except (ValueError, OSError, EOFError) as error:
        raise Refusal(f"{location}: it is not a table's metadata file") from error
    snapshots = metadata.get("snapshots", [])
    if snapshot == "current":
        snapshot = str(metadata.get("current-snapshot-id")) if snapshots else None
    snapshots = [one for one in snapshots if snapshot in (None, str(one["snapshot-id"]))]
    if snapshot and not snapshots:
        raise Refusal(f"{location}: the table has no snapshot {snapshot}")

    statistics = metadata.get("statistics", []) + metadata.get("partition-statistics", [])
    paths = {location, *files_of(store, snapshots, with_data)}
    paths |= {one["statistics-path"] for one in statistics if with_data and snapshot in (None, str(one["snapshot-id"]))}
    earlier = {one["metadata-file"] for one in metadata.get("metadata-log", []) if not snapshot}
    expires = datetime.now(UTC) + timedelta(seconds=store.seconds)
    urls = {}
    for path in sorted(paths | earlier):
        try:
            urls[path] = store.url(path)
        except Refusal as refusal:
            if path in paths:
                raise Refusal(f"the bundle needs {path}, but {refusal}") from refusal
            print(f"Left out the earlier version {path}: {refusal}", file=sys.stderr)
    return {
        "format": "icesonde-bundle",
        "version": VERSION,
        "expires": expires.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "temporary": store.is_temporary,
        "snapshot": snapshot,
        "data": with_data,
        "metadata": location,
        "urls": urls,
    }


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    serving = commands.add_parser("serve", help="answer a site's requests, on 127.0.0.1")
    bundling = commands.add_parser("bundle", help="write a share bundle")
    for command, seconds in [(serving, 300), (bundling, 86400)]:
        command.add_argument("--prefix", required=True, help="s3://bucket/folder, outside which nothing is signed")
        command.add_argument("--endpoint", help="as browsers reach it (default: Amazon S3)")
        command.add_argument("--region")
        command.add_argument("--expires", type=int, default=seconds, metavar="SECONDS", help=f"default: {seconds}")
    serving.add_argument("--origin", action="append", required=True, help="of the site; may be repeated")
    serving.add_argument("--port", type=int, default=8090)
    bundling.add_argument("metadata", help="the table's metadata_location")
    bundling.add_argument("output", help="the file to write, such as orders.icesonde-bundle.json")
    extent = bundling.add_mutually_exclusive_group()
    extent.add_argument("--snapshot", default="current", help="an id (default: the current one)")
    extent.add_argument("--all-history", action="store_true")
    bundling.add_argument("--data", action="store_true", help="include data and delete files")
    given = parser.parse_args()
    if not 0 < given.expires <= MAX_SECONDS:
        parser.error(f"--expires must be from 1 to {MAX_SECONDS}, which is 7 days")
    if given.endpoint and not given.endpoint.startswith(("http://", "https://")):
        parser.error("--endpoint must start with http:// or https://")
    return given


def main() -> None:
    given = arguments()
    try:
        store = Store(given.prefix, given.endpoint, given.region, given.expires)
        if given.command == "serve":
            return serve(store, [origin.rstrip("/") for origin in given.origin], given.port)
        made = bundle(store, given.metadata, None if given.all_history else given.snapshot, given.data)
        with open(given.output, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(made, file, indent=2)
    except (Refusal, OSError, ValueError, BotoCoreError) as error:
        sys.exit(f"signer: {error}")
    reach = "rows" if given.data else "metadata, with each column's lowest and highest values,"
    print(f"Wrote {len(made['urls'])} URLs. Whoever has {given.output} can read the {reach} until {made['expires']}.")


if __name__ == "__main__":
    main()
