//! Rows are appended, tables are created from rows, and existing files are added to a table.

use std::sync::Arc;

use apache_avro::Reader;
use arrow::array::{
    ArrayRef, DurationSecondArray, Int32Array, Int64Array, RecordBatch, StringArray,
    Time64NanosecondArray, TimestampNanosecondArray,
};
use icesonde_client::write_request::{MultipartStep, WriteRequest};
use icesonde_core::{Cause, Problem};
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_transaction::write_env::MemoryLimits;
use icesonde_views::ChangeSession;
use serde_json::{Value as Json, json};

use crate::harness::{Store, advance, commit, lost_reply};
use crate::tables::parquet;

fn columns<const N: usize>(all: [(&str, ArrayRef); N]) -> Vec<u8> {
    parquet(&RecordBatch::try_from_iter(all).unwrap())
}

fn ints(values: &[i32]) -> ArrayRef {
    Arc::new(Int32Array::from(values.to_vec()))
}

fn entries(store: &Store) -> Vec<ManifestEntry> {
    let contents = store.contents();
    contents
        .manifests()
        .flat_map(|(listed, _)| {
            ManifestEntry::read_all(&store.read(&listed.manifest_path).unwrap()).unwrap()
        })
        .collect()
}

/// Commits a proposed change and returns what it reports, or else why it was not previewed.
fn outcome_text(proposed: Result<(ChangeSession, ChangeStage), Problem>) -> String {
    match proposed {
        Ok((session, _)) => commit(&session).text,
        Err(problem) => problem.to_string(),
    }
}

fn many_rows(count: u64) -> String {
    "id,s\n".to_owned()
        + &String::from_iter(
            (0..count).map(|id| format!("{id},{:x}\n", id.wrapping_mul(0x9e37_79b9_7f4a_7c15))),
        )
}

#[test]
fn a_value_is_taken_only_if_nothing_of_it_is_lost() {
    let cases = [
        ("int", "3.0", Some("3")),
        ("int", "1e3", Some("1000")),
        ("int", "\" -7 \"", Some("-7")),
        ("int", "3.5", None),
        ("int", "2147483648", None),
        ("int", "\".\"", None),
        ("int", "true", None),
        ("long", "9007199254740993", Some("9007199254740993")),
        ("double", "9007199254740993", None),
        ("double", "0.1", Some("0.1")),
        ("float", "1e39", None),
        ("float", "\"NaN\"", Some("NaN")),
        ("decimal(4, 2)", "12.5", Some("12.50")),
        ("decimal(4, 2)", "\"-.50\"", Some("-0.50")),
        ("decimal(4, 2)", "1.005", None),
        ("decimal(4, 2)", "100", None),
        (
            "decimal(38, 0)",
            "99999999999999999999999999999999999999",
            Some("99999999999999999999999999999999999999"),
        ),
        ("string", "1.50", Some("1.50")),
        ("string", "{\"b\": 1}", Some("{\"b\": 1}")),
        ("boolean", "\"TRUE\"", Some("true")),
        ("boolean", "2", None),
        ("date", "\"1969-12-31\"", Some("1969-12-31")),
        ("date", "\"2026-03-01 10:00\"", None),
        ("date", "20513", None),
        ("time", "\"10:00:01.5\"", Some("10:00:01.500")),
        (
            "timestamptz",
            "\"2026-03-01T10:00:00+02:00\"",
            Some("2026-03-01 08:00:00+00:00"),
        ),
        (
            "timestamp",
            "\"2026-03-01 10:00:00.000001000\"",
            Some("2026-03-01 10:00:00.000001"),
        ),
        ("timestamp", "\"2026-03-01 10:00:00.0000001\"", None),
        (
            "uuid",
            "\"F79C3E09-677C-4BBD-A479-3F349CB785E7\"",
            Some("f79c3e09-677c-4bbd-a479-3f349cb785e7"),
        ),
        ("uuid", "\"f79c\"", None),
        ("fixed[2]", "\"0x0aff\"", Some("0x0aff")),
        ("fixed[2]", "\"0x0a\"", None),
        ("list<int>", "[1, null]", Some("[1,null]")),
        ("list<int not null>", "[1, null]", None),
        ("list<int>", "7", None),
        (
            "map<int, string>",
            "{\"1\": 1.50, \"2\": null}",
            Some("{\"1\":\"1.50\",\"2\":null}"),
        ),
        ("map<int, string not null>", "{\"1\": null}", None),
        ("timestamp", "\"2026-03-01T01:00:00+09:00\"", None),
        (
            "timestamp",
            "\"2026-03-01T01:00:00Z\"",
            Some("2026-03-01 01:00:00"),
        ),
        ("date", "\"2026-03-01T09:00:00+09:00\"", None),
        ("map<int, string>", "{}", Some("{}")),
        ("map<int, string>", "{\"x\": \"y\"}", None),
        (
            "struct<a: int not null, b: date>",
            "{\"A\": 1}",
            Some("{\"a\":1,\"b\":null}"),
        ),
        (
            "struct<a: int not null, b: date>",
            "{\"b\": \"2026-01-01\"}",
            None,
        ),
        ("struct<a: int>", "{\"a\": 1, \"z\": 2}", None),
    ];
    for (kind, json, expected) in cases {
        let store = Store::with_table(&format!("id int, x {kind}"), &[]);
        let source = store.put_input(
            "jsonl",
            format!("{{\"id\": 1, \"x\": null}}\n{{\"id\": 2, \"x\": {json}}}"),
        );
        match expected {
            Some(expected) => {
                store.apply("t", "append", &[("source", &source)]);
                assert_eq!(store.stored_rows("x"), ["∅", expected], "{kind}");
            }
            None => store.assert_refused(
                "t",
                "append",
                &[("source", &source)],
                "0.jsonl: row 2, column x",
            ),
        }
    }
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_gives_the_rows_of_a_clean_one() {
    let rows = ["007|1234.50|2026-03-14|NA", "1.5|∅|∅|x"];
    for csv in [
        "zip,price,day,note\n007,1234.5,2026-03-14,NA\n1.5,,,x\n",
        "\u{feff}Prices\r\n\r\nNOTE;Zip;Price;Day\r\nNA;007;1.234,50;14.03.2026\r\n\
         x;1.5;#N/A;\r\n;;;\r\n",
    ] {
        let store = Store::with_table(
            "zip string, price decimal(9, 2), day date, note string",
            &[],
        );
        store.append(csv);
        assert_eq!(store.stored_rows("zip price day note"), rows);
    }
    let store = Store::with_table("id int not null, day date", &[]);
    for (csv, words) in [
        (
            "id,day\n1,01/02/2026",
            "01/02/2026 could mean 2026-02-01 or 2026-01-02",
        ),
        (
            "id,day\n1,NA\n2,soon",
            "row 2, column day: \"soon\" does not fit the type date",
        ),
        (
            "id,day\n1,\n,2026-01-01",
            "row 2, column id: the value is null, but the column is required",
        ),
        ("id,dya\n1,2026-01-01", "the table has no column dya"),
        ("day\n2026-01-01", "missing the required column id"),
    ] {
        store.assert_refused(
            "t",
            "append",
            &[("source", &store.put_input("csv", csv))],
            words,
        );
    }
}

#[test]
fn every_transform_partitions_as_the_spec_has_it() {
    let fields = "bucket(16, id), truncate(10, id), truncate(3, s), bucket(16, u), truncate(50, \
         d), year(a), month(b), day(c), hour(e), r.`x y`, u, d";
    let kinds = "id int, s string, u uuid, d decimal(4, 2), a date, b date, c timestamp, e \
         timestamptz, r struct<`x y`: float>";
    for version in ["1", "2", "3"] {
        let store = Store::with_table(
            kinds,
            &[("partitioning", fields), ("format-version", version)],
        );
        let row = json!({
            "id": 34,
            "s": "ä/=berg",
            "u": "f79c3e09-677c-4bbd-a479-3f349cb785e7",
            "d": -10.65,
            "a": "1969-12-31",
            "b": "2017-11-16",
            "c": "1969-12-31 23:59:59", "e": "1970-01-02T01:30:00Z", "r": { "x y": 1.5 },
        });
        store.apply(
            "t",
            "append",
            &[(
                "source",
                &store.put_input("jsonl", format!("{row}\n{{\"id\": null}}")),
            )],
        );
        let mut read = Vec::new();
        for (manifest, _) in store.contents().manifests() {
            let bytes = store.read(&manifest.manifest_path).unwrap();
            read.extend(
                Reader::new(&bytes[..])
                    .unwrap()
                    .map(|entry| Json::try_from(entry.unwrap()).unwrap()["data_file"].take()),
            );
        }
        let tuple =
            |file: &Json| Json::from_iter(file["partition"].as_object().unwrap().values().cloned());
        assert_eq!(tuple(&read[0]), json!(vec![(); 12]));
        // The hashes are the spec's own examples. -1100 and -1065 are in two bytes each.
        let id_bucket = 2_017_239_379 % 16;
        let uuid_bucket = 1_488_055_340 % 16;
        let uuid = &row["u"];
        assert_eq!(
            tuple(&read[1]),
            json!([
                id_bucket,
                30,
                "ä/=",
                uuid_bucket,
                [251, 180],
                -1,
                574,
                -1,
                25,
                1.5,
                uuid,
                [251, 215]
            ])
        );
        assert!(
            read[1]["file_path"]
                .as_str()
                .unwrap()
                .contains("/id_trunc_10=30/s_trunc_3=___/")
        );
        assert_eq!(
            (
                store.matching_file_count("id = 34 AND d = -10.65"),
                store.matching_file_count("id = 35"),
                store.matching_file_count("s IS NULL")
            ),
            (1, 0, 1)
        );
    }
}

#[test]
fn metrics_are_cut_to_16_characters_unless_the_table_says_otherwise() {
    let properties =
        "write.metadata.metrics.column.cut=truncate(2)\nwrite.metadata.metrics.column.secret=none";
    let store = Store::with_table(
        "f double, s string, cut string, secret int",
        &[("properties", properties)],
    );
    store.append(
        "f,s,cut,secret\nNaN,a text that is longer than 16,abc,1\n-1.5,,z\u{10ffff}z,2\n2,b,b,3",
    );
    let metrics = entries(&store).remove(0).metrics;
    let bounds = |id| {
        [&metrics[&id].lower_bound, &metrics[&id].upper_bound]
            .map(|bound| bound.clone().unwrap_or_default())
    };
    assert_eq!(bounds(1), [(-1.5_f64).to_le_bytes(), 2_f64.to_le_bytes()]);
    assert_eq!(bounds(2), ["a text that is l", "b"].map(str::as_bytes));
    assert_eq!(
        (bounds(3), metrics.contains_key(&4)),
        (["ab", "{"].map(Vec::from), false)
    );
    let counts = |id| {
        (
            metrics[&id].value_count,
            metrics[&id].null_value_count,
            metrics[&id].nan_value_count,
        )
    };
    assert_eq!(
        [1, 2].map(counts),
        [(Some(3), Some(0), Some(1)), (Some(3), Some(1), None)]
    );
    assert!(metrics.values().all(|column| column.column_size > Some(0)));
}

#[test]
fn a_new_table_takes_the_inferred_types_and_those_that_are_given() {
    let store = Store::default();
    let source = store.put_input(
        "jsonl",
        r#"{"id": 1, "ts": "2026-03-01T10:00:00Z", "tags": ["a"], "none": null}"#,
    );
    let values = [
        ("name", "t"),
        ("source", &source),
        ("columns", "TS timestamptz not null"),
        ("partitioning", "day(ts)"),
    ];
    let (session, stage) = store.propose("", "import-table", &values).unwrap();
    assert!(
        stage.text.contains("id | long | optional")
            && stage.text.contains("ts | timestamptz | required"),
        "{}",
        stage.text
    );
    assert!(store.names("s3://demo").is_empty());
    assert_eq!(commit(&session).state, ChangeState::Committed);
    assert_eq!(
        store.stored_rows("id ts tags none"),
        ["1|2026-03-01 10:00:00+00:00|[\"a\"]|∅"]
    );
    assert_eq!(
        (
            &store.metadata("t")["metadata-log"],
            &store.last_snapshot()["summary"]["added-records"]
        ),
        (&json!([]), &json!("1"))
    );
    store.assert_refused(
        "",
        "import-table",
        &[
            ("name", "u"),
            ("source", &source),
            ("partitioning", "id % 10"),
        ],
        "id % 10 AS part",
    );
    store.assert_refused(
        "",
        "import-table",
        &[("name", "u"), ("source", &source), ("columns", "di int")],
        "no such column",
    );
}

#[test]
fn a_name_that_is_taken_meanwhile_leaves_no_file() {
    let store = Store::default();
    let (session, _) = store
        .propose(
            "",
            "import-table",
            &[("name", "t"), ("source", &store.put_input("csv", "id\n1"))],
        )
        .unwrap();
    store.apply("", "create-table", &[("name", "t"), ("columns", "x int")]);
    let before = store.names("s3://demo");
    assert!(
        commit(&session)
            .text
            .contains("Another table has taken the name")
    );
    assert_eq!(store.names("s3://demo"), before);
}

#[test]
fn a_late_misfit_a_refused_part_and_a_cancel_all_leave_the_store_as_it_was() {
    let store = Store {
        bounds: MemoryLimits {
            upload_part_bytes: 100_000,
            write_buffer_bytes: 500_000,
            ..MemoryLimits::default()
        },
        ..Store::with_table("id int, s string", &[])
    };
    let before = store.names("s3://demo");
    let is_clean = || store.names("s3://demo") == before && store.uploads.borrow().is_empty();
    let propose = |csv: String| {
        store
            .propose("t", "append", &[("source", &store.put_input("csv", csv))])
            .unwrap()
            .0
    };

    let stage = commit(&propose(many_rows(270_000) + "3000000000,x"));
    assert!(
        stage.state == ChangeState::Failed
            && stage
                .text
                .contains("row 270,001, column id: \"3000000000\"")
            && is_clean(),
        "{}",
        stage.text
    );

    let session = propose(many_rows(30_000));
    advance(
        &session,
        ChangeStep::Write {
            has_verified_conditions: true,
        },
    )
    .unwrap();
    assert!(!is_clean());
    assert!(
        advance(&session, ChangeStep::Abandon)
            .unwrap()
            .text
            .contains("The table is unchanged")
            && is_clean()
    );
    assert!(
        advance(
            &session,
            ChangeStep::Commit {
                has_verified_conditions: true
            }
        )
        .is_err()
    );

    store
        .interceptor
        .replace(Some(Box::new(|request| match request {
            WriteRequest::Upload {
                step: MultipartStep::Part { number: 2, .. },
                ..
            } => Err(Problem::new(Cause::Denied, "no")),
            _ => Ok(()),
        })));
    assert!(commit(&propose(many_rows(30_000))).state == ChangeState::Failed && is_clean());
}

#[test]
fn files_roll_at_the_target_and_are_kept_while_the_outcome_is_unknown() {
    let store = Store::with_table(
        "id int, s string",
        &[("properties", "write.target-file-size-bytes=100000")],
    );
    let (session, _) = store
        .propose(
            "t",
            "append",
            &[("source", &store.put_input("csv", many_rows(30_000)))],
        )
        .unwrap();
    let late = std::rc::Rc::new(std::cell::Cell::new(None));
    let held = late.clone();
    store.on_next_swap(move |_, swap| {
        held.set(Some(swap));
        lost_reply()
    });
    assert_eq!(commit(&session).state, ChangeState::Unknown);
    assert!(advance(&session, ChangeStep::Abandon).is_err());
    store.execute(late.take().unwrap());
    assert_eq!(
        advance(&session, ChangeStep::Recheck).unwrap().state,
        ChangeState::Committed
    );
    let contents = store.contents();
    let sizes = Vec::from_iter(
        contents
            .data_files()
            .iter()
            .map(|file| contents.file(*file).size),
    );
    assert!(
        sizes.len() > 2
            && sizes[..sizes.len() - 1]
                .iter()
                .all(|size| (90_000..125_000).contains(size)),
        "{sizes:?}"
    );
    assert_eq!(store.stored_rows("id").len(), 30_000);
}

#[test]
fn past_the_limit_the_statement_is_given_and_no_row_is_read() {
    let store = Store::with_table("id int, s string", &[]);
    let source = store.put_input("csv", many_rows(1000));
    store.files.take_reads();
    let (_, stage) = store
        .propose("t", "append", &[("source", &source), ("limit", "1 KB")])
        .unwrap();
    assert!(
        stage.state == ChangeState::Refused && stage.text.contains("INSERT INTO lake.t (`id`, s)"),
        "{}",
        stage.text
    );
    assert!(
        store
            .files
            .take_reads()
            .iter()
            .all(|read| read.location != source || read.range.is_some())
    );
}

fn hive_folder() -> Store {
    let store = Store::default();
    let newer = columns([
        ("id", Arc::new(Int64Array::from(vec![5]))),
        ("note", Arc::new(StringArray::from(vec!["new"]))),
    ]);
    store.files.put(
        "s3://in/h/y=2026/city=S%C3%A3o%2FP/000000_0",
        columns([("id", ints(&[1, 2]))]),
    );
    store.files.put(
        "s3://in/h/y=2026/city=__HIVE_DEFAULT_PARTITION__/b.parquet",
        newer,
    );
    store.files.put("s3://in/h/_SUCCESS", "x");
    store
}

#[test]
fn an_adopted_folder_keeps_its_files_and_every_column_that_any_has() {
    let store = hive_folder();
    let before = store.names("s3://in");
    let stage = store.apply(
        "",
        "adopt-folder",
        &[
            ("name", "t"),
            ("source", "s3://in/h/"),
            ("columns", "y int"),
        ],
    );
    assert!(
        stage.text.contains("3 rows and the checksums of 4 columns"),
        "{}",
        stage.text
    );
    assert_eq!(
        store.sorted_rows("id note y city"),
        ["1|∅|2026|São/P", "2|∅|2026|São/P", "5|new|2026|∅"]
    );
    assert_eq!(
        ["id > 2", "city IS NULL", "y = 2025"]
            .map(|condition| store.matching_file_count(condition)),
        [1, 1, 0]
    );
    assert_eq!(
        (
            store.names("s3://in"),
            &store.metadata("t")["properties"]["gc.enabled"]
        ),
        (before, &json!("false"))
    );
    assert_eq!(store.names("s3://demo/t").len(), 3);
}

#[test]
fn a_folder_that_would_read_otherwise_as_a_table_is_not_adopted() {
    let values = [("name", "t"), ("source", "s3://in/h")];
    let store = hive_folder();
    store.files.put(
        "s3://in/h/y=2027/city=x/c.parquet",
        columns([("id", ints(&[1])), ("y", ints(&[1999]))]),
    );
    let stage = commit(&store.propose("", "adopt-folder", &values).unwrap().0);
    assert!(
        stage
            .text
            .contains("the column y would have different values")
            && store.names("s3://demo").is_empty(),
        "{}",
        stage.text
    );

    for (column, words) in [
        (
            ("id", Arc::new(StringArray::from(vec!["1"])) as ArrayRef),
            "c.parquet: the file's column id is of type string, but of type long",
        ),
        (
            ("at", Arc::new(TimestampNanosecondArray::from(vec![1]))),
            "needs format version 3",
        ),
    ] {
        store
            .files
            .put("s3://in/h/y=2027/city=x/c.parquet", columns([column]));
        store.assert_refused("", "adopt-folder", &values, words);
    }
}

#[test]
fn types_and_names_that_no_table_has_are_imported_where_they_fit_and_never_adopted() {
    let store = Store::default();
    let times = |nanos: i64| Arc::new(Time64NanosecondArray::from(vec![nanos])) as ArrayRef;
    let duration = Arc::new(DurationSecondArray::from(vec![61])) as ArrayRef;
    let files = [
        (
            "time",
            columns([("a", times(1000))]),
            "a",
            "00:00:00.000001",
            "not in microseconds",
        ),
        (
            "duration",
            columns([("a", duration)]),
            "a",
            "00:01:01",
            "as a duration",
        ),
        (
            "twice",
            columns([("a", ints(&[1])), ("a", ints(&[2]))]),
            "a a_1",
            "1|2",
            "two columns named a",
        ),
    ];
    for (folder, file, names, row, refusal) in files {
        let store = Store::default();
        let source = format!("s3://in/{folder}");
        store.files.put(&format!("{source}/a.parquet"), file);
        let values = [("name", "t"), ("source", &source)];
        let adopted = store.propose("", "adopt-folder", &values);
        let text = outcome_text(adopted);
        assert!(text.contains(refusal), "{text}");
        store.apply("", "import-table", &values);
        assert_eq!(store.stored_rows(names), [row]);
    }
    store
        .files
        .put("s3://in/a.parquet", columns([("a", times(1))]));
    let imported = store.propose(
        "",
        "import-table",
        &[("name", "t"), ("source", "s3://in/a.parquet")],
    );
    let text = outcome_text(imported);
    assert!(text.contains("has times with nanoseconds"), "{text}");
}

#[test]
fn a_timestamp_with_nanoseconds_is_refused_with_the_types_that_hold_it() {
    const TIME: &str = "2026-03-01 10:00:00.123456789";
    for remedy in [("columns", "at string"), ("format-version", "3")] {
        let store = Store::default();
        let source = store.put_input("csv", format!("at\n{TIME}\n"));
        let imported = store.propose("", "import-table", &[("name", "t"), ("source", &source)]);
        let text = outcome_text(imported);
        assert!(
            text.contains("would fit string, or timestamp_ns in format version 3"),
            "{text}"
        );
        store.apply(
            "",
            "import-table",
            &[("name", "t"), ("source", &source), remedy],
        );
        assert_eq!(store.stored_rows("at"), [TIME]);
    }
}

#[test]
fn a_preview_says_what_will_not_be_stored_as_it_looks() {
    let store = Store::with_table("id int, s string", &[]);
    store.append("id,s\nN/A,NA\n,x\nnull,y");
    assert_eq!(store.stored_rows("id s"), ["∅|NA", "∅|x", "∅|y"]);
    let preview = |source: &str| {
        store
            .propose("t", "append", &[("source", source)])
            .unwrap()
            .1
            .text
    };
    let nulls = preview("s3://in/0.csv");
    assert!(
        nulls.contains("column id, \"N/A\" and similar values are read as null: 2 in all")
            && !nulls.contains("column s,"),
        "{nulls}"
    );
    let file = format!(
        "s3://demo/t/data/{}",
        store.names("s3://demo/t/data").first().unwrap()
    );
    assert!(preview(&file).contains("belongs to the Iceberg table at s3://demo/t,"));
    store.assert_refused(
        "t",
        "append",
        &[("source", "s3://demo/t/data")],
        "may contain deleted or duplicate rows",
    );
}

#[test]
fn a_fraction_in_json_is_a_double_unless_that_would_lose_digits() {
    let store = Store::default();
    let source = store.put_input(
        "jsonl",
        r#"{"short": -19.99, "long": 12345678901234567.89}"#,
    );
    store.apply("", "import-table", &[("name", "t"), ("source", &source)]);
    store.apply(
        "t",
        "append",
        &[("source", &store.put_input("jsonl", r#"{"short": 1.255}"#))],
    );
    assert_eq!(
        store.sorted_rows("short long"),
        ["-19.99|12345678901234567.89", "1.255|∅"]
    );
}
