"""What the launcher refuses, and what it keeps from the page and from its log."""

import socket
from pathlib import Path

import pytest
from conftest import KEYS, s3_error
from werkzeug import Response

OBJECT = "store/s3/lake/t/f"


def test_each_launch_has_its_own_token_and_serves_nothing_without_it(on_s3, store):
    launcher, other = on_s3(), on_s3()
    assert launcher.token != other.token and len(launcher.token) >= 32

    for start in ["", "/", f"/{other.token}", f"/{launcher.token[:-1]}", f"/{launcher.token}x", "/%C3%A9"]:
        for path in ["", "boot.js", "icesonde.json", OBJECT]:
            assert launcher.send(f"{start}/{path}").status in (400, 403), (start, path)
    assert store.requests == []
    assert launcher.ask(OBJECT).text == "content"


def test_host_and_origin_must_be_the_launchers_own(on_s3, store):
    launcher = on_s3()
    own = f"127.0.0.1:{launcher.port}"
    refused = [
        {"Host": f"rebound.test:{launcher.port}"},
        {"Host": f"127.0.0.1.rebound.test:{launcher.port}"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"https://{own}"},
        {"Origin": "null"},
    ]
    for headers in refused:
        for path in ["", OBJECT]:
            reply = launcher.ask(path, headers=headers)
            assert (reply.status, reply.error["kind"]) == (403, "refused"), headers
    assert store.requests == []

    local = f"localhost:{launcher.port}"
    for headers in [{"Origin": f"http://{own}"}, {"Host": local, "Origin": f"http://{local}"}]:
        assert launcher.ask(OBJECT, headers=headers).status == 200


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="only Linux lists its sockets there")
def test_it_listens_only_on_loopback(launch):
    port = f":{launch().port:04X}"
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    addresses = [row[1].removesuffix(port) for row in rows if row[1].endswith(port) and row[3] == "0A"]
    assert [socket.inet_ntoa(bytes.fromhex(address)[::-1]) for address in addresses] == ["127.0.0.1"]


def test_only_named_buckets_are_reached(on_s3, store):
    launcher = on_s3("--allow", "s3://second/x")
    reply = launcher.ask("store/s3/other/k")
    assert (reply.error["kind"], reply.error["remedy"]) == ("not-named", "Restart the launcher with --allow s3://other")

    for path in [
        "store/s3/other/?list-type=2",
        "store/s3/lake/../other/k",
        "store/s3/lake/%2E%2E/other/k",
        "store/s3/lake/t%2F..%2F..%2Fother/k",
        "store/s3/lake%2F..%2Fother/k",
        "store/s3//k",
        "store/gs/lake/k",
        "store/azure/lake%40a.dfs.core.windows.net/k",
        f"store/file/root{__file__}",
        "store/http/lake/k",
        "catalog/prod/v1/config",
    ]:
        assert launcher.ask(path).status == 403, path
    assert store.requests == []
    assert launcher.ask("store/s3/second/k").status == 200


def test_a_redirect_is_not_followed(on_s3, store, stand_in):
    elsewhere = stand_in()
    store.answer = lambda request: Response(status=307, headers={"Location": elsewhere.url})
    reply = on_s3().ask(OBJECT)
    assert (reply.status, reply.headers["Location"], elsewhere.requests) == (400, None, [])


def test_nothing_is_written_without_allow_writes(on_s3, store):
    launcher = on_s3()
    for method, path in [("PUT", OBJECT), ("DELETE", OBJECT), ("POST", f"{OBJECT}?uploads"), ("PATCH", OBJECT)]:
        reply = launcher.ask(path, method, body=b"new")
        assert (reply.status, reply.error["remedy"]) == (403, "Restart the launcher with --allow-writes.")
    assert store.requests == []


def test_with_allow_writes_only_objects_are_written_and_with_only_the_pages_headers(on_s3, store):
    launcher = on_s3("--allow-writes")
    for method, path in [
        ("DELETE", "store/s3/lake/"),
        ("DELETE", "store/s3/lake//"),
        ("PUT", "store/s3/lake/?policy"),
        ("POST", "store/s3/lake/?delete"),
        ("GET", "store/s3/lake/?policy"),
        ("PUT", f"{OBJECT}?acl"),
        ("DELETE", f"{OBJECT}?versionId=1"),
        ("PUT", "store/s3/other/k"),
    ]:
        assert launcher.ask(path, method, body=b"x").status == 403, path
    assert store.requests == []

    wanted = {"If-Match": '"1"', "x-amz-meta-iceberg_properties_version": "0"}
    unwanted = {"x-amz-copy-source": "other/k", "x-amz-acl": "public-read", "Cookie": "a=b"}
    assert launcher.ask(OBJECT, "PUT", wanted | unwanted, b"new").status == 200
    (put,) = store.requests
    assert put.get_data() == b"new"
    assert {name: put.headers.get(name) for name in wanted | unwanted} == wanted | dict.fromkeys(unwanted)
    assert "x-amz-meta-iceberg_properties_version" in put.headers["Authorization"]


def test_an_object_never_runs_as_a_page_and_the_page_is_not_framed(on_s3, store):
    headers = {"Set-Cookie": "a=b", "Access-Control-Allow-Origin": "*"}
    store.answer = lambda request: Response("<script></script>", headers=headers, mimetype="text/html")
    launcher = on_s3()
    reply = launcher.ask(OBJECT)
    assert reply.headers.get_content_type() == "application/octet-stream"
    assert reply.headers["Content-Security-Policy"].startswith("sandbox")
    assert not set(headers) & set(reply.headers)
    assert launcher.ask("").headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_the_site_serves_no_file_outside_itself(launch):
    launcher = launch()
    assert launcher.ask("engine.wasm").headers["Content-Type"] == "application/wasm"
    for path in ["../cli.py", "%2E%2E/cli.py", "..%2Fcli.py", f"/{__file__}", "%00"]:
        assert launcher.ask(path).status in (400, 404), path


def test_no_secret_reaches_the_page_or_the_log(on_s3, store):
    def echo(code):
        def answer(request):
            quoted = f"{request.headers['Authorization']} {request.headers['X-Amz-Security-Token']}"
            return s3_error(403, code, f"<Message>{quoted}</Message><CanonicalRequest>{quoted}</CanonicalRequest>")

        return answer

    launcher = on_s3(AWS_SESSION_TOKEN="session-token-of-the-user")
    seen = launcher.ask("").text + launcher.ask("icesonde.json").text
    for code in ["AccessDenied", "SignatureDoesNotMatch"]:
        store.answer = echo(code)
        seen += launcher.ask(OBJECT).text
    store.server.stop()
    assert launcher.ask(OBJECT).error["kind"] == "unreachable"

    assert "AccessDenied" in seen and len(launcher.log.splitlines()) == 2
    for secret in [*KEYS.values(), "session-token-of-the-user", launcher.token]:
        assert secret not in seen + launcher.log


@pytest.mark.parametrize("location", ["s3://KEY:SECRET@lake/t", "abfss://c@a.dfs.core.windows.net/t?sv=1&sig=SECRET"])
def test_a_secret_in_the_location_is_refused_and_not_repeated(fails, location):
    assert "SECRET" not in fails(location)


def test_only_the_named_folder_is_read_and_none_is_written(launch, tmp_path):
    (tmp_path / "wh/t").mkdir(parents=True)
    (tmp_path / "wh/t/f").write_text("inside")
    (tmp_path / "wh-other").mkdir()
    (tmp_path / "wh-other/f").write_text("outside")
    (tmp_path / "wh/t/link").symlink_to(tmp_path / "wh-other")
    (tmp_path / "wh/t/loop").symlink_to(tmp_path / "wh")
    launcher = launch("wh", "--allow-writes")
    root = f"store/file/root{tmp_path}"

    assert launcher.ask(f"{root}/wh/t/f").text == "inside"
    for path in ["wh-other/f", "wh/../wh-other/f", "wh/%2e%2e/wh-other/f", "wh/t/link/f"]:
        assert launcher.ask(f"{root}/{path}").status == 403, path

    def listing(prefix, of=launcher):
        return of.ask(f"store/file/root/?list-type=2&prefix={str(tmp_path)[1:]}/{prefix}")

    # A listing that left out what is behind the link would have the page report those files as missing.
    remedy = f"Restart the launcher with --allow {tmp_path}/wh/t/link"
    assert listing("wh/").error["remedy"] == launcher.ask(f"{root}/wh/t/link/day=1/f").error["remedy"] == remedy
    assert listing("wh/", launch("wh", "--allow", "wh/t/link")).text.count("<Key>") == 2
    assert launcher.ask(f"{root}/data/day=1/hour=2/f").error["remedy"].endswith(f"--allow {tmp_path}/data")

    (tmp_path / "wh/t/file-link").symlink_to(tmp_path / "wh-other/f")
    direct = listing("wh/t/&delimiter=/").text
    assert "/file-link</Key></Contents>" in direct and "/link/</Prefix>" in direct
    assert [listing(prefix).status for prefix in ["", "wh", "wh/../", "wh/t/link/"]] == [403] * 4

    for method in ["PUT", "DELETE"]:
        assert "only reads a local folder" in launcher.ask(f"{root}/wh/t/f", method, body=b"new").error["detail"]
    assert (tmp_path / "wh/t/f").read_text() == "inside"
