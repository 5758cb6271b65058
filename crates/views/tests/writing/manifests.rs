//! These tests check what dropping partitions writes, as `apache-avro` reads it.

use apache_avro::types::Value;
use apache_avro::{Codec, Reader};
use serde_json::{Value as Json, json};

use crate::fixtures::{Entry, avro_file, field, manifest, record, row};
use crate::harness::Store;

const FOLDER: &str = "s3://demo/t/metadata";

fn records(store: &Store, location: &Json) -> Vec<Json> {
    let file = store.read(location.as_str().unwrap()).unwrap();
    Reader::new(&file[..])
        .unwrap()
        .map(|record| record.unwrap().try_into().unwrap())
        .collect()
}

fn current(store: &Store) -> (Json, Vec<Json>) {
    let snapshot = store.metadata("t")["snapshots"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .clone();
    let list = records(store, &snapshot["manifest-list"]);
    (snapshot, list)
}

fn on_day(day: i32, name: &str) -> Entry {
    Entry {
        lower_bounds: vec![(1, vec![day as u8, 0, 0, 0])],
        ..Entry::added(name, 100, vec![Value::Int(day)])
    }
}

/// Snapshot 7 has sequence number 5. Its list gives no counts.
fn table(version: i32, manifests: &[Vec<Entry>]) -> Store {
    let store = Store::default();
    let longs = [
        (501, "manifest_length"),
        (517, "content"),
        (515, "sequence_number"),
        (503, "added_snapshot_id"),
        (520, "first_row_id"),
    ];
    let fields = [field(500, "manifest_path", json!("string"))]
        .into_iter()
        .chain(longs.map(|(id, name)| field(id, name, json!("long"))));
    let schema = record("manifest_file", fields.collect());
    let rows = manifests.iter().zip(0..).map(|(entries, index)| {
        let path = format!("{FOLDER}/m{index}.avro");
        let file = manifest(&[(1000, "d", json!("int"))], entries, Codec::Null);
        let values = [
            file.len() as i64,
            entries[0].content.min(1).into(),
            if version == 1 { 0 } else { 5 },
            7,
            100 * index,
        ];
        store.files.put(&path, file);
        row(
            &schema,
            [path.into()]
                .into_iter()
                .chain(values.map(Value::Long))
                .collect(),
        )
    });
    store.files.put(
        &format!("{FOLDER}/list.avro"),
        avro_file(&schema, rows.collect(), Codec::Null),
    );
    let metadata = json!({
        "format-version": version,
        "location": "s3://demo/t",
        "last-sequence-number": 5,
        "next-row-id": 1000,
        "schema": {"fields": [{"id": 1, "name": "d", "type": "date"}]},
        "partition-spec": [{"name": "d", "source-id": 1, "transform": "identity"}],
        "current-snapshot-id": 7,
        "snapshots": [
            {"snapshot-id": 7, "timestamp-ms": 1, "manifest-list": format!("{FOLDER}/list.avro")},
        ],
    });
    store
        .files
        .put(&format!("{FOLDER}/v1.metadata.json"), metadata.to_string());
    store.files.put(
        "s3://demo/t.table",
        format!("iceberg_metadata_location={FOLDER}/v1.metadata.json"),
    );
    store
}

fn pick(records: &[Json], pointers: &[&str]) -> Json {
    records
        .iter()
        .map(|record| {
            Json::from_iter(
                pointers
                    .iter()
                    .map(|pointer| record.pointer(pointer).cloned()),
            )
        })
        .collect()
}

#[test]
fn carried_entries_state_what_they_inherited_and_keep_all_else() {
    let older = Entry {
        status: 0,
        snapshot_id: Some(3),
        sequence_number: Some(2),
        ..on_day(9, "older")
    };
    let gone = Entry {
        status: 2,
        snapshot_id: Some(7),
        sequence_number: Some(1),
        ..on_day(9, "gone")
    };
    let deletes = [(0, "old-deletes"), (9, "new-deletes")].map(|(day, name)| Entry {
        content: 2,
        ..on_day(day, name)
    });
    let store = table(
        3,
        &[
            vec![on_day(0, "a"), gone, older, on_day(1, "b")],
            vec![on_day(9, "untouched")],
            deletes.into(),
        ],
    );
    store.apply("t", "drop-partitions", &[("before", "1970-01-02")]);

    let (snapshot, list) = current(&store);
    let id = &snapshot["snapshot-id"];
    let entries = records(&store, &list[0]["manifest_path"]);
    let shown = [
        "/data_file/file_path",
        "/status",
        "/snapshot_id",
        "/sequence_number",
        "/file_sequence_number",
        "/data_file/first_row_id",
    ];
    assert_eq!(
        pick(&entries, &shown),
        json!([
            ["a", 2, id, 5, 5, 0],
            ["older", 0, 3, 2, null, 10],
            ["b", 0, 7, 5, 5, 20]
        ])
    );
    let copied = pick(
        &entries[2..],
        &["/data_file/from_a_later_spec", "/data_file/lower_bounds"],
    );
    assert_eq!(
        copied,
        json!([[{"x": 1.5}, [{"key": 1, "value": [1, 0, 0, 0]}]]])
    );
    assert_eq!(
        pick(
            &records(&store, &list[2]["manifest_path"]),
            &["/status", "/data_file/content"]
        ),
        json!([[2, 2], [0, 2]])
    );

    let shown = [
        "/content",
        "/sequence_number",
        "/added_files_count",
        "/existing_files_count",
        "/deleted_rows_count",
        "/added_snapshot_id",
    ];
    assert_eq!(
        pick(&list, &shown),
        json!([
            [0, 6, 0, 2, 10, id],
            [0, 5, 1, 0, 0, 7],
            [1, 6, 0, 1, 10, id]
        ])
    );
    assert_eq!(pick(&list[..2], &["/first_row_id"]), json!([[1000], [100]]));
    assert_eq!(
        (&list[0]["min_sequence_number"], &list[1]["manifest_path"]),
        (&json!(2), &json!(format!("{FOLDER}/m1.avro")))
    );
    assert_eq!(
        pick(
            std::slice::from_ref(&snapshot),
            &[
                "/sequence-number",
                "/first-row-id",
                "/added-rows",
                "/parent-snapshot-id"
            ]
        ),
        json!([[6, 1000, 20, 7]])
    );
    assert_eq!(
        pick(
            &[store.metadata("t")],
            &[
                "/next-row-id",
                "/last-sequence-number",
                "/refs/main/snapshot-id"
            ]
        ),
        json!([[1020, 6, id]])
    );
    let totals = [
        "/total-data-files",
        "/total-records",
        "/deleted-records",
        "/total-equality-deletes",
        "/removed-delete-files",
        "/total-files-size",
    ];
    assert_eq!(
        pick(&[snapshot["summary"].clone()], &totals),
        json!([["3", "30", "10", "10", "1", "400"]])
    );

    store.apply("t", "drop-partitions", &[("before", "1970-01-03")]);
    let entries = records(&store, &current(&store).1[0]["manifest_path"]);
    assert_eq!(
        pick(
            &entries,
            &["/data_file/file_path", "/status", "/data_file/first_row_id"]
        ),
        json!([["older", 0, 10], ["b", 2, 20]])
    );
}

#[test]
fn version_1_gets_no_field_of_a_later_version_and_an_emptied_manifest_goes_next_time() {
    let store = table(
        1,
        &[
            vec![on_day(0, "a")],
            (0..20_000)
                .map(|number| on_day(1 + number % 2, &format!("file-{number}")))
                .collect(),
        ],
    );
    store.apply("t", "drop-partitions", &[("before", "1970-01-02")]);
    assert_eq!(current(&store).1.len(), 2);
    store.apply("t", "drop-partitions", &[("before", "1970-01-03")]);
    let (snapshot, list) = current(&store);
    let entries = records(&store, &list[0]["manifest_path"]);
    assert_eq!(
        (list.len(), entries.len(), &list[0]["existing_files_count"]),
        (1, 20_000, &json!(10_000))
    );
    assert_eq!(
        pick(
            &[snapshot, list[0].clone(), entries[1].clone()],
            &["/sequence-number", "/sequence_number", "/content"]
        ),
        json!(vec![[(); 3]; 3])
    );
}

#[test]
fn a_list_that_may_be_cut_short_is_not_built_on() {
    let store = Store::demo();
    store.edit("sales.orders", |metadata| {
        for snapshot in metadata["snapshots"].as_array_mut().unwrap().iter_mut() {
            snapshot["summary"]["total-data-files"] = "99999".into();
        }
    });
    store.assert_refused(
        "sales.orders",
        "drop-partitions",
        &[("before", "2026-03-05")],
        "fewer files than the snapshot summary counts",
    );
    store.assert_refused(
        "sales.orders",
        "remove-orphans",
        &[],
        "fewer files than the snapshot summary counts",
    );
}
