"""The fronts for REST, SQL and Hive catalogs. The browser tests have Glue."""

import gzip
import json
import socket
import sqlite3
import threading
from types import SimpleNamespace

import pytest
from conftest import KEYS, s3_error
from hive_metastore import ThriftHiveMetastore, ttypes
from pyiceberg.catalog.sql import SqlCatalog
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport import TSocket, TTransport
from werkzeug import Response

TABLE = "catalog/prod/v1/namespaces/db/tables/t"
ASKS = {"X-Iceberg-Access-Delegation": "vended-credentials"}
# PyIceberg itself reads neither this version nor these members.
METADATA = '{"format-version": 4, "current-snapshot-id": 9007199254740993, "not-known": [1.10]}'


@pytest.fixture
def configure(tmp_path):
    def write(**properties):
        lines = "".join(f"    {name}: '{value}'\n" for name, value in properties.items())
        (tmp_path / ".pyiceberg.yaml").write_text(f"catalog:\n  prod:\n{lines}")

    return write


@pytest.fixture
def rest(stand_in, store, configure):
    """A catalog with OAuth2 and one table, whose every load vends new keys. `access(n)` gives the nth grant."""
    catalog = stand_in()
    state = SimpleNamespace(server=catalog, tokens=0, loads=0, quirk=lambda request: None)

    def vended(number):
        keys = {"s3.access-key-id": f"VENDED{number}", "s3.secret-access-key": "vended-secret"}
        return {"storage-credentials": [{"prefix": "s3://lake/t", "config": keys}]}

    def answer(request):
        if (reply := state.quirk(request)) is not None:
            return reply
        if request.path == "/v1/oauth/tokens":
            state.tokens += 1
            return {"access_token": f"catalog-token-{state.tokens}", "token_type": "bearer"}
        if request.headers.get("Authorization") != f"Bearer catalog-token-{state.tokens}":
            return Response(status=401)
        if request.path == "/v1/config":
            return {
                "defaults": {"s3.endpoint": store.url, "s3.session-token": "config-secret"},
                "overrides": {"prefix": "p"},
            }
        metadata = {"location": "s3://lake/t", "properties": {"write.data.path": "s3://data/t"}} | json.loads(METADATA)
        table = {
            "metadata-location": "s3://lake/t/metadata/1.json",
            "metadata": metadata,
            "config": {"token": "own-secret"},
        }
        if "X-Iceberg-Access-Delegation" in request.headers:
            state.loads += 1
            return table | state.access(state.loads)
        return table

    state.access = vended
    catalog.answer = answer
    configure(uri=catalog.url, credential="reader:client-secret")
    return state


def grant_of(reply):
    return {"Icesonde-Grant": reply.json["config"]["launcher.grant"]}


def test_what_a_rest_catalog_vends_stays_in_the_launcher_and_is_renewed(launch, rest, store):
    launcher = launch("--catalog", "prod", "db.t")
    assert launcher.url.endswith("#uri=launcher://prod&sql-catalog=prod&open=db.t")
    assert launcher.ask("store/s3/lake/t/f").error["kind"] == "not-named"

    config, table = launcher.ask("catalog/prod/v1/config"), launcher.ask(TABLE, headers=ASKS)
    assert table.json["metadata"]["current-snapshot-id"] == 9007199254740993
    assert not any(word in config.text + table.text for word in ["secret", "VENDED", "token"])
    launcher.ask(f"{TABLE}?snapshots=refs")

    # The catalog's token runs out together with the keys.
    rest.tokens += 1
    store.answer = lambda request: (
        s3_error(400, "ExpiredToken") if "VENDED1" in request.headers["Authorization"] else Response("content")
    )
    assert launcher.ask("store/s3/lake/t/f", headers=grant_of(table)).text == "content"
    assert "Credential=VENDED2/" in store.requests[-1].headers["Authorization"]
    assert "X-Amz-Security-Token" not in store.requests[-1].headers
    assert launcher.log == ""


@pytest.mark.parametrize(
    ("configured", "shown"),
    [
        ({"s3.server-side-encryption": "aws:kms", "s3.sse-kms-key-id": "id"}, 2),
        ({"s3.sse.type": "kms", "s3.sse.key": "id"}, 2),
        ({"s3.sse.type": "custom", "s3.sse.key": "the-key-itself"}, 1),
    ],
)
def test_the_page_is_told_how_to_encrypt_but_never_a_customers_key(launch, rest, configure, configured, shown):
    configure(uri=rest.server.url, credential="reader:client-secret", **configured)
    config = launch("--catalog", "prod").ask(TABLE, headers=ASKS).json["config"]
    assert [item for item in config.items() if item[0] != "launcher.grant"] == list(configured.items())[:shown]


def test_where_nothing_is_vended_the_users_login_signs_for_the_buckets_that_the_table_names(launch, rest, store):
    launcher = launch("--catalog", "prod", **KEYS)
    grant = grant_of(launcher.ask(TABLE, headers=ASKS))
    assert [launcher.ask(f"store/s3/{bucket}/t/f", headers=grant).status for bucket in ("data", "other")] == [200, 403]
    (request,) = store.requests
    assert f"Credential={KEYS['AWS_ACCESS_KEY_ID']}/" in request.headers["Authorization"]


def test_remote_signing_follows_a_signer_that_expires_but_not_to_another_host(launch, rest, store, stand_in):
    def sign(request):
        if request.path == "/sign/1":
            return Response(status=400)
        if request.path == "/sign/2":
            return {"uri": json.loads(request.data)["uri"], "headers": {"Authorization": ["remotely"]}}

    signing = {"s3.remote-signing-enabled": "true"}
    rest.access = lambda number: {"config": signing | {"s3.signer.endpoint": f"sign/{number}"}}
    rest.quirk = sign
    launcher = launch("--catalog", "prod")
    assert launcher.ask("store/s3/lake/t/f", headers=grant_of(launcher.ask(TABLE, headers=ASKS))).text == "content"
    assert store.requests[0].headers["Authorization"] == "remotely"

    elsewhere = stand_in()
    rest.access = lambda number: {"config": signing | {"s3.signer.uri": elsewhere.url}}
    reply = launcher.ask("store/s3/lake/t/f", headers=grant_of(launcher.ask(TABLE, headers=ASKS)))
    assert (reply.error["kind"], elsewhere.requests) == ("not-named", [])


def test_the_users_token_does_not_go_to_a_store_that_only_the_catalog_names(launch, rest, configure, stand_in):
    own, named = stand_in(), stand_in()
    own_settings = {"gcs.oauth2.token": "own-token", "gcs.service.host": own.url}
    configure(uri=rest.server.url, credential="reader:client-secret", warehouse="gs://lake", **own_settings)
    rest.access = lambda number: {"config": {"gcs.service.host": named.url}}
    launcher = launch("--catalog", "prod")
    launcher.ask("store/gs/lake/f", headers=grant_of(launcher.ask(TABLE, headers=ASKS)))
    assert (len(own.requests), named.requests) == (1, [])


def test_a_rest_catalog_gets_only_the_pages_calls_and_changes_only_with_allow_writes(launch, rest):
    reader, writer = launch("--catalog", "prod"), launch("--catalog", "prod", "--allow-writes")
    rest.server.requests.clear()
    assert [reader.ask(TABLE, method, body=b"{}").status for method in ("POST", "DELETE")] == [403, 403]
    for method, path in [
        ("GET", f"{TABLE}/credentials"),
        ("POST", f"{TABLE}/sign"),
        ("POST", "catalog/prod/v1/oauth/tokens"),
        ("GET", "catalog/prod/v1/namespaces/../../management"),
        ("GET", "catalog/prod/v1/namespaces/%2E%2E/tables/%2E%2E"),
        ("GET", "catalog/prod/v1/namespaces/..%2F..%2Fmanagement"),
        ("DELETE", "catalog/prod/v1/namespaces/db/views/v"),
        ("GET", "catalog/other/v1/config"),
    ]:
        assert writer.ask(path, method, body=b"{}").status == 403, path
    assert rest.server.requests == []

    assert writer.ask(TABLE, "POST", body=b'{"updates": []}').json == {}
    writer.ask(f"{TABLE}?purgeRequested=true", "DELETE")
    sent = [(request.method, request.target, request.data) for request in rest.server.requests]
    path = "/v1/p/namespaces/db/tables/t"
    assert sent == [("POST", path, b'{"updates": []}'), ("DELETE", f"{path}?purgeRequested=false", b"")]


def test_a_rest_catalogs_refusal_keeps_its_status_and_loses_its_secrets(launch, rest, fails):
    launcher = launch("--catalog", "prod", "--allow-writes")
    for status in (404, 409, 503):
        error = json.dumps({"error": {"message": "for catalog-token-2 and client-secret", "stack": ["client-secret"]}})
        rest.quirk = lambda request, status=status, error=error: Response(error, status)
        reply = launcher.ask(TABLE, "POST", body=b"{}")
        assert (reply.status, reply.json) == (status, {"error": {"message": "for … and …"}})

    rest.quirk = lambda request: Response('{"error": "invalid_client", "error_description": "client-secret"}', 401)
    line = fails("--catalog", "prod")
    assert "run icesonde --catalog prod" in line and "client-secret" not in line


@pytest.fixture
def pointer(tmp_path):
    """A table's metadata location in a local folder."""
    (tmp_path / "t/metadata").mkdir(parents=True)
    (tmp_path / "t/metadata/1.gz.metadata.json").write_bytes(gzip.compress(METADATA.encode()))
    return f"file://{tmp_path}/t/metadata/1.gz.metadata.json"


def check_serves_pointer(launcher, pointer):
    assert launcher.ask("catalog/prod/v1/namespaces").json == {"namespaces": [["db"]]}
    assert launcher.ask("catalog/prod/v1/namespaces/db/tables").json["identifiers"] == [
        {"namespace": ["db"], "name": "t"}
    ]
    assert launcher.ask(TABLE).text == f'{{"metadata-location": "{pointer}", "metadata": {METADATA}}}'
    assert launcher.ask(f"{TABLE}-absent").status == 404
    for method in ("POST", "DELETE"):
        assert "commits only to REST and Dell ECS" in launcher.ask(TABLE, method, body=b"{}").error["detail"]


def test_a_sql_catalog_gives_its_current_pointer_and_is_never_written(launch, fails, configure, pointer, tmp_path):
    database = tmp_path / "catalog.db"
    configure(uri=f"sqlite:///{database}")
    assert "there is no SQLite database" in fails("--catalog", "prod") and not database.exists()

    SqlCatalog("prod", uri=f"sqlite:///{database}")
    with sqlite3.connect(database) as sql:
        sql.execute("INSERT INTO iceberg_tables VALUES ('prod', 'db', 't', ?, NULL, 'TABLE')", [pointer])
    stored = database.read_bytes()
    launcher = launch("--catalog", "prod", "--allow-writes")
    check_serves_pointer(launcher, pointer)
    assert database.read_bytes() == stored

    (tmp_path / "t/metadata/2.metadata.json").write_text('{"format-version": 2')
    with sqlite3.connect(database) as sql:
        sql.execute("UPDATE iceberg_tables SET metadata_location = ?", [f"{tmp_path}/t/metadata/2.metadata.json"])
    assert "2.metadata.json is not valid JSON" in launcher.ask(TABLE).error["detail"]


def fill_sql_catalog(configure, tmp_path, stored_name, location, **properties):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    configure(uri=uri, **properties)
    SqlCatalog(stored_name, uri=uri)
    with sqlite3.connect(tmp_path / "catalog.db") as sql:
        sql.execute("INSERT INTO iceberg_tables VALUES (?, 'db', 't', ?, NULL, 'TABLE')", [stored_name, location])


def test_a_sql_catalog_is_found_under_its_writers_spelling(launch, configure, pointer, tmp_path):
    fill_sql_catalog(configure, tmp_path, "Prod", pointer)
    check_serves_pointer(launch("--catalog", "prod"), pointer)


def test_a_sql_catalog_that_is_stored_under_another_name_says_which(launch, configure, pointer, tmp_path):
    fill_sql_catalog(configure, tmp_path, "spark", pointer)
    assert "no table in a catalog called prod, but has some in spark" in launch("--catalog", "prod").log


@pytest.mark.parametrize("start", ["", "./", "file:", "file://", "file://./"])
def test_a_relative_pointer_is_below_the_working_directory(launch, configure, pointer, tmp_path, start):
    fill_sql_catalog(configure, tmp_path, "prod", f"{start}t/metadata/1.gz.metadata.json")
    launcher = launch("--catalog", "prod")
    reply = launcher.ask(TABLE).json
    assert (reply["metadata-location"], reply["config"]) == (pointer, {"launcher.has-relative-paths": "true"})

    (tmp_path / "t").rename(tmp_path / "elsewhere")
    assert f"which is not below {tmp_path}" in launcher.ask(TABLE).error["detail"]


def test_refused_keys_from_the_configuration_name_its_file(launch, configure, store, tmp_path):
    keys = {"s3.endpoint": store.url, "s3.access-key-id": "OLD", "s3.secret-access-key": "old-secret"}
    fill_sql_catalog(configure, tmp_path, "prod", "s3://lake/t/metadata/1.metadata.json", **keys)
    store.answer = lambda request: s3_error(403, "InvalidAccessKeyId")
    assert "Replace the keys in .pyiceberg.yaml" in launch("--catalog", "prod").ask(TABLE).error["remedy"]


def test_a_rest_catalog_that_is_down_gets_a_plain_line(fails, configure):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        configure(uri=f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert "the catalog prod could not be read (no response)" in fails("--catalog", "prod")


def test_a_hive_metastore_gives_its_iceberg_tables(launch, fails, configure, pointer):
    tables = {
        "t": ttypes.Table("t", "db", parameters={"table_type": "ICEBERG", "metadata_location": pointer}),
        "plain": ttypes.Table("plain", "db", parameters={}),
    }

    def get_table(database, name):
        if name not in tables:
            raise ttypes.NoSuchObjectException(name)
        return tables[name]

    processor = ThriftHiveMetastore.Processor(
        SimpleNamespace(
            get_all_databases=lambda: ["db"],
            get_all_tables=lambda database: list(tables),
            get_table_objects_by_name=lambda database, names: [tables[name] for name in names],
            get_table=get_table,
        )
    )

    def serve(server):
        while True:
            client = TSocket.TSocket()
            try:
                client.setHandle(server.accept()[0])
                protocol = TBinaryProtocol(TTransport.TBufferedTransport(client))
                while True:
                    processor.process(protocol, protocol)
            except TTransport.TTransportException:
                client.close()
            except OSError:
                return

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=[server], daemon=True).start()
        configure(uri=f"thrift://127.0.0.1:{server.getsockname()[1]}")
        launcher = launch("--catalog", "prod", "--allow-writes")
        check_serves_pointer(launcher, pointer)
        assert "is not an Iceberg table" in launcher.ask("catalog/prod/v1/namespaces/db/tables/plain").error["detail"]
        server.shutdown(socket.SHUT_RDWR)
    assert "the catalog prod could not be read" in fails("--catalog", "prod")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("catalog:\n  prod:\n\ttoken: SECRET\n", "cannot read .pyiceberg.yaml, at line 3"),
        ("catalog:\n  dev:\n    token: SECRET\n", "Run icesonde --catalog with one of dev."),
        ("catalog:\r\n  prod:\r\n    token: SECRET\r\n", "no known type, or no uri"),
        ("catalog:\n  prod:\n    type: glue\n", "Run icesonde --catalog prod --region REGION"),
        ("catalog:\n  prod:\n    type: glue\n    client.profile-name: gone\n", "no AWS profile called gone"),
        ("catalog:\n  prod:\n    uri: postgresql://user:SECRET@127.0.0.1/db\n", "extra postgres"),
    ],
)
def test_each_mistake_in_the_configuration_gets_one_line_with_no_secret(fails, tmp_path, text, words):
    (tmp_path / ".pyiceberg.yaml").write_text(text)
    line = fails("--catalog", "prod")
    assert words in line and "SECRET" not in line
