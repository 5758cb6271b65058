"""Usage: driver.py ENDPOINT KEY SECRET, in an empty folder

Spark as another user of the ECS catalog s3://lake/wh, which it calls `iceberg`. Each line of input is a JSON list of a
function's name and its arguments, and each line of output its result.

Spark works on a local copy, through a JDBC catalog. Before each call both take on the store's files and pointers,
and after it the store takes on theirs.
"""

import json
import os
import re
import sys
import traceback
from pathlib import Path

import boto3
from mirror import Mirror
from pyspark.sql import SparkSession

CATALOG, DATABASE = "iceberg", "jdbc:derby:memory:catalog"
ROOT = Path.cwd() / "lake"
JARS = Path(os.environ["ICESONDE_SPARK"], "jars")
SETTINGS = {
    "spark.master": "local[1]",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraClassPath": f"{JARS}/*:{JARS}",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -Duser.timezone=UTC",
    "spark.local.dir": str(Path.cwd() / "spill"),
    "spark.log.level": "ERROR",
    "spark.sql.shuffle.partitions": "1",
    # As in Trino, so that a statement that depends on the session's zone shows it.
    "spark.sql.session.timeZone": "Asia/Kolkata",
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    f"spark.sql.catalog.{CATALOG}": "org.apache.iceberg.spark.SparkCatalog",
    f"spark.sql.catalog.{CATALOG}.type": "jdbc",
    f"spark.sql.catalog.{CATALOG}.uri": f"{DATABASE};create=true",
    f"spark.sql.catalog.{CATALOG}.warehouse": "s3://lake/wh",
    f"spark.sql.catalog.{CATALOG}.cache-enabled": "false",
    # The JDBC catalog cannot rename a table on Derby.
    "spark.sql.catalog.renaming": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.renaming.catalog-impl": "org.apache.iceberg.inmemory.InMemoryCatalog",
    "spark.hadoop.fs.s3.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
    "spark.hadoop.fs.viewfs.mounttable.lake.link./wh": (ROOT / "wh").as_uri(),
}

# Java shares this process's standard output, so the replies get it to themselves.
replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

endpoint, key_id, secret = sys.argv[1:]
client = boto3.Session(key_id, secret, region_name="us-east-1").client("s3", endpoint_url=endpoint)
mirror = Mirror(client, "lake", "wh", ROOT)
spark = SparkSession.builder.config(map=SETTINGS).getOrCreate()
java = spark._jvm
spark.sql(f"SHOW NAMESPACES IN {CATALOG}").collect()
database = java.java.sql.DriverManager.getConnection(DATABASE)


def pointer_of(namespace, name):
    return ROOT.joinpath("wh", *namespace.split("."), f"{name}.table")


def pointed():
    """Each table's metadata file, by its namespace and name."""
    tables = {}
    for path in (ROOT / "wh").rglob("*.table"):
        location = re.search(r"^iceberg_metadata_location=(.*)$", path.read_text(), re.MULTILINE)[1]
        tables[".".join(path.relative_to(ROOT / "wh").parts[:-1]), path.stem] = location.replace("\\", "")
    return tables


def load_catalog():
    database.createStatement().executeUpdate("DELETE FROM iceberg_tables")
    columns = "catalog_name, table_namespace, table_name, metadata_location"
    insert = database.prepareStatement(f"INSERT INTO iceberg_tables ({columns}) VALUES (?, ?, ?, ?)")
    for (namespace, name), location in pointed().items():
        for place, value in enumerate([CATALOG, namespace, name, location], 1):
            insert.setString(place, value)
        insert.executeUpdate()


def save_catalog():
    before = pointed()
    query = "SELECT table_namespace, table_name, metadata_location FROM iceberg_tables"
    rows = database.createStatement().executeQuery(query)
    while rows.next():
        namespace, name, location = (rows.getString(place) for place in (1, 2, 3))
        if before.pop((namespace, name), None) != location:
            pointer = pointer_of(namespace, name)
            pointer.parent.mkdir(parents=True, exist_ok=True)
            pointer.parent.with_name(f"{pointer.parent.name}.namespace").touch()
            pointer.write_text(f"iceberg_metadata_location={location}\n")
    for namespace, name in before:
        pointer_of(namespace, name).unlink()


def run(*statements):
    """Gives the last one's rows. What they set lasts only for them."""
    try:
        return [spark.sql(statement).collect() for statement in statements][-1]
    finally:
        spark.conf.set("spark.sql.session.timeZone", SETTINGS["spark.sql.session.timeZone"])
        spark.conf.unset("spark.sql.ansi.enabled")


def load(table):
    return java.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, f"{CATALOG}.{table}")


def delete_by_key(table, key, rows, spec_id=None):
    loaded = load(table)
    as_json = [{name: json.dumps(value) for name, value in row.items()} for row in rows]
    java.EqualityDeletes.commit(loaded, loaded.spec().specId() if spec_id is None else spec_id, key, as_json)


def delete_by_position(table, data_file, position):
    java.PositionDeletes.commit(load(table), data_file, position)


def commit_with_summary(table, summary):
    append = load(table).newAppend()
    for name, value in summary.items():
        append.set(name, value)
    append.commit()


held_compactions = {}


def begin_compaction(table):
    """Rewrites every file, and takes the commit back out of the catalog."""
    start = load(table).currentSnapshot()
    run(f"CALL {CATALOG}.system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))")
    loaded = load(table)
    snapshot = loaded.currentSnapshot()
    held_compactions[table] = start, snapshot.removedDataFiles(loaded.io()), snapshot.addedDataFiles(loaded.io())
    load_catalog()


def finish_compaction(table):
    """Commits it with the checks of Spark's RewriteDataFilesCommitManager."""
    start, removed, added = held_compactions.pop(table)
    rewrite = load(table).newRewrite()
    rewrite.validateFromSnapshot(start.snapshotId()).dataSequenceNumber(start.sequenceNumber())
    removed, added = java.java.util.ArrayList(removed), java.java.util.ArrayList(added)
    for file in removed:
        rewrite.deleteFile(file)
    for file in added:
        rewrite.addFile(file)
    rewrite.commit()


def iceberg_version():
    return java.org.apache.iceberg.IcebergBuild.version()


def answer(name, *arguments):
    mirror.pull()
    load_catalog()
    try:
        return globals()[name](*arguments)
    finally:
        save_catalog()
        mirror.push()


for line in sys.stdin:
    try:
        reply = {"result": answer(*json.loads(line))}
    except Exception:
        reply = {"error": traceback.format_exc()}
    print(json.dumps(reply, default=str), file=replies, flush=True)
spark.stop()
