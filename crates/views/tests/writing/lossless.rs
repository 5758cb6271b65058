//! A value arrives as it was, or its row and its column are named.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, Time64NanosecondArray};

use crate::harness::Store;
use crate::tables::parquet;

fn imported(csv: &str) -> Store {
    let store = Store::default();
    store.apply(
        "",
        "import-table",
        &[("name", "t"), ("source", &store.put_input("csv", csv))],
    );
    store
}

#[test]
fn an_empty_string_is_not_a_null() {
    assert_eq!(
        imported("id,a,b\n1,\"\",\n2,\"x\"\",\"\"\",\"\"\n").stored_rows("a b"),
        ["|∅", "x\",\"|"]
    );
    assert_eq!(
        imported("\"id\",\"a\"\r\n\"1\",\"\"\r\n\"\",\"x\"\r\n").stored_rows("id a"),
        ["1|", "∅|x"]
    );
}

#[test]
fn a_row_of_empty_cells_is_a_row_unless_it_only_pads_the_end_of_a_sheet() {
    assert_eq!(
        imported("a,b,c\n1,2,3\n,,\n\n4,5,6\n,,\n,,\n").stored_rows("a c"),
        ["1|3", "∅|∅", "4|6"]
    );
    assert_eq!(
        imported("a\nx\n\"\"\n \n\ny\n\"\"\n").stored_rows("a"),
        ["x", "", " ", "y", ""]
    );
    let long_padding = format!("a,b\n1,2\n3,4\n{}", ",\n".repeat(1_500_000));
    assert_eq!(imported(&long_padding).stored_rows("a"), ["1", "3"]);
}

#[test]
fn a_code_that_looks_like_a_number_keeps_its_spelling() {
    let store = imported("version,code,price,mass\n1.1,12e3,1.10,1.5e3\n1.10,7,2.25,0.25\n");
    assert_eq!(
        store.stored_rows("version code price mass"),
        ["1.1|12e3|1.10|1500.0", "1.10|7|2.25|0.25"]
    );
}

#[test]
fn an_offset_does_not_go_into_a_type_without_a_zone() {
    let store = Store::with_table("ts timestamp", &[]);
    let source = store.put_input("csv", "ts\n2026-03-01T01:00:00Z\n2026-03-01T01:00:00+09:00");
    store.assert_refused("t", "append", &[("source", &source)], "row 2, column ts");
    store.assert_refused(
        "t",
        "update",
        &[("set", "ts = '2026-03-01 01:00+09:00'"), ("where", "true")],
        "column ts",
    );
}

#[test]
fn a_json_object_with_two_values_for_one_name_is_refused() {
    let store = Store::with_table("m map<string, int>", &[]);
    let source = store.put_input("jsonl", r#"{"m": {"a": 1, "a": 2}}"#);
    store.assert_refused("t", "append", &[("source", &source)], "two values for a");
}

#[test]
fn an_insert_of_a_whole_file_reads_it_for_the_tables_types() {
    let store = Store::with_table("version string, note string", &[]);
    let source = store.put_input("csv", "a,b\n1.1,NA\n1.25,7\n");
    store.apply(
        "t",
        "sql",
        &[(
            "statement",
            &format!("INSERT INTO t SELECT * FROM '{source}'"),
        )],
    );
    assert_eq!(store.stored_rows("version note"), ["1.1|NA", "1.25|7"]);
}

#[test]
fn what_would_be_stored_as_something_else_is_refused() {
    for (kind, json, reason) in [
        (
            "map<int, int>",
            r#"{"1": 1, "01": 2}"#,
            "row 1, column x: the map has a duplicate key",
        ),
        ("string", r#""hi \ud83d""#, "half of a character"),
        ("float", "16777217.0", "row 1, column x"),
    ] {
        let store = Store::with_table(&format!("x {kind}"), &[]);
        store.assert_refused(
            "t",
            "append",
            &[(
                "source",
                &store.put_input("jsonl", format!(r#"{{"x": {json}}}"#)),
            )],
            reason,
        );
    }
    let store = Store::default();
    let times = RecordBatch::try_from_iter([(
        "at",
        Arc::new(Time64NanosecondArray::from(vec![1_234_567_891])) as ArrayRef,
    )]);
    for (source, reason) in [
        (
            store.put_input("parquet", parquet(&times.unwrap())),
            "column at has times with nanoseconds",
        ),
        (
            store.put_input("csv", "name\nSmith, John\nLee, Ann\nKim, Bo\n"),
            "line 2 has 2 cells",
        ),
    ] {
        store.assert_refused(
            "",
            "import-table",
            &[("name", "t"), ("source", &source)],
            reason,
        );
    }
}
