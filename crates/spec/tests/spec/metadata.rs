//! Reading of table metadata and Puffin footers, and the paths of a table that has moved.

use std::io::Write;

use icesonde_spec::Error;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::Transform;
use icesonde_spec::puffin::PuffinTail;
use icesonde_spec::relocation::{is_moved, relocate};
use serde_json::{Value as Json, json};

fn version_1(more: Json) -> Vec<u8> {
    let mut table = json!({
        "format-version": 1,
        "location": "s3a://bucket/db/t",
        "schema": {
            "type": "struct",
            "fields": [{"id": 1, "name": "a", "required": true, "type": "decimal( 9, 2 )"}],
        },
        "partition-spec": [{"name": "a_bucket", "transform": "bucket[4]", "source-id": 1}],
        "current-snapshot-id": -1,
    });
    table
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    serde_json::to_vec(&table).unwrap()
}

fn read(more: Json) -> TableMetadata {
    TableMetadata::read(&version_1(more)).unwrap()
}

#[test]
fn version_1_singular_fields_become_lists() {
    let table = read(json!({"properties": {"n": 5}}));
    assert_eq!((table.current_snapshot_id, table.refs.len()), (None, 0));
    assert_eq!(
        table.schema(0).unwrap().fields[0].field_type.to_string(),
        "decimal(9, 2)"
    );
    let field = &table.partition_spec(0).unwrap().fields[0];
    assert_eq!(
        (field.field_id, &field.term.transform),
        (1000, &Transform::Bucket(4))
    );
    assert_eq!(table.properties["n"], "5");
}

#[test]
fn ids_stay_exact_over_the_signed_and_the_unsigned_range() {
    for id in [
        json!(9_007_199_254_740_993_i64),
        json!(i64::MIN),
        json!(u64::MAX),
    ] {
        let snapshot = json!({"snapshot-id": id, "timestamp-ms": 1});
        let table = read(json!({"current-snapshot-id": id, "snapshots": [snapshot]}));
        assert_eq!(
            table
                .snapshot(table.refs["main"].snapshot_id)
                .unwrap()
                .snapshot_id
                .to_string(),
            id.to_string()
        );
    }
}

#[test]
fn version_3_types_and_unknown_names_still_open() {
    let names = [
        "timestamptz_ns",
        "variant",
        "unknown",
        "geography(srid:4326, karney)",
        "fixed[16]",
        "hologram",
    ];
    let fields: Vec<_> = names
        .iter()
        .zip(1..)
        .map(|(name, id)| json!({"id": id, "name": name, "type": name}))
        .collect();
    let zorder = json!({"name": "z", "transform": "zorder", "source-ids": [1, 2]});
    let table = read(json!({
        "format-version": 3,
        "schemas": [{"schema-id": 0, "fields": fields}],
        "partition-specs": [{"spec-id": 3, "fields": [zorder]}],
    }));
    assert_eq!(
        table.schemas[0]
            .fields
            .iter()
            .map(|field| field.field_type.to_string())
            .collect::<Vec<_>>(),
        names
    );
    assert_eq!(
        table.partition_spec(3).unwrap().fields[0].term.source_ids,
        [1, 2]
    );
}

#[test]
fn gzip_and_a_byte_order_mark_read_as_the_plain_file_does() {
    let plain = version_1(json!({}));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(&plain).unwrap();
    let gzip = gzip.finish().unwrap();
    for file in [&gzip, &["\u{feff}".as_bytes(), &plain].concat()] {
        assert_eq!(
            TableMetadata::read(file).unwrap().location,
            "s3a://bucket/db/t"
        );
    }
    assert!(matches!(
        TableMetadata::read(&gzip[..gzip.len() / 2]),
        Err(Error::Truncated(_))
    ));
}

#[test]
fn each_failure_names_its_cause() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "empty"),
        (&version_1(json!({}))[..40], "stops after 40 bytes"),
        (b"<!doctype html>", "web page"),
        (b"\xff\xfe{\0", "UTF-16"),
        (b"{]", "not valid JSON"),
        (br#"{"format-version": 5}"#, "format version 5"),
        (br#"{"name": "package"}"#, "missing field `format-version`"),
    ];
    for (file, cause) in cases {
        let message = TableMetadata::read(file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(matches!(
        TableMetadata::read(&version_1(json!({"format-version": 5}))),
        Err(Error::Unsupported(_))
    ));
}

#[test]
fn a_view_is_refused_though_it_has_a_location_and_schemas() {
    let view = version_1(json!({"view-uuid": "fa6506c3-7681-40c8-86dc-e36561f83385"}));
    assert!(matches!(
        TableMetadata::read(&view),
        Err(Error::Unsupported(_))
    ));
}

#[test]
fn time_travel_follows_the_log_and_ancestry_survives_a_cycle() {
    let snapshot =
        |id, parent| json!({"snapshot-id": id, "parent-snapshot-id": parent, "timestamp-ms": id});
    let log = [(10, 1), (20, 2), (30, 1)]
        .map(|(time, id)| json!({"timestamp-ms": time, "snapshot-id": id}));
    let table = read(json!({"snapshots": [snapshot(1, 2), snapshot(2, 1)], "snapshot-log": log}));
    assert_eq!(
        [9, 10, 29, 30].map(|time| table.snapshot_id_as_of(time)),
        [None, Some(1), Some(2), Some(1)]
    );
    assert_eq!(table.ancestry(2).count(), 2);
}

#[test]
fn a_table_is_moved_only_outside_every_place_that_it_names() {
    let table = read(json!({"properties": {"write.metadata.path": "s3://meta/t/"}}));
    assert!(!is_moved(
        &table,
        "S3://bucket/db/t/metadata/v1.metadata.json",
        str::to_owned
    ));
    assert!(!is_moved(
        &table,
        "ecs://meta/t/v1.metadata.json",
        str::to_owned
    ));
    assert!(is_moved(
        &table,
        "s3://bucket/db/t2/metadata/v1.metadata.json",
        str::to_owned
    ));
    assert!(is_moved(
        &table,
        "https://cdn/db/t/metadata/v1.metadata.json",
        str::to_owned
    ));
}

#[test]
fn moved_paths_keep_their_place_and_their_spelling() {
    let moved = |recorded| {
        relocate(
            recorded,
            "hdfs://nn:8020/w/t/metadata/snap.avro",
            "s3://b/copy/t/metadata",
        )
    };
    assert_eq!(
        moved("/w/t/data/h=10%3A00/a+b#.parquet").unwrap(),
        "s3://b/copy/t/data/h=10%3A00/a+b#.parquet"
    );
    assert_eq!(
        moved("file:/w/./t/metadata/m.avro").unwrap(),
        "s3://b/copy/t/metadata/m.avro"
    );
    assert_eq!(
        moved("s3://other/w/sibling/f").unwrap(),
        "s3://b/copy/sibling/f"
    );
    assert_eq!(
        relocate(
            "/x/f",
            "/a/b/c/metadata/snap.avro",
            "https://host/t/metadata"
        ),
        None
    );
}

#[test]
fn a_puffin_footer_may_be_lz4() {
    let payload = concat!(
        r#"{"blobs": [{"type": "t", "fields": [1], "snapshot-id": -1, "#,
        r#""offset": 4, "length": 9}]}"#,
    )
    .as_bytes();
    let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
    lz4.write_all(payload).unwrap();
    for (flag, payload) in [(0, payload.to_vec()), (1, lz4.finish().unwrap())] {
        let tail = PuffinTail::read(
            &[
                &(payload.len() as u32).to_le_bytes()[..],
                &[flag, 0, 0, 0],
                b"PFA1",
            ]
            .concat(),
        )
        .unwrap();
        let blob = &tail.read_payload(&payload).unwrap().blobs[0];
        assert_eq!(
            (tail.payload_size as usize, blob.length, blob.snapshot_id),
            (payload.len(), Some(9), None)
        );
    }
    assert!(PuffinTail::read(b"\0\0\0\0\0\0\0\0PAR1").is_none());
}

#[test]
fn a_summary_may_hold_numbers_escapes_and_a_key_twice_or_be_null() {
    let summary = json!({"n": 5, "é\n": "a\"b", "": "", "twice": "x", "again": "y"});
    let snapshots = json!([
        {"snapshot-id": 1, "timestamp-ms": 1, "summary": summary},
        {"snapshot-id": 2, "timestamp-ms": 2, "summary": null},
    ]);
    let file = String::from_utf8(version_1(json!({"snapshots": snapshots})))
        .unwrap()
        .replace("again", "twice");
    let table = TableMetadata::read(file.as_bytes()).unwrap();
    let [first, second] = table.snapshots() else {
        panic!()
    };
    assert_eq!(
        first.summary.to_map(),
        [("", ""), ("n", "5"), ("twice", "y"), ("é\n", "a\"b")].into()
    );
    assert_eq!(
        (
            first.summary_count("n"),
            first.summary.get("twice"),
            first.summary.get("t")
        ),
        (Some(5), Some("y"), None)
    );
    assert_eq!(second.summary.to_map(), [].into());
}

#[test]
fn version_4_may_have_relative_paths_and_no_location() {
    let mut json: serde_json::Value = serde_json::from_slice(&version_1(json!({
        "format-version": 4,
        "snapshots": [
            {"snapshot-id": 1, "timestamp-ms": 1, "manifest-list": "s3://old/snap-1.avro"},
            {"snapshot-id": 2, "timestamp-ms": 2, "manifest-list": "metadata/snap-2.avro"},
        ],
        "metadata-log": [{"timestamp-ms": 1, "metadata-file": "metadata/v1.metadata.json"}],
    })))
    .unwrap();
    json.as_object_mut().unwrap().remove("location");

    let mut metadata = TableMetadata::read(json.to_string().as_bytes()).unwrap();
    metadata.resolve_relative_paths("s3://b/t");
    let lists = metadata
        .snapshots()
        .iter()
        .filter_map(|snapshot| snapshot.manifest_list.as_deref());
    assert_eq!(
        Vec::from_iter(lists),
        ["s3://old/snap-1.avro", "s3://b/t/metadata/snap-2.avro"]
    );
    assert_eq!(
        metadata.metadata_log[0].metadata_file,
        "s3://b/t/metadata/v1.metadata.json"
    );

    json["format-version"] = 3.into();
    let message = TableMetadata::read(json.to_string().as_bytes())
        .unwrap_err()
        .to_string();
    assert!(message.contains("no location"), "{message}");
}
