"""The command and the notebook's frame: what they print, and the one line for each common failure."""

import hashlib
import json
import re
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from conftest import KEYS, write_script


@pytest.fixture
def python(environment, tmp_path):
    return lambda *arguments: subprocess.check_output(
        [sys.executable, *arguments], cwd=tmp_path, env=environment, text=True, timeout=60
    )


def test_help_and_version(python):
    cargo = tomllib.loads((Path(__file__).parents[2] / "Cargo.toml").read_text())
    assert python("-m", "icesonde", "--version") == f"icesonde {cargo['workspace']['package']['version']}\n"
    assert "icesonde --catalog prod" in python("-m", "icesonde", "--help")


def test_the_browser_gets_the_printed_address_in_a_private_file_and_not_as_an_argument(launch, tmp_path):
    browser = write_script(tmp_path / "browser", f'echo "$1" >{tmp_path}/new; mv {tmp_path}/new {tmp_path}/opened')
    launcher = launch(opens_browser=True, BROWSER=str(browser))
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]+/#open=demo://sales/orders", launcher.url)
    for _ in range(300):
        if (tmp_path / "opened").exists():
            break
        time.sleep(0.1)
    argument = (tmp_path / "opened").read_text().strip()
    assert launcher.token not in argument
    page = Path(argument.removeprefix("file://"))
    assert f'url={launcher.url}"' in page.read_text()
    assert page.parent.stat().st_mode & 0o077 == 0

    launcher.process.terminate()
    launcher.process.wait(20)
    assert not page.parent.exists()


def test_it_still_serves_when_the_home_folder_cannot_be_written(launch, tmp_path):
    launcher = launch(opens_browser=True, BROWSER="true", HOME=str(tmp_path / "absent"))
    for _ in range(300):
        if launcher.log:
            break
        time.sleep(0.1)
    assert launcher.log.endswith("Open the address yourself.\n")
    assert launcher.ask("").status == 200


def test_a_port_in_use(fails):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert re.search(f"port {port} is in use.*without --port", fails("--port", port))


def test_an_unknown_profile_and_no_login(fails):
    assert "no AWS profile called prod. Run aws configure list-profiles" in fails("s3://lake/t", "--profile", "prod")
    assert "no AWS login was found. Run aws configure" in fails("s3://lake/t")


@pytest.mark.parametrize("has_logged_in", [True, False])
def test_an_sso_login_that_has_expired(fails, store, tmp_path, has_logged_in):
    (tmp_path / ".aws/sso/cache").mkdir(parents=True)
    (tmp_path / ".aws/config").write_text(
        "[profile prod]\nsso_session = corp\nsso_account_id = 1\nsso_role_name = reader\n"
        f"[sso-session corp]\nsso_start_url = {store.url}\nsso_region = us-east-1\n"
    )
    if has_logged_in:
        token = {"accessToken": "sso-token", "expiresAt": "2020-01-01T00:00:00Z"}
        (tmp_path / f".aws/sso/cache/{hashlib.sha1(b'corp').hexdigest()}.json").write_text(json.dumps(token))
    line = fails("s3://lake/t", "--profile", "prod", AWS_ENDPOINT_URL=store.url)
    assert line.endswith("has expired. Run aws sso login --profile prod\n")


def test_a_credential_process_that_fails_is_not_quoted(fails, tmp_path):
    helper = write_script(tmp_path / "helper", "echo SECRET >&2; exit 1")
    (tmp_path / "config").write_text(f"[profile prod]\ncredential_process = {helper}\n")
    line = fails("s3://lake/t", "--profile", "prod", AWS_CONFIG_FILE="config")
    assert "aws sts get-caller-identity --profile prod" in line and "SECRET" not in line


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["./absent"], "there is no file or folder"),
        (["hdfs://namenode/t"], "not in storage that the launcher supports"),
        (["abfss://c@a.dfs.example.test/t"], "not in storage that the launcher supports"),
        (["s3://lake/t", "--endpoint-url", "not a url"], "endpoint or region is not valid"),
        (["gs://lake/t"], "Run gcloud auth application-default login"),
        (["abfss://c@a.dfs.core.windows.net/t"], "Run az login"),
        (["--catalog", "prod"], "no catalog called prod"),
        (["--catalog", "prod", "s3://lake/t"], "given by its name"),
    ],
)
def test_each_mistake_gets_one_line(fails, arguments, words):
    assert words in fails(*arguments, **KEYS)


def test_a_folder_opens_however_its_location_is_written(launch, tmp_path):
    folder = tmp_path / "ware house"
    folder.mkdir()
    for typed in [folder.as_uri(), f"file:{folder}", "file://ware house", "~/ware house/"]:
        assert f"file://{folder}, " in launch(typed).greeting, typed


def test_show_gives_a_frame_that_can_be_stopped_and_does_not_keep_the_kernel_alive(python, tmp_path):
    (tmp_path / 'a "b" & c').mkdir()
    script = """
import icesonde, pathlib, urllib.request
frame = icesonde.show(pathlib.Path('a "b" & c'), port=0, height=500)
print(frame._repr_html_())
print(urllib.request.urlopen(frame.url).headers["Content-Security-Policy"])
frame.stop()
try:
    urllib.request.urlopen(frame.url)
except OSError:
    print("stopped")
try:
    icesonde.show("absent")
except icesonde.LauncherError as error:
    print(error.kind.value)
icesonde.show(port=0)
"""
    frame, *rest = python("-c", script).splitlines()
    assert re.fullmatch(
        r'<iframe src="http://127\.0\.0\.1:\d+/[\w-]+/#open=file:///\S+/a\+%22b%22\+%26\+c" .*500px.*', frame
    )
    assert rest == ["None", "stopped", "not-found"]
