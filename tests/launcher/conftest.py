"""Runs the launcher from its wheel, as a process of its own, before stand-ins for its upstreams."""

import http.client
import json
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from cheroot import wsgi
from werkzeug import Request, Response

HERE = Path(__file__).parent
KEYS = {"AWS_ACCESS_KEY_ID": "AKIDOFTHEUSER", "AWS_SECRET_ACCESS_KEY": "secret-of-the-user"}


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The unpacked wheel, with a site of three files. The browser tests use the real one."""
    folder = tmp_path_factory.mktemp("wheel")
    site = folder / "site"
    site.mkdir()
    for name, text in {"index.html": "<title>Icesonde</title>", "boot.js": "", "engine.wasm": "wasm"}.items():
        (site / name).write_text(text)
    subprocess.run([HERE / "../../scripts/build_wheel.sh", site, folder], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "installed")
    return folder / "installed"


@pytest.fixture
def environment(installed, tmp_path):
    """It has none of this machine's logins, and lets no SDK look for a cloud's metadata service."""
    return {
        "PATH": f"{tmp_path}:{os.defpath}",
        "HOME": str(tmp_path),
        "PYTHONPATH": f"{HERE / 'loopback_only'}:{installed}",
        "PYTHONDONTWRITEBYTECODE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AZURE_TOKEN_CREDENTIALS": "AzureCliCredential",
        "NO_GCE_CHECK": "true",
    }


class Launcher:
    def __init__(self, process, log_path):
        self.process = process
        self.log_path = log_path
        self.greeting = process.stdout.readline()
        self.url = process.stdout.readline().strip()
        assert self.url, log_path.read_text()
        address = urlsplit(self.url)
        self.port = address.port
        self.token = address.path.strip("/")

    def open(self, target, method="GET", headers=None, body=None):
        """Sends the target exactly as it is given, and leaves the reply unread."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, target, body, headers or {})
        return connection.getresponse()

    def send(self, target, method="GET", headers=None, body=None):
        reply = self.open(target, method, headers, body)
        content = reply.read()
        text = content.decode(errors="replace")
        as_json = json.loads(text) if reply.headers.get_content_type() == "application/json" else {}
        return SimpleNamespace(
            status=reply.status,
            headers=reply.headers,
            content=content,
            text=text,
            json=as_json,
            error=as_json.get("launcher-error"),
        )

    def ask(self, path, method="GET", headers=None, body=None):
        return self.send(f"/{self.token}/{path}", method, headers, body)

    @property
    def log(self):
        return self.log_path.read_text()


@pytest.fixture
def launch(environment, tmp_path):
    processes = []

    def start(*arguments, opens_browser=False, **variables):
        log_path = tmp_path / f"log-{len(processes)}"
        command = [sys.executable, "-m", "icesonde", "--port", "0", *map(str, arguments)]
        with log_path.open("w") as log:
            process = subprocess.Popen(
                command if opens_browser else [*command, "--no-browser"],
                cwd=tmp_path,
                env=environment | variables,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        processes.append(process)
        return Launcher(process, log_path)

    yield start
    for process in processes:
        process.terminate()
    assert [process.wait(20) for process in processes] == [0] * len(processes)


@pytest.fixture
def fails(environment, tmp_path):
    """Runs a command that must end at once, and gives the one line that it prints."""

    def run(*arguments, **variables):
        command = [sys.executable, "-m", "icesonde", "--no-browser", *map(str, arguments)]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True, timeout=60
        )
        assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1), result.stderr
        return result.stderr

    return run


class StandIn:
    """A server that records each request, and answers with what `answer(request)` gives: a Response, or JSON."""

    def __init__(self):
        self.requests = []
        self.answer = lambda request: Response("content")
        self.server = wsgi.Server(("127.0.0.1", 0), self, shutdown_timeout=0.1)
        self.server.expiration_interval = 0.05
        self.server.prepare()
        threading.Thread(target=self.server.serve, daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.bind_addr[1]}"

    def __call__(self, environ, start_response):
        request = Request(environ)
        request.get_data()
        request.target = environ["REQUEST_URI"]
        self.requests.append(request)
        reply = self.answer(request)
        if not isinstance(reply, Response):
            reply = Response(json.dumps(reply), mimetype="application/json")
        return reply(environ, start_response)


@pytest.fixture
def stand_in():
    started = []
    yield lambda: started.append(StandIn()) or started[-1]
    for one in started:
        one.server.stop()


@pytest.fixture
def store(stand_in):
    return stand_in()


@pytest.fixture
def on_s3(launch, store):
    return lambda *arguments, **variables: launch(
        "s3://lake/t", "--endpoint-url", store.url, *arguments, **KEYS | variables
    )


def s3_error(status, code, more="", headers=None):
    return Response(f"<Error><Code>{code}</Code>{more}</Error>", status, headers)


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path
