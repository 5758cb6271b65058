"""What the launcher forwards to Trino, and under which login. tests/engines has it before the real one."""

import json
import re
from base64 import b64encode
from html import unescape

import pytest
from werkzeug import Response

STATEMENT = "trino/v1/statement"
NEXT = f"{STATEMENT}/queued/20260101_000000_00001_abcde/y0f3/1"


@pytest.fixture
def trino(stand_in):
    server = stand_in()
    server.answer = lambda request: {"id": "q"}
    return server


def told_to_page(launcher):
    return json.loads(unescape(re.search('name="icesonde-launcher" content="(.*?)"', launcher.ask("").text)[1]))


def test_the_launcher_adds_the_login_and_the_page_cannot_choose_another(launch, trino):
    launcher = launch("--trino", f"{trino.url}/ui/", "--trino-user", "ana", TRINO_PASSWORD="pä:ss word")
    from_page = {"X-Trino-User": "admin", "Authorization": "Bearer other", "X-Trino-Role": "system=ALL"}
    trino.answer = lambda request: Response("{}", headers={"X-Trino-Set-Session": "a=1", "Set-Cookie": "c=1"})
    reply = launcher.ask(STATEMENT, "POST", from_page | {"X-Trino-Session": "a=0"}, "SELECT 'é'".encode())

    [sent] = trino.requests
    assert (sent.method, sent.target, sent.get_data(as_text=True)) == ("POST", "/v1/statement", "SELECT 'é'")
    assert sent.headers["Authorization"] == f"Basic {b64encode('ana:pä:ss word'.encode('latin-1')).decode()}"
    assert {name: value for name, value in sent.headers if name.startswith("X-")} == {"X-Trino-Session": "a=0"}
    assert (reply.headers["X-Trino-Set-Session"], reply.headers["Set-Cookie"]) == ("a=1", None)
    assert told_to_page(launcher)["trino"]["label"] == f"{trino.url}, as ana"
    assert "engine=trino" in launcher.url and "ss word" not in launcher.ask("").text + launcher.log


def test_a_token_needs_no_user_and_a_user_no_secret(launch, trino):
    launch("--trino", trino.url, TRINO_TOKEN="Bearer a.b.c\n").ask(NEXT)
    launch("--trino", trino.url.removeprefix("http://"), USER="ben").ask(NEXT, "DELETE")
    logins = [(one.method, one.headers.get("Authorization"), one.headers.get("X-Trino-User")) for one in trino.requests]
    assert logins == [("GET", "Bearer a.b.c", None), ("DELETE", None, "ben")]


def test_without_allow_writes_only_queries_are_forwarded(launch, trino):
    launcher = launch("--trino", trino.url)
    changes = [
        "ALTER TABLE t EXECUTE optimize",
        "delete from t",
        "CALL system.rollback_to_snapshot('db', 't', 1)",
        "/* SELECT */ DROP TABLE t",
        "/* a */ DELETE /* b */ SELECT",
        "-- SELECT\rDELETE FROM t",
        "EXPLAIN ANALYZE INSERT INTO t SELECT 1",
        "ANALYZE t",
        "EXECUTE IMMEDIATE 'DROP TABLE t'",
        "",
    ]
    for sql in changes:
        assert (
            launcher.ask(STATEMENT, "POST", body=sql).error["remedy"] == "Restart the launcher with --allow-writes."
        ), sql
    assert trino.requests == []
    assert told_to_page(launcher)["trino"]["write-refusal"]["kind"] == "refused"

    for sql in ["-- why\n(select 1)", "WITH a AS (SELECT 1) TABLE a", "/**/VALUES 1", "EXPLAIN ANALYZE SELECT 1"]:
        assert launcher.ask(STATEMENT, "POST", body=sql).json == {"id": "q"}, sql


def test_with_allow_writes_trino_may_change_what_the_page_may_not(launch, trino, tmp_path):
    launcher = launch(tmp_path, "--trino", trino.url, "--allow-writes")
    assert launcher.ask(STATEMENT, "POST", body="DELETE FROM t").status == 200
    assert launcher.ask(f"store/file/root{tmp_path}/f", "PUT", body="x").status == 403
    assert "with writes allowed" in launcher.greeting and launcher.log == ""


def test_only_the_client_protocol_is_forwarded(launch, trino):
    launcher = launch("--trino", trino.url, "--allow-writes")
    others = [("GET", "v1/query"), ("PUT", "v1/info/state"), ("DELETE", "v1/statement/../query/q"), ("GET", "ui/")]
    for method, path in [*others, ("GET", "v1/statement/%2e%2e/query"), ("POST", "v1/statement/x")]:
        assert launcher.ask(f"trino/{path}", method).status == 404, path
    assert trino.requests == []


def test_failures_name_their_cause_and_quote_no_secret(launch, trino, stand_in):
    elsewhere = stand_in()
    launcher = launch("--trino", trino.url, TRINO_TOKEN="token-of-the-user")
    trino.answer = lambda request: Response(request.headers["Authorization"], 401)
    assert "TRINO_TOKEN" in launcher.ask(NEXT).error["remedy"]
    trino.answer = lambda request: Response(f"no: {request.headers['Authorization']}", 403)
    assert launcher.ask(NEXT).text == "no: Bearer …"
    trino.answer = lambda request: Response("", 307, {"Location": elsewhere.url})
    assert "redirects" in launcher.ask(NEXT).error["detail"]
    assert elsewhere.requests == [] and "token-of-the-user" not in launcher.log


def test_an_address_or_a_login_that_cannot_be_used_ends_the_launch(fails, trino):
    for address in ["jdbc:trino://127.0.0.1:1", "http://ana:secret@127.0.0.1:1", "127.0.0.1:port"]:
        line = fails("--trino", address)
        assert "not a web address" in line and "secret" not in line
    assert "unencrypted" in fails("--trino", "http://trino.invalid", TRINO_PASSWORD="secret")
    assert "both set" in fails("--trino", trino.url, TRINO_PASSWORD="secret", TRINO_TOKEN="token")
    assert "Latin-1" in fails("--trino", trino.url, TRINO_PASSWORD="密码")
    assert "Add --trino" in fails("--trino-user", "ana")
