"""Starts MinIO with the demo catalog and a live writer, and serves a built site that opens on it."""

from __future__ import annotations

import argparse
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import boto3
from botocore.config import Config
from folder_io import WAREHOUSE
from stream import Stream

HOST = "127.0.0.1"
TABLES = Path(__file__).resolve().parent.parent / "warehouse"
PAUSE_SECONDS = 3
# The writer then stops, so that a demo that is left running does not fill the disk.
MAX_COMMITS = 1200
START = """<!doctype html><title>Icesonde</title><script>
const [key, demo] = ['icesonde.connections', %s]
const others = JSON.parse(localStorage[key] ?? '{}').connections?.filter(one => one.name !== demo.name) ?? []
localStorage[key] = JSON.stringify({ version: 1, connections: [...others, demo] })
location.replace(%s)
</script>"""


def free_address() -> str:
    with socket.create_server((HOST, 0)) as probe:
        return f"{HOST}:{probe.getsockname()[1]}"


@contextmanager
def minio() -> Iterator[dict[str, str]]:
    """Gives its settings. Its keys are new each time, and its files go when it stops."""
    address, key, secret = free_address(), "demo", secrets.token_hex(16)
    own = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret}
    own |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    with tempfile.TemporaryDirectory(prefix="icesonde-demo-") as folder:
        command = ["minio", "server", f"{folder}/data", "--quiet", "--certs-dir", f"{folder}/certs"]
        command += ["--address", address, "--console-address", free_address()]
        with subprocess.Popen(command, env=os.environ | own, stdout=subprocess.DEVNULL) as server:
            try:
                keys = {"s3.access-key-id": key, "s3.secret-access-key": secret}
                yield {"s3.endpoint": f"http://{address}", "s3.region": "us-east-1"} | keys
            finally:
                server.kill()


def client(settings: dict[str, str]) -> Any:
    return boto3.client(
        "s3",
        endpoint_url=settings["s3.endpoint"],
        region_name=settings["s3.region"],
        aws_access_key_id=settings["s3.access-key-id"],
        aws_secret_access_key=settings["s3.secret-access-key"],
        # The retries wait for the server to start.
        config=Config(retries={"max_attempts": 10}, proxies={}),
    )


def upload(settings: dict[str, str]) -> None:
    s3 = client(settings)
    bucket, _, prefix = WAREHOUSE.removeprefix("s3://").partition("/")
    s3.create_bucket(Bucket=bucket)
    for file in filter(Path.is_file, TABLES.rglob("*")):
        s3.put_object(Bucket=bucket, Key=str(prefix / file.relative_to(TABLES)), Body=file.read_bytes())


def start_page(settings: dict[str, str], table: str) -> bytes:
    """Saves the connection in the browser, as no link may carry keys, and goes on to the live table."""
    connection = {"name": "Live demo", "location": WAREHOUSE, "auth": "keys", "settings": settings}
    place = {"endpoint": settings["s3.endpoint"], "region": settings["s3.region"], "warehouse": WAREHOUSE}
    link = urlencode({"open": table} | place | {"auth": "keys", "follow": "on"})
    return (START % (json.dumps(connection), json.dumps(f"./#{link}"))).encode()


class Site(SimpleHTTPRequestHandler):
    start = b""

    def do_GET(self) -> None:
        if self.path != "/start":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(self.start)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(prog="./x demo", description=__doc__)
    parser.add_argument("--site", required=True, help=argparse.SUPPRESS)
    parser.add_argument("port", type=int, nargs="?", default=8090)
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")
    options = parser.parse_args()
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda *_: sys.exit())
    try:
        site = ThreadingHTTPServer((HOST, options.port), partial(Site, directory=options.site))
    except (OSError, OverflowError) as error:
        sys.exit(f"Port {options.port} cannot be used ({error}). Give another: ./x demo PORT")
    with site, minio() as settings:
        upload(settings)
        stream = Stream(WAREHOUSE, settings)
        stream.commit()
        Site.start = start_page(settings, stream.table.location())
        threading.Thread(target=site.serve_forever, daemon=True).start()
        address = f"http://{HOST}:{site.server_port}/start"
        print(f"Open {address}\nPyIceberg commits to live.payments every {PAUSE_SECONDS} s. Ctrl+C stops.", flush=True)
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        while True:
            time.sleep(PAUSE_SECONDS)
            if stream.checkpoint < MAX_COMMITS:
                stream.commit()


if __name__ == "__main__":
    main()
