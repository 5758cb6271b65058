//! The headers and values of new manifests and manifest lists.

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use apache_avro::{Reader, Schema};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::writing::{
    ContentFile, EntryOrigin, ManifestWriter, NewSnapshot, write_manifest_list,
};
use icesonde_spec::{Error, Result};
use serde_json::{Value as Json, json};

use crate::fixtures::{field, optional, record};

const SNAPSHOT: NewSnapshot = NewSnapshot {
    format_version: 3,
    snapshot_id: 7,
    parent_snapshot_id: None,
    sequence_number: 1,
    first_row_id: Some(0),
    sync: [9; 16],
};

/// Returns a table with an identity partition field for each name and type.
fn table(partition: &[(&str, &str)]) -> TableMetadata {
    let mut columns = Vec::new();
    let mut fields = Vec::new();
    for (id, (name, kind)) in (1..).zip(partition) {
        columns
            .push(json!({ "id": id, "name": format!("c{id}"), "required": false, "type": kind }));
        fields.push(
            json!({ "source-id": id, "field-id": 999 + id, "name": name, "transform": "identity" }),
        );
    }
    let metadata = json!({
        "format-version": 3,
        "location": "s3://bucket/t",
        "current-schema-id": 0,
        "default-spec-id": 0,
        "schemas": [{ "schema-id": 0, "type": "struct", "fields": columns }],
        "partition-specs": [{ "spec-id": 0, "fields": fields }],
    });
    TableMetadata::read(metadata.to_string().as_bytes()).unwrap()
}

fn data_file(partition: Vec<Option<Datum>>) -> ContentFile {
    ContentFile {
        content: FileContent::Data,
        file_path: "a.parquet".into(),
        file_format: FileFormat::Parquet,
        spec_id: 0,
        partition,
        record_count: Some(10),
        file_size_in_bytes: 100,
        details: ManifestEntry::default(),
    }
}

fn write(table: &TableMetadata, file: &ContentFile) -> Result<(Vec<u8>, ManifestFile)> {
    let writer = ManifestWriter::new(
        table,
        table.partition_spec(0).unwrap(),
        ManifestContent::Data,
        "{}".to_owned(),
        "[]".to_owned(),
    )?;
    let entry = writer.encode(
        file,
        EntryOrigin::Added {
            snapshot_id: 7,
            sequence_number: None,
        },
    )?;
    let written = writer.write(&[entry], "m.avro", SNAPSHOT.sync)?;
    Ok((written.bytes, written.row))
}

/// Returns the header's metadata as it is stored, with only the schema parsed, as JSON.
fn header(file: &[u8]) -> Json {
    let schema = Schema::map(Schema::Bytes).build();
    let reader = GenericDatumReader::builder(&schema).build().unwrap();
    let Value::Map(metadata) = reader.read_value(&mut &file[4..]).unwrap() else {
        panic!("expected a map")
    };
    let mut header = json!({});
    for (key, value) in metadata {
        let Value::Bytes(bytes) = value else {
            panic!("expected bytes")
        };
        let text = String::from_utf8(bytes).unwrap();
        header[&key] = if key == "avro.schema" {
            text.parse().unwrap()
        } else {
            text.into()
        };
    }
    header
}

fn nullable(id: i32, name: &str, kind: Json) -> Json {
    json!({ "name": name, "field-id": id, "type": ["null", kind], "default": null })
}

fn map(id: i32, name: &str, key_id: i32, value: &str) -> Json {
    let fields = vec![
        field(key_id, "key", json!("int")),
        field(key_id + 1, "value", json!(value)),
    ];
    let pair = record(&format!("k{key_id}_v{}", key_id + 1), fields);
    nullable(
        id,
        name,
        json!({ "type": "array", "logicalType": "map", "items": pair }),
    )
}

fn member<'a>(record: &'a Value, name: &str) -> &'a Value {
    let Value::Record(fields) = record else {
        panic!("expected a record")
    };
    &fields.iter().find(|(key, _)| key == name).unwrap().1
}

#[test]
fn a_manifest_header_keeps_every_attribute() {
    let table = table(&[
        ("a", "timestamptz"),
        ("b", "timestamp_ns"),
        ("c", "decimal(9, 2)"),
        ("d", "uuid"),
        ("1 e", "date"),
    ]);
    let (file, _) = write(&table, &data_file(vec![None; 5])).unwrap();

    let decimal = json!({
        "type": "fixed",
        "name": "fixed_1002",
        "size": 4,
        "logicalType": "decimal",
        "precision": 9,
        "scale": 2,
    });
    let mut escaped = nullable(
        1004,
        "_1_x20e",
        json!({ "type": "int", "logicalType": "date" }),
    );
    escaped["iceberg-field-name"] = json!("1 e");
    let partition = vec![
        nullable(
            1000,
            "a",
            json!({ "type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": true }),
        ),
        nullable(
            1001,
            "b",
            json!({ "type": "long", "logicalType": "timestamp-nanos", "adjust-to-utc": false }),
        ),
        nullable(1002, "c", decimal),
        nullable(
            1003,
            "d",
            json!({ "type": "fixed", "name": "fixed_1003", "size": 16, "logicalType": "uuid" }),
        ),
        escaped,
    ];
    let data_file = vec![
        field(134, "content", json!("int")),
        field(100, "file_path", json!("string")),
        field(101, "file_format", json!("string")),
        field(102, "partition", record("r102", partition)),
        field(103, "record_count", json!("long")),
        field(104, "file_size_in_bytes", json!("long")),
        map(108, "column_sizes", 117, "long"),
        map(109, "value_counts", 119, "long"),
        map(110, "null_value_counts", 121, "long"),
        map(137, "nan_value_counts", 138, "long"),
        map(125, "lower_bounds", 126, "bytes"),
        map(128, "upper_bounds", 129, "bytes"),
        nullable(131, "key_metadata", json!("bytes")),
        nullable(
            132,
            "split_offsets",
            json!({ "type": "array", "items": "long", "element-id": 133 }),
        ),
        nullable(
            135,
            "equality_ids",
            json!({ "type": "array", "items": "int", "element-id": 136 }),
        ),
        nullable(140, "sort_order_id", json!("int")),
        nullable(142, "first_row_id", json!("long")),
        nullable(143, "referenced_data_file", json!("string")),
        nullable(144, "content_offset", json!("long")),
        nullable(145, "content_size_in_bytes", json!("long")),
    ];
    let entry = vec![
        field(0, "status", json!("int")),
        nullable(1, "snapshot_id", json!("long")),
        nullable(3, "sequence_number", json!("long")),
        nullable(4, "file_sequence_number", json!("long")),
        field(2, "data_file", record("r2", data_file)),
    ];
    let expected = json!({
        "avro.schema": record("manifest_entry", entry),
        "avro.codec": "deflate",
        "schema": "{}",
        "schema-id": "0",
        "partition-spec": "[]",
        "partition-spec-id": "0",
        "format-version": "3",
        "content": "data",
    });
    assert_eq!(header(&file), expected);
}

#[test]
fn a_manifest_list_header_keeps_every_attribute() {
    let file = write_manifest_list(&table(&[]), &SNAPSHOT, &[])
        .unwrap()
        .bytes;

    let summary = vec![
        field(509, "contains_null", json!("boolean")),
        nullable(518, "contains_nan", json!("boolean")),
        nullable(510, "lower_bound", json!("bytes")),
        nullable(511, "upper_bound", json!("bytes")),
    ];
    let row = vec![
        field(500, "manifest_path", json!("string")),
        field(501, "manifest_length", json!("long")),
        field(502, "partition_spec_id", json!("int")),
        field(517, "content", json!("int")),
        field(515, "sequence_number", json!("long")),
        field(516, "min_sequence_number", json!("long")),
        field(503, "added_snapshot_id", json!("long")),
        field(504, "added_files_count", json!("int")),
        field(505, "existing_files_count", json!("int")),
        field(506, "deleted_files_count", json!("int")),
        field(512, "added_rows_count", json!("long")),
        field(513, "existing_rows_count", json!("long")),
        field(514, "deleted_rows_count", json!("long")),
        nullable(
            507,
            "partitions",
            json!({ "type": "array", "items": record("r508", summary), "element-id": 508 }),
        ),
        nullable(520, "first_row_id", json!("long")),
    ];
    let expected = json!({
        "avro.schema": record("manifest_file", row),
        "avro.codec": "deflate",
        "snapshot-id": "7",
        "parent-snapshot-id": "null",
        "sequence-number": "1",
        "first-row-id": "0",
        "format-version": "3",
    });
    assert_eq!(header(&file), expected);
}

#[test]
fn partition_values_read_back_by_the_declared_schema() {
    let cases = [
        ("boolean", Datum::Boolean(true), Value::Boolean(true)),
        ("int", Datum::Long(-3), Value::Int(-3)),
        ("date", Datum::Long(3), Value::Date(3)),
        ("time", Datum::Long(3), Value::TimeMicros(3)),
        (
            "timestamptz_ns",
            Datum::Long(i64::MIN),
            Value::TimestampNanos(i64::MIN),
        ),
        ("float", Datum::double(1.5), Value::Float(1.5)),
        ("double", Datum::double(0.1), Value::Double(0.1)),
        (
            "decimal(9, 2)",
            Datum::Decimal(-2),
            Value::Decimal(apache_avro::Decimal::new([255, 255, 255, 254]).unwrap()),
        ),
        (
            "string",
            Datum::Bytes("é".into()),
            Value::String("é".into()),
        ),
        (
            "fixed[2]",
            Datum::Bytes(vec![1, 2]),
            Value::Fixed(2, vec![1, 2]),
        ),
        (
            "uuid",
            Datum::Bytes(vec![255; 16]),
            Value::Uuid(apache_avro::Uuid::max()),
        ),
    ];
    for (kind, value, expected) in cases {
        let (file, _) = write(&table(&[("a", kind)]), &data_file(vec![Some(value)])).unwrap();
        let entry = Reader::new(&file[..]).unwrap().next().unwrap().unwrap();
        assert_eq!(
            member(member(member(&entry, "data_file"), "partition"), "a"),
            &optional(Some(expected)),
            "{kind}"
        );
    }
}

#[test]
fn writes_names_and_strings_that_apache_avro_refuses() {
    let table = table(&[("", "string"), ("a b", "int"), ("a_x20b", "int")]);
    let partition = vec![
        Some(Datum::Bytes(vec![0xff])),
        Some(Datum::Long(1)),
        Some(Datum::Long(2)),
    ];
    let (_, row) = write(&table, &data_file(partition)).unwrap();
    assert_eq!(row.added_rows_count, Some(10));
}

#[test]
fn refuses_an_int_that_is_out_of_range() {
    let table = table(&[]);
    let mut file = data_file(Vec::new());
    let (_, row) = write(&table, &file).unwrap();
    let row = ManifestFile {
        added_files_count: Some(1 << 31),
        ..row.added_by(&SNAPSHOT)
    };
    assert!(matches!(
        write_manifest_list(&table, &SNAPSHOT, &[row]),
        Err(Error::Corrupt(_))
    ));

    file.details.sort_order_id = Some(1 << 31);
    assert!(matches!(write(&table, &file), Err(Error::Unsupported(_))));
}
