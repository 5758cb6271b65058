//! Rows are deleted, updated and upserted, by copy-on-write and by merge-on-read.

use icesonde_protocol::change::ChangeState;
use icesonde_spec::manifest::FileFormat;
use serde_json::json;

use crate::harness::{Refusal, Store, commit};

fn table(version: &str, properties: &str) -> Store {
    let options = [
        ("format-version", version),
        ("properties", properties),
        ("partitioning", "part"),
    ];
    let store = Store::with_table("id long not null, part int, note string", &options);
    store.append("id,part,note\n1,0,a\n2,0,b\n3,0,c\n4,1,d\n5,1,e");
    store
}

fn statement(store: &Store, sql: &str) -> String {
    store.apply("t", "sql", &[("statement", sql)]).text
}

#[test]
fn the_tables_mode_chooses_the_way_and_both_costs_are_shown() {
    let store = table("2", "write.delete.mode=merge-on-read");
    let (_, stage) = store
        .propose("t", "delete", &[("where", "id = 2")])
        .unwrap();
    for words in [
        "Delete 1 row",
        "is merge-on-read, as set by the table property write.delete.mode",
        "copy-on-write | 1 file",
        "≈ 2 |",
        "1 position delete file",
    ] {
        assert!(stage.text.contains(words), "{}", stage.text);
    }
    statement(&store, "DELETE FROM t WHERE id = 2");
    assert_eq!(
        (
            store.file_counts(),
            &store.last_snapshot()["summary"]["operation"]
        ),
        ((2, 1), &json!("delete"))
    );
    statement(
        &store,
        "update T as o set note = 'it''s '''', ok' -- why\nwhere o.id = 1;",
    );
    assert_eq!(
        (
            store.file_counts(),
            &store.last_snapshot()["summary"]["operation"]
        ),
        ((2, 0), &json!("overwrite"))
    );
    assert_eq!(
        store.sorted_rows("id note"),
        ["1|it's '', ok", "3|c", "4|d", "5|e"]
    );
    statement(&store, "DELETE FROM t WHERE part = 1");
    assert_eq!(store.file_counts(), (1, 0));
}

#[test]
fn a_new_vector_takes_in_the_earlier_deletes_of_its_file() {
    let store = table("2", "write.delete.mode=merge-on-read");
    store.append("id,part\n6,2\n7,2\n8,2\n9,2");
    statement(&store, "DELETE FROM t WHERE id = 6");
    store.edit("t", |metadata| {
        metadata["format-version"] = 3.into();
        metadata["next-row-id"] = 0.into();
    });
    for id in [7, 8] {
        statement(&store, &format!("DELETE FROM t WHERE id = {id}"));
        let contents = store.contents();
        let deletes = Vec::from_iter(contents.delete_files().iter().map(|entry| {
            (
                contents.file(*entry).format,
                contents.file(*entry).record_count,
            )
        }));
        assert_eq!(deletes, [(FileFormat::Puffin, Some(id - 5))]);
    }
    assert_eq!(store.sorted_rows("id"), ["1", "2", "3", "4", "5", "9"]);
}

#[test]
fn a_changed_row_keeps_its_id_and_a_copied_one_its_sequence_number_too() {
    for mode in ["copy-on-write", "merge-on-read"] {
        let store = table("3", "");
        store.apply(
            "t",
            "update",
            &[
                ("set", "note = NULL, part = 1"),
                ("where", "id = 2"),
                ("mode", mode),
            ],
        );
        let source = store.put_input("csv", "id,part,note\n4,1,new\n6,1,f");
        let (session, stage) = store
            .propose(
                "t",
                "upsert",
                &[("source", &source), ("key", "id"), ("mode", mode)],
            )
            .unwrap();
        assert!(
            stage.text.contains("Rows updated: 1") && stage.text.contains("Rows inserted: 1"),
            "{}",
            stage.text
        );
        commit(&session);
        store.apply("t", "optimize", &[("kind", "full")]);
        let rows = store.sorted_rows("id note _last_updated_sequence_number _row_id");
        assert_eq!(
            rows[..5],
            ["1|a|1|0", "2|∅|2|1", "3|c|1|2", "4|new|3|3", "5|e|1|4"]
        );
        assert!(
            rows[5]
                .strip_prefix("6|f|3|")
                .unwrap()
                .parse::<i64>()
                .unwrap()
                > 4
        );
    }
}

#[test]
fn a_commit_that_may_touch_the_same_rows_stops_it_and_another_does_not() {
    type Rival = fn(&Store);
    let rivals: [(Rival, Option<&str>); 8] = [
        (
            |store| {
                store.append("id,part\n2,7");
            },
            Some("whose rows may match"),
        ),
        (
            |store| {
                store.append("id,part\n9,0");
            },
            None,
        ),
        (
            |store| {
                store.apply(
                    "t",
                    "delete",
                    &[("where", "id = 3"), ("mode", "merge-on-read")],
                );
            },
            Some("added this delete file"),
        ),
        (
            |store| {
                store.apply(
                    "t",
                    "delete",
                    &[("where", "id = 4"), ("mode", "merge-on-read")],
                );
            },
            None,
        ),
        (
            |store| store.delete_by_key(&[2], 0, &[0]),
            Some("added this delete file"),
        ),
        (
            |store| {
                store.apply("t", "optimize", &[("kind", "sort"), ("by", "id")]);
            },
            Some("removed this file, or changed"),
        ),
        (
            |store| {
                store.apply(
                    "t",
                    "optimize",
                    &[("kind", "sort"), ("by", "id"), ("partitions", "part=1")],
                );
            },
            None,
        ),
        (
            |store| {
                store.edit("t", |metadata| {
                    metadata["format-version"] = 3.into();
                    metadata["next-row-id"] = 0.into();
                })
            },
            Some("format version"),
        ),
    ];
    for (rival, words) in rivals {
        for mode in ["copy-on-write", "merge-on-read"] {
            let store = table("2", "");
            let (session, _) = store
                .propose(
                    "t",
                    "update",
                    &[("set", "note = 'x'"), ("where", "id = 2"), ("mode", mode)],
                )
                .unwrap();
            rival(&store);
            store.apply("t", "set-properties", &[("set", "seen=1")]);
            let before = store.names("s3://demo");
            let stage = commit(&session);
            match words {
                Some(words) => {
                    assert!(
                        stage.text.contains(words) && store.names("s3://demo") == before,
                        "{}",
                        stage.text
                    )
                }
                None => assert!(
                    store.sorted_rows("id note").contains(&"2|x".to_owned()),
                    "{}",
                    stage.text
                ),
            }
        }
    }
}

#[test]
fn what_is_unclear_is_refused_with_its_cause() {
    let refusals: [Refusal; 22] = [
        ("delete", &[], "or true for every row"),
        ("delete", &[("where", "idd = 1")], "there is no column idd"),
        ("delete", &[("where", "id = 1) OR (true")], "brackets"),
        (
            "delete",
            &[("where", "id = 1"), ("mode", "merge-on-read")],
            "version 1 has no delete files",
        ),
        (
            "update",
            &[("set", "id = NULL"), ("where", "true")],
            "column id: the value is null",
        ),
        (
            "update",
            &[("set", "part = 1.5"), ("where", "true")],
            "\"1.5\" does not fit the type int",
        ),
        (
            "update",
            &[("set", "part = 1, PART = 2"), ("where", "true")],
            "set twice",
        ),
        (
            "sql",
            &[("statement", "DELETE FROM t WHERE")],
            "the condition is missing",
        ),
        (
            "sql",
            &[("statement", "DELETE FROM t WHER")],
            "WHERE was expected",
        ),
        (
            "sql",
            &[("statement", "DELETE FROM t WHRE id = 1")],
            "WHERE was expected",
        ),
        (
            "sql",
            &[("statement", "DELETE FROM t; DELETE FROM u")],
            "more than one statement",
        ),
        ("sql", &[("statement", "DELETE FROM u")], "no table u"),
        (
            "sql",
            &[("statement", "INSERT OVERWRITE t SELECT 1")],
            "INSERT INTO",
        ),
        (
            "sql",
            &[(
                "statement",
                "CREATE TABLE u PARTITIONED BY (id % 10) AS SELECT 1 AS id",
            )],
            "no transform for a remainder",
        ),
        (
            "sql",
            &[(
                "statement",
                "CREATE TABLE u (id long) TBLPROPERTIES ('a' = 'b' 'c' = 'd')",
            )],
            "'name' = 'value' was expected",
        ),
        (
            "sql",
            &[(
                "statement",
                "CREATE TABLE u (id long) TBLPROPERTIES ('a' = 'b', 'a' = 'c')",
            )],
            "a is given two values",
        ),
        (
            "sql",
            &[("statement", "truncate table t")],
            "Write DELETE FROM",
        ),
        (
            "sql",
            &[("statement", "CALL system.rewrite_data_files('t')")],
            "under Change to compact",
        ),
        (
            "sql",
            &[("statement", "INSERT INTO TABLE u SELECT 1")],
            "no table u",
        ),
        (
            "sql",
            &[("statement", "INSERT INTO t PARTITION (part = 1) SELECT 1")],
            "a PARTITION clause",
        ),
        (
            "sql",
            &[(
                "statement",
                "UPDATE t SET note = u.note FROM u WHERE u.id = t.id",
            )],
            "Use a subquery",
        ),
        (
            "sql",
            &[("statement", "UPDATE t SET note = ‘x’")],
            "curly quote",
        ),
    ];
    let store = table("1", "");
    for (action, values, words) in refusals {
        store.assert_refused("t", action, values, words);
    }
    for (csv, words) in [
        (
            "id,part,note\n1,0,a\n2,0,a\n1,0,b",
            "row 3, column id, part: an earlier row has the same key",
        ),
        (
            "id,part,note\n1,,a",
            "row 1, column part: the value is null, but the column is part of the key",
        ),
        ("id,part\n1,0", "an upsert replaces entire rows"),
    ] {
        store.assert_refused(
            "t",
            "upsert",
            &[
                ("source", &store.put_input("csv", csv)),
                ("key", "id, part"),
            ],
            words,
        );
    }
    let (_, stage) = store
        .propose("t", "delete", &[("where", "id > 1"), ("limit", "100")])
        .unwrap();
    assert!(
        stage.state == ChangeState::Refused
            && stage
                .text
                .contains(r#"Trino: DELETE FROM t WHERE "id" > 1;"#),
        "{}",
        stage.text
    );
}

#[test]
fn a_statement_creates_a_table_with_its_partitioning_and_properties() {
    let store = table("2", "");
    statement(
        &store,
        "CREATE TABLE u (id long, ts timestamp) USING iceberg PARTITIONED BY (day(ts), \
         bucket(4, id)) TBLPROPERTIES ('format-version' = '3', 'a' = 'b, c')",
    );
    let metadata = store.metadata("u");
    assert_eq!(
        (&metadata["format-version"], &metadata["properties"]),
        (&json!(3), &json!({ "a": "b, c" }))
    );
    assert_eq!(
        metadata["partition-specs"][0]["fields"][1]["transform"],
        "bucket[4]"
    );
}

#[test]
fn a_statement_stores_each_property_as_sql_reads_it() {
    let store = table("2", "");
    statement(
        &store,
        "CREATE TABLE u (id long) TBLPROPERTIES (\"format-version\" = 1, 'comment' = 'it''s', \
         'a=b' = '\"two\nlines\" ', write.format.default = parquet)",
    );
    let metadata = store.metadata("u");
    assert_eq!(metadata["format-version"], 1);
    assert_eq!(
        metadata["properties"],
        json!({ "comment": "it's", "a=b": "\"two\nlines\" ", "write.format.default": "parquet" })
    );
}

#[test]
fn a_delete_shows_its_condition_and_some_of_its_rows() {
    let store = Store::with_table("id int, note string", &[]);
    store.append("id,note\n1,stays\n2,goes\n3,remains");
    let text = store
        .propose("t", "delete", &[("where", "id = 2")])
        .unwrap()
        .1
        .text;
    assert_eq!(
        ["Where id = 2", "goes", "stays", "remains"].map(|words| text.contains(words)),
        [true, true, false, false]
    );
}
