//! These tests cover what the page must not offer, write or leave unsaid.

use icesonde_core::Cause;
use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::{Block, Topic};
use serde_json::json;

use crate::support::assert_matches;
use crate::support::catalog::TestCatalog;
use crate::support::diagnosis::Diagnosis;

const TABLE: Option<&str> = Some("db.t");

fn statements(diagnosis: &Diagnosis, engine: Engine) -> String {
    let statements = diagnosis.blocks().filter_map(|block| {
        if let Block::Statements(statements) = block {
            Some(statements)
        } else {
            None
        }
    });
    statements
        .map(|statements| statements.for_engine(engine).text())
        .collect()
}

#[test]
fn athena_is_given_no_vacuum() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    catalog.peer(json!(["put", "wh/db/t/data/orphan.parquet", "x", 9]));
    let table = catalog.open("db.t");
    for topic in [Topic::Retention, Topic::Storage] {
        let diagnosis = table.diagnose(topic, &[("set.age", "0s")]);
        assert_matches(statements(&diagnosis, Engine::Spark), "^CALL");
        assert_eq!(statements(&diagnosis, Engine::Athena), "");
    }
}

#[test]
fn a_table_that_lacks_a_live_file_is_not_expired() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    let path = catalog
        .open("db.t")
        .sql("SELECT file_path FROM t.files")
        .rows[0][0]
        .clone()
        .unwrap();
    catalog.remove(&path);
    assert_matches(
        catalog
            .refusal(TABLE, "expire-snapshots", &[("age", "0s")])
            .to_string(),
        "roll back",
    );
    let table = catalog.open("db.t");
    assert_eq!(
        statements(
            &table.diagnose(Topic::Retention, &[("set.age", "0s")]),
            Engine::Spark
        ),
        ""
    );
}

#[test]
fn a_table_of_nessies_has_no_orphans() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    catalog.peer(json!([
        "put",
        "wh/db/t/data/of-another-branch.parquet",
        "x",
        9
    ]));
    catalog.apply(TABLE, "set-properties", &[("set", "nessie.commit.id=abc")]);
    assert_matches(
        catalog.open("db.t").diagnose(Topic::Storage, &[]).text(),
        "No orphans are reported, because .*Nessie",
    );
}

#[test]
fn a_warehouse_of_folders_takes_no_pointer() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    for pointer in ["wh/db.namespace", "wh/db/t.table"] {
        catalog.remove(pointer);
    }
    let refusal = catalog.refusal(None, "create-namespace", &[("name", "new")]);
    assert!(
        refusal.cause == Cause::Refused && refusal.detail.contains("db.t"),
        "{refusal}"
    );
}

#[test]
fn a_delete_and_an_update_show_how_their_subquery_read_its_file() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    catalog.put("in/ids.csv", "Ids to go\n\nid,why\n1,a\n2,b\n");
    let condition = ("where", "id IN (SELECT id FROM 's3://lake/in/ids.csv')");
    for (action, values) in [
        ("delete", &[condition][..]),
        ("update", &[condition, ("set", "note = 'x'")]),
    ] {
        assert_matches(
            catalog.preview(TABLE, action, values).stage().text,
            "Line 1 of ids.csv is above the header",
        );
    }
}

#[test]
fn a_query_does_not_respell_a_csv_files_text_or_lose_a_later_files_column() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    catalog.put("in/notes.csv", "id,note\n1,1.1\n2,1.25\n");
    let query = "SELECT id, note FROM 's3://lake/in/notes.csv'";
    assert_matches(
        catalog
            .refusal(TABLE, "append", &[("query", query)])
            .to_string(),
        "column note: the query parses the column's text",
    );

    catalog.put("in/first.csv", "id\n1\n");
    catalog.put("in/second.csv", "id,email\n2,a@example.com\n");
    for name in ["first", "second"] {
        catalog.apply(
            None,
            "import-table",
            &[
                ("name", name),
                ("source", &format!("s3://lake/in/{name}.csv")),
            ],
        );
        catalog.put(
            &format!("both/{name}.parquet"),
            catalog.get(&catalog.keys(&format!("wh/{name}/data/"))[0]),
        );
    }
    catalog.apply(
        None,
        "import-table",
        &[
            ("name", "both"),
            ("query", "SELECT * FROM 's3://lake/both'"),
        ],
    );
    assert_eq!(
        catalog.read_by_both("both").columns,
        ["id long", "email string"]
    );
}

#[test]
fn values_of_mixed_spellings_are_each_stored_as_typed() {
    let catalog = TestCatalog::new();
    catalog.apply(
        None,
        "create-table",
        &[("name", "t"), ("columns", "n long, zip string")],
    );
    catalog.apply(
        Some("t"),
        "sql",
        &[(
            "statement",
            "INSERT INTO t VALUES (9007199254740993, '00501'), (1e3, 10001), (-1, NULL)",
        )],
    );
    let rows = [
        [Some("-1"), None],
        ["1000", "10001"].map(Some),
        ["9007199254740993", "00501"].map(Some),
    ];
    assert_eq!(
        catalog.read_by_both("t").rows,
        rows.map(|row| Vec::from(row.map(|cell| cell.map(str::to_owned))))
    );
}

#[test]
fn a_file_that_only_another_tables_branch_lists_is_not_deleted() {
    let catalog = TestCatalog::new();
    catalog.make_table("db.t", 2);
    let other = Some("db.other");
    catalog.apply(
        None,
        "create-table",
        &[
            ("name", "db.other"),
            ("columns", "id long"),
            ("properties", "write.data.path=s3://lake/wh/db/t/other"),
        ],
    );
    catalog.apply(
        other,
        "append",
        &[("into", "*"), ("query", "VALUES (1), (2)")],
    );
    catalog.apply(other, "create-branch", &[("name", "dev")]);
    catalog.apply(other, "set-properties", &[("remove", "write.data.path")]);
    catalog.apply(other, "update", &[("set", "id = 3"), ("where", "id = 1")]);
    let file = catalog.keys("wh/db/t/other/").remove(0);
    catalog.peer(json!(["put", file, "x", 9]));
    let listed = catalog.propose(TABLE, "remove-orphans", &[]).unwrap();
    assert_matches(listed.stage().text, "db.other uses a file on the list");
}
