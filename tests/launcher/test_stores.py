"""How the launcher signs for each store, renews its login, and streams."""

import json
import re
import threading
from pathlib import Path
from urllib.parse import unquote

import pytest
from conftest import s3_error, write_script
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug import Response

OBJECT = "store/s3/lake/t/f"
AZURE = "abfss://c@a.dfs.core.windows.net/t"
SAS = "?sv=1&se=9999-01-01T00%3A00Z&sig=a%2Bb"
BLOB = "store/azure/c%40a.dfs.core.windows.net/t/f"


def key_id(request):
    return re.search("Credential=([^/]+)", request.headers["Authorization"])[1]


def test_a_key_is_encoded_once_and_a_range_is_passed_on(on_s3, store):
    store.answer = lambda request: Response("bc", 206, {"Content-Range": "bytes 1-2/4", "ETag": '"e"'})
    key = "h%3D1%253A0%20%C3%A9%2B%3F%23//f"
    reply = on_s3().ask(f"store/s3/lake/{key}", headers={"Range": "bytes=1-2"})
    assert (store.requests[0].target, store.requests[0].headers["Range"]) == (f"/lake/{key}", "bytes=1-2")
    assert (reply.status, reply.text, reply.headers["Content-Range"]) == (206, "bc", "bytes 1-2/4")


def test_a_buckets_region_is_learnt_from_its_redirect(on_s3, store):
    def answer(request):
        if "/eu-west-1/s3/" in request.headers["Authorization"]:
            return Response("content")
        return s3_error(301, "PermanentRedirect", headers={"x-amz-bucket-region": "eu-west-1"})

    store.answer = answer
    launcher = on_s3()
    assert [launcher.ask(OBJECT).text for _ in range(2)] == ["content"] * 2
    assert len(store.requests) == 3


def test_requester_pays_is_signed_and_no_sign_request_signs_nothing(on_s3, store):
    on_s3("--requester-pays").ask(OBJECT)
    on_s3("--no-sign-request").ask(OBJECT)
    paying, unsigned = store.requests
    assert paying.headers["x-amz-request-payer"] == "requester"
    assert "x-amz-request-payer" in paying.headers["Authorization"]
    assert "Authorization" not in unsigned.headers


def test_a_new_login_is_used_without_a_restart(launch, store, tmp_path):
    def log_in(name):
        (tmp_path / "keys").write_text(f"[prod]\naws_access_key_id = {name}\naws_secret_access_key = secret\n")

    log_in("FIRSTKEY")
    (tmp_path / "config").write_text(f"[profile prod]\nendpoint_url = {store.url}\n")
    launcher = launch("s3://lake", "--profile", "prod", AWS_CONFIG_FILE="config", AWS_SHARED_CREDENTIALS_FILE="keys")
    store.answer = lambda request: s3_error(400, "ExpiredToken") if key_id(request) == "FIRSTKEY" else Response("new")

    for _ in range(3):
        assert launcher.ask(OBJECT).error["kind"] == "login"
    (line,) = launcher.log.splitlines()
    assert line.endswith("aws sts get-caller-identity --profile prod")
    log_in("SECONDKEY")
    assert launcher.ask(OBJECT).text == "new"


def test_a_profiles_role_is_assumed(launch, store, stand_in, tmp_path):
    sts = stand_in()
    keys = "<AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>t</SessionToken>"
    result = f"<Credentials>{keys}<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
    sts.answer = lambda request: Response(f"<R><AssumeRoleResult>{result}</AssumeRoleResult></R>")
    (tmp_path / "config").write_text(
        "[profile base]\naws_access_key_id = BASEKEY\naws_secret_access_key = secret\n"
        "[profile prod]\nrole_arn = arn:aws:iam::123456789012:role/reader\nsource_profile = base\nregion = eu-west-1\n"
    )
    variables = {"AWS_CONFIG_FILE": "config", "AWS_ENDPOINT_URL_STS": sts.url, "AWS_ENDPOINT_URL_S3": store.url}
    launch("s3://lake", "--profile", "prod", **variables).ask(OBJECT)
    assert [key_id(sts.requests[0]), key_id(store.requests[0])] == ["BASEKEY", "ROLEKEY"]


def test_a_write_whose_reply_is_lost_is_sent_once_and_reported_as_unknown(on_s3, store):
    def break_connection(request):
        request.environ["wsgi.input"].rfile.raw._sock.shutdown(2)
        return Response()

    store.answer = break_connection
    reply = on_s3("--allow-writes").ask(OBJECT, "PUT", {"If-Match": '"1"'}, b"new")
    assert (reply.status, len(store.requests)) == (502, 1)


def peak_megabytes(launcher):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{launcher.process.pid}/status").read_text())[1]) / 1000


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="only Linux gives a process's peak memory there")
def test_a_large_object_passes_in_bounded_memory_both_ways(on_s3, store):
    megabyte = bytes(1 << 20)
    launcher = on_s3("--allow-writes")
    launcher.ask(OBJECT)
    before = peak_megabytes(launcher)

    store.answer = lambda request: Response((megabyte for _ in range(500)), headers={"Content-Length": 500 << 20})
    reply = launcher.open(f"/{launcher.token}/{OBJECT}")
    assert sum(len(chunk) for chunk in iter(lambda: reply.read(1 << 20), b"")) == 500 << 20
    store.answer = lambda request: Response(str(len(request.get_data())))
    assert launcher.ask(OBJECT, "PUT", body=megabyte * 100).text == str(100 << 20)
    assert peak_megabytes(launcher) - before < 30


def test_a_read_that_the_page_drops_is_dropped_at_the_store(on_s3, store):
    has_ended = threading.Event()

    def endless():
        try:
            while True:
                yield bytes(1 << 16)
        finally:
            has_ended.set()

    store.answer = lambda request: Response(endless())
    launcher = on_s3()
    reply = launcher.open(f"/{launcher.token}/{OBJECT}", headers={"Connection": "close"})
    reply.read(1 << 20)
    reply.close()
    assert has_ended.wait(30) and launcher.log == ""


def test_a_local_folder_is_listed_in_pages_and_read_in_ranges(launch, tmp_path):
    names = ["metadata/v1.metadata.json", "data/h=1%3A0 é+&/a", "data/b", "empty"]
    for name in names:
        (tmp_path / "t" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "t" / name).write_text("" if name == "empty" else "0123")
    launcher = launch("t/metadata/v1.metadata.json")
    folder = f"{str(tmp_path)[1:]}/t/"

    listed, query = [], ""
    for _ in range(2):
        page = launcher.ask(f"store/file/root/?list-type=2&max-keys=3&prefix={folder}{query}").text
        listed += [unquote(key).removeprefix(folder) for key in re.findall("<Key>(.*?)<", page)]
        query = "".join(f"&continuation-token={token}" for token in re.findall("<NextContinuationToken>(.+?)<", page))
    assert (listed, query) == (sorted(names), "")

    def read(name, wanted):
        reply = launcher.ask(f"store/file/root/{folder}{name}", headers={"Range": f"bytes={wanted}"})
        return reply.status, reply.headers["Content-Range"], reply.text

    assert read("data/b", "2-9") == (206, "bytes 2-3/4", "23")
    assert read("data/b", "4-9") == (416, "bytes */4", "")
    assert read("empty", "0-0")[2] == ""
    assert [read(name, "0-0")[0] for name in ["data", "absent"]] == [404, 404]


def test_azure_takes_the_clis_login_and_a_new_one_when_it_is_refused(launch, store, tmp_path):
    def log_in(token):
        reply = json.dumps({"accessToken": token, "expires_on": 32503680000})
        write_script(tmp_path / "az", f"echo '{reply}'")

    log_in("first-token")
    launcher = launch(AZURE, "--endpoint-url", f"{store.url}/a")
    assert launcher.ask(BLOB).text == "content"
    log_in("second-token")
    store.answer = lambda request: Response(status=200 if "second" in request.headers["Authorization"] else 401)
    assert launcher.ask(BLOB).status == 200

    sent = [(request.target, request.headers["Authorization"]) for request in store.requests]
    assert sent == [("/a/c/t/f", f"Bearer {token}-token") for token in ("first", "first", "second")]


def test_a_sas_is_added_by_the_launcher_and_azure_is_never_written(launch, store):
    launcher = launch(AZURE, "--endpoint-url", store.url, "--allow-writes", AZURE_STORAGE_SAS_TOKEN=SAS)
    launcher.ask(BLOB)
    assert "only reads Azure Storage" in launcher.ask(BLOB, "PUT", body=b"new").error["detail"]
    assert [request.target for request in store.requests] == [f"/c/t/f{SAS}"]


@pytest.mark.parametrize("expiry", ["2020-01-01", "2020-01-01T10%3A00Z", "2020-01-01T10:00:00Z"])
def test_an_expired_sas_gets_one_line(fails, store, expiry):
    line = fails(AZURE, "--endpoint-url", store.url, AZURE_STORAGE_SAS_TOKEN=f"sv=1&se={expiry}&sig=a")
    assert "SAS token has expired" in line


def test_google_takes_a_service_account_and_renews_its_token(launch, store, stand_in, tmp_path):
    tokens = stand_in()
    tokens.answer = lambda request: {"access_token": f"token-{len(tokens.requests)}", "expires_in": 3600}
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "reader@p.test", "project_id": "p"}
    (tmp_path / "account.json").write_text(json.dumps(account | {"token_uri": tokens.url, "private_key": key.decode()}))

    launcher = launch("gs://lake/t", "--endpoint-url", store.url, GOOGLE_APPLICATION_CREDENTIALS="account.json")
    store.answer = lambda request: Response(status=401 if "token-1" in request.headers["Authorization"] else 200)
    assert launcher.ask("store/gs/lake/t/f").status == 200
    sent = [(request.target, request.headers["Authorization"]) for request in store.requests]
    assert sent == [("/lake/t/f", "Bearer token-1"), ("/lake/t/f", "Bearer token-2")]
